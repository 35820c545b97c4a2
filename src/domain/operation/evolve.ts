import type { DocumentReader } from '../documents.js';
import type { DataOf, Event, EventType } from '../events/index.js';
import type { Control } from '../events/values.js';
import { afterChange } from '../observations.js';
import { resourceKey } from '../resource.js';
import { evolveTask, isTaskEvent, seeLive } from './evolve-task.js';
import { noteAttempt, noteWrite } from './history.js';
import { type Attempt, awaitedDeletions, newAttempt, type OperationState } from './state.js';
import { isIn, newTaskState, nextWriteOf, recheck } from './task.js';

export const REMOVED = 'the Application was deleted';

export const EVENTS_LOST = 'the database was restored, and does not know what became of it';

export const NOT_DRIVEN: Record<Exclude<Control, 'driven'>, string> = {
  observed: 'synclog only observes this Application',
  contested: 'another controller writes the status of this Application',
  released: 'synclog no longer drives this Application',
};

const OUTDATE_CHECKS = new Set<EventType>([
  'OperationWaiting',
  'WaveStarted',
  'PruneFailed',
  'ApplicationObserved',
  'ContextObserved',
]);

/**
 * Folds in the next event of the stream, whether it is this operation's own or a fact from outside.
 * The state is updated in place, so that a wave of thousands of tasks folds in linear time.
 */
export function evolveOperation(operation: OperationState, event: Event, documents: DocumentReader): OperationState {
  operation.version = event.version;
  if (event.operation === operation.id) evolveOwn(operation, event, documents);
  else evolveFact(operation, event);
  if (OUTDATE_CHECKS.has(event.type)) operation.attempt.staleBefore = event.version;
  return operation;
}

function evolveFact(operation: OperationState, event: Event): void {
  switch (event.type) {
    case 'ApplicationObserved': {
      const { uid, control, deletionApprovedAt } = event.data;
      if (deletionApprovedAt && deletionApprovedAt !== operation.deletionApprovedAt)
        approveHeld(operation, deletionApprovedAt);
      operation.deletionApprovedAt = deletionApprovedAt ?? null;
      if (uid !== operation.started.uid) release(operation, REMOVED, control !== 'observed');
      else if (control !== 'driven') release(operation, NOT_DRIVEN[control], control !== 'observed');
      break;
    }
    case 'ApplicationRemoved':
      release(operation, REMOVED, operation.stop?.mayWrite ?? true);
      break;
    case 'EventsLost':
      release(operation, EVENTS_LOST, false);
      break;
    case 'ContextObserved':
      operation.latestProject = event.data.project;
      break;
    case 'ResourceChanged':
      if (event.data.cluster === operation.context.cluster?.server) seeChange(operation.attempt, event.data);
      break;
  }
}

/** Only an annotation that was written after the list was shown approves it. It counts in seconds. */
function approveHeld({ heldPrunes, approved }: OperationState, time: string): void {
  if (!heldPrunes || time.slice(0, 19) < heldPrunes.since.slice(0, 19)) return;
  for (const key of heldPrunes.keys) approved.add(key);
}

function awaitedKeys(operation: OperationState): string[] {
  return awaitedDeletions(operation).map(({ resource }) => resourceKey(resource));
}

function release(operation: OperationState, reason: string, mayWrite: boolean): void {
  operation.stop = { cause: 'Released', message: `Operation stopped: ${reason}`, mayWrite };
}

function seeChange(attempt: Attempt, change: DataOf<'ResourceChanged'>): void {
  if (!attempt.plan) attempt.changedBeforePlan = true;
  for (const task of attempt.tasksByKey.get(resourceKey(change.resource)) ?? []) {
    seeLive(task, afterChange(task.live, change));
    if (isIn(task, 'settled') && task.step >= attempt.step) recheck(task);
    // Whoever is asked to confirm a delete may answer by editing the object instead.
    if (nextWriteOf(task)?.needsConfirmation && task.live?.digest !== task.read?.digest) recheck(task);
  }
}

function evolveOwn(operation: OperationState, event: Event, documents: DocumentReader): void {
  const { attempt } = operation;
  if (isTaskEvent(event)) {
    const task = attempt.tasks[event.data.task];
    if (!task) throw new Error(`the event at position ${event.position} names a task that is not in the plan`);
    noteWrite(operation.history, task, event);
    evolveTask(task, event);
    if (task.intent === event) {
      operation.intents += 1;
      attempt.waiting = null;
    }
    if (!('basedOn' in event.data)) operation.unreachable = null;
    return;
  }
  noteAttempt(operation.history, event);
  switch (event.type) {
    case 'ManifestsRendered': {
      const { asOf, basis, hard, remoteBases, ...render } = event.data;
      operation.render = render;
      operation.history.render = render;
      operation.revisions = render.revisions;
      operation.unreachable = null;
      break;
    }
    case 'RenderFailed':
      operation.history.render = null;
      attempt.renderFailure = { message: event.data.message, output: event.data.output };
      operation.revisions = event.data.revisions;
      operation.unreachable = null;
      break;
    case 'PlanCreated':
      attempt.plan = documents.read(event.data.plan);
      attempt.planDigest = event.data.plan;
      attempt.tasks = attempt.plan.tasks.map(newTaskState);
      for (const task of attempt.tasks) {
        const key = resourceKey(task.resource);
        attempt.tasksByKey.set(key, [...(attempt.tasksByKey.get(key) ?? []), task]);
      }
      attempt.waiting = null;
      break;
    case 'TargetChecked':
      attempt.targetCheck = event;
      break;
    case 'WaveStarted':
      noteDeleteHooksDone(operation);
      enterStep(attempt, attempt.step + 1);
      break;
    case 'OperationWaiting':
      if (attempt.waiting === null) attempt.waitedSince = event.time;
      attempt.waiting = { message: event.data.message, on: event.data.on };
      break;
    case 'PrunesHeld':
      operation.heldPrunes = { keys: new Set(awaitedKeys(operation)), since: event.time };
      break;
    case 'DeletionApproved':
      for (const key of awaitedKeys(operation)) operation.approved.add(key);
      break;
    case 'ClusterUnreachable':
      operation.unreachable = event.data.message;
      break;
    case 'AttemptFailed':
      attempt.failure = event.data;
      attempt.waiting = null;
      if (event.data.runsSyncFail && attempt.plan) enterStep(attempt, attempt.plan.steps.length - 1);
      break;
    case 'RetryScheduled':
      attempt.retry = { at: event.data.at, scheduledAt: event.time, message: event.data.message };
      break;
    case 'AttemptStarted':
      operation.attempt = newAttempt(event.data.attempt, event.time);
      operation.context = { ...operation.context, project: operation.latestProject };
      if (event.data.rendersAgain) operation.render = null;
      break;
    case 'TerminateRequested':
      operation.stop ??= { cause: 'Terminated', message: 'Operation terminated', mayWrite: true };
      break;
    case 'OperationReleased':
      release(operation, event.data.reason, false);
      break;
    case 'SyncSuperseded':
      operation.superseded = event.data.message;
      break;
    case 'OperationSucceeded':
    case 'OperationFailed':
      operation.ended = event;
      break;
  }
}

/** Called as a step is left. */
function noteDeleteHooksDone(operation: OperationState): void {
  const { plan, tasks, step } = operation.attempt;
  const phase = plan?.steps[step]?.phase;
  if ((phase !== 'PreDelete' && phase !== 'PostDelete') || operation.deleteHooksDone.includes(phase)) return;
  const hasMore = tasks.some(
    (task) => task.type === 'Hook' && task.step > step && plan?.steps[task.step]?.phase === phase,
  );
  if (!hasMore) operation.deleteHooksDone = [...operation.deleteHooksDone, phase];
}

function enterStep(attempt: Attempt, step: number): void {
  attempt.step = step;
  attempt.waiting = null;
  if (attempt.waitedSince === null) return;
  // What was read before a wait of unknown length says little about the objects now.
  for (const task of attempt.tasks) {
    if (task.step === step && isIn(task, 'ready', 'settled')) recheck(task);
  }
}
