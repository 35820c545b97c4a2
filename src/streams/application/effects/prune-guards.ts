import pLimit from 'p-limit';
import { type ApplicationState, namespaceMembers } from '../../../domain/application/state.js';
import type { Member, PruneFacts } from '../../../domain/events/prune-facts.js';
import { listAt, textAt } from '../../../lib/json.js';
import type { ManifestIndex } from '../../../domain/manifests.js';
import { createsNamespace } from '../../../domain/namespace-metadata.js';
import { distinctMembers, factsOf, isHidden, judgeLeftover, type Removal } from '../../../domain/pruning.js';
import type { PruneVerdict } from '../../../domain/records.js';
import { isNamespace, type KubeObject, refOf } from '../../../domain/resource.js';
import { qualifiedName } from '../../../domain/streams.js';
import { clusterOf, type Job } from './job.js';

const PARALLEL_READS = 16;

export async function checkPruneGuards(
  job: Job,
  live: KubeObject,
  verb: Removal['verb'],
  rendered: ManifestIndex,
): Promise<PruneVerdict | null> {
  return judgeLeftover(job.setup, refOf(live), await readPruneFacts(job, live), { verb, rendered });
}

/** What the guards need to know of an object and, for a Namespace, of its contents. */
export async function readPruneFacts(job: Job, live: KubeObject): Promise<PruneFacts> {
  const resource = refOf(live);
  const facts = factsOf(job.setup, live);
  if (!isNamespace(resource)) return facts;
  const [isUsed, members] = await Promise.all([hasOtherUsers(job, resource.name), membersOf(job, resource.name)]);
  return { ...facts, usedByOthers: isUsed || undefined, members };
}

/** Reads the whole inventory in a namespace, since a selective sync or a later wave may leave a member out of sight. */
async function membersOf(job: Job, namespace: string): Promise<Member[]> {
  const { state, setup } = job;
  const inside = namespaceMembers(state.clusters[setup.cluster.server] ?? {}, namespace);
  const members = await pLimit(PARALLEL_READS).map(inside, async ({ resource, version }): Promise<Member[]> => {
    if (isHidden(setup, resource)) return [{ resource, facts: null }];
    const live = await clusterOf(job).get(resource, { version });
    return live && !live.metadata.deletionTimestamp ? [{ resource, facts: factsOf(setup, live) }] : [];
  });
  return distinctMembers(members.flat());
}

async function hasOtherUsers({ deps, setup }: Job, namespace: string): Promise<boolean> {
  const { server } = setup.cluster;
  await deps.applications.catchUp();
  const others = deps.applications.all().filter(({ id }) => qualifiedName(id) !== qualifiedName(setup.id));
  const documents = deps.documents.open();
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
