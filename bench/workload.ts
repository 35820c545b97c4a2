import { dump } from 'js-yaml';
import pLimit from 'p-limit';
import type { FileChanges } from '../dev/git-repository.js';
import type { Json, KubeApi, Manifest } from '../dev/kube-api.js';

export const CONTROL_NAMESPACE = 'argocd';
const APPLICATIONS_AT_ONCE = 32;

export const names = (count: number): string[] => Array.from({ length: count }, (_, index) => `app-${index}`);

export async function forEach(all: string[], work: (name: string) => Promise<unknown>): Promise<void> {
  await pLimit(APPLICATIONS_AT_ONCE).map(all, work);
}

export const imageOf = (version: number): string => `registry.example/web:1.${version}`;

export function deployment(namespace: string, version: number): Manifest {
  const labels = { app: 'web' };
  const container = { name: 'web', image: imageOf(version), ports: [{ containerPort: 8080 }] };
  const template = { metadata: { labels }, spec: { serviceAccountName: 'web', containers: [container] } };
  const spec = { replicas: 0, selector: { matchLabels: labels }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name: 'web' }, spec };
}

/** An application's resources. Its name is also that of its namespace and of its folder. */
export function resources(namespace: string, version: number): Manifest[] {
  const metadata = { namespace, name: 'web' };
  const ports = [{ port: 80, targetPort: 8080 }];
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name: 'web', port: { number: 80 } } } }];
  const rules = [{ host: `${namespace}.example.com`, http: { paths } }];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: { app: 'web' }, ports } },
    deployment(namespace, version),
    { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata, spec: { rules } },
  ];
}

export function folderOf(name: string, manifests: Manifest[]): FileChanges {
  return { [`${name}/manifests.yaml`]: manifests.map((manifest) => dump(manifest, { noRefs: true })).join('---\n') };
}

export function files(all: string[], version: number): FileChanges {
  return Object.assign({}, ...all.map((name) => folderOf(name, resources(name, version))));
}

export function application(
  name: string,
  repoURL: string,
  syncPolicy: Json = { automated: { prune: true } },
): Manifest {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { namespace: CONTROL_NAMESPACE, name },
    spec: {
      project: 'default',
      source: { repoURL, targetRevision: 'main', path: name },
      destination: { server: 'https://kubernetes.default.svc', namespace: name },
      syncPolicy: { ...syncPolicy, syncOptions: ['CreateNamespace=true', 'ServerSideApply=true'] },
    },
  };
}

export async function dryRunAndApply(api: KubeApi, manifest: Manifest): Promise<void> {
  await api.apply(manifest, { query: { dryRun: 'All' } });
  await api.apply(manifest);
}

/** The floor: the requests without which no engine can do a first sync. */
export function applyBare(api: KubeApi, all: string[]): Promise<void> {
  return forEach(all, async (name) => {
    await api.createNamespace(name);
    for (const manifest of resources(name, 0)) await dryRunAndApply(api, manifest);
  });
}

/** So that no figure rests on an engine's word alone. */
export async function checkDeployed(api: KubeApi, all: string[], version: number): Promise<void> {
  const live = await api.list({ apiVersion: 'apps/v1', kind: 'Deployment' });
  const images = new Map(
    live.map(({ metadata, spec }) => [metadata.namespace, spec.template.spec.containers[0].image]),
  );
  const behind = all.filter((name) => images.get(name) !== imageOf(version));
  if (behind.length > 0) throw new Error(`${behind.length} Deployments lack ${imageOf(version)}, as in ${behind[0]}`);
}
