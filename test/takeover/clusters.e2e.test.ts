import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { type ControlPlane, startControlPlane } from '../../dev/control-plane.js';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { configMap, secret } from '../support/manifests.js';
import { type ApplicationOptions, IN_CLUSTER, Stage, type TestApplication } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { ArgoApplication, SKIP_RECONCILE } from './argo-cd.js';

const RBAC = 'rbac.authorization.k8s.io';
const stage = new Stage();
/** The second cluster runs no garbage collector, which a foreground delete would wait for. */
const IN_BACKGROUND = ['PrunePropagationPolicy=background'];
let remote: ControlPlane;
let token: string;

beforeAll(async () => {
  [remote] = await Promise.all([startControlPlane({ controllers: false }), stage.prepare()]);
  // The same user as at home, so that its writes are checked against the log on both clusters.
  token = await account(await remote.api.createNamespace(stage.namespace), 'ClusterRoleBinding');
  await register();
  await stage.launch({ args: ['--poll-interval', '0'] });
});
afterAll(() => stage.finish([remote]).finally(() => remote.stop()));

async function account(namespace: string, binding: 'RoleBinding' | 'ClusterRoleBinding'): Promise<string> {
  await remote.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'synclog' } });
  await remote.api.create({
    apiVersion: `${RBAC}/v1`,
    kind: binding,
    metadata: { namespace, name: namespace },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', namespace, name: 'synclog' }],
  });
  return remote.api.serviceAccountToken(namespace, 'synclog');
}

function register({ bearerToken = token, annotations, ...keys }: Json = {}): Promise<Manifest> {
  const config = JSON.stringify({ bearerToken, tlsClientConfig: { caData: btoa(remote.ca) } });
  const metadata = { namespace: stage.namespace, labels: { 'argocd.argoproj.io/secret-type': 'cluster' }, annotations };
  return stage.api.apply(
    secret('remote', { name: 'remote', server: remote.server, config, namespaces: '', ...keys }, metadata),
  );
}

function remoteApplication(options: ApplicationOptions, address: Json = { name: 'remote' }) {
  const { destination = uniqueName('ns') } = options;
  const spec = { destination: { ...address, namespace: destination } };
  return stage.application({ ...options, destination, spec, options: IN_BACKGROUND });
}

const there = (app: TestApplication, name: string) => remote.api.find(app.at(configMap(name)));

async function retire(...apps: TestApplication[]) {
  await Promise.all(apps.map((app) => app.delete()));
}

it.concurrent.each(['server', 'name'])('syncs, heals and prunes on a cluster that is given by its %s', async (key) => {
  const address = key === 'name' ? { name: 'remote' } : { server: `${remote.server}/` };
  const app = await remoteApplication({ manifests: [configMap('web'), configMap('old')] }, address);
  await app.synced();
  expect(await app.find(configMap('web'))).toBeUndefined();

  await remote.api.patch(app.at(configMap('web')), { data: { key: 'edited' } });
  expect(await app.operation(2)).toMatchObject({ trigger: 'self-heal', phase: 'Succeeded', cluster: remote.server });
  await app.push([configMap('web')]);

  await app.synced();
  expect([await there(app, 'web'), await there(app, 'old')]).toMatchObject([{ data: { key: 'value' } }, undefined]);
  await retire(app);
});

it.concurrent('deletes in neither cluster for the inventory of the other, when the destination changes', async () => {
  const metadata = { finalizers: ['resources-finalizer.argocd.argoproj.io/background'] };
  const app = await stage.application({ manifests: [configMap('web'), configMap('twin')], metadata });
  await app.synced();
  await remote.api.createNamespace(app.destination);
  const { annotations } = (await app.find(configMap('twin'))).metadata;
  await remote.api.create(configMap('twin', {}, { namespace: app.destination, annotations }));

  app.repository.git('switch', '--create', 'moved');
  app.revision = app.repository.commit({ 'manifests.yaml': JSON.stringify(configMap('web')) });
  app.repository.git('switch', 'main');
  await app.patch({ spec: { source: { targetRevision: 'moved' }, destination: { server: remote.server } } });
  await app.synced();
  await app.delete();

  expect(await app.story('PruneStarted')).toEqual(['PruneStarted ConfigMap/web']);
  expect([await there(app, 'web'), await there(app, 'twin')]).toMatchObject([undefined, {}]);
  expect([await app.find(configMap('web')), await app.find(configMap('twin'))]).toMatchObject([{}, {}]);
});

it.concurrent("takes another controller's inventory to be of the cluster that its status names", async () => {
  const argo = new ArgoApplication(stage, { manifests: [configMap('web'), configMap('twin')] });
  await argo.apply();
  argo.commit([configMap('web')]);
  const sync = { status: 'Synced', comparedTo: { destination: { name: 'remote' } } };
  await argo.create({ sync, resources: [argo.listed(configMap('twin'))] }, 'backup-restorer');

  await argo.app.refresh();

  await argo.app.synced();
  expect(await argo.app.find(configMap('twin'))).toBeDefined();
});

it.concurrent('without a flag, leaves alone an Application whose status Argo CD wrote', async () => {
  const { app } = await ArgoApplication.synced(stage, { manifests: [configMap('web')] });

  await eventually(() =>
    expect(stage.synclog.output()).toContain(`Leaving Application ${app.qualifiedName} alone: Argo CD`),
  );

  expect(await app.events()).toEqual([]);
});

it('follows its Secret without a restart: missing, refused, renewed and told to skip', async () => {
  const app = await remoteApplication({ manifests: [configMap('web')] });
  await app.synced();

  await stage.api.delete(await register());
  expect(await app.condition('InvalidSpecError')).toContain('No cluster Secret has the name "remote"');
  await register({ bearerToken: 'no-longer-valid' });
  await app.push([configMap('web', { key: 'new' })]);
  expect(await app.condition('ComparisonError')).toMatch(/credentials|401|Unauthorized/);
  await register();

  expect((await app.synced()).conditions).toBeUndefined();
  expect((await there(app, 'web')).data).toEqual({ key: 'new' });
  expect(JSON.stringify([await app.events(), stage.synclog.output()])).not.toMatch(
    new RegExp(`no-longer-valid|${token}`),
  );

  await register({ annotations: { [SKIP_RECONCILE]: 'true' } });
  await eventually(async () => expect((await app.events('ApplicationObserved')).at(-1).data.control).toBe('released'));
  await retire(app);
});

it('works with the rights of one namespace on a cluster that is limited to it, and refuses the rest', async () => {
  const destination = await remote.api.createNamespace(uniqueName('team'));
  await register({ namespaces: destination, bearerToken: await account(destination, 'RoleBinding') });
  const options = { destination, createNamespace: false };
  const inside = await remoteApplication({ ...options, manifests: [configMap('web')] });
  const role = { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: 'wide' } };
  const outside = await remoteApplication({
    ...options,
    manifests: [configMap('far', {}, { namespace: 'default' }), role],
  });

  await inside.synced();
  await remote.api.delete(inside.at(configMap('web')));

  await eventually(async () => expect(await there(inside, 'web')).toBeDefined());
  expect(await outside.operation(1)).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/far.*wide|wide.*far/),
  });
  expect(await outside.events('ApplyStarted')).toEqual([]);
  await retire(inside, outside);
});

it('delays only the applications of an unreachable cluster, prunes nothing, and catches up', async () => {
  await register();
  const far = await remoteApplication({ manifests: [configMap('web'), configMap('old')] });
  await far.synced();

  await remote.stopApiServer();
  try {
    await far.push([configMap('web')]);
    expect(await far.condition('ComparisonError')).toContain(remote.server);
    await far.reaches({ sync: { status: 'Unknown' } });
    const near = await remoteApplication({ manifests: [configMap('web')] }, { server: IN_CLUSTER });
    await near.synced();
    expect(await far.events('PruneStarted')).toEqual([]);
  } finally {
    await remote.startApiServer();
  }

  expect((await far.synced()).conditions).toBeUndefined();
  expect(await there(far, 'old')).toBeUndefined();
});
