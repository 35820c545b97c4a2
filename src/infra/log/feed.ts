import { randomUUID } from 'node:crypto';
import type { Envelope } from '../../domain/events/envelope.js';
import type { Logger } from '../../lib/logger.js';
import { Batcher, GATHER_MS } from '../../lib/batcher.js';
import type { Database } from './database.js';
import { PAGE_SIZE, readAll, readHead } from './read-events.js';

const CHANNEL = 'synclog_events';
const POLL_MS = 2000;
const TAIL_EVENTS = 2000;
const TAIL_BYTES = 2 * 1024 * 1024;

/** What this process knows of the log's end, shared by all its followers so that more of them cost no more queries. */
export class Feed {
  private static readonly feeds = new WeakMap<Database, Feed>();

  /** Marks this process's own notifications. The embedded store has nobody to notify. */
  readonly writer: string | null;
  /** Every event up to here is committed. */
  knownHead = 0;
  /** Whether `knownHead` is the true head, as it stays on the embedded store, where every append passes through here. */
  private exact = false;
  /** Recent local appends, oldest first. Other processes' appends are gaps in it. */
  private readonly tail = new Map<number, { event: Envelope; bytes: number }>();
  private tailBytes = 0;
  private readonly reads = new Map<number, Promise<Envelope[]>>();
  private readonly heads: Batcher<void, number>;
  private readonly watchers = new Set<() => void>();
  private stopWatching: (() => void) | undefined;

  static of(db: Database, logger: Logger): Feed {
    const feed = Feed.feeds.get(db) ?? new Feed(db, logger);
    Feed.feeds.set(db, feed);
    return feed;
  }

  private constructor(
    private readonly db: Database,
    private readonly logger: Logger,
  ) {
    this.writer = db.embedded ? null : randomUUID();
    this.heads = new Batcher(
      async (callers) => {
        const head = await readHead(db);
        this.exact = db.embedded;
        this.advance(head);
        return callers.map(() => head);
      },
      { maxItems: Infinity, gatherMs: GATHER_MS },
    );
  }

  /** At least the position of everything that was committed before the call. */
  head(): Promise<number> {
    return this.exact ? Promise.resolve(this.knownHead) : this.heads.add();
  }

  appended(events: Envelope[], bytes: number): void {
    if (this.watchers.size > 0) this.remember(events, Math.ceil(bytes / events.length));
    this.advance(events.at(-1)?.position ?? 0);
  }

  /** The next events after a position that is before `knownHead`. */
  async read(after: number): Promise<Envelope[]> {
    const events: Envelope[] = [];
    for (let next; events.length < PAGE_SIZE && (next = this.tail.get(after + events.length + 1));) {
      events.push(next.event);
    }
    if (events.length > 0) return events;
    const read = this.reads.get(after) ?? readAll(this.db, after, PAGE_SIZE).finally(() => this.reads.delete(after));
    this.reads.set(after, read);
    return [...(await read)];
  }

  /** Calls `wake` whenever `knownHead` rises. Returns the function that ends it. */
  watch(wake: () => void): () => void {
    this.watchers.add(wake);
    this.stopWatching ??= this.watchDatabase();
    return () => {
      this.watchers.delete(wake);
      if (this.watchers.size > 0) return;
      this.stopWatching?.();
      this.stopWatching = undefined;
    };
  }

  private watchDatabase(): () => void {
    const poll = (): void => {
      this.head().catch((err: unknown) => this.logger.debug({ err }, "Could not read the log's head"));
    };
    const timer = setInterval(poll, POLL_MS).unref();
    const stopListening = this.db.listen(CHANNEL, (payload) => {
      const [head, writer] = payload.split(' ');
      if (writer !== this.writer) this.advance(Number(head));
    });
    poll();
    return () => {
      clearInterval(timer);
      stopListening();
    };
  }

  private remember(events: Envelope[], bytes: number): void {
    for (const event of events) this.tail.set(event.position, { event, bytes });
    this.tailBytes += bytes * events.length;
    for (const [position, oldest] of this.tail) {
      if (this.tail.size <= TAIL_EVENTS && this.tailBytes <= TAIL_BYTES) break;
      this.tail.delete(position);
      this.tailBytes -= oldest.bytes;
    }
  }

  private advance(head: number): void {
    if (!(head > this.knownHead)) return;
    this.knownHead = head;
    for (const wake of this.watchers) wake();
  }
}
