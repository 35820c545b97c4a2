import { Purpose } from '../events/findings.js';
import type { DataOf, Event } from '../events/index.js';
import type { Failure, Observation } from '../events/values.js';
import { newerOf } from '../observations.js';
import {
  awaitVacancy,
  awaitVerdict,
  fail,
  finishHook,
  isIn,
  isLastCheck,
  makeReady,
  markWritten,
  postpone,
  recheck,
  skip,
  startHook,
  type TaskState,
} from './task.js';

export type TaskEvent = Extract<Event, { data: { task: number } }>;

/** An object that changes under us this often is given up on, for this attempt. */
const MOST_REREADS = 100;
const MOST_PREPARATIONS = 6;

export function isTaskEvent(event: Event): event is TaskEvent {
  return 'task' in event.data;
}

export function evolveTask(task: TaskState, event: TaskEvent): void {
  switch (event.type) {
    case 'ResourceChecked':
      return takeFindings(task, event);
    case 'DryRunPassed':
      return passDryRun(task, event.data);
    case 'DryRunDeferred':
      return deferDryRun(task, event.data);
    case 'DryRunFailed':
      if (event.data.reason === 'Conflict' && ++task.rereads <= MOST_REREADS) return;
      return fail(task, event.data, !isLastCheck(task));
    case 'NamespaceApplyStarted':
    case 'ApplyStarted':
    case 'PruneStarted':
      task.intent = event;
      return;
    case 'NamespaceCreated':
    case 'NamespaceUpdated':
    case 'ApplySucceeded':
    case 'PruneSucceeded':
      return succeedWrite(task, event.data);
    case 'NamespaceApplyFailed':
    case 'ApplyFailed':
    case 'PruneFailed':
      return failWrite(task, event.data);
    case 'PruneSkipped':
      return skip(task, event.data.untracked, event.data.message);
    case 'ResourceRead':
      if (event.data.failure) return giveUpCleanup(task);
      return seeRead(task, event.data.live);
    case 'HookSucceeded':
      return finishHook(task);
    case 'WaitFailed':
      return fail(task, event.data, false);
    case 'EvidenceRecorded':
      task.hasEvidence = true;
      return;
  }
}

export function seeLive(task: TaskState, live: Observation | null): void {
  const leftOrReplaced = live === null || !live.deleting;
  if (isIn(task, 'vacating') && leftOrReplaced && live?.uid !== task.live?.uid) recheck(task);
  task.live = live;
}

function seeRead(task: TaskState, live: Observation | null): void {
  // A hook of the same name that someone made after ours is not ours to clean up.
  if (task.placed && live?.uid !== task.placedUid) disownHook(task);
  if (task.doubtful?.resourceVersion !== live?.resourceVersion) task.doubtful = null;
  task.read = live;
  seeLive(task, newerOf(task.live, live));
}

function takeFindings(task: TaskState, { data, version, time }: Event<'ResourceChecked'>): void {
  if (data.live !== undefined) seeRead(task, data.live);
  task.checked = data.facts ? { facts: data.facts, version, time } : null;
  awaitVerdict(task, data);
}

function passDryRun(task: TaskState, { live, differences, next }: DataOf<'DryRunPassed'>): void {
  seeRead(task, live);
  makeReady(task, next, live === null || differences.length > 0);
  // The hook of this very attempt is there already: a worker that was given up for dead has made it.
  if (task.type === 'Hook' && next === null) startHook(task, live);
}

function deferDryRun(task: TaskState, { until, live, next, message }: DataOf<'DryRunDeferred'>): void {
  task.deferral = message;
  if (live !== undefined) seeRead(task, live);
  if (until === 'OwnApply') postpone(task);
  else if (until === 'Prepared' && next) makeReady(task, next, true);
  else if (until === 'Prepared') awaitVacancy(task);
}

function closeIntent(task: TaskState): void {
  task.intent = null;
  task.read = undefined;
}

function succeedWrite(task: TaskState, { purpose, live }: { purpose?: Purpose; live: Observation | null }): void {
  const created = task.intent?.data.precondition === null;
  // The watcher may have seen a deleted object go before the answer to its delete was recorded.
  const isSeenGone = task.intent?.type === 'PruneStarted' && task.live === null;
  closeIntent(task);
  task.doubtful = null;
  task.live = isSeenGone ? null : newerOf(task.live, live);

  if (isCleanup(task, purpose)) finishCleanup(task, purpose);
  else if (purpose !== undefined) finishPreparation(task, purpose);
  else if (task.type === 'Hook') startHook(task, live);
  else markWritten(task, created);
}

const KEEPS_NEEDING_REPAIR: Failure = {
  reason: 'Conflict',
  message: 'something else keeps undoing the repair or the deletion that has to come before the write',
  permanent: false,
};

const KEEPS_CHANGING: Failure = {
  reason: 'Conflict',
  message: `the object changed ${MOST_REREADS} times between being read and being written`,
  permanent: false,
};

function finishPreparation(task: TaskState, purpose: Purpose): void {
  if (++task.preparations > MOST_PREPARATIONS) fail(task, KEEPS_NEEDING_REPAIR, false);
  else if (purpose === 'Replace' && task.live?.deleting) awaitVacancy(task);
  else recheck(task);
}

function failWrite(task: TaskState, failure: Failure & { purpose?: Purpose }): void {
  const cleansUp = isCleanup(task, failure.purpose);
  if (failure.reason === 'Unknown' && !cleansUp) task.doubtful = task.intent?.data.precondition ?? null;
  closeIntent(task);

  const readsAgain = ['Conflict', 'Throttled', 'Unknown'].includes(failure.reason);
  if (readsAgain && ++task.rereads <= MOST_REREADS) {
    if (!cleansUp) recheck(task);
  } else if (cleansUp) {
    finishCleanup(task, failure.purpose);
  } else {
    fail(task, failure.reason === 'Conflict' ? KEEPS_CHANGING : failure, task.type === 'Prune');
  }
}

/** Whether a write comes after the task's own work, so that its outcome leaves the task's stage alone. */
function isCleanup(task: TaskState, purpose: Purpose | undefined): boolean {
  return !isIn(task, 'ready') || purpose === 'Fence';
}

function finishCleanup(task: TaskState, purpose: Purpose | undefined): void {
  if (purpose === 'ReleaseHook') task.held = false;
  if (purpose === 'HookCleanup') task.placed = false;
  if (purpose === 'Fence') task.doubtful = null;
}

function disownHook(task: TaskState): void {
  task.placed = false;
  task.held = false;
}

function giveUpCleanup(task: TaskState): void {
  disownHook(task);
  task.doubtful = null;
}
