import { Render } from '../../../domain/events/comparing.js';
import { ClusterUnreachableError } from '../../../infra/cluster/client.js';
import type { Cluster } from '../../../infra/cluster/cluster.js';
import { RequestFailedError } from '../../../infra/cluster/failures.js';
import { JqExpressionError } from '../../../infra/cluster/ignore/ignore-differences.js';
import type { ApplicationState } from '../../../domain/application/state.js';
import type { Draft } from '../../../domain/events/index.js';
import type { Failure } from '../../../domain/events/values.js';
import { withoutCredentials } from '../../../domain/repository-url.js';
import type { Setup } from '../../../domain/setup.js';
import { clip } from '../../../lib/text.js';
import type { EffectDeps } from './deps.js';
import type { Recorder } from '../../store/recorder.js';
import type { ComparisonCache } from './comparison-cache.js';

/** What an effect works with. An effect answers with events; it throws only if the cluster or our own store fails it. */
export interface Job {
  deps: EffectDeps;
  recorder: Recorder;
  state: ApplicationState;
  setup: Setup;
  comparisons?: ComparisonCache;
  /** Where the manifests come from, if not from the application's current render. */
  render?: Render | null;
  /** For a caller who may not sync: any other object counts as absent. */
  ownObjectsOnly?: boolean;
}

export function clusterOf({ deps, setup }: Job): Cluster {
  const cluster = deps.clusters.get(setup.cluster.server);
  if (!cluster) throw new ClusterUnreachableError(setup.cluster.server, 'it has no cluster Secret');
  return cluster;
}

/** Waits for all, so that nothing is in flight when the next decision is made. A cluster that gave no answer is one event, the last. */
export async function outcomesOf(job: Job, effects: Promise<Draft[]>[]): Promise<Draft[]> {
  const results = await Promise.allSettled(effects);
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason as unknown] : []));
  const outcomes = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  const unreachable = errors.find((error) => error instanceof ClusterUnreachableError);
  if (unreachable) {
    return [
      ...outcomes,
      { type: 'ClusterUnreachable', data: { cluster: job.setup.cluster.server, message: clip(unreachable.message) } },
    ];
  }
  // What did get an answer is recorded first. The fault comes up again in the next round, by itself.
  if (errors.length > 0 && outcomes.length === 0) throw errors[0];
  return outcomes;
}

/** The failure of one resource that an error stands for. Any other error is thrown on. */
export function failureOf(error: unknown): Failure {
  if (error instanceof RequestFailedError) return forRecord(error.failure);
  if (error instanceof JqExpressionError)
    return forRecord({ reason: 'Invalid', message: error.message, permanent: true });
  throw error;
}

export function forRecord(failure: Failure): Failure {
  return {
    ...failure,
    message: clip(withoutCredentials(failure.message), 2000),
    field: failure.field && clip(failure.field, 500),
  };
}

const MOST_DIFFERENCES = 20;

export function firstDifferences(paths: string[]): string[] {
  return paths.slice(0, MOST_DIFFERENCES).map((path) => clip(path, 300));
}
