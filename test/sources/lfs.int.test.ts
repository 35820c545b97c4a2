import { readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { startGitServer } from '../../dev/git-server.js';
import { answerLfs } from '../../dev/lfs-server.js';
import { ensureTools } from '../../dev/tools.js';
import { chart, configMap, openSources, serve } from './fixtures.js';

ensureTools(['git-lfs', 'helm']);
const auth = { username: 'robot', password: 'hunter2' };
const git = await startGitServer({ auth, tls: true });
const { access, objects, names, inputs, failure } = openSources({}, { certificates: { '127.0.0.1': git.ca! } });

function sourceOf(files: Record<string, string>) {
  const repository = git.createRepository();
  repository.git('lfs', 'install', '--local', '--skip-repo');
  repository.commit({ '.gitattributes': 'large* filter=lfs -text', ...files });
  const secret = { url: repository.url, enableLfs: 'true', ...auth };
  (access.repositories as object[]).push(secret);
  return { repository, secret, source: { repoURL: repository.url, path: 'app' } };
}

it("reads a manifest with the repository's credentials and authority, and keeps it", async () => {
  const { repository, source } = sourceOf({
    'app/large.yaml': configMap('large'),
    'app/small.yaml': configMap('small'),
  });
  expect(repository.git('show', 'HEAD:app/large.yaml')).toContain('oid sha256:');

  expect(await names(source)).toEqual(['large', 'small']);

  rmSync(join(repository.dir, '.git/lfs/objects'), { recursive: true });
  expect(await names(source)).toEqual(['large', 'small']);
});

it('gives a chart the content only with enableLfs, which is one of the inputs', async () => {
  const template = configMap('file', '{{ .Files.Get "large.txt" | trunc 7 }}');
  const { source, secret } = sourceOf(
    chart('app', 'shop', { 'large.txt': 'content', 'templates/values.yaml': template }),
  );
  const before = await inputs(source);
  expect((await objects(source))[0].data.value).toBe('content');

  secret.enableLfs = 'false';

  expect(await inputs(source)).not.toBe(before);
  expect((await objects(source))[0].data.value).toBe('version');
});

it('fails alike each time while the server lacks a file, and then recovers', async () => {
  const { repository, source } = sourceOf({ 'app/large.yaml': configMap('large') });
  const store = join(repository.dir, '.git/lfs/objects');
  const folder = join(store, readdirSync(store)[0]!);
  renameSync(folder, `${folder}-away`);

  const first = await failure(source);

  expect(first).toEqual({
    message: 'downloading app/large.yaml from Git LFS failed',
    output: expect.stringContaining('Object does not exist'),
  });
  expect(await failure(source)).toEqual(first);
  renameSync(`${folder}-away`, folder);
  expect(await names(source)).toEqual(['large']);
});

it('asks the server that .lfsconfig names, without credentials, and only over HTTP', async () => {
  const { repository, source } = sourceOf({ 'app/large.yaml': configMap('large') });
  const other = await serve((request, response) => void answerLfs(repository.dir, other.url, request, response));

  repository.commit({ '.lfsconfig': `[lfs]\nurl = file://${repository.dir}` });
  expect((await failure(source)).message).toBe('.lfsconfig: lfs.url must be an http or https URL');

  repository.commit({ '.lfsconfig': `[lfs]\nurl = ${other.url}` });
  expect(await names(source)).toEqual(['large']);
  expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
});

it("does not sign in for another server's link to the repository's host", async () => {
  const { repository, source } = sourceOf({ 'app/large.yaml': configMap('large') });
  const other = await serve((request, response) => {
    void answerLfs(repository.dir, `${repository.url}/info/lfs`, request, response);
  });
  repository.commit({ '.lfsconfig': `[lfs]\nurl = ${other.url}` });

  expect((await failure(source)).message).toMatch('downloading app/large.yaml from Git LFS failed');
});

it('refuses a file that is too large before it asks for it', async () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize ${2 ** 30}\n`;

  const { message } = await failure(sourceOf({ 'app/a.yaml': pointer }).source);

  expect(message).toBe('app/a.yaml: larger than the limit of 64 MiB');
});
