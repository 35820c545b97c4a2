// How a reader of the table `events` also gets what has been freed from it. The database is always asked first:
// rows leave it in the commit that enters their segment, so in this order none can slip through between the two.
import type { Envelope } from '../../../domain/events/envelope.js';
import { canonicalJson } from '../../../lib/json.js';
import type { Queryable } from '../database.js';
import { Archive } from './archive.js';
import { findSegments, type Found, type Reach, type Segment, SEGMENT_COLUMNS } from './catalog.js';

const BLOB_SEGMENTS = `
  SELECT ${SEGMENT_COLUMNS} FROM archive_segments WHERE id IN (
    SELECT segment FROM archived_blobs JOIN stream_blobs USING (digest) WHERE $1::text[] IS NULL OR stream = ANY($1))`;

export interface Order {
  limit?: number;
  newestFirst?: boolean;
}

type Positioned = Pick<Envelope, 'position'>;

/** Selects the rows of `events` from a parameter that `asRows` has made. */
export function rowsIn(parameter: string): string {
  return `
    SELECT position, stream COLLATE "C", version, type COLLATE "C", schema, time, operation COLLATE "C", actor, data::json,
           "previousHash" AS previous_hash, hash
    FROM json_to_recordset(${parameter}) AS given(position bigint, stream text, version integer, type text, schema integer,
      time timestamptz, operation text, actor text, data text, "previousHash" text, hash text)`;
}

export function asRows(events: Envelope[]): string {
  return JSON.stringify(events.map((event) => ({ ...event, data: canonicalJson(event.data) })));
}

/** Runs a query on the database, and again on each segment within reach. An event that both hold is seen twice. */
export async function queryLog<Row>(db: Queryable, reach: Reach, sql: string, parameters: unknown[]): Promise<Row[]> {
  const parts = [await db.query<Row>(sql, parameters)];
  const archive = Archive.of(db);
  if (archive) {
    for (const found of await findSegments(db, reach))
      parts.push(await queryOn<Row>(db, await eventsWithin(archive, found, reach), sql, parameters));
  }
  return parts.flat();
}

/** As `queryLog`, for a query that selects events in this order. It reads no more segments than the limit calls for. */
export async function queryEvents<Row extends Positioned = Envelope>(
  db: Queryable,
  reach: Reach & Order,
  sql: string,
  parameters: unknown[],
): Promise<Row[]> {
  const rows = await db.query<Row>(sql, parameters);
  return withArchived(db, rows, reach, (events) => queryOn<Row>(db, events, sql, parameters));
}

/** Merges into the database's rows those that `select` takes from each segment. Where both have a row, the database's counts. */
export async function withArchived<Row extends Positioned>(
  db: Queryable,
  rows: Row[],
  { limit = Infinity, newestFirst = false, ...reach }: Reach & Order,
  select: (events: Envelope[]) => Promise<Row[]> | Row[],
): Promise<Row[]> {
  const archive = Archive.of(db);
  if (!archive) return rows;
  const segments = await findSegments(db, reach);
  let merged = rows;
  for (const found of newestFirst ? segments.reverse() : segments) {
    const edge = merged[limit - 1]?.position;
    if (edge !== undefined && (newestFirst ? edge > found.last : edge < found.first)) break;
    const archived = await select(await eventsWithin(archive, found, reach));
    merged = [...new Map([...archived, ...merged].map((row) => [row.position, row])).values()]
      .sort((a, b) => (newestFirst ? b.position - a.position : a.position - b.position))
      .slice(0, limit);
  }
  return merged;
}

/** Throws if a segment within reach is missing. It is for work that should fail before it has begun. */
export async function probeArchive(db: Queryable, reach: Reach): Promise<void> {
  for (const segment of await segmentsNeeded(db, [reach])) await Archive.of(db)?.probe(segment);
}

/** Also throws if one is damaged, which takes reading them all. It is for work that cannot be given up halfway. */
export async function checkArchive(db: Queryable, ...reaches: Reach[]): Promise<void> {
  for (const segment of await segmentsNeeded(db, reaches)) await Archive.of(db)?.open(segment, () => Promise.resolve());
}

/** Those within reach, and those with blobs that its streams name. */
async function segmentsNeeded(db: Queryable, reaches: Reach[]): Promise<Segment[]> {
  const needed = new Map<number, Segment>();
  for (const reach of reaches) {
    const ofEvents = await findSegments(db, reach);
    if (ofEvents.length === 0) continue;
    const ofBlobs = await db.query<Segment>(BLOB_SEGMENTS, [reach.streams?.map(({ stream }) => stream) ?? null]);
    for (const segment of [...ofEvents, ...ofBlobs]) needed.set(segment.id, segment);
  }
  return [...needed.values()];
}

async function eventsWithin(
  archive: Archive,
  found: Found,
  { after = 0, until = Infinity }: Reach,
): Promise<Envelope[]> {
  return (await archive.events(found)).filter(({ position }) => position > after && position <= until);
}

/** The events take the name of the table, so that one query serves for both. */
function queryOn<Row>(db: Queryable, events: Envelope[], sql: string, parameters: unknown[]): Promise<Row[]> {
  const given = rowsIn(`$${parameters.length + 1}`);
  return db.query<Row>(`WITH events AS MATERIALIZED (${given}) SELECT * FROM (${sql}) AS answer`, [
    ...parameters,
    asRows(events),
  ]);
}
