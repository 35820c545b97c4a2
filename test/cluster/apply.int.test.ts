import { beforeAll, describe, expect, it, jest } from '@jest/globals';
import { ANNOTATIONS } from '../../src/domain/annotations.js';
import { uniqueName } from '../support/wait.js';
import { Bench, changed, CLIENT_SIDE, containerOf, MODES, podTemplate, SERVER_SIDE, widgetCrd } from './support.js';

const bench = new Bench();
const group = `${uniqueName('apply')}.example.com`;
const widget = (spec: any, metadata = {}) => bench.object(`${group}/v1`, 'Widget', { metadata, spec });
const secret = (content: any) => bench.object('v1', 'Secret', content);
const env = (...names: string[]) => names.map((name) => ({ name, value: name.toLowerCase() }));
const base64 = (text: string) => Buffer.from(text).toString('base64');
const CONTAINER = '/spec/template/spec/containers/0';

beforeAll(() => bench.defineKind(widgetCrd(group)));

const normalised: Record<string, () => any> = {
  'allocated addresses and ports': () => bench.service({ type: 'NodePort' }),
  'nulls where the server allocates': () =>
    bench.service({ type: 'NodePort', clusterIP: null, ports: [{ port: 80, nodePort: null }] }),
  'TCP and UDP on one port': () =>
    bench.service({
      ports: [
        { name: 'tcp', port: 53 },
        { name: 'udp', port: 53, protocol: 'UDP' },
      ],
    }),
  quantities: () =>
    bench.deployment({ resources: { limits: { cpu: '1000m', memory: '0.5Gi' }, requests: { cpu: 0.5 } } }),
  'empty lists and maps, null timestamps and a status': () =>
    changed(
      bench.deployment({ env: [], args: [], resources: {} }, { volumes: [], nodeSelector: {} }, { strategy: {} }),
      (it) => {
        Object.assign(it.metadata, { creationTimestamp: null, labels: {}, annotations: null });
        it.spec.template.metadata.creationTimestamp = null;
        it.status = {};
      },
    ),
  'claim templates': () =>
    bench.object('apps/v1', 'StatefulSet', {
      spec: {
        replicas: 0,
        selector: { matchLabels: { app: 'web' } },
        template: podTemplate(),
        volumeClaimTemplates: [
          {
            metadata: { name: 'data' },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
          },
        ],
      },
    }),
  'a Job': () => bench.job(),
  stringData: () => secret({ stringData: { password: 'pässword', empty: '' }, data: { token: 'YWJj\nZGVm' } }),
  'a custom resource with defaults': () => widget({ size: 1, parts: [{ name: 'a' }], none: {} }),
};

describe.each(MODES)('%s apply', (_, mode) => {
  it.each(Object.keys(normalised))('sees no drift in %s', async (name) => {
    await bench.sync(normalised[name]!(), mode);
  });

  it('takes one request to compare an object', async () => {
    const manifest = bench.configMap();
    await bench.sync(manifest, mode);
    const requests = jest.spyOn(bench.cluster.client, 'request');
    expect(await bench.differences({ ...manifest, data: { a: '2' } }, mode)).toEqual(['data.a']);
    const sent = requests.mock.calls.map(([request]) => [request.method, request.query?.dryRun]);
    requests.mockRestore();
    expect(sent).toEqual([
      ['GET', undefined],
      ['PATCH', 'All'],
    ]);
  });

  it('syncs a manifest that was exported from a cluster', async () => {
    const source = bench.deployment();
    await bench.kubectlApply(source);
    const exported = changed(await bench.read(source), (it) => {
      it.metadata.name += '-copy';
      it.metadata.annotations['deployment.kubernetes.io/revision'] = '7';
    });
    const copy = await bench.sync(exported, mode);
    expect(copy.metadata.uid).not.toBe(exported.metadata.uid);
    expect(copy.metadata.annotations?.[ANNOTATIONS.lastApplied] ?? '').not.toContain(ANNOTATIONS.lastApplied);
  });

  it('leaves the rules of an aggregated role to their controller', async () => {
    const aggregationRule = {
      clusterRoleSelectors: [{ matchLabels: { 'rbac.authorization.k8s.io/aggregate-to-view': 'true' } }],
    };
    const role = bench.object('rbac.authorization.k8s.io/v1', 'ClusterRole', {
      metadata: { namespace: undefined },
      aggregationRule,
      rules: [],
    });
    await bench.trySync(role, mode);
    await bench.edit(role, { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] });
    expect(await bench.differences(role, mode)).toEqual([]);
  });

  it('keeps 64-bit integers and keys such as __proto__', async () => {
    const large = widget({ id: 9007199254740993n });
    expect((await bench.sync(large, mode)).spec.id).toBe(9007199254740993n);
    expect(await bench.differences({ ...large, spec: { id: 9007199254740992n } }, mode)).toEqual(['spec.id']);
    const odd = bench.configMap(JSON.parse('{"__proto__":"1","constructor":"2"}'));
    expect(Object.keys((await bench.sync(odd, mode)).data)).toEqual(['__proto__', 'constructor']);
    expect(Object.keys((await bench.sync({ ...odd, data: { constructor: '2' } }, mode)).data)).toEqual(['constructor']);
  });

  it('removes what Git drops, and keeps what others added', async () => {
    const manifest = changed(bench.deployment({ env: env('A', 'B') }), (it) => (it.metadata.labels = { ours: 'x' }));
    await bench.sync(manifest, mode);
    await bench.edit(manifest, [
      { op: 'add', path: '/metadata/labels/theirs', value: 'y' },
      { op: 'add', path: `${CONTAINER}/env/-`, value: env('C')[0] },
    ]);
    expect(await bench.differences(manifest, mode)).toEqual([]);
    const dropped = changed(manifest, (it) => delete it.metadata.labels && delete containerOf(it).env);
    expect(await bench.differences(dropped, mode)).toEqual([
      'metadata.labels.ours',
      'spec.template.spec.containers[0].env',
    ]);
    const after = await bench.sync(dropped, mode);
    expect(after.metadata.labels).toEqual({ theirs: 'y' });
    expect(containerOf(after).env).toEqual(env('C'));
  });

  it('removes a key that Git drops from a custom resource, and keeps finalizers and status', async () => {
    const manifest = widget({ a: 1, b: 2 }, { finalizers: ['example.com/ours'] });
    await bench.sync(manifest, mode);
    await bench.edit(manifest, {
      metadata: { finalizers: ['example.com/ours', 'example.com/theirs'] },
      spec: { c: 3 },
      status: { ok: true },
    });
    const after = await bench.sync({ ...manifest, spec: { a: 1 }, status: {} }, mode);
    expect([after.spec, after.status]).toEqual([{ a: 1, c: 3 }, { ok: true }]);
    expect(after.metadata.finalizers).toHaveLength(2);
  });

  it("passes over a null that a custom resource's schema does not allow", async () => {
    const manifest = widget({ count: 1, typed: null, parts: [{ name: null }] });
    expect((await bench.sync(manifest, mode)).spec).toEqual({ count: 1, parts: [{ count: 1 }] });
    manifest.spec.count = null;
    expect((await bench.sync(manifest, mode)).spec).toEqual({ parts: [{ count: 1 }] });
  });

  it("keeps null in an Application's Helm values, where it takes a default away", async () => {
    const helm = (limits: object) => ({ helm: { valuesObject: { limits } } });
    const manifest = widget({});
    for (const limits of [{ cpu: null }, { cpu: 1 }, { cpu: null, memory: null }, { memory: null }, { disk: 1 }]) {
      manifest.spec = { source: helm(limits), sources: [helm(limits)] };
      expect((await bench.sync(manifest, mode)).spec).toEqual(manifest.spec);
    }
  });

  it('takes null in a map for no key', async () => {
    const manifest = bench.configMap({ a: '1', b: '2', c: null });
    expect((await bench.sync(manifest, mode)).data).toEqual({ a: '1', b: '2' });
    expect((await bench.sync({ ...manifest, data: { a: '1', b: null } }, mode)).data).toEqual({ a: '1' });
  });

  it('removes a key that was edited by hand and then dropped', async () => {
    const previous = bench.configMap({ a: '1', b: '2' });
    await bench.sync(previous, mode);
    await bench.edit(previous, { data: { b: 'edited', c: 'theirs' } });
    const after = await bench.sync({ ...previous, data: { a: '1' } }, { ...mode, previous });
    expect(after.data).toEqual({ a: '1', c: 'theirs' });
  });

  it('resets replicas that only Git set, but leaves them to an autoscaler', async () => {
    for (const scaled of [false, true]) {
      const previous = bench.deployment({}, {}, { replicas: 3 });
      await bench.sync(previous, mode);
      if (scaled) {
        await bench.server.api.patch(
          previous,
          { spec: { replicas: 5 } },
          { subresource: 'scale', fieldManager: 'autoscaler' },
        );
        expect(await bench.differences(previous, mode)).toEqual(['spec.replicas']);
      }
      const after = await bench.sync(
        changed(previous, (it) => delete it.spec.replicas),
        { ...mode, previous },
      );
      expect(after.spec.replicas).toBe(scaled ? 5 : 1);
    }
  });

  it('adds UDP on the number of a TCP port', async () => {
    const manifest = bench.service({ ports: [{ name: 'tcp', port: 53 }] });
    await bench.sync(manifest, mode);
    manifest.spec.ports.push({ name: 'udp', port: 53, protocol: 'UDP' });
    expect((await bench.sync(manifest, mode)).spec.ports.map((port: any) => port.protocol)).toEqual(['TCP', 'UDP']);
  });

  it('changes the default strategy to Recreate', async () => {
    const manifest = bench.deployment();
    await bench.sync(manifest, mode);
    manifest.spec.strategy = { type: 'Recreate' };
    expect((await bench.sync(manifest, mode)).spec.strategy).toEqual({ type: 'Recreate' });
  });

  const probe = { livenessProbe: { httpGet: { port: 80 } } };
  const mounted = () =>
    bench.deployment(
      { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
      { volumes: [{ name: 'data', emptyDir: {} }] },
    );
  const set = (path: string, value: any) => [{ op: 'replace', path, value }];
  it.each<[string, () => any, any]>([
    ['a value', () => bench.deployment(), set(`${CONTAINER}/image`, 'other')],
    ["a Service's port", () => bench.service(), set('/spec/ports/0/port', 81)],
    ['a port without a name', () => bench.service({ ports: [{ port: 80 }] }), set('/spec/ports/0/port', 81)],
    ["a port's protocol", () => bench.service(), set('/spec/ports/0/protocol', 'UDP')],
    [
      "a container's port",
      () => bench.deployment({ ports: [{ name: 'http', containerPort: 80 }] }),
      set(`${CONTAINER}/ports/0/containerPort`, 81),
    ],
    ["a container's name", () => bench.deployment(), set(`${CONTAINER}/name`, 'other')],
    ["a variable's name", () => bench.deployment({ env: env('A', 'B') }), set(`${CONTAINER}/env/0/name`, 'Z')],
    ['a mount path', mounted, set(`${CONTAINER}/volumeMounts/0/mountPath`, '/other')],
    ["a volume's type", mounted, set('/spec/template/spec/volumes/0', { name: 'data', configMap: { name: 'x' } })],
    ["a probe's type", () => bench.deployment(probe), set(`${CONTAINER}/livenessProbe`, { tcpSocket: { port: 80 } })],
    [
      "a variable's source",
      () => bench.deployment({ env: env('A') }),
      set(`${CONTAINER}/env/0`, { name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }),
    ],
    [
      'a repeated variable',
      () => bench.deployment({ env: env('A') }),
      [{ op: 'add', path: `${CONTAINER}/env/-`, value: { name: 'A', value: 'mine' } }],
    ],
  ])('puts back a hand edit of %s', async (_edit, make, patch) => {
    const manifest = make();
    const options = { ...mode, previous: manifest };
    const before = await bench.sync(manifest, options);
    await bench.edit(manifest, patch);
    expect(await bench.differences(manifest, options)).not.toEqual([]);
    expect((await bench.sync(manifest, options)).spec).toEqual(before.spec);
  });

  it('puts back an edited port without knowing the earlier manifest, and keeps an added one', async () => {
    const manifest = bench.service();
    await bench.sync(manifest, mode);
    await bench.edit(manifest, {
      spec: {
        ports: [
          { name: 'http', port: 81 },
          { name: 'debug', port: 9 },
        ],
      },
    });
    expect((await bench.sync(manifest, mode)).spec.ports.map((port: any) => port.port)).toEqual([80, 9]);
  });

  it('syncs an object that outgrows last-applied, and shrinks again', async () => {
    const manifest = bench.configMap({ a: '1', b: '2' });
    await bench.sync(manifest, mode);
    const large = { ...manifest, data: { a: '1', large: 'x'.repeat(270_000) } };
    const { writes, object } = await bench.trySync(large, mode);
    expect(writes.at(-1)?.method).toBe('ServerSideApply');
    expect(writes.at(-1)?.note).toEqual(mode.serverSide ? undefined : expect.stringContaining('too large'));
    expect(Object.keys(object.data)).toEqual(['a', 'large']);
    expect(await bench.differences(large, mode)).toEqual([]);
    expect((await bench.sync({ ...manifest, data: { a: '1' } }, mode)).data).toEqual({ a: '1' });
  });

  const makers: [string, (manifest: any) => Promise<unknown>][] = [
    ['our client-side apply', (manifest) => bench.trySync(manifest, CLIENT_SIDE)],
    ['our server-side apply', (manifest) => bench.trySync(manifest, SERVER_SIDE)],
    ['our Replace', (manifest) => bench.trySync(manifest, { ...CLIENT_SIDE, replace: true })],
    ['kubectl apply', (manifest) => bench.kubectlApply(manifest)],
    ["Argo CD's client-side apply", (manifest) => bench.kubectlApply(manifest, '--field-manager=argocd-controller')],
    [
      "Argo CD's server-side apply",
      (manifest) => bench.kubectlApply(manifest, '--field-manager=argocd-controller', '--server-side'),
    ],
  ];
  it.each(makers)('finds in sync what %s made, and then removes dropped keys', async (_maker, make) => {
    const password = secret({ stringData: { a: '1', b: '2' } });
    const workload = bench.deployment({ env: env('A', 'B') });
    const custom = widget({ a: 1, b: 2 });
    const items = [password, workload, custom, ...Object.values(normalised).map((build) => build())];
    if (_maker.startsWith('our')) await Promise.all(items.map(make));
    else await make({ apiVersion: 'v1', kind: 'List', items });
    await bench.edit(password, { data: { theirs: base64('3') } });
    await bench.edit(workload, { spec: { strategy: { rollingUpdate: { maxSurge: 7 } } } });
    for (const item of items) expect([item.kind, await bench.differences(item, mode)]).toEqual([item.kind, []]);

    delete password.stringData.b;
    containerOf(workload).env.pop();
    delete custom.spec.b;
    expect(await bench.differences(password, mode)).toEqual(['data.b']);
    expect(await bench.differences(workload, mode)).toEqual(['spec.template.spec.containers[0].env']);
    expect((await bench.sync(password, mode)).data).toEqual({ a: base64('1'), theirs: base64('3') });
    const after = await bench.sync(workload, mode);
    expect([containerOf(after).env, after.spec.strategy.rollingUpdate.maxSurge]).toEqual([env('A'), 7]);
    expect((await bench.sync(custom, mode)).spec).toEqual({ a: 1 });
  });

  it('keeps a default that was chosen for an earlier manifest', async () => {
    const manifest = bench.deployment({ image: 'example.invalid/web:latest' });
    await bench.sync(manifest, CLIENT_SIDE);
    containerOf(manifest).image = 'example.invalid/web:1';
    await bench.sync(manifest, CLIENT_SIDE);
    expect(await bench.differences(manifest, mode)).toEqual([]);
    expect(containerOf(await bench.sync(manifest, mode)).imagePullPolicy).toBe('Always');
  });

  it('removes a dropped key after managedFields was cleared', async () => {
    const manifest = bench.configMap({ a: '1', b: '2' });
    await bench.sync(manifest, CLIENT_SIDE);
    await bench.edit(manifest, { data: { c: '3' } });
    await bench.edit(manifest, { metadata: { managedFields: [{}] } });
    expect((await bench.sync({ ...manifest, data: { a: '1' } }, mode)).data).toEqual({ a: '1', c: '3' });
  });

  it('adopts an object that was created without last-applied, and keeps its other keys', async () => {
    const manifest = bench.configMap({ a: '1', b: '2' });
    await bench.server.api.create(manifest);
    expect(await bench.differences({ ...manifest, data: { a: '1' } }, mode)).toEqual([]);
    expect((await bench.sync({ ...manifest, data: { a: '1' } }, mode)).data).toEqual({ a: '1', b: '2' });
  });

  it('leaves an object so that Argo CD can take it back', async () => {
    const manifest = secret({ stringData: { a: '1', b: '2' } });
    await bench.sync(manifest, mode);
    delete manifest.stringData.b;
    await bench.sync(manifest, mode);
    const before = await bench.read(manifest);
    await bench.kubectlApply(manifest, '--field-manager=argocd-controller', `--server-side=${mode.serverSide}`);
    const after = await bench.read(manifest);
    expect([after.data, after.metadata.annotations]).toEqual([before.data, before.metadata.annotations]);
    expect(before.metadata.managedFields.map((entry: any) => entry.manager)).toEqual(['argocd-controller']);
  });
});

describe('where the modes differ', () => {
  it('stores null in a free-form field only server-side, and sees no drift either way', async () => {
    const spec = { off: null, list: [{ off: null }] };
    expect((await bench.sync(widget(spec), CLIENT_SIDE)).spec).toEqual({ list: [{}] });
    expect((await bench.sync(widget(spec), SERVER_SIDE)).spec).toEqual(spec);
  });

  it('needs no write for what Argo CD applied client-side', async () => {
    const manifest = changed(bench.deployment({ args: ['a<b&c'] }), (it) => (it.status = {}));
    await bench.kubectlApply(manifest, '--field-manager=argocd-controller');
    expect((await bench.assess(manifest, CLIENT_SIDE)).write).toBeNull();
  });

  it('applies repeated variables client-side, and names the way out server-side', async () => {
    const manifest = bench.deployment({ env: [...env('A', 'B'), { name: 'A', value: 'again' }] });
    const { failure } = await bench.trySync(manifest, SERVER_SIDE);
    expect(failure).toMatchObject({
      reason: 'Invalid',
      permanent: true,
      field: 'spec.template.spec.containers[name="web"].env',
    });
    expect(failure?.message).toMatch(/duplicate entries for key \[name="A"\].*ServerSideApply=false/);
    await bench.sync(manifest, CLIENT_SIDE);
    containerOf(manifest).env.splice(0, 1);
    expect(containerOf(await bench.sync(manifest, CLIENT_SIDE)).env).toEqual(containerOf(manifest).env);
  });

  it('passes over an unknown field client-side when validation is off', async () => {
    const manifest = bench.deployment({ bogus: 1 });
    await bench.sync(manifest, { ...CLIENT_SIDE, validate: false });
    const { failure, writes } = await bench.trySync(manifest, { ...SERVER_SIDE, validate: false });
    expect(failure?.message).toMatch(/bogus.*ServerSideApply=false,Validate=false/);
    expect(writes).toEqual([]);
  });

  it("keeps a key added to a Service's selector client-side, and removes it server-side", async () => {
    const selectors = [];
    for (const [, mode] of MODES) {
      const manifest = bench.service();
      await bench.sync(manifest, mode);
      await bench.edit(manifest, { spec: { selector: { extra: 'x' } } });
      selectors.push((await bench.sync(manifest, mode)).spec.selector);
    }
    expect(selectors).toEqual([{ app: 'web', extra: 'x' }, { app: 'web' }]);
  });

  it("leaves kubectl's keys when migration is off", async () => {
    const manifest = bench.configMap({ a: '1', b: '2' });
    await bench.kubectlApply(manifest);
    const after = await bench.sync({ ...manifest, data: { a: '1' } }, { ...SERVER_SIDE, migrateFrom: null });
    expect(after.data).toEqual({ a: '1', b: '2' });
  });

  it("keeps each manager's namespace labels apart, and kubectl's too", async () => {
    const name = uniqueName('shared');
    const labelled = (labels: any) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    await bench.kubectlApply(labelled({ kubectl: '1' }));
    await bench.sync(labelled({ a: '1', both: '1' }), { ...CLIENT_SIDE, fieldManager: 'a' });
    await bench.sync(labelled({ b: '1', both: '1' }), { ...CLIENT_SIDE, fieldManager: 'b' });
    const after = await bench.sync(labelled({}), { ...CLIENT_SIDE, fieldManager: 'a' });
    expect(after.metadata.labels).toEqual({ kubectl: '1', b: '1', both: '1', 'kubernetes.io/metadata.name': name });
  });
});

describe('Replace', () => {
  const replace = { ...SERVER_SIDE, replace: true };

  it("creates, and then replaces whole, though others' keys alone are no drift", async () => {
    const manifest = bench.configMap({ a: '1', b: '2' });
    expect((await bench.trySync(manifest, replace)).writes[0]?.method).toBe('Create');
    await bench.edit(manifest, { data: { theirs: '3' } });
    expect(await bench.differences(manifest, replace)).toEqual([]);
    const { writes, object } = await bench.trySync({ ...manifest, data: { a: '1' } }, replace);
    expect([writes[0]?.method, object.data]).toEqual(['Replace', { a: '1' }]);
  });

  it('finds an unchanged Job in sync, and a changed one immutable', async () => {
    const manifest = bench.job();
    await bench.sync(manifest, replace);
    containerOf(manifest).image = 'other';
    expect((await bench.trySync(manifest, replace)).failure?.reason).toBe('Immutable');
  });
});
