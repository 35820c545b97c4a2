import { Findings, type LiveFacts, NextWrite } from '../events/findings.js';
import type { Event } from '../events/index.js';
import type { Failure, Observation, Precondition } from '../events/values.js';
import { holdsOthers } from '../resource.js';
import type { Task } from './plan.js';

export type IntentEvent = Event<'NamespaceApplyStarted' | 'ApplyStarted' | 'PruneStarted'>;

/** Where a task stands. Only the transitions in this file change it. */
export type Stage =
  /** Its dry-run is still to be made, once the tasks that it needs are done. */
  | { name: 'unchecked' }
  /** It needs no dry-run, unless the object changes or the operation waits before its wave. */
  | { name: 'settled' }
  /** Its dry-run waits until just before its own write. */
  | { name: 'postponed' }
  /** The findings of its dry-run are on record, and are yet to be judged. `final`: it was postponed until now. */
  | { name: 'checked'; findings: Findings; final: boolean }
  /**
   * Its dry-run passed, or something has to be prepared for it. `next` is what to write, if anything.
   * `changes`: the write would create the object, or change more than its bookkeeping.
   */
  | { name: 'ready'; next: NextWrite | null; changes: boolean }
  /** Its predecessor of the same name has been deleted, and is not gone yet. */
  | { name: 'vacating' }
  | { name: 'written'; action: 'created' | 'configured' | 'unchanged' | 'pruned'; note?: string }
  /** A hook that has run to completion. */
  | { name: 'finished'; note?: string }
  /** `untracked`: the object is absent, or no longer ours. */
  | { name: 'skipped'; untracked: boolean; message: string }
  /** `blocking`: the failure keeps the rest of the wave from being applied. */
  | { name: 'failed'; failure: Failure; blocking: boolean };

export interface TaskState extends Task {
  index: number;
  stage: Stage;
  /** Why its dry-run had to wait, once that is on record. */
  deferral: string | null;
  /** The object as this operation last read it, which fences the next write. Undefined once that is used up. */
  read: Observation | null | undefined;
  /** The latest that is known of the object, from the watcher too. */
  live: Observation | null;
  /** What the guards last saw of the object, and when. */
  checked: { facts: LiveFacts; version: number; time: string } | null;
  /** An intent that has no outcome yet. */
  intent: IntentEvent | null;
  /** The fence of a write whose fate is unknown, and which could still land. */
  doubtful: Precondition | null;
  rereads: number;
  preparations: number;
  /** A hook that this attempt started, and has not removed. */
  placed: boolean;
  placedUid: string | undefined;
  /** A hook that may still bear our finalizer. */
  held: boolean;
  hasEvidence: boolean;
}

export function newTaskState(task: Task, index: number): TaskState {
  return {
    index,
    stage: { name: task.settled ? 'settled' : 'unchecked' },
    deferral: null,
    read: undefined,
    live: null,
    checked: null,
    intent: null,
    doubtful: null,
    rereads: 0,
    preparations: 0,
    placed: false,
    placedUid: undefined,
    held: false,
    hasEvidence: false,
    ...task,
  };
}

export function isIn({ stage }: TaskState, ...names: Stage['name'][]): boolean {
  return names.includes(stage.name);
}

/** The write that the task is ready for. */
export function nextWriteOf({ stage }: TaskState): NextWrite | null {
  return stage.name === 'ready' ? stage.next : null;
}

export function taskFailure({ stage }: TaskState): Failure | null {
  return stage.name === 'failed' ? stage.failure : null;
}

export function isBlocking({ stage }: TaskState): boolean {
  return stage.name === 'failed' && stage.blocking;
}

/** Plain configuration has no result that could be missed, so it is spared the finalizer and the write that lifts it. */
export function needsHookFinalizer({ type, resource }: Task): boolean {
  const { group, kind } = resource;
  return (
    type === 'Hook' && !holdsOthers(resource) && (group === '' ? kind === 'Pod' : group !== 'rbac.authorization.k8s.io')
  );
}

/** What was found out about the object no longer holds, so it is read and dry-run again. */
export function recheck(task: TaskState): void {
  task.stage = { name: 'unchecked' };
}

/** Whether a refusal can wait no longer, since the task's own turn has come. */
export function isLastCheck({ stage }: TaskState): boolean {
  return stage.name === 'postponed' || (stage.name === 'checked' && stage.final);
}

export function awaitVerdict(task: TaskState, findings: Findings): void {
  task.stage = { name: 'checked', findings, final: isLastCheck(task) };
}

export function postpone(task: TaskState): void {
  task.stage = { name: 'postponed' };
}

export function makeReady(task: TaskState, next: NextWrite | null, changes: boolean): void {
  task.stage = { name: 'ready', next, changes };
}

export function awaitVacancy(task: TaskState): void {
  task.stage = { name: 'vacating' };
}

export function markWritten(task: TaskState, created: boolean): void {
  const changes = task.stage.name === 'ready' && task.stage.changes;
  const action = task.type === 'Prune' ? 'pruned' : created ? 'created' : changes ? 'configured' : 'unchanged';
  task.stage = { name: 'written', action, note: nextWriteOf(task)?.note };
}

export function startHook(task: TaskState, live: Observation | null): void {
  markWritten(task, true);
  task.placed = true;
  task.placedUid = live?.uid;
  task.held = needsHookFinalizer(task);
}

export function finishHook(task: TaskState): void {
  task.stage = { name: 'finished', note: task.stage.name === 'written' ? task.stage.note : undefined };
}

export function skip(task: TaskState, untracked: boolean, message: string): void {
  task.stage = { name: 'skipped', untracked, message };
}

export function fail(task: TaskState, { reason, message, field, code, permanent }: Failure, blocking: boolean): void {
  task.stage = { name: 'failed', failure: { reason, message, field, code, permanent }, blocking };
}
