import type { Queryable } from '../../../infra/log/database.js';
import type { DocumentCache } from '../../store/documents.js';
import type { OperationRow } from '../operation-row.js';
import { ROW, serializeModels } from './models.js';
import { imagesOf } from './rows.js';
import type { Trend } from './trend.js';

/** Raise it with any change to what the rows or the trends hold. Snapshots in another format are thrown away. */
const FORMAT = 1;

export const LEAST_POSITIONS_APART = 10_000;
/** A snapshot has a trend, and at times a row, of each application. This keeps it near a hundredth of the log. */
const POSITIONS_PER_APPLICATION = 200;

// One statement, so that it sees the read models as one batch has left them.
const TAKE = `
  WITH last AS (SELECT coalesce(max(position), 0) AS after FROM projection_snapshots),
  due AS (
    SELECT after, position, ARRAY(
      SELECT id FROM operations WHERE phase <> 'Succeeded' AND finished_at IS NULL
      UNION SELECT trend->>'awaitingHealth' FROM application_trends WHERE trend->>'awaitingHealth' IS NOT NULL) AS open
    FROM last, projection_progress
    WHERE position - after >= greatest($2::bigint, $3::bigint * (SELECT count(*) FROM application_trends)))
  INSERT INTO projection_snapshots (after, position, format, open, checksum, rows, trends)
  SELECT after, position, $1, open, projection_checksum(after, position, open),
         (SELECT coalesce(jsonb_agg(to_jsonb(operations) - 'images' - 'terms'), '[]') FROM operations WHERE id = ANY(open)),
         (SELECT coalesce(jsonb_object_agg(stream, trend), '{}') FROM application_trends)
  FROM due ON CONFLICT DO NOTHING`;

const NEXT_IF_SOUND = `
  SELECT position FROM projection_snapshots
  WHERE after = $1 AND format = $2 AND checksum = projection_checksum(after, position, open)`;

const OPEN_ROWS = `
  SELECT ${ROW} FROM jsonb_populate_recordset(
    NULL::operations, (SELECT rows FROM projection_snapshots WHERE position = $1))`;

/** Takes a snapshot of the read models, if they have come far enough since the last. */
export async function snapshotProjections(db: Queryable): Promise<void> {
  await db.query(TAKE, [FORMAT, LEAST_POSITIONS_APART, POSITIONS_PER_APPLICATION]);
}

/** The position of the last snapshot before which no row has been changed, added or removed since; 0 without one. */
export async function lastSoundSnapshot(db: Queryable): Promise<number> {
  for (let position = 0; ;) {
    const [next] = await db.query<{ position: number }>(NEXT_IF_SOUND, [position, FORMAT]);
    if (!next) return position;
    position = next.position;
  }
}

/** The operations that a rebuild from this snapshot goes on with. */
export async function openAtSnapshot(db: Queryable, position: number): Promise<string[]> {
  const [snapshot] = await db.query<{ open: string[] }>('SELECT open FROM projection_snapshots WHERE position = $1', [
    position,
  ]);
  return snapshot?.open ?? [];
}

/** Puts the read models back as they were at a snapshot, and gives its position. Without that snapshot, it empties them. */
export async function rewindProjections(db: Queryable, cache: DocumentCache, wanted: number): Promise<number> {
  const operations = await db.query<OperationRow>(OPEN_ROWS, [wanted]);
  const [snapshot] = await db.query<{ trends: Record<string, Trend> }>(
    'SELECT trends FROM projection_snapshots WHERE position = $1',
    [wanted],
  );
  const documents = cache.open();
  await documents.load(operations.map(({ plan }) => plan));
  for (const row of operations) row.images = imagesOf(row.plan && documents.find(row.plan));
  const models = { operations: snapshot ? operations : [], trends: new Map(Object.entries(snapshot?.trends ?? {})) };
  const position = snapshot ? wanted : 0;
  await db.query('SELECT rewind_projections($1, $2)', [position, serializeModels(models, [])]);
  return position;
}
