import { archivedUntil } from '../log/archive/catalog.js';
import { type LogIdentity, readLogIdentity } from '../log/identity.js';
import { withDeadline } from '../../lib/pause.js';
import type { Store } from '../log/store.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import type { KafkaOptions } from './kafka-options.js';
import { KafkaSession } from './kafka-session.js';
import type { Mark } from './messages.js';
import { lastCheckpointed, newestEvents, ownerOf } from './topic-contents.js';
import { TopicReader } from './topic-reader.js';
import { TopicMismatchError, type TopicNames, topicNames } from './topics.js';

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
    const topics = topicNames(options);
    const reader = await withDeadline(ANSWER_DEADLINE_MS, TopicReader.open(session, topics.events));
    await withDeadline(CHECK_DEADLINE_MS, compareTopicWithLog(reader, topics, identity, store));
  } catch (error) {
    if (error instanceof TopicMismatchError) throw error;
    logger.warn(`Starting without comparing the log with Kafka: ${messageOf(error)}`);
  } finally {
    await session.close(200);
  }
}

/** Gives the last event that it saw in each partition. */
export async function compareTopicWithLog(
  reader: TopicReader,
  topics: TopicNames,
  identity: LogIdentity | null,
  store: Store,
): Promise<Map<number, Mark>> {
  const owner = await ownerOf(reader, topics);
  // The database is read after the topic: another process may be writing to both meanwhile, in the opposite order.
  const ours = identity ?? (await readLogIdentity(store.log));
  if (owner && !ours) {
    throw new TopicMismatchError(
      `The database is empty, but topic ${reader.topic} holds log ${owner}. ` +
        (reader.isTrimmed
          ? 'Kafka no longer has the start of that log. Restore a backup and run `synclog rebuild --from-kafka`'
          : 'Fill the database with `synclog rebuild --from-kafka`') +
        ', or choose another --kafka-topic-prefix.',
    );
  }
  if (!ours) return new Map();
  if (owner && owner !== ours.log) {
    throw new TopicMismatchError(
      `Topic ${reader.topic} belongs to another log (${owner}, not ${ours.log}). Choose another --kafka-topic-prefix.`,
    );
  }
  const sender = { log: ours.log, keyring: store.keyring };
  const newest = await newestEvents(reader, sender);
  const checkpointed = await lastCheckpointed(reader, topics, sender);
  await checkAreInLog([...newest.values(), ...(checkpointed ? [checkpointed] : [])], reader, store);
  return newest;
}

async function checkAreInLog(events: Mark[], { topic, isTrimmed }: TopicReader, { db }: Store): Promise<void> {
  const rows = await db.query<{ position: number; hash: string }>(
    'SELECT position, hash FROM events WHERE position = ANY($1)',
    [events.map(({ position }) => position)],
  );
  const hashes = new Map(rows.map(({ position, hash }) => [position, hash]));
  const different = events.find(({ position, hash }) => (hashes.get(position) ?? hash) !== hash);
  if (different) throw divergedError(topic, different.position);
  // What is archived was in this log, and a start must not depend on the archive.
  const archived = await archivedUntil(db);
  const missing = events
    .map(({ position }) => position)
    .filter((position) => position > archived && !hashes.has(position));
  if (missing.length === 0) return;
  throw new TopicMismatchError(
    `The database is behind topic ${topic}, which reaches position ${Math.max(...missing)}. Was it restored? ` +
      'Bring it up to date with `synclog rebuild --from-kafka`.' +
      (isTrimmed ? ' Kafka has dropped old events: that command tells whether the database needs any of them.' : ''),
  );
}

export function divergedError(topic: string, position: number): Error {
  return new TopicMismatchError(
    `The database and topic ${topic} have diverged: they hold different events at position ${position}. ` +
      'Restore the database and run `synclog rebuild --from-kafka`, or keep it and choose another --kafka-topic-prefix.',
  );
}
