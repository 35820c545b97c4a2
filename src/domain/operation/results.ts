import type { AttemptFailure } from '../events/syncing.js';
import type { Failure } from '../events/values.js';
import type { ResourceResult, ResultAction } from '../records.js';
import { formatRef, type ResourceRef } from '../resource.js';
import { clip, listSome } from '../../lib/text.js';
import type { OperationState, TaskState } from './state.js';

const MOST_FAILURES = 20;

export function describeFailure({ message, permanent }: Failure): string {
  return permanent ? `${message} (permanent: it needs an edit)` : message;
}

export function failureOf(
  summary: string,
  failures: (Failure & { resource: ResourceRef })[],
): Pick<AttemptFailure, 'message' | 'failures'> {
  const lines = failures.map((failure) => `${formatRef(failure.resource)}: ${describeFailure(failure)}`);
  return {
    message: `${summary}: ${listSome(lines, '; ', 5)}`,
    failures: failures.slice(0, MOST_FAILURES).map((failure) => ({ ...failure, message: clip(failure.message, 2000) })),
  };
}

/** What the current attempt has done with each resource so far. */
export function resultsOf(operation: OperationState, skipsUnchanged = false): ResourceResult[] {
  const { plan, tasks } = operation.attempt;
  return tasks.flatMap((task): ResourceResult[] => {
    const { type, resource, version, images, failure, stage } = task;
    const step = plan?.steps[task.step];
    const action = actionOf(operation, task);
    const isNoNews = action === 'unchanged' && (type !== 'Apply' || skipsUnchanged);
    const isUnusedHook = step?.phase === 'SyncFail' && action === 'pending';
    if (!step || isNoNews || isUnusedHook) return [];
    const isRunning = action === 'pending' || (type === 'Hook' && stage === 'written');
    return [
      {
        resource,
        version,
        phase: type === 'Namespace' ? 'PreSync' : step.phase,
        wave: step.wave,
        task: type,
        action,
        message: messageOf(operation, task, action),
        progress: failure ? 'Failed' : isRunning ? 'Running' : 'Succeeded',
        images,
        failure: failure ?? undefined,
      },
    ];
  });
}

function actionOf(
  { attempt, started }: OperationState,
  { stage, next, step, action, type, live }: TaskState,
): ResultAction {
  if (stage === 'settled' && step <= attempt.step) return 'unchanged';
  if (stage !== 'ready') return action;
  if (!started.dryRun) return next === null && step <= attempt.step ? 'unchanged' : action;
  if (next === null) return 'unchanged';
  return type === 'Prune' ? 'pruned' : live ? 'configured' : 'created';
}

function messageOf({ started }: OperationState, task: TaskState, action: ResultAction): string {
  if (task.failure) return describeFailure(task.failure);
  if (action === 'skipped') return task.message;
  if (action === 'pending')
    return task.deferred && task.stage !== 'ready' ? `not checked: ${task.message}` : 'not applied';
  const note = task.next?.note ? ` (${task.next.note})` : '';
  return `${action}${note}${started.dryRun ? ' (dry run)' : ''}`;
}
