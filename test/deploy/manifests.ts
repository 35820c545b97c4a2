import { appendFileSync, cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import type { Manifest } from '../../dev/kube-api.js';
import { repositoryRoot } from '../../dev/paths.js';
import { runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';

export function parseManifests(yaml: string): Manifest[] {
  return loadAll(yaml).filter(Boolean) as Manifest[];
}

export async function kustomize(folder: string): Promise<Manifest[]> {
  return parseManifests(await runOrThrow(toolPath('kustomize'), ['build', folder]));
}

/**
 * `k8s/` as an operator's overlay would install it in another namespace. Every name gets `<namespace>-` in front,
 * so that the cluster-wide objects of two tests do not meet.
 */
export function installationIn(namespace: string, components: string[] = []): Promise<Manifest[]> {
  const overlay = temporaryFolder('overlay');
  cpSync(join(repositoryRoot, 'k8s'), join(overlay, 'base'), { recursive: true });
  appendFileSync(join(overlay, 'base/kustomization.yaml'), `components: ${JSON.stringify(components)}\n`);
  const kustomization = { namespace, namePrefix: `${namespace}-`, resources: ['base'] };
  writeFileSync(join(overlay, 'kustomization.yaml'), JSON.stringify(kustomization));
  return kustomize(overlay);
}
