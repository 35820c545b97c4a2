import type { Cluster } from 'kafkajs';
import type { KafkaSession } from './kafka-session.js';
import type { Received } from './messages.js';
import { retryBriefly } from './retry-briefly.js';

const FETCH_BYTES = 1024 * 1024;

/** The offsets from `start` up to, but without, `end`. */
export interface Span {
  partition: number;
  start: number;
  end: number;
}

interface Fetched {
  responses: { partitions: { messages: (Received & { offset: string })[] }[] }[];
}

/** Reads a topic as it stood when it was opened, without a consumer group: nothing to wait for, nothing left behind. */
export class TopicReader {
  private constructor(
    private readonly cluster: Cluster,
    readonly topic: string,
    readonly spans: Span[],
  ) {}

  /** A topic that does not exist reads as empty. */
  static async open(session: KafkaSession, topic: string): Promise<TopicReader> {
    const cluster = session.cluster();
    await cluster.connect();
    return new TopicReader(cluster, topic, []).reopen();
  }

  /** The topic as it stands now, or another one over the same connections. */
  reopen(topic = this.topic): Promise<TopicReader> {
    return retryBriefly(() => this.measure(topic));
  }

  /** Whether Kafka has dropped old messages from it. */
  get isTrimmed(): boolean {
    return this.spans.some(({ start }) => start > 0);
  }

  spanOf(partition: number): Span | undefined {
    return this.spans.find((span) => span.partition === partition);
  }

  private async measure(topic: string): Promise<TopicReader> {
    const { cluster } = this;
    try {
      await cluster.addTargetTopic(topic);
      await cluster.refreshMetadata();
    } catch (error) {
      if ((error as { type?: string }).type !== 'UNKNOWN_TOPIC_OR_PARTITION') throw error;
      return new TopicReader(cluster, topic, []);
    }
    const partitions = cluster.findTopicPartitionMetadata(topic).map(({ partitionId }) => ({ partition: partitionId }));
    const offsets = async (fromBeginning: boolean): Promise<Map<number, number>> => {
      const [found] = await cluster.fetchTopicsOffset([{ topic, partitions, fromBeginning }]);
      return new Map(found?.partitions.map(({ partition, offset }) => [partition, Number(offset)]));
    };
    const [starts, ends] = [await offsets(true), await offsets(false)];
    const spans = partitions.map(({ partition }) => {
      const [start, end] = [starts.get(partition), ends.get(partition)];
      if (start === undefined || end === undefined) throw new Error(`Partition ${partition} of ${topic} is offline.`);
      return { partition, start, end };
    });
    return new TopicReader(cluster, topic, spans);
  }

  async *read({ partition, start, end }: Span): AsyncGenerator<Received[]> {
    for (let next = start; next < end;) {
      const from = next;
      const fetched = await this.fetch(partition, from).catch((error: unknown) =>
        this.startPast(partition, from, error),
      );
      if (typeof fetched === 'number') {
        next = fetched;
        continue;
      }
      const messages = fetched.filter(({ offset }) => Number(offset) >= from);
      // Compaction can leave a batch with no records in it.
      next = Number(messages.at(-1)?.offset ?? from) + 1;
      yield messages.filter(({ offset }) => Number(offset) < end);
    }
  }

  async *readAll(): AsyncGenerator<Received[]> {
    for (const span of this.spans) yield* this.read(span);
  }

  /** Where the partition starts now, if a fetch has failed because Kafka trimmed it after it was measured. */
  private async startPast(partition: number, offset: number, error: unknown): Promise<number> {
    if ((error as Error).name !== 'KafkaJSOffsetOutOfRange') throw error;
    const start = (await this.reopen()).spanOf(partition)?.start ?? 0;
    if (start <= offset) throw error;
    return start;
  }

  private async fetch(partition: number, offset: number): Promise<(Received & { offset: string })[]> {
    const [nodeId = ''] = Object.keys(this.cluster.findLeaderForPartitions(this.topic, [partition]));
    const broker = await this.cluster.findBroker({ nodeId });
    const { responses } = (await broker.fetch({
      maxWaitTime: 100,
      topics: [{ topic: this.topic, partitions: [{ partition, fetchOffset: String(offset), maxBytes: FETCH_BYTES }] }],
    })) as Fetched;
    return responses[0]?.partitions[0]?.messages ?? [];
  }
}
