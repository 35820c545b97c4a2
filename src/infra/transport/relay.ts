import { catchUpKeys, rotatesKeys } from '../log/keys-in-use.js';
import { redactedBy } from '../log/redact.js';
import type { LogIdentity } from '../log/identity.js';
import { holdLease } from '../log/leases.js';
import { pause, untilAborted, waitAtMost, withDeadline } from '../../lib/pause.js';
import { PAGE_SIZE, readHead } from '../log/read-events.js';
import type { Store } from '../log/store.js';
import type { Logger } from '../../lib/logger.js';
import type { KafkaOptions } from './kafka-options.js';
import { KafkaSession, OutageReporter } from './kafka-session.js';
import { partitionOf } from './partitions.js';
import { Publisher } from './publisher.js';
import { readProgress, saveProgress } from './relay-progress.js';
import { compareTopicWithLog } from './topic-check.js';
import { TopicReader } from './topic-reader.js';
import { ensureTopics, TopicMismatchError, type TopicNames, topicNames } from './topics.js';

const TICK_MS = 1000;
/** After a send. Each costs the broker and every consumer a round, however few events it holds. */
const GATHER_MS = 200;
const PROBE_EVERY_MS = 3000;
const PROBE_DEADLINE_MS = 5000;
const CHECKPOINT_EVERY_MS = 60_000;
const STOP_DEADLINE_MS = 2000;
const ONE_WEEK_MS = 7 * 24 * 3_600_000;
/**
 * Kafka compacts a segment only once a later write has closed it, so tombstones are sent again after these multiples
 * of its lag. The later ones are for a replica that was away, and took the earlier ones into one segment.
 */
const TOMBSTONE_REPEATS = [1, 2, 4, 8, 16, 32, 64, 128, 256];

export interface Relay {
  /** Whether it can reach Kafka, be it active or standing by. */
  ready(): boolean;
  /** The number of events that no relay has published yet. */
  lag(): number;
  stop(): Promise<void>;
}

/** Publishes the log to Kafka. It outlasts outages, and ends with `onFatal` only if the topics do not fit the log. */
export function startRelay(
  options: KafkaOptions,
  identity: LogIdentity,
  store: Store,
  logger: Logger,
  onFatal: (error: Error) => void,
): Relay {
  return new SupervisedRelay(options, identity, store, logger, onFatal);
}

class SupervisedRelay implements Relay {
  private readonly stopping = new AbortController();
  private readonly topics: TopicNames;
  private readonly outage: OutageReporter;
  private readonly running: Promise<void>;
  private connected = false;
  private unpublished = 0;

  constructor(
    private readonly options: KafkaOptions,
    private readonly identity: LogIdentity,
    private readonly store: Store,
    private readonly logger: Logger,
    private readonly onFatal: (error: Error) => void,
  ) {
    this.topics = topicNames(options);
    this.outage = new OutageReporter(logger, 'The relay to Kafka');
    this.running = this.supervise();
    void this.measureLag();
  }

  ready(): boolean {
    return this.connected;
  }

  lag(): number {
    return this.unpublished;
  }

  stop(): Promise<void> {
    this.stopping.abort();
    return this.running;
  }

  /** After any failure it starts over from the saved position, with new connections, and checks the topics again. */
  private async supervise(): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const error = await this.runSession();
      if (error instanceof TopicMismatchError) {
        this.stopping.abort();
        this.onFatal(error);
      }
      if (!signal.aborted) this.outage.failed(error);
      await pause(TICK_MS, signal);
    }
  }

  /** Gives the reason why the session ended. */
  private async runSession(): Promise<unknown> {
    const ended = new AbortController();
    const end = (reason: unknown): void => ended.abort(reason);
    let session: KafkaSession | undefined;
    let serving = Promise.resolve();
    this.stopping.signal.addEventListener('abort', end);
    try {
      session = new KafkaSession(this.options);
      serving = this.serve(session, ended).catch(end);
    } catch (error) {
      end(error);
    }
    await untilAborted(ended.signal);
    this.stopping.signal.removeEventListener('abort', end);
    this.connected = false;
    await waitAtMost(this.stopping.signal.aborted ? STOP_DEADLINE_MS : 0, serving);
    await session?.close(200);
    await waitAtMost(STOP_DEADLINE_MS, serving);
    return ended.signal.reason;
  }

  /** Only a replica that reaches Kafka tries for the lease. */
  private async serve(session: KafkaSession, ended: AbortController): Promise<void> {
    const admin = session.admin();
    await admin.connect();
    const { compactionLagMs, retentionMs } = await ensureTopics(admin, this.options);
    if (retentionMs !== (this.options.retentionMs ?? -1)) {
      this.logger.warn(
        `Topic ${this.topics.events} keeps events for longer than --kafka-retention: it has retention.ms=${retentionMs}, and synclog alters no topic`,
      );
    }
    if (compactionLagMs > ONE_WEEK_MS) {
      this.logger.warn(`Set max.compaction.lag.ms on topic ${this.topics.blobs}, or redacted blobs may stay in it`);
    }
    const reader = await TopicReader.open(session, this.topics.events);
    await compareTopicWithLog(reader, this.topics, this.identity, this.store);
    const producer = session.producer();
    await producer.connect();
    ended.signal.throwIfAborted();

    const sender = { log: this.identity.log, keyring: this.store.keyring };
    const publisher = new Publisher(producer, this.topics, this.store, sender);
    const lease = holdLease(this.store.db, 'relay', this.logger, async (_grant, lost) => {
      await this.lead(reader, publisher, compactionLagMs, lost).catch((error: unknown) => ended.abort(error));
    });
    try {
      while (!ended.signal.aborted) {
        this.connected = true;
        await pause(PROBE_EVERY_MS, ended.signal);
        if (ended.signal.aborted) break;
        await withDeadline(PROBE_DEADLINE_MS, admin.fetchTopicMetadata({ topics: [this.topics.checkpoints] }));
        this.outage.recovered();
      }
    } catch (error) {
      ended.abort(error);
    }
    await lease.stop();
  }

  private async lead(
    reader: TopicReader,
    publisher: Publisher,
    compactionMs: number,
    lost: AbortSignal,
  ): Promise<void> {
    let saved = await this.confirmProgress(reader);
    await catchUpKeys(this.store);
    await publisher.publishTombstones();
    const repeats = (): number[] => TOMBSTONE_REPEATS.map((lags) => performance.now() + lags * compactionMs);
    let tombstonesDue = repeats();
    let checkpointDue = 0;

    const failed = new AbortController();
    const follower = this.store.log.follow(saved, async (events) => {
      failed.signal.throwIfAborted();
      // A rebuild takes no event after a rotation under the keys that it retired.
      if (events.some(rotatesKeys)) await catchUpKeys(this.store);
      await publisher.publish(events).catch((error: unknown) => {
        failed.abort(error);
        throw error;
      });
      if (events.some(redactedBy)) tombstonesDue.push(...repeats());
      if (events.length < PAGE_SIZE) await pause(GATHER_MS, lost);
    });
    try {
      while (!lost.aborted) {
        await pause(TICK_MS, lost, failed.signal);
        if (follower.position > saved)
          await saveProgress(this.store.db, this.topics.events, (saved = follower.position));
        failed.signal.throwIfAborted();
        if (lost.aborted) break;
        const now = performance.now();
        if (tombstonesDue.some((due) => due < now)) {
          tombstonesDue = tombstonesDue.filter((due) => due >= now);
          await publisher.publishTombstones();
        }
        if (performance.now() > checkpointDue) {
          checkpointDue = performance.now() + CHECKPOINT_EVERY_MS;
          if ((await this.confirmProgress(reader)) < saved) throw new Error('the saved position has gone back');
          await publisher
            .publishCheckpoint()
            .catch((err: unknown) => this.logger.error({ err }, 'No checkpoint was published'));
        }
      }
    } finally {
      await follower.stop();
    }
  }

  /** The position to go on from. If Kafka has lost what it once had, everything is published again. */
  private async confirmProgress(reader: TopicReader): Promise<number> {
    const saved = await readProgress(this.store.db, this.topics.events);
    const topic = await reader.reopen();
    const newest = await compareTopicWithLog(topic, this.topics, this.identity, this.store);
    const reached = Math.max(0, ...[...newest.values()].map(({ position }) => position));
    if (reached >= saved) return saved;
    // Retention takes a partition's oldest messages first, and so its last event only after all the others.
    const [last] = await this.store.log.readAll({ after: saved - 1, limit: 1 });
    const span = last && topic.spanOf(partitionOf(last.stream));
    if (span && span.start > 0 && !newest.has(span.partition)) return saved;
    this.logger.warn({ saved, reached }, `Topic ${this.topics.events} has lost events; publishing the whole log again`);
    await saveProgress(this.store.db, this.topics.events, 0);
    return 0;
  }

  private async measureLag(): Promise<void> {
    const { db } = this.store;
    while (!this.stopping.signal.aborted) {
      try {
        const published = await readProgress(db, this.topics.events);
        this.unpublished = (await readHead(db)) - published;
      } catch (err) {
        this.logger.debug({ err }, "Could not measure the relay's lag");
      }
      await pause(TICK_MS, this.stopping.signal);
    }
  }
}
