import type { Envelope } from '../../domain/events/envelope.js';

export interface Subscriber {
  /** Returns at once. Events may be repeated or left out: the log is there to fill a gap. */
  deliver(events: Envelope[]): void;
  /** `owns` may now answer differently. */
  assignmentChanged(): void;
}

export interface Subscription {
  /** Whether this worker should drive the stream. False once its membership is stale, as after a freeze. */
  owns(stream: string): boolean;
  ready(): boolean;
  /** Whether other workers own streams too. Left out where one owns all. */
  isShared?(): boolean;
  /** The number of events that are waiting for this worker. */
  lag(): number;
  /** Hands the streams over to other workers, and gives up on that after a few seconds. */
  stop(): Promise<void>;
}

/** Spreads streams over workers, and tells each of its streams' new events. */
export interface Transport {
  subscribe(subscriber: Subscriber): Subscription;
}
