import type { Digest } from '../../../domain/documents.js';
import type { Event, EventType } from '../../../domain/events/index.js';
import type { Plan } from '../../../domain/operation/plan.js';
import type { OperationRow } from '../operation-row.js';
import { firstCommit, newRow, OPERATION_TYPES, OperationFold } from './fold-operation.js';
import { concludeOperation, followHealth, type Trend } from './trend.js';

export const PROJECTED_TYPES: EventType[] = [
  ...OPERATION_TYPES,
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

/** Pure, and the same however the log is cut into batches. */
export function foldBatch(before: Models, events: Event[], planOf: (digest: Digest<Plan>) => Plan | undefined): Models {
  const operations = new Map(before.operations.map((row) => [row.id, new OperationFold(row)]));
  const trends = new Map(before.trends);

  for (const event of events) {
    if (event.type === 'BlobRedacted') {
      for (const { row } of operations.values()) if (row.plan === event.data.digest) row.images = [];
      continue;
    }
    const trend = event.type === 'ApplicationRemoved' ? {} : (trends.get(event.stream) ?? {});
    trends.set(event.stream, trend);
    foldTrend(trend, event, operations);

    const id = event.operation;
    if (id === null) continue;
    if (!operations.has(id) && OPENING_TYPES.includes(event.type)) {
      operations.set(id, new OperationFold(newRow(id, event)));
    }
    const operation = operations.get(id);
    if (!operation || operation.row.finishedAt !== null) continue;
    operation.take(event, planOf);
    if (operation.row.finishedAt !== null) concludeOperation(trend, operation.row, operation.row.finishedAt);
  }
  return { operations: [...operations.values()].map((operation) => operation.result()), trends };
}

function foldTrend(trend: Trend, event: Event, operations: Map<string, OperationFold>): void {
  switch (event.type) {
    case 'StatusChanged':
      followHealth(trend, operations.get(trend.awaitingHealth ?? '')?.row, event);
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
