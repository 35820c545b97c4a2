import { deletionsBeyond } from '../agreement.js';
import type { Decided } from '../decision.js';
import type { DocumentReader } from '../documents.js';
import { type DryRunRefusal, Findings, NextWrite } from '../events/findings.js';
import type { Draft } from '../events/index.js';
import { Failure, Observation } from '../events/values.js';
import { NO_MANIFESTS } from '../manifests.js';
import { isOn } from '../policy/options.js';
import { isHidden, judgeLeftover, type Removal } from '../pruning.js';
import { holdsOthers } from '../resource.js';
import { mayPassLater } from './cures.js';
import type { OperationInputs } from './inputs.js';
import { about, type OperationState } from './state.js';
import { isLastCheck, type TaskState } from './task.js';

export type DryRunVerdict = Decided<Draft<'DryRunPassed' | 'DryRunFailed' | 'DryRunDeferred' | 'PruneSkipped'>>;

export interface TaskContext {
  operation: OperationState;
  inputs: OperationInputs;
  documents: DocumentReader;
  task: TaskState;
}

/** What follows from a dry-run: a write, a delete, a later try or a failure. Prune, Force and Replace are decided here. */
export function judgeFindings(context: TaskContext, findings: Findings): DryRunVerdict {
  if (context.task.type === 'Prune') return judgePrune(context, findings);
  return judgeOccupant(context, findings) ?? judgeWrite(context, findings);
}

/** Whether the server's answer is all there is to it. Such a verdict is recorded at once, which spares most tasks an event. */
export function isPlainAnswer(context: TaskContext, findings: Findings): boolean {
  if (findings.refusal) return findings.refusal.reason === 'Conflict';
  return context.task.type !== 'Prune' && !judgeOccupant(context, findings) && !isForced(context, findings);
}

function judgePrune(context: TaskContext, findings: Findings): DryRunVerdict {
  const { operation, inputs, documents, task } = context;
  const { live, facts, next, refusal } = findings;
  const skipped = (why: string, untracked = false): DryRunVerdict => pruneSkipped(operation, task, why, untracked);

  if (isHidden(inputs.setup, task.resource)) return skipped('excluded, or not permitted by the project');
  if (refusal && !facts) return refused(context, refusal, findings);
  if (!live || !facts) return skipped('already gone', true);

  const leftover = judgeLeftover(inputs.setup, task.resource, facts, removalOf(operation, documents));
  if (!leftover) return skipped('not ours to delete', true);
  if (!inputs.sync.prune) return skipped('requires pruning');
  if (leftover.spared) return skipped(leftover.spared);
  if (!live.deleting && deletionsBeyond(inputs.agreed, [task.resource]).length > 0) {
    const message = 'it would be deleted, and is not among the deletions agreed to';
    return failed(context, { reason: 'NotPermitted', message, permanent: false });
  }
  if (facts.held) return releaseFirst(context, live);
  if (live.deleting) return passed(context, { live });
  if (refusal) return refused(context, refusal, findings);
  const { needsConfirmation } = leftover;
  return passed(context, { live, next: { method: 'Delete', note: next?.note, needsConfirmation } });
}

export function removalOf({ started, render }: OperationState, documents: DocumentReader): Removal {
  if (started.trigger === 'deletion') return { verb: 'Delete', rendered: NO_MANIFESTS };
  return { verb: 'Prune', rendered: render ? documents.read(render.manifests) : NO_MANIFESTS };
}

export function pruneSkipped(
  operation: OperationState,
  task: TaskState,
  why: string,
  untracked: boolean,
): DryRunVerdict {
  return { type: 'PruneSkipped', data: { ...about(operation, task), message: `ignored (${why})`, untracked } };
}

/** The verdict where the object that has the name settles it, whatever a dry-run of the write would say. */
export function judgeOccupant(context: TaskContext, findings: Findings): DryRunVerdict | null {
  const {
    inputs: { setup },
    task,
  } = context;
  const { live, facts } = findings;
  if (!live || !facts || task.type === 'Namespace') return null;
  if (facts.sharedWith !== undefined && isOn('FailOnSharedResource', setup.options)) {
    const { kind, name } = task.resource;
    const message = `Shared resource found: ${kind}/${name} is part of applications ${setup.instance} and ${facts.sharedWith}`;
    return failed(context, { reason: 'Shared', message, permanent: true });
  }
  if (task.type !== 'Hook') return null;
  if (facts.ofThisTask) return passed(context, { live });
  const isReplaced = task.deletePolicies?.includes('BeforeHookCreation') || live.deleting;
  if (!isReplaced || holdsOthers(task.resource)) return null;
  return facts.held ? releaseFirst(context, live) : replace(context, live, findings);
}

function isForced({ inputs: { sync }, task }: TaskContext, { facts }: Findings): boolean {
  if (!facts || holdsOthers(task.resource)) return false;
  const { apply, hook } = sync.syncStrategy ?? {};
  return Boolean(isOn('Force', task.options) || facts.Force || apply?.force || hook?.force);
}

/** Whether the write was refused for what it holds, so that a new object might be accepted in place of the present one. */
export function isRefusedUpdate({ live, refusal }: Findings): boolean {
  return Boolean(live) && (refusal?.reason === 'Immutable' || refusal?.reason === 'Invalid');
}

function judgeWrite(context: TaskContext, findings: Findings): DryRunVerdict {
  const {
    inputs: { setup },
    task,
  } = context;
  const { live, facts, differences = [], next, refusal } = findings;

  const isUnchanged = live && !refusal && differences.length === 0;
  if (isUnchanged && task.type === 'Apply' && isOn('ApplyOutOfSyncOnly', setup.options))
    return passed(context, { live });
  const replaces = isOn('Replace', setup.options, task.options) || facts?.Replace;
  if (live && isForced(context, findings) && (replaces || isRefusedUpdate(findings)))
    return replace(context, live, findings);
  if (refusal) return refused(context, refusal, findings);
  if (live && next?.purpose === 'Repair')
    return prepareFirst(context, live, 'the object has to be repaired first', next);
  return passed(context, findings);
}

/** Nothing is deleted to make room for a manifest that could not be created, or if it is not ours. */
function replace(context: TaskContext, live: Observation, { facts, creationRefusal }: Findings): DryRunVerdict {
  if (live.deleting) return prepareFirst(context, live, 'the object of this name is still being deleted');
  if (!facts?.marked) {
    const message =
      'it would have to be deleted and made again, but it does not bear the mark of this application; delete it yourself';
    return failed(context, { reason: 'Shared', message, permanent: true });
  }
  if (creationRefusal) return refused(context, creationRefusal, {});
  return prepareFirst(context, live, 'the object of this name has to be deleted first', {
    method: 'Delete',
    purpose: 'Replace',
  });
}

function refused(context: TaskContext, refusal: DryRunRefusal, findings: Findings): DryRunVerdict {
  const { operation, task } = context;
  if (isLastCheck(task) || !mayPassLater(context, refusal, findings)) return failed(context, refusal);
  return { type: 'DryRunDeferred', data: { ...about(operation, task), until: 'OwnApply', message: refusal.message } };
}

function failed({ operation, task }: TaskContext, { reason, message, field, code, permanent }: Failure): DryRunVerdict {
  return { type: 'DryRunFailed', data: { ...about(operation, task), reason, message, field, code, permanent } };
}

function passed({ operation, task }: TaskContext, { live = null, differences = [], next }: Findings): DryRunVerdict {
  return { type: 'DryRunPassed', data: { live, differences, next: next ?? null, ...about(operation, task) } };
}

function prepareFirst(
  { operation, task }: TaskContext,
  live: Observation,
  message: string,
  next?: NextWrite,
): DryRunVerdict {
  return { type: 'DryRunDeferred', data: { ...about(operation, task), until: 'Prepared', message, live, next } };
}

function releaseFirst(context: TaskContext, live: Observation): DryRunVerdict {
  return prepareFirst(context, live, 'an earlier sync left its finalizer on this hook', {
    method: 'Patch',
    purpose: 'ReleaseHook',
  });
}
