import { type Admin, Kafka, type KafkaMessage, logLevel, type Message, Partitioners } from 'kafkajs';
import { KafkaSession } from '../../src/infra/transport/kafka-session.js';
import { kafkajs } from '../../src/infra/transport/kafkajs.js';
import { TopicReader } from '../../src/infra/transport/topic-reader.js';
import { uniqueName } from '../support/wait.js';

type TopicName = 'events' | 'blobs' | 'checkpoints';
export type TopicMessage = Pick<KafkaMessage, 'key' | 'value' | 'headers'>;

/** An installation's topics. Each call has its own connections, since the broker may have been killed in between. */
export class Topics {
  readonly prefix = uniqueName('faults');
  private readonly events = `${this.prefix}.events`;
  private readonly group = `${this.prefix}.workers`;
  private readonly messages: Record<TopicName, TopicMessage[]> = { events: [], blobs: [], checkpoints: [] };
  private readonly offsets = new Map<string, number>();

  constructor(readonly brokers: string[]) {}

  /** All its messages. Only those that have come since the last call are fetched. */
  async read(topic: TopicName): Promise<TopicMessage[]> {
    const session = new KafkaSession({ brokers: this.brokers, topicPrefix: this.prefix });
    try {
      const reader = await TopicReader.open(session, `${this.prefix}.${topic}`);
      for (const span of reader.spans) {
        const key = `${topic} ${span.partition}`;
        const start = this.offsets.get(key) ?? span.start;
        for await (const page of reader.read({ ...span, start })) this.messages[topic].push(...page);
        this.offsets.set(key, span.end);
      }
      return this.messages[topic];
    } finally {
      await session.close();
    }
  }

  async sendAsEvents(messages: Message[]): Promise<void> {
    const producer = this.client().producer({ createPartitioner: Partitioners.DefaultPartitioner });
    await producer.connect();
    await producer.send({ topic: this.events, messages }).finally(() => producer.disconnect());
  }

  workers(): Promise<number | undefined> {
    return this.withAdmin(async (admin) => (await admin.describeGroups([this.group])).groups[0]?.members.length);
  }

  /** The partitions of which the workers have not consumed everything. */
  partitionsBehind(): Promise<number[]> {
    return this.withAdmin(async (admin) => {
      const ends = await admin.fetchTopicOffsets(this.events);
      const [consumed] = await admin.fetchOffsets({ groupId: this.group, topics: [this.events] });
      const reached = new Map(consumed?.partitions.map(({ partition, offset }) => [partition, offset]));
      return ends.filter(({ partition, high }) => reached.get(partition) !== high).map(({ partition }) => partition);
    });
  }

  private async withAdmin<T>(use: (admin: Admin) => Promise<T>): Promise<T> {
    const admin = this.client().admin();
    await admin.connect();
    return use(admin).finally(() => admin.disconnect());
  }

  private client(): Kafka {
    // For its patch to the library's idle timer.
    kafkajs();
    return new Kafka({ brokers: this.brokers, logLevel: logLevel.NOTHING, connectionTimeout: 10_000 });
  }
}
