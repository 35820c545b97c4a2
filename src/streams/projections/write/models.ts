import type { Event } from '../../../domain/events/index.js';
import { applicationOf } from '../../../domain/streams.js';
import type { Queryable } from '../../../infra/log/database.js';
import { columnOf, ENTRY_FIELDS, type OperationRow, selectFields } from '../operation-row.js';
import { imageTerms, resourceTerms, revisionTerm, term } from '../terms.js';
import type { Models } from './fold-batch.js';
import type { Trend } from './trend.js';

const FIRST_CHANGES = 20;

export const ROW = selectFields([
  ...ENTRY_FIELDS,
  'position',
  'stream',
  'firstVersion',
  'clusterName',
  'sources',
  'manifests',
  'plan',
  'changes',
  'failedOn',
  'differing',
  'leadMs',
  'recoveryMs',
]);

/** The rows that these events may change. */
export async function loadModels(db: Queryable, events: Event[]): Promise<Models> {
  if (events.length === 0) return { operations: [], trends: new Map() };
  const trendRows = await db.query<{ stream: string; trend: Trend }>(
    'SELECT stream, trend FROM application_trends WHERE stream = ANY($1)',
    [[...new Set(events.map(({ stream }) => stream))]],
  );
  const trends = new Map(trendRows.map(({ stream, trend }) => [stream, trend]));

  const ids = events.flatMap(
    ({ type, stream, operation }) => (type === 'StatusChanged' ? trends.get(stream)?.awaitingHealth : operation) ?? [],
  );
  const redacted = events.flatMap((event) => (event.type === 'BlobRedacted' ? term('plan', event.data.digest) : []));
  const operations = await db.query<OperationRow>(
    `SELECT ${ROW} FROM operations WHERE id = ANY($1::text[] || ARRAY(SELECT id FROM operations WHERE $3 AND terms && $2))`,
    [[...new Set(ids)], redacted, redacted.length > 0],
  );
  return { operations, trends };
}

interface Batch {
  afterBatch: number;
  reached: number;
  models: Models;
  drift: Event<'DriftDetected'>[];
}

/** False if another batch was written since `afterBatch`. */
export async function saveModels(db: Queryable, { afterBatch, reached, models, drift }: Batch): Promise<boolean> {
  const [result] = await db.query<{ written: boolean }>('SELECT write_projections($1, $2, $3) AS written', [
    afterBatch,
    reached,
    serializeModels(models, drift),
  ]);
  return result?.written ?? false;
}

/** As `write_projections` takes them. */
export function serializeModels(models: Models, drift: Batch['drift']): string {
  const written = {
    operations: models.operations.map(operationColumns),
    drift: drift.map(driftColumns),
    trends: Object.fromEntries(models.trends),
  };
  return JSON.stringify(written, withoutNul);
}

/** PostgreSQL's `text` cannot hold a NUL, which the log and its blobs can. */
export function withoutNul(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.replaceAll('\0', '\uFFFD').toWellFormed() : value;
}

export function operationColumns(row: OperationRow): Record<string, unknown> {
  const changed = { created: 0, configured: 0, pruned: 0 };
  for (const { action } of row.changes) changed[action] += 1;
  const derived = {
    namespace: applicationOf(row.stream)?.namespace ?? '',
    changed,
    firstChanges: row.changes.slice(0, FIRST_CHANGES),
    terms: [...new Set(termsOf(row))],
  };
  return Object.fromEntries(
    [...Object.entries(row), ...Object.entries(derived)].map(([field, value]) => [columnOf(field), value]),
  );
}

function termsOf(row: OperationRow): string[] {
  const optional = (subject: Parameters<typeof term>[0], value: string | null): string[] =>
    value ? [term(subject, value)] : [];
  return [
    term('actor', row.actor),
    ...optional('project', row.project),
    ...optional('cluster', row.cluster),
    ...optional('cluster', row.clusterName),
    ...optional('plan', row.plan),
    ...row.revisions.map(revisionTerm),
    ...row.images.flatMap(imageTerms),
    ...[...row.changes.map(({ resource }) => resource), ...row.failedOn].flatMap(resourceTerms),
  ];
}

export function driftColumns({ position, stream, time, data }: Event<'DriftDetected'>): Record<string, unknown> {
  const namespace = applicationOf(stream)?.namespace ?? '';
  return { position, stream, namespace, time, ...data, terms: resourceTerms(data.resource) };
}
