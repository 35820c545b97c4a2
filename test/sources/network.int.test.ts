import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createHttpServer, request as httpRequest } from 'node:http';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, it } from '@jest/globals';
import { GitRepository } from '../../dev/git-repository.js';
import { startGitServer } from '../../dev/git-server.js';
import { freePort, runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { basic, configMap, openSources, serve } from './fixtures.js';
import { canRunSshd, startSshServer } from './ssh-server.js';

const git = await startGitServer();
afterAll(() => git.stop());
const environment = { ...process.env };
afterEach(() => void (process.env = { ...environment }));

/** A root, an intermediate that it signed, and a server's certificate that the intermediate signed. */
async function certificateChain() {
  const cwd = temporaryFolder('chain');
  const issue = (name: string, ...flags: string[]) =>
    runOrThrow(
      toolPath('openssl'),
      [
        ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', `/CN=${name}`],
        ...['-keyout', `${name}.key`, '-out', `${name}.crt`, ...flags],
      ],
      { cwd },
    );
  const by = (name: string) => ['-CA', `${name}.crt`, '-CAkey', `${name}.key`];
  await issue('root');
  await issue('intermediate', ...by('root'));
  await issue('server', ...by('intermediate'), '-addext', 'subjectAltName=IP:127.0.0.1');
  const read = (name: string) => readFileSync(join(cwd, name), 'utf8');
  const intermediate = read('intermediate.crt');
  const tls = { cert: read('server.crt') + intermediate, key: read('server.key') };
  return { rootFile: join(cwd, 'root.crt'), intermediate, tls };
}

const chain = await certificateChain();
const front: Parameters<typeof serve>[0] = (request, response) => {
  const { pathname, search } = new URL(request.url ?? '', git.url);
  if (pathname === '/download.yaml') return void response.end(configMap('a'));
  if (pathname === '/patch.yaml') return void response.end(configMap('a', 'patched'));
  const { method, headers } = request;
  request.pipe(
    httpRequest(git.url + pathname + search, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode ?? 500, answer.headers)),
    ),
  );
};
const secure = await serve(front, chain.tls);
git.createRepository('shop').commit({
  'plain/a.yaml': configMap('a'),
  'downloads/kustomization.yaml': `resources: ["${secure.url}/download.yaml"]`,
  'patches/kustomization.yaml': `resources: [a.yaml]\npatches: [{ path: "${secure.url}/patch.yaml" }]`,
  'patches/a.yaml': configMap('a'),
  'proxied/kustomization.yaml': 'resources: [a.yaml]\npatches: [{ path: "http://files.invalid/patch.yaml" }]',
  'proxied/a.yaml': configMap('a'),
});
const at = (url: string, path: string) => ({ repoURL: `${url}/shop.git`, path });

describe.each([
  ['Git', at(secure.url, 'plain')],
  ['our own downloads', at(git.url, 'downloads')],
])('for %s', (_, source) => {
  it('an intermediate certificate is enough to trust', async () => {
    expect(await openSources({}, { certificates: { '127.0.0.1': chain.intermediate } }).names(source)).toEqual(['a']);
  });

  it('SSL_CERT_FILE names more authorities', async () => {
    await openSources().failure(source);
    process.env.SSL_CERT_FILE = chain.rootFile;
    delete process.env.GIT_SSL_CAINFO;
    expect(await openSources().names(source)).toEqual(['a']);
  });
});

it('gives SSL_CERT_FILE to Kustomize', async () => {
  process.env.SSL_CERT_FILE = chain.rootFile;
  expect(await openSources().objects(at(git.url, 'patches'))).toMatchObject([{ data: { value: 'patched' } }]);
});

it('gives HTTP_PROXY to Git and to Kustomize', async () => {
  const proxy = await serve(front);
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  process.env.HTTP_PROXY = proxy.url;
  expect(await openSources().objects(at('http://git.invalid', 'proxied'))).toMatchObject([
    { data: { value: 'patched' } },
  ]);
});

(canRunSshd ? it : it.skip)("reaches an SSH server through the Secret's proxy, and still checks its key", async () => {
  const sshd = await startSshServer();
  const sshPort = Number(new URL(sshd.url).port);
  const asked: string[] = [];
  const socks = createServer(async (client) => {
    await once(client, 'data');
    client.write(Buffer.from([5, 0]));
    const [request] = await once(client, 'data');
    asked.push(`socks ${request.subarray(5, -2)}`);
    client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    client.pipe(connect(sshPort, '127.0.0.1')).pipe(client);
  });
  const http = createHttpServer().on('connect', ({ url, headers }, client) => {
    asked.push(`http ${url} ${headers['proxy-authorization']}`);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    client.pipe(connect(sshPort, '127.0.0.1')).pipe(client);
  });
  const hostOf = async (server: Server) => {
    server.on('connection', (socket) => socket.on('error', () => undefined));
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    return `127.0.0.1:${(server.address() as AddressInfo).port}`;
  };
  try {
    const url = `${sshd.url.replace(/127.0.0.1:\d+/, 'git.invalid:2222')}/shop`;
    new GitRepository(url, join(sshd.folder, 'shop')).commit({ 'app/a.yaml': configMap('a') });
    const source = { repoURL: url, path: 'app' };
    const through = (proxy: string, knownHosts = `[git.invalid]:2222 ${sshd.hostKey}`) =>
      openSources({}, { repositories: [{ url, proxy, sshPrivateKey: sshd.privateKey }], knownHosts });
    const [socksUrl, httpUrl] = [`socks5://${await hostOf(socks)}`, `http://dana:secret@${await hostOf(http)}`];

    expect(await through(socksUrl).names(source)).toEqual(['a']);
    expect(await through(httpUrl).names(source)).toEqual(['a']);
    expect(new Set(asked)).toEqual(new Set(['socks git.invalid', `http git.invalid:2222 ${basic('dana', 'secret')}`]));
    expect((await through(socksUrl, '').failure(source)).message).toMatch('its SSH host key is not the one');
    const down = `127.0.0.1:${await freePort()}`;
    expect((await through(`socks5://${down}`).failure(source)).message).toBe(
      `the proxy ${down} gave no connection to git.invalid:2222`,
    );
  } finally {
    for (const server of [socks, http]) server.close();
    await sshd.stop();
  }
});
