import type { Health } from '../../../domain/events/values.js';
import { listAt, textAt, valueAt } from '../../../lib/json.js';
import type { KubeObject } from '../../../domain/resource.js';
import {
  degraded,
  explanation,
  findCondition,
  healthy,
  isOlderGeneration,
  NOT_OBSERVED,
  numberAt,
  progressing,
  statusCount,
  suspended,
} from './status.js';

export function deploymentHealth(deployment: KubeObject): Health {
  if (valueAt(deployment, 'spec', 'paused') === true) return suspended('Deployment is paused');
  if (isUnobserved(deployment)) return NOT_OBSERVED;
  if (findCondition(deployment, 'Progressing')?.reason === 'ProgressDeadlineExceeded') {
    return degraded(`Deployment "${deployment.metadata.name}" exceeded its progress deadline`);
  }
  const updated = statusCount(deployment, 'updatedReplicas');
  const old = statusCount(deployment, 'replicas') - updated;
  return (
    shortfall(updated, wantedReplicas(deployment), 'new replicas have been updated') ??
    (old > 0 ? waitingForRollout(`${old} old replicas are pending termination`) : null) ??
    shortfall(statusCount(deployment, 'availableReplicas'), updated, 'updated replicas are available') ??
    healthy()
  );
}

export function statefulSetHealth(set: KubeObject): Health {
  if (isUnobserved(set)) return NOT_OBSERVED;
  const wanted = wantedReplicas(set);
  const unready = shortfall(statusCount(set, 'readyReplicas'), wanted, 'pods are ready');
  if (unready) return unready;
  if (updatesOnDelete(set)) return healthy();
  const partition = numberAt(set, 'spec', 'updateStrategy', 'rollingUpdate', 'partition');
  if (partition !== undefined) {
    return shortfall(statusCount(set, 'updatedReplicas'), wanted - partition, 'pods have been updated') ?? healthy();
  }
  const isRolledOut = textAt(set, 'status', 'updateRevision') === textAt(set, 'status', 'currentRevision');
  return isRolledOut ? healthy() : waitingForRollout('some pods are at an older revision');
}

export function daemonSetHealth(set: KubeObject): Health {
  if (isUnobserved(set)) return NOT_OBSERVED;
  if (updatesOnDelete(set)) return healthy();
  const wanted = statusCount(set, 'desiredNumberScheduled');
  return (
    shortfall(statusCount(set, 'updatedNumberScheduled'), wanted, 'pods have been updated') ??
    shortfall(statusCount(set, 'numberAvailable'), wanted, 'updated pods are available') ??
    healthy()
  );
}

export function replicaSetHealth(set: KubeObject): Health {
  if (isUnobserved(set)) return NOT_OBSERVED;
  const failure = findCondition(set, 'ReplicaFailure', 'True');
  if (failure) return degraded(explanation(failure));
  return shortfall(statusCount(set, 'availableReplicas'), wantedReplicas(set), 'replicas are available') ?? healthy();
}

export function jobHealth(job: KubeObject): Health {
  const failure = findCondition(job, 'Failed', 'True');
  if (failure) return degraded(explanation(failure));
  if (findCondition(job, 'Complete', 'True')) return healthy();
  return findCondition(job, 'Suspended', 'True') ? suspended('Job is suspended') : progressing();
}

export function cronJobHealth(cronJob: KubeObject): Health {
  if (valueAt(cronJob, 'spec', 'suspend') === true) return healthy('CronJob is suspended');
  if (!cronJob.status) return progressing('Waiting for the status of the CronJob');
  const time = (field: string): number => Date.parse(textAt(cronJob, 'status', field) ?? '');
  const isIdle = listAt(cronJob, 'status', 'active').length === 0;
  const lastRunFailed = isIdle && time('lastSuccessfulTime') < time('lastScheduleTime');
  return lastRunFailed ? degraded('The last run of the CronJob did not succeed') : healthy();
}

/** These controllers always report a generation, so none means that they have not seen the object yet. */
function isUnobserved(workload: KubeObject): boolean {
  return isOlderGeneration(statusCount(workload, 'observedGeneration'), workload);
}

function wantedReplicas(workload: KubeObject): number {
  return numberAt(workload, 'spec', 'replicas') ?? 1;
}

function updatesOnDelete(workload: KubeObject): boolean {
  return textAt(workload, 'spec', 'updateStrategy', 'type') === 'OnDelete';
}

function shortfall(count: number, wanted: number, what: string): Health | null {
  return count < wanted ? waitingForRollout(`${count} of ${wanted} ${what}`) : null;
}

function waitingForRollout(detail: string): Health {
  return progressing(`Waiting for rollout to finish: ${detail}`);
}
