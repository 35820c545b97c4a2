import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Event, type EventType } from '../../domain/events/index.js';
import { withArchived } from './archive/queries.js';
import type { Queryable } from './database.js';

/** Selects a row of `events` as an `Envelope`. */
export const ENVELOPE_COLUMNS = `
  position, stream, version, type, schema, to_char(time AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') AS time,
  operation, actor, data, previous_hash AS "previousHash", hash`;

export const PAGE_SIZE = 500;

export interface VersionRange {
  after?: number;
  /** Inclusive. */
  until?: number;
  limit?: number;
}

export type StreamRange = VersionRange & { stream: string };

/** What the database has of each range, in one query. `completeStream` adds what is archived. */
export async function readStreams(db: Queryable, ranges: StreamRange[]): Promise<Envelope[][]> {
  const rows = await db.query<Envelope & { asked: number }>(
    `SELECT asked, found.*
     FROM unnest($1::text[], $2::bigint[], $3::bigint[], $4::bigint[]) WITH ORDINALITY AS range(name, after, until, most, asked),
     LATERAL (SELECT ${ENVELOPE_COLUMNS} FROM events
              WHERE stream = name COLLATE "C" AND version > after AND version <= until ORDER BY version LIMIT most) AS found
     ORDER BY asked, version`,
    [
      ranges.map(({ stream }) => stream),
      ranges.map(({ after }) => after ?? 0),
      ranges.map(({ until }) => Math.min(until ?? Infinity, Number.MAX_SAFE_INTEGER)),
      ranges.map(({ limit }) => limit ?? null),
    ],
  );
  const pages = ranges.map((): Envelope[] => []);
  for (const { asked, ...event } of rows) pages[asked - 1]?.push(event);
  return pages;
}

/** The archive is looked at only where versions are missing. A stream's last event is never freed, so a gap shows. */
export async function completeStream(db: Queryable, range: StreamRange, stored: Envelope[]): Promise<Envelope[]> {
  const { stream, after = 0, until = Infinity, limit = Infinity } = range;
  const last = Math.min(until, after + limit);
  const whole = stored.filter(({ version }, index) => version === after + index + 1).length;
  if (whole === stored.length && (until === Infinity || after + whole >= last)) return stored;
  return withArchived(db, stored, { streams: [{ stream, after: after + whole, until: last }], limit }, (events) =>
    events.filter((event) => event.stream === stream && event.version > after && event.version <= last),
  );
}

/** From the archive too, where positions are missing. */
export async function readAll(db: Queryable, after: number, limit: number): Promise<Envelope[]> {
  const stored = await db.query<Envelope>(
    `SELECT ${ENVELOPE_COLUMNS} FROM events WHERE position > $1 ORDER BY position LIMIT $2`,
    [after, limit],
  );
  const start = Math.max(after, 0);
  const whole = stored.filter(({ position }, index) => position === start + index + 1).length;
  if (whole === stored.length) return stored;
  return withArchived(db, stored, { after: start + whole, until: start + limit, limit }, (events) => events);
}

/** Every event after a position, a page at a time, until the log's end is reached. */
export async function* readPages(db: Queryable, after: number): AsyncGenerator<Envelope[]> {
  for (let position = after; ;) {
    const page = await readAll(db, position, PAGE_SIZE);
    const last = page.at(-1);
    if (!last) return;
    yield page;
    if (page.length < PAGE_SIZE) return;
    position = last.position;
  }
}

export async function readHead(db: Queryable): Promise<number> {
  const [row] = await db.query<{ position: number }>('SELECT position FROM log_head');
  return row?.position ?? 0;
}

/** The latest event of these types in a stream, or the latest by a time. */
export async function readLatest<Type extends EventType>(
  db: Queryable,
  stream: string,
  types: Type[],
  time = 'infinity',
): Promise<Event<Type> | undefined> {
  const rows = await db.query<Envelope>(
    `SELECT ${ENVELOPE_COLUMNS} FROM events WHERE stream = $1 AND type = ANY($2) AND events.time <= $3::timestamptz
     ORDER BY version DESC LIMIT 1`,
    [stream, types, time],
  );
  return asEvents(rows)[0] as Event<Type> | undefined;
}
