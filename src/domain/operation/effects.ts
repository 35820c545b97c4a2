import { type Decided, type Decision, decision } from '../decision.js';
import { NextWrite } from '../events/findings.js';
import type { Wait } from '../events/syncing.js';
import { sameJson } from '../../lib/json.js';
import { later } from '../../lib/time.js';
import { follows } from './rules.js';
import { about, type OperationState } from './state.js';
import { nextWriteOf, type TaskState } from './task.js';

export type OperationEffect =
  | { type: 'RenderForOperation' }
  /** Finds out what the Application's target is by now. */
  | { type: 'CheckTarget' }
  /** `settling`: what it needs was only just written, and may take a moment to be served. */
  | { type: 'DryRun'; task: number; settling: boolean }
  /** Sends the one request that the task's open intent allows. */
  | { type: 'Write'; task: number }
  /** Closes an open intent by reading the object. With `orGiveUp`, it is closed even if the cluster does not answer. */
  | { type: 'Recover'; task: number; orGiveUp: boolean }
  | { type: 'Read'; task: number; onlyChanges: boolean }
  | { type: 'CollectEvidence'; task: number };

export type NextStep = Decision<OperationEffect, Decided>;

/** The most requests that one decision sets off. It bounds what a crash leaves open, and how long a terminate waits. */
export const BATCH_SIZE = 64;

/** The watcher ends a wait. Reading for ourselves now and then only covers for a watcher that cannot. */
export const WAIT_RECHECK_MS = 10_000;
const MOST_RECHECKED = 16;

export function record(...events: Decided[]): NextStep {
  return decision({ events });
}

export function perform(effects: OperationEffect[]): NextStep {
  return decision({ effects: effects.slice(0, BATCH_SIZE) });
}

/** Announces a batch of writes, and has them sent once that is on record. */
export function announce(operation: OperationState, writes: { task: TaskState; write: NextWrite }[]): NextStep {
  const batch = writes.slice(0, BATCH_SIZE);
  return decision({
    events: batch.map(({ task, write }, offset) => intent(operation, task, write, operation.intents + offset + 1)),
    effects: batch.map(({ task }) => ({ type: 'Write', task: task.index })),
  });
}

/** Announces the writes that these tasks are ready for. */
export function writeNext(operation: OperationState, tasks: TaskState[]): NextStep {
  return announce(
    operation,
    tasks.flatMap((task) => {
      const write = nextWriteOf(task);
      return write ? { task, write } : [];
    }),
  );
}

function intent(
  operation: OperationState,
  task: TaskState,
  { method, purpose, note }: NextWrite,
  number: number,
): Decided {
  const { plan } = operation.attempt;
  const common = {
    auditId: `${operation.id}.${number}`,
    precondition: task.read ? { uid: task.read.uid, resourceVersion: task.read.resourceVersion } : null,
    purpose,
    ...about(operation, task),
  };
  if (method === 'Delete') {
    const propagation = (purpose === undefined && plan?.propagation) || 'Foreground';
    return { type: 'PruneStarted', data: { ...common, propagation } };
  }
  const hook = task.type === 'Hook' ? plan?.steps[task.step]?.phase : undefined;
  const type = task.type === 'Namespace' && purpose === undefined ? 'NamespaceApplyStarted' : 'ApplyStarted';
  return { type, data: { method, note, hook, manifest: purpose ? undefined : task.manifest, ...common } };
}

const WAITS: Record<Wait['reason'], string> = {
  SyncWindow: 'Sync operation blocked by sync window',
  Health: 'waiting for healthy state of',
  Hook: 'waiting for completion of hook',
  Deletion: 'waiting for deletion of',
  Confirmation: 'waiting for pruning confirmation of',
  Target: 'the target cannot be read or rendered, so the sync is waiting to prune',
};

function describeWait({ reason, resource, count = 1 }: Wait): string {
  const first = resource ? ` ${resource.group}/${resource.kind}/${resource.name}` : '';
  return `${WAITS[reason]}${first}${count > 1 ? ` and ${count - 1} more` : ''}`;
}

/** Says what the operation waits for, if that is not on record yet, and then gives up the worker. */
export function waitWith(operation: OperationState, wait: Wait, parts: Partial<NextStep> = {}): NextStep {
  const { number: attempt, waiting } = operation.attempt;
  const message = describeWait(wait);
  const on = follows(operation, 'waitsHaveCodes') ? wait : undefined;
  const isOnRecord = on ? sameJson(waiting?.on, on) : waiting?.message === message;
  return isOnRecord ? decision(parts) : record({ type: 'OperationWaiting', data: { attempt, message, on } });
}

export function waitFor(operation: OperationState, now: string, reason: Wait['reason'], tasks: TaskState[]): NextStep {
  const wait = { reason, resource: tasks[0]?.resource, count: tasks.length };
  return waitWith(operation, wait, {
    rechecks: tasks.slice(0, MOST_RECHECKED).map(({ index }) => ({ type: 'Read', task: index, onlyChanges: true })),
    wakeAt: later(now, WAIT_RECHECK_MS),
  });
}
