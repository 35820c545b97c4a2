import { Controller, Req } from '@nestjs/common';
import type { Request } from 'express';
import { type ApplicationState, isFollowed } from '../../../domain/application/state.js';
import { specOf } from '../../../domain/setup.js';
import { sourcesOf } from '../../../domain/spec/application.js';
import { applicationStream } from '../../../domain/streams.js';
import { Runtime } from '../../../app/runtime.js';
import { type Push, pushConcerns, readWebhook, WebhookError } from '../../../infra/sources/webhooks.js';
import { filterAsync } from '../access/rights.js';
import { LIMITS, type ResponseOf } from '../../../contract/index.js';
import { BodyReader } from '../http/body.js';
import { ApiError } from '../../../services/errors.js';
import { Serves } from '../http/serves.js';
import { ReadModels } from '../read-models.js';

@Controller()
export class WebhookController {
  /** A budget of its own, since anyone can send a body here. */
  private readonly bodies = new BodyReader();

  constructor(
    private readonly runtime: Runtime,
    private readonly models: ReadModels,
  ) {}

  @Serves('webhook')
  async receive(@Req() request: Request): Promise<ResponseOf<'webhook'>> {
    const push = await this.pushOf(request);
    if (!push) return { refreshed: 0 };
    await this.models.applications.briefly();
    const concerned = await filterAsync(this.runtime.applications.all().filter(isFollowed), (state) =>
      this.concerns(push, state),
    );
    const refresh = { type: 'RefreshRequested', data: { hard: false, cause: 'webhook' } } as const;
    const actor = `webhook:${push.provider}`;
    await Promise.all(
      concerned.map(({ id }) => this.runtime.recorder(applicationStream(id)).append([refresh], { actor })),
    );
    return { refreshed: concerned.length };
  }

  private async pushOf(request: Request): Promise<Push | null> {
    const body = await this.bodies.read(request, LIMITS.uploadBytes);
    const config = await this.models.config();
    try {
      return readWebhook(request.headers, body, config.webhookSecrets());
    } catch (error) {
      if (!(error instanceof WebhookError)) throw error;
      throw new ApiError(error.status === 401 ? 'unauthenticated' : 'invalid', error.message);
    }
  }

  private async concerns(push: Push, { observed }: ApplicationState): Promise<boolean> {
    const document = observed && (await this.runtime.documents.find(observed.application));
    const reading = document && specOf(document);
    return !!reading && 'spec' in reading && sourcesOf(reading.spec).some((source) => pushConcerns(push, source));
  }
}
