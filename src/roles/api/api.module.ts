import { Module } from '@nestjs/common';
import type { NestExpressApplication } from '@nestjs/platform-express';
import { Runtime } from '../../app/runtime.js';
import { AboutController } from './about.controller.js';
import { AdminToken } from './access/admin-token.js';
import { Authenticator } from './access/authenticator.js';
import { Refusals } from './access/refusals.js';
import { Rights } from './access/rights.js';
import { ActionsController } from './applications/actions.controller.js';
import { ApplicationController } from './applications/application.controller.js';
import { Catalog } from './applications/catalog.js';
import { ListsController } from './applications/lists.controller.js';
import { Refresher } from './applications/refresher.js';
import { WebhookController } from './applications/webhook.controller.js';
import { DoctorController } from './doctor/doctor.controller.js';
import { ErrorFilter } from './http/error-filter.js';
import { Streams } from './http/streams.js';
import { protectBrowsers, serveWebPage } from './http/web-page.js';
import { Workload } from './http/workload.js';
import { ReadModels } from './read-models.js';
import { AuditController } from './records/audit.controller.js';
import { BlobsController } from './records/blobs.controller.js';
import { EventsController } from './records/events.controller.js';
import { OperationsController } from './records/operations.controller.js';
import { RecordVisibility } from './records/visibility.js';

@Module({
  controllers: [
    ListsController,
    ApplicationController,
    ActionsController,
    WebhookController,
    OperationsController,
    EventsController,
    BlobsController,
    AuditController,
    DoctorController,
    AboutController,
  ],
  providers: [
    AdminToken,
    Authenticator,
    Rights,
    Refusals,
    ReadModels,
    Catalog,
    Refresher,
    RecordVisibility,
    Streams,
    Workload,
  ],
})
export class ApiModule {}

/** The app must have been made with `bodyParser: false`: a route reads its own body, once it knows the caller. */
export function configureApi(app: NestExpressApplication): void {
  app.set('etag', false);
  app.useGlobalFilters(new ErrorFilter(app.get(Runtime).logger));
  protectBrowsers(app);
  serveWebPage(app);
}
