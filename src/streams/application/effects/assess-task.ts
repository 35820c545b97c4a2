import { type ApplyOptions, assess, type Assessment } from '../../../infra/cluster/apply/assess.js';
import { ANNOTATIONS, FINALIZERS, skipsDryRun } from '../../../domain/annotations.js';
import { fingerprint, isObject, textAt } from '../../../lib/json.js';
import { needsHookFinalizer } from '../../../domain/operation/task.js';
import { resourceViolation } from '../../../domain/policy/project.js';
import type { KubeObject } from '../../../domain/resource.js';
import { type ApplicationId, qualifiedName } from '../../../domain/streams.js';
import { applyOptionsOf, desiredObject, dryRun } from './desired.js';
import { removeInheritedKeys } from './inherited-keys.js';
import { clusterOf } from './job.js';
import type { TaskJob } from './task-job.js';

const LONGEST_MANAGER = 128;

function hookRunOf({ operation, task }: TaskJob): string {
  return `${operation.id}/${operation.attempt.number}/${task.index}`;
}

export function isThisRun(job: TaskJob, live: KubeObject | null): boolean {
  return live?.metadata.annotations?.[ANNOTATIONS.hookRun] === hookRunOf(job);
}

export async function desiredFor(
  job: TaskJob,
  live: KubeObject | null,
): Promise<{ desired: KubeObject; options: ApplyOptions }> {
  const { task, manifests, setup, impersonate } = job;
  const desired = await desiredObject(job, task, manifests.placed(task), live);
  return {
    desired: task.type === 'Hook' ? asHook(job, desired) : desired,
    options: applyOptionsOf(setup, task, live, impersonate),
  };
}

/** The finalizer keeps a hook that deletes itself, as a Job with a time to live does, until its result is on record. */
function asHook(job: TaskJob, object: KubeObject): KubeObject {
  const annotations = object.metadata.annotations ?? {};
  const finalizers = object.metadata.finalizers ?? [];
  // Metadata of the wrong type is left for the server to refuse.
  if (!isObject(annotations) || !Array.isArray(finalizers)) return object;
  const held = needsHookFinalizer(job.task) && { finalizers: [...finalizers, FINALIZERS.hook] };
  return {
    ...object,
    metadata: { ...object.metadata, ...held, annotations: { ...annotations, [ANNOTATIONS.hookRun]: hookRunOf(job) } },
  };
}

/** Finds the write that a task other than a prune calls for, and has the server dry-run it. */
export async function assessTask(job: TaskJob, live: KubeObject | null): Promise<Assessment> {
  if (job.task.type === 'Namespace') return assessNamespace(job, live);
  const { desired, options } = await desiredFor(job, live);
  return dryRun(job, job.task, desired, live, options);
}

/** Each application has its own, or two that share a namespace would erase each other's keys. */
function namespaceManager(id: ApplicationId): string {
  const manager = `synclog-namespace/${qualifiedName(id)}`;
  return manager.length > LONGEST_MANAGER
    ? `${manager.slice(0, LONGEST_MANAGER - 33)}-${fingerprint(manager)}`
    : manager;
}

async function assessNamespace(job: TaskJob, live: KubeObject | null): Promise<Assessment> {
  const { setup, task, operation, impersonate } = job;
  const wanted = operation.attempt.plan?.namespaceMetadata;
  if (live?.metadata.deletionTimestamp) {
    return {
      outcome: 'failed',
      failure: { reason: 'NamespaceTerminating', message: 'it is being deleted', permanent: false },
    };
  }
  if (live && !wanted) return { outcome: 'passed', differences: [], predicted: live, write: null };
  const violation = resourceViolation(setup.project, setup.cluster, task.resource);
  if (violation) return { outcome: 'failed', failure: { reason: 'NotPermitted', message: violation, permanent: true } };

  const metadata = { name: task.resource.name, labels: { ...wanted?.labels }, annotations: { ...wanted?.annotations } };
  // Where two applications disagree, the value that is there stays, so that it never flaps.
  for (const { field, key } of setup.context.contestedKeys) {
    const present = textAt(live?.metadata, field, key);
    if (present !== undefined && Object.hasOwn(metadata[field], key)) metadata[field][key] = present;
  }
  const options = {
    serverSide: true,
    validate: true,
    replace: false,
    migrateFrom: null,
    fieldManager: namespaceManager(setup.id),
    skipDryRun: skipsDryRun(setup.document),
    impersonate,
  };
  const cluster = clusterOf(job);
  const before = job.state.namespace.metadata;
  const repair = live && (await removeInheritedKeys(cluster, live, { before, wanted }, options));
  return repair ?? assess(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata }, live, options);
}
