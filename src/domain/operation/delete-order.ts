import {
  isApplication,
  isNamespace,
  isSecret,
  LOCAL_CLUSTER,
  namespaceRef,
  resourceKey,
  ResourceRef,
} from '../resource.js';
import type { Setup } from '../setup.js';
import { projectNameOf } from '../spec/application.js';
import type { Unplaced } from './plan.js';

// A deletion must not destroy what its own later steps need. Each of these moves such deletes to a later step.

const isProject = ({ group, kind }: ResourceRef): boolean => group === 'argoproj.io' && kind === 'AppProject';

const USED_BY_PODS = ['ServiceAccount', 'Secret', 'ConfigMap', 'PersistentVolumeClaim'];

function lastWave(tasks: Unplaced[]): number {
  return tasks.reduce((highest, { wave }) => Math.max(highest, wave), -Infinity);
}

/** A child Application cannot clean up without its project, its credentials, its settings and its namespace. */
export function deleteAfterApplications(deletes: Unplaced[], { controlNamespace }: Setup): void {
  const after = lastWave(deletes.filter(({ resource }) => isApplication(resource))) + 1;
  for (const task of deletes) {
    const { resource } = task;
    const isSetting = resource.namespace === controlNamespace && (isSecret(resource) || resource.name === 'argocd-cm');
    if (isProject(resource) || isNamespace(resource) || isSetting) task.wave = Math.max(task.wave, after);
  }
}

/** A PostDelete hook needs its namespace and the objects that it names. One that runs a pod may also need any role. */
export function deleteAfterHooks(deletes: Unplaced[], hooks: Unplaced[]): void {
  const postDelete = hooks.filter(({ phase }) => phase === 'PostDelete');
  const needs = postDelete.flatMap(({ resource, entry }) => [
    namespaceRef(resource.namespace),
    ...(entry?.needs ?? []),
  ]);
  const needed = new Set(needs.map(resourceKey));
  const mentioned = new Set(
    postDelete.flatMap(({ resource, entry }) => (entry?.mentions ?? []).map((name) => `${resource.namespace}/${name}`)),
  );
  const runsPod = postDelete.some(({ entry }) => entry?.images);
  const wave = lastWave(postDelete) + 1;
  for (const task of deletes) {
    const { group, kind, namespace, name } = task.resource;
    const isMounted = group === '' && USED_BY_PODS.includes(kind) && mentioned.has(`${namespace}/${name}`);
    const mayServePod = isMounted || group === 'rbac.authorization.k8s.io';
    if (!(runsPod && mayServePod) && !needed.has(resourceKey(task.resource))) continue;
    task.phase = 'PostDelete';
    task.wave = wave;
  }
}

/** The project's finalizer holds it for as long as this Application exists, so it is not waited for. */
export function deleteOwnProjectLast(
  deletes: Unplaced[],
  hooks: Unplaced[],
  { spec, controlNamespace, cluster }: Setup,
): void {
  const own = deletes.find(
    ({ resource }) =>
      isProject(resource) && resource.namespace === controlNamespace && resource.name === projectNameOf(spec),
  );
  if (!own || cluster.server !== LOCAL_CLUSTER.server) return;
  const postDelete = [...hooks, ...deletes].filter(({ phase }) => phase === 'PostDelete');
  own.wave = lastWave(postDelete.length > 0 ? postDelete : deletes) + 1;
  own.phase = postDelete.length > 0 ? 'PostDelete' : 'Sync';
  own.unawaited = true;
}
