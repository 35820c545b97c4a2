import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { loopbackCertificate } from '../../dev/certificate.js';
import { type ControlPlane, startControlPlane } from '../../dev/control-plane.js';
import { temporaryFolder } from '../../dev/processes.js';
import { assess } from '../../src/infra/cluster/apply/assess.js';
import { deleteObject } from '../../src/infra/cluster/apply/write.js';
import { ClusterUnreachableError } from '../../src/infra/cluster/client.js';
import { Clusters } from '../../src/infra/cluster/clusters.js';
import { Informer } from '../../src/infra/cluster/informer.js';
import { textAt } from '../../src/lib/json.js';
import { namespaceRef, refOf } from '../../src/domain/resource.js';
import { eventually } from '../support/wait.js';
import { serve } from '../sources/fixtures.js';
import { Bench, logger, MODES } from './support.js';

const bench = new Bench();
const folder = temporaryFolder('remote');
const certificate = await loopbackCertificate();
let remote: ControlPlane;

beforeAll(async () => {
  remote = await startControlPlane({ controllers: false, apiServerArgs: [`--client-ca-file=${certificate.certFile}`] });
});
afterAll(() => remote.stop());

function register(config: any, tls: any = {}) {
  const tlsClientConfig = { caData: btoa(remote.ca), ...tls };
  bench.clusters.update([
    { name: 'remote', server: remote.server, config: JSON.stringify({ tlsClientConfig, ...config }) },
  ]);
  return bench.clusters.get(remote.server)!;
}

async function userOf({ client }: Clusters['local']) {
  const { body } = await client.request({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body: {},
  });
  return textAt(body, 'status', 'userInfo', 'username');
}

describe('credentials from a cluster Secret', () => {
  it('change without a restart, and end with the Secret', async () => {
    const cluster = register({ bearerToken: remote.tokens.alice });
    expect(await userOf(cluster)).toBe('alice');
    expect(register({ bearerToken: `${remote.tokens.bob}\n` })).toBe(cluster);
    expect(await userOf(cluster)).toBe('bob');
    register({}, { certData: btoa(certificate.cert), keyData: btoa(certificate.key) });
    expect(await userOf(cluster)).toBe('localhost');
    register({ bearerToken: 'wrong' });
    await expect(userOf(cluster)).rejects.toThrow(
      `Cluster ${remote.server} is unreachable: it does not accept our credentials (401)`,
    );
    bench.clusters.update([]);
    await expect(userOf(cluster)).rejects.toThrow('its cluster Secret was removed');
    expect(await userOf(bench.cluster)).toBe('synclog');
  });

  it('are not shown to a server that cannot prove who it is', async () => {
    const token = { bearerToken: remote.tokens.alice };
    await expect(userOf(register(token, { caData: btoa(certificate.cert) }))).rejects.toThrow(
      'certificate was not accepted',
    );
    await expect(userOf(register(token, { serverName: 'other.example.com' }))).rejects.toThrow(
      'certificate was not accepted',
    );
    expect(await userOf(register(token, { serverName: 'kubernetes.default.svc' }))).toBe('alice');
    expect(await userOf(register(token, { caData: null, insecure: true }))).toBe('alice');
  });

  it('come from a program, which runs again only when they expire or are refused', async () => {
    const [answers, runs] = [join(folder, 'answers.json'), join(folder, 'runs')];
    const script = `const fs = require('fs'); fs.appendFileSync(process.env.RUNS, 'x');
      console.log(JSON.stringify({ status: JSON.parse(fs.readFileSync(process.argv[1]))[fs.statSync(process.env.RUNS).size - 1] }))`;
    const expired = { token: remote.tokens.alice, expirationTimestamp: '2001-01-01T00:00:00Z' };
    writeFileSync(
      answers,
      JSON.stringify([
        { token: 'refused' },
        expired,
        { clientCertificateData: certificate.cert, clientKeyData: certificate.key },
      ]),
    );
    const cluster = register({
      execProviderConfig: { command: process.execPath, args: ['-e', script, answers], env: { RUNS: runs } },
    });
    expect(await userOf(cluster)).toBe('alice');
    expect(await Promise.all([userOf(cluster), userOf(cluster)])).toEqual(['localhost', 'localhost']);
    await userOf(cluster);
    expect(readFileSync(runs, 'utf8')).toBe('xxx');
  });

  it("never put a program's output in an error", async () => {
    const failing = (script: string) =>
      userOf(register({ execProviderConfig: { command: process.execPath, args: ['-e', script] } }));
    await expect(failing('console.error("hunter2"); process.exit(3)')).rejects.toThrow(
      /plugin \S+ exited with status 3$/,
    );
    await expect(failing('console.log("hunter2")')).rejects.toThrow(/did not print an ExecCredential$/);
  });

  it('go through a proxy, on one kept connection', async () => {
    const tunnels: unknown[] = [];
    const proxy = createServer().on('connect', (request, socket) => {
      tunnels.push(request.url);
      const upstream = connect(Number(new URL(remote.server).port), '127.0.0.1', () =>
        socket.write('HTTP/1.1 200 OK\r\n\r\n'),
      );
      socket
        .on('error', () => upstream.destroy())
        .pipe(upstream.on('error', () => socket.destroy()))
        .pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    const cluster = register({
      bearerToken: remote.tokens.bob,
      proxyUrl: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    });
    expect([await userOf(cluster), await userOf(cluster)]).toEqual(['bob', 'bob']);
    expect(tunnels).toEqual([new URL(remote.server).host]);
    bench.clusters.update([]);
    proxy.close();
  });
});

it("reads a kubeconfig's files from beside it, and acts as the user that it names", async () => {
  writeFileSync(join(folder, 'ca.pem'), remote.ca);
  writeFileSync(join(folder, 'token'), `${remote.token}\n`);
  const kubeconfig = join(folder, 'kubeconfig');
  writeFileSync(
    kubeconfig,
    JSON.stringify({
      'current-context': 'c',
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
      clusters: [{ name: 'c', cluster: { server: remote.server, 'certificate-authority': 'ca.pem' } }],
      users: [{ name: 'u', user: { tokenFile: 'token', as: 'carol' } }],
    }),
  );
  const clusters = new Clusters({ kubeconfig, readOnly: true, logger });
  expect(await userOf(clusters.local)).toBe('carol');
  clusters.close();
});

it('takes an aggregated API that is down for doubt about its kinds alone', async () => {
  const cluster = register({ bearerToken: remote.tokens.synclog });
  const spec = {
    group: 'down.example.com',
    version: 'v1',
    groupPriorityMinimum: 100,
    versionPriority: 100,
    insecureSkipTLSVerify: true,
    service: { namespace: 'default', name: 'absent' },
  };
  const service = await remote.api.create({
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: 'v1.down.example.com' },
    spec,
  });
  const ref = { group: spec.group, kind: 'Thing', namespace: 'default', name: 'a' };
  await eventually(() => expect(cluster.get(ref)).rejects.toThrow('its server does not answer'));
  await eventually(
    async () => (await cluster.client.request({ method: 'GET', path: '/apis/down.example.com/v1' })).status === 503,
  );
  expect(await cluster.get(namespaceRef('default'))).not.toBeNull();
  await remote.api.delete(service);
});

it('sends no dry-run to an aggregated API with storage of its own, which might carry it out', async () => {
  const [group, apiVersion] = ['own.example.com', 'own.example.com/v1'];
  const resources = [{ name: 'things', singularName: 'thing', kind: 'Thing', namespaced: true, verbs: ['get'] }];
  const own = await serve(({ url }, response) => {
    response.writeHead(url?.startsWith(`/apis/${apiVersion}`) ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ kind: 'APIResourceList', apiVersion: 'v1', groupVersion: apiVersion, resources }));
  }, certificate);
  const address = { namespace: 'default', name: 'own' };
  const leadsHere = { type: 'ExternalName', externalName: 'localhost' };
  await remote.api.create({ apiVersion: 'v1', kind: 'Service', metadata: address, spec: leadsHere });
  const service = await remote.api.create({
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: `v1.${group}` },
    spec: {
      ...{ group, version: 'v1', groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true },
      service: { ...address, port: Number(new URL(own.url).port) },
    },
  });
  const cluster = register({ bearerToken: remote.tokens.synclog });
  await eventually(async () => !!(await cluster.discovery.find(group, 'Thing')));

  const thing = (spec: any) => ({ apiVersion, kind: 'Thing', metadata: address, spec });
  const previous = thing({ size: 1, parts: [{ name: 'a' }] });
  const precondition = { uid: 'a', resourceVersion: '5' };
  for (const [, mode] of MODES) {
    const created: any = await assess(cluster, previous, null, mode);
    expect(created.write.note).toBe('not checked by a dry-run');
    const metadata = { ...created.predicted.metadata, ...precondition };
    const live = { ...thing({ size: 1, parts: [{ name: 'a', byDefault: true }] }), metadata };
    const against = (manifest: any) => assess(cluster, manifest, live, { ...mode, previous });
    expect(await against(previous)).toMatchObject({ differences: [], write: null });
    expect(await against(thing({ parts: [{ name: 'a' }] }))).toMatchObject({ differences: ['spec.size'] });
  }
  await deleteObject(cluster, refOf(previous), { precondition, propagation: 'Background', dryRun: true });
  expect(new Set(own.requests.map(({ method }) => method))).toEqual(new Set(['GET']));
  await remote.api.delete(service);
});

it('takes a 403 from an API server that is still starting for no answer', async () => {
  const rbac = 'rbac.authorization.k8s.io';
  const authorization = `Bearer ${remote.tokens.alice}`;
  const namespaces = { method: 'GET', path: '/api/v1/namespaces/default' } as const;
  await remote.api.create({
    apiVersion: `${rbac}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: 'reader' },
    roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'User', name: 'alice' }],
  });
  const { client } = register({ bearerToken: remote.tokens.alice });
  await remote.stopApiServer();
  const started = remote.startApiServer();
  const first = await eventually(
    () => {
      // A new connection has no memory of the outage, and so asks at once.
      client.connect({ server: remote.server, authority: remote.ca, credentials: async () => ({ authorization }) });
      return client.request(namespaces);
    },
    { intervalMs: 2 },
  );
  await started;
  expect(first.status).toBe(200);
  expect((await register({ bearerToken: remote.tokens.bob }).client.request(namespaces)).status).toBe(403);
});

it('outlives a restart of the API server, and reports what changed meanwhile', async () => {
  const cluster = register({ bearerToken: remote.tokens.synclog });
  const [kept, gone, remade] = ['kept', 'gone', 'remade'].map((name) =>
    bench.configMap({}, { name, namespace: 'default' }),
  );
  await Promise.all([kept, gone, remade].map((manifest) => remote.api.create(manifest)));
  const seen: string[] = [];
  const onChange = ({ metadata }: any, deleted: boolean) => seen.push(`${deleted ? '-' : '+'}${metadata.name}`);
  const informer = new Informer(cluster, { group: '', kind: 'ConfigMap', namespace: 'default' }, onChange, logger);
  await informer.synced;
  seen.length = 0;

  await remote.stopApiServer();
  await eventually(() => !informer.healthy);
  await expect(cluster.get(namespaceRef('default'))).rejects.toThrow(ClusterUnreachableError);
  expect(await bench.cluster.get(namespaceRef('default'))).not.toBeNull();

  // With no credentials, it cannot see these changes as they happen.
  bench.clusters.update([]);
  await remote.startApiServer();
  await Promise.all([gone, remade].map((manifest) => remote.api.delete(manifest)));
  await remote.api.create(remade);
  register({ bearerToken: remote.tokens.synclog });
  await eventually(() => informer.healthy);
  expect(seen).toEqual(['-remade', '+remade', '-gone']);
  await remote.api.delete(kept);
  await eventually(() => seen.includes('-kept'));
  informer.stop();
});
