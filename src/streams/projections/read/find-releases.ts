// What ran when: from the syncs that put all their manifests in place, and from each status that said Synced.
import type { Digest } from '../../../domain/documents.js';
import type { Envelope } from '../../../domain/events/envelope.js';
import { asEvents, type Event } from '../../../domain/events/index.js';
import type { ApplicationDocument } from '../../../domain/spec/application.js';
import { type ApplicationId, applicationStream } from '../../../domain/streams.js';
import type { Queryable } from '../../../infra/log/database.js';
import { ENVELOPE_COLUMNS } from '../../../infra/log/read-events.js';
import type { Visibility } from '../filters.js';
import { isoTime, type OperationRow, selectFields } from '../operation-row.js';
import { term } from '../terms.js';
import { Conditions, NAMESPACE } from './conditions.js';
import { lastVersionOf } from '../../../infra/log/archive/catalog.js';

const IS_WHOLE = `phase = 'Succeeded' AND NOT dry_run AND NOT selective AND trigger NOT IN ('deletion', 'self-heal')
  AND NOT 'manifests' = ANY(overrides)`;
const NEWEST_FIRST = 'ORDER BY started_at DESC, position DESC';

const SYNC_FIELDS = [
  'id',
  'stream',
  'firstVersion',
  'finishedAt',
  'revisions',
  'cluster',
  'sources',
  'manifests',
  'images',
] satisfies (keyof OperationRow)[];
export type WholeSync = Pick<OperationRow, (typeof SYNC_FIELDS)[number]> & { finishedAt: string };

/** All the statuses of one application that have the same spec, revisions and target. */
export interface Sighting {
  stream: string;
  application: Digest<ApplicationDocument>;
  revisions: string[];
  /** Names its manifests. Empty if they could not be compared. */
  target: string;
  position: number;
  time: string;
  lastVersion: number;
  firstSyncedAt: string | null;
  lastSyncedAt: string | null;
}

/** Newest first. `having` is a text that the data must hold. */
export async function findLatest<Type extends 'StatusChanged' | 'ApplicationObserved' | 'ApplicationRemoved'>(
  db: Queryable,
  visibility: Visibility,
  application: ApplicationId,
  { type, version, having, limit = 1 }: { type: Type; version: number; having?: string; limit?: number },
): Promise<Event<Type>[]> {
  const where = new Conditions(visibility, NAMESPACE);
  where.ofApplication(application);
  where.add(`type = ${where.value(type)} AND version <= ${where.value(version)}`);
  where.when(having, (text) => `strpos(data::text, ${text}) > 0`);
  const rows = await db.query<Envelope>(
    `SELECT ${ENVELOPE_COLUMNS} FROM events WHERE ${where.sql} ORDER BY version DESC LIMIT ${where.value(limit)}`,
    where.parameters,
  );
  return asEvents(rows) as Event<Type>[];
}

/** The last whole sync that had ended by a version of the stream. */
export async function findSyncBy(
  db: Queryable,
  visibility: Visibility,
  application: ApplicationId,
  version: number,
): Promise<WholeSync | undefined> {
  const where = new Conditions(visibility);
  where.ofApplication(application);
  const limit = where.value(version);
  const [sync] = await db.query<WholeSync>(
    `SELECT ${selectFields(SYNC_FIELDS)} FROM operations WHERE ${where.sql} AND ${IS_WHOLE} AND first_version <= ${limit}
       AND ${lastVersionOf('operations.id')} <= ${limit}
     ${NEWEST_FIRST} LIMIT 1`,
    where.parameters,
  );
  return sync;
}

/** For each application its last whole sync, and with an image, since when every whole sync has had that. */
export function findLastSyncs(
  db: Queryable,
  visibility: Visibility,
  applications: ApplicationId[],
  image?: string,
): Promise<(WholeSync & { imageSince: string | null })[]> {
  const where = new Conditions(visibility);
  const own = `FROM operations WHERE stream = wanted.name COLLATE "C" AND ${IS_WHOLE} AND ${where.sql}`;
  const without = (): string =>
    `SELECT started_at ${own} AND NOT ${where.value(term('image', image ?? ''))} = ANY(terms) ${NEWEST_FIRST} LIMIT 1`;
  const since = image
    ? `(SELECT ${isoTime('finished_at')} ${own} AND started_at > coalesce((${without()}), '-infinity') ORDER BY started_at LIMIT 1)`
    : 'NULL';
  return db.query(
    `SELECT last.*, ${since} AS "imageSince"
     FROM unnest(${where.value(applications.map(applicationStream))}::text[]) AS wanted(name),
     LATERAL (SELECT ${selectFields(SYNC_FIELDS)} ${own} ${NEWEST_FIRST} LIMIT 1) AS last`,
    where.parameters,
  );
}

/** The whole syncs to something else than the target, such as rollbacks. No status tells of those. */
export function findDetours(
  db: Queryable,
  visibility: Visibility,
  applications: ApplicationId[],
): Promise<WholeSync[]> {
  const where = new Conditions(visibility);
  where.add(`stream = ANY(${where.value(applications.map(applicationStream))})`);
  return db.query(
    `SELECT ${selectFields(SYNC_FIELDS)} FROM operations
     WHERE ${where.sql} AND ${IS_WHOLE} AND (overrides <> '{}' OR trigger = 'rollback')`,
    where.parameters,
  );
}

/** The streams in which a status has had this revision, or with `isStart` one that starts so. */
export async function findStreamsAt(
  db: Queryable,
  visibility: Visibility,
  revision: string,
  isStart: boolean,
): Promise<string[]> {
  const where = new Conditions(visibility, NAMESPACE);
  const start = where.value(JSON.stringify(revision).slice(0, isStart ? -1 : undefined));
  const rows = await db.query<{ stream: string }>(
    `SELECT DISTINCT stream FROM events
     WHERE type = 'StatusChanged' AND strpos(split_part(data::text, '"revisions":[', 2), ${start}) > 0 AND ${where.sql}`,
    where.parameters,
  );
  return rows.map(({ stream }) => stream);
}

export async function findSightings(
  db: Queryable,
  visibility: Visibility,
  applications: ApplicationId[],
): Promise<Sighting[]> {
  const where = new Conditions(visibility, NAMESPACE);
  where.add(`type = 'StatusChanged' AND stream = ANY(${where.value(applications.map(applicationStream))})`);
  const synced = (edge: string): string => isoTime(`${edge}(time) FILTER (WHERE is_synced)`);
  return db.query(
    `SELECT stream, application, revisions::json, target, min(position) AS position, ${isoTime('min(time)')} AS time,
       max(version) AS "lastVersion", ${synced('min')} AS "firstSyncedAt", ${synced('max')} AS "lastSyncedAt"
     FROM (
       SELECT stream, position, version, time, text_member(data, 'application') COLLATE "C" AS application,
         split_part(split_part(data::text, '"revisions":', 2), ',"sync":', 1) COLLATE "C" AS revisions,
         text_member(data, 'target') COLLATE "C" AS target, strpos(data::text, '"sync":"Synced"') > 0 AS is_synced
       FROM events WHERE ${where.sql}
     ) AS statuses GROUP BY stream, application, revisions, target`,
    where.parameters,
  );
}
