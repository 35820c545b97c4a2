import type { OptionalDocuments } from '../../../domain/application/status-parts.js';
import type { Event, EventType } from '../../../domain/events/index.js';
import type { OperationRow } from '../operation-row.js';
import { foldOwnEvent, type OperationStates } from './operation-states.js';
import { fieldsOf, fieldsOfOpening, fieldsOfPlan, firstCommit, newRow } from './rows.js';
import { concludeOperation, followHealth, type Trend } from './trend.js';

/** With every event of an operation. */
export const PROJECTED_TYPES: EventType[] = [
  'ManifestsRendered',
  'StatusChanged',
  'ApplicationRemoved',
  'DriftDetected',
  'BlobRedacted',
];

const OPENING_TYPES: EventType[] = ['SyncRequested', 'OperationStarted', 'SyncObserved'];

/** The part of the read models that a batch of events touches. */
export interface Models {
  operations: OperationRow[];
  trends: Map<string, Trend>;
}

/** The same however the log is cut into batches. `states` are those of the running operations, and move on in place. */
export function foldBatch(
  before: Models,
  states: OperationStates,
  events: Event[],
  documents: OptionalDocuments,
): Models {
  const rows = new Map(before.operations.map((row) => [row.id, row]));
  const trends = new Map(before.trends);

  for (const event of events) {
    if (event.type === 'BlobRedacted') {
      for (const row of rows.values()) if (row.plan === event.data.digest) row.images = [];
      continue;
    }
    const trend = event.type === 'ApplicationRemoved' ? {} : (trends.get(event.stream) ?? {});
    trends.set(event.stream, trend);
    foldTrend(trend, event, rows);

    const id = event.operation;
    if (id === null) continue;
    if (!rows.has(id) && OPENING_TYPES.includes(event.type)) rows.set(id, newRow(id, event));
    const row = rows.get(id);
    if (!row || row.finishedAt !== null) continue;

    const state = foldOwnEvent(states, event, documents);
    if (!state) Object.assign(row, fieldsOfOpening(event));
    else if (state.ended) Object.assign(row, fieldsOf(state));
    else if (event.type === 'PlanCreated') Object.assign(row, fieldsOfPlan(event.data.plan, state.attempt.plan));
    if (row.finishedAt !== null) concludeOperation(trend, row, row.finishedAt);
  }
  const current = (row: OperationRow): OperationRow => {
    const state = row.finishedAt === null && states.get(row.id);
    return state ? { ...row, ...fieldsOf(state) } : row;
  };
  return { operations: [...rows.values()].map(current), trends };
}

function foldTrend(trend: Trend, event: Event, rows: Map<string, OperationRow>): void {
  switch (event.type) {
    case 'StatusChanged':
      followHealth(trend, rows.get(trend.awaitingHealth ?? ''), event);
      break;
    case 'OperationStarted':
      if (!event.data.dryRun) trend.awaitingHealth = undefined;
      break;
    case 'ApplySucceeded':
    case 'PruneSucceeded':
      trend.healthIsStale = true;
      break;
    case 'ManifestsRendered':
      trend.rendered = { revisions: event.data.revisions, commit: firstCommit(event.data) };
      break;
  }
}
