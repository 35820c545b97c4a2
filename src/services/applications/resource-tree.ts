import type { Cluster } from '../../infra/cluster/cluster.js';
import type { ApiResource } from '../../infra/cluster/discovery.js';
import { RequestFailedError } from '../../infra/cluster/failures.js';
import type { TrackedResource } from '../../domain/application/state.js';
import type { Health } from '../../domain/events/values.js';
import { textAt } from '../../lib/json.js';
import { kindKey } from '../../domain/manifests.js';
import { isHidden } from '../../domain/pruning.js';
import { type GroupKind, type KubeObject, refOf, splitApiVersion } from '../../domain/resource.js';
import type { Setup } from '../../domain/setup.js';
import type { Inspector } from '../../streams/application/effects/inspector.js';
import type { ResourceTree, TreeNode } from '../../contract/index.js';

const MOST_OWNED = 5000;
const POD = { group: '', kind: 'Pod' };
const REVISION = { group: 'apps', kind: 'ControllerRevision' };
const CLAIM = { group: '', kind: 'PersistentVolumeClaim' };

/** What Kubernetes' own controllers make. Its other kinds own nothing, and a custom resource may own anything. */
const CHILD_KINDS = new Map<string, GroupKind[]>([
  ['apps/Deployment', [{ group: 'apps', kind: 'ReplicaSet' }]],
  ['apps/ReplicaSet', [POD]],
  ['apps/StatefulSet', [POD, REVISION, CLAIM]],
  ['apps/DaemonSet', [POD, REVISION]],
  ['batch/CronJob', [{ group: 'batch', kind: 'Job' }]],
  ['batch/Job', [POD]],
  ['/ReplicationController', [POD]],
  ['/Service', [{ group: 'discovery.k8s.io', kind: 'EndpointSlice' }]],
]);
const BUILT_IN_GROUP = /^[^.]*$|^(?!gateway\.|snapshot\.).*\.k8s\.io$/;
/** They have no health, and their content has no business here. */
const METADATA_ONLY = ['/Secret', '/ConfigMap'];

/** Follows owner references down from an application's resources, with one list for each kind and namespace. */
export class TreeReader {
  private readonly lists = new Map<string, Promise<KubeObject[]>>();
  private readonly nodes = new Map<string, TreeNode>();
  private readonly gaps = new Set<string>();
  private owned = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly setup: Setup,
    private readonly inspector: Inspector,
  ) {}

  async read(resources: TrackedResource[]): Promise<ResourceTree> {
    for (const { resource, version, live } of resources) {
      if (!live || isHidden(this.setup, resource)) continue;
      this.nodes.set(live.uid, { ...resource, version, uid: live.uid, health: shown(live.health), parentRefs: [] });
    }
    for (let parents = [...this.nodes.values()]; parents.length > 0;) parents = await this.addChildren(parents);
    return { nodes: [...this.nodes.values()], gaps: [...this.gaps] };
  }

  private async addChildren(parents: TreeNode[]): Promise<TreeNode[]> {
    const places = new Map(parents.map((parent) => [`${kindKey(parent)} ${parent.namespace}`, parent]));
    await Promise.all([...places.values()].map((parent) => this.listChildKinds(parent)));
    const children: TreeNode[] = [];
    for (const object of (await Promise.all(this.lists.values())).flat()) {
      const { uid = '', ownerReferences = [] } = object.metadata;
      const owners = ownerReferences.flatMap((reference) => this.nodes.get(textAt(reference, 'uid') ?? '') ?? []);
      if (owners.length === 0 || this.nodes.has(uid)) continue;
      if (++this.owned > MOST_OWNED) {
        this.gaps.add(`only the first ${MOST_OWNED} owned objects are shown`);
        return [];
      }
      const child = await this.nodeOf(object, owners);
      this.nodes.set(uid, child);
      children.push(child);
    }
    return children;
  }

  private async listChildKinds(parent: TreeNode): Promise<void> {
    const namespace = parent.namespace || this.setup.destinationNamespace;
    for (const api of namespace ? await this.childKinds(parent) : []) {
      const key = `${kindKey(api)} ${namespace}`;
      if (this.lists.has(key) || isHidden(this.setup, { group: api.group, kind: api.kind, namespace, name: '' }))
        continue;
      this.lists.set(key, this.list(api, namespace));
    }
  }

  private async childKinds(parent: GroupKind): Promise<ApiResource[]> {
    const known = CHILD_KINDS.get(kindKey(parent)) ?? (BUILT_IN_GROUP.test(parent.group) ? [] : undefined);
    if (known?.length === 0) return [];
    const listable = (await this.cluster.discovery.all()).filter(
      ({ namespaced, verbs }) => namespaced && verbs.includes('list'),
    );
    return known ? listable.filter((api) => known.some((kind) => kindKey(kind) === kindKey(api))) : listable;
  }

  private async list(api: ApiResource, namespace: string): Promise<KubeObject[]> {
    const owned: KubeObject[] = [];
    try {
      await this.cluster.forEach(api, { namespace, metadataOnly: METADATA_ONLY.includes(kindKey(api)) }, (object) => {
        delete object.metadata.managedFields;
        if (object.metadata.ownerReferences?.length) owned.push(object);
      });
    } catch (error) {
      // It never rejects, since it is not awaited at once.
      const reason = error instanceof RequestFailedError ? error.failure.message : 'the cluster does not answer';
      this.gaps.add(`${api.plural} in namespace ${namespace}: ${reason}`);
    }
    return owned;
  }

  private async nodeOf(object: KubeObject, owners: TreeNode[]): Promise<TreeNode> {
    const { uid, health } = await this.inspector.observe(object, this.setup.settings);
    return {
      ...refOf(object),
      version: splitApiVersion(object.apiVersion).version,
      uid,
      createdAt: object.metadata.creationTimestamp ?? undefined,
      health: shown(health),
      parentRefs: owners.map(({ group, kind, namespace, name, uid }) => ({ group, kind, namespace, name, uid })),
    };
  }
}

function shown(health: Health | null): TreeNode['health'] {
  return health ? { status: health.status, message: health.message } : undefined;
}
