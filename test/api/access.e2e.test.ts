import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { startSynclog } from '../../dev/synclog.js';
import { type Route, type RouteName, ROUTES, urlOf } from '../../src/contract/index.js';
import { freshDatabase } from '../support/servers.js';
import { configureNotifications, TELL_NOBODY } from '../notifications/settings.js';
import { eventually, uniqueName } from '../support/wait.js';
import { type App, type Sent, World } from './world.js';

const names = Object.keys(ROUTES) as RouteName[];
const withAccess = (...kinds: Route['access'][]) =>
  names.filter((name) => kinds.includes(ROUTES[name].access) && name !== 'listAccounts');
const isStream = (name: RouteName) => (ROUTES[name] as Route).produces === 'text/event-stream';
const EVERYTHING = { verbs: ['get', 'list', 'watch', 'sync', 'update', 'redact'] };

let world: World;
let databaseUrl: string;
let payroll: App, shop: App, foreign: App;
let operation: Json;
let notice: string;
let outsider: Awaited<ReturnType<World['user']>>;

beforeAll(async () => {
  databaseUrl = await freshDatabase();
  world = await World.start({ args: ['--database-url', databaseUrl] });
  const elsewhere = await world.cluster.api.createNamespace(uniqueName('api-foreign'));
  [payroll, shop, foreign, outsider] = await Promise.all([
    world.createApp('payroll'),
    world.createApp('shop', { namespace: world.team }),
    world.createApp('payroll', { namespace: elsewhere }),
    world.user({ [world.team]: EVERYTHING }),
  ]);
  await configureNotifications({ api: world.cluster.api, synclog: world.synclog }, world.control, TELL_NOBODY);
  [operation] = await Promise.all([world.sync(payroll), world.sync(shop)]);
  const annotations = { 'synclog.dev/depends-on': 'absent' };
  for (const { address } of [payroll, shop]) await world.cluster.api.patch(address, { metadata: { annotations } });
  await eventually(async () => (await world.ok('dependencyGraph')).items.length === 2);
  notice = await eventually(async () => {
    const { items } = await world.ok('listNotices');
    expect(items).toHaveLength(2);
    return items.find((one: Json) => one.operation === operation.id).id;
  });
});
afterAll(() => world?.stop());

/** A valid request for any route, about this application and operation. */
function requestFor(name: RouteName, app: Pick<App, 'name' | 'namespace'>, { id, sources }: Json = operation): Sent {
  const route: Route = ROUTES[name];
  const resource = { kind: 'ConfigMap', resourceName: 'settings' };
  const bodies: Partial<Record<RouteName, Json>> = {
    runResourceAction: 'restart',
    runResourceActionV2: { action: 'restart', ...resource },
    patchResource: '{}',
    rollback: { operation: id },
    pause: { reason: 'A test' },
    approveDeletions: { operation: id, resources: [] },
    diffLocal: { files: [] },
    renderArchive: { archive: '' },
    updateApplication: { metadata: { name: app.name }, spec: {} },
    patchApplication: { patch: '[]' },
    redact: { digest: sources, reason: 'A test' },
  };
  return {
    params: {
      name: app.name,
      id,
      digest: sources,
      type: 'SyncRequested',
      resource: 'projects',
      action: 'get',
      notice: id === operation.id ? notice : 'f'.repeat(32),
    },
    query: {
      ...(route.path.includes('{name}') && { appNamespace: app.namespace }),
      ...(name === 'blame' && { resource: 'ConfigMap/settings' }),
      ...(name === 'pastState' && { at: 1_000_000 }),
      ...(/\/resource(\/links|\/actions)?$/.test(route.path) && resource),
      ...(name === 'patchResource' && { patchType: 'application/merge-patch+json' }),
      ...((name === 'can' || name === 'who') && { action: 'sync', name: app.name }),
      ...(name === 'can' && { subject: 'someone' }),
    },
    body: route.body && (bodies[name] ?? {}),
  };
}

/** All that a route gives a caller, as text. A stream is read until it has shown the team's application. */
async function answerOf(name: RouteName, token: string | undefined): Promise<string> {
  if (name === 'where') {
    const ask = ({ revision }: App) => world.ok(name, { query: { ref: revision } }, token);
    return JSON.stringify(await Promise.all([payroll, shop, foreign].map(ask)));
  }
  if (!isStream(name)) return JSON.stringify(await world.ok(name, {}, token));
  const stream = await world.open(name, { token, query: name === 'streamEvents' ? { after: 0 } : {} });
  await world.ok('getApplication', shop.sent({ query: { refresh: 'normal' } }));
  const marker = await world.sync(shop, { dryRun: true });
  await eventually(() => JSON.stringify(stream.messages).includes(marker.id));
  stream.close();
  return JSON.stringify(stream.messages);
}

describe('a caller without a valid token', () => {
  it.each(names.filter((name) => ROUTES[name].access !== 'open'))('gets 401 from %s', async (name) => {
    const sent = requestFor(name, payroll);
    const headers = { 'x-github-event': 'push' };
    const { method } = ROUTES[name];
    const anonymous = await fetch(world.synclog.url + urlOf(name, sent), { method, headers });
    expect([anonymous.status, await anonymous.json()]).toMatchObject([401, { code: 16 }]);
    if (name !== 'webhook') expect((await world.call(name, sent, 'not-a-token')).status).toBe(401);
  });

  it('leaves nothing on record', async () => {
    expect(await world.events({ type: 'RequestRefused' })).toEqual([]);
  });
});

describe('a caller with every right in another namespace', () => {
  it.each(withAccess('get', 'logs', 'sync', 'update', 'manage', 'resource'))(
    'cannot tell from %s that the application exists',
    async (name) => {
      const nothing = { id: crypto.randomUUID(), sources: `sha256:${'0'.repeat(64)}` };
      const hidden = await world.call(name, requestFor(name, payroll), outsider.token);
      const absent = await world.call(name, requestFor(name, { ...payroll, name: 'nothing' }, nothing));
      const expected = JSON.stringify(absent.body)
        .replaceAll('nothing', 'payroll')
        .replaceAll('f'.repeat(32), notice)
        .replaceAll(nothing.id, operation.id)
        .replaceAll(nothing.sources, operation.sources);
      expect([hidden.status, hidden.body]).toEqual([404, JSON.parse(expected)]);
    },
  );

  it.each(withAccess('filtered'))('gets only their own from %s', async (name) => {
    const answer = await answerOf(name, outsider.token);
    expect(answer).not.toMatch(/payroll|"stream":"(system|project)/);
    if (name === 'ownRights') expect(JSON.parse(answer).projects).toMatchObject([{ name: 'default', get: 1 }]);
    else if (name !== 'listDrift') expect(answer).toContain('shop');
  });

  const takingNames = withAccess('filtered').filter((name) => !isStream(name) && (ROUTES[name] as Route).query);
  it.each(takingNames)('gets nothing by naming it to %s', async (name) => {
    const byName =
      'application' in (ROUTES[name] as Route).query!.shape ? { application: 'payroll' } : { name: 'payroll' };
    const query = { ...byName, ...(name === 'where' && { ref: payroll.revision }) };
    const { body } = await world.call(name, { query }, outsider.token);
    expect(JSON.stringify(body)).not.toMatch(new RegExp(`${operation.id}|${payroll.target}|"syncs":1`));
  });

  it('gets no events or bundle by the id of its operation', async () => {
    expect(await world.events({ operation: operation.id }, outsider.token)).toEqual([]);
    expect((await world.call('exportBundle', { query: { operation: operation.id } }, outsider.token)).status).toBe(404);
  });

  it('cannot read its blobs through an application of their own', async () => {
    const sent = shop.sent({ params: { digest: operation.sources } });
    expect((await world.call('applicationBlob', sent, outsider.token)).status).toBe(404);
  });

  it.each(withAccess('audit', 'redact', 'rotate'))('gets 403 from %s', async (name) => {
    expect((await world.call(name, requestFor(name, payroll), outsider.token)).status).toBe(403);
  });

  it.each(withAccess('token'))('may use %s', async (name) => {
    expect((await world.call(name, requestFor(name, payroll), outsider.token)).status).toBe(200);
  });
});

describe('an Application outside the scope', () => {
  it.each(names.filter((name) => ROUTES[name].path.includes('{name}')))(
    'is not found by %s, even for the admin',
    async (name) => {
      expect((await world.call(name, requestFor(name, foreign))).status).toBe(404);
    },
  );

  it.each([...withAccess('filtered'), 'doctor' as const])('is not in %s', async (name) => {
    expect(await answerOf(name, world.token)).not.toContain(foreign.namespace);
  });
});

describe('rights', () => {
  it('refuses a reader every change with 403, and records it under their name', async () => {
    const reader = await world.user({ [world.control]: { verbs: ['get'] } });
    expect((await world.ok('getApplication', payroll.sent(), reader.token)).synclog.can).toEqual({
      sync: false,
      update: false,
    });
    for (const name of withAccess('sync', 'update')) {
      expect((await world.call(name, requestFor(name, payroll), reader.token)).status).toBe(403);
    }
    expect(
      (await world.call('getApplication', payroll.sent({ query: { refresh: 'hard' } }), reader.token)).status,
    ).toBe(403);

    const refusals = (await world.events({ application: 'payroll', type: 'RequestRefused' })).filter(
      ({ actor }) => actor === reader.username,
    );
    expect(refusals.map(({ data }) => `${data.action} ${data.status}`)).toEqual(
      [
        'sync',
        'rollback',
        'terminate',
        'diff-local',
        'pause',
        'resume',
        'approve',
        'diff-local',
        'resend',
        'refresh',
      ].map((action) => `${action} 403`),
    );
  });

  it('lets a syncer sync under their name, but not supply the manifests', async () => {
    const syncer = await world.user({ [world.control]: { verbs: ['get', 'sync'] } });
    expect(await world.sync(payroll, {}, syncer.token)).toMatchObject({ phase: 'Succeeded', actor: syncer.username });
    const override = await world.call('sync', payroll.sent({ body: { manifests: ['{}'] } }), syncer.token);
    expect([override.status, override.body.message]).toEqual([403, expect.stringContaining('update')]);
  });

  it('honours a right to a single name', async () => {
    await world.settled(await world.createApp('ledger'));
    const { token } = await world.user({ [world.control]: { verbs: ['get'], resourceNames: ['payroll'] } });
    expect((await world.ok('listApplications', {}, token)).items.map(({ metadata }: Json) => metadata.name)).toEqual([
      'payroll',
    ]);
    expect(new Set((await world.events({}, token)).map(({ stream }) => stream))).toEqual(
      new Set([`application/${world.control}/payroll`]),
    );
    expect((await world.ok('getOperation', { params: { id: operation.id } }, token)).id).toBe(operation.id);
  });

  it('honours it on a replica that may not list roles too, where doctor says what it lacks', async () => {
    const { kubectl } = world.cluster;
    const [server, reader] = await Promise.all([
      world.user({}),
      world.user({ [world.control]: { verbs: ['get'], resourceNames: ['payroll'] } }),
    ]);
    const account = `--serviceaccount=${world.control}:${server.name}`;
    await kubectl([
      'create',
      'clusterrole',
      server.name,
      '--verb=get,list,watch',
      '--resource=namespaces,secrets,configmaps',
    ]);
    for (const [suffix, role] of [
      ['own', server.name],
      ['reviews', 'system:auth-delegator'],
    ]) {
      await kubectl(['create', 'clusterrolebinding', `${server.name}-${suffix}`, `--clusterrole=${role}`, account]);
    }
    const args = ['--roles', 'api', '--namespace', world.control, '--database-url', databaseUrl];
    const replica = await startSynclog({ kubeconfig: world.cluster.kubeconfigFor(server.token), args });
    try {
      const { body } = await replica.http('GET', urlOf('listSummaries'), undefined, reader.token);
      expect(body.items).toMatchObject([{ name: 'payroll' }]);
      const doctor = await replica.http('GET', urlOf('doctor'));
      expect([doctor.status, doctor.body.message]).toEqual([503, expect.stringContaining('forbidden')]);
    } finally {
      await replica.stop();
    }
  });

  it('shows an auditor the whole log, and lets them verify but not redact', async () => {
    const { token } = await world.user({
      [world.control]: { verbs: ['get'], resources: ['applications', 'appprojects'] },
      [world.team]: { verbs: ['get'] },
    });
    expect((await world.ok('whoami', {}, token)).can).toEqual({ audit: true, redact: false, create: false });
    const positions = (await world.events({}, token)).map(({ position }) => position);
    expect(positions).toEqual(positions.map((_, index) => index + 1));
    expect((await world.ok('verify', { body: {} }, token)).ok).toBe(true);
    expect((await world.call('redact', requestFor('redact', payroll), token)).status).toBe(403);
  });

  it('takes a token that was made for the audience synclog, and none for another', async () => {
    const tokenFor = async (audience: string) =>
      (
        await world.cluster.kubectl(['-n', world.control, 'create', 'token', outsider.name, '--audience', audience])
      ).trim();
    expect((await world.ok('whoami', {}, await tokenFor('synclog'))).username).toBe(outsider.username);
    expect((await world.call('whoami', {}, await tokenFor('vault'))).status).toBe(401);
  });

  it('stops streaming what a caller may no longer see', async () => {
    const { name, token } = await world.user({ [world.control]: { verbs: ['get'] }, [world.team]: { verbs: ['get'] } });
    const [applications, events] = await Promise.all([
      world.open('streamApplications', { token }),
      world.open('streamEvents', { token }),
    ]);
    const typesOfPayroll = () =>
      applications.messages
        .filter(({ result }) => result.application.metadata.name === 'payroll')
        .map(({ result }) => result.type);
    await eventually(() => typesOfPayroll().includes('ADDED'));

    await world.cluster.api.delete({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      namespace: world.control,
      name,
    });
    await eventually(() => typesOfPayroll().includes('DELETED'));
    const unseen = await world.sync(payroll, { dryRun: true });
    const seen = await world.sync(shop, { dryRun: true });
    await eventually(() => events.messages.some((event) => event.operation === seen.id));
    expect(events.messages.filter((event) => event.operation === unseen.id)).toEqual([]);
    applications.close();
    events.close();
  });

  it('records only so many refusals of one caller', async () => {
    const { token, username } = await world.user({});
    await Promise.all(
      Array.from({ length: 80 }, () => world.call('sync', { params: { name: 'nothing' }, body: {} }, token)),
    );
    const recorded = (await world.events({ type: 'RequestRefused' })).filter(({ actor }) => actor === username);
    expect(recorded.map(({ stream }) => stream)).toEqual(Array(60).fill('system'));
  });
});

it("shows a caller who may not sync the live content of the application's own objects only", async () => {
  const viewer = await world.user({ [world.team]: { verbs: ['get'] } });
  const metadata = { name: 'private', namespace: payroll.target };
  await world.cluster.api.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata,
    data: { salary: 'not-for-viewers' },
  });
  const app = await world.createApp('peek', { namespace: world.team });
  await world.sync(app);
  const revision = app.repository.commit({
    'peek.json': JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata }),
  });
  const sent = app.sent({ query: { revision } });

  const { resources } = await world.ok('diff', sent, viewer.token);

  expect(Object.fromEntries(resources.map(({ resource, live }: Json) => [resource.name, live?.data ?? null]))).toEqual({
    settings: { v: '1' },
    private: null,
  });
  expect(JSON.stringify(resources)).not.toContain('not-for-viewers');
  expect(JSON.stringify(await world.ok('diff', sent))).toContain('not-for-viewers');
  expect((await world.call('toolOutput', app.sent(), viewer.token)).status).toBe(403);
});
