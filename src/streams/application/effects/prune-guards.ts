import pLimit from 'p-limit';
import type { ApplicationState } from '../../../domain/application/state.js';
import { listAt, textAt } from '../../../lib/json.js';
import type { ManifestIndex } from '../../../domain/manifests.js';
import { createsNamespace } from '../../../domain/namespace-metadata.js';
import { isHidden, judgeLeftover, type Removal } from '../../../domain/pruning.js';
import type { Leftover } from '../../../domain/records.js';
import { isNamespace, type KubeObject, refOf } from '../../../domain/resource.js';
import { qualifiedName } from '../../../domain/streams.js';
import { clusterOf, type Job } from './job.js';

const PARALLEL_READS = 16;

/** `judgeLeftover`, with what it needs to know of a Namespace's contents. */
export async function checkPruneGuards(
  job: Job,
  live: KubeObject,
  verb: Removal['verb'],
  rendered: ManifestIndex,
): Promise<Leftover | null> {
  const resource = refOf(live);
  if (!isNamespace(resource)) return judgeLeftover(job.setup, live, { verb, rendered });
  const [isUsedByOthers, members] = await Promise.all([
    hasOtherUsers(job, resource.name),
    membersOf(job, resource.name, { verb, rendered }),
  ]);
  return judgeLeftover(job.setup, live, { verb, rendered, isUsedByOthers, members });
}

/** Reads the whole inventory in a namespace, since a selective sync or a later wave may leave a member out of sight. */
async function membersOf(job: Job, namespace: string, removal: Removal): Promise<Leftover[]> {
  const { state, setup } = job;
  const inside = Object.values(state.clusters[setup.cluster.server] ?? {}).filter(
    ({ resource, owned, hook }) => owned && !hook && resource.namespace === namespace,
  );
  const judged = await pLimit(PARALLEL_READS).map(inside, async ({ resource, version }) => {
    if (isHidden(setup, resource)) return { spared: 'it may not be read' };
    const live = await clusterOf(job).get(resource, { version });
    return live && judgeLeftover(setup, live, removal);
  });
  return judged.filter((member) => member !== null);
}

async function hasOtherUsers({ runtime, setup }: Job, namespace: string): Promise<boolean> {
  const { server } = setup.cluster;
  await runtime.applications.catchUp();
  const others = runtime.applications.all().filter(({ id }) => qualifiedName(id) !== qualifiedName(setup.id));
  const documents = runtime.documents.open();
  await documents.load(others.map(({ observed }) => observed?.application));

  const creates = ({ observed, context }: ApplicationState): boolean => {
    const spec = observed && documents.find(observed.application)?.spec;
    const options = listAt(spec, 'syncPolicy', 'syncOptions').filter((option) => typeof option === 'string');
    return (
      context?.cluster?.server === server &&
      textAt(spec, 'destination', 'namespace') === namespace &&
      createsNamespace(options)
    );
  };
  const holds = ({ clusters }: ApplicationState): boolean =>
    Object.values(clusters[server] ?? {}).some(
      ({ resource, owned }) => owned && (isNamespace(resource) ? resource.name : resource.namespace) === namespace,
    );
  return others.some((other) => holds(other) || creates(other));
}
