import type { Decided } from '../decision.js';
import { formatRef } from '../resource.js';
import { BATCH_SIZE, type NextStep, type OperationEffect, perform, record } from './effects.js';
import type { StepContext } from './inputs.js';
import { about, type OperationState } from './state.js';
import { isIn, type TaskState } from './task.js';
import { judgeFindings } from './verdict.js';

export function dryRunOf(task: TaskState): OperationEffect {
  return { type: 'DryRun', task: task.index, settling: task.deferral !== null };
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

/** Makes every dry-run that can be made now, in whichever wave, and then judges what they found. Null when none is left. */
export function nextDryRuns(context: StepContext, tasks: TaskState[]): NextStep | null {
  const { operation } = context;
  const effects: OperationEffect[] = [];
  for (const task of tasks) {
    if (isIn(task, 'unchecked') && unmetNeeds(operation, task).length === 0) effects.push(dryRunOf(task));
  }
  return effects.length > 0 ? perform(effects) : judgeChecked(context, tasks);
}

/** Refusals are judged last, since what could cure one depends on the verdicts on all the rest. */
function judgeChecked(context: StepContext, tasks: TaskState[]): NextStep | null {
  const checked = tasks.flatMap((task) =>
    task.stage.name === 'checked' ? { task, findings: task.stage.findings } : [],
  );
  const accepted = checked.filter(({ findings }) => !findings.refusal);
  const due = (accepted.length > 0 ? accepted : checked).slice(0, BATCH_SIZE);
  return due.length > 0
    ? record(...due.map(({ task, findings }) => judgeFindings({ ...context, task }, findings)))
    : null;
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
