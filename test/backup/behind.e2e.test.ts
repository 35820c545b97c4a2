import { afterAll, beforeAll, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { listOf, TestSet } from '../sets/test-set.js';
import { argo, configMap, yaml } from '../support/manifests.js';
import { allPages, checkRecord } from '../support/record.js';
import { freshDatabase } from '../support/servers.js';
import { Stage, type TestApplication } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { Recipes } from './recipes.js';

const stage = new Stage();
let recipes: Recipes;
let shop: TestApplication, waiting: TestApplication, paused: TestApplication, doomed: TestApplication;
let idle: TestApplication, late: TestApplication;
let set: TestSet;

const [kept, dropped, added] = [configMap('kept'), configMap('dropped'), configMap('added')];
const guarded = configMap('guarded', { key: 'value' }, argo({ 'sync-options': 'Prune=confirm' }));
const eventsOf = (type: string) => allPages(stage.synclog, '/api/v1/events', { type });
const deletes = async () =>
  (await stage.writes()).filter(({ verb, requestURI }) => verb === 'delete' && !requestURI.includes('dryRun=')).length;
const conditionsOf = async (app: TestApplication) =>
  ((await app.get()).status.conditions ?? []).map(({ type }: Json) => type);

beforeAll(async () => {
  await stage.prepare();
  await stage.launch();
  recipes = new Recipes(stage);
  const finalizers = ['resources-finalizer.argocd.argoproj.io'];
  [shop, waiting, paused, doomed, idle, set] = await Promise.all([
    stage.application({ manifests: [kept, dropped] }),
    stage.application({ manifests: [kept, guarded] }),
    stage.application({ manifests: [kept] }),
    stage.application({ manifests: [kept], metadata: { finalizers } }),
    stage.application({ manifests: [kept] }),
    new TestSet(stage).create({ generators: [listOf('a', 'b', 'c')] }),
  ]);
  await Promise.all([shop, waiting, paused, doomed, idle].map((app) => app.synced()));
  await set.has('a', 'b', 'c');
  await waiting.push([kept]);
  await waiting.reaches({ operationState: { message: expect.stringContaining('confirmation') } });
});

afterAll(async () => {
  await stage.synclog.stop();
  await stage.git.stop();
});

it('raises no alarm after a crash, with a sync running', async () => {
  await stage.synclog.kill();
  await stage.synclog.start();

  expect([await eventsOf('LogGapFound'), await eventsOf('EventsLost')]).toEqual([[], []]);
  expect((await waiting.operations()).at(-1)).toMatchObject({ phase: 'Running' });
});

it('restores PostgreSQL by the recipe, and notices that time has passed', async () => {
  await recipes.run('The keys', 0);
  await recipes.run('PostgreSQL', 0, { DATABASE_URL: stage.databaseUrl });

  await stage.synclog.json(['app', 'pause', paused.name, '--reason', 'an incident']);
  await Promise.all([
    shop.push([kept, dropped, added]),
    waiting.push([kept, guarded, added]),
    doomed.push([kept, added]),
    set.edit({ generators: [listOf('a', 'b', 'c', 'd')] }),
  ]);
  late = await stage.application({ manifests: [kept] });
  await Promise.all([shop, waiting, doomed, late].map((app) => app.synced()));
  await Promise.all([set.has('a', 'b', 'c', 'd'), paused.condition('Paused')]);
  await stage.synclog.stop();

  await Promise.all([
    shop.push([configMap('kept', { key: 'new' }), added]),
    paused.push([kept, added]),
    waiting.annotate({ 'argocd.argoproj.io/deletion-approved': new Date().toISOString() }),
    stage.api.delete(doomed.address),
    set.edit({ generators: [listOf('b', 'c', 'd')] }),
    stage.api.delete({ apiVersion: 'v1', kind: 'Secret', namespace: stage.namespace, name: 'synclog-keys' }),
  ]);
  stage.databaseUrl = await freshDatabase();
  await recipes.run('The keys', 1);
  await recipes.run('PostgreSQL', 1, { NEW_DATABASE_URL: stage.databaseUrl });
  stage.synclog = await stage.launch();
  await recipes.run('PostgreSQL', 2);

  const [gap, ...more] = await eventsOf('LogGapFound');
  expect([gap.data, more]).toEqual([
    { since: expect.any(String), until: expect.any(String), applications: expect.any(Number) },
    [],
  ]);
  expect(stage.synclog.output()).toContain('synclog app resume --all --deletions');
  for (const app of [shop, waiting, paused, late])
    expect(await app.condition('EventsLostWarning')).toContain(`synclog app resume ${app.qualifiedName} --deletions`);
  expect([await conditionsOf(idle), await idle.events('EventsLost')]).toEqual([[], []]);
});

it('goes on applying, and deletes nothing', async () => {
  await eventually(async () => (await shop.find(kept)).data.key === 'new');
  await shop.reaches({
    sync: { status: 'OutOfSync', revision: shop.revision },
    operationState: { phase: 'Succeeded' },
  });
  expect(await waiting.operation(2)).toMatchObject({ phase: 'Failed', message: expect.stringContaining('restored') });
  await waiting.synced();
  expect(await doomed.condition('DeletionError')).toContain('--deletions');
  expect(await set.condition('DeletionHeld')).toContain(`${set.name}-a`);
  expect(await paused.condition('Paused')).toContain('an incident');
  await paused.reaches({ sync: { status: 'OutOfSync', revision: paused.revision } });

  expect([await deletes(), await paused.find(added), await set.ids()]).toEqual([0, undefined, ['a', 'b', 'c', 'd']]);
});

it('has the lost syncs in its history, as its own', async () => {
  const actor = `manager:synclog/${stage.namespace}`;
  expect(await shop.operation(3)).toMatchObject({ origin: 'synclog' });
  expect((await shop.operations()).map((one) => one.actor)).toEqual(['automated', actor, 'automated']);
  expect((await shop.get()).status.history.map(({ id }: Json) => id)).toEqual([0, 1, 2]);
  expect(await late.operations()).toMatchObject([{ origin: 'imported', actor, revision: late.revision }]);
});

it('holds across a restart, records the gap once, and deletes when it is told to go on', async () => {
  const lost = await eventsOf('EventsLost');
  await stage.synclog.restart();
  expect([(await eventsOf('LogGapFound')).length, await eventsOf('EventsLost'), await deletes()]).toEqual([1, lost, 0]);

  expect(await recipes.run('Going on', 0)).toContain(`${shop.qualifiedName} may prune and delete again`);
  await set.approve();

  await Promise.all([shop.gone(dropped), doomed.gone(kept), doomed.gone(added), set.has('b', 'c', 'd')]);
  await eventually(async () =>
    expect([await conditionsOf(shop), await conditionsOf(paused)]).toEqual([[], ['Paused']]),
  );
  // The API server's audit log has the writes whose intents were lost.
  await checkRecord(stage.synclog, [], stage.user);
});

it('notices an empty database too, also if it first only observes', async () => {
  await shop.synced();
  await stage.synclog.stop();
  const before = await deletes();
  shop.revision = shop.repository.commit({ 'manifests.yaml': yaml(added) });
  await set.edit({ generators: [listOf('c', 'd')] });

  stage.databaseUrl = await freshDatabase();
  stage.synclog = await stage.launch({ args: ['--observe'] });
  await eventually(async () => (await paused.events('RevisionObserved')).length > 0);
  await eventually(async () => (await eventsOf('ApplicationSetObserved')).length > 0);
  await stage.synclog.stop();
  stage.synclog = await stage.launch();

  expect(await eventsOf('LogGapFound')).toMatchObject([{ data: { since: null } }]);
  await shop.condition('EventsLostWarning');
  await shop.reaches({ sync: { status: 'OutOfSync', revision: shop.revision } });
  await set.condition('DeletionHeld', `${set.name}-b`);
  await eventually(async () => (await paused.events('ApplicationPaused')).length === 1);
  const actors = (await allPages(stage.synclog, '/api/v1/operations')).map(({ actor }) => actor);
  expect([new Set(actors), await deletes()]).toEqual([new Set([`manager:synclog/${stage.namespace}`]), before]);

  expect(await shop.sync({ prune: true })).toMatchObject({ phase: 'Succeeded' });
  await shop.gone(kept);
  await checkRecord(stage.synclog, [], stage.user);
});
