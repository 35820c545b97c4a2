import { setTimeout as sleep } from 'node:timers/promises';
import { assessCreation, type Assessment, type PreparedWrite } from '../../../infra/cluster/apply/assess.js';
import { deleteObject } from '../../../infra/cluster/apply/write.js';
import { FINALIZERS } from '../../../domain/annotations.js';
import { directivesOf } from '../../../domain/directives.js';
import type { Draft } from '../../../domain/events/index.js';
import type { NextWrite } from '../../../domain/events/syncing.js';
import type { Failure } from '../../../domain/events/values.js';
import { NO_MANIFESTS } from '../../../domain/manifests.js';
import { followsTheStart } from '../../../domain/operation/state.js';
import type { TaskState } from '../../../domain/operation/task.js';
import { markOf } from '../../../domain/policy/tracking.js';
import { isHidden } from '../../../domain/pruning.js';
import { holdsOthers, isCrd, isNamespace, type KubeObject } from '../../../domain/resource.js';
import { trackerOf } from '../../../domain/setup.js';
import { assessTask, desiredFor, isThisRun } from './assess-task.js';
import { isOn } from './desired.js';
import type { CachedComparison } from './comparison-cache.js';
import { clusterOf, failureOf, firstDifferences, forRecord } from './job.js';
import { checkPruneGuards } from './prune-guards.js';
import { aboutTask, observe, readObject, type TaskJob } from './task-job.js';

/** The API server takes a moment to honour a new Role, schema or webhook, and a busy one far longer to serve a large new CRD. */
const SETTLING_MS = { leastPause: 100, usual: 5_000, newKind: 90_000 };

/** The request that each passed dry-run stands for. A successor has none, and works it out again. */
export const preparedWrites = new WeakMap<TaskState, PreparedWrite>();

type Outcome = Draft<'DryRunPassed' | 'DryRunFailed' | 'DryRunDeferred' | 'PruneSkipped'>;

export async function dryRunTask(
  job: TaskJob,
  { final, settling }: { final: boolean; settling: boolean },
): Promise<Outcome> {
  const startedAt = performance.now();
  for (;;) {
    const outcome = await (job.task.type === 'Prune' ? checkPrune(job) : checkWrite(job)).catch((error: unknown) =>
      failed(job, failureOf(error)),
    );
    if (outcome.type !== 'DryRunFailed') return outcome;
    const { reason, message } = outcome.data;
    const skipsMissing = isOn('SkipDryRunOnMissingResource', job.setup.options, job.task.options);
    if (!final && (reason === 'WebhookUnreachable' || (reason === 'KindMissing' && skipsMissing))) {
      return { type: 'DryRunDeferred', data: { ...aboutTask(job), until: 'OwnApply', message } };
    }
    const waitedMs = performance.now() - startedAt;
    if (!settling || waitedMs >= patienceMs(job, outcome.data)) return outcome;
    await sleep(SETTLING_MS.leastPause + waitedMs / 10);
  }
}

function neededTasks({ task, operation }: TaskJob): TaskState[] {
  return (task.needs ?? []).flatMap((index) => operation.attempt.tasks[index] ?? []);
}

function wasWritten({ stage }: TaskState, action: 'created' | 'configured'): boolean {
  return stage.name === 'written' ? stage.action === action : stage.name === 'finished' && action === 'created';
}

function patienceMs(job: TaskJob, failure: Failure): number {
  const { group, kind } = job.task.resource;
  const isDefinedHere = neededTasks(job).some(({ resource }) => isCrd(resource));
  if (failure.reason === 'KindMissing' && isDefinedHere && !clusterOf(job).discovery.known(group, kind))
    return SETTLING_MS.newKind;
  return maySettle(job, failure) ? SETTLING_MS.usual : 0;
}

function maySettle(job: TaskJob, { reason }: Failure): boolean {
  if (reason === 'KindMissing' || reason === 'WebhookUnreachable' || reason === 'NamespaceMissing') return true;
  return neededTasks(job).some((needed) =>
    isCrd(needed.resource)
      ? wasWritten(needed, 'configured')
      : !isNamespace(needed.resource) && wasWritten(needed, 'created'),
  );
}

function failed(job: TaskJob, failure: Failure): Outcome {
  return { type: 'DryRunFailed', data: { ...aboutTask(job), ...forRecord(failure) } };
}

async function passed(
  job: TaskJob,
  live: KubeObject | null,
  next: NextWrite | null,
  differences: string[] = [],
): Promise<Outcome> {
  return {
    type: 'DryRunPassed',
    data: {
      live: await observe(job, live),
      differences: live ? firstDifferences(differences) : [],
      next,
      ...aboutTask(job),
    },
  };
}

async function prepareFirst(job: TaskJob, live: KubeObject, message: string, next?: NextWrite): Promise<Outcome> {
  return {
    type: 'DryRunDeferred',
    data: { ...aboutTask(job), until: 'Prepared', message, live: await observe(job, live), next },
  };
}

function releaseFirst(job: TaskJob, live: KubeObject): Promise<Outcome> | null {
  if (!live.metadata.finalizers?.includes(FINALIZERS.hook)) return null;
  return prepareFirst(job, live, 'an earlier sync left its finalizer on this hook', {
    method: 'Patch',
    purpose: 'ReleaseHook',
  });
}

async function checkWrite(job: TaskJob): Promise<Outcome> {
  const { task, setup } = job;
  // A namespace that this attempt has just created is empty. If it is not, the create-only dry-run says so, and we read.
  const isInNewNamespace =
    task.rereads === 0 &&
    neededTasks(job).some((needed) => isNamespace(needed.resource) && wasWritten(needed, 'created'));
  const found: CachedComparison | undefined = isInNewNamespace ? { live: null } : findingFor(job);
  const live = found ? found.live : await readObject(job);

  if (live && task.type !== 'Namespace') {
    const mark = markOf(live, trackerOf(setup));
    if (mark.owner === 'other' && isOn('FailOnSharedResource', setup.options)) {
      const message = `Shared resource found: ${live.kind}/${task.resource.name} is part of applications ${setup.instance} and ${mark.instance}`;
      return failed(job, { reason: 'Shared', message, permanent: true });
    }
    const outcome = task.type === 'Hook' ? await checkExistingHook(job, live) : null;
    if (outcome) return outcome;
  }
  return conclude(job, live, found?.assessment ?? (await assessTask(job, live)));
}

/** A comparison speaks for no other user, and for no time after something that the task needs was written. */
function findingFor({ comparisons, task, operation, impersonate }: TaskJob): CachedComparison | undefined {
  const { plan } = operation.attempt;
  const found = plan ? comparisons?.take(task, plan.basis) : undefined;
  const isFirstLook = followsTheStart(operation.attempt) && task.deferral === null && task.type !== 'Hook';
  return isFirstLook && !impersonate ? found : undefined;
}

function checkExistingHook(job: TaskJob, live: KubeObject): Promise<Outcome> | null {
  if (isThisRun(job, live)) return passed(job, live, null);
  const isReplaced = job.task.deletePolicies?.includes('BeforeHookCreation') || live.metadata.deletionTimestamp;
  return isReplaced && !holdsOthers(job.task.resource) ? (releaseFirst(job, live) ?? replace(job, live)) : null;
}

async function conclude(job: TaskJob, read: KubeObject | null, assessment: Assessment): Promise<Outcome> {
  const { task, setup, sync } = job;
  const liveOptions = read ? directivesOf(read).options : [];
  const isForced =
    isOn('Force', task.options, liveOptions) || sync.syncStrategy?.apply?.force || sync.syncStrategy?.hook?.force;
  const mayRecreate = read && isForced && !holdsOthers(task.resource);
  const isUnchanged = read && assessment.outcome !== 'failed' && assessment.differences.length === 0;
  if (isUnchanged && task.type === 'Apply' && isOn('ApplyOutOfSyncOnly', setup.options)) return passed(job, read, null);

  const isRefused = assessment.outcome === 'failed' && ['Immutable', 'Invalid'].includes(assessment.failure.reason);
  if (mayRecreate && (isRefused || isOn('Replace', setup.options, task.options, liveOptions)))
    return replace(job, read);
  if (assessment.outcome === 'failed') return failed(job, assessment.failure);

  const { write, differences } = assessment;
  if (write) preparedWrites.set(task, write);
  const next = write && { method: write.method, purpose: write.purpose, note: write.note };
  // The status may have moved on between the read and the dry-run, and then the write is fenced with the later version.
  const status = assessment.outcome === 'passed' ? assessment.predicted.status : read?.status;
  const live =
    read && write?.precondition && write.precondition.resourceVersion !== read.metadata.resourceVersion
      ? { ...read, status, metadata: { ...read.metadata, ...write.precondition } }
      : read;
  if (assessment.outcome === 'needs-repair' && live && next)
    return prepareFirst(job, live, 'the object has to be repaired first', next);
  return passed(job, live, next, differences);
}

/** Nothing is deleted to make room for a manifest that could not be created, or if it is not ours. */
async function replace(job: TaskJob, live: KubeObject): Promise<Outcome> {
  if (live.metadata.deletionTimestamp) return prepareFirst(job, live, 'the object of this name is still being deleted');
  if (markOf(live, trackerOf(job.setup)).owner !== 'ours') {
    const message =
      'it would have to be deleted and made again, but it does not bear the mark of this application; delete it yourself';
    return failed(job, { reason: 'Shared', message, permanent: true });
  }
  const { desired, options } = await desiredFor(job, null);
  const failure = await assessCreation(clusterOf(job), desired, options);
  if (failure) return failed(job, failure);
  return prepareFirst(job, live, 'the object of this name has to be deleted first', {
    method: 'Delete',
    purpose: 'Replace',
  });
}

async function checkPrune(job: TaskJob): Promise<Outcome> {
  const { task, setup, sync, operation, recorder, impersonate } = job;
  const skip = (why: string, untracked: boolean): Outcome => ({
    type: 'PruneSkipped',
    data: { ...aboutTask(job), message: `ignored (${why})`, untracked },
  });
  if (isHidden(setup, task.resource)) return skip('excluded, or not permitted by the project', false);
  const live = await readObject(job);
  if (!live) return skip('already gone', true);

  const isDeletion = operation.started.trigger === 'deletion';
  const rendered = isDeletion || !operation.render ? NO_MANIFESTS : recorder.documents.read(operation.render.manifests);
  const leftover = await checkPruneGuards(job, live, isDeletion ? 'Delete' : 'Prune', rendered);
  if (!leftover) return skip('not ours to delete', true);
  if (!sync.prune) return skip('requires pruning', false);
  if (leftover.spared) return skip(leftover.spared, false);
  const release = releaseFirst(job, live);
  if (release) return release;
  if (live.metadata.deletionTimestamp) return passed(job, live, null);

  const { uid = '', resourceVersion = '' } = live.metadata;
  const propagation = operation.attempt.plan?.propagation ?? 'Foreground';
  const result = await deleteObject(clusterOf(job), task.resource, {
    precondition: { uid, resourceVersion },
    propagation,
    impersonate,
    dryRun: true,
  });
  return result.ok
    ? passed(job, live, { method: 'Delete', needsConfirmation: leftover.needsConfirmation })
    : failed(job, result.failure);
}
