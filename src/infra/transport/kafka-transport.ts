import type { Batch, Consumer } from 'kafkajs';
import type { Envelope } from '../../domain/events/envelope.js';
import type { LogIdentity } from '../log/identity.js';
import { catchUpKeys } from '../log/keys-in-use.js';
import { pause, waitAtMost } from '../../lib/pause.js';
import type { Store } from '../log/store.js';
import type { Logger } from '../../lib/logger.js';
import type { KafkaOptions } from './kafka-options.js';
import { KafkaSession, OutageReporter } from './kafka-session.js';
import { readEvent, type Sender } from './messages.js';
import { EVENT_PARTITIONS, partitionOf, stickyAssigner } from './partitions.js';
import { topicNames } from './topics.js';
import type { Subscriber, Subscription, Transport } from './transport.js';

const SESSION_MS = 10_000;
const REBALANCE_MS = 15_000;
/** A consumer that has neither crashed nor been heard from for this long is replaced all the same. */
const SILENCE_LIMIT_MS = 30_000;
const TICK_MS = 1000;
const RESTART_MS = 1000;

export function kafkaTransport(options: KafkaOptions, identity: LogIdentity, store: Store, logger: Logger): Transport {
  const sender = { log: identity.log, keyring: store.keyring };
  return { subscribe: (subscriber) => new GroupMember(options, sender, () => catchUpKeys(store), subscriber, logger) };
}

/** A worker's place in the consumer group, through any number of consumers. */
class GroupMember implements Subscription {
  private readonly stopping = new AbortController();
  private readonly topic: string;
  private readonly outage: OutageReporter;
  private readonly running: Promise<void>;
  private partitions = new Set<number>();
  private readonly lags = new Map<number, number>();
  private readonly uncommitted = new Map<number, string>();
  private lastHeard = 0;
  private memberUntil = 0;
  private announcedReady = false;

  constructor(
    private readonly options: KafkaOptions,
    private readonly sender: Sender,
    private readonly catchUpKeys: () => Promise<void>,
    private readonly subscriber: Subscriber,
    private readonly logger: Logger,
  ) {
    this.topic = topicNames(options).events;
    this.outage = new OutageReporter(logger, 'Reading from Kafka');
    this.running = this.supervise();
  }

  owns(stream: string): boolean {
    return this.ready() && this.partitions.has(partitionOf(stream));
  }

  /** kafkajs reports no revocation, so membership lapses here by the clock, as it does at the broker. */
  ready(): boolean {
    return !this.stopping.signal.aborted && performance.now() < this.memberUntil;
  }

  isShared(): boolean {
    return this.ready() && this.partitions.size < EVENT_PARTITIONS;
  }

  lag(): number {
    return [...this.lags.values()].reduce((sum, lag) => sum + lag, 0);
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.running;
  }

  private async supervise(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const ended = new AbortController();
      let session: KafkaSession | undefined;
      try {
        session = new KafkaSession(this.options);
        await this.consume(session, ended);
      } catch (error) {
        this.outage.failed(error);
      }
      ended.abort();
      this.memberUntil = 0;
      this.announceIfChanged();
      await session?.close();
      await pause(RESTART_MS, signal);
    }
  }

  /** Returns when stopped, and throws when the consumer has failed. */
  private async consume(session: KafkaSession, ended: AbortController): Promise<void> {
    const consumer = session.consumer({
      groupId: `${this.options.topicPrefix}.workers`,
      partitionAssigners: [stickyAssigner(this.topic, () => [...this.partitions])],
      sessionTimeout: SESSION_MS,
      rebalanceTimeout: REBALANCE_MS,
      heartbeatInterval: 1000,
      maxWaitTimeInMs: 500,
      maxBytes: 4 * 1024 * 1024,
    });
    this.lastHeard = performance.now();
    this.listen(consumer, ended);
    this.start(consumer, ended.signal).catch((error: unknown) => ended.abort(error));

    while (!this.stopping.signal.aborted) {
      await pause(TICK_MS, this.stopping.signal, ended.signal);
      ended.signal.throwIfAborted();
      if (performance.now() - this.lastHeard > SILENCE_LIMIT_MS) throw new Error('the group has gone silent');
      this.announceIfChanged();
      await waitAtMost(TICK_MS / 2, this.commit(consumer));
    }
  }

  private async start(consumer: Consumer, ended: AbortSignal): Promise<void> {
    await consumer.connect();
    await consumer.subscribe({ topics: [this.topic], fromBeginning: true });
    if (ended.aborted) return;
    await consumer.run({
      // kafkajs's own commits come after every batch, and hold up the next one.
      autoCommit: false,
      eachBatch: ({ batch }) => Promise.resolve(ended.aborted ? undefined : this.receive(batch)),
    });
    // A disconnect that came while it was joining did not make it leave.
    if (ended.aborted) await consumer.stop();
  }

  private listen(consumer: Consumer, ended: AbortController): void {
    consumer.on(consumer.events.CRASH, ({ payload }) => ended.abort(payload.error));
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      if (!ended.signal.aborted) this.joined(payload.memberAssignment[this.topic] ?? []);
    });
    consumer.on(consumer.events.HEARTBEAT, () => {
      if (ended.signal.aborted) return;
      // This answer may have waited out a freeze. All it proves is that the broker heard us after the answer before.
      this.memberUntil = this.lastHeard + SESSION_MS;
      this.lastHeard = performance.now();
      this.announceIfChanged();
    });
  }

  private joined(partitions: number[]): void {
    this.partitions = new Set(partitions);
    this.lags.clear();
    this.uncommitted.clear();
    this.lastHeard = performance.now();
    this.memberUntil = this.lastHeard + SESSION_MS;
    this.outage.recovered();
    this.logger.info({ partitions: partitions.length }, 'Joined the group of workers');
    this.announcedReady = this.ready();
    this.subscriber.assignmentChanged();
  }

  private announceIfChanged(): void {
    if (this.announcedReady === this.ready()) return;
    this.announcedReady = !this.announcedReady;
    this.subscriber.assignmentChanged();
  }

  /** Never throws: kafkajs would hand over the same batch for ever. */
  private async receive(batch: Batch): Promise<void> {
    const { partition, messages } = batch;
    const read = (): Envelope[] => messages.flatMap((message) => readEvent(message, this.sender) ?? []);
    let events = read();
    // The relay may have heard of a rotation before this process has.
    if (events.length < messages.length) events = await this.catchUpKeys().then(read, read);
    if (events.length < messages.length) {
      const skipped = messages.length - events.length;
      this.logger.warn({ partition, skipped }, 'Skipped Kafka messages that are unreadable or not of this log');
    }
    this.lags.set(partition, Number(batch.offsetLag()));
    this.uncommitted.set(partition, String(Number(batch.lastOffset()) + 1));
    try {
      if (events.length > 0) this.subscriber.deliver(events);
    } catch (err) {
      this.logger.error({ err, partition }, 'Could not deliver events; their streams stay due');
    }
  }

  /** A commit that fails, as in a rebalance, costs only some repeated messages. */
  private commit(consumer: Consumer): Promise<void> {
    const offsets = [...this.uncommitted].map(([partition, offset]) => ({ topic: this.topic, partition, offset }));
    this.uncommitted.clear();
    return offsets.length > 0 ? consumer.commitOffsets(offsets) : Promise.resolve();
  }
}
