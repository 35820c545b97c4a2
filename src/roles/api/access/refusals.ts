import { Injectable } from '@nestjs/common';
import { stamp } from '../../../domain/events/index.js';
import { isInScope } from '../../../domain/policy/scope.js';
import { type ApplicationId, applicationStream, qualifiedName, SYSTEM_STREAM } from '../../../domain/streams.js';
import { clip } from '../../../lib/text.js';
import { Runtime } from '../../../app/runtime.js';
import { ApiError } from '../../../services/errors.js';
import type { Caller } from '../../../services/access/caller.js';
import { Budget } from '../../../services/access/budget.js';

export interface Attempt {
  caller: Caller;
  action: string;
  application: ApplicationId | null;
}

/** Puts the requests that were refused on record. */
@Injectable()
export class Refusals {
  private readonly budget = new Budget({ perCaller: 60, inAll: 1000 });

  constructor(private readonly runtime: Runtime) {}

  async recording<T>(attempt: Attempt, act: () => Promise<T>): Promise<T> {
    try {
      return await act();
    } catch (error) {
      if (error instanceof ApiError && error.status < 500) await this.record(attempt, error);
      throw error;
    }
  }

  private async record({ caller, action, application: id }: Attempt, { status, message }: ApiError): Promise<void> {
    const { applications, logger, options, store } = this.runtime;
    if (id && !isInScope(options.scope, id.namespace)) return;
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
