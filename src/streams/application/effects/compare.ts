import pLimit from 'p-limit';
import type { Digest } from '../../../domain/documents.js';
import type { Assessment } from '../../../infra/cluster/apply/assess.js';
import { RequestFailedError } from '../../../infra/cluster/failures.js';
import { isLaterPolicy, manifestOf, type ResourceRow } from '../../../domain/application/resource-status.js';
import { directivesOf } from '../../../domain/directives.js';
import type { ManifestEntry, ManifestIndex } from '../../../domain/manifests.js';
import { resourceViolation } from '../../../domain/policy/project.js';
import { markOf } from '../../../domain/policy/tracking.js';
import { isHidden } from '../../../domain/pruning.js';
import type { ComparedResource } from '../../../domain/records.js';
import { type KubeObject, namespaceRef } from '../../../domain/resource.js';
import { trackerOf } from '../../../domain/setup.js';
import { JqExpressionError } from '../../../infra/cluster/ignore/jq-paths.js';
import { isSealed } from '../../store/vault.js';
import { applyOptionsOf, desiredObject, dryRun, hasIgnoreRules, Manifests } from './desired.js';
import { clusterOf, failureOf, firstDifferences, forRecord, type Job } from './job.js';
import { checkPruneGuards } from './prune-guards.js';
import { withLiveRandomValues } from './random-values.js';

const PARALLEL_COMPARISONS = 16;
const MOST_CONFLICTS = 3;

/** The objects themselves are for a preview. They hold Secret values, and must be masked before they go anywhere. */
export interface Comparison {
  result: ComparedResource;
  live?: KubeObject | null;
  predicted?: KubeObject;
}

type Finding = Omit<Comparison, 'result'> & { result: Omit<ComparedResource, 'resource' | 'version' | 'manifest'> };

/** Has the cluster judge each row. One resource's failure is its own result, and hides nothing about the others. */
export async function compareRows<T>(
  job: Job,
  index: ManifestIndex,
  rows: ResourceRow[],
  keep: (comparison: Comparison, row: ResourceRow) => T | Promise<T>,
): Promise<T[]> {
  const [manifests, absentNamespace] = await Promise.all([
    Manifests.load(
      job,
      rows.flatMap(({ entry }) => entry ?? []),
    ),
    findAbsentNamespace(job, rows),
  ]);
  return pLimit(PARALLEL_COMPARISONS).map(rows, async (row) => {
    const { resource, version, entry } = row;
    const read = async (): Promise<KubeObject | null> => {
      const live = resource.namespace === absentNamespace ? null : await clusterOf(job).get(resource, { version });
      return live && job.ownObjectsOnly && markOf(live, trackerOf(job.setup)).owner !== 'ours' ? null : live;
    };
    const finding = await (
      entry ? compareRendered(job, row, entry, manifests, read) : compareLeftover(job, row, index, read)
    ).catch((error: unknown): Finding => ({ result: { status: 'Unknown', failure: failureOf(error) } }));
    return keep({ ...finding, result: { resource, version, manifest: manifestOf(row), ...finding.result } }, row);
  });
}

/** Compares an object with a manifest that is no longer the target. Null if that manifest's Secret values are no longer kept. */
export async function compareWithDeployed(
  job: Job,
  row: ResourceRow,
  manifest: Digest<KubeObject>,
  live: KubeObject,
): Promise<Comparison | null> {
  const { resource, version } = row;
  const { documents } = job.recorder;
  await documents.load([manifest]);
  const recorded = documents.find(manifest);
  if (!recorded) return null;
  const entry: ManifestEntry = {
    resource,
    version,
    manifest,
    sealed: isSealed(recorded) || undefined,
    ...directivesOf(recorded),
  };
  try {
    const manifests = await Manifests.load(job, [entry]);
    const finding = await compareRendered({ ...job, comparisons: undefined }, row, entry, manifests, () =>
      Promise.resolve(live),
    );
    return finding.result.failure ? null : { ...finding, result: { resource, version, manifest, ...finding.result } };
  } catch (error) {
    if (error instanceof RequestFailedError || error instanceof JqExpressionError) return null;
    throw error;
  }
}

/** A new application's namespace is often missing, and then one read answers for all that would be in it. */
async function findAbsentNamespace(job: Job, rows: ResourceRow[]): Promise<string | null> {
  const { destinationNamespace: namespace } = job.setup;
  const unread = rows.filter(
    ({ resource, tracked }) => resource.namespace === namespace && tracked?.live === undefined,
  );
  if (namespace === '' || unread.length < 2) return null;
  try {
    if (await clusterOf(job).get(namespaceRef(namespace))) return null;
    job.comparisons?.keepAbsent(namespaceRef(namespace));
    return namespace;
  } catch (error) {
    if (error instanceof RequestFailedError) return null;
    throw error;
  }
}

async function compareRendered(
  job: Job,
  row: ResourceRow,
  entry: ManifestEntry,
  manifests: Manifests,
  read: () => Promise<KubeObject | null>,
): Promise<Finding> {
  const { deps, setup } = job;
  const violation = resourceViolation(setup.project, setup.cluster, entry.resource);
  if (violation)
    return {
      result: { status: 'OutOfSync', failure: { reason: 'NotPermitted', message: violation, permanent: true } },
    };

  const manifest = manifests.placed(entry);
  for (let conflicts = 0; ; conflicts++) {
    const live = await read();
    if (!live) {
      job.comparisons?.keepAbsent(entry.resource);
      return {
        result: { status: 'OutOfSync', live },
        live,
        predicted: await desiredObject(job, entry, manifest, null),
      };
    }
    const assessment = await assessDifference(job, entry, manifest, live);
    const failure = assessment.outcome === 'failed' ? forRecord(assessment.failure) : undefined;
    if (failure?.reason === 'Conflict' && conflicts < MOST_CONFLICTS) continue;

    const observation = await deps.inspector.observe(live, setup.settings);
    const differences = assessment.outcome === 'failed' ? [] : assessment.differences;
    const matches = failure ? isLaterPolicy(row, observation.digest) : differences.length === 0;
    const isNoJudgement = failure && ['Conflict', 'Throttled', 'ServerError'].includes(failure.reason);
    const mark = markOf(live, trackerOf(setup));
    const result: Finding['result'] = {
      status: matches ? 'Synced' : isNoJudgement ? 'Unknown' : 'OutOfSync',
      live: observation,
      marked: mark.owner === 'ours' || undefined,
      keepsLiveValues: (await withLiveRandomValues(job, entry, manifest, live)) !== manifest || undefined,
      sharedWith: mark.owner === 'other' ? mark.instance : undefined,
      differences: differences.length > 0 ? firstDifferences(differences) : undefined,
      failure,
    };
    return { result, live, predicted: assessment.outcome === 'passed' ? assessment.predicted : undefined };
  }
}

async function assessDifference(
  job: Job,
  entry: ManifestEntry,
  manifest: KubeObject,
  live: KubeObject,
): Promise<Assessment> {
  const options = applyOptionsOf(job.setup, entry, live);
  const first = await dryRun(job, entry, await desiredObject(job, entry, manifest, live), live, options);
  job.comparisons?.keepDryRun(entry, live, first);
  if (first.outcome !== 'failed' || !(options.replace || hasIgnoreRules(job.setup, entry.resource))) return first;
  // A replace of an unchanged Job is refused, and so is a change to an immutable field that is ignored. Neither is a difference.
  const second = await dryRun(job, entry, await desiredObject(job, entry, manifest, live, true), live, {
    ...options,
    replace: false,
  });
  return second.outcome === 'failed' ? first : second;
}

async function compareLeftover(
  job: Job,
  { resource, tracked }: ResourceRow,
  index: ManifestIndex,
  read: () => Promise<KubeObject | null>,
): Promise<Finding> {
  if (!tracked?.owned) return { result: { status: 'Untracked' } };
  if (isHidden(job.setup, resource)) return { result: { status: 'Hidden' } };
  const live = await read();
  const observation = await job.deps.inspector.observe(live, job.setup.settings);
  const leftover = live && (await checkPruneGuards(job, live, 'Prune', index));
  if (!live || !leftover) return { result: { status: 'Untracked', live: observation } };
  const hook = directivesOf(live).hook ? true : undefined;
  return { result: { status: 'OutOfSync', live: observation, leftover, hook }, live };
}
