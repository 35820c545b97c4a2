import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { startGitServer } from '../../dev/git-server.js';
import { temporaryFolder } from '../../dev/processes.js';
import { folderBytes } from '../../src/infra/sources/cache-folder.js';
import { readAdvertisement } from '../../src/infra/sources/git/smart-http.js';
import { LIMITS } from '../../src/infra/sources/limits.js';
import { eventually } from '../support/wait.js';
import { configMap, failureOf, openSources, serve } from './fixtures.js';

const server = await startGitServer();
const { sources, resolve, prepare, inputs, names, objects, failure } = openSources();
afterAll(() => server.stop());

function repositoryWith(files: Record<string, string | Buffer>, links: Record<string, string> = {}) {
  const repository = server.createRepository();
  mkdirSync(join(repository.dir, 'app'));
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(repository.dir, path));
  const sha = repository.commit(files);
  return { repository, sha, source: { repoURL: repository.url, path: 'app' } };
}

describe('revisions', () => {
  const { repository, sha: first, source } = repositoryWith({ 'app/a.yaml': configMap('first') });
  for (const tag of ['v1.2', 'web/v3.0.0']) repository.git('tag', tag);
  repository.git('branch', 'release/old');
  repository.git('branch', '1.x');
  const untagged = repository.commit({ 'app/a.yaml': configMap('untagged') });
  const second = repository.commit({ 'app/a.yaml': configMap('second') });
  repository.git('tag', '--annotate', '--message', 'Release', 'v1.10.0');
  const head = repository.commit({ 'app/a.yaml': configMap('head') }, 'Rename the map\n\nBecause.');
  repository.git('tag', 'v1.11.0-rc.1');

  it.each([
    ['', head],
    ['HEAD', head],
    ['release/old', first],
    ['refs/heads/main', head],
    ['v1.10.0', second],
    ['v1.2', first],
    ['v1.*', second],
    ['1.x', first],
    ['>=1.0.0-0', head],
    [untagged.toUpperCase(), untagged],
    [untagged.slice(0, 7), untagged],
  ])('resolves case %#', async (targetRevision, sha) => {
    expect(await resolve({ ...source, targetRevision })).toBe(sha);
  });

  it('compares tags without their prefix', async () => {
    expect(await resolve({ ...source, targetRevision: '*', tagPrefix: 'web/' })).toBe(first);
  });

  it.each(['gone', '--upload-pack=id', 'abcdef0', 'a'.repeat(40)])('cannot resolve %s', async (targetRevision) => {
    expect((await failure({ ...source, targetRevision })).message).toMatch(`unable to resolve '${targetRevision}'`);
  });

  it('renders an old commit, and describes a commit', async () => {
    expect(await openSources().names({ ...source, targetRevision: untagged })).toEqual(['untagged']);
    expect((await prepare(source)).commits).toEqual([
      { author: 'Dana Developer <dana@example.com>', subject: 'Rename the map', time: expect.stringMatching(/Z$/) },
    ]);
  });

  it('follows a branch that was force-pushed', async () => {
    const { repository, source } = repositoryWith({ 'app/a.yaml': configMap('before') });
    expect(await names(source)).toEqual(['before']);
    writeFileSync(join(repository.dir, 'app/a.yaml'), configMap('after'));
    repository.git('commit', '--all', '--amend', '--no-edit');
    expect(await names(source)).toEqual(['after']);
  });
});

describe("a server's own list of refs", () => {
  const { repository } = repositoryWith({ 'app/a.yaml': configMap('first') });
  repository.git('tag', '--annotate', '--message', 'Release', 'v1');
  repository.git('branch', 'größe/neu');
  const answerOf = async (url: string) =>
    Buffer.from(await (await fetch(`${url}/info/refs?service=git-upload-pack`)).arrayBuffer());

  it('reads as git ls-remote prints it', async () => {
    expect(readAdvertisement(await answerOf(repository.url))).toBe(`${repository.git('ls-remote', '.')}\n`);
    expect(readAdvertisement(await answerOf(server.createRepository().url))).toBe('');
  });

  it('is not believed when it is cut off anywhere, or is a page', async () => {
    const answer = await answerOf(repository.url);
    const parts = Array.from(answer, (_, length) => answer.subarray(0, length));

    expect(new Set([...parts, Buffer.from('<html>Sign in</html>')].map(readAdvertisement))).toEqual(
      new Set([undefined]),
    );
  });

  it('spares the process after the first time', async () => {
    const source = { repoURL: repository.url, path: 'app' };
    await resolve(source);
    const sha = repository.commit({ 'app/a.yaml': configMap('second') });
    const before = server.userAgents.length;

    expect(await resolve(source)).toBe(sha);
    expect(server.userAgents.slice(before)).toEqual(['git/synclog']);
  });

  it('is followed by one request for what a commit adds, and by Git where that is too large', async () => {
    const noise = () => randomBytes(LIMITS.directPackBytes + 1000);
    const long = (name: string) => `${configMap(name)}# ${'unchanged '.repeat(500)}`;
    const own = repositoryWith({ 'app/a.yaml': long('first'), noise: noise() });
    const fetches = async (files: Record<string, string | Buffer>) => {
      const revisions = [own.repository.commit(files)];
      const before = server.userAgents.length;
      return { names: await names(own.source, { revisions }), agents: server.userAgents.slice(before) };
    };
    await names(own.source);

    expect(await fetches({ 'app/a.yaml': long('second') })).toEqual({ names: ['second'], agents: ['git/synclog'] });
    own.repository.git('reset', '--hard', own.sha);
    expect(await fetches({ 'app/a.yaml': long('forced') })).toEqual({ names: ['forced'], agents: ['git/synclog'] });
    const large = await fetches({ 'app/a.yaml': long('large'), noise: noise() });
    expect(large).toEqual({ names: ['large'], agents: expect.arrayContaining([expect.stringMatching(/^git\/\d/)]) });
    expect((await fetches({ 'app/a.yaml': long('last') })).agents).not.toContain('git/synclog');
    expect(await names({ ...own.source, targetRevision: own.sha.slice(0, 7) })).toEqual(['first']);
  });
});

describe('a directory', () => {
  const { source } = repositoryWith(
    {
      'app/b.yaml': configMap('b'),
      'app/.a.yml': configMap('hidden'),
      'app/c d\né.json': '{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "json"}}',
      'app/notes.txt': configMap('text'),
      'app/values.yaml': 'replicas: 2',
      'app/sub/deep/e.yaml': configMap('deep'),
      'shared/f.yaml': configMap('linked'),
    },
    { 'app/link.yaml': '../shared/f.yaml', 'app/folder': '../shared', alias: 'app' },
  );

  it.each([
    [{}, ['hidden', 'b', 'json', 'linked']],
    [{ recurse: true }, ['hidden', 'b', 'json', 'linked', 'deep']],
    [{ recurse: true, include: '*.yaml', exclude: '{b.yaml,link.*}' }, ['deep']],
    [{ disableExtensionFilter: true, include: 'n*' }, ['text']],
  ])('with %j gives %j', async (directory, expected) => {
    expect(await names({ ...source, directory })).toEqual(expected);
  });

  it('may be reached through a link or an untidy path', async () => {
    for (const path of ['alias', './shared/../app/']) expect(await names({ ...source, path })).toHaveLength(4);
  });

  it.each([
    [{ path: 'gone' }, 'gone: app path does not exist'],
    [{ path: '../app' }, '../app: app path leads outside the repository'],
    [{ path: '/app' }, '/app: app path is absolute'],
    [{ path: 'app/b.yaml' }, 'app/b.yaml: app path is not a directory'],
    [{ directory: { include: '{a' } }, 'directory.include is not a valid pattern'],
    [
      { directory: { recurse: true }, helm: { values: 'a: 1' } },
      'multiple application sources defined: helm, directory',
    ],
  ])('refuses %j', async (fields, message) => {
    expect((await failure({ ...source, ...fields })).message).toBe(message);
  });

  it.each([
    [{ 'app/bad.yaml': 'a: 1\nb: [\n' }, {}, /^app\/bad\.yaml:3: not valid YAML/],
    [{}, { 'app/out.yaml': '../../outside.yaml' }, /out-of-bounds symlinks: app\/out\.yaml/],
    [{}, { 'app/out.yaml': '/outside.yaml' }, /out-of-bounds symlinks: app\/out\.yaml/],
    [{}, { 'app/up': '..', 'app/out.yaml': 'up/../outside.yaml' }, /out-of-bounds symlinks/],
    [{}, { 'app/loop.yaml': 'loop.yaml' }, /symlinks in a row/],
    [{}, { 'app/moved.yaml': 'gone.yaml' }, /^app\/moved\.yaml: a symlink to a file that does not exist/],
  ])('fails as a whole for %j %j', async (files, links, message) => {
    const { source } = repositoryWith({ 'app/good.yaml': configMap('good'), ...files }, links);
    expect((await failure(source)).message).toMatch(message);
  });

  it('changes its inputs only with the files that it reads', async () => {
    const files = { 'app/a.yaml': configMap('a'), 'shared/b.yaml': configMap('b') };
    const { repository, source } = repositoryWith(files, { 'app/b.yaml': '../shared/b.yaml' });
    const before = await inputs(source);
    repository.commit({ 'app/README.md': 'Hello', 'other/c.yaml': configMap('c') });
    expect(await inputs(source)).toBe(before);
    repository.commit({ 'shared/b.yaml': configMap('b', '2') });
    expect(await inputs(source)).not.toBe(before);
  });

  it('is replaced by local files, whose names cannot lead out', async () => {
    const file = Buffer.from(configMap('local'));
    expect(await names({ ...source, path: 'new/app' }, { localFiles: { 'a.yaml': file } })).toEqual(['local']);
    for (const name of ['../a.yaml', '/a.yaml', 'a/../../b.yaml']) {
      expect((await failure(source, { localFiles: { [name]: file } })).message).toMatch('leads outside');
    }
  });

  it('enters a submodule by a relative URL', async () => {
    const library = repositoryWith({ 'app/a.yaml': configMap('library') });
    const { repository, source } = repositoryWith({
      '.gitmodules': `[submodule "lib"]\n\tpath = app/lib\n\turl = ../${library.repository.url.split('/').at(-1)}\n`,
    });
    repository.git('update-index', '--add', '--cacheinfo', `160000,${library.sha},app/lib`);
    repository.git('commit', '--message', 'Add the library');
    expect(await names({ ...source, directory: { recurse: true } })).toEqual(['library']);
  });
});

describe('size', () => {
  it('reads large files in another process, with the same results and errors', async () => {
    const large = `${configMap('large', 'x'.repeat(LIMITS.inlineParseBytes))}  n64: 9223372036854775807\n`;
    const { repository, source } = repositoryWith({ 'app/a.yaml': large });
    expect((await objects(source))[0].data.n64).toBe(9223372036854775807n);
    repository.commit({ 'app/b.yaml': '\n{' });
    expect((await failure(source)).message).toMatch(/^app\/b\.yaml:3: not valid YAML/);
  });

  it('refuses manifests past the limit, and goes on serving the repository', async () => {
    const huge = Buffer.alloc(LIMITS.manifestBytes + 1, '#');
    const { source } = repositoryWith({ 'app/a.yaml': huge, 'other/a.yaml': configMap('other') });
    const [refused, other] = await Promise.all([failure(source), names({ ...source, path: 'other' })]);
    expect(refused.message).toBe('the manifests in app: larger than the limit of 64 MiB');
    expect(other).toEqual(['other']);
  });
});

describe('the cache', () => {
  it('lists and fetches once for all applications of a repository', async () => {
    const paths = Array.from({ length: 100 }, (_, n) => `apps/${n}`);
    const { source } = repositoryWith(Object.fromEntries(paths.map((path) => [`${path}/a.yaml`, configMap('a')])));
    const before = { ...server.requests };
    const context = { project: 'default', notBefore: Date.now() };
    const render = async (path: string) =>
      names({ ...source, path }, { revisions: [await sources.resolve(source, context)] });
    await Promise.all(paths.slice(1).map(render));
    await render(paths[0]);
    expect(server.requests.advertisements - before.advertisements).toBe(2);
    expect(server.requests.packs - before.packs).toBe(1);
  });

  it('serves other repositories while one on the same host hangs, and ends that one on close', async () => {
    const { repository, source } = repositoryWith({ 'app/a.yaml': configMap('a') });
    const front = await serve(({ url = '' }, response) => {
      if (!url.startsWith('/hung')) response.writeHead(302, { location: server.url + url }).end();
    });
    const own = openSources();
    const hung = own.resolve({ repoURL: `${front.url}/hung.git` }).catch((error) => error.name);
    await eventually(() => expect(front.requests).toHaveLength(1));
    expect(await own.names({ ...source, repoURL: repository.url.replace(server.url, front.url) })).toEqual(['a']);
    await own.sources.close();
    expect(await hung).toBe('AbortError');
    expect(readdirSync(own.cacheDir)).toEqual([]);
  });

  it('fails in the same words while the server is down, and recovers', async () => {
    const { source } = repositoryWith({ 'app/a.yaml': configMap('a') });
    await server.stop();
    const [first, second] = [await failure(source), await failure(source)];
    await server.start();
    expect(first.message).toBe(`listing the refs of ${source.repoURL} failed: the server cannot be reached`);
    expect(second).toEqual(first);
    expect(await names(source)).toEqual(['a']);
  });

  it('stays within its limit, fetching again what it dropped, and refuses a repository that cannot fit', async () => {
    const small = openSources({ cacheLimitBytes: 150_000 });
    const weighing = (bytes: number) =>
      repositoryWith({ 'app/a.yaml': configMap('a'), noise: randomBytes(bytes) }).source;
    const dropped = await small.prepare(weighing(100_000));
    await small.prepare(weighing(100_000));
    await eventually(async () => expect(await folderBytes(small.cacheDir)).toBeLessThan(150_000));
    expect((await dropped.render()).objects).toHaveLength(1);
    expect((await small.failure(weighing(200_000))).message).toMatch('larger than the cache limit of 146 KiB');
  });

  it('survives the loss of its folder', async () => {
    const own = openSources();
    const { repository, source } = repositoryWith({ 'app/a.yaml': configMap('a') });
    await own.names(source);
    rmSync(own.cacheDir, { recursive: true });
    repository.commit({ 'app/a.yaml': configMap('b') });
    expect(await own.names(source)).toEqual(['b']);
  });

  it('removes only what a dead process left in a shared folder', async () => {
    const cacheDir = temporaryFolder('shared');
    for (const name of ['process-dead', 'process-alive', 'unrelated']) mkdirSync(join(cacheDir, name));
    for (const name of ['process-dead', 'unrelated']) utimesSync(join(cacheDir, name), 0, 0);
    openSources({ cacheDir });
    await eventually(() => expect(readdirSync(cacheDir)).toEqual(['process-alive', 'unrelated']));
  });

  it('reads file URLs only when they are allowed', async () => {
    const { repository, sha } = repositoryWith({ 'app/a.yaml': configMap('a') });
    const source = { repoURL: `file://${repository.dir}`, path: 'app' };
    expect((await failureOf(prepare(source, { revisions: [sha] }))).message).toMatch('file URLs are not allowed');
    expect(await openSources({ allowFileUrls: true }).names(source)).toEqual(['a']);
  });
});
