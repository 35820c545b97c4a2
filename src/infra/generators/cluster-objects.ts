import { ANNOTATIONS } from '../../domain/annotations.js';
import { SECRET_TYPE_LABEL } from '../../domain/manage/secret-names.js';
import { effectiveProject, type Project } from '../../domain/policy/project.js';
import { parseSettings } from '../../domain/policy/settings.js';
import { type KubeObject, splitApiVersion } from '../../domain/resource.js';
import type { ClusterSecret, DecisionQuery } from '../../domain/set/generators/clients.js';
import { GenerationError } from '../../domain/set/templating.js';
import { isObject, type JsonObject, listAt, valueAt } from '../../lib/json.js';
import type { Cluster } from '../cluster/cluster.js';
import { dataOf } from '../config/control-config.js';

export function describeClusterSecrets(secrets: KubeObject[]): ClusterSecret[] {
  return secrets
    .map((secret) => {
      const { name = '', server = '', project = '' } = dataOf(secret);
      // That annotation repeats the whole Secret.
      const { [ANNOTATIONS.lastApplied]: copy, ...annotations } = secret.metadata.annotations ?? {};
      const { labels = {} } = secret.metadata;
      return { name: name.trim(), server: server.trim(), project: project.trim(), labels, annotations };
    })
    .sort((a, b) => (`${a.name} ${a.server}` < `${b.name} ${b.server}` ? -1 : 1));
}

/** Asks the API server and no cache, so that a watch which is behind can never make a cluster look removed. */
export async function listClusterSecrets(cluster: Cluster, namespace: string): Promise<ClusterSecret[]> {
  const labelSelector = `${SECRET_TYPE_LABEL}=cluster`;
  return describeClusterSecrets(await cluster.list({ group: '', kind: 'Secret' }, { namespace, labelSelector }));
}

export async function readObject(cluster: Cluster, kind: string, namespace: string, name: string): Promise<KubeObject> {
  const object = await cluster.get({ group: '', kind, namespace, name });
  if (!object) throw new GenerationError(`${kind} ${namespace}/${name} does not exist`);
  return object;
}

export function valueIn(object: KubeObject, key: string): string {
  const value = valueAt(dataOf(object), key);
  if (typeof value !== 'string') throw new GenerationError(`${object.kind} ${object.metadata.name} has no key ${key}`);
  return value;
}

export async function listDecisions(
  cluster: Cluster,
  namespace: string,
  { configMapRef, selects }: DecisionQuery,
): Promise<{ matchKey: string; decisions: JsonObject[] }> {
  const configMap = await readObject(cluster, 'ConfigMap', namespace, configMapRef);
  const [apiVersion = '', plural, matchKey = ''] = ['apiVersion', 'kind', 'matchKey'].map((key) =>
    valueIn(configMap, key).trim(),
  );
  const listKey = dataOf(configMap).statusListKey?.trim() || 'clusters';
  const { group, version } = splitApiVersion(apiVersion);
  await cluster.discovery.refresh();
  const api = (await cluster.discovery.all()).find(
    (one) => one.group === group && one.version === version && one.plural === plural,
  );
  if (!api) throw new GenerationError(`the cluster does not serve ${plural} in ${apiVersion}`);

  const resources: KubeObject[] = [];
  await cluster.forEach(api, { namespace }, (resource) => {
    if (selects(resource.metadata.name ?? '', resource.metadata.labels ?? {})) resources.push(resource);
  });
  if (resources.length === 0) throw new GenerationError(`none of the ${plural} in ${namespace} matches`);
  const undecided = resources.find(({ status }) => valueAt(status, listKey) === undefined);
  if (undecided) throw new GenerationError(`${api.kind} ${undecided.metadata.name} has no status.${listKey} yet`);
  return { matchKey, decisions: resources.flatMap(({ status }) => listAt(status, listKey).filter(isObject)) };
}

/** With its global projects and its own repositories folded in, but not its clusters. */
export async function readEffectiveProject(cluster: Cluster, namespace: string, name: string): Promise<Project | null> {
  const [projects, secrets, settings] = await Promise.all([
    cluster.list({ group: 'argoproj.io', kind: 'AppProject' }, { namespace }),
    cluster.list({ group: '', kind: 'Secret' }, { namespace, labelSelector: `${SECRET_TYPE_LABEL}=repository` }),
    cluster.get({ group: '', kind: 'ConfigMap', namespace, name: 'argocd-cm' }),
  ]);
  const repositories = secrets.map(dataOf);
  return effectiveProject(name, {
    projects,
    repositories,
    settings: parseSettings(dataOf(settings ?? undefined)),
    clusters: [],
  });
}
