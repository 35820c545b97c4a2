import type { GitRepository } from './git-repository.js';
import type { Json, KubeApi } from './kube-api.js';
import { eventually } from './wait.js';

const configMap = (name: string, value: string): string =>
  JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { value } });

/** Each folder renders a ConfigMap of the folder's name whose value is `rendered`, and only its own tool does so. */
export const SAMPLES = {
  'helm/Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'sample', version: '1.0.0' }),
  'helm/values.yaml': 'value: rendered',
  'helm/templates/map.yaml': configMap('helm', '{{ .Values.value }}'),
  'kustomize/kustomization.yaml': JSON.stringify({
    configMapGenerator: [{ name: 'kustomize', literals: ['value=rendered'], options: { disableNameSuffixHash: true } }],
  }),
  'jsonnet/map.jsonnet': `${configMap('jsonnet', 'render')} + { data+: { value+: 'ed' } }`,
  'plain/map.json': configMap('plain', 'rendered'),
};

/** Makes an automated Application for a folder of the samples, and waits until it has synced into its own namespace. */
export async function syncSample(
  api: KubeApi,
  namespace: string,
  repository: GitRepository,
  name: string,
  project = 'default',
): Promise<Json> {
  const application = await api.create({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { namespace, name },
    spec: {
      project,
      source: { repoURL: repository.url, path: name },
      destination: { server: 'https://kubernetes.default.svc', namespace },
      syncPolicy: { automated: {} },
    },
  });
  const synced = await eventually(
    async () => {
      const { status } = await api.get(application);
      if (status?.operationState?.phase === 'Succeeded' && status.sync.status === 'Synced') return status;
      throw new Error(`${name} has not synced: ${JSON.stringify(status)}`);
    },
    { timeoutMs: 100_000 },
  );
  const { data } = await api.get({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name });
  if (data.value !== 'rendered') throw new Error(`${name} rendered ${data.value}`);
  return synced;
}
