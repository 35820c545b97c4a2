import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Header, type HeaderData } from 'tar';
import { loopbackCertificate } from '../../dev/certificate.js';
import { startGitServer } from '../../dev/git-server.js';
import { Daemon, freePort, runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { findProgram, toolPath } from '../../dev/tools.js';
import { LIMITS } from '../../src/infra/sources/limits.js';
import { sha256 } from '../../src/lib/sha256.js';
import { eventually } from '../support/wait.js';
import { basic, chart, configMap, failureOf, openSources, serve } from './fixtures.js';

const login = { username: 'robot', password: 'registry-password' };
const folder = temporaryFolder('charts');
const certificate = await loopbackCertificate();
const certificates = { '127.0.0.1': certificate.cert };
const git = await startGitServer();
afterAll(() => git.stop());

const helm = (...args: string[]) => runOrThrow(toolPath('helm'), args, { cwd: folder, env: { HOME: folder } });

async function publish(version: string, files: Record<string, string> = {}) {
  for (const [path, text] of Object.entries(chart(join(folder, 'db'), 'db', files, version))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  await helm('package', 'db', '--destination', 'site');
  await helm('repo', 'index', 'site');
}

for (const version of ['1.0.0', '1.2.0+build', '2.0.0']) await publish(version, { 'values.yaml': 'size: 1' });
const fromSite = (url = '') => readFileSync(join(folder, 'site', decodeURIComponent(url.split('/').at(-1) ?? '')));

function inGit(files: Record<string, string | Buffer>) {
  const repository = git.createRepository();
  repository.commit(files);
  return { repoURL: repository.url, path: 'web' };
}

function dependingOn(repository: string, files: Record<string, string> = {}, archives = {}) {
  const dependencies = `dependencies: [{ name: db, version: ^1.0.0, repository: "${repository}" }]`;
  const metadata = `apiVersion: v2\nname: web\nversion: 0.1.0\n${dependencies}`;
  return inGit({ ...chart('web', 'web', { 'Chart.yaml': metadata, ...files }), ...archives });
}

async function expectToBeChecked(repository: Record<string, string>) {
  const access = { repositories: [], credentialTemplates: [], knownHosts: '', certificates };
  const { sources } = openSources();
  await sources.check({ ...repository, ...login }, access);
  await expect(sources.check({ ...repository, ...login, password: 'wrong' }, access)).rejects.toThrow(
    'authentication failed',
  );
}

describe('a chart repository', () => {
  let url: string;
  let client: ReturnType<typeof openSources>;
  const versionOf = async (...args: Parameters<typeof client.objects>) =>
    (await client.objects(...args))[0].data.version;

  beforeAll(async () => {
    const site = await serve((request, response) => {
      if (request.headers.authorization === basic(login.username, login.password)) response.end(fromSite(request.url));
      else response.writeHead(401).end();
    }, certificate);
    url = `${site.url}/stable`;
    client = openSources({}, { repositories: [{ url, name: 'stable', type: 'helm', ...login }], certificates });
  });

  it('gives the highest version in a range', async () => {
    const source = { repoURL: url, chart: 'db', targetRevision: '1.*' };
    expect(await client.resolve(source)).toBe('1.2.0+build');
    expect(await versionOf(source)).toBe('1.2.0+build');
    expect((await client.failure({ ...source, targetRevision: '3.x' })).message).toMatch("matches '3.x'");
    expect((await client.failure({ ...source, targetRevision: '3.0.0' })).message).toMatch(
      "not in the repository's index",
    );
    expect((await openSources({}, { certificates }).failure(source)).message).toMatch(
      'authentication failed (HTTP 401)',
    );
    expect((await openSources().failure(source)).message).toMatch('SELF_SIGNED_CERT');
  });

  it('is checked with credentials that are not stored', () => expectToBeChecked({ url, type: 'helm' }));

  it('is asked again for a version only on a hard refresh', async () => {
    const source = { repoURL: url, chart: 'db', targetRevision: '2.0.0' };
    const before = await client.inputs(source);
    await publish('2.0.0', { 'values.yaml': 'overwritten: true' });
    expect(await client.inputs(source)).toBe(before);
    expect(await client.inputs(source, { hard: true })).not.toBe(before);
  });

  it('supplies dependencies by URL or name, at their locked version, if the project permits it', async () => {
    expect(await versionOf(dependingOn(url))).toBe('1.2.0+build');
    const lock = (version: string) => ({ 'Chart.lock': `dependencies: [{ name: db, version: ${version} }]` });
    expect(await versionOf(dependingOn('@stable', lock('1.0.0')))).toBe('1.0.0');
    expect((await client.failure(dependingOn(url, lock('2.0.0')))).message).toMatch('the lock file does not fit');
    const forbidden = await client.failure(dependingOn(url), { permitsRepository: () => false });
    expect(forbidden.message).toMatch('authentication failed');
  });

  it('is not asked for a dependency that the chart carries', async () => {
    expect(await versionOf(dependingOn('@unknown', chart('charts/any', 'db', {}, '1.5.0')))).toBe('1.5.0');
  });

  it('does not let a chart carry another version than it asks for', async () => {
    const packaged = { 'web/charts/db-2.0.0.tgz': fromSite('db-2.0.0.tgz') };
    for (const source of [dependingOn(url, chart('charts/db', 'db', {}, '2.0.0')), dependingOn(url, {}, packaged)]) {
      expect((await client.failure(source)).message).toMatch(
        'web/Chart.yaml asks for db ^1.0.0, and charts/ holds 2.0.0',
      );
    }
  });

  it.each(['1.2.0', '1.2.0+build', '1.2.0_build'])('gives a build for the version %s', async (targetRevision) => {
    expect(await versionOf({ repoURL: url, chart: 'db', targetRevision })).toBe('1.2.0+build');
  });

  it('may have a digest in its index that is out of date', async () => {
    const stale = await serve(({ url }, response) => {
      const index = String(fromSite('index.yaml')).replace(/digest: \w+/g, `digest: ${'a'.repeat(64)}`);
      response.end(url === '/index.yaml' ? index : fromSite(url));
    });
    expect(await versionOf({ repoURL: stale.url, chart: 'db', targetRevision: '1.0.0' })).toBe('1.0.0');
  });

  it("supplies Kustomize's helmCharts, which get the cluster's version", async () => {
    const remote = `{ name: db, repo: "${url}", version: 1.0.0, releaseName: a, valuesInline: { size: 3 } }`;
    const own = { 'templates/values.yaml': configMap('own', '{{ .Capabilities.KubeVersion }}'), 'values.yaml': '' };
    const source = inGit({
      'web/kustomization.yaml': `helmCharts: [${remote}, { name: own, releaseName: b }]`,
      ...chart('web/charts/own', 'own', own),
    });
    expect((await client.failure(source)).output).toMatch('--enable-helm');
    expect(await client.objects(source, { kustomize: { buildOptions: '--enable-helm', versions: {} } })).toMatchObject([
      { metadata: { name: 'a-db' }, data: { version: '1.0.0' }, values: { size: 3 } },
      { data: { value: 'v1.31.2' } },
    ]);
  });

  it('keeps its credentials from the host of the archives, unless passCredentials is set', async () => {
    const archives = await serve((request, response) => response.end(fromSite(request.url)));
    const index = await serve((_request, response) =>
      response.end(String(fromSite('index.yaml')).replaceAll('- db-', `- ${archives.url}/db-`)),
    );
    const { prepare } = openSources({}, { repositories: [{ url: index.url, ...login }] });
    const source = { repoURL: index.url, chart: 'db', targetRevision: '1.0.0' };
    await prepare(source);
    await prepare({ ...source, helm: { passCredentials: true } }, { hard: true });
    const sent = archives.requests.map(({ headers }) => headers.authorization);
    expect(sent).toEqual([undefined, basic(login.username, login.password)]);
  });
});

const registryProgram = findProgram('docker-registry') ?? findProgram('registry');

(registryProgram ? describe : describe.skip)('a real OCI registry', () => {
  let registry: Daemon;
  let host: string;
  let client: ReturnType<typeof openSources>;

  beforeAll(async () => {
    host = `127.0.0.1:${await freePort()}`;
    writeFileSync(join(folder, 'htpasswd'), 'robot:$2b$04$KEtuJdkOpz6CZFmcJB07O.PDmuGqbW1ytY4CMlxitUYTG9.AWX.eS\n');
    const settings = {
      version: '0.1',
      storage: { inmemory: {} },
      http: { addr: host, tls: { certificate: certificate.certFile, key: certificate.keyFile } },
      auth: { htpasswd: { realm: 'test', path: join(folder, 'htpasswd') } },
    };
    writeFileSync(join(folder, 'registry.yaml'), JSON.stringify(settings));
    registry = new Daemon({
      command: registryProgram ?? '',
      args: ['serve', join(folder, 'registry.yaml')],
      logFile: join(folder, 'registry.log'),
      isReady: () => registry.output().includes('listening on'),
    });
    await registry.start();
    const flags = ['--ca-file', certificate.certFile, '--username', login.username, '--password', login.password];
    for (const version of ['1.0.0', '1.2.0+build'])
      await helm('push', `site/db-${version}.tgz`, `oci://${host}/charts`, ...flags);
    client = openSources({}, { repositories: [{ url: `${host}/charts`, enableOCI: 'true', ...login }], certificates });
  });
  afterAll(() => registry.kill());

  it('gives a chart by a range, as a source and as a dependency', async () => {
    const source = { repoURL: `${host}/charts`, chart: 'db', targetRevision: '^1.0.0' };
    for (const each of [
      source,
      { ...source, repoURL: `oci://${host}/charts/db` },
      dependingOn(`oci://${host}/charts`),
    ]) {
      expect((await client.objects(each))[0].data.version).toBe('1.2.0+build');
    }
    expect((await openSources({}, { certificates }).failure(source)).message).toMatch('authentication failed');
  });

  it("gives a chart that an index points to, with the credentials of the render's own project", async () => {
    const entries = { db: [{ version: '1.2.0+build', urls: [`oci://${host}/charts/db:1.2.0_build`] }] };
    const index = await serve((_request, response) => response.end(JSON.stringify({ entries })));
    const source = { repoURL: index.url, chart: 'db', targetRevision: '1.x' };
    expect((await client.objects(source))[0].data.version).toBe('1.2.0+build');
    expect((await client.failure(source, { permitsRepository: () => false })).message).toMatch('authentication failed');
  });

  it('is checked with credentials that are not stored', () =>
    expectToBeChecked({ url: `${host}/charts`, type: 'helm', enableOCI: 'true' }));

  it('is polled for a tag with no pull', async () => {
    const pulls = () => registry.output().match(/"GET \S+\/manifests\//g)?.length ?? 0;
    const before = pulls();
    await client.resolve({ repoURL: `oci://${host}/charts/db`, targetRevision: '1.2.0+build' });
    await eventually(() => /"HEAD \S+\/manifests\/1.2.0_build .*synclog/.test(registry.output()), {
      timeoutMs: 10_000,
    });
    expect(pulls()).toBe(before);
  });

  it('gives a chart as an artifact, by its digest', async () => {
    const source = { repoURL: `oci://${host}/charts/db`, path: '.', targetRevision: '1.0.0' };
    expect(await client.resolve(source)).toMatch(/^sha256:[0-9a-f]{64}$/);
    expect((await client.objects(source))[0].data.version).toBe('1.0.0');
  });
});

describe('an OCI artifact', () => {
  function tarOf(...entries: (HeaderData & { text?: string })[]) {
    const blocks = entries.flatMap(({ text = '', ...header }) => {
      const block = Buffer.alloc(512);
      new Header({ type: 'File', size: text.length, ...header }).encode(block, 0);
      return [block, Buffer.from(text.padEnd(Math.ceil(text.length / 512) * 512, '\0'))];
    });
    return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
  }

  /** Works like the public registries: a token service, tags in pages, and blobs on another host. */
  async function publishArtifact(archive: Buffer, served = archive) {
    const storage = await serve((_request, response) => response.end(served));
    const layers = [{ mediaType: 'application/vnd.oci.image.layer.v1.tar+gzip', digest: `sha256:${sha256(archive)}` }];
    const registry = await serve(({ url = '', headers }, response) => {
      const challenge = `Bearer realm="http://${headers.host}/token",service="test"`;
      const isToken = url === '/token?service=test&scope=repository%3Ashop%3Apull';
      if (isToken && headers.authorization === basic(login.username, login.password)) response.end('{"token": "t"}');
      else if (headers.authorization !== 'Bearer t') response.writeHead(401, { 'www-authenticate': challenge }).end();
      else if (url.includes('/blobs/')) response.writeHead(307, { location: `${storage.url}/blob?signed` }).end();
      else if (/manifests\/(1\.1\.0|sha256)/.test(url)) response.end(JSON.stringify({ layers }));
      else if (url.endsWith('?last=1.0.0')) response.end('{"tags": ["1.1.0"]}');
      else response.setHeader('link', '</v2/shop/tags/list?last=1.0.0>; rel="next"').end('{"tags": ["1.0.0"]}');
    });
    const source = { repoURL: `oci://${registry.host}/shop`, targetRevision: '1.x' };
    const { names } = openSources(
      {},
      { repositories: [{ url: source.repoURL, insecureOCIForceHttp: 'true', ...login }] },
    );
    return { storage, render: () => names(source) };
  }

  it('is read like a checkout, and its token stays with the registry', async () => {
    const { render, storage } = await publishArtifact(
      tarOf(
        { path: './', type: 'Directory' },
        { path: './files/a', text: configMap('a') },
        { path: './soft.yaml', type: 'SymbolicLink', linkpath: 'files/a' },
        { path: './hard.yaml', type: 'Link', linkpath: './files/a' },
      ),
    );
    expect(await render()).toEqual(['a', 'a']);
    expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });

  it.each<[HeaderData[], string]>([
    [[{ path: '../a.yaml' }], 'leads outside'],
    [[{ path: '/a.yaml' }], 'leads outside'],
    [[{ path: 'a.yaml', type: 'SymbolicLink', linkpath: '/outside' }], 'out-of-bounds symlinks'],
    [[{ path: 'a.yaml', type: 'Link', linkpath: '/outside' }], 'not a file, a folder or a link within it'],
    [[{ path: 'a', type: 'SymbolicLink', linkpath: '..' }, { path: 'a/b.yaml' }], 'is not in a folder'],
    [[{ path: 'a.yaml', size: 100_000 }], 'not a readable tar archive'],
  ])('is refused with the entries %j', async (entries, message) => {
    const { render } = await publishArtifact(tarOf(...entries));
    expect((await failureOf(render())).message).toMatch(message);
  });

  it('is refused if it was tampered with, or unpacks to too much', async () => {
    const tampered = await publishArtifact(tarOf({ path: 'a.yaml' }), tarOf({ path: 'b.yaml' }));
    expect((await failureOf(tampered.render())).message).toMatch('does not match its digest');
    const megabyte = gzipSync(Buffer.alloc(2 ** 20));
    const bomb = await publishArtifact(Buffer.concat(Array(LIMITS.unpackedBytes / 2 ** 20 + 1).fill(megabyte)));
    expect((await failureOf(bomb.render())).message).toMatch('unpacks to more than the limit of 200 MiB');
  });
});
