import type { Json } from '../../dev/kube-api.js';
import { eventually } from '../../dev/wait.js';
import { KafkaSession } from '../../src/infra/transport/kafka-session.js';
import { TopicReader } from '../../src/infra/transport/topic-reader.js';
import { ensureTopics } from '../../src/infra/transport/topics.js';
import type { Topics } from '../faults/topics.js';

/** Each topic's messages, by the last part of its name. Values are in base64. */
export async function saveTopics({ brokers, prefix }: Topics): Promise<Record<string, Json[]>> {
  const session = new KafkaSession({ brokers, topicPrefix: prefix });
  const saved: Record<string, Json[]> = { events: [], blobs: [], checkpoints: [] };
  for (const [name, messages] of Object.entries(saved)) {
    const reader = await TopicReader.open(session, `${prefix}.${name}`);
    for (const span of reader.spans) {
      for await (const page of reader.read(span)) {
        for (const { key, value, headers = {} } of page) {
          messages.push({
            partition: span.partition,
            key: String(key),
            value: value?.toString('base64') ?? null,
            headers: Object.fromEntries(Object.entries(headers).map(([header, text]) => [header, String(text)])),
          });
        }
      }
    }
  }
  await session.close();
  return saved;
}

export async function restoreTopics({ brokers, prefix }: Topics, saved: Record<string, Json[]>): Promise<void> {
  const options = { brokers, topicPrefix: prefix };
  const session = new KafkaSession(options);
  const [admin, producer] = [session.admin(), session.producer()];
  await Promise.all([admin.connect(), producer.connect()]);
  await ensureTopics(admin, options);
  for (const [name, messages] of Object.entries(saved)) {
    const decoded = messages.map(({ value, ...rest }) => ({ value: value && Buffer.from(value, 'base64'), ...rest }));
    // New partitions take a moment to get their leaders. A message that is sent twice does no harm.
    await eventually(() => producer.send({ topic: `${prefix}.${name}`, messages: decoded }));
  }
  await session.close();
}
