import { Controller, Req } from '@nestjs/common';
import type { Request } from 'express';
import { LIMITS, type ResponseOf } from '../../../contract/index.js';
import type { PullRequestChange } from '../../../infra/sources/push.js';
import { type Push, readWebhook, WebhookError } from '../../../infra/sources/webhooks.js';
import { RefreshService } from '../../../services/applications/refresh.service.js';
import { ApiError } from '../../../services/errors.js';
import { ReadModels } from '../../../services/read-models.js';
import { SetRefreshService } from '../../../services/sets/set-refresh.service.js';
import { BodyReader } from '../http/body.js';
import { Serves } from '../http/serves.js';

@Controller()
export class WebhookController {
  /** A budget of its own, since anyone can send a body here. */
  private readonly bodies = new BodyReader();

  constructor(
    private readonly models: ReadModels,
    private readonly refreshes: RefreshService,
    private readonly sets: SetRefreshService,
  ) {}

  @Serves('webhook')
  async receive(@Req() request: Request): Promise<ResponseOf<'webhook'>> {
    const webhook = await this.read(request);
    if (!webhook) return { refreshed: 0 };
    const refreshed = 'refs' in webhook ? await this.refreshes.refreshPushed(webhook) : 0;
    return { refreshed, sets: (await this.sets.refresh(webhook)) || undefined };
  }

  private async read(request: Request): Promise<Push | PullRequestChange | null> {
    const body = await this.bodies.read(request, LIMITS.uploadBytes);
    const config = await this.models.config();
    try {
      return readWebhook(request.headers, body, config.argoSecretData());
    } catch (error) {
      if (!(error instanceof WebhookError)) throw error;
      throw new ApiError(error.status === 401 ? 'unauthenticated' : 'invalid', error.message);
    }
  }
}
