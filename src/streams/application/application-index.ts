import pLimit from 'p-limit';
import { evolve, foldedDocument } from '../../domain/application/evolve.js';
import { type ApplicationState, initialState } from '../../domain/application/state.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Event } from '../../domain/events/index.js';
import { isInScope, type Scope } from '../../domain/policy/scope.js';
import { APPLICATION_STREAMS, type ApplicationId, applicationOf, applicationStream } from '../../domain/streams.js';
import { SegmentUnavailableError } from '../../infra/log/archive/archive.js';
import type { Follower } from '../../infra/log/event-log.js';
import type { Store } from '../../infra/log/store.js';
import type { Logger } from '../../lib/logger.js';
import type { DocumentCache } from '../store/documents.js';
import { loadState } from './load-state.js';
import { type ApplicationView, viewOf } from './view.js';

const PARALLEL_LOADS = 128;

/** Called once the events are folded in. It must not throw. Events of applications out of scope are left out. */
export type IndexListener = (events: Event[]) => void;

/** The present state of every Application in scope, kept in memory by following the log. It loads when first asked. */
export class ApplicationIndex {
  private readonly states = new Map<string, ApplicationState>();
  private readonly listeners = new Set<IndexListener>();
  private following: Promise<Follower> | undefined;

  constructor(
    private readonly store: Store,
    private readonly documents: DocumentCache,
    private readonly scope: Scope,
    private readonly logger: Logger,
  ) {}

  /** Resolves once the states show all that was committed before the call. */
  async catchUp(): Promise<void> {
    this.following ??= this.start().catch((error: unknown) => {
      this.following = undefined;
      throw error;
    });
    await (await this.following).catchUp();
  }

  /** The state is live: it changes in place as events arrive, and must not be changed by the caller. */
  get(id: ApplicationId): ApplicationState | undefined {
    const state = this.states.get(applicationStream(id));
    return state?.present ? state : undefined;
  }

  all(): ApplicationState[] {
    return [...this.states.values()].filter(({ present }) => present);
  }

  view(state: ApplicationState): Promise<ApplicationView> {
    return viewOf(state, this.documents, this.scope.controlNamespace);
  }

  /** Gives back the function that ends the subscription. */
  subscribe(listener: IndexListener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  async stop(): Promise<void> {
    await (await this.following?.catch(() => undefined))?.stop();
  }

  private async start(): Promise<Follower> {
    const head = await this.store.log.head();
    const streams = await this.store.log.streams(APPLICATION_STREAMS);
    await pLimit(PARALLEL_LOADS).map(streams, async ({ stream }) => {
      const id = this.idInScope(stream);
      if (id) await this.load(id);
    });
    this.dropRemoved([...this.states.keys()]);
    return this.store.log.follow(head, (events) => this.take(events));
  }

  private idInScope(stream: string): ApplicationId | null {
    const id = applicationOf(stream);
    return id && isInScope(this.scope, id.namespace) ? id : null;
  }

  private async load(id: ApplicationId, until?: number): Promise<void> {
    const state = until === 0 ? initialState(id) : await loadState(this.store, id, () => this.documents.open(), until);
    this.states.set(applicationStream(id), state);
  }

  private async take(envelopes: Envelope[]): Promise<void> {
    const events = asEvents(envelopes).filter(({ stream }) => !applicationOf(stream) || this.idInScope(stream));
    for (const { stream, version } of events) {
      const id = this.states.has(stream) ? null : applicationOf(stream);
      if (!id) continue;
      // A later state does as well, and may be at hand when the archive is not.
      await this.load(id, version - 1).catch((error: unknown) => {
        if (error instanceof SegmentUnavailableError) return this.load(id);
        throw error;
      });
    }
    const documents = this.documents.open();
    await documents.load(events.map(foldedDocument));

    for (const event of events) {
      if (event.type === 'BlobRedacted') this.documents.forget(event.data.digest);
      const state = this.states.get(event.stream);
      try {
        if (event.version === (state?.version ?? NaN) + 1 && state) evolve(state, event, documents);
      } catch (err) {
        // One damaged stream must not keep all the others from being followed.
        this.logger.error({ err, stream: event.stream, position: event.position }, 'Could not fold an event');
      }
    }
    this.dropRemoved(events.map(({ stream }) => stream));
    for (const listener of this.listeners) listener(events);
  }

  private dropRemoved(streams: string[]): void {
    for (const stream of streams) {
      const state = this.states.get(stream);
      if (state && !state.present && !state.operation) this.states.delete(stream);
    }
  }
}
