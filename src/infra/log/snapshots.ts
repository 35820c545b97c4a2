import { Batcher } from '../../lib/batcher.js';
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

/** The latest folded state of each stream. Any of it can be thrown away. */
export class Snapshots {
  private readonly loads = new Batcher<string, Row | undefined>((streams) => this.select(streams), { maxItems: 64 });
  private readonly saves = new Batcher<Row, unknown>((rows) => this.db.query(SAVE, [JSON.stringify(rows)]), {
    maxItems: 256,
    maxBytes: 4 * 1024 * 1024,
    bytesOf: ({ state }) => state.length,
  });

  constructor(private readonly db: Queryable) {}

  /** A snapshot in another format counts as none. */
  async load(stream: string, format: number): Promise<{ version: number; state: unknown } | null> {
    const row = await this.loads.add(stream);
    return row?.format === format ? { version: row.version, state: JSON.parse(row.state) } : null;
  }

  /** `state` is plain JSON, and keeps the order of its keys. A snapshot of a later version is left in place. */
  async save(stream: string, format: number, version: number, state: unknown): Promise<void> {
    await this.saves.add({ stream, format, version, state: JSON.stringify(state) });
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
