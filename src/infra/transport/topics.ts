import type { Admin } from 'kafkajs';
import type { KafkaOptions } from './kafka-options.js';
import { kafkajs } from './kafkajs.js';
import { EVENT_PARTITIONS } from './partitions.js';
import { retryBriefly } from './retry-briefly.js';

/** What one send may hold. A broker's limit is on a partition's batch, and all of a send may go to one partition. */
export const MAX_SEND_BYTES = 900_000;
const READABLE_COMPRESSION = ['producer', 'uncompressed', 'gzip'];

/** Going on would lose or mix up records, and only an operator can put it right. */
export class TopicMismatchError extends Error {}

export interface TopicNames {
  events: string;
  blobs: string;
  checkpoints: string;
}

export function topicNames({ topicPrefix }: KafkaOptions): TopicNames {
  return { events: `${topicPrefix}.events`, blobs: `${topicPrefix}.blobs`, checkpoints: `${topicPrefix}.checkpoints` };
}

type Settings = Record<string, string>;

interface TopicPlan {
  topic: string;
  partitions: number;
  /** An existing topic must have these. */
  required: Settings;
  preferred?: Settings;
}

const FOR_EVER = { 'retention.ms': '-1', 'retention.bytes': '-1' };

function plans(names: TopicNames, { retentionMs }: KafkaOptions): TopicPlan[] {
  const required = { 'cleanup.policy': 'delete', ...FOR_EVER, 'retention.ms': String(retentionMs ?? -1) };
  // Kafka trims whole segments, and closes one only after a week unless it is told otherwise.
  const preferred = retentionMs ? { 'segment.ms': String(Math.min(retentionMs, 7 * 24 * 3_600_000)) } : undefined;
  return [
    { topic: names.events, partitions: EVENT_PARTITIONS, required, preferred },
    // Checkpoints are small, and tell whose log it is and how far it came once the events are gone.
    { topic: names.checkpoints, partitions: 1, required, preferred: FOR_EVER },
    {
      topic: names.blobs,
      partitions: 4,
      required: { 'cleanup.policy': 'compact' },
      preferred: { 'max.compaction.lag.ms': String(10 * 60_000) },
    },
  ];
}

/**
 * Creates the topics that are missing, and checks all. It never changes one: kafkajs's way to do so resets every
 * setting that it is not given. Tells how long a redacted blob may wait for compaction, and how long events are kept.
 */
export async function ensureTopics(
  admin: Admin,
  options: KafkaOptions,
): Promise<{ compactionLagMs: number; retentionMs: number }> {
  const names = topicNames(options);
  const existing = await admin.listTopics();
  for (const plan of plans(names, options)) if (!existing.includes(plan.topic)) await create(admin, plan, options);

  const { topics } = await retryBriefly(() => admin.fetchTopicMetadata({ topics: [names.events] }));
  const partitions = topics[0]?.partitions.length;
  if (partitions !== EVENT_PARTITIONS) {
    throw new TopicMismatchError(`Topic ${names.events} must have ${EVENT_PARTITIONS} partitions, not ${partitions}.`);
  }
  const settings = await retryBriefly(() => readSettings(admin, Object.values(names) as string[]));
  for (const plan of plans(names, options)) check(plan, settings.get(plan.topic) ?? {});
  return {
    compactionLagMs: Number(settings.get(names.blobs)?.['max.compaction.lag.ms']),
    retentionMs: Number(settings.get(names.events)?.['retention.ms']),
  };
}

async function create(admin: Admin, plan: TopicPlan, options: KafkaOptions): Promise<void> {
  const replicationFactor = options.replicationFactor ?? Math.min((await admin.describeCluster()).brokers.length, 3);
  const settings = {
    'compression.type': 'producer',
    'max.message.bytes': String(1024 * 1024),
    'min.insync.replicas': replicationFactor >= 3 ? '2' : '1',
    ...plan.required,
    ...plan.preferred,
  };
  const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value }));
  try {
    await admin.createTopics({
      waitForLeaders: false,
      topics: [{ topic: plan.topic, numPartitions: plan.partitions, replicationFactor, configEntries }],
    });
  } catch (error) {
    // kafkajs keeps the broker's reason out of its own message.
    const reason = (error as { errors?: Error[] }).errors?.[0] ?? (error as Error);
    throw new Error(`Cannot create topic ${plan.topic}: ${reason.message}`, { cause: error });
  }
}

async function readSettings(admin: Admin, topics: string[]): Promise<Map<string, Settings>> {
  const { resources } = await admin.describeConfigs({
    includeSynonyms: false,
    resources: topics.map((name) => ({ type: kafkajs().ConfigResourceTypes.TOPIC, name })),
  });
  return new Map(
    resources.map(({ resourceName, configEntries }) => [
      resourceName,
      Object.fromEntries(configEntries.map(({ configName, configValue }) => [configName, configValue])),
    ]),
  );
}

/** A topic may keep more than it has to. */
function meets(name: string, required: string, actual = ''): boolean {
  if (name !== 'retention.ms' || required === '-1') return actual === required;
  return actual === '-1' || Number(actual) >= Number(required);
}

function check({ topic, required }: TopicPlan, actual: Settings): void {
  const wanted = Object.entries(required).filter(([name, value]) => !meets(name, value, actual[name]));
  if (!READABLE_COMPRESSION.includes(actual['compression.type'] ?? '')) wanted.push(['compression.type', 'producer']);
  if (Number(actual['max.message.bytes']) < 1_000_000) wanted.push(['max.message.bytes', '1000000 or more']);
  if (wanted.length === 0) return;
  const changes = wanted.map(([name, value]) => `${name}=${value} (it has ${actual[name]})`);
  const advice = wanted.some(([name]) => name === 'retention.ms') ? ' To let it keep less, set --kafka-retention.' : '';
  throw new TopicMismatchError(`Topic ${topic} needs ${changes.join(', ')}.${advice}`);
}
