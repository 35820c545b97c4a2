import { redactedBy } from '../log/redact.js';
import type { Envelope } from '../../domain/events/envelope.js';
import type { Database } from '../log/database.js';
import { EventLog } from '../log/event-log.js';
import { ZERO_HASH } from '../log/hash.js';
import { readLogIdentity } from '../log/identity.js';
import { catchUpKeys, readRotations, retiredBy } from '../log/keys-in-use.js';
import { PAGE_SIZE, readHead } from '../log/read-events.js';
import type { Logger } from '../../lib/logger.js';
import type { Keyring } from '../keys/keyring.js';
import type { KafkaOptions } from './kafka-options.js';
import { KafkaSession } from './kafka-session.js';
import { generationOf, logOf, readEvent, type Received, type Sender } from './messages.js';
import { restoreBlobs } from './rebuild-blobs.js';
import { saveProgress } from './relay-progress.js';
import { divergedError } from './topic-check.js';
import { lastCheckpointed, ownerOf } from './topic-contents.js';
import { TopicReader } from './topic-reader.js';
import { TopicMismatchError, type TopicNames, topicNames } from './topics.js';

export interface Rebuilt {
  /** How many were added. */
  events: number;
  blobs: number;
  /** The first position that Kafka lacks, if the log went on from there. */
  gapAt: number | null;
  /** With a gap in a topic that Kafka has trimmed: the last position that it lacks, and that a backup must reach. */
  trimmedUntil?: number;
}

// The database puts the partitions in order, so that this process holds only a page at a time.
const CREATE_STAGE = `
  DROP TABLE IF EXISTS rebuild_stage;
  CREATE UNLOGGED TABLE rebuild_stage (position bigint, hash text, envelope text NOT NULL, generation integer,
    PRIMARY KEY (position, hash))`;
const STAGE = `
  INSERT INTO rebuild_stage SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::integer[])
  ON CONFLICT DO NOTHING`;
// A retired key may have leaked, so it vouches for nothing after its rotation.
const DROP_RETIRED = 'DELETE FROM rebuild_stage WHERE position > $1 AND generation <= $2';
const FIRST_DIFFERENCE = `
  SELECT position FROM rebuild_stage staged JOIN events USING (position)
  GROUP BY position HAVING NOT bool_or(staged.hash = events.hash) ORDER BY position LIMIT 1`;
// Partitions are trimmed one by one, so Kafka may still have some events from before the last that it lacks.
const LAST_LACKING = `
  SELECT max(position - 1) AS position
  FROM (SELECT position FROM rebuild_stage UNION ALL SELECT $2::bigint + 1) AS next
  WHERE position > $1::bigint + 1 AND NOT EXISTS (SELECT FROM rebuild_stage WHERE position = next.position - 1)`;

/**
 * Fills an empty or restored database from the topics, while no other process writes to it. It can be run again.
 * With the log's `keyring`, it takes only messages that our relay sent; without, any whose hashes fit.
 */
export async function rebuildFromKafka(
  options: KafkaOptions,
  db: Database,
  logger: Logger,
  keyring?: Keyring,
): Promise<Rebuilt> {
  const topics = topicNames(options);
  const log = new EventLog(db, logger);
  const session = new KafkaSession(options);
  try {
    const reader = await TopicReader.open(session, topics.events);
    const owner = await checkOwner(reader, topics, log);
    const sender = keyring && { log: owner, keyring };
    await stageEvents(db, ofLog(owner, reader), sender, topics.events);
    const before = await readHead(db);
    // Without its first event no log can begin, and the database is left empty for a backup.
    const canBegin = before > 0 || (await readStaged(db, 0)).has(1);
    // Opened after the events, so that it has every blob which they name.
    const blobs = canBegin ? await restoreBlobs(db, ofLog(owner, await reader.reopen(topics.blobs)), sender) : 0;

    const head = await appendStaged(db, log, before);
    const trimmedUntil = await lastTrimmed(db, await reader.reopen(), topics, sender, head);
    const beyond = await db.query('SELECT 1 FROM rebuild_stage WHERE position > $1 LIMIT 1', [head]);
    await db.query('DELETE FROM stream_blobs WHERE position > $1', [head + 1]);
    await db.query('DROP TABLE rebuild_stage');
    if (head > before) await saveProgress(db, topics.events, head);
    if (keyring) await catchUpKeys({ db, keyring });
    return { events: head - before, blobs, gapAt: beyond.length > 0 || trimmedUntil ? head + 1 : null, trimmedUntil };
  } finally {
    await session.close();
  }
}

async function lastTrimmed(
  db: Database,
  reader: TopicReader,
  topics: TopicNames,
  sender: Sender | undefined,
  head: number,
): Promise<number | undefined> {
  if (!reader.isTrimmed) return undefined;
  const checkpointed = await lastCheckpointed(reader, topics, sender);
  const [last] = await db.query<{ position: number | null }>(LAST_LACKING, [head, checkpointed?.position ?? 0]);
  return last?.position ?? undefined;
}

async function checkOwner(reader: TopicReader, topics: TopicNames, log: EventLog): Promise<string> {
  const owner = await ownerOf(reader, topics);
  if (!owner) throw new TopicMismatchError(`Topic ${reader.topic} does not exist, or holds no log.`);
  const ours = await readLogIdentity(log);
  if (ours && ours.log !== owner) {
    throw new TopicMismatchError(
      `Topic ${reader.topic} belongs to another log (${owner}) than the database (${ours.log}). Use an empty database.`,
    );
  }
  return owner;
}

async function* ofLog(log: string, reader: TopicReader): AsyncGenerator<Received[]> {
  for await (const messages of reader.readAll()) yield messages.filter((message) => logOf(message) === log);
}

async function stageEvents(
  db: Database,
  pages: AsyncIterable<Received[]>,
  sender: Sender | undefined,
  topic: string,
): Promise<void> {
  await db.query(CREATE_STAGE);
  let [found, staged] = [0, 0];
  const retirements = (await readRotations(db)).map((event) => [event.position, retiredBy(event)]);
  for await (const messages of pages) {
    const events = messages.flatMap((message) => {
      const event = readEvent(message, sender);
      return event ? [{ event, generation: sender && generationOf(message, sender, event.hash) }] : [];
    });
    await db.query(STAGE, [
      events.map(({ event }) => event.position),
      events.map(({ event }) => event.hash),
      events.map(({ event }) => JSON.stringify(event)),
      events.map(({ generation }) => generation),
    ]);
    found += messages.length;
    staged += events.length;
    for (const { event, generation } of events) {
      if (generation && retiredBy(event) === generation) retirements.push([event.position, generation]);
    }
  }
  for (const retirement of retirements) await db.query(DROP_RETIRED, retirement);
  if (found > 0 && staged === 0) throw new TopicMismatchError(`No event in topic ${topic} was sent under these keys.`);
  const [difference] = await db.query<{ position: number }>(FIRST_DIFFERENCE);
  if (difference) throw divergedError(topic, difference.position);
}

/** The same content, appended in the same order, gets the same positions and hashes. Gives the log's new head. */
async function appendStaged(db: Database, log: EventLog, start: number): Promise<number> {
  const streams = await db.query<{ stream: string; version: number; hash: string }>(
    'SELECT stream, version, hash FROM streams',
  );
  const tips = new Map(streams.map((tip) => [tip.stream, tip]));
  const continuesItsStream = ({ stream, version, previousHash }: Envelope): boolean =>
    version === (tips.get(stream)?.version ?? 0) + 1 && previousHash === (tips.get(stream)?.hash ?? ZERO_HASH);

  for (let head = start; ;) {
    const candidates = await readStaged(db, head);
    const page: Envelope[] = [];
    while (page.length < PAGE_SIZE) {
      const [event, rival] = (candidates.get(head + 1) ?? []).filter(continuesItsStream);
      if (!event) break;
      if (rival) throw new TopicMismatchError(`Kafka holds two different events for position ${head + 1}.`);
      tips.set(event.stream, { stream: event.stream, version: event.version, hash: event.hash });
      page.push(event);
      head++;
    }
    await Promise.all(
      page.map((event) =>
        log.append({
          stream: event.stream,
          events: [event],
          fence: { head: event.position - 1 },
          erase: redactedBy(event),
        }),
      ),
    );
    if (page.length < PAGE_SIZE) return head;
  }
}

async function readStaged(db: Database, after: number): Promise<Map<number, Envelope[]>> {
  const rows = await db.query<{ position: number; envelopes: Envelope[] }>(
    `SELECT position, json_agg(envelope::json) AS envelopes FROM rebuild_stage
     WHERE position > $1 AND position <= $2 GROUP BY position`,
    [after, after + PAGE_SIZE],
  );
  return new Map(rows.map(({ position, envelopes }) => [position, envelopes]));
}
