import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import type { KubeApi, Manifest } from './kube-api.js';
import { repositoryRoot } from './paths.js';
import { eventually } from './wait.js';

/** Applies our CRDs, and waits until they are served. Doing it again changes nothing. */
export async function installCrds(api: KubeApi): Promise<void> {
  const folder = join(repositoryRoot, 'k8s/crds');
  for (const file of readdirSync(folder).filter((name) => name !== 'kustomization.yaml')) {
    const { spec } = await api.apply(load(readFileSync(join(folder, file), 'utf8')) as Manifest);
    await eventually(() => api.list({ apiVersion: `${spec.group}/v1alpha1`, kind: spec.names.kind }, { limit: '1' }));
  }
}
