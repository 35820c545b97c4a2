import type { Envelope } from '../../../domain/events/envelope.js';
import { asEvents, type Event } from '../../../domain/events/index.js';
import { withArchived } from '../../../infra/log/archive/queries.js';
import type { Queryable } from '../../../infra/log/database.js';
import { ENVELOPE_COLUMNS } from '../../../infra/log/read-events.js';
import type { DocumentCache } from '../../store/documents.js';
import { foldBatch, PROJECTED_TYPES } from './fold-batch.js';
import { loadModels, saveModels } from './models.js';
import { plansOf, RunningOperations } from './operation-states.js';
import { LEAST_POSITIONS_APART, snapshotProjections } from './snapshots.js';

export const POSITIONS_PER_BATCH = 4000;

/**
 * Moves the read models one batch towards `head`, and says how far they have come. Nothing is locked meanwhile: if
 * another process writes first, the database refuses this batch, and the next call starts from that one's.
 */
export async function projectNext(
  db: Queryable,
  cache: DocumentCache,
  running: RunningOperations,
  head: number,
): Promise<number> {
  const [progress] = await db.query<{ position: number; batch: number }>(
    'SELECT position, batch FROM projection_progress',
  );
  if (!progress) throw new Error('The table projection_progress has lost its row.');
  if (progress.position >= head) return progress.position;

  const reached = Math.min(progress.position + POSITIONS_PER_BATCH, head);
  const events = await readProjected(db, progress.position, reached);
  for (const event of events) if (event.type === 'BlobRedacted') cache.forget(event.data.digest);
  const documents = cache.open();
  await documents.load(plansOf(events));
  const before = await loadModels(db, events);
  const unfinished = before.operations.filter(({ finishedAt }) => finishedAt === null).map(({ id }) => id);
  const states = await running.take(db, documents, unfinished, progress.position);
  const models = foldBatch(before, states, events, documents);
  running.keep(states, reached);
  const drift = events.filter((event) => event.type === 'DriftDetected');
  const isWritten = await saveModels(db, { afterBatch: progress.batch, reached, models, drift });
  if (!isWritten) return progress.position;
  if (reached % LEAST_POSITIONS_APART < reached - progress.position) await snapshotProjections(db);
  return reached;
}

export async function readProjected(db: Queryable, after: number, until: number): Promise<Event[]> {
  // `|| ''` keeps the planner to the range of positions, and off the other indexes.
  const rows = await db.query<Envelope>(
    `SELECT ${ENVELOPE_COLUMNS} FROM events
     WHERE position > $1 AND position <= $2 AND (operation || '' IS NOT NULL OR type || '' = ANY($3))
     ORDER BY position`,
    [after, until, PROJECTED_TYPES],
  );
  // Whole segments are read here, and sending each through the database would take longer than the fold.
  return asEvents(await withArchived(db, rows, { after, until }, (events) => events.filter(isProjected)));
}

function isProjected({ operation, type }: Envelope): boolean {
  return operation !== null || (PROJECTED_TYPES as string[]).includes(type);
}
