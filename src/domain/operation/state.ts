import type { Digest } from '../documents.js';
import type { Render } from '../events/comparing.js';
import type { DataOf, Event } from '../events/index.js';
import type { AttemptFailure, StopCause, Wait } from '../events/syncing.js';
import { DeletePhase } from '../events/values.js';
import type { Context } from '../events/watching.js';
import { type ApplicationId, applicationOf } from '../streams.js';
import { newHistory, type OperationHistory } from './history.js';
import type { Plan } from './plan.js';
import { nextWriteOf, type TaskState } from './task.js';

export interface Attempt {
  number: number;
  startedAt: string;
  renderFailure: Pick<AttemptFailure, 'message' | 'output'> | null;
  plan: Plan | null;
  planDigest: Digest<Plan> | null;
  tasks: TaskState[];
  tasksByKey: Map<string, TaskState[]>;
  /** An object has changed while there was no task to take notice of it. */
  changedBeforePlan: boolean;
  step: number;
  waiting: { message: string; on?: Wait } | null;
  /** When the present or the last wait began. Null if the attempt has never waited. */
  waitedSince: string | null;
  /** The version of the last event that makes earlier checks too old to delete on: a wait, an edit, a failed delete. */
  staleBefore: number;
  targetCheck: Event<'TargetChecked'> | null;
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
  /** The deletions that were last put up for approval, by resource key. */
  heldPrunes: { keys: Set<string>; since: string } | null;
  /** Those that have been approved one by one, for all attempts. */
  approved: Set<string>;
  /** These are not run again by a retry: what they need may be gone by then. */
  deleteHooksDone: DeletePhase[];
  stop: { cause: Extract<StopCause, 'Terminated' | 'Released'>; message: string; mayWrite: boolean } | null;
  superseded: string | null;
  unreachable: string | null;
  ended: Event<'OperationSucceeded' | 'OperationFailed'> | null;
  history: OperationHistory;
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
    heldPrunes: null,
    approved: new Set(),
    deleteHooksDone: data.deleteHooksDone ?? [],
    stop: data.refusal ? { cause: 'Released', message: `Operation refused: ${data.refusal}`, mayWrite: false } : null,
    superseded: null,
    unreachable: null,
    ended: null,
    history: newHistory(event.time, data.render),
  };
}

export function newAttempt(number: number, startedAt: string): Attempt {
  return {
    number,
    startedAt,
    renderFailure: null,
    plan: null,
    planDigest: null,
    tasks: [],
    tasksByKey: new Map(),
    changedBeforePlan: false,
    step: 0,
    waiting: null,
    waitedSince: null,
    staleBefore: 0,
    targetCheck: null,
    failure: null,
    retry: null,
  };
}

/** What was known when the operation started holds neither for a retry nor after a wait. */
export function followsTheStart({ number, waitedSince }: Attempt): boolean {
  return number === 1 && waitedSince === null;
}

/** The prunes that have passed the guards, and have not been made. */
export function awaitedDeletions({ attempt }: OperationState): TaskState[] {
  return attempt.tasks.filter((task) => task.type === 'Prune' && nextWriteOf(task)?.method === 'Delete');
}

/** The members that every event about a task begins with. */
export function about(
  operation: OperationState,
  task: TaskState,
): Pick<DataOf<'HookSucceeded'>, 'resource' | 'attempt' | 'task'> {
  return { resource: task.resource, attempt: operation.attempt.number, task: task.index };
}
