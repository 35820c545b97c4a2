import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, get, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { PassThrough } from 'node:stream';
import { describe, expect, it } from '@jest/globals';
import { syncRequestOf } from '../../src/services/applications/sync-request.js';
import { type Route, ROUTES, SyncBody, urlOf } from '../../src/contract/index.js';
import { applicationFindings } from '../../src/services/doctor/application-findings.js';
import { BodyReader, parseBody } from '../../src/roles/api/http/body.js';
import { sendChunks } from '../../src/roles/api/http/send.js';
import { openApiDocument } from '../../src/roles/api/openapi.js';
import { eventually } from '../support/wait.js';

describe('a request body', () => {
  const MiB = 2 ** 20;
  const upload = () => Object.assign(new PassThrough(), { headers: {} }) as PassThrough & IncomingMessage;

  it('is refused for too many values, but not for commas in a text', () => {
    const text = `\\"${',[{'.repeat(100_000)}`;

    expect(() => parseBody(Buffer.from(JSON.stringify(Array(200_001).fill(0))))).toThrow('limit of 200000');
    expect(parseBody(Buffer.from(JSON.stringify([text])))).toEqual([text]);
  });

  it('is refused while unfinished uploads hold the budget, unless it is small', async () => {
    const reader = new BodyReader();
    const read = (bytes: number) => reader.read(upload().end(Buffer.alloc(bytes)), 32 * MiB);
    const stalled = [upload(), upload(), upload()];
    const reads = stalled.map((request) => reader.read(request, 32 * MiB));
    await Promise.all(stalled.map((request) => new Promise((done) => request.write(Buffer.alloc(32 * MiB), done))));

    await expect(read(MiB)).rejects.toMatchObject({ status: 429 });
    expect(await read(100)).toHaveLength(100);
    for (const request of stalled) request.end();
    await Promise.all(reads);
    expect(await read(MiB)).toHaveLength(MiB);
  });
});

describe('a sync body', () => {
  const requestOf = (body: object, sources = 1, options: string[] = []) =>
    syncRequestOf(SyncBody.parse(body), {
      sources: Array(sources).fill({ repoURL: 'https://example.com/r' }),
      options,
    });

  it("becomes Argo CD's operation", () => {
    const body = {
      revision: 'v1',
      prune: true,
      syncOptions: { items: ['Replace=true'] },
      strategy: { hook: { force: true } },
      retryStrategy: { limit: '2' },
      resources: null,
    };
    expect(requestOf(body)).toEqual({
      sync: { revision: 'v1', prune: true, syncOptions: ['Replace=true'], syncStrategy: { hook: { force: true } } },
      retry: { limit: 2 },
    });
  });

  it('puts revisions at their source positions', () => {
    expect(requestOf({ revisions: ['c', 'a'], sourcePositions: ['3', '1'] }, 3).sync).toEqual({
      revisions: ['a', '', 'c'],
    });
    expect(() => requestOf({ revision: 'a' }, 2)).toThrow('has 2 sources');
  });

  it('may repeat an unknown option of the spec, and bring no other', () => {
    const body = { syncOptions: { items: ['Odd=true'] } };
    expect(requestOf(body, 1, ['Odd=true']).sync.syncOptions).toEqual(['Odd=true']);
    expect(() => requestOf(body)).toThrow('Odd=true');
  });
});

describe('doctor', () => {
  const spec = { source: { repoURL: 'https://example.com/r', path: '.' }, destination: { name: 'in-cluster' } };
  const object = (more: object) => ({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: {},
    spec,
    ...more,
  });
  const status = (resources: object[]): any => ({
    sync: { status: 'OutOfSync' },
    health: { status: 'Healthy' },
    conditions: [],
    resources,
  });
  const resource = (name: string, more: object) => ({ kind: 'ConfigMap', namespace: 'shop', name, ...more });
  const told = (findings: { severity: string; topic: string }[]) =>
    findings.map(({ severity, topic }) => `${severity} ${topic}`);

  it('blocks on a prune that Argo CD would not make, and only warns of one that it would', () => {
    const pruned = { status: 'OutOfSync', requiresPruning: true };
    const ours = status([resource('a', pruned), resource('b', pruned)]);
    const live = object({
      status: status([resource('a', pruned), resource('b', { status: 'Synced' }), resource('c', { status: 'Synced' })]),
    });
    expect(told(applicationFindings({ live, control: 'observed', ours }))).toEqual([
      'warning prune',
      'blocker prune',
      'blocker disagreement',
    ]);
  });

  it('names unsupported fields and annotations of an application that it has not compared', () => {
    const live = object({
      spec: { ...spec, novelty: 1 },
      metadata: { annotations: { 'argocd.argoproj.io/hydrate': 'normal' } },
    });
    expect(applicationFindings({ live, control: 'released', ours: null }).map(({ message }) => message)).toEqual([
      'spec.novelty is not supported',
      'annotation argocd.argoproj.io/hydrate is not supported',
      expect.stringContaining('--observe'),
    ]);
  });

  it("warns of Argo CD's own installation", () => {
    const own = status([
      { group: 'apps', kind: 'StatefulSet', name: 'argocd-application-controller', status: 'Synced' },
    ]);
    expect(told(applicationFindings({ live: object({ status: own }), control: 'observed', ours: own }))).toEqual([
      'warning argo-cd',
    ]);
  });
});

describe('the contract', () => {
  const routes = Object.entries<Route>(ROUTES);

  it('has each route, with its path parameters, in the OpenAPI document', () => {
    const { paths } = openApiDocument() as any;
    for (const [name, { path, method }] of routes) {
      const { operationId, parameters } = paths[path][method.toLowerCase()];
      const inPath = parameters.filter((parameter: any) => parameter.in === 'path').map(({ name }: any) => `{${name}}`);
      expect([operationId, inPath]).toEqual([name, path.match(/\{\w+\}/g) ?? []]);
    }
  });

  it('has each route in the docs', () => {
    const docs = readFileSync('docs/api.md', 'utf8');
    expect(
      routes
        .map(([, { method, path }]) => `\`${method} ${path.replace('/api/v1', '')}\``)
        .filter((route) => !docs.includes(route)),
    ).toEqual([]);
  });

  it('builds URLs in which values stay values', () => {
    expect(urlOf('diff', { params: { name: 'a/b' }, query: { revision: ['x&y', ''], appNamespace: undefined } })).toBe(
      '/api/v1/applications/a%2Fb/diff?revision=x%26y&revision=',
    );
  });
});

describe('a long answer', () => {
  it('is made no faster than it is read, and no further once the reader has gone', async () => {
    let isClosed = false;
    let mostHeld = 0;
    const chunk = 'x'.repeat(2 ** 16);
    const server = createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const request = get({ host: '127.0.0.1', port: (server.address() as AddressInfo).port });
    const [, response] = (await once(server, 'request')) as [IncomingMessage, ServerResponse];
    async function* endless() {
      try {
        for (;;) {
          mostHeld = Math.max(mostHeld, response.writableLength);
          yield chunk;
        }
      } finally {
        isClosed = true;
      }
    }
    const sending = sendChunks(response as any, endless()).catch(({ name }) => name);
    await once(request, 'response');
    await eventually(() => response.writableNeedDrain);
    request.destroy();

    expect([await sending, isClosed]).toEqual(['AbortError', true]);
    expect(mostHeld).toBeLessThanOrEqual(chunk.length);
    server.close();
  });
});
