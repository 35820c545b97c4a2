import type { AttemptFailure } from '../events/syncing.js';
import type { Failure } from '../events/values.js';
import type { ResourceResult, ResultAction } from '../records.js';
import { formatRef, type ResourceRef } from '../resource.js';
import { clip, listSome } from '../../lib/text.js';
import type { OperationState } from './state.js';
import { taskFailure, type TaskState } from './task.js';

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
    const { type, resource, version, images, stage } = task;
    const failure = taskFailure(task);
    const step = plan?.steps[task.step];
    const action = actionOf(operation, task);
    const isNoNews = action === 'unchanged' && (type !== 'Apply' || skipsUnchanged);
    const isUnusedHook = step?.phase === 'SyncFail' && action === 'pending';
    if (!step || isNoNews || isUnusedHook) return [];
    const isRunning = action === 'pending' || (type === 'Hook' && stage.name === 'written');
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

function actionOf({ attempt, started }: OperationState, { stage, step, type, live }: TaskState): ResultAction {
  const isReached = step <= attempt.step;
  switch (stage.name) {
    case 'settled':
      return isReached ? 'unchanged' : 'pending';
    case 'ready':
      if (stage.next === null) return isReached || started.dryRun ? 'unchanged' : 'pending';
      if (!started.dryRun) return 'pending';
      return type === 'Prune' ? 'pruned' : live ? 'configured' : 'created';
    case 'written':
      return stage.action;
    case 'finished':
      return 'created';
    case 'skipped':
      return stage.untracked ? 'unchanged' : 'skipped';
    case 'failed':
      return 'failed';
    default:
      return 'pending';
  }
}

function messageOf({ started }: OperationState, { stage, deferral }: TaskState, action: ResultAction): string {
  if (stage.name === 'failed') return describeFailure(stage.failure);
  if (stage.name === 'skipped') return stage.message;
  if (action === 'pending') return deferral && stage.name !== 'ready' ? `not checked: ${deferral}` : 'not applied';
  const note = stage.name === 'ready' ? stage.next?.note : 'note' in stage && stage.note;
  return `${action}${note ? ` (${note})` : ''}${started.dryRun ? ' (dry run)' : ''}`;
}
