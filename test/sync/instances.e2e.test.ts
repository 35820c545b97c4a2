import { afterAll, beforeAll, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { argo, configMap } from '../support/manifests.js';
import { allPages } from '../support/record.js';
import { Stage, type TestApplication } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const [a, b] = [new Stage(), new Stage()];
const team = uniqueName('team');
let apps: Record<'inA' | 'inB' | 'inTeam', TestApplication>;

beforeAll(async () => {
  await Promise.all([a.prepare({ embedded: true }), b.prepare()]);
  await a.api.createNamespace(team);
  await Promise.all([a.launch(), b.launch({ args: ['--application-namespaces', `${team}*`] })]);
  const shop = { name: 'shop', manifests: [configMap('kept'), configMap('dropped')] };
  apps = {
    inA: await a.application(shop),
    inB: await b.application(shop),
    inTeam: await b.application({ ...shop, namespace: team }),
  };
});
afterAll(() => Promise.all([a.finish(), b.finish()]));

it('gives an application in a watched namespace the condition that its project does not allow it, until that does', async () => {
  expect(await apps.inTeam.condition('InvalidSpecError')).toContain('not permitted to use project');

  await b.api.patch(
    { ...apps.inB.address, kind: 'AppProject', name: 'default' },
    { spec: { sourceNamespaces: [team] } },
  );

  for (const app of Object.values(apps)) expect((await app.synced()).conditions).toBeUndefined();
  const { annotations } = (await apps.inTeam.find(configMap('kept'))).metadata;
  expect(annotations['argocd.argoproj.io/tracking-id']).toMatch(new RegExp(`^${team}_shop:`));
});

it('has each instance prune only its own', async () => {
  await apps.inA.push([configMap('kept')]);

  await apps.inA.gone(configMap('dropped'));
  for (const other of [apps.inB, apps.inTeam]) expect(await other.find(configMap('dropped'))).toBeDefined();
});

it('shows, counts and touches only its own in every command and route', async () => {
  for (const [stage, own] of [
    [a, [apps.inA]],
    [b, [apps.inB, apps.inTeam]],
  ] as const) {
    const { synclog } = stage;
    const foreign = Object.values(apps).filter((app) => !own.includes(app));
    const listed: Json[] = await synclog.json(['app', 'list']);
    expect(listed.map(({ metadata }) => metadata.namespace).sort()).toEqual(
      own.map(({ address }) => address.namespace).sort(),
    );

    const everything = JSON.stringify([
      await allPages(synclog, '/api/v1/events'),
      await synclog.json(['history']),
      await synclog.json(['stats']),
      (await synclog.http('GET', '/metrics')).body,
      (await stage.writes()).map(({ requestURI }) => requestURI),
    ]);
    for (const app of foreign) {
      for (const name of [app.address.namespace, app.destination]) expect(everything).not.toContain(name);
      for (const [method, suffix] of [
        ['GET', ''],
        ['POST', '/sync'],
        ['DELETE', '/operation'],
      ] as const) {
        expect((await synclog.http(method, app.path(suffix), method === 'POST' ? {} : undefined)).status).toBe(404);
      }
    }
  }
});

it('streams only its own', async () => {
  const response = await fetch(`${a.synclog.url}/api/v1/stream/applications`, {
    headers: { authorization: `Bearer ${a.synclog.token}` },
  });
  for (const app of [apps.inB, apps.inTeam, apps.inA]) {
    await app.push([configMap('kept', { key: 'streamed' })]);
    await app.synced();
  }

  let text = '';
  for await (const chunk of response.body!.pipeThrough(new TextDecoderStream()))
    if ((text += chunk).includes(apps.inA.revision)) break;

  for (const name of [b.namespace, team]) expect(text).not.toContain(name);
});

it('runs an app of apps with a child in another watched namespace, and prunes the child with its resources', async () => {
  const { application: child, manifest } = b.draft({
    namespace: team,
    manifests: [configMap('web')],
    metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io'], ...argo({ 'sync-wave': '1' }) },
  });
  const parent = await b.application({ manifests: [manifest, configMap('kept')] });
  await eventually(() => child.synced());
  await child.refresh();
  await parent.refresh('hard');
  await parent.reaches({ sync: { status: 'Synced' }, health: { status: 'Healthy' } });
  expect(await parent.operations()).toHaveLength(1);

  await parent.push([configMap('kept')]);

  await child.gone(configMap('web'));
  await parent.synced();
});

it("leaves an Application of Argo CD's alone, and says so", async () => {
  const { application, manifest } = a.draft({ manifests: [configMap('web')] });
  await a.api.create(
    { ...manifest, status: { sync: { status: 'OutOfSync' } } },
    { fieldManager: 'argocd-application-controller' },
  );

  await eventually(() => a.synclog.output().includes(`Leaving Application ${application.qualifiedName} alone`));

  expect((await application.get()).status).toEqual({ sync: { status: 'OutOfSync' } });
  expect(JSON.stringify(await allPages(a.synclog, '/api/v1/events'))).not.toContain(application.name);
});
