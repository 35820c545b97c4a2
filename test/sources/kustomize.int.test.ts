import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { startGitServer } from '../../dev/git-server.js';
import { runOrThrow } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { readManifests } from '../../src/infra/sources/manifest-reader.js';
import { application, configMap, openSources, serve } from './fixtures.js';

const kustomizePath = toolPath('kustomize');
const server = await startGitServer();
const { objects, names, inputs, failure } = openSources();
afterAll(() => server.stop());

const withOptions = (buildOptions: string) => ({ kustomize: { buildOptions, versions: {} } });
const unrestricted = withOptions('--load-restrictor LoadRestrictionsNone --enable-helm');
const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers: [{ name: a, image: nginx }, { name: b, image: "localhost:5000/redis:6" }, { name: c, image: envoy }]
`;

function repositoryWith(kustomization: string, files: Record<string, string> = {}) {
  const repository = server.createRepository();
  repository.commit({
    'base/kustomization.yaml': 'resources: [web.yaml]',
    'base/web.yaml': deployment,
    'overlays/prod/kustomization.yaml': kustomization,
    ...files,
  });
  return { repository, source: { repoURL: repository.url, path: 'overlays/prod' } };
}

describe('overrides', () => {
  const overlay = `
resources: [../../base]
nameprefix: old-
commonAnnotations: { team: old }
images: [{ name: nginx, newName: mirror/nginx, newTag: "1" }, { name: envoy, newName: mirror/envoy }]
`;
  const component = 'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]';
  const files = { 'extra/kustomization.yaml': component, 'extra/a.yaml': configMap('extra') };
  const images = ['nginx=*:2', 'localhost:5000/redis@sha256:abc', 'envoy:3'];
  const patch = '[{ "op": "add", "path": "/spec/paused", "value": true }]';

  it.each([
    [
      { namePrefix: 'a-', nameSuffix: '-z', namespace: 'ns', images, replicas: [{ name: 'web', count: '3' }] },
      [
        ['set', 'nameprefix', 'a-'],
        ['set', 'namesuffix', '--', '-z'],
        ['set', 'namespace', 'ns'],
      ],
      [
        ['set', 'image', ...images],
        ['set', 'replicas', 'web=3'],
      ],
    ],
    [
      { commonLabels: { of: '$ARGOCD_APP_NAME' }, commonAnnotations: { team: '$A' }, forceCommonAnnotations: true },
      [['add', 'label', 'of:shop']],
      [['add', 'annotation', '--force', 'team:$A']],
    ],
    [
      {
        ...{ commonLabels: { a: 'b' }, labelWithoutSelector: true, labelIncludeTemplates: true },
        ...{ commonAnnotations: { of: '$ARGOCD_APP_NAME' }, commonAnnotationsEnvsubst: true },
      },
      [['add', 'label', '--without-selector', '--include-templates', 'a:b']],
      [['add', 'annotation', 'of:shop']],
    ],
    [
      {
        patches: [{ patch, target: { kind: 'Deployment' } }],
        components: ['../../extra', 'gone'],
        ignoreMissingComponents: true,
      },
      [['add', 'patch', '--patch', patch, '--kind', 'Deployment']],
      [['add', 'component', '../../extra']],
    ],
  ])('give what kustomize edit gives, in case %#', async (kustomize, ...edits) => {
    const { repository, source } = repositoryWith(overlay, files);
    const cwd = join(repository.dir, source.path);
    for (const args of edits.flat()) await runOrThrow(kustomizePath, ['edit', ...args], { cwd });
    const expected = readManifests(Buffer.from(await runOrThrow(kustomizePath, ['build'], { cwd })), 'expected');
    expect(await objects({ ...source, kustomize })).toEqual(expected);
  });

  it('never reach another render of the same folder', async () => {
    const { source } = repositoryWith('resources: [../../base]');
    const rendered = await Promise.all(
      ['a-', 'b-', ''].map((namePrefix) => names({ ...source, kustomize: { namePrefix } })),
    );
    expect(rendered).toEqual([['a-web'], ['b-web'], ['web']]);
  });

  it.each([
    [{ commonAnnotations: { team: 'new' } }, 'already sets team; set kustomize.forceCommonAnnotations'],
    [{ images: ['nginx'] }, 'kustomize.images: write an entry as'],
    [{ components: ['../../../outside'] }, 'leads outside the repository'],
    [{ version: 'v4' }, 'kustomize version v4 is not registered'],
  ])('refuses %j', async (kustomize, message) => {
    expect((await failure({ ...repositoryWith(overlay).source, kustomize })).message).toMatch(message);
  });

  it('may choose another program, which is named if it is missing', async () => {
    const source = { ...repositoryWith('resources: [../../base]').source, kustomize: { version: 'v4' } };
    const using = (path: string) => ({ kustomize: { buildOptions: '--unknown', versions: { v4: { path } } } });
    expect(await names(source, using(kustomizePath))).toEqual(['web']);
    expect((await failure(source, using('/missing/kustomize4'))).message).toMatch('kustomize4 is not installed');
  });
});

describe('inputs', () => {
  it('include a base outside the folder, whatever manifest-generate-paths says', async () => {
    const { repository, source } = repositoryWith('resources: [../../base]');
    const request = { application: { ...application, generatePaths: '.' } };
    const before = await inputs(source, request);
    repository.commit({ 'overlays/dev/kustomization.yaml': 'resources: []' });
    expect(await inputs(source, request)).toBe(before);
    repository.commit({ 'base/web.yaml': configMap('changed') });
    expect(await inputs(source, request)).not.toBe(before);
  });

  it('include a file outside the folder, where the build options allow one', async () => {
    const generator = 'configMapGenerator: [{ name: a, files: [key=../../shared.txt] }]';
    const { repository, source } = repositoryWith(generator, { 'shared.txt': 'one' });
    const refused = await failure(source);
    expect(refused).toEqual({
      message: 'kustomize build failed',
      output: expect.stringContaining('is not in or below'),
    });
    expect(await failure(source)).toEqual(refused);
    expect((await objects(source, unrestricted))[0].data).toEqual({ key: 'one' });
    const before = await inputs(source, unrestricted);
    repository.commit({ 'shared.txt': 'two' });
    expect(await inputs(source, unrestricted)).not.toBe(before);
  });

  it('include what a linked folder leads to', async () => {
    const { repository, source } = repositoryWith('resources: [linked]');
    symlinkSync('../../base', join(repository.dir, 'overlays/prod/linked'));
    repository.commit({});
    expect(await names(source)).toEqual(['web']);
  });

  it('include local files in the place of the folder, beside the bases in Git', async () => {
    const localFiles = { 'kustomization.yaml': Buffer.from('resources: [../../base]\nnamePrefix: local-') };
    expect(await names(repositoryWith('').source, { localFiles })).toEqual(['local-web']);
  });

  it.each([
    'resources: [../../../outside]',
    'ReSources: [/outside]',
    'secretGenerator: [{ name: a, files: [key=/outside] }]',
    'configMapGenerator: [{ name: a, envs: [../../../outside] }]',
    'patches: [{ path: /outside }]',
    'helmGlobals: { chartHome: /outside }',
    'helmCharts: [{ name: a, valuesFile: /outside }]',
    'generators: ["{ apiVersion: builtin, kind: ConfigMapGenerator, metadata: { name: a }, files: [/outside] }"]',
  ])('never include anything outside the repository: %s', async (kustomization) => {
    expect((await failure(repositoryWith(kustomization).source, unrestricted)).message).toMatch('leads outside');
  });
});

describe('remote resources', () => {
  it('are fetched with their own bases, and count as inputs', async () => {
    const remote = repositoryWith('resources: [../../base]\nnamePrefix: remote-').repository;
    const { source } = repositoryWith(`resources: ["${remote.url}//overlays/prod?ref=main&timeout=90s"]`);
    expect(await names(source)).toEqual(['remote-web']);
    const before = await inputs(source);
    remote.commit({ 'README.md': 'Hello' });
    expect(await inputs(source)).toBe(before);
    remote.commit({ 'base/web.yaml': configMap('changed') });
    expect(await names(source)).toEqual(['remote-changed']);
    expect(await inputs(source)).not.toBe(before);
  });

  it('may be single files, with or without an extension', async () => {
    const { url } = await serve(({ url = '' }, response) =>
      url.includes('info/refs') ? response.writeHead(404).end() : response.end(configMap(url.slice(1, 2))),
    );
    expect(await names(repositoryWith(`resources: ["${url}/a.yaml", "${url}/b"]`).source)).toEqual(['a', 'b']);
  });

  it('may not be file URLs', async () => {
    const { source } = repositoryWith(`resources: ["file://${repositoryWith('').repository.dir}//base"]`);
    expect((await failure(source)).message).toMatch('file URLs are not allowed');
  });
});
