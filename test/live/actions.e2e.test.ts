import { beforeAll, describe, expect, it } from '@jest/globals';
import { dump } from 'js-yaml';
import type { Json } from '../../dev/kube-api.js';
import { PATCH_TYPES, type RouteName, ROUTES, urlOf } from '../../src/contract/index.js';
import { configMap, deployment, job, namespace, secret, widget, widgetDefinition } from '../support/manifests.js';
import { withoutConflicts } from '../support/record.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { liveHelpers } from './support.js';

const stage = useStage();
const { pods } = liveHelpers(stage);
const LEAK = new RegExp(`hunter2|${btoa('hunter2').slice(0, 8)}`);
const WRITES = ['CallerWriteStarted', 'CallerWriteSucceeded', 'CallerWriteFailed'];
const group = `${uniqueName('actions')}.example.com`;
const web = deployment('web', { replicas: 1 });
const login = secret('login', { password: 'hunter2' });

function send(app: TestApplication, route: RouteName, manifest: Json, body?: Json, more: Json = {}) {
  const { apiVersion, kind, metadata } = manifest;
  const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
  const query = { group, kind, namespace: app.destination, resourceName: metadata.name, ...more };
  return stage.synclog.http(ROUTES[route].method, urlOf(route, { params: { name: app.name }, query }), body);
}
const run = (app: TestApplication, manifest: Json, action: string) => send(app, 'runResourceAction', manifest, action);
const patch = (app: TestApplication, manifest: Json, type: keyof typeof PATCH_TYPES, body: Json) =>
  send(app, 'patchResource', manifest, JSON.stringify(body), { patchType: PATCH_TYPES[type] });
const writes = async (app: TestApplication) => withoutConflicts(await app.events(...WRITES));
const intents = async (app: TestApplication) => (await writes(app)).filter(({ type }) => type === 'CallerWriteStarted');
const cli = (...args: string[]) => stage.synclog.cli(['app', ...args]);
const refused = (status: number, words: string) => ({ status, body: { message: expect.stringContaining(words) } });

async function deployed(manifests: Json[], options: Json = {}): Promise<TestApplication> {
  const app = await stage.application({ manifests, automated: { prune: true }, ...options });
  await app.synced();
  return app;
}

const scripts = (definitions: Record<string, string>, more: Json = {}) =>
  dump({ definitions: Object.entries(definitions).map(([name, lua]) => ({ name, 'action.lua': lua })), ...more });
const creating = (kind: string, namespace: string) =>
  `{ operation = "create", resource = { apiVersion = "v1", kind = "${kind}",
     metadata = { generateName = "made-", namespace = ${namespace} } } }`;
const SETTINGS = {
  'resource.customizations.actions.apps_Deployment': scripts(
    { image: 'obj.spec.template.spec.containers[1].image = actionParams["image"]\nreturn obj' },
    { mergeBuiltinActions: true, 'discovery.lua': 'return { image = { params = { { name = "image" } } } }' },
  ),
  'resource.customizations.actions.Secret': scripts(
    { quote: '\nerror(obj.data.password .. " hunter2")' },
    { 'discovery.lua': 'return { quote = { displayName = obj.data.password } }' },
  ),
  [`resource.customizations.actions.${group}_Widget`]: scripts({
    both: 'obj.spec.size = 2\nobj.status = { asked = true }\nreturn obj',
    quote: 'error(obj.spec.inner.stringData.password)',
  }),
  'resource.customizations': dump({
    ConfigMap: {
      actions: scripts({
        copy: `obj.data.copied = "yes"
          return { ${creating('ConfigMap', 'obj.metadata.namespace')}, { operation = "patch", resource = obj } }`,
        stray: `return { ${creating('ConfigMap', 'obj.metadata.namespace')}, ${creating('Secret', 'obj.metadata.namespace')} }`,
        other: 'obj.metadata.name = "other"\nreturn obj',
        cycle: 'obj.data = obj\nreturn obj',
        spin: 'while true do end',
      }),
    },
  }),
};

beforeAll(async () => {
  await stage.api.create(widgetDefinition(group));
  await stage.configure({ 'timeout.reconciliation': '170s', ...SETTINGS });
});

describe('built-in actions', () => {
  it.concurrent.each([[[]], [['ServerSideApply=true']]])('restart stays under self-heal with %j', async (options) => {
    const app = await deployed([web], { automated: { selfHeal: true }, options });
    await cli('actions', 'run', app.name, 'Deployment/web', 'restart', '--reason', 'it hangs');
    const { template } = (await app.find(web)).spec;
    expect(template.metadata.annotations['kubectl.kubernetes.io/restartedAt']).toMatch(/^\d{4}-.*:\d\dZ$/);
    await app.refresh();
    expect(await app.events('DriftDetected')).toEqual([]);

    await cli('actions', 'run', app.name, 'Deployment/web', 'scale', '--param', 'replicas=3');
    await app.operation(2);

    const { spec, metadata } = await app.find(web);
    expect([spec.replicas, spec.template]).toEqual([1, template]);
    expect((await writes(app)).slice(0, 2)).toMatchObject([
      { actor: 'admin', data: { action: 'action restart', reason: 'it hangs', precondition: { uid: metadata.uid } } },
      { actor: 'admin', type: 'CallerWriteSucceeded' },
    ]);
    expect(await app.events('DriftDetected')).toMatchObject([
      { data: { manager: 'admin', fields: ['spec.replicas'] } },
    ]);
  });

  it.concurrent('pauses and resumes, writes nothing for no change, and refuses what it cannot do', async () => {
    const app = await deployed([web]);
    const listed = async () => (await cli('actions', 'list', app.name, 'Deployment/web')).stdout;

    await run(app, web, 'pause');
    await run(app, web, 'pause');
    expect(await listed()).toMatch(
      /image +image +false\npause .*true\nrestart .*false\nresume .*false\nscale +replicas/,
    );
    await run(app, web, 'resume');

    expect((await app.find(web)).spec.paused).toBeUndefined();
    expect(await run(app, web, 'scale')).toMatchObject(refused(400, 'replicas must be a whole number'));
    expect(await run(app, web, 'fly')).toMatchObject(refused(400, 'has no action fly'));
    expect(await intents(app)).toHaveLength(2);
  });

  it.concurrent('makes a Job that its CronJob owns', async () => {
    const spec = { schedule: '0 0 1 1 *', jobTemplate: { metadata: { labels: { a: 'b' } }, spec: job({}).spec } };
    const nightly = { apiVersion: 'batch/v1', kind: 'CronJob', metadata: { name: 'n'.repeat(52) }, spec };
    const app = await deployed([nightly]);

    expect(await run(app, nightly, 'create-job')).toMatchObject({ status: 200 });
    await run(app, nightly, 'suspend');

    const live = await app.find(nightly);
    expect(live.spec.suspend).toBe(true);
    expect(await stage.api.list({ apiVersion: 'batch/v1', kind: 'Job', namespace: app.destination })).toMatchObject([
      { metadata: { labels: { a: 'b' }, ownerReferences: [{ uid: live.metadata.uid, controller: true }] } },
    ]);
  });
});

describe("users' actions", () => {
  it.concurrent('take parameters, and leave empty maps as they are', async () => {
    const app = await deployed([web]);
    await cli('actions', 'run', app.name, 'Deployment/web', 'image', '--param', 'image=example.com/web:2');

    expect((await app.find(web)).spec.template.spec.containers[0].image).toBe('example.com/web:2');
    expect(await intents(app)).toMatchObject([{ data: { fields: ['spec.template.spec.containers[0].image'] } }]);
  });

  it.concurrent('write a status apart, and cannot quote or unmask a Secret inside an object', async () => {
    const one = widget(group, 'one', { size: 1, inner: login });
    const app = await deployed([one]);

    expect(await run(app, one, 'both')).toMatchObject({ status: 200 });
    expect(await app.find(one)).toMatchObject({ spec: { size: 2 }, status: { asked: true } });
    expect(await run(app, one, 'quote')).toMatchObject(refused(400, 'action.lua:1: hmac:'));
    expect(await patch(app, one, 'merge', { spec: { inner: { kind: 'Plain' } } })).toMatchObject(
      refused(400, 'masked'),
    );
  });

  it.concurrent('create only what the project allows, and patch only their own object', async () => {
    const project = await stage.project({ namespaceResourceBlacklist: [{ group: '', kind: 'Secret' }] });
    const app = await deployed([configMap('a')], { spec: { project } });

    for (const [action, status, words] of [
      ['stray', 403, 'is not permitted in project'],
      ['other', 400, 'may patch only the object'],
      ['cycle', 400, 'holds itself'],
      ['spin', 400, 'action.lua failed'],
    ] as const)
      expect(await run(app, configMap('a'), action)).toMatchObject(refused(status, words));
    expect(await app.events(...WRITES)).toEqual([]);

    await run(app, configMap('a'), 'copy');
    expect(await app.story('CallerWriteSucceeded')).toEqual([
      expect.stringMatching(/ConfigMap\/made-\w{6}$/),
      'CallerWriteSucceeded ConfigMap/a',
    ]);
  });
});

describe('a patch', () => {
  it.concurrent('is of any of three types, and the drift of a removed field names the caller', async () => {
    const app = await deployed([web, configMap('a', { kept: '1', dropped: '2' })]);
    const containers = [{ name: 'proxy', image: 'example.com/proxy:1' }];

    await patch(app, configMap('a'), 'json', [{ op: 'remove', path: '/data/dropped' }]);
    const { data } = await eventually(async () => (await app.events('DriftDetected'))[0] ?? false);
    await patch(app, web, 'strategic', { spec: { template: { spec: { containers } } } });
    await cli('patch-resource', app.name, 'Deployment/web', '--patch', 'spec: {replicas: 0}');

    expect(data).toMatchObject({ manager: 'admin', fields: ['data.dropped'] });
    expect((await app.find(web)).spec).toMatchObject({ replicas: 0, template: { spec: { containers: [{}, {}] } } });
    expect(await patch(app, web, 'merge', { metadata: { resourceVersion: '1' } })).toMatchObject({ status: 409 });
  });

  it.concurrent("never shows a Secret's value or its own text", async () => {
    const app = await deployed([web, login]);
    const answers = [
      await patch(app, login, 'merge', { stringData: { other: 'hunter2' } }),
      await send(app, 'listResourceActions', login),
      await run(app, login, 'quote'),
      await patch(app, login, 'json', [{ op: 'copy', from: '/data', path: '/metadata/labels' }]),
      await patch(app, login, 'json', [{ op: 'test', path: '/data/password', value: btoa('hunter2') }]),
      await patch(app, login, 'merge', { data: { other: 'hunter2!' } }),
      await patch(app, web, 'merge', { spec: { replicas: 'hunter2' } }),
      await patch(app, web, 'strategic', { spec: { template: { spec: { containers: [{ image: 'hunter2' }] } } } }),
      await send(app, 'patchResource', web, '{"hunter2', { patchType: PATCH_TYPES.merge }),
      await patch(app, web, 'merge', { spec: { template: { spec: { dnsPolicy: 'hunter2' } } } }),
    ];

    expect(answers.map(({ status }) => status)).toEqual([200, 200, ...Array(8).fill(400)]);
    expect(answers[2].body.message).toBe('action.lua failed: action.lua:2');
    expect(answers.at(-1)!.body.message).toContain('spec.template.spec.dnsPolicy: unsupported value');
    expect((await app.find(login)).data.other).toBe(btoa('hunter2'));
    expect(JSON.stringify([answers, await app.events()])).not.toMatch(LEAK);
  });
});

describe('masked values', () => {
  it.concurrent('stay masked in a list whose length a patch changes', async () => {
    const one = widget(group, 'one', { items: [login] });
    const app = await deployed([one]);
    const insert = { op: 'add', path: '/spec/items/0', value: { kind: 'Plain' } };

    expect(await patch(app, one, 'json', [insert, { op: 'remove', path: '/spec/items/1/kind' }])).toMatchObject(
      refused(400, 'would show'),
    );
    const answer = await patch(app, one, 'json', [insert]);
    expect(answer.status).toBe(200);
    expect(JSON.stringify([answer, await app.events()])).not.toMatch(LEAK);
  });

  it.concurrent('are never written in place of the real ones', async () => {
    const settings = configMap('a', { url: 'postgres://shop:hunter2@db/shop' });
    const app = await deployed([login, settings]);
    const shown = async (manifest: Json) => JSON.parse((await send(app, 'getResource', manifest)).body.manifest).data;
    const { password } = await shown(login);
    const { manifests } = (await stage.synclog.http('GET', urlOf('getManifests', { params: { name: app.name } }))).body;

    for (const answer of [
      await patch(app, login, 'merge', { stringData: { password } }),
      await patch(app, login, 'strategic', { data: { password: btoa(password) } }),
      await patch(app, settings, 'merge', { data: await shown(settings) }),
      await stage.synclog.http('POST', urlOf('sync', { params: { name: app.name } }), { manifests }),
    ])
      expect(answer).toMatchObject(refused(400, 'masked'));
    expect(await app.events(...WRITES)).toEqual([]);
  });
});

describe('what follows a write', () => {
  it.concurrent('is a hand edit by its caller, however many there are', async () => {
    const settings = configMap('a', { kept: '0', dropped: '1' });
    const app = await deployed([settings]);
    const read = async (route: RouteName, query: Json) =>
      (await stage.synclog.http('GET', urlOf(route, { params: { name: app.name }, query }))).body;

    for (let count = 1; count <= 11; count++) await patch(app, settings, 'merge', { data: { kept: `${count}` } });
    await patch(app, settings, 'json', [{ op: 'remove', path: '/data/dropped' }]);
    await eventually(async () => expect(await app.events('ResourceEdited')).toHaveLength(12));
    await send(app, 'deleteResource', settings);

    await eventually(async () => {
      const entries = await stage.synclog.json(['timeline', app.name]);
      const edits = entries.filter(({ kind }: Json) => kind === 'edit');
      expect(edits.map(({ actor }: Json) => actor)).toEqual(Array(13).fill('admin'));
    });
    expect(await read('blame', { resource: 'ConfigMap/a', field: 'data.kept' })).toMatchObject({
      deleted: true,
      fields: [{ actor: 'admin' }],
    });
  });

  it.concurrent(
    'is in the status by the time of the answer, so that a wait does not pass on the one before',
    async () => {
      const app = await deployed([deployment('web', { replicas: 0 })]);
      const health = async () =>
        (await stage.synclog.http('GET', urlOf('getApplication', { params: { name: app.name } }))).body.status.health
          .status;
      await eventually(async () => expect(await health()).toBe('Healthy'));

      await run(app, web, 'pause');
      expect(await health()).toBe('Suspended');
      await run(app, web, 'resume');
      await patch(app, web, 'merge', { spec: { replicas: 1 } });
      expect(await health()).toBe('Progressing');
    },
  );
});

describe('a delete', () => {
  it.concurrent('takes a pod by force, or a Deployment without what it owns', async () => {
    const app = await deployed([web]);
    const [pod] = await pods(app, 1);
    const address = { apiVersion: 'v1', kind: 'Pod', metadata: pod.metadata };

    expect(await send(app, 'deleteResource', address, undefined, { force: true })).toMatchObject({ status: 200 });
    expect(await app.find(address)).toBeUndefined();
    expect((await cli('delete-resource', app.name, 'Deployment/web')).stderr).toContain('Give --yes');
    await cli('delete-resource', app.name, 'Deployment/web', '--orphan', '--yes');
    await app.gone(web);

    const sets = await stage.api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: app.destination });
    expect(sets).toHaveLength(1);
    await eventually(async () =>
      expect((await app.events('DriftDetected')).at(-1).data).toMatchObject({ deleted: true, manager: 'admin' }),
    );
  });

  it.concurrent("reaches nothing but the application's own object", async () => {
    const app = await deployed([configMap('own')]);
    const [stranger, named] = ['stranger', 'named'].map((name) => configMap(name, {}, { namespace: app.destination }));
    for (const manifest of [stranger, named]) await stage.api.create(manifest);
    await app.patch({ spec: { syncPolicy: { automated: null } } });
    await app.push([configMap('own'), named]);
    await app.reaches({ sync: { status: 'OutOfSync', revision: app.revision } });
    const remove = (manifest: Json, more?: Json) => send(app, 'deleteResource', manifest, undefined, more);

    expect(await remove(stranger)).toMatchObject({ status: 404 });
    expect(await remove(named)).toMatchObject(refused(400, 'does not belong to'));
    expect(await remove(configMap('own'), { uid: 'earlier' })).toMatchObject(refused(400, 'another object'));
    expect(await remove(configMap('own'), { force: true, orphan: true })).toMatchObject(refused(400, 'not both'));
    expect(await app.events(...WRITES)).toEqual([]);
  });

  it.concurrent('spares the namespace of the Application', async () => {
    const home = namespace(stage.namespace);
    const app = await deployed([home]);

    expect(await send(app, 'deleteResource', home, undefined, { namespace: '' })).toMatchObject(
      refused(400, 'holds this Application'),
    );
  });
});

it('writes nothing under --observe', async () => {
  const app = await deployed([web]);
  const observer = await stage.launch({ args: ['--roles=api', '--observe'] });
  const { stderr } = await observer
    .cli(['app', 'actions', 'run', app.name, 'Deployment/web', 'restart'])
    .finally(() => observer.stop());

  expect(stderr).toContain('only observes');
  expect(await app.events(...WRITES)).toEqual([]);
});

it("writes as the project's service account, where syncs do", async () => {
  const account = { server: '*', namespace: '*', defaultServiceAccount: 'default' };
  const project = await stage.project({ destinationServiceAccounts: [account] });
  const app = await deployed([configMap('a')], { spec: { project } });
  const binding = ['--namespace', app.destination, 'create'];
  await stage.cluster.kubectl([...binding, 'role', 'reads', '--verb=get', '--resource=configmaps']);
  await stage.cluster.kubectl([
    ...binding,
    'rolebinding',
    'reads',
    '--role=reads',
    `--serviceaccount=${app.destination}:default`,
  ]);
  await stage.configure({ 'application.sync.impersonation.enabled': 'true', ...SETTINGS });
  const cannot = (verb: string) => refused(400, `${app.destination}:default" cannot ${verb}`);

  await eventually(async () =>
    expect(await patch(app, configMap('a'), 'merge', { data: { key: 'value' } })).toMatchObject(cannot('patch')),
  );
  expect(await run(app, configMap('a'), 'copy')).toMatchObject(cannot('create'));
  expect(await send(app, 'deleteResource', configMap('a'))).toMatchObject(cannot('delete'));
});
