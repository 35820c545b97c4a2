import { Inject, Injectable } from '@nestjs/common';
import { stamp } from '../../domain/events/index.js';
import { isInScope, type Scope } from '../../domain/policy/scope.js';
import { type ApplicationId, applicationStream, qualifiedName, SYSTEM_STREAM } from '../../domain/streams.js';
import { clip } from '../../lib/text.js';
import { SCOPE } from '../../infra/config/options.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { LOGGER, type Logger } from '../../lib/logger.js';
import { ApplicationIndex } from '../../streams/application/application-index.js';
import { ApiError } from '../errors.js';
import type { Caller } from './caller.js';
import { Budget } from './budget.js';

export interface Attempt {
  caller: Caller;
  action: string;
  application: ApplicationId | null;
}

/** Puts the requests that were refused on record. */
@Injectable()
export class Refusals {
  private readonly budget = new Budget({ perCaller: 60, inAll: 1000 });

  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly applications: ApplicationIndex,
    @Inject(SCOPE) private readonly scope: Scope,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  async recording<T>(attempt: Attempt, act: () => Promise<T>): Promise<T> {
    try {
      return await act();
    } catch (error) {
      if (error instanceof ApiError && error.status < 500) await this.record(attempt, error);
      throw error;
    }
  }

  private async record({ caller, action, application: id }: Attempt, { status, message }: ApiError): Promise<void> {
    const { applications, logger, scope, store } = this;
    if (id && !isInScope(scope, id.namespace)) return;
    const actor = caller.actor;
    const data = { action, application: id && qualifiedName(id), status, reason: clip(message) };
    try {
      if (!this.budget.spend(actor))
        return logger.warn({ actor, ...data }, 'Refused a request; too many to record them all');
      const stream = id && applications.get(id) ? applicationStream(id) : SYSTEM_STREAM;
      const event = stamp({ type: 'RequestRefused', data }, { time: new Date().toISOString(), actor });
      await store.log.append({ stream, events: [event], quiet: true });
    } catch (err) {
      logger.error({ err, actor, ...data }, 'Refused a request, and could not record it');
    }
  }
}
