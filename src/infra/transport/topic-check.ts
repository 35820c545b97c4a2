import type { Envelope } from '../../domain/events/envelope.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { type LogIdentity, readLogIdentity } from '../log/identity.js';
import { withDeadline } from '../../lib/pause.js';
import type { Store } from '../log/store.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import type { KafkaOptions } from './kafka-options.js';
import { KafkaSession } from './kafka-session.js';
import { logOf, readEvent, type Sender } from './messages.js';
import { partitionOf } from './partitions.js';
import { type Span, TopicReader } from './topic-reader.js';
import { TopicMismatchError, topicNames } from './topics.js';

const ANSWER_DEADLINE_MS = 5000;
const CHECK_DEADLINE_MS = 30_000;

/**
 * Throws if the events topic is of another log, or holds events that the database lacks. If Kafka does not answer, it
 * returns, and leaves the check to the relay. With an empty database, call it before the log is begun.
 */
export async function checkTopicsMatchLog(
  options: KafkaOptions,
  identity: LogIdentity | null,
  store: Store,
  logger: Logger,
): Promise<void> {
  const session = new KafkaSession(options);
  try {
    const reader = await withDeadline(ANSWER_DEADLINE_MS, TopicReader.open(session, topicNames(options).events));
    await withDeadline(CHECK_DEADLINE_MS, compareTopicWithLog(reader, identity, store));
  } catch (error) {
    if (error instanceof TopicMismatchError) throw error;
    logger.warn(`Starting without comparing the log with Kafka: ${messageOf(error)}`);
  } finally {
    await session.close(200);
  }
}

/** Gives the highest position that it saw in the topic. */
export async function compareTopicWithLog(
  reader: TopicReader,
  identity: LogIdentity | null,
  store: Store,
): Promise<number> {
  const owner = await ownerOf(reader);
  // The database is read after the topic: another process may be writing to both meanwhile, in the opposite order.
  const ours = identity ?? (await readLogIdentity(store.log));
  if (owner && !ours) {
    throw new TopicMismatchError(
      `The database is empty, but topic ${reader.topic} holds log ${owner}. ` +
        'Fill the database with `synclog rebuild --from-kafka`, or choose another --kafka-topic-prefix.',
    );
  }
  if (!ours) return 0;
  if (owner && owner !== ours.log) {
    throw new TopicMismatchError(
      `Topic ${reader.topic} belongs to another log (${owner}, not ${ours.log}). Choose another --kafka-topic-prefix.`,
    );
  }
  const sender = { log: ours.log, keyring: store.keyring };
  const newest: Envelope[] = [];
  for (const span of reader.spans) newest.push(...(await newestIn(reader, span, sender)));
  await checkAreInLog(newest, reader.topic, store);
  return Math.max(0, ...newest.map(({ position }) => position));
}

/** The log that wrote to the topic first. A stray message of another log, later on, does not change that. */
export async function ownerOf(reader: TopicReader): Promise<string | undefined> {
  const span = reader.spans.find(({ partition }) => partition === partitionOf(SYSTEM_STREAM));
  if (!span) return undefined;
  for await (const messages of reader.read(span)) {
    const first = messages.find((message) => logOf(message) && readEvent(message));
    if (first) return logOf(first);
  }
  return undefined;
}

/** Looks back from the partition's end, further each time, until it finds an event of ours. */
async function newestIn(reader: TopicReader, span: Span, sender: Sender): Promise<Envelope[]> {
  for (let end = span.end, count = 1; end > span.start; end -= count, count *= 8) {
    let newest: Envelope | undefined;
    for await (const messages of reader.read({ ...span, start: Math.max(end - count, span.start), end })) {
      for (const message of messages) newest = readEvent(message, sender) ?? newest;
    }
    if (newest) return [newest];
  }
  return [];
}

async function checkAreInLog(events: Envelope[], topic: string, { db }: Store): Promise<void> {
  const rows = await db.query<{ position: number; hash: string }>(
    'SELECT position, hash FROM events WHERE position = ANY($1)',
    [events.map(({ position }) => position)],
  );
  const hashes = new Map(rows.map(({ position, hash }) => [position, hash]));
  const different = events.find(({ position, hash }) => (hashes.get(position) ?? hash) !== hash);
  if (different) throw divergedError(topic, different.position);
  const missing = events.map(({ position }) => position).filter((position) => !hashes.has(position));
  if (missing.length === 0) return;
  throw new TopicMismatchError(
    `The database is behind topic ${topic}, which reaches position ${Math.max(...missing)}. Was it restored? ` +
      'Bring it up to date with `synclog rebuild --from-kafka`.',
  );
}

export function divergedError(topic: string, position: number): Error {
  return new TopicMismatchError(
    `The database and topic ${topic} have diverged: they hold different events at position ${position}. ` +
      'Restore the database and run `synclog rebuild --from-kafka`, or keep it and choose another --kafka-topic-prefix.',
  );
}
