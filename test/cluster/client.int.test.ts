import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { request as forward } from 'node:https';
import type { AddressInfo } from 'node:net';
import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { sendWrite } from '../../src/infra/cluster/apply/write.js';
import { type ClientOptions, ClusterUnreachableError, KubeClient } from '../../src/infra/cluster/client.js';
import { Cluster } from '../../src/infra/cluster/cluster.js';
import { Informer } from '../../src/infra/cluster/informer.js';
import { refOf } from '../../src/domain/resource.js';
import { eventually } from '../support/wait.js';
import { Bench, logger, SERVER_SIDE } from './support.js';

const bench = new Bench();
const VERSION = { method: 'GET', path: '/version' } as const;

/** Returns true if it has dealt with the request. */
type Fault = (request: IncomingMessage, response: ServerResponse) => unknown;
const opened: [Server, KubeClient][] = [];

/** The real API server behind a gateway, which brings on each of the faults once. */
async function behindGateway(faults: Fault[], options?: ClientOptions) {
  const seen: { url?: string; atMs: number }[] = [];
  const gateway = createServer((request, response) => {
    seen.push({ url: request.url, atMs: performance.now() });
    if (faults[0]?.(request, response)) return void faults.shift();
    const { host, ...headers } = request.headers;
    const upstream = forward(
      bench.server.server + request.url,
      { method: request.method, headers, ca: bench.server.ca },
      (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    request.pipe(upstream.on('error', () => response.destroy()));
    response.on('close', () => upstream.destroy());
  });
  await once(gateway.listen(0, '127.0.0.1'), 'listening');
  const server = `http://127.0.0.1:${(gateway.address() as AddressInfo).port}`;
  const client = new KubeClient(server, options);
  client.connect({ server, credentials: async () => ({ authorization: `Bearer ${bench.server.tokens.synclog}` }) });
  opened.push([gateway, client]);
  return { client, seen, gateway, cluster: new Cluster(bench.cluster.info, client) };
}

afterEach(() => {
  for (const [gateway, client] of opened.splice(0)) {
    client.close();
    gateway.close().closeAllConnections();
  }
});

const hangUp: Fault = (request) => request.socket.destroy();
const answer =
  (status: number, headers = {}): Fault =>
  (_, response) =>
    response.writeHead(status, headers).end('no');

describe('a request', () => {
  it('is repeated when a kept socket was closed, unless it has an Audit-ID', async () => {
    const faults: Fault[] = [];
    const { client, seen } = await behindGateway(faults);
    await client.request(VERSION);
    faults.push(hangUp);
    expect((await client.request(VERSION)).status).toBe(200);
    faults.push(hangUp);
    await expect(client.request({ ...VERSION, auditId: 'once' })).rejects.toThrow('is unreachable: connection reset');
    expect(seen).toHaveLength(4);
  });

  it('is repeated after a 429, and Retry-After holds back the others too', async () => {
    const { client, seen } = await behindGateway([answer(429), answer(429, { 'retry-after': '1' }), answer(429)]);
    expect((await client.request({ ...VERSION, auditId: 'once' })).status).toBe(429);
    expect((await client.request({ ...VERSION, auditId: 'twice' })).status).toBe(429);
    expect((await client.request(VERSION)).status).toBe(200);
    expect(seen).toHaveLength(4);
    expect(seen[2]!.atMs - seen[1]!.atMs).toBeGreaterThan(990);
  });

  it('never leaves sooner than the cap allows', async () => {
    const { client } = await behindGateway([], { requestsPerSecond: 20 });
    const startMs = performance.now();
    await Promise.all(Array.from({ length: 7 }, () => client.request(VERSION)));
    expect(performance.now() - startMs).toBeGreaterThan(290);
  });

  it('finds the cluster unreachable when a gateway has no server behind it, and then fails without trying', async () => {
    const { client, seen } = await behindGateway([answer(502), answer(502)]);
    await expect(client.request({ method: 'GET', path: '/api' })).rejects.toThrow('it answers with status 502');
    const nowMs = performance.now();
    const frozen = jest.spyOn(performance, 'now').mockReturnValue(nowMs);
    await expect(client.request(VERSION)).rejects.toThrow(ClusterUnreachableError);
    frozen.mockRestore();
    expect(seen).toHaveLength(2);
    await eventually(() => client.request(VERSION));
  });

  it('can be aborted', async () => {
    const abort = new AbortController();
    const { client } = await behindGateway([() => !void abort.abort()]);
    await expect(client.request({ ...VERSION, signal: abort.signal })).rejects.toMatchObject({ name: 'AbortError' });
    expect((await client.request(VERSION)).status).toBe(200);
  });
});

it('leaves a write unknown after a timeout, and throttled after a 429', async () => {
  const manifest = bench.configMap();
  const { write } = await bench.assess(manifest, SERVER_SIDE);
  const { cluster } = await behindGateway([answer(429), answer(504)]);
  expect(await sendWrite(cluster, refOf(manifest), write, 'first')).toMatchObject({ failure: { reason: 'Throttled' } });
  await expect(sendWrite(cluster, refOf(manifest), write, 'second')).rejects.toThrow(ClusterUnreachableError);
});

it("does not take a gateway's 404 for an absent object", async () => {
  const notFound: Fault = (request, response) =>
    request.url?.includes('/configmaps/') && answer(404)(request, response);
  const { cluster } = await behindGateway([notFound, notFound]);
  await expect(cluster.get(refOf(bench.configMap()))).rejects.toMatchObject({ failure: { code: 404 } });
});

it('shares refreshes of discovery between concurrent misses', async () => {
  const { cluster, seen } = await behindGateway([]);
  await Promise.all(Array.from({ length: 20 }, (_, index) => cluster.discovery.find('apps', `Nope${index}`)));
  expect(seen.map(({ url }) => url).sort()).toEqual(['/api', '/apis']);
});

it('lists again when the server has forgotten the version that a watch asks for', async () => {
  const expire: Fault = (request, response) => {
    const event = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } };
    return request.url?.includes('watch=true') && response.end(`${JSON.stringify(event)}\n`);
  };
  const { cluster, seen } = await behindGateway([expire]);
  const informer = new Informer(cluster, { group: '', kind: 'Secret', namespace: bench.namespace }, () => {}, logger);
  await eventually(() => seen.filter(({ url }) => url?.includes('limit=')).length === 2);
  await bench.server.api.create(bench.object('v1', 'Secret'));
  await eventually(() => informer.all().length === 1);
  informer.stop();
});
