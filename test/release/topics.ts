import type { Json } from '../../dev/kube-api.js';
import { KafkaSession } from '../../src/infra/transport/kafka-session.js';
import { TopicReader } from '../../src/infra/transport/topic-reader.js';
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
