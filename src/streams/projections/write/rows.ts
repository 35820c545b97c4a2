import type { Digest } from '../../../domain/documents.js';
import type { Event } from '../../../domain/events/index.js';
import type { Request } from '../../../domain/events/syncing.js';
import { sourcesHolderOf } from '../../../domain/application/evolve-operations.js';
import { Render } from '../../../domain/events/comparing.js';
import type { Plan } from '../../../domain/operation/plan.js';
import type { OperationState } from '../../../domain/operation/state.js';
import type { TaskState } from '../../../domain/operation/task.js';
import type { OperationRow } from '../operation-row.js';

export function newRow(id: string, { position, stream, version, time, actor }: Event): OperationRow {
  return {
    id,
    position,
    stream,
    firstVersion: version,
    startedAt: time,
    finishedAt: null,
    phase: 'Running',
    attempts: 1,
    origin: 'synclog',
    trigger: 'manual',
    dryRun: false,
    selective: false,
    health: null,
    leadMs: null,
    recoveryMs: null,
    project: null,
    cluster: null,
    clusterName: null,
    actor,
    declaredBy: null,
    reason: null,
    rollbackOf: null,
    overrides: [],
    revisions: [],
    commit: null,
    message: 'waiting to start',
    sources: null,
    manifests: null,
    plan: null,
    images: [],
    changes: [],
    failedOn: [],
    differing: [],
  };
}

export function firstCommit({ commits }: Render): OperationRow['commit'] {
  return commits.find((commit) => commit !== null) ?? null;
}

/** What a row says before its operation has started, or of a sync that another controller ran. */
export function fieldsOfOpening({ type, data }: Event): Partial<OperationRow> {
  if (type === 'SyncRequested') return requestFields(data);
  if (type !== 'SyncObserved') return {};
  const { historyId, automated, declaredBy = null, ...observed } = data;
  return { ...observed, declaredBy, trigger: automated ? 'automated' : 'manual' };
}

function requestFields({ trigger, reason, declaredBy, rollbackOf }: Request): Partial<OperationRow> {
  return { trigger, reason: reason ?? null, declaredBy: declaredBy ?? null, rollbackOf: rollbackOf ?? null };
}

export function fieldsOf(operation: OperationState): Partial<OperationRow> {
  const { started, startedAt, attempt, revisions, history, ended, stop } = operation;
  const { project, dryRun, selective, overrides, context } = started;
  const { render } = history;
  const endPhase = ended && (ended.type === 'OperationFailed' ? ended.data.phase : 'Succeeded');
  const isDiffering = ({ stage, live }: TaskState): boolean => stage.name === 'ready' && stage.changes && live !== null;
  return {
    ...requestFields(started),
    startedAt,
    project,
    dryRun,
    selective,
    overrides,
    revisions,
    sources: sourcesHolderOf(operation),
    cluster: context.cluster?.server ?? null,
    clusterName: context.cluster?.name ?? null,
    commit: render && firstCommit(render),
    manifests: render?.manifests ?? null,
    phase: endPhase ?? (stop?.cause === 'Terminated' ? 'Terminating' : 'Running'),
    attempts: attempt.number,
    message: (ended?.data ?? attempt.retry ?? attempt.waiting ?? attempt.failure)?.message ?? '',
    finishedAt: ended?.time ?? null,
    // A hook runs on every sync, so counting it would make each look like a change.
    changes: [...history.changes.values()].flatMap(({ hook, ...change }) => (hook ? [] : change)),
    failedOn: [...history.failedOn.values()],
    differing: ended ? [] : attempt.tasks.filter(isDiffering).map(({ index }) => index),
  };
}

/** A later attempt that fails before its plan leaves these as the one before set them. */
export function fieldsOfPlan(digest: Digest<Plan>, plan: Plan | null): Partial<OperationRow> {
  return { plan: digest, images: imagesOf(plan) };
}

export function imagesOf(plan: Plan | null | undefined): string[] {
  return [...new Set(plan?.tasks.flatMap(({ images = [] }) => images))].sort();
}
