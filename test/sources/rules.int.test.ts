import { afterAll, expect, it } from '@jest/globals';
import { startGitServer } from '../../dev/git-server.js';
import { chart, configMap, openSources, serve } from './fixtures.js';

const auth = { username: 'robot', password: 'correct-horse' };
const server = await startGitServer({ auth });
afterAll(() => server.stop());
const files = await serve((_, response) => response.end('size: large'));
const file = `${files.url}/team/a.yaml`;
const repository = server.createRepository();
repository.commit({
  ...chart('chart', 'chart'),
  'resource/kustomization.yaml': `resources: ["${file}"]`,
  'bare/kustomization.yaml': `resources: ["${files.url}"]`,
  'patch/kustomization.yaml': `patches: [{ path: "${file}" }]`,
  'plain/a.yaml': configMap('plain'),
});
const { sources, prepare, objects, names, failure } = openSources(
  {},
  { repositories: [{ url: repository.url, ...auth }] },
);
const at = (path: string) => ({ repoURL: repository.url, path });
const withValues = { ...at('chart'), helm: { valueFiles: [file] } };

it.each([
  ['a value file', withValues],
  ['a file parameter', { ...at('chart'), helm: { fileParameters: [{ name: 'a', path: file }] } }],
  ['a resource', at('resource')],
  ['a patch', at('patch')],
])('never asks for %s that the project does not permit', async (_, source) => {
  const before = files.requests.length;
  expect((await failure(source, { permitsDownload: () => false })).message).toBe(
    `the file ${file} is not permitted by the sourceRepos of project 'default'`,
  );
  expect(files.requests.length).toBe(before);
});

it('never asks for a resource whose URL has no path, if the project does not permit it', async () => {
  const before = files.requests.length;
  const { message } = await failure(at('bare'), { permitsDownload: () => false, permitsRepository: () => false });
  expect(message).toMatch('is not permitted by the sourceRepos');
  expect(files.requests.length).toBe(before);
});

it('downloads a value file only by a listed scheme', async () => {
  expect((await objects(withValues, { valuesFileSchemes: ['http'] }))[0].values).toEqual({ size: 'large' });
  expect((await failure(withValues, { valuesFileSchemes: ['https'] })).message).toBe(
    `the value file ${file}: helm.valuesFileSchemes in argocd-cm does not list http`,
  );
});

it('fails the sources of a tool that is turned off, and no others', async () => {
  const request = { disabledTools: ['helm', 'kustomize'] };
  expect((await failure(at('chart'), request)).message).toBe('chart needs helm, and helm.enable in argocd-cm is false');
  expect((await failure(withValues, request)).message).toMatch('helm.enable');
  expect((await failure(at('patch'), request)).message).toMatch('kustomize.enable');
  expect(await names(at('plain'), request)).toEqual(['plain']);
});

it('sees a base of a base move, with the credentials that it borrowed', async () => {
  const [outer, inner] = [server.createRepository(), server.createRepository()];
  inner.commit({ 'base/kustomization.yaml': 'resources: []' });
  const pinned = outer.commit({ 'base/kustomization.yaml': `resources: ["${inner.url}//base?ref=main"]` });
  repository.commit({ 'nested/kustomization.yaml': `resources: ["${outer.url}//base?ref=${pinned}"]` });
  const { remoteBases = [] } = await prepare(at('nested'));
  const hasMoved = () =>
    sources.haveBasesMoved([at('nested')], remoteBases, {
      project: 'default',
      notBefore: Date.now() + 1,
      permitsRepository: () => true,
    });

  outer.commit({ 'README.md': 'Hello' });
  expect(await hasMoved()).toBe(false);
  inner.commit({ 'README.md': 'Hello' });
  expect(await hasMoved()).toBe(true);
});
