import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { ApplicationMessage, LIMITS, SummaryMessage } from '../../src/contract/index.js';
import { freshDatabase } from '../support/servers.js';
import { eventually } from '../support/wait.js';
import { type App, configMap, World } from './world.js';

let world: World;
let shop: App;
let first: Json, second: Json;

const valueIn = async (app: App) =>
  (await world.cluster.api.find({ apiVersion: 'v1', kind: 'ConfigMap', namespace: app.target, name: 'settings' }))?.data
    .v;

function deployment(replicas: number): string {
  const labels = { app: 'web' };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'web:1' }] } };
  return JSON.stringify({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web' },
    spec: { replicas, selector: { matchLabels: labels }, template },
  });
}

beforeAll(async () => {
  world = await World.start({ args: ['--database-url', await freshDatabase()] });
  shop = await world.createApp('shop', { metadata: { labels: { team: 'retail' } } });
  first = await world.sync(shop);
  shop.repository.commit({ 'settings.json': configMap({ v: '2' }) }, 'Second');
  second = await world.sync(shop);
  await world.settled(await world.createApp('shop', { namespace: world.team }));
});
afterAll(() => world?.stop());

describe('applications', () => {
  it("gives one in Argo CD's shape, from the control namespace unless another is named", async () => {
    await world.settled(shop);
    expect(await world.ok('getApplication', { params: { name: 'shop' } })).toMatchObject({
      kind: 'Application',
      metadata: { name: 'shop', namespace: world.control },
      status: { sync: { status: 'Synced', revision: second.revision }, operationState: { phase: 'Succeeded' } },
      synclog: { control: 'driven', lastOperation: second.id, can: { sync: true, update: true } },
    });
    const other = await world.ok('getApplication', { params: { name: 'shop' }, query: { appNamespace: world.team } });
    expect(other.status.sync.status).toBe('OutOfSync');
    expect((await world.call('getApplication', shop.sent({ query: { project: 'other' } }))).status).toBe(404);
  });

  it('filters and pages the list', async () => {
    const count = async (query: object) => (await world.ok('listApplications', { query })).items.length;
    expect(await count({})).toBe(2);
    expect(await count({ selector: 'team in (retail, web)' })).toBe(1);
    expect(await count({ repo: shop.repository.url })).toBe(1);
    expect(await count({ appNamespace: world.team })).toBe(1);
    expect(await count({ projects: ['other'] })).toBe(0);
    const page = await world.ok('listApplications', { query: { limit: 1 } });
    const next = await world.ok('listApplications', { query: { limit: 1, cursor: page.nextCursor } });
    expect([page, next].map(({ items }) => items[0].metadata.namespace).sort()).toEqual([world.control, world.team]);
    expect(next.nextCursor).toBeNull();
  });

  it('lists summaries with their recent operations', async () => {
    expect((await world.ok('listSummaries', { query: { appNamespace: world.control } })).items).toMatchObject([
      { name: 'shop', sync: 'Synced', recentOperations: [{ id: second.id }, { id: first.id }] },
    ]);
  });

  it('streams an application from its creation to its deletion, in full and in brief', async () => {
    const query = { name: 'brief' };
    const [full, brief] = await Promise.all([
      world.open('streamApplications', { query }),
      world.open('streamSummaries', { query }),
    ]);
    await eventually(() => expect(brief.messages).toEqual([{ changed: [], removed: [], complete: true }]));
    const app = await world.createApp('brief');
    const { id } = await world.sync(app);
    await eventually(() => expect(full.messages.at(-1).result.application.synclog.lastOperation).toBe(id));
    await eventually(() =>
      expect(brief.messages.at(-1).changed).toMatchObject([{ recentOperations: [{ id, phase: 'Succeeded' }] }]),
    );
    await world.cluster.api.delete(app.address);

    await eventually(() =>
      expect(brief.messages.at(-1).removed).toEqual([{ namespace: world.control, name: 'brief' }]),
    );
    await eventually(() =>
      expect(full.messages.map(({ result }) => result.type).join()).toMatch(/^ADDED(,MODIFIED)*,DELETED$/),
    );
    full.messages.forEach((message) => ApplicationMessage.parse(message));
    brief.messages.forEach((message) => SummaryMessage.parse(message));
    full.close();
    brief.close();
    expect((await world.ok('listOperations', { query: { application: 'brief' } })).items).toMatchObject([{ id }]);
    expect((await world.ok('pastState', app.sent({ query: { at: new Date().toISOString() } }))).present).toBe(false);
  });

  it('streams one JSON object a line to a client that does not ask for server-sent events', async () => {
    const response = await fetch(`${world.synclog.url}/api/v1/stream/applications`, {
      headers: { authorization: `Bearer ${world.token}` },
    });
    let text = '';
    for await (const chunk of response.body!.pipeThrough(new TextDecoderStream()))
      if ((text += chunk).includes('\n')) break;
    expect(JSON.parse(text.split('\n')[0]!).result).toMatchObject({
      type: 'ADDED',
      application: { kind: 'Application' },
    });
  });

  it('answers a refresh with the new revision, and diffs the target, a revision and local files', async () => {
    const app = await world.createApp('diffed');
    await world.sync(app);
    const revision = app.repository.commit({ 'settings.json': configMap({ v: '2' }) });
    expect((await world.ok('getApplication', app.sent({ query: { refresh: 'normal' } }))).status.sync).toMatchObject({
      status: 'OutOfSync',
      revision,
    });

    expect((await world.ok('diff', app.sent())).resources).toMatchObject([
      { status: 'OutOfSync', live: { data: { v: '1' } }, predicted: { data: { v: '2' } } },
    ]);
    expect((await world.ok('diff', app.sent({ query: { revision: app.revision } }))).resources).toMatchObject([
      { status: 'Synced' },
    ]);
    const files = [{ path: 'settings.json', content: btoa(configMap({ v: 'local' })) }];
    expect((await world.ok('diffLocal', app.sent({ body: { files } }))).resources).toMatchObject([
      { predicted: { data: { v: 'local' } } },
    ]);
    expect(await world.outcome('diff', app.sent({ query: { revision: 'no-such-branch' } }))).toMatch(
      /^400 .*no-such-branch/,
    );
    expect(await valueIn(app)).toBe('1');
  });

  it('tells the state at a position and at a time', async () => {
    const [end] = await world.events({ operation: first.id, type: 'OperationSucceeded' });
    for (const at of [end.position, end.time]) {
      const { application } = await world.ok('pastState', shop.sent({ query: { at } }));
      expect(application.status.operationState.syncResult.revision).toBe(first.revision);
    }
    expect(await world.outcome('pastState', shop.sent({ query: { at: '2001-01-01T00:00:00Z' } }))).toMatch(
      /^404 .*that early/,
    );
  });

  it('gives the objects that its resources own', async () => {
    const app = await world.createApp('tree', { files: { 'web.json': deployment(1) } });
    await world.sync(app);
    await eventually(async () =>
      expect(await world.ok('resourceTree', app.sent())).toMatchObject({
        nodes: [
          { kind: 'Deployment', parentRefs: [] },
          { kind: 'ReplicaSet', parentRefs: [{ kind: 'Deployment', name: 'web' }] },
          { kind: 'Pod', parentRefs: [{ kind: 'ReplicaSet' }], health: { status: expect.any(String) } },
        ],
        gaps: [],
      }),
    );
  });

  it('refreshes the applications that a signed push concerns', async () => {
    const app = await world.createApp('pushed');
    await world.settled(app);
    const metadata = { namespace: world.control, name: 'argocd-secret' };
    await world.cluster.api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata,
      stringData: { 'webhook.github.secret': 'shared' },
    });
    const revision = app.repository.commit({});
    const body = JSON.stringify({ ref: 'refs/heads/main', repository: { html_url: app.repository.url } });
    const push = (secret: string) =>
      fetch(`${world.synclog.url}/api/webhook`, {
        method: 'POST',
        body,
        headers: {
          'content-type': 'application/json',
          'x-github-event': 'push',
          'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
        },
      });
    await eventually(async () => expect(await (await push('shared')).json()).toEqual({ refreshed: 1 }));
    expect((await push('another')).status).toBe(401);
    expect((await world.settled(app)).status.sync.revision).toBe(revision);
    expect(await world.events({ application: 'pushed', type: 'RefreshRequested' })).toMatchObject([
      { actor: 'webhook:GitHub', data: { cause: 'webhook' } },
    ]);
  });
});

describe('requests', () => {
  it('rolls back by history id and by operation', async () => {
    const app = await world.createApp('rolled');
    const old = await world.sync(app);
    app.repository.commit({ 'settings.json': configMap({ v: '2' }) });
    const recent = await world.sync(app);
    const rollBack = async (body: object) =>
      world.ended((await world.ok('rollback', app.sent({ body }))).synclog.requestedOperation);

    expect(await rollBack({ id: '0' })).toMatchObject({
      phase: 'Succeeded',
      trigger: 'rollback',
      rollbackOf: old.id,
      revision: old.revision,
    });
    expect(await valueIn(app)).toBe('1');
    expect(await rollBack({ operation: recent.id.slice(0, 8), reason: 'Forward again' })).toMatchObject({
      rollbackOf: recent.id,
      reason: 'Forward again',
    });
    expect(await valueIn(app)).toBe('2');

    const dryRun = await world.sync(app, { dryRun: true });
    expect(await world.outcome('rollback', app.sent({ body: { operation: dryRun.id } }))).toMatch(
      /^400 .*was a dry-run/,
    );
    expect(await world.outcome('rollback', app.sent({ body: { operation: first.id } }))).toMatch(
      /^400 .*has no operation/,
    );
    expect(await world.outcome('rollback', app.sent({ body: { id: 99 } }))).toMatch(/^400 .*has no entry 99/);
  });

  it('refuses what automated sync would undo, but not its dry-run', async () => {
    const app = await world.createApp('automated', { spec: { syncPolicy: { automated: {} } } });
    await eventually(async () => (await valueIn(app)) === '1');
    app.repository.git('branch', 'other');
    await world.settled(app);
    expect(await world.outcome('rollback', app.sent({ body: { id: 0 } }))).toMatch(/^400 automated sync is on/);
    expect(await world.outcome('sync', app.sent({ body: { revision: 'other' } }))).toMatch(/^400 automated sync is on/);
    expect(await world.events({ application: 'automated', type: 'RequestRefused' })).toMatchObject([
      { actor: 'admin', data: { action: 'rollback', status: 400 } },
      { actor: 'admin', data: { action: 'sync', status: 400 } },
    ]);
    expect(await world.sync(app, { revision: 'other', dryRun: true })).toMatchObject({
      phase: 'Succeeded',
      overrides: ['revision'],
    });
    expect(await world.sync(app, { revision: 'main' })).toMatchObject({ phase: 'Succeeded', overrides: [] });
  });

  it('takes one of several syncs that come at once, and terminates it', async () => {
    const app = await world.createApp('stuck', { files: { 'web.json': deployment(-1) } });
    await world.settled(app);
    expect(await world.outcome('terminate', app.sent())).toBe('400 no operation is in progress');
    const body = { retryStrategy: { limit: '5', backoff: { duration: '1h' } } };
    const answers = await Promise.all([1, 2, 3].map(() => world.call('sync', app.sent({ body }))));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 400, 400]);
    const id = answers.find(({ status }) => status === 200)!.body.synclog.requestedOperation;
    await eventually(async () => (await world.events({ operation: id, type: 'RetryScheduled' })).length > 0);

    expect(await world.ok('terminate', app.sent())).toEqual({ operation: id });
    expect(await world.ended(id)).toMatchObject({ phase: 'Failed', message: expect.stringContaining('terminated') });
    expect((await world.ok('explain', { params: { id } })).attempts[0].failures).toMatchObject([
      { field: 'spec.replicas' },
    ]);
    expect((await world.ok('repeatDryRuns', { params: { id } })).results).toMatchObject([{ result: 'failed' }]);
  });

  it('refuses a sync that a window blocks, and one of an application that is being deleted', async () => {
    await world.createProject('frozen', {
      syncWindows: [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }],
    });
    const app = await world.createApp('frozen', {
      spec: { project: 'frozen' },
      metadata: { finalizers: ['example.com/hold'] },
    });
    await world.settled(app);
    expect(await world.outcome('sync', app.sent({ body: {} }))).toMatch(/^400 blocked by a sync window/);
    await world.cluster.api.delete(app.address);
    await eventually(async () =>
      expect(await world.outcome('sync', app.sent({ body: {} }))).toBe('400 the application is being deleted'),
    );
    await world.cluster.api.patch(app.address, { metadata: { finalizers: null } });
  });

  it('syncs given manifests into an application that was just made, and shows the value of their Secret nowhere', async () => {
    const app = await world.createApp('given');
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'login' },
      stringData: { password: 'open-sesame' },
    };
    const answer = await world.ok('sync', {
      params: { name: 'given' },
      body: { appNamespace: world.control, manifests: [JSON.stringify(secret)] },
    });
    const { id, phase } = await world.ended(answer.synclog.requestedOperation);
    expect(phase).toBe('Succeeded');
    expect(
      (await world.cluster.api.get({ ...secret, metadata: { namespace: app.target, name: 'login' } })).data.password,
    ).toBe(btoa('open-sesame'));
    const shown = [
      answer,
      await world.ok('explain', { params: { id } }),
      await world.ok('diff', app.sent()),
      await world.ok('exportBundle', { query: { application: 'given' } }),
    ];
    expect(JSON.stringify(shown)).not.toMatch(new RegExp(`open-sesame|${btoa('open-sesame')}`));
  });

  it.each([
    [{ dryrun: true }, /Unrecognized key: "dryrun"/],
    [{ prune: 'yes' }, /^400 body.prune/],
    [{ reason: 'a\0b' }, /^400 body.reason/],
    [{ reason: 'x'.repeat(LIMITS.reasonLength + 1) }, /^400 body.reason/],
    [{ appNamespace: 'another' }, /^400 body.appNamespace/],
    [{ syncOptions: { items: ['Replase=true'] } }, /^400 .*Replase/],
    [{ revisions: ['a', 'b'] }, /^400 .*no source 2/],
    [[], /^400 body/],
  ])('refuses the sync body %j', async (body, message) => {
    expect(await world.outcome('sync', shop.sent({ body }))).toMatch(message);
  });

  it('reads a body whatever its content type, and answers every malformed request in the one shape', async () => {
    const send = async (method: string, path: string, body?: string) => {
      const response = await fetch(world.synclog.url + path, {
        method,
        body,
        headers: { authorization: `Bearer ${world.token}` },
      });
      const { code, error, message } = (await response.json()) as Json;
      expect([typeof code, error]).toEqual(['number', message]);
      return `${response.status} ${message}`;
    };
    expect(await send('POST', '/api/v1/applications/shop/sync', '{"prune":1}')).toMatch(/^400 body.prune/);
    expect(await send('POST', '/api/v1/applications/shop/sync', '{"open-sesame')).toBe('400 the body is not JSON');
    expect(await send('POST', '/api/v1/applications/shop/rollback', ' '.repeat(LIMITS.bodyBytes + 1))).toMatch(/^413 /);
    expect(await send('GET', '/api/v1/applications/%E0%A4')).toMatch(/^400 /);
    expect(await send('GET', '/api/v1/operations?limit=1001')).toMatch(/^400 query.limit/);
    expect(await send('GET', '/api/v1/operations?cursor=nonsense')).toMatch(/^400 .*cursor/);
    expect(await send('GET', '/api/v1/operations?phaze=Failed')).toMatch(/^400 .*phaze/);
    expect(await send('GET', '/api/v1/operations?actor=%00')).toMatch(/^400 query.actor/);
    expect(await send('GET', '/api/v1/events?after=99999999999999999999')).toMatch(/^400 query.after/);
    expect(await send('GET', '/api/v1/applications?selector=a=b=c')).toMatch(/^400 query.selector/);
    expect(await send('GET', '/api/v1/nothing')).toMatch(/^404 /);
  });
});
