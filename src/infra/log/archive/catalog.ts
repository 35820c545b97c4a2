import type { Queryable } from '../database.js';
import type { Extent } from './segment.js';

const NO_END = Number.MAX_SAFE_INTEGER;

export interface Segment {
  /** The position of its `SegmentArchived`. */
  id: number;
  name: string;
  location: string;
  sha256: string;
  /** Positions. Both are 0 for a segment of blobs. */
  first: number;
  last: number;
}

/** Which archived events can matter to a question. Each bound that is left out lets more segments be read. */
export interface Reach {
  /** Positions, of which `until` is inclusive. */
  after?: number;
  until?: number;
  period?: { since?: string; until?: string };
  types?: readonly string[];
  /** With versions, of which `until` is inclusive. */
  streams?: { stream: string; after?: number; until?: number }[];
  /** In place of `streams`. */
  operations?: string[];
}

/** `frames` is null where any of the segment's may matter. */
export type Found = Segment & { frames: Extent[] | null };

export const SEGMENT_COLUMNS = `
  id, name, location, sha256, coalesce(first_position, 0) AS first, coalesce(last_position, 0) AS last`;

const WITHIN = `last_position > $1 AND first_position <= $2 AND last_time >= $3::timestamptz AND first_time <= $4::timestamptz
  AND ($5::text[] IS NULL OR types && $5)`;

const WHOLE = `SELECT ${SEGMENT_COLUMNS}, NULL AS frames FROM archive_segments WHERE ${WITHIN} ORDER BY last_position`;

const ofRuns = (runs: string): string => `
  SELECT ${SEGMENT_COLUMNS}, jsonb_agg(DISTINCT jsonb_build_object('start', start, 'length', length)) AS frames
  FROM (${runs}) AS run(of_stream, after, until)
  JOIN archived_streams ON stream = of_stream COLLATE "C" AND last_version > after AND first_version <= until
  JOIN archive_segments ON id = segment
  WHERE ${WITHIN} GROUP BY id ORDER BY last_position`;

const OF_STREAMS = ofRuns('SELECT * FROM unnest($6::text[], $7::bigint[], $8::bigint[])');
const OF_OPERATIONS = ofRuns(
  'SELECT stream, first_version - 1, last_version FROM archived_operations WHERE id = ANY($6)',
);

/** The segments of events within reach, oldest first. */
export function findSegments(db: Queryable, reach: Reach): Promise<Found[]> {
  const { after = 0, until = NO_END, period, types = null, streams, operations } = reach;
  const bounds = [after, Math.min(until, NO_END), period?.since || '-infinity', period?.until || 'infinity', types];
  if (operations) return db.query(OF_OPERATIONS, [...bounds, operations]);
  if (!streams) return db.query(WHOLE, bounds);
  return db.query(OF_STREAMS, [
    ...bounds,
    streams.map(({ stream }) => stream),
    streams.map((run) => run.after ?? 0),
    streams.map((run) => Math.min(run.until ?? NO_END, NO_END)),
  ]);
}

/** Every event up to this position is in a segment. */
export async function archivedUntil(db: Queryable): Promise<number> {
  const [row] = await db.query<{ last: number | null }>('SELECT max(last_position) AS last FROM archive_segments');
  return row?.last ?? 0;
}

/** SQL for the version of an operation's last event, wherever that is. `id` is the SQL for the operation's id. */
export function lastVersionOf(id: string): string {
  return `greatest((SELECT version FROM events WHERE operation = ${id} ORDER BY events.position DESC LIMIT 1),
    (SELECT last_version FROM archived_operations AS archived WHERE archived.id = ${id}))`;
}
