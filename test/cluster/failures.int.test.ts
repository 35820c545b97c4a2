import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { assess, assessCreation } from '../../src/infra/cluster/apply/assess.js';
import { deleteObject, patchMetadata, sendWrite } from '../../src/infra/cluster/apply/write.js';
import { refOf } from '../../src/domain/resource.js';
import { eventually, uniqueName } from '../support/wait.js';
import { Bench, changed, CLIENT_SIDE, containerOf, MODES, podTemplate, SERVER_SIDE, widgetCrd } from './support.js';

const bench = new Bench();
const group = `${uniqueName('fences')}.example.com`;
const secret = (content: any) => bench.object('v1', 'Secret', content);
const preconditionOf = ({ metadata: { uid, resourceVersion } }: any) => ({ uid, resourceVersion });
const admission = (kind: string, name: string, content: any) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind,
  metadata: { name },
  ...content,
});

const policy = uniqueName('policy');
const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps', 'secrets'] }];
const admissionObjects = [
  admission('ValidatingAdmissionPolicy', policy, {
    spec: {
      matchConstraints: { resourceRules: rules, objectSelector: { matchLabels: { denied: policy } } },
      validations: [{ expression: 'false', messageExpression: '"no: " + string(object.data.a)' }],
    },
  }),
  admission('ValidatingAdmissionPolicyBinding', policy, { spec: { policyName: policy, validationActions: ['Deny'] } }),
  admission('ValidatingWebhookConfiguration', policy, {
    webhooks: [
      {
        name: 'down.example.com',
        rules,
        objectSelector: { matchLabels: { hooked: policy } },
        clientConfig: { service: { namespace: bench.namespace, name: 'absent' } },
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  }),
];

beforeAll(async () => {
  await Promise.all([bench.defineKind(widgetCrd(group)), ...admissionObjects.map((it) => bench.server.api.create(it))]);
});
afterAll(() => Promise.all(admissionObjects.map((it) => bench.server.api.delete(it))));

describe.each(MODES)('failures of %s apply', (_, mode) => {
  const failureOf = async (manifest: any, options = mode) => (await bench.assess(manifest, options)).failure;

  /** The failure when the object is new, and when it exists. */
  async function failuresOf(valid: any, spoil: (copy: any) => unknown): Promise<any[]> {
    const onCreate = await failureOf(changed(valid, spoil));
    await bench.sync(valid, mode);
    return [onCreate, await failureOf(changed(valid, spoil))];
  }

  it('tells what is missing', async () => {
    const missing = (reason: string, words: string) => ({
      reason,
      permanent: false,
      message: expect.stringContaining(words),
    });
    expect(await failureOf(bench.configMap({}, { namespace: 'nope' }))).toMatchObject(
      missing('NamespaceMissing', '"nope"'),
    );
    expect(await failureOf(bench.object('nope.example.com/v1', 'Nope'))).toMatchObject(missing('KindMissing', 'Nope'));
    expect(await failureOf(bench.object('batch/v1beta1', 'CronJob'))).toMatchObject(
      missing('KindMissing', 'it does in v1'),
    );
  });

  it('tells a terminating namespace', async () => {
    const namespace = await bench.server.api.createNamespace(uniqueName('ending'));
    await bench.server.api.create(bench.configMap({}, { namespace, finalizers: ['example.com/hold'] }));
    await bench.server.api.delete({ apiVersion: 'v1', kind: 'Namespace', name: namespace });
    await eventually(
      async () => (await failureOf(bench.configMap({}, { namespace })))?.reason === 'NamespaceTerminating',
    );
  });

  it.each<[string, (copy: any) => unknown, string, RegExp]>([
    [
      'an invalid value',
      (it) => (it.spec.replicas = -1),
      'spec.replicas',
      /^spec.replicas: Invalid value: -1: must be/,
    ],
    ['an unknown field', (it) => (it.spec.bogus = 1), 'spec.bogus', /spec\.bogus/],
    [
      'a number for a label',
      (it) => (it.metadata.labels = { version: 1.1 }),
      'metadata.labels[version]',
      /put it in quotes/,
    ],
    [
      'a boolean for an annotation',
      (it) => (it.metadata.annotations = { on: true }),
      'metadata.annotations[on]',
      /not a boolean/,
    ],
    [
      "a number for a template's label",
      (it) => (it.spec.template.metadata.labels.version = 2),
      'version',
      /labels.version\b.*string/,
    ],
    [
      "a number for a variable's value",
      (it) => (containerOf(it).env = [{ name: 'PORT', value: 80 }]),
      'value',
      /env\[.*\].value.*string/,
    ],
    ['a string for a number', (it) => (it.spec.replicas = 'two'), 'spec.replicas', /spec.replicas/],
    ['a bad quantity', (it) => (containerOf(it).resources = { limits: { memory: '1GB' } }), 'memory', /limits.memory/],
  ])('names the field of %s', async (_fault, spoil, field, message) => {
    for (const failure of await failuresOf(bench.deployment(), spoil)) {
      expect(failure).toMatchObject({ reason: 'Invalid', permanent: true, field: expect.stringContaining(field) });
      expect(failure.message).toMatch(message);
      expect(failure.message).not.toMatch(/example\.invalid|\n/);
    }
  });

  it('gives an immutable field in one line, and finds that recreating would work', async () => {
    const job = bench.job();
    const [, failure] = await failuresOf(job, (it) => (containerOf(it).image = 'other'));
    expect(failure).toEqual({
      reason: 'Immutable',
      message: 'spec.template: field is immutable',
      field: 'spec.template',
      code: 422,
      permanent: true,
    });
    expect(await assessCreation(bench.cluster, bench.job(), mode)).toBeNull();
    expect(
      await assessCreation(
        bench.cluster,
        changed(job, (it) => (containerOf(it).image = 'other')),
        mode,
      ),
    ).toBeNull();
    const broken = changed(job, (it) => delete containerOf(it).image);
    expect(await assessCreation(bench.cluster, broken, mode)).toMatchObject({ reason: 'Invalid' });
    const repeated = changed(job, (it) => (containerOf(it).env = [{ name: 'A' }, { name: 'A' }]));
    expect((await assessCreation(bench.cluster, repeated, mode))?.reason).toBe(mode.serverSide ? 'Invalid' : undefined);
  });

  it('knows the other wordings of immutable', async () => {
    const claim = {
      metadata: { name: 'data' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    };
    const spec = {
      replicas: 0,
      selector: { matchLabels: { app: 'web' } },
      template: podTemplate(),
      volumeClaimTemplates: [claim],
    };
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'a' };
    const cases: [any, (copy: any) => unknown][] = [
      [
        bench.object('apps/v1', 'StatefulSet', { spec }),
        (it) => (it.spec.volumeClaimTemplates[0].metadata.name = 'other'),
      ],
      [bench.object('rbac.authorization.k8s.io/v1', 'RoleBinding', { roleRef }), (it) => (it.roleRef.name = 'b')],
      [
        bench.object('v1', 'PersistentVolumeClaim', { spec: claim.spec }),
        (it) => (it.spec.accessModes = ['ReadWriteMany']),
      ],
      [bench.service(), (it) => (it.spec.clusterIP = 'None')],
      [{ ...bench.configMap(), immutable: true }, (it) => (it.data.a = '2')],
      [secret({ stringData: { a: '1' } }), (it) => (it.type = 'example.com/other')],
    ];
    for (const [valid, spoil] of cases) {
      const [, failure] = await failuresOf(valid, spoil);
      expect(failure).toMatchObject({ reason: 'Immutable', message: expect.not.stringContaining('{') });
    }
  });

  it('does not hold its own node port against recreating a Service', async () => {
    const service = bench.service({ type: 'NodePort' });
    service.spec.ports[0].nodePort = (await bench.sync(service, mode)).spec.ports[0].nodePort;
    expect(await assessCreation(bench.cluster, service, mode)).toBeNull();
    expect(
      await assessCreation(
        bench.cluster,
        changed(service, (it) => (it.metadata.name += '-2')),
        mode,
      ),
    ).not.toBeNull();
  });

  it('fails the write of a taken address, which its dry-run passes', async () => {
    const { clusterIP } = (await bench.sync(bench.service(), mode)).spec;
    expect((await bench.trySync(bench.service({ clusterIP }), mode)).failure).toMatchObject({
      reason: 'Invalid',
      field: 'spec.clusterIPs',
    });
  });

  it.each<[string, (copy: any) => unknown, string]>([
    ['bad base64', (it) => (it.data = { token: 'hunter2!' }), 'data[token]'],
    ['a number', (it) => (it.stringData.pin = 987654321), 'stringData[pin]'],
    ['a map', (it) => (it.stringData.nested = { a: 'hunter2' }), 'stringData[nested]'],
    ['an unknown field', (it) => (it.strinData = { a: 'hunter2' }), 'strinData'],
    ['an unknown field in its metadata', (it) => (it.metadata.lables = { a: 'hunter2' }), 'metadata.lables'],
    ['a bad key', (it) => (it.stringData['a b'] = 'hunter2'), 'data[a b]'],
    ['a missing key', (it) => (it.type = 'kubernetes.io/tls'), 'data[tls.crt]'],
  ])('names the key of a Secret with %s, and no value', async (_fault, spoil, field) => {
    for (const failure of await failuresOf(secret({ stringData: { password: 'hunter2' } }), spoil)) {
      expect(failure).toMatchObject({ permanent: true, message: expect.stringContaining(field) });
      expect(JSON.stringify(failure)).not.toMatch(/hunter2|aHVudGVy|987654321/);
    }
  });

  it("passes on a policy's words, unless they are about a Secret", async () => {
    const metadata = { labels: { denied: policy } };
    await eventually(async () => {
      expect(await failureOf(bench.configMap({ a: 'shown' }, metadata))).toMatchObject({
        reason: 'Denied',
        permanent: true,
        message: expect.stringContaining('no: shown'),
      });
    });
    const failure = await failureOf(secret({ metadata, stringData: { a: 'hunter2' } }));
    expect(failure).toMatchObject({ reason: 'Denied', message: expect.stringContaining(policy) });
    expect(failure.message).not.toMatch(/hunter2|aHVudGVy/);
  });

  it('tells a webhook that is down', async () => {
    await eventually(async () => {
      const failure = await failureOf(bench.configMap({}, { labels: { hooked: policy } }));
      expect(failure).toMatchObject({ reason: 'WebhookUnreachable', permanent: false });
    });
  });

  it('tells what is too large', async () => {
    expect(await failureOf(bench.configMap({ a: 'x'.repeat(1_100_000) }))).toMatchObject({
      reason: 'TooLarge',
      permanent: true,
    });
    expect(await failureOf(bench.configMap({ a: 'x'.repeat(3_200_000) }))).toMatchObject({
      reason: 'TooLarge',
      permanent: true,
    });
  });

  it("tells that a binding's Role is missing, even under the same name", async () => {
    const rbac = (kind: string, content: any) => bench.object('rbac.authorization.k8s.io/v1', kind, content);
    const reference = (kind: string, name: string) => ({ apiGroup: 'rbac.authorization.k8s.io', kind, name });
    const impersonate = uniqueName('deployer');
    await bench.server.api.create(
      rbac('RoleBinding', { roleRef: reference('ClusterRole', 'admin'), subjects: [reference('User', impersonate)] }),
    );
    const binding = rbac('RoleBinding', { metadata: { name: 'same' }, roleRef: reference('Role', 'same') });
    await eventually(async () => {
      expect(await failureOf(binding, { ...mode, impersonate })).toMatchObject({
        reason: 'Invalid',
        code: 404,
        permanent: false,
      });
    });
  });

  it('acts as the given user', async () => {
    const failure = await failureOf(secret({}), { ...mode, impersonate: 'nobody' });
    expect(failure).toMatchObject({ reason: 'Forbidden', message: expect.stringContaining('User "nobody" cannot') });
  });

  it.each(['', '.', '..', 'a/b', 'a%2Fb', 7])('refuses the name %j', async (name) => {
    expect(await failureOf(bench.configMap({}, { name }))).toMatchObject({ reason: 'Invalid', field: 'metadata.name' });
  });
});

describe.each([...MODES, ['replacing', { ...CLIENT_SIDE, replace: true }] as const])(
  'fences of a %s write',
  (_, mode) => {
    const kinds: [string, () => any][] = [
      ['a ConfigMap', () => bench.configMap()],
      ['a kind that an update can create', () => bench.object('rbac.authorization.k8s.io/v1', 'Role')],
      ['a custom resource', () => bench.object(`${group}/v1`, 'Widget', { spec: {} })],
    ];

    it.each(kinds)('hold for %s', async (_kind, make) => {
      const { api } = bench.server;
      const manifest = make();
      const wanted = changed(manifest, (it) => (it.metadata.labels = { ours: 'x' }));
      const expectConflictAfter = async (interfere: () => Promise<unknown>) => {
        const live = await bench.read(manifest);
        const { write } = await bench.assess(wanted, mode);
        await interfere();
        const result = await sendWrite(bench.cluster, refOf(manifest), write, randomUUID());
        expect(result).toMatchObject({ ok: false, failure: { reason: 'Conflict' } });
        expect(await assess(bench.cluster, wanted, live, mode)).toMatchObject({ failure: { reason: 'Conflict' } });
        expect((await bench.read(manifest))?.metadata.labels?.ours).toBeUndefined();
      };
      await expectConflictAfter(() => api.create(manifest));
      await expectConflictAfter(() => bench.edit(manifest, { metadata: { labels: { theirs: 'y' } } }));
      await expectConflictAfter(() => api.delete(manifest).then(() => api.create(manifest)));
      await expectConflictAfter(() => api.delete(manifest));
    });

    it('follow a change of the status alone', async () => {
      const manifest = bench.object(`${group}/v1`, 'Widget', { spec: { a: 1 } });
      const live = await bench.sync(manifest, mode);
      const newer = await bench.edit(manifest, { status: { ready: true } });
      const assessment = await assess(bench.cluster, { ...manifest, spec: { a: 2 } }, live, mode);
      expect(assessment).toMatchObject({ differences: ['spec.a'], write: { precondition: preconditionOf(newer) } });
    });
  },
);

describe('deleting and patching', () => {
  const remove = (object: any, how: any = { auditId: randomUUID() }) =>
    deleteObject(bench.cluster, refOf(object), {
      precondition: preconditionOf(object),
      propagation: 'Background',
      ...how,
    });

  it('deletes nothing in a dry-run, or when the object has changed', async () => {
    const object = await bench.sync(bench.configMap(), SERVER_SIDE);
    expect(await remove(object, { dryRun: true })).toMatchObject({ ok: true });
    await bench.edit(object, { data: { a: '2' } });
    expect(await remove(object)).toMatchObject({ failure: { reason: 'Conflict' } });
    expect(await bench.read(object)).not.toBeNull();
  });

  it('deletes under the given Audit-ID, and takes an absent object for deleted', async () => {
    const auditId = randomUUID();
    for (const manifest of [bench.configMap(), bench.service()]) {
      const object = await bench.sync(manifest, SERVER_SIDE);
      expect(await remove(object, { auditId })).toEqual({ ok: true, object: null, created: false });
      expect(await remove(object)).toEqual({ ok: true, object: null, created: false });
    }
    await eventually(async () => {
      const entry = { verb: 'delete', userAgent: 'synclog' };
      expect(await bench.server.auditEntries(auditId)).toMatchObject([entry, entry]);
    });
  });

  it('takes an object for deleted when its CRD has gone since discovery', async () => {
    const crd = widgetCrd(`${uniqueName('gone')}.example.com`);
    await bench.defineKind(crd);
    await bench.server.api.delete(crd);
    await eventually(async () => (await bench.server.api.request('GET', `/apis/${crd.spec.group}`)).status === 404);
    const widget = bench.object(`${crd.spec.group}/v1`, 'Widget', {
      metadata: { uid: randomUUID(), resourceVersion: '2' },
    });
    await eventually(async () => expect(await remove(widget)).toEqual({ ok: true, object: null, created: false }));
  });

  it('gives what lingers, and lets its finalizer be removed', async () => {
    const object = await bench.sync(bench.configMap({}, { finalizers: ['example.com/hold'] }), SERVER_SIDE);
    const { object: lingering }: any = await remove(object);
    expect(lingering.metadata.deletionTimestamp).toBeDefined();
    const release = (from: any) =>
      patchMetadata(bench.cluster, refOf(object), {
        precondition: preconditionOf(from),
        metadata: { finalizers: null },
        auditId: randomUUID(),
      });
    expect(await release(object)).toMatchObject({ failure: { reason: 'Conflict' } });
    expect(await release(lingering)).toMatchObject({ ok: true });
    expect(await release(lingering)).toMatchObject({ failure: { reason: 'Conflict' } });
    expect(await bench.read(object)).toBeNull();
  });

  it.each(['', '.', '..', '?labelSelector=', '#', '/'])(
    'never turns the name %j into a delete of others',
    async (name) => {
      const object = await bench.sync(bench.configMap(), SERVER_SIDE);
      await remove(changed(object, (it) => (it.metadata.name = name)));
      expect(await bench.read(object)).not.toBeNull();
    },
  );
});
