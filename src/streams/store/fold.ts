import type { Aggregate, Versioned } from '../../domain/decider.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents } from '../../domain/events/index.js';
import type { Store } from '../../infra/log/store.js';
import type { DocumentSet } from './documents.js';

const PAGE = 2000;

/** Folds one stream into its state, from a snapshot and from the log. */
export class StreamFold<State extends Versioned> {
  constructor(
    private readonly store: Pick<Store, 'log' | 'snapshots'>,
    private readonly aggregate: Aggregate<State>,
    private readonly stream: string,
  ) {}

  /** The state as it is now, or as it was at a version. */
  async load(openDocuments: () => DocumentSet, until?: number): Promise<State> {
    const state = await this.loadSnapshot(until);
    await this.catchUp(state, openDocuments, until);
    return state;
  }

  /** The nearest snapshot that is not past `until`; without one, the state before the first event. */
  async loadSnapshot(until = Infinity): Promise<State> {
    const snapshot = await this.store.snapshots.load(this.stream, this.aggregate.snapshotFormat, until);
    return snapshot ? (snapshot.state as State) : this.aggregate.initialState(this.stream);
  }

  saveSnapshot(state: State): Promise<void> {
    return this.store.snapshots.save(this.stream, this.aggregate.snapshotFormat, state.version, state);
  }

  /** Each page gets its own set of blobs, so a long stream is never in memory as a whole. */
  async catchUp(state: State, openDocuments: () => DocumentSet, until?: number): Promise<void> {
    for (;;) {
      const page = await this.store.log.readStream(this.stream, { after: state.version, until, limit: PAGE });
      await this.apply(state, page, openDocuments());
      // Nothing past a gap can be folded, as in a bundle of a period or a log that has lost a row.
      if (page.length < PAGE || state.version !== page.at(-1)?.version) return;
    }
  }

  /** Folds in those of the events that come next. Repeats are passed over, and so is all that follows a gap. */
  async apply(state: State, envelopes: Envelope[], documents: DocumentSet): Promise<void> {
    const { aggregate } = this;
    const events = asEvents(envelopes).filter(({ version }) => version > state.version);
    await documents.load(events.flatMap((event) => aggregate.foldedDocuments(event)));
    for (const event of events) if (event.version === state.version + 1) aggregate.evolve(state, event, documents);
  }
}
