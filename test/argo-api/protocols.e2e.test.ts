import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect as connectTls } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { fromBinary, toBinary } from '@bufbuild/protobuf';
import { Code, type ConnectError } from '@connectrpc/connect';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { create as tar } from 'tar';
import type { Json } from '../../dev/kube-api.js';
import type { Synclog } from '../../dev/synclog.js';
import { canonicalJson } from '../../src/lib/json.js';
import { jsonOf, messageOf } from '../../src/roles/api/grpc/codec.js';
import { registry } from '../../src/roles/api/grpc/definitions.js';
import { SERVICES } from '../../src/roles/api/grpc/methods.js';
import { Company, PASSWORD } from '../access/company.js';
import { configMap } from '../api/world.js';
import { secret, yaml } from '../support/manifests.js';
import { eventually, uniqueName } from '../support/wait.js';
import { ARGO, clientOf, closeSessions, intricateSpec, startWithTls, type Way } from './support.js';

const APPLICATIONS = 'application.ApplicationService';
const company = Company.use();
let secure: Synclog;
let tls: Way;

beforeAll(async () => {
  const [server, { cert }] = await startWithTls(company, '--require-tls', '--root-path=/cd');
  [secure, tls] = [server, { url: server.url.replace('http:', 'https:'), ca: cert }];
});
afterAll(async () => {
  closeSessions();
  await secure?.stop();
});

const plain = (): Way => ({ url: company.replica.url });
const as = (token: string, service = APPLICATIONS, way = plain()) => clientOf(service, { ...way, headers: { token } });
const admin = (service = APPLICATIONS) => as(company.replica.token, service);
const failure = (call: Promise<unknown>) =>
  call.then(
    () => 'no failure',
    ({ code, rawMessage }: ConnectError) => `${Code[code]}: ${rawMessage}`,
  );
const typed = (name: string, json: Json) => messageOf(registry.getMessage(`argo.${name}`)!, json);
const stored = (name: string) =>
  company.world.cluster.api.get({ apiVersion: ARGO, kind: 'Application', namespace: company.world.control, name });

async function application(options: Json = {}) {
  const app = await company.world.createApp(uniqueName('app'), { spec: { project: 'red' }, ...options });
  await company.world.settled(app);
  return app;
}

async function until(stream: AsyncIterable<Json>, isLast: (message: Json) => boolean): Promise<Json> {
  for await (const message of stream) if (isLast(message)) return message;
  throw new Error('The stream ended');
}

/** As the `argocd` program judges it. */
function hasFinished({ application: { operation, status } }: Json): boolean {
  const finishedAt = status.operationState?.finishedAt;
  return !operation && (!status.operationState || status.reconciledAt?.seconds >= finishedAt?.seconds);
}

/** One gRPC-web call with these bytes for a message. Gives what its headers say. */
async function sendRaw(method: string, message: number[] | Buffer, token = company.replica.token): Promise<string> {
  const body = Buffer.concat([Buffer.alloc(5), Buffer.from(message)]);
  body.writeUInt32BE(message.length, 1);
  const { headers } = await fetch(`${company.replica.url}/${method}`, {
    method: 'POST',
    headers: { 'content-type': 'application/grpc-web+proto', token },
    body,
  });
  return `${Code[Number(headers.get('grpc-status'))] ?? 'OK'}: ${headers.get('grpc-message')}`;
}

it('serves every method that it defines', () => {
  const defined = [...registry].flatMap((one) => (one.kind === 'service' ? one.methods : []));
  expect(defined.map(({ parent, name }) => `${parent.typeName}/${name}`).sort()).toEqual(
    Object.entries(SERVICES)
      .flatMap(([service, methods]) => Object.keys(methods).map((name) => `${service}/${name}`))
      .sort(),
  );
});

it.each<[string, () => Way]>([
  ['gRPC in TLS', () => tls],
  ['gRPC in plain text', plain],
  ['gRPC-web', () => ({ ...plain(), protocol: 'web' })],
  ['gRPC-web in TLS below a prefix', () => ({ ...tls, url: `${tls.url}/cd`, protocol: 'web' })],
  ['gRPC-web over HTTP/2', () => ({ ...tls, protocol: 'web over HTTP/2' })],
])("signs in, syncs under the caller's name, and watches the sync end, by %s", async (_, way) => {
  const { name, repository } = await application();
  const { token } = await clientOf('session.SessionService', way()).create({ username: 'ci', password: PASSWORD });
  const client = as(token, APPLICATIONS, way());

  for (const v of ['2', '3']) {
    const revision = repository.commit({ 'settings.json': configMap({ v }) });
    await client.sync({ name });
    const { status } = (await until(client.watch({ name }), hasFinished)).application;
    expect(status).toMatchObject({
      sync: { status: 'Synced', revision },
      operationState: {
        phase: 'Succeeded',
        syncResult: { revision },
        operation: { initiatedBy: { username: expect.stringContaining('ci') } },
      },
    });
  }
  expect(await failure(client.get({ name: 'absent' }))).toMatch(/^NotFound: application .*absent not found$/);
});

describe('the port', () => {
  it('gives HTTP/1.1 to a browser, and tells an HTTP/2 client to use that', async () => {
    const { hostname: host, port } = new URL(tls.url);
    const browser = connectTls({ host, port: Number(port), ca: tls.ca, ALPNProtocols: ['h2', 'http/1.1'] });
    browser.write('GET /api/version HTTP/1.1\r\nHost: here\r\nConnection: close\r\n\r\n');
    expect(await text(browser)).toMatch(/^HTTP\/1.1 200/);

    const session = connectHttp2(company.replica.url);
    const [headers] = await once(session.request({ ':path': '/api/version' }), 'response');
    session.destroy();
    expect(headers[':status']).toBe(505);
  });

  it('serves a request whose first byte comes alone', async () => {
    const socket = connect({ host: '127.0.0.1', port: Number(new URL(company.replica.url).port), noDelay: true });
    await new Promise((resolve) => socket.write('P', resolve));
    await company.statusOf(null);
    socket.write('OST /api/v1/projects HTTP/1.1\r\nHost: here\r\nConnection: close\r\n\r\n');
    expect(await text(socket)).toMatch(/^HTTP\/1.1 401/);
  });

  it.each(['grpc', 'web'] as const)('refuses %s without TLS where that is required', async (protocol) => {
    const client = clientOf('version.VersionService', { url: secure.url, protocol });
    expect(await failure(client.version({}))).toMatch(/^FailedPrecondition: .*TLS/);
  });
});

describe('a failure', () => {
  it('has the code of its kind, for the same rights as over HTTP', async () => {
    const [own, foreign] = [await application(), await application({ spec: { project: 'blue' } })];
    const token = await company.argoToken('ci:apiKey');
    const ci = clientOf(APPLICATIONS, { ...plain(), headers: { authorization: `Bearer ${token}` } });

    const names = (await ci.list({})).items.map(({ metadata }: Json) => metadata.name);
    expect([names.includes(own.name), names.includes(foreign.name)]).toEqual([true, false]);
    expect(await failure(ci.sync({ name: foreign.name }))).toMatch(/^NotFound/);
    expect(await failure(ci.delete({ name: own.name }))).toMatch(/^PermissionDenied/);
    expect(await failure(ci.updateSpec({ name: own.name, spec: {} }))).toMatch(/^PermissionDenied/);
    expect(await failure(until(ci.podLogs({ name: own.name }), () => true))).toMatch(/^PermissionDenied/);
    expect(await failure(ci.terminateOperation({ name: own.name }))).toMatch(/^FailedPrecondition/);
    expect(await failure(ci.get({ name: 'No Name' }))).toMatch(/^InvalidArgument: path.name/);
    for (const bad of ['', 'forged']) expect(await failure(as(bad).list({}))).toMatch(/^Unauthenticated/);
    expect(await as('forged', 'session.SessionService').getUserInfo({})).toMatchObject({ loggedIn: false });
  });

  it('is in the headers of gRPC-web, where the argocd program looks', async () => {
    expect(await sendRaw(`${APPLICATIONS}/Get`, [10, 1, 120])).toMatch(/^NotFound: application \S+\/x not found$/);
    expect(await sendRaw(`${APPLICATIONS}/Get`, [10, 9])).toBe('InvalidArgument: the request is malformed');
    expect(await sendRaw('gpgkey.GPGKeyService/List', [])).toMatch(/^Unimplemented: .*argocd-gpg-keys-cm/);
    expect(await sendRaw('cluster.ClusterService/RotateAuth', [])).toMatch(/^Unimplemented: .*cluster add/);
  });

  it('names an unknown field unless that is empty', async () => {
    expect(await sendRaw(`${APPLICATIONS}/List`, [120, 0, 114, 2, 10, 0])).toMatch(/^OK/);
    expect(await sendRaw(`${APPLICATIONS}/List`, [120, 1])).toMatch(/^InvalidArgument: request: .* number 15/);
  });

  it('meets the limits of size and of values', async () => {
    const emptyResources = Buffer.alloc(500_000, Buffer.from([58, 0]));
    expect(await sendRaw(`${APPLICATIONS}/Sync`, emptyResources)).toMatch(/^ResourceExhausted: .*more values/);
    const signIn = clientOf('session.SessionService', plain()).create({ username: 'x'.repeat(200_000) });
    expect(await failure(signIn)).toMatch(/^ResourceExhausted: .*64 KiB/);
  });
});

describe('a spec', () => {
  const type = registry.getMessage('argo.ApplicationSpec')!;

  it('comes through protobuf with every value that says something', () => {
    const spec = intricateSpec('https://example.com/shop.git');
    spec.sources[0].helm.valuesObject.large = 2n ** 60n + 1n;
    const carried = jsonOf(type, fromBinary(type, toBinary(type, messageOf(type, spec))));

    spec.sources[0].helm = { parameters: [{ name: 'blank' }], valuesObject: spec.sources[0].helm.valuesObject };
    delete spec.ignoreDifferences[0].group;
    expect(canonicalJson(carried)).toBe(canonicalJson(spec));
  });

  it("keeps all but the client's change, which is on record under its caller", async () => {
    const { name, repository, address } = await application();
    const spec = { ...intricateSpec(repository.url), project: 'red' };
    await company.world.cluster.api.patch(address, [{ op: 'replace', path: '/spec', value: spec }], { type: 'json' });
    const rae = as(await company.provider.idToken('Rae'));
    const read = await eventually(async () => {
      const got = await rae.get({ name });
      return got.spec.sources.length > 0 && got;
    });

    read.spec.sources[0].targetRevision = spec.sources[0].targetRevision = 'next';
    await rae.update({ application: read, validate: false });

    expect((await stored(name)).spec).toEqual(spec);
    expect(await company.world.events({ application: name, type: 'CallerWriteSucceeded' })).toMatchObject([
      { actor: expect.stringContaining('rae@example.com') },
    ]);
    expect(await failure(rae.update({ application: read, validate: false }))).toMatch(/^Aborted/);
    const hydrated = typed('ApplicationSpec', { ...spec, sourceHydrator: { drySource: { path: '.' } } });
    expect(await failure(rae.updateSpec({ name, spec: hydrated }))).toMatch(/^InvalidArgument: .*sourceHydrator/);
  });

  it('with a value of the wrong type is still listed', async () => {
    const { name } = await company.world.createApp('mistyped', { spec: { revisionHistoryLimit: 'ten', info: 3 } });
    await eventually(async () => expect((await admin().list({ name })).items).toHaveLength(1));
  });
});

it('has no Secret value and no credential in an answer', async () => {
  const app = await application({ files: { 'key.yaml': yaml(secret('key', { key: 'hunter2' })) } });
  await company.world.sync(app);
  const { name, repository, target: namespace } = app;
  const [repositories, templates] = [admin('repository.RepositoryService'), admin('repocreds.RepoCredsService')];
  const credentials = { username: 'robot', password: 'hunter2' };

  const answers = [
    await admin().getManifests({ name }),
    await admin().managedResources({ applicationName: name }),
    await admin().getResource({ name, namespace, kind: 'Secret', resourceName: 'key' }),
    await repositories.createRepository({ repo: { repo: repository.url, ...credentials } }),
    await repositories.listRepositories({}),
    await templates.createRepositoryCredentials({ creds: { url: `${repository.url}/below`, ...credentials } }),
    await templates.listRepositoryCredentials({}),
  ].map(canonicalJson);

  for (const answer of answers) expect(answer).toMatch(/^(?!.*(hunter2|aHVudGVyMg)).*(Secret|robot)/);
  const settings = canonicalJson(await admin('cluster.SettingsService').get({}));
  expect([settings.includes(company.provider.issuer), settings.includes(company.provider.clientSecret)]).toEqual([
    true,
    false,
  ]);
});

it('renders uploaded files for those who may, and tells of a commit', async () => {
  const { name, repository } = await application();
  const revision = repository.commit({ 'settings.json': configMap({ v: 'local' }) }, 'Subject\n\nAnd why');
  repository.git('tag', 'v1');
  const archive = gzipSync(tar({ cwd: repository.dir, sync: true }, ['settings.json']).read()!);
  repository.commit({ 'settings.json': configMap({ v: 'pushed' }) });
  async function* upload(checksum = '') {
    yield { query: { name, checksum } };
    for (const chunk of [archive.subarray(0, 50), archive.subarray(50)]) yield { chunk: { chunk } };
  }

  expect((await admin().getManifestsWithFiles(upload())).manifests).toEqual([expect.stringContaining('"v":"local"')]);
  expect(await failure(admin().getManifestsWithFiles(upload('00')))).toMatch(/^InvalidArgument: body.checksum/);
  expect(await failure(as(await company.argoToken('ci:apiKey')).getManifestsWithFiles(upload()))).toMatch(
    /^PermissionDenied/,
  );
  expect(await admin().revisionMetadata({ name, revision })).toMatchObject({
    message: expect.stringMatching(/^Subject\n\nAnd why/),
    tags: ['v1'],
  });
});

describe('a watch', () => {
  it('tells at once of what is gone, and not of a namesake in another namespace', async () => {
    const { name } = await application({ namespace: company.world.team });
    for (const service of [APPLICATIONS, 'applicationset.ApplicationSetService'])
      expect(await until(admin(service).watch({ name }), () => true)).toMatchObject({ type: 'DELETED' });
  });

  it('fails when the server stops, and so is not taken for a whole answer', async () => {
    const { name } = await application();
    const changes = as(secure.token, APPLICATIONS, tls).watch({ name })[Symbol.asyncIterator]();
    await changes.next();
    const ended = failure(until({ [Symbol.asyncIterator]: () => changes }, () => false));

    await secure.stop();

    expect(await ended).toMatch(/^(Unavailable|Canceled)/);
  });
});
