import { describe, expect, it } from '@jest/globals';
import { Clusters } from '../../src/infra/cluster/clusters.js';
import { RequestFailedError } from '../../src/infra/cluster/failures.js';
import { Informer } from '../../src/infra/cluster/informer.js';
import { comparableForm } from '../../src/infra/cluster/object-digest.js';
import { watchKind } from '../../src/infra/cluster/watch.js';
import { refOf } from '../../src/domain/resource.js';
import { eventually, uniqueName } from '../support/wait.js';
import { Bench, CLIENT_SIDE, logger, widgetCrd } from './support.js';

const bench = new Bench();
const CONFIG_MAP = { group: '', kind: 'ConfigMap' };

describe('reading', () => {
  it('gives null for what certainly does not exist', async () => {
    const ref = refOf(await bench.server.api.create(bench.configMap()));
    expect(await bench.cluster.get(ref, { version: 'v9' })).toMatchObject({ apiVersion: 'v1', data: { a: '1' } });
    const others = [
      { name: 'absent' },
      { name: '' },
      { name: '..' },
      { namespace: 'absent' },
      { namespace: '' },
      { kind: 'Nope' },
      { group: 'nope.example.com' },
      { kind: 'Namespace', name: 'default' },
    ];
    for (const other of others) expect(await bench.cluster.get({ ...ref, ...other })).toBeNull();
  });

  it('reaches a name that needs escaping', async () => {
    const role = await bench.server.api.create(
      bench.object('rbac.authorization.k8s.io/v1', 'Role', { metadata: { name: 'a:b?c #ü' } }),
    );
    expect((await bench.cluster.get(refOf(role)))?.metadata.uid).toBe(role.metadata.uid);
  });

  it('does not take a refusal for absence', async () => {
    const reading = bench.cluster.get(refOf(bench.configMap()), { impersonate: 'nobody' });
    await expect(reading).rejects.toThrow(RequestFailedError);
    await expect(reading).rejects.toMatchObject({ failure: { reason: 'Forbidden', code: 403 } });
  });

  it('lists page by page, with or without content', async () => {
    const labels = { batch: uniqueName('many') };
    await Promise.all(
      Array.from({ length: 10 }, async () => {
        for (let count = 0; count < 26; count++) await bench.server.api.create(bench.configMap({ a: '1' }, { labels }));
      }),
    );
    const options = { namespace: bench.namespace, labelSelector: `batch=${labels.batch}` };
    const whole = await bench.cluster.list(CONFIG_MAP, options);
    const bare = await bench.cluster.list(CONFIG_MAP, { ...options, metadataOnly: true });
    expect([whole.length, bare.length]).toEqual([260, 260]);
    expect(whole[0]).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMap', data: { a: '1' } });
    expect(bare[0]).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', metadata: whole[0]?.metadata });
    expect(await bench.cluster.list({ group: 'nope.example.com', kind: 'Nope' })).toEqual([]);
  });

  it('tells what the cluster can do', async () => {
    const { kubeVersion, apiVersions } = await bench.cluster.capabilities();
    expect(kubeVersion).toMatch(/^1\.\d+\.\d+$/);
    expect(apiVersions).toEqual(
      expect.arrayContaining(['v1', 'v1/Pod', 'autoscaling/v1', 'autoscaling/v2', 'apps/v1/Deployment']),
    );
  });

  it('passes on warnings', async () => {
    const path = `/api/v1/namespaces/${bench.namespace}/configmaps`;
    const body = { ...bench.configMap(), bogus: 1 };
    const { warnings } = await bench.cluster.client.request({ method: 'POST', path, query: { dryRun: 'All' }, body });
    expect(warnings).toEqual(['unknown field "bogus"']);
  });

  it('leaves status and bookkeeping out of the comparable form', async () => {
    const manifest = bench.deployment();
    const before = await bench.sync(manifest, CLIENT_SIDE);
    const annotations = Object.entries<string>(before.metadata.annotations).map(([key, text]) => [
      key,
      JSON.stringify(JSON.parse(text), null, 2),
    ]);
    const after = await bench.edit(manifest, {
      metadata: { annotations: { ...Object.fromEntries(annotations), 'synclog.dev/fenced': '1' } },
    });
    expect(comparableForm(after)).toEqual(comparableForm(before));
    expect(comparableForm(await bench.edit(manifest, { spec: { replicas: 2 } }))).not.toEqual(comparableForm(before));
  });
});

it('sends nothing but reads, dry-runs and reviews when read-only', async () => {
  const observer = new Clusters({ kubeconfig: bench.server.synclogKubeconfig, readOnly: true, logger });
  const { client } = observer.local;
  const object = await bench.server.api.create(bench.configMap());
  const path = `/api/v1/namespaces/${bench.namespace}/configmaps/${object.metadata.name}`;
  const query = { dryRun: 'All' };
  await expect(client.request({ method: 'DELETE', path })).rejects.toThrow('only observes');
  await expect(client.request({ method: 'PUT', path, body: object })).rejects.toThrow('only observes');
  await expect(client.request({ method: 'DELETE', path, query, body: {} })).rejects.toThrow('really deletes');
  expect((await client.request({ method: 'DELETE', path, query, body: { dryRun: ['All'] } })).status).toBe(200);
  const review = {
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/tokenreviews',
    body: { spec: { token: 'x' } },
  } as const;
  expect((await client.request(review)).status).toBe(201);
  expect(await observer.local.get(refOf(object))).not.toBeNull();
  observer.close();
});

describe('watching', () => {
  it('reports changes, and the loss of a selected label as a deletion', async () => {
    const labels = { watched: uniqueName('yes') };
    const object = await bench.server.api.create(bench.configMap({ a: '1' }, { labels }));
    const seen: unknown[] = [];
    const target = { ...CONFIG_MAP, namespace: bench.namespace, labelSelector: `watched=${labels.watched}` };
    const informer = new Informer(bench.cluster, target, (it: any, deleted) => seen.push([it.data.a, deleted]), logger);
    await informer.synced;
    expect(informer.get(bench.namespace, object.metadata.name)).toEqual(object);
    const large = 'ü'.repeat(200_000);
    await bench.edit(object, { data: { a: large } });
    await bench.edit(object, { metadata: { labels: null } });
    await eventually(() =>
      expect(seen).toEqual([
        ['1', false],
        [large, false],
        [large, true],
      ]),
    );
    expect(informer.all()).toEqual([]);
    informer.stop();
  });

  it('shows all earlier changes once it has listed anew, and goes on watching', async () => {
    const object = await bench.server.api.create(bench.configMap({ a: '1' }));
    const informer = new Informer(bench.cluster, { ...CONFIG_MAP, namespace: bench.namespace }, () => {}, logger);
    const data = () => informer.get(bench.namespace, object.metadata.name)?.data;
    await informer.synced;
    // As a connection that has died without a word.
    (informer as any).watch.stop();
    await bench.edit(object, { data: { a: '2' } });

    await informer.relist();

    expect(data()).toEqual({ a: '2' });
    await bench.edit(object, { data: { a: '3' } });
    await eventually(() => expect(data()).toEqual({ a: '3' }));
    informer.stop();
  });

  it('waits for a kind, follows it to another version, and outlives it', async () => {
    const group = `${uniqueName('late')}.example.com`;
    const informer = new Informer(bench.cluster, { group, kind: 'Widget' }, () => {}, logger);
    await informer.synced;
    await bench.defineKind(widgetCrd(group, ['v1', 'v2']));
    const widget = await bench.server.api.create(bench.object(`${group}/v1`, 'Widget', { spec: { size: 1 } }));
    await eventually(() => expect(informer.all()).toMatchObject([{ apiVersion: `${group}/v2` }]));
    await bench.defineKind(widgetCrd(group));
    await bench.edit(widget, { spec: { size: 2 } });
    await eventually(() => expect(informer.all()).toMatchObject([{ spec: { size: 2 } }]));
    await bench.server.api.delete(widgetCrd(group));
    await eventually(async () => expect([informer.all(), await bench.cluster.get(refOf(widget))]).toEqual([[], null]));
    informer.stop();
  });

  it('goes on from where it was after a silent connection, with no new list', async () => {
    const manifest = bench.configMap();
    const seen: string[] = [];
    const target = {
      ...CONFIG_MAP,
      namespace: bench.namespace,
      fieldSelector: `metadata.name=${manifest.metadata.name}`,
    };
    const note = (what: string) => () => void seen.push(what);
    const handler = {
      changed: note('changed'),
      deleted: note('deleted'),
      listed: note('listed'),
      failed: note('failed'),
    };
    const watch = watchKind(bench.cluster, target, handler, 1000);
    await eventually(
      async () => {
        const entries = await bench.server.auditEntries(manifest.metadata.name);
        return entries.filter(({ verb, stage }) => verb === 'watch' && stage === 'ResponseStarted').length >= 2;
      },
      { intervalMs: 1000 },
    );
    await bench.server.api.create(manifest);
    await eventually(() => expect(seen).toEqual(['listed', 'changed']));
    watch.stop();
  });
});
