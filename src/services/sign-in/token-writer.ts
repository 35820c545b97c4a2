import { randomUUID } from 'node:crypto';
import { Inject, Injectable, type OnModuleDestroy } from '@nestjs/common';
import type { Logger } from 'pino';
import pLimit from 'p-limit';
import { ownerName } from '../../domain/access/subject.js';
import type { TokenOwner } from '../../domain/events/access.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { ACTORS, asEvents, type Draft, type Event } from '../../domain/events/index.js';
import { formatRef } from '../../domain/resource.js';
import { decideTokenChange, inferredTokenOutcome, type TokenChange } from '../../domain/sign-in/token-changes.js';
import { listedTokens, patchListing, tokenHolderOf } from '../../domain/sign-in/tokens.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { succeeded } from '../../infra/cluster/client.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { MERGE_PATCH } from '../../infra/cluster/apply/write.js';
import { ARGO_API } from '../../infra/cluster/discovery.js';
import { SERVE_OPTIONS, type ServeOptions } from '../../infra/config/options.js';
import { ENVELOPE_COLUMNS } from '../../infra/log/read-events.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { LOGGER } from '../../lib/logger.js';
import { Recorders } from '../../streams/store/recorder.js';
import { ApiError } from '../errors.js';
import { LocalTokens } from './local-tokens.js';

const MOST_TRIES = 5;
/** Far longer than a write may take, so that no replica closes an intent that another still works on. */
const ABANDONED_MS = 5 * 60_000;

const OPEN_INTENTS = `
  SELECT ${ENVELOPE_COLUMNS} FROM events
  WHERE type = 'TokenWriteStarted' AND events.time < $1::timestamptz AND data->>'auditId' NOT IN (
    SELECT data->>'auditId' FROM events WHERE type IN ('TokenCreated', 'TokenRevoked', 'TokenWriteFailed'))`;

/** Changes a list of tokens in the cluster, with the intent on record first. */
@Injectable()
export class TokenWriter implements OnModuleDestroy {
  private readonly inTurn = pLimit(1);
  private readonly sweep = setInterval(() => {
    this.closeAbandoned().catch((err: unknown) =>
      this.logger.warn({ err }, 'Could not close the intents of lost token writes'),
    );
  }, ABANDONED_MS).unref();

  constructor(
    private readonly tokens: LocalTokens,
    private readonly clusters: Clusters,
    private readonly recorders: Recorders,
    @Inject(STORE) private readonly store: Store,
    @Inject(SERVE_OPTIONS) private readonly options: Pick<ServeOptions, 'scope' | 'observe'>,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  write(actor: string, owner: TokenOwner, change: TokenChange, description?: string): Promise<void> {
    if (this.options.observe) throw new ApiError('precondition', 'synclog only observes, and writes no token');
    return this.inTurn(async () => {
      for (let tries = 0; tries < MOST_TRIES; tries++)
        if (await this.tryOnce(actor, owner, change, description)) return;
      throw new ApiError('busy', 'the list of tokens keeps changing; ask again');
    });
  }

  onModuleDestroy(): void {
    clearInterval(this.sweep);
  }

  /** False if the list was changed meanwhile. */
  private async tryOnce(actor: string, owner: TokenOwner, change: TokenChange, description?: string): Promise<boolean> {
    const resource = tokenHolderOf(owner, this.options.scope.controlNamespace);
    const holder = await this.tokens.readHolder(owner);
    if (!holder) throw new ApiError('precondition', `${formatRef(resource)}, which lists the tokens, does not exist`);
    const decided = decideTokenChange(listedTokens(holder, owner), change);
    if ('refusal' in decided) {
      if (decided.refusal === 'missing') throw new ApiError('notFound', `${ownerName(owner)} has no such token`);
      throw new ApiError('precondition', `${ownerName(owner)} has a token with this id already`);
    }

    const { id, exp } = decided.token;
    const about = { auditId: randomUUID(), owner, id };
    const intent = {
      ...about,
      action: change.action,
      resource,
      description,
      expiresAt: exp ? new Date(exp * 1000).toISOString() : undefined,
    };
    const append = (event: Draft): Promise<unknown> => this.recorders.open(SYSTEM_STREAM).append([event], { actor });
    await append({ type: 'TokenWriteStarted', data: intent });
    const [api, plural] = 'account' in owner ? ['/api/v1', 'secrets'] : [ARGO_API, 'appprojects'];
    const response = await this.clusters.local.client.request({
      method: 'PATCH',
      path: `${api}/namespaces/${resource.namespace}/${plural}/${resource.name}`,
      query: { fieldManager: 'synclog-api' },
      contentType: MERGE_PATCH,
      body: patchListing(holder, owner, decided.tokens),
      auditId: about.auditId,
    });
    if (succeeded(response)) {
      await append({ type: change.action === 'create' ? 'TokenCreated' : 'TokenRevoked', data: about });
      return true;
    }
    // The server's own words may quote the Secret. After a 5xx the write may still land, so the sweep closes that intent.
    const message = `Kubernetes answered ${response.status} to the patch of ${formatRef(resource)}`;
    if (response.status < 500) await append({ type: 'TokenWriteFailed', data: { ...about, message } });
    if (response.status === 409) return false;
    throw new ApiError('unavailable', message);
  }

  private async closeAbandoned(): Promise<void> {
    const [last] = await this.store.log.streams(SYSTEM_STREAM);
    const open = await this.store.db.query<Envelope>(OPEN_INTENTS, [new Date(Date.now() - ABANDONED_MS)]);
    if (!last || open.length === 0) return;
    const outcomes = (asEvents(open) as Event<'TokenWriteStarted'>[]).map(async ({ data, actor }) => ({
      ...inferredTokenOutcome(data, listedTokens(await this.tokens.readHolder(data.owner), data.owner)),
      actor,
    }));
    // The fence lets only one replica do it.
    await this.recorders
      .open(SYSTEM_STREAM, { version: last.version })
      .append(await Promise.all(outcomes), { actor: ACTORS.automated });
  }
}
