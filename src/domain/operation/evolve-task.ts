import type { DataOf, Event } from '../events/index.js';
import type { Purpose } from '../events/syncing.js';
import type { Failure, Observation } from '../events/values.js';
import { newerOf } from '../observations.js';
import { needsHookFinalizer, type TaskState } from './state.js';

export type TaskEvent = Extract<Event, { data: { task: number } }>;

/** An object that changes under us this often is given up on, for this attempt. */
const MOST_REREADS = 100;
const MOST_PREPARATIONS = 6;

export function isTaskEvent(event: Event): event is TaskEvent {
  return 'task' in event.data;
}

export function evolveTask(task: TaskState, event: TaskEvent): void {
  switch (event.type) {
    case 'DryRunPassed':
      return passDryRun(task, event.data);
    case 'DryRunDeferred':
      return deferDryRun(task, event.data);
    case 'DryRunFailed':
      if (event.data.reason === 'Conflict' && ++task.rereads <= MOST_REREADS) return;
      return fail(task, event.data, task.stage !== 'postponed');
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
      Object.assign(task, {
        stage: 'skipped',
        action: event.data.untracked ? 'unchanged' : 'skipped',
        message: event.data.message,
      });
      return;
    case 'ResourceRead':
      if (event.data.failure) return giveUpTidying(task);
      return seeRead(task, event.data.live);
    case 'HookSucceeded':
      task.stage = 'finished';
      return;
    case 'WaitFailed':
      return fail(task, event.data, false);
    case 'EvidenceRecorded':
      task.hasEvidence = true;
      return;
  }
}

export function seeLive(task: TaskState, live: Observation | null): void {
  const leftOrReplaced = live === null || !live.deleting;
  if (task.stage === 'vacating' && leftOrReplaced && live?.uid !== task.live?.uid) task.stage = 'unchecked';
  task.live = live;
}

function seeRead(task: TaskState, live: Observation | null): void {
  // A hook of the same name that someone made after ours is not ours to tidy up.
  if (task.placed && live?.uid !== task.placedUid) Object.assign(task, { placed: false, held: false });
  if (task.doubtful?.resourceVersion !== live?.resourceVersion) task.doubtful = null;
  task.read = live;
  seeLive(task, newerOf(task.live, live));
}

function passDryRun(task: TaskState, { live, differences, next }: DataOf<'DryRunPassed'>): void {
  seeRead(task, live);
  Object.assign(task, { stage: 'ready', next, changes: live === null || differences.length > 0 });
  // The hook of this very attempt is there already: a worker that was given up for dead has made it.
  if (task.type === 'Hook' && next === null) place(task, live);
}

function deferDryRun(task: TaskState, { until, live, next, message }: DataOf<'DryRunDeferred'>): void {
  Object.assign(task, { deferred: true, message });
  if (live !== undefined) seeRead(task, live);
  if (until === 'OwnApply') task.stage = 'postponed';
  if (until === 'Prepared')
    Object.assign(task, { stage: next ? 'ready' : 'vacating', next: next ?? null, changes: true });
}

function place(task: TaskState, live: Observation | null): void {
  Object.assign(task, {
    stage: 'written',
    action: 'created',
    placed: true,
    placedUid: live?.uid,
    held: needsHookFinalizer(task),
  });
}

function succeedWrite(task: TaskState, { purpose, live }: { purpose?: Purpose; live: Observation | null }): void {
  const created = task.intent?.data.precondition === null;
  const isTidying = task.stage !== 'ready';
  // The watcher may have seen a deleted object go before the answer to its delete was recorded.
  const isSeenGone = task.intent?.type === 'PruneStarted' && task.live === null;
  Object.assign(task, {
    intent: null,
    read: undefined,
    doubtful: null,
    live: isSeenGone ? null : newerOf(task.live, live),
  });

  if (isTidying || purpose === 'Fence') return finishChore(task, purpose);
  if (purpose !== undefined) {
    task.stage = purpose === 'Replace' && task.live?.deleting ? 'vacating' : 'unchecked';
    if (++task.preparations > MOST_PREPARATIONS) fail(task, KEEPS_NEEDING_REPAIR, false);
  } else if (task.type === 'Hook') {
    place(task, live);
  } else {
    task.stage = 'written';
    task.action = task.type === 'Prune' ? 'pruned' : created ? 'created' : task.changes ? 'configured' : 'unchanged';
  }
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

function failWrite(task: TaskState, failure: Failure & { purpose?: Purpose }): void {
  const isTidying = task.stage !== 'ready' || failure.purpose === 'Fence';
  if (failure.reason === 'Unknown' && !isTidying) task.doubtful = task.intent?.data.precondition ?? null;
  Object.assign(task, { intent: null, read: undefined });

  const readsAgain = ['Conflict', 'Throttled', 'Unknown'].includes(failure.reason);
  if (readsAgain && ++task.rereads <= MOST_REREADS) {
    if (!isTidying) task.stage = 'unchecked';
  } else if (isTidying) {
    finishChore(task, failure.purpose);
  } else {
    fail(task, failure.reason === 'Conflict' ? KEEPS_CHANGING : failure, task.type === 'Prune');
  }
}

function finishChore(task: TaskState, purpose: Purpose | undefined): void {
  if (purpose === 'ReleaseHook') task.held = false;
  if (purpose === 'HookCleanup') task.placed = false;
  if (purpose === 'Fence') task.doubtful = null;
}

function giveUpTidying(task: TaskState): void {
  Object.assign(task, { held: false, placed: false, doubtful: null });
}

function fail(task: TaskState, { reason, message, field, code, permanent }: Failure, blocking: boolean): void {
  const failure = { reason, message, field, code, permanent };
  Object.assign(task, { stage: 'failed', action: 'failed', failure, blocking });
}
