import { Inject, Injectable } from '@nestjs/common';
import type { Application, PastState } from '../../contract/index.js';
import { statusDocuments } from '../../domain/application/status.js';
import { qualifiedName } from '../../domain/streams.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { loadState } from '../../streams/application/load-state.js';
import type { Moment } from '../../streams/projections/filters.js';
import { DocumentCache } from '../../streams/store/documents.js';
import type { Caller } from '../access/caller.js';
import { RecordVisibility } from '../access/visibility.js';
import { Workload } from '../access/workload.js';
import { ApiError } from '../errors.js';
import { ReadModels } from '../read-models.js';
import { applicationNotFound, type ApplicationRef, Catalog } from './catalog.js';
import { Presenter } from './presenter.js';

/** Reads one application. */
@Injectable()
export class ApplicationService {
  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly documents: DocumentCache,
    private readonly models: ReadModels,
    private readonly catalog: Catalog,
    private readonly presenter: Presenter,
    private readonly visibility: RecordVisibility,
    private readonly workload: Workload,
  ) {}

  async get(caller: Caller, ref: ApplicationRef): Promise<Application> {
    return this.presenter.present(caller, await this.catalog.find(caller, ref));
  }

  async pastState(caller: Caller, ref: ApplicationRef, moment: Moment): Promise<PastState> {
    const id = this.catalog.idOf(ref);
    const visibility = await this.visibility.ofApplications(caller, { id });
    const last = await this.models.queries.versionAt(visibility, id, moment);
    if (!last) {
      const exists = await this.models.queries.versionAt(visibility, id, { position: Number.MAX_SAFE_INTEGER });
      throw exists
        ? new ApiError('notFound', `the log has nothing of ${qualifiedName(id)} that early`)
        : applicationNotFound(id);
    }
    const state = await this.workload.run(caller, () =>
      loadState(this.store, id, () => this.documents.open(), last.version),
    );
    const application = await this.presenter.present(caller, state);
    const used = [...Object.values(statusDocuments(state)).flat(), state.namespace.plan ?? []].flat();
    const erased = (await this.store.blobs.redactions(0, used)).map(({ digest }) => digest);
    const redacted = erased.length > 0 ? erased : undefined;
    return { position: last.position, time: last.time, present: state.present, redacted, application };
  }
}
