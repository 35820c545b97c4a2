import { type DryRunRefusal, Findings } from '../events/findings.js';
import { FailureReason } from '../events/values.js';
import { isOn } from '../policy/options.js';
import { isApplication, namespaceRef, resourceKey } from '../resource.js';
import type { OperationInputs } from './inputs.js';
import { follows } from './rules.js';
import type { OperationState } from './state.js';
import { isIn, type TaskState } from './task.js';

/** The kinds of step that can change what the server says to a later write. */
type Cure = 'hook' | 'prune' | 'earlierWave' | 'childApplication' | 'sameWave';

const INSTALLERS: Cure[] = ['hook', 'earlierWave', 'childApplication'];

/** A reason that is not listed lies in the manifest itself, or is our own finding. */
const CURES: Partial<Record<FailureReason, Cure[]>> = {
  Immutable: ['hook'],
  NamespaceMissing: INSTALLERS,
  NamespaceTerminating: INSTALLERS,
  KindMissing: INSTALLERS,
  ServerError: INSTALLERS,
  Forbidden: [...INSTALLERS, 'prune'],
  Denied: [...INSTALLERS, 'prune'],
};

/** The API groups whose schemas no step of a sync can change. */
const BUILT_IN_GROUP =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

/** Whether a refused dry-run is worth making again at the task's own turn. If not, the sync stops before its first write. */
export function mayPassLater(
  { operation, inputs, task }: { operation: OperationState; inputs: OperationInputs; task: TaskState },
  refusal: DryRunRefusal,
  findings: Findings,
): boolean {
  if (follows(operation, 'refusalsAwaitCures') && goesWithItsNamespace(operation, task)) return false;
  if (refusal.reason === 'WebhookUnreachable') return true;
  if (refusal.reason === 'KindMissing' && isOn('SkipDryRunOnMissingResource', inputs.setup.options, task.options))
    return true;
  if (!follows(operation, 'refusalsAwaitCures') || operation.attempt.failure) return false;

  const cures = curesFor(task, refusal, findings);
  return operation.attempt.tasks.some(
    (other) =>
      other !== task && other.step >= operation.attempt.step && cures.some((cure) => actsAs(cure, other, task)),
  );
}

/** While a refused delete waited, the prune of its Namespace would carry it out all the same. */
function goesWithItsNamespace({ attempt }: OperationState, { type, resource }: TaskState): boolean {
  const tasks = attempt.tasksByKey.get(resourceKey(namespaceRef(resource.namespace))) ?? [];
  return type === 'Prune' && tasks.some((task) => task.type === 'Prune' && !isIn(task, 'skipped'));
}

function curesFor(
  { resource }: TaskState,
  { reason, taken }: DryRunRefusal,
  { live, creationRefusal }: Findings,
): Cure[] {
  if (taken) return [...INSTALLERS, 'prune', 'sameWave'];
  if (reason !== 'Invalid' && creationRefusal?.reason !== 'Invalid') return CURES[reason] ?? [];
  if (!BUILT_IN_GROUP.test(resource.group)) return ['hook', 'childApplication'];
  // The manifest is sound, and only does not fit the present object. A hook may delete that.
  return live && (creationRefusal?.reason !== 'Invalid' || creationRefusal.taken) ? ['hook'] : [];
}

function actsAs(cure: Cure, other: TaskState, task: TaskState): boolean {
  if (other.step > task.step || isIn(other, 'skipped', 'failed')) return false;
  const isEarlier = other.step < task.step;
  switch (cure) {
    case 'hook':
      return other.type === 'Hook' && isEarlier;
    case 'prune':
      return other.type === 'Prune' && (isEarlier || task.type !== 'Prune');
    case 'childApplication':
      return other.type === 'Apply' && isApplication(other.resource);
    case 'earlierWave':
      return other.type === 'Apply' && isEarlier && (changesSomething(other) || isComingUp(other));
    case 'sameWave':
      return other.resource.kind === task.resource.kind && Boolean(other.live) && changesSomething(other);
  }
}

function changesSomething({ stage }: TaskState): boolean {
  if (stage.name === 'ready') return stage.changes;
  return stage.name === 'written' ? stage.action !== 'unchanged' : stage.name !== 'settled';
}

function isComingUp({ live }: TaskState): boolean {
  return live?.behind === true || (live?.health?.status ?? 'Healthy') !== 'Healthy';
}
