import { Batcher, GATHER_MS } from '../../lib/batcher.js';
import type { Queryable } from './database.js';

interface Row {
  stream: string;
  format: number;
  version: number;
  state: string;
}

// In the order of the key, so that two processes saving the same streams cannot deadlock.
const SAVE = `
  INSERT INTO snapshots (stream, format, version, state)
  SELECT DISTINCT ON (stream) * FROM jsonb_to_recordset($1) AS s(stream text, format integer, version integer, state text)
  ORDER BY stream, version DESC
  ON CONFLICT (stream) DO UPDATE SET format = excluded.format, version = excluded.version, state = excluded.state
  WHERE excluded.version >= snapshots.version`;

const LEAST_EVENTS_APART = 500;
/** What the earlier snapshots may add for each event. An event takes some 900 bytes, with its indexes. */
const BYTES_PER_EVENT = 40;

// Copied from the latest one, so that it cannot bring back a state that a redaction has just erased.
const KEEP = `
  WITH outdated AS (DELETE FROM earlier_snapshots WHERE stream = $1 AND format < $2)
  INSERT INTO earlier_snapshots (stream, format, version, state)
  SELECT stream, format, version, state FROM snapshots AS latest
  WHERE stream = $1 AND format = $2 AND NOT EXISTS (
    SELECT FROM earlier_snapshots WHERE stream = $1 AND format = $2 AND version > latest.version - $3::integer)
  FOR KEY SHARE
  ON CONFLICT DO NOTHING`;

// The one that was pinned before goes, unless it is as far from its predecessor as any that is kept.
const PIN = `
  WITH crowded AS (
    DELETE FROM earlier_snapshots AS one WHERE stream = $1 AND version < $3 AND version - $5::integer < (
      SELECT coalesce(max(version), 0) FROM earlier_snapshots WHERE stream = $1 AND version < one.version))
  INSERT INTO earlier_snapshots (stream, format, version, state)
  SELECT stream, $2, $3, $4 FROM snapshots WHERE stream = $1 FOR KEY SHARE
  ON CONFLICT (stream, version) DO UPDATE SET format = excluded.format, state = excluded.state`;

const EARLIER = `
  SELECT * FROM earlier_snapshots WHERE stream = $1 AND format = $2 AND version <= $3::bigint
  ORDER BY version DESC LIMIT 1`;

const NEXT = `
  (SELECT version, state FROM earlier_snapshots WHERE stream = $1 AND format = $2 AND version > $3 ORDER BY version LIMIT 1)
  UNION ALL SELECT version, state FROM snapshots WHERE stream = $1 AND format = $2 AND version > $3
  ORDER BY version FETCH FIRST ROW WITH TIES`;

const REWIND = `
  UPDATE snapshots SET format = earlier.format, version = earlier.version, state = earlier.state
  FROM earlier_snapshots AS earlier WHERE snapshots.stream = $1 AND earlier.stream = $1 AND earlier.version = $2`;

export interface Snapshot {
  version: number;
  state: unknown;
}

/** How many events lie between two snapshots that are kept: the more, the larger the state. */
export function eventsApart(stateBytes = 0): number {
  return Math.max(LEAST_EVENTS_APART, Math.ceil(stateBytes / BYTES_PER_EVENT));
}

/** The latest folded state of each stream, and some earlier ones of a long stream. Any of it can be thrown away. */
export class Snapshots {
  private readonly loads = new Batcher<string, Row | undefined>((streams) => this.select(streams), {
    maxItems: 64,
    gatherMs: GATHER_MS,
  });
  private readonly saves = new Batcher<Row, unknown>((rows) => this.db.query(SAVE, [JSON.stringify(rows)]), {
    maxItems: 256,
    gatherMs: GATHER_MS,
    maxBytes: 4 * 1024 * 1024,
    bytesOf: ({ state }) => state.length,
  });

  constructor(private readonly db: Queryable) {}

  /** The nearest that is not past `until`. A snapshot in another format counts as none. */
  async load(stream: string, format: number, until = Infinity): Promise<Snapshot | null> {
    const row = await this.loads.add(stream);
    if (row?.format === format && row.version <= until) return snapshotOf(row);
    return row ? this.loadEarlier(stream, format, until) : null;
  }

  /** The same among those that are kept when later ones are saved. */
  async loadEarlier(stream: string, format: number, until = Infinity): Promise<Snapshot | null> {
    const [row] = await this.db.query<Row>(EARLIER, [stream, format, Math.min(until, Number.MAX_SAFE_INTEGER)]);
    return row ? snapshotOf(row) : null;
  }

  /** Those of the first version after this one that has any: an earlier one, the latest, or both. */
  async loadNext(stream: string, format: number, after: number): Promise<Snapshot[]> {
    return (await this.db.query<Row>(NEXT, [stream, format, after])).map(snapshotOf);
  }

  /** `state` is plain JSON, and keeps the order of its keys. A snapshot of a later version is left in place. */
  async save(stream: string, format: number, version: number, state: unknown): Promise<void> {
    const text = JSON.stringify(state);
    await this.saves.add({ stream, format, version, state: text });
    const apart = eventsApart(text.length);
    if (version >= apart) await this.db.query(KEEP, [stream, format, apart]);
  }

  /** Puts an earlier snapshot in the place of the latest. */
  async rewind(stream: string, version: number): Promise<void> {
    await this.db.query(REWIND, [stream, version]);
  }

  /** Saves one that stands in for archived events, and keeps it when later ones are saved. */
  async pin(stream: string, format: number, version: number, state: unknown): Promise<void> {
    const text = JSON.stringify(state);
    await this.db.query('DELETE FROM snapshots WHERE stream = $1 AND format <> $2', [stream, format]);
    await this.saves.add({ stream, format, version, state: text });
    await this.db.query(PIN, [stream, format, version, text, eventsApart(text.length)]);
  }

  async clear(streams?: string[]): Promise<void> {
    await this.db.query('DELETE FROM snapshots WHERE $1::text[] IS NULL OR stream = ANY($1)', [streams ?? null]);
  }

  private async select(streams: string[]): Promise<(Row | undefined)[]> {
    const rows = await this.db.query<Row>(
      'SELECT stream, format, version, state FROM snapshots WHERE stream = ANY($1)',
      [streams],
    );
    return streams.map((stream) => rows.find((row) => row.stream === stream));
  }
}

function snapshotOf({ version, state }: Row): Snapshot {
  return { version, state: JSON.parse(state) };
}
