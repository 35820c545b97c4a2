import pLimit from 'p-limit';
import { RequestFailedError } from '../../infra/cluster/failures.js';
import type { ApplicationState } from '../../domain/application/state.js';
import type { Draft } from '../../domain/events/index.js';
import { sameJson } from '../../lib/json.js';
import { kindKey } from '../../domain/manifests.js';
import { orphanPolicy } from '../../domain/policy/project.js';
import { isExcluded } from '../../domain/policy/settings.js';
import { markOf } from '../../domain/policy/tracking.js';
import { isHidden } from '../../domain/pruning.js';
import { isApplication, type KubeObject, refOf, resourceKey } from '../../domain/resource.js';
import { trackerOf } from '../../domain/setup.js';
import { clusterOf, type Job } from '../../streams/application/effects/job.js';

const MOST_NAMED = 100;
const PARALLEL_LISTS = 4;
/** The control plane makes one for each Service, and does not say so in its owner references. */
const UNOWNED_BY_DESIGN = '/Endpoints';

/** Finds the objects in destination namespaces that belong to no application. One search lists each namespace once. */
export class OrphanSearch {
  private readonly listings = new Map<string, Promise<KubeObject[]>>();

  constructor(private readonly everyone: ApplicationState[]) {}

  async findChanges(job: Job): Promise<Draft[]> {
    const { setup, state } = job;
    const policy = orphanPolicy(setup.project);
    if (!policy || setup.destinationNamespace === '' || !state.status) return [];
    const place = `${setup.cluster.server} ${setup.destinationNamespace}`;
    const listing = this.listings.get(place) ?? listTopLevel(job);
    this.listings.set(place, listing);

    const isTracked = (key: string): boolean =>
      this.everyone.some(({ clusters }) => clusters[setup.cluster.server]?.[key]);
    const orphans = (await listing)
      .filter((object) => markOf(object, trackerOf(setup)).owner === 'none')
      .map(refOf)
      .filter((ref) => !policy.isExempt(ref) && !isHidden(setup, ref) && !isTracked(resourceKey(ref)))
      .filter((ref) => !(isApplication(ref) && ref.name === setup.id.name && ref.namespace === setup.id.namespace))
      .sort((a, b) => (resourceKey(a) < resourceKey(b) ? -1 : 1));
    const data = { count: orphans.length, resources: orphans.slice(0, MOST_NAMED) };
    return sameJson(data, state.orphans ?? { count: 0, resources: [] }) ? [] : [{ type: 'OrphansObserved', data }];
  }
}

async function listTopLevel(job: Job): Promise<KubeObject[]> {
  const cluster = clusterOf(job);
  const { settings, destinationNamespace: namespace } = job.setup;
  const listable = (await cluster.discovery.all()).filter((api) => api.namespaced && api.verbs.includes('list'));
  const kinds = new Map(
    listable.filter((api) => !isExcluded(settings, api, cluster.info.server)).map((api) => [kindKey(api), api]),
  );
  kinds.delete(UNOWNED_BY_DESIGN);
  const lists = await pLimit(PARALLEL_LISTS).map([...kinds.values()], (kind) =>
    cluster.list(kind, { namespace, metadataOnly: true }).catch((error: unknown) => {
      if (error instanceof RequestFailedError) return [];
      throw error;
    }),
  );
  return lists.flat().filter(({ metadata }) => !metadata.ownerReferences?.length);
}
