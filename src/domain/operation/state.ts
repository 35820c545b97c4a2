import type { Render } from '../events/comparing.js';
import type { DataOf, Event } from '../events/index.js';
import type { AttemptFailure, NextWrite, StopCause } from '../events/syncing.js';
import type { Failure, Observation, Precondition } from '../events/values.js';
import type { Context } from '../events/watching.js';
import type { ResultAction } from '../records.js';
import { holdsOthers } from '../resource.js';
import { type ApplicationId, applicationOf } from '../streams.js';
import type { Plan, Task } from './plan.js';

/** Raise this with any change that could make a recorded operation decide otherwise. */
export const RULES_VERSION = 1;

export type IntentEvent = Event<'NamespaceApplyStarted' | 'ApplyStarted' | 'PruneStarted'>;

export type Stage =
  /** Its dry-run is still to be made, once the tasks that it needs are done. */
  | 'unchecked'
  /** It needs no dry-run, unless the object changes or the operation waits before its wave. */
  | 'settled'
  /** Its dry-run waits until just before its own write. */
  | 'postponed'
  /** Its dry-run passed, or something has to be prepared for it. `next` says what to write, if anything. */
  | 'ready'
  /** Its predecessor of the same name has been deleted, and is not gone yet. */
  | 'vacating'
  | 'written'
  /** A hook that has run to completion. */
  | 'finished'
  | 'skipped'
  | 'failed';

export interface TaskState extends Task {
  index: number;
  stage: Stage;
  /** That its dry-run waits for another task is on record. */
  deferred: boolean;
  /** The object as this operation last read it, which fences the next write. Undefined once that is used up. */
  read: Observation | null | undefined;
  /** The latest that is known of the object, from the watcher too. */
  live: Observation | null;
  /** The write would create the object, or change more than its bookkeeping. */
  changes: boolean;
  next: NextWrite | null;
  /** An intent that has no outcome yet. */
  intent: IntentEvent | null;
  /** The fence of a write whose fate is unknown, and which could still land. */
  doubtful: Precondition | null;
  rereads: number;
  preparations: number;
  action: ResultAction;
  message: string;
  failure: Failure | null;
  /** Its failure keeps the rest of the wave from being applied. */
  blocking: boolean;
  /** A hook that this attempt started, and has not removed. */
  placed: boolean;
  placedUid: string | undefined;
  /** A hook that may still bear our finalizer. */
  held: boolean;
  hasEvidence: boolean;
}

export interface Attempt {
  number: number;
  startedAt: string;
  renderFailure: Pick<AttemptFailure, 'message' | 'output'> | null;
  plan: Plan | null;
  tasks: TaskState[];
  tasksByKey: Map<string, TaskState[]>;
  /** An object has changed while there was no task to take notice of it. */
  changedBeforePlan: boolean;
  step: number;
  waiting: string | null;
  /** When the present or the last wait began. Null if the attempt has never waited. */
  waitedSince: string | null;
  failure: DataOf<'AttemptFailed'> | null;
  retry: { at: string; scheduledAt: string; message: string } | null;
}

export interface OperationState {
  id: string;
  application: ApplicationId;
  actor: string;
  startedAt: string;
  started: DataOf<'OperationStarted'>;
  /** The last version of the stream that has been folded in. */
  version: number;
  /** What the current attempt works under. Each attempt takes the project as it then stands. */
  context: Context;
  latestProject: Context['project'];
  render: Render | null;
  /** Known before the render is, or without one. */
  revisions: string[];
  attempt: Attempt;
  intents: number;
  deletionApprovedAt: string | null;
  preDeleteDone: boolean;
  stop: { cause: Extract<StopCause, 'Terminated' | 'Released'>; message: string; mayWrite: boolean } | null;
  superseded: string | null;
  unreachable: string | null;
  ended: boolean;
}

export function startOperation(event: Event<'OperationStarted'>): OperationState {
  const application = applicationOf(event.stream);
  if (!application || !event.operation) throw new Error(`the event at position ${event.position} starts no operation`);
  const { data } = event;
  return {
    id: event.operation,
    application,
    actor: event.actor,
    startedAt: event.time,
    started: data,
    version: event.version,
    context: data.context,
    latestProject: data.context.project,
    render: data.render,
    revisions: data.render?.revisions ?? [],
    attempt: newAttempt(1, event.time),
    intents: 0,
    deletionApprovedAt: data.deletionApprovedAt ?? null,
    preDeleteDone: false,
    stop: data.refusal ? { cause: 'Released', message: `Operation refused: ${data.refusal}`, mayWrite: false } : null,
    superseded: null,
    unreachable: null,
    ended: false,
  };
}

export function newAttempt(number: number, startedAt: string): Attempt {
  return {
    number,
    startedAt,
    renderFailure: null,
    plan: null,
    tasks: [],
    tasksByKey: new Map(),
    changedBeforePlan: false,
    step: 0,
    waiting: null,
    waitedSince: null,
    failure: null,
    retry: null,
  };
}

/** What was known when the operation started holds neither for a retry nor after a wait. */
export function followsTheStart({ number, waitedSince }: Attempt): boolean {
  return number === 1 && waitedSince === null;
}

export function newTaskState(task: Task, index: number): TaskState {
  return {
    index,
    stage: task.settled ? 'settled' : 'unchecked',
    deferred: false,
    read: undefined,
    live: null,
    changes: false,
    next: null,
    intent: null,
    doubtful: null,
    rereads: 0,
    preparations: 0,
    action: 'pending',
    message: '',
    failure: null,
    blocking: false,
    placed: false,
    placedUid: undefined,
    held: false,
    hasEvidence: false,
    ...task,
  };
}

/** The members that every event about a task begins with. */
export function about(
  operation: OperationState,
  task: TaskState,
): Pick<DataOf<'HookSucceeded'>, 'resource' | 'attempt' | 'task'> {
  return { resource: task.resource, attempt: operation.attempt.number, task: task.index };
}

/** Plain configuration has no result that could be missed, so it is spared the finalizer and the write that lifts it. */
export function needsHookFinalizer({ type, resource }: Task): boolean {
  const { group, kind } = resource;
  return (
    type === 'Hook' && !holdsOthers(resource) && (group === '' ? kind === 'Pod' : group !== 'rbac.authorization.k8s.io')
  );
}
