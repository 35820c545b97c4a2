import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { startGitServer } from '../../dev/git-server.js';
import { ensureTools } from '../../dev/tools.js';
import { application, chart, configMap, openSources, serve } from './fixtures.js';

ensureTools(['helm']);
const server = await startGitServer();
const { sources, render, objects, names, inputs, failure } = openSources();
afterAll(() => server.stop());

function repositoryWith(files: Record<string, string>) {
  const repository = server.createRepository();
  const sha = repository.commit(files);
  return { repository, sha, source: { repoURL: repository.url, path: 'web' } };
}

describe('values', () => {
  const { source, sha } = repositoryWith({
    ...chart('web', 'web', {
      'values.yaml': 'a: chart\nb: chart\nc: chart\nd: chart\ne: chart\n',
      'one.yaml': 'b: one\nc: one\nd: one\ne: one\n',
      'env/1.yaml': 'a: first\nb: first',
      'env/2.yaml': 'a: second\nb: second',
      'note.txt': 'a note',
    }),
    'shared/shop.yaml': 'c: two\nd: two\ne: two\n',
  });
  const values = async (helm: object) => (await objects({ ...source, helm }))[0].values;

  it("are merged in Argo CD's order", async () => {
    const helm = {
      valueFiles: ['one.yaml', '/shared/$ARGOCD_APP_NAME.yaml', 'gone.yaml'],
      ignoreMissingValueFiles: true,
      values: 'ignored: true',
      valuesObject: { d: 'object', e: 'object' },
      parameters: [
        { name: 'e', value: 'x,y' },
        { name: 'list', value: '{1,2}' },
        { name: 'text', value: '12', forceString: true },
        { name: 'commit', value: 'at-${ARGOCD_APP_REVISION_SHORT}' },
      ],
      fileParameters: [{ name: 'note', path: 'note.txt' }],
    };
    expect(await values(helm)).toEqual({
      ...{ a: 'chart', b: 'one', c: 'two', d: 'object', e: 'x,y' },
      ...{ list: [1, 2], text: '12', commit: `at-${sha.slice(0, 7)}`, note: 'a note' },
    });
  });

  it('come from patterns in lexical order, where a listed file keeps its own place', async () => {
    expect(await values({ valueFiles: ['env/*.yaml'] })).toMatchObject({ a: 'second' });
    expect(await values({ valueFiles: ['env/2.yaml', '**/?.yaml'] })).toMatchObject({ a: 'first' });
  });

  it('come from a URL, and from another source by its ref', async () => {
    const { url } = await serve((_request, response) => response.end('a: downloaded'));
    const other = repositoryWith({ 'prod.yaml': 'b: referenced' });
    const sources = [
      { ...source, helm: { valueFiles: [`${url}/values.yaml`, '$config/prod.yaml'] } },
      { repoURL: other.repository.url, ref: 'config' },
    ];
    expect(await objects(sources)).toMatchObject([{ values: { a: 'downloaded', b: 'referenced' } }]);
    const before = await inputs(sources);
    other.repository.commit({ 'dev.yaml': 'b: other' });
    expect(await inputs(sources)).toBe(before);
    other.repository.commit({ 'prod.yaml': 'b: changed' });
    expect(await inputs(sources)).not.toBe(before);
  });

  it.each([
    [{ valueFiles: ['gone.yaml'] }, 'the value file gone.yaml does not exist'],
    [{ valueFiles: ['../../a.yaml'], ignoreMissingValueFiles: true }, 'leads outside the repository'],
    [{ valueFiles: ['file:///a.yaml'] }, 'must be http or https, not file'],
    [{ valueFiles: ['$typo/shared/shop.yaml'] }, "no source has the ref 'typo'"],
    [{ fileParameters: [{ name: 'a=/outside,b', path: 'note.txt' }] }, 'a name must not hold'],
    [{ releaseName: '--help' }, 'helm template failed'],
    [{ version: 'v2' }, 'helm.version must be v3 or v4'],
  ])('refuses %j', async (helm, message) => {
    expect((await failure({ ...source, helm })).message).toMatch(message);
  });
});

describe('a chart in Git', () => {
  it("gets the release, the namespace and the cluster's capabilities, unless the source sets them", async () => {
    const capabilities = '{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has `example.com/v1` }}';
    const { source } = repositoryWith(
      chart('web', 'web', {
        'templates/values.yaml': configMap('{{ .Release.Name }}.{{ .Release.Namespace }}', capabilities),
        'crds/crd.yaml': configMap('crd'),
        'templates/tests/test.yaml': configMap('test\n  annotations: { helm.sh/hook: test }'),
      }),
    );
    const rendered = await render(source);
    expect(rendered).toEqual({ objects: expect.anything(), sourceTypes: ['Helm'] });
    expect(rendered.objects.map(({ metadata }) => metadata.name)).toEqual(['crd', 'shop.store', 'test']);
    expect(rendered.objects[1].data).toEqual({ value: 'v1.31.2 true' });

    const own = { releaseName: 'r', namespace: 'n', kubeVersion: '1.29.0', apiVersions: ['a/v1'] };
    const helm = { ...own, skipCrds: true, skipTests: true };
    expect(
      await objects({ ...source, helm }, { capabilities: () => Promise.reject(new Error('asked')) }),
    ).toMatchObject([{ metadata: { name: 'r.n' }, data: { value: 'v1.29.0 false' } }]);
  });

  it('is checked against its schema, unless that is skipped', async () => {
    const { source } = repositoryWith(chart('web', 'web', { 'values.schema.json': '{"required": ["image"]}' }));
    const failed = await failure(source);
    expect(failed).toEqual({ message: 'helm template failed', output: expect.stringContaining('image') });
    expect(await failure(source)).toEqual(failed);
    expect(await names({ ...source, helm: { skipSchemaValidation: true } })).toEqual(['shop-web']);
  });

  it('names the fields that it draws at random, and keeps its inputs through an unrelated commit', async () => {
    const random = { 'templates/random.yaml': configMap('random', '{{ randAlphaNum 20 }}') };
    const { repository, source } = repositoryWith(chart('web', 'web', random));
    const withRevision = { ...source, helm: { parameters: [{ name: 'a', value: '$ARGOCD_APP_REVISION' }] } };
    expect(await (await render(source)).findUnstable?.()).toEqual([
      { kind: 'ConfigMap', name: 'random', fields: ['data.value'] },
    ]);
    const before = [await inputs(source), await inputs(withRevision)];
    repository.commit({ 'other/a.yaml': 'a: 1' });
    expect(await inputs(source)).toBe(before[0]);
    expect(await inputs(withRevision)).not.toBe(before[1]);
    expect(await inputs(source, { application: { ...application, destinationNamespace: 'x' } })).not.toBe(before[0]);
  });

  it("is run once if it is stable, and then counts no other application's value file unless it may read it", async () => {
    const changesWithNeighbour = async (template: string) => {
      const files = { 'templates/a.yaml': configMap('a', template), 'env/own.yaml': 'a: 1', 'env/other.yaml': 'a: 2' };
      const { repository, source: plain } = repositoryWith(chart('web', 'web', files));
      const source = { ...plain, helm: { valueFiles: ['env/own.yaml'] } };
      const [first, runsBefore] = [await inputs(source), sources.toolRuns];
      await (await render(source)).findUnstable?.();
      repository.commit({ 'web/env/other.yaml': 'a: 3' });
      const second = await inputs(source);
      repository.commit({ 'web/env/own.yaml': 'a: 4' });
      expect(await inputs(source)).not.toBe(second);
      return [second !== first, sources.toolRuns - runsBefore];
    };
    expect(await changesWithNeighbour('{{ .Values.a }}')).toEqual([false, 1]);
    expect(await changesWithNeighbour('{{ .Files.Get `env/other.yaml` }}')).toEqual([true, 1]);
    expect(await changesWithNeighbour('{{ uuidv4 }}')).toEqual([true, 2]);
  });

  it('gets its file:// dependencies, which count as inputs and stay within the repository', async () => {
    const needing = (path: string) => ({
      'Chart.yaml': `apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [{name: db, version: 1.x, repository: "file://${path}"}]`,
    });
    const { repository, source } = repositoryWith({ ...chart('web', 'web', needing('../db')), ...chart('db', 'db') });
    expect(await names(source)).toEqual(['shop-db', 'shop-web']);
    const before = await inputs(source);
    repository.commit({ 'db/values.yaml': 'a: 1' });
    expect(await inputs(source)).not.toBe(before);
    repository.commit(chart('web', 'web', needing('../../db')));
    expect((await failure(source)).message).toBe('web/Chart.yaml: a file:// dependency leads outside the repository');
  });

  it('follows links within the repository, and no others', async () => {
    const { repository, source } = repositoryWith({ ...chart('web', 'web'), 'shared.yaml': 'a: shared' });
    symlinkSync('../shared.yaml', join(repository.dir, 'web/values.yaml'));
    repository.commit({});
    expect((await objects(source))[0].values).toEqual({ a: 'shared' });
    symlinkSync('../../outside', join(repository.dir, 'web/out'));
    repository.commit({});
    expect((await failure(source)).message).toBe('repository contains out-of-bounds symlinks: web/out');
  });

  it("takes overrides from .argocd-source.yaml, then from the application's own file", async () => {
    const { source } = repositoryWith(
      chart('web', 'web', {
        '.argocd-source.yaml': 'path: elsewhere\nhelm: { releaseName: all, valuesObject: { a: all, b: all } }',
        '.argocd-source-shop.yaml': 'helm: { valuesObject: { b: own, c: null } }',
      }),
    );
    const [object] = await objects({ ...source, helm: { valuesObject: { c: 'spec', d: 'spec' } } });
    expect([object.metadata.name, object.values]).toEqual(['all-web', { a: 'all', b: 'own', d: 'spec' }]);
  });
});
