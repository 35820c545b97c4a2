import { setTimeout as sleep } from 'node:timers/promises';
import { type Json, type KubeApi, KubeApiError } from './kube-api.js';

export type PodOutcome = 'ready' | 'succeeded' | { exitCode: number; message?: string };

/** Says what becomes of a pod that has not ended. Undefined leaves it as it is, and the rule is asked again. */
export type PodRule = (pod: Json) => PodOutcome | undefined;

/** The pods of Jobs and hooks succeed, and all others become ready. */
export const everythingWorks: PodRule = (pod) => (pod.spec.restartPolicy === 'Always' ? 'ready' : 'succeeded');

function statusFor(pod: Json, outcome: PodOutcome): Json {
  const now = new Date().toISOString();
  const ready = outcome === 'ready';
  const { exitCode, message } = typeof outcome === 'string' ? { exitCode: 0, message: undefined } : outcome;
  const reason = exitCode === 0 ? 'Completed' : 'Error';
  const state = ready
    ? { running: { startedAt: now } }
    : { terminated: { exitCode, reason, message, startedAt: now, finishedAt: now } };
  const endPhase = exitCode === 0 ? 'Succeeded' : 'Failed';
  return {
    phase: ready ? 'Running' : endPhase,
    startTime: pod.status.startTime ?? now,
    conditions: ['ContainersReady', 'Ready'].map((type) => ({
      type,
      status: ready ? 'True' : 'False',
      lastTransitionTime: now,
    })),
    containerStatuses: pod.spec.containers.map(({ name, image }: Json) => ({
      name,
      image,
      imageID: image,
      ready,
      started: ready,
      restartCount: 0,
      state,
    })),
  };
}

/** Writes the status that a kubelet would. The real controllers take it from there. */
export async function setPodOutcome(api: KubeApi, pod: Json, outcome: PodOutcome): Promise<void> {
  // The uid keeps the outcome off a newer pod of the same name.
  const patch = { metadata: { uid: pod.metadata.uid }, status: statusFor(pod, outcome) };
  await api.patch(pod, patch, { subresource: 'status', fieldManager: 'kubelet' });
}

export interface Kubelet {
  /** Stops it, and throws if its rule threw or the server rejected a status. */
  stop(): Promise<void>;
}

/** A pod that is gone or replaced, and an API server that is away, are for the next round. */
function ignorePassingFault(error: unknown): undefined {
  if (error instanceof KubeApiError && [400, 422].includes(error.status) && !error.message.includes('metadata.uid')) {
    throw error;
  }
  return undefined;
}

/** Stands in for the kubelet in one namespace, or in all. It runs no containers. */
export function startKubelet(api: KubeApi, options: { namespace?: string; rule?: PodRule } = {}): Kubelet {
  const { namespace, rule = everythingWorks } = options;
  const unfinished = { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
  let stopped = false;

  async function tend(): Promise<void> {
    while (!stopped) {
      const pods = await api.list({ apiVersion: 'v1', kind: 'Pod', namespace }, unfinished).catch(ignorePassingFault);
      for (const pod of pods ?? []) {
        const outcome = rule(pod);
        if (outcome === undefined || (outcome === 'ready' && pod.status.phase === 'Running')) continue;
        await setPodOutcome(api, pod, outcome).catch(ignorePassingFault);
      }
      await sleep(200);
    }
  }

  const failure = tend().catch((error: Error) => error);
  return {
    async stop() {
      stopped = true;
      const error = await failure;
      if (error) throw error;
    },
  };
}
