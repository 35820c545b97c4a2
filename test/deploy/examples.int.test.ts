import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import type { Manifest } from '../../dev/kube-api.js';
import { repositoryRoot } from '../../dev/paths.js';
import { runOrThrow } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { sharedCluster } from '../support/servers.js';
import { uniqueName } from '../support/wait.js';
import { kustomize, parseManifests } from './manifests.js';

function manifestsIn(folder: string): Manifest[] {
  return readdirSync(folder).flatMap((file) => parseManifests(readFileSync(join(folder, file), 'utf8')));
}

async function render(folder: string): Promise<Manifest[]> {
  if (existsSync(join(folder, 'kustomization.yaml'))) return kustomize(folder);
  if (!existsSync(join(folder, 'Chart.yaml'))) return manifestsIn(folder);
  return parseManifests(await runOrThrow(toolPath('helm'), ['template', 'example', folder]));
}

const paths = manifestsIn(join(repositoryRoot, 'examples/applications')).map(({ spec }) => spec.source.path);

it.each(paths)('the API server accepts %s', async (path) => {
  const { api } = await sharedCluster();
  const namespace = await api.createNamespace(uniqueName('example'));
  const manifests = await render(join(repositoryRoot, path));

  expect(manifests.map(({ kind }) => kind)).toContain('Deployment');
  for (const manifest of manifests) {
    const placed = { ...manifest, metadata: { ...manifest.metadata, namespace } };
    await expect(api.create(placed, { dryRun: 'All', fieldValidation: 'Strict' })).resolves.toHaveProperty(
      'metadata.uid',
    );
  }
});
