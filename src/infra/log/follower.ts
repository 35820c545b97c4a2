import type { Envelope } from '../../domain/events/envelope.js';
import type { Logger } from '../../lib/logger.js';
import type { Feed } from './feed.js';
import { pause } from '../../lib/pause.js';

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 2000;

/** The envelopes are shared between followers, and must not be changed. */
export type EventHandler = (events: Envelope[]) => Promise<void> | void;

export interface Follower {
  /** Of the last event handled. */
  readonly position: number;
  /** The number of events that it knows of and has not handled. */
  readonly lag: number;
  /** Resolves once everything committed before the call is handled, or the follower is stopped. Rejects if the log cannot be read. */
  catchUp(): Promise<void>;
  /** Waits for the handler, if it is running. */
  stop(): Promise<void>;
}

interface Waiter {
  reached: Promise<void>;
  resolve(): void;
  reject(error: unknown): void;
}

function newWaiter(): Waiter {
  const waiter = {} as Waiter;
  waiter.reached = new Promise((resolve, reject) => Object.assign(waiter, { resolve, reject }));
  return waiter;
}

export class FeedFollower implements Follower {
  private readonly stopping = new AbortController();
  private readonly waiting = new Map<number, Waiter>();
  private readonly running: Promise<void>;
  private wake: (() => void) | undefined;

  constructor(
    private readonly feed: Feed,
    public position: number,
    private readonly handle: EventHandler,
    private readonly logger: Logger,
  ) {
    this.running = this.run().finally(feed.watch(() => this.wake?.()));
  }

  get lag(): number {
    return Math.max(this.feed.knownHead - this.position, 0);
  }

  async catchUp(): Promise<void> {
    const head = await this.feed.head();
    if (head <= this.position || this.stopping.signal.aborted) return;
    const waiter = this.waiting.get(head) ?? newWaiter();
    this.waiting.set(head, waiter);
    return waiter.reached;
  }

  stop(): Promise<void> {
    this.stopping.abort();
    this.wake?.();
    this.release(Infinity);
    return this.running;
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    let retryMs = FIRST_RETRY_MS;
    while (!signal.aborted) {
      if (this.position >= this.feed.knownHead) {
        await new Promise<void>((resolve) => (this.wake = resolve));
        continue;
      }
      try {
        await this.handleNext();
        retryMs = FIRST_RETRY_MS;
      } catch (err) {
        if (!signal.aborted) this.logger.warn({ err, position: this.position }, 'Could not follow the log; retrying');
        await pause(retryMs, signal);
        retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
      }
    }
  }

  private async handleNext(): Promise<void> {
    const events = await this.feed.read(this.position).catch((error: unknown) => {
      // Those who wait would otherwise hang for as long as the database is away.
      for (const waiter of this.waiting.values()) waiter.reject(error);
      this.waiting.clear();
      throw error;
    });
    const last = events.at(-1);
    if (!last) throw new Error(`The log has lost its events after position ${this.position}. Was it restored?`);
    if (this.stopping.signal.aborted) return;
    await this.handle(events);
    this.position = last.position;
    this.release(last.position);
  }

  private release(position: number): void {
    for (const [head, waiter] of this.waiting) {
      if (head > position) continue;
      this.waiting.delete(head);
      waiter.resolve();
    }
  }
}
