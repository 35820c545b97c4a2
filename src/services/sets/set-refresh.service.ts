import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import { leafGenerators } from '../../domain/set/spec.js';
import { isOutdated } from '../../domain/set/state.js';
import { idOfStream, SET_STREAMS, setStream } from '../../domain/streams.js';
import { type PullRequestChange, type Push, pushConcerns } from '../../infra/sources/push.js';
import { type JsonObject, listAt, textAt } from '../../lib/json.js';
import { LOGGER, messageOf } from '../../lib/logger.js';
import { Pool } from '../../lib/pool.js';
import { isOnRecord, SetGenerator } from '../../streams/set/generator.js';
import { Recorders } from '../../streams/store/recorder.js';
import { SetCatalog } from './set-catalog.js';

const PARALLEL = 4;

/**
 * Tells sets of webhooks. The generators are asked here first, after the host has had its answer, so that a push which
 * changes no parameter appends nothing. If this process ends meanwhile, the set's next poll finds the change.
 */
@Injectable()
export class SetRefreshService implements OnModuleDestroy {
  private readonly pool = new Pool(PARALLEL, (stream) => this.check(stream));
  private readonly providers = new Map<string, string>();

  constructor(
    private readonly catalog: SetCatalog,
    private readonly generator: SetGenerator,
    private readonly recorders: Recorders,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  /** For a webhook whose signature has been checked. Gives the number of sets that it concerns. */
  async refresh(webhook: Push | PullRequestChange): Promise<number> {
    const concerned = (await this.catalog.recorded()).filter(
      ({ isPresent, document }) =>
        isPresent && leafGenerators(listAt(document?.spec, 'generators')).some((one) => concerns(webhook, one)),
    );
    for (const stream of concerned.map(({ id }) => setStream(id))) {
      this.providers.set(stream, webhook.provider);
      this.pool.wake(stream);
    }
    return concerned.length;
  }

  onModuleDestroy(): Promise<void> {
    return this.pool.close();
  }

  private async check(stream: string): Promise<void> {
    const id = idOfStream(SET_STREAMS, stream);
    try {
      const state = await this.catalog.load(id);
      if (state.observed?.control !== 'driven' && state.observed?.control !== 'observed') return;
      const outcome = isOutdated(state) ? null : await this.generator.outcome(state, this.recorders.open(stream));
      if (outcome && isOnRecord(await this.catalog.load(id), outcome)) return;
      const actor = `webhook:${this.providers.get(stream)}`;
      await this.recorders
        .open(stream)
        .append([{ type: 'GenerationRequested', data: { cause: 'webhook' } }], { actor });
    } catch (error) {
      this.logger.warn({ stream }, `Could not refresh an ApplicationSet for a webhook: ${messageOf(error)}`);
    }
  }
}

/** A generator whose repository is a template may be about any. */
function concerns(webhook: Push | PullRequestChange, { type, fields }: { type: string; fields: JsonObject }): boolean {
  if ('refs' in webhook) {
    const [repoURL = '', targetRevision = ''] = [textAt(fields, 'repoURL'), textAt(fields, 'revision')];
    return (
      type === 'git' &&
      (`${repoURL}${targetRevision}`.includes('{{') || pushConcerns(webhook, { repoURL, targetRevision }))
    );
  }
  const names = Object.values(fields).flatMap(
    (host) => (textAt(host, 'repo') ?? textAt(host, 'project'))?.toLowerCase() ?? [],
  );
  return type === 'pullRequest' && names.some((name) => name.includes('{{') || webhook.names.includes(name));
}
