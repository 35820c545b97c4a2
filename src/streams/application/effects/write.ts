import type { PreparedWrite } from '../../../infra/cluster/apply/assess.js';
import {
  conflict,
  deleteObject,
  patchMetadata,
  sendWrite,
  type WriteResult,
} from '../../../infra/cluster/apply/write.js';
import { ClusterUnreachableError } from '../../../infra/cluster/client.js';
import { ANNOTATIONS, FINALIZERS } from '../../../domain/annotations.js';
import type { Draft } from '../../../domain/events/index.js';
import type { Failure } from '../../../domain/events/values.js';
import { type JsonObject, sameJson } from '../../../lib/json.js';
import type { IntentEvent } from '../../../domain/operation/task.js';
import type { KubeObject } from '../../../domain/resource.js';
import { assessTask, isThisRun } from './assess-task.js';
import { preparedWrites } from './dry-run.js';
import { clusterOf, failureOf, forRecord } from './job.js';
import { aboutTask, observe, readObject, type TaskJob } from './task-job.js';

const FAILED = {
  NamespaceApplyStarted: 'NamespaceApplyFailed',
  ApplyStarted: 'ApplyFailed',
  PruneStarted: 'PruneFailed',
} as const;

function intentOf({ task }: TaskJob): IntentEvent {
  if (!task.intent) throw new Error('no write is made without its intent on record');
  return task.intent;
}

/** Sends the one request that the intent allows. If no answer comes, it throws, and the intent stays open. */
export async function writeTask(job: TaskJob): Promise<Draft> {
  const result = await send(job, intentOf(job)).catch((error: unknown): WriteResult => ({
    ok: false,
    failure: failureOf(error),
  }));
  return result.ok ? succeeded(job, result.object) : failed(job, result.failure);
}

async function send(job: TaskJob, intent: IntentEvent): Promise<WriteResult> {
  const { task, impersonate } = job;
  const { auditId, precondition, purpose } = intent.data;
  const cluster = clusterOf(job);
  const stale: WriteResult = { ok: false, failure: conflict() };

  await job.recorder.confirmFence();
  if (intent.type === 'PruneStarted') {
    const { propagation } = intent.data;
    return precondition
      ? deleteObject(cluster, task.resource, { precondition, propagation, auditId, impersonate })
      : stale;
  }
  if (purpose === 'Fence' || purpose === 'ReleaseHook') {
    const metadata: JsonObject =
      purpose === 'Fence'
        ? { annotations: { [ANNOTATIONS.fenced]: auditId } }
        : { finalizers: (await readObject(job))?.metadata.finalizers?.filter((name) => name !== FINALIZERS.hook) };
    return precondition
      ? patchMetadata(cluster, task.resource, { precondition, metadata, auditId, impersonate })
      : stale;
  }
  const write = preparedWrites.get(task) ?? (await prepareAgain(job));
  preparedWrites.delete(task);
  const isAsAnnounced =
    write?.method === intent.data.method && write.purpose === purpose && sameJson(write.precondition, precondition);
  if (!isAsAnnounced) return stale;
  // Nothing in the cluster can fence a create: the object may have come and gone since. So this is asked at the last moment.
  await job.recorder.confirmFence();
  return sendWrite(cluster, task.resource, write, auditId);
}

/** For a write whose dry-run another worker made. */
async function prepareAgain(job: TaskJob): Promise<PreparedWrite | null> {
  const assessment = await assessTask(job, await readObject(job));
  return assessment.outcome === 'failed' ? null : assessment.write;
}

/** Closes an intent whose answer was lost, by looking at the object. */
export async function recoverTask(job: TaskJob, orGiveUp: boolean): Promise<Draft> {
  const unknown = (message: string): Draft => failed(job, { reason: 'Unknown', message, permanent: false });
  try {
    const live = await readObject(job);
    if (await hasLanded(job, intentOf(job), live)) return await succeeded(job, live, true);
    return unknown('no answer to the write was seen, and the object does not show it');
  } catch (error) {
    const reason = error instanceof ClusterUnreachableError && orGiveUp ? error.message : failureOf(error).message;
    return unknown(`no answer to the write was seen, and the object cannot be read: ${reason}`);
  }
}

async function hasLanded(job: TaskJob, { type, data }: IntentEvent, live: KubeObject | null): Promise<boolean> {
  const { precondition, purpose, auditId } = data;
  const isAnother = precondition !== null && live?.metadata.uid !== precondition.uid;
  if (type === 'PruneStarted') return isAnother || live?.metadata.deletionTimestamp !== undefined;
  if (purpose === 'ReleaseHook') return isAnother || !live?.metadata.finalizers?.includes(FINALIZERS.hook);
  if (!live || isAnother || live.metadata.resourceVersion === precondition?.resourceVersion) return false;
  if (purpose) return purpose === 'Fence' && live.metadata.annotations?.[ANNOTATIONS.fenced] === auditId;
  if (job.task.type === 'Hook') return isThisRun(job, live);
  const assessment = await assessTask(job, live);
  return assessment.outcome === 'passed' && assessment.differences.length === 0;
}

async function succeeded(job: TaskJob, object: KubeObject | null, inferred?: true): Promise<Draft> {
  const {
    type,
    data: { auditId, purpose, precondition },
  } = intentOf(job);
  const isAnother = precondition !== null && object?.metadata.uid !== precondition.uid;
  const data = { auditId, purpose, inferred, live: isAnother ? null : await observe(job, object), ...aboutTask(job) };
  if (type === 'PruneStarted') return { type: 'PruneSucceeded', data };
  if (type === 'ApplyStarted') return { type: 'ApplySucceeded', data: { created: precondition === null, ...data } };
  return { type: precondition === null ? 'NamespaceCreated' : 'NamespaceUpdated', data };
}

function failed(job: TaskJob, failure: Failure): Draft {
  const {
    type,
    data: { auditId, purpose },
  } = intentOf(job);
  return { type: FAILED[type], data: { ...aboutTask(job), auditId, purpose, ...forRecord(failure) } };
}
