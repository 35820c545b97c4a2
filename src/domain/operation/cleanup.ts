import type { DeletePolicy } from '../directives.js';
import { NextWrite } from '../events/findings.js';
import { holdsOthers } from '../resource.js';
import { announce, type NextStep, perform } from './effects.js';
import type { OperationState } from './state.js';
import { taskFailure, type TaskState } from './task.js';

const RELEASE: NextWrite = { method: 'Patch', purpose: 'ReleaseHook' };
const REMOVE: NextWrite = { method: 'Delete', purpose: 'HookCleanup' };
const FENCE: NextWrite = { method: 'Patch', purpose: 'Fence' };

/** Enough to show why a wave failed, without reading the pods of a thousand Deployments. */
const MOST_EVIDENCE = 10;

export function collectEvidence(tasks: TaskState[]): NextStep | null {
  const lacking = tasks.slice(0, MOST_EVIDENCE).filter(({ hasEvidence }) => !hasEvidence);
  return lacking.length > 0 ? perform(lacking.map(({ index }) => ({ type: 'CollectEvidence', task: index }))) : null;
}

export function failedWaits({ attempt }: OperationState): TaskState[] {
  return attempt.tasks.filter((task) => ['HookFailed', 'Degraded'].includes(taskFailure(task)?.reason ?? ''));
}

/** Lifts our finalizer from the hooks whose success is on record. */
export function releaseFinishedHooks(operation: OperationState): NextStep | null {
  return doChores(operation, ({ held, stage }) => (held && stage.name === 'finished' ? RELEASE : null));
}

/** What is left to do when an attempt's outcome is settled. Delete policies follow that outcome, not each hook's own. */
export function cleanUp(
  operation: OperationState,
  outcome: Exclude<DeletePolicy, 'BeforeHookCreation'>,
): NextStep | null {
  if (operation.stop?.mayWrite === false) return null;
  // An Application that is no longer ours keeps its hooks, running or not.
  const removesHooks = operation.stop?.cause !== 'Released';
  return doChores(operation, ({ resource, held, placed, stage, deletePolicies, doubtful }) => {
    if (held) return RELEASE;
    const isSpent = stage.name === 'written' || deletePolicies?.includes(outcome);
    if (placed && removesHooks && isSpent && !holdsOthers(resource)) return REMOVE;
    // The write was not repeated, so its fence still fits, and a worker that is only frozen could yet send it.
    return doubtful ? FENCE : null;
  });
}

function doChores(operation: OperationState, choreOf: (task: TaskState) => NextWrite | null): NextStep | null {
  const chores = operation.attempt.tasks.flatMap((task) => {
    const write = choreOf(task);
    return write ? { task, write } : [];
  });
  if (chores.length === 0) return null;
  const unread = chores.filter(({ task }) => !task.read);
  if (unread.length === 0) return announce(operation, chores);
  return perform(unread.map(({ task }) => ({ type: 'Read', task: task.index, onlyChanges: false })));
}
