import type { Decided } from '../decision.js';
import { formatRef } from '../resource.js';
import { type NextStep, type OperationEffect, perform } from './effects.js';
import { about, type OperationState } from './state.js';
import { isIn, type TaskState } from './task.js';

export function dryRunOf(task: TaskState): OperationEffect {
  return { type: 'DryRun', task: task.index, final: isIn(task, 'postponed'), settling: task.deferral !== null };
}

/** The tasks that this one's dry-run still has to wait for. One that will change nothing holds nobody up. */
export function unmetNeeds(operation: OperationState, task: TaskState): TaskState[] {
  const { tasks, failure } = operation.attempt;
  return (task.needs ?? [])
    .flatMap((index) => tasks[index] ?? [])
    .filter((needed) => {
      // Once the attempt has failed, nothing but its SyncFail hooks is going to be written.
      if (failure && needed.step !== task.step) return false;
      const { stage } = needed;
      return stage.name === 'ready'
        ? stage.changes && stage.next !== null
        : !isIn(needed, 'settled', 'written', 'finished', 'skipped');
    });
}

/** Makes every dry-run that can be made now, in whichever wave, and puts on record those that cannot. Null when none is left. */
export function nextDryRuns(operation: OperationState, tasks: TaskState[]): NextStep | null {
  const effects: OperationEffect[] = [];
  for (const task of tasks) {
    if (isIn(task, 'unchecked') && unmetNeeds(operation, task).length === 0) effects.push(dryRunOf(task));
  }
  return effects.length > 0 ? perform(effects) : null;
}

/** For the tasks that are still unchecked when `nextDryRuns` has nothing more to do. */
export function deferrals(operation: OperationState, tasks: TaskState[]): Decided[] {
  return tasks
    .filter((task) => isIn(task, 'unchecked') && task.deferral === null)
    .map((task) => {
      const needed = unmetNeeds(operation, task).map(({ resource }) => formatRef(resource));
      const message = `this sync first has to write ${needed.join(' and ')}`;
      return { type: 'DryRunDeferred', data: { until: 'Dependency', message, ...about(operation, task) } };
    });
}
