import { beforeAll, describe, expect, it } from '@jest/globals';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { argo as annotated, configMap, deployment, namespace, secret, service, yaml } from '../support/manifests.js';
import { useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { ArgoApplication, realWrites, SKIP_RECONCILE, type Tracking } from './argo-cd.js';

const stage = useStage({ args: ['--take-over', '--poll-interval', '0'] });

function clusterRole(name: string): Manifest {
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
  return { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name }, rules };
}

function contentOf({ metadata: { labels, annotations }, data, spec }: Json): Json {
  return { labels, trackingId: annotations?.['argocd.argoproj.io/tracking-id'], data, spec };
}

// These come first and delete their Applications, since a change of method has every other one synced again.
describe.each<Tracking>(['label', 'annotation+label', 'annotation'])(
  'objects that Argo CD tracked by %s',
  (tracking) => {
    beforeAll(() => stage.configure({ 'application.resourceTrackingMethod': tracking }));

    it.concurrent.each([
      ['client-side', 'ServerSideApply=false'],
      ['server-side', 'ServerSideApply=true'],
    ])('and applied %s are Synced with no write, lose what Git drops, and can go back', async (_mode, option) => {
      const options = [option, 'PrunePropagationPolicy=background'];
      const role = clusterRole(uniqueName('reader'));
      const manifests = [
        configMap('web', { kept: 'a', dropped: 'b' }),
        secret('login', { kept: 'a', dropped: 'b' }),
        deployment('web', {}, { labels: { dropped: 'b' } }),
        service('web'),
        role,
      ];
      const argo = await ArgoApplication.synced(stage, { manifests, options, tracking });
      const { app } = argo;

      await app.refresh();
      expect((await app.synced()).conditions).toBeUndefined();
      expect(await app.events('OperationStarted')).toEqual([]);
      expect(await realWrites(stage, app.destination, role.metadata.name!)).toEqual([]);

      const later = [
        configMap('web', { kept: 'a' }),
        secret('login', { kept: 'a' }),
        deployment('web'),
        configMap('added', { a: '1', b: '2' }),
      ];
      await app.push(later);
      await app.synced();
      expect((await app.find(later[0])).data).toEqual({ kept: 'a' });
      expect((await app.find(later[1])).data).toEqual({ kept: btoa('a') });
      expect((await app.find(later[2])).metadata.labels ?? {}).not.toHaveProperty('dropped');
      await Promise.all([app.gone(service('web')), app.gone(role)]);

      await app.delete();
      const contents = async () => (await Promise.all(later.map((manifest) => app.find(manifest)))).map(contentOf);
      const before = await contents();
      argo.commit(later);
      await argo.apply();
      expect(await contents()).toEqual(before);
      argo.commit([configMap('added', { a: '1' })]);
      await argo.apply();
      expect((await app.find(configMap('added'))).data).toEqual({ a: '1' });
    });
  },
);

it.concurrent("imports Argo CD's history, marked as such, and can roll back to it", async () => {
  const argo = new ArgoApplication(stage, { manifests: [configMap('web', { key: 'first' })], automated: null });
  const { app } = argo;
  const first = app.revision;
  await argo.apply();
  argo.commit([configMap('web', { key: 'second' })]);
  await argo.apply();
  await argo.create();

  await app.refresh();

  await app.operation(2);
  expect(await stage.synclog.json(['history', app.name])).toMatchObject(
    [app.revision, first].map((revision) => ({ revision, phase: 'Succeeded', origin: 'imported', actor: 'argo-cd' })),
  );
  expect(await stage.synclog.cli(['app', 'rollback', app.name, '0'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Succeeded'),
  });
  expect((await app.find(configMap('web'))).data).toEqual({ key: 'first' });
  await app.reaches({ history: [{ id: 0 }, { id: 1 }, { id: 2, revision: first }] });
});

it.concurrent('passes over a history entry whose time no database can hold', async () => {
  const { application, manifest } = stage.draft({ manifests: [configMap('web')], automated: null });
  const deployedAt = '2026-01-01T00:00:00Z';
  const history = [
    { id: 0, revision: 'forged', deployStartedAt: '0000-01-01T00:00:00Z', deployedAt },
    { id: 1, revision: 'real', deployedAt },
  ];

  await stage.api.create({ ...manifest, status: { history } });

  await application.operation(1);
  expect(await application.operations()).toMatchObject([{ revision: 'real' }]);
});

it.concurrent('prunes what Argo CD listed and still bears its mark, and nothing else', async () => {
  const [kept, left, adopted, unlisted] = ['kept', 'left', 'adopted', 'unlisted'].map((name) => configMap(name));
  const argo = new ArgoApplication(stage, { manifests: [kept, left, adopted, unlisted], automated: null });
  const { app } = argo;
  await argo.apply();
  argo.commit([kept]);
  await stage.api.patch(app.at(adopted), {
    metadata: annotated({ 'tracking-id': `other:/ConfigMap:${app.destination}/adopted` }),
  });
  await argo.create({ resources: [kept, left, adopted].map((manifest) => argo.listed(manifest)) });

  expect(await app.sync({ prune: true })).toMatchObject({ phase: 'Succeeded' });

  expect(await app.story('PruneStarted')).toEqual(['PruneStarted ConfigMap/left']);
});

it.concurrent('leaves the drift that Argo CD left, where selfHeal is off', async () => {
  const source = { directory: { recurse: false, include: '*.yaml' } };
  const argo = new ArgoApplication(stage, { manifests: [configMap('web')], automated: {}, source });
  await argo.apply();
  await stage.api.patch(argo.app.at(configMap('web')), { data: { key: 'hotfix' } });
  await argo.create();

  await argo.app.refresh();

  expect((await argo.app.get()).status.sync.status).toBe('OutOfSync');
  expect(await realWrites(stage, argo.app.destination)).toEqual([]);
});

it.concurrent('syncs the commit that Argo CD had not got to', async () => {
  const argo = new ArgoApplication(stage, { manifests: [configMap('web')], automated: {} });
  await argo.apply();
  argo.commit([configMap('web', { key: 'new' })]);
  await argo.create();

  expect(await argo.app.operation(2)).toMatchObject({
    origin: 'synclog',
    phase: 'Succeeded',
    revision: argo.app.revision,
  });
});

it.concurrent.each(['Succeeded', 'Failed'])(
  'moves no namespace metadata after a sync that %s, and removes a key that is dropped later',
  async (phase) => {
    const managedNamespaceMetadata = {
      labels: { kept: 'a', dropped: 'b', shared: 'c' },
      annotations: { dropped: 'd' },
    };
    const argo = new ArgoApplication(stage, {
      manifests: [configMap('web')],
      syncPolicy: { managedNamespaceMetadata },
    });
    const { app } = argo;
    await argo.apply();
    await stage.api.apply(namespace(app.destination, { labels: { shared: 'c' } }), { fieldManager: 'platform' });
    argo.endOperation(phase);
    await argo.create();
    await app.refresh();
    await app.synced();
    expect(await app.events('OperationStarted')).toEqual([]);

    await argo.changeNamespaceMetadata({ labels: { kept: 'a' } });

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded' });
    const { labels, annotations } = (await stage.api.get(namespace(app.destination))).metadata;
    expect(labels).toEqual({ 'kubernetes.io/metadata.name': app.destination, kept: 'a', shared: 'c' });
    expect(annotations).not.toHaveProperty('dropped');
  },
);

it.concurrent('drives an Application that carries skip-reconcile', async () => {
  const app = await stage.application({
    manifests: [configMap('web')],
    metadata: { annotations: { [SKIP_RECONCILE]: 'true' } },
  });

  await app.synced();
});

it.concurrent('never writes the spec or the labels of an Application that a generator keeps rewriting', async () => {
  const fieldManager = 'argocd-applicationset-controller';
  const owner = await stage.api.create(configMap(uniqueName('set'), {}, { namespace: stage.namespace }));
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'ConfigMap', name: owner.metadata.name, uid: owner.metadata.uid, controller: true },
  ];
  const metadata = {
    ownerReferences,
    labels: { generated: 'yes' },
    finalizers: ['resources-finalizer.argocd.argoproj.io/background'],
  };
  const files = { 'blue/web.yaml': yaml(configMap('blue')), 'green/web.yaml': yaml(configMap('green')) };
  const { application: app, manifest } = stage.draft({
    files,
    metadata,
    source: { path: 'blue', directory: { jsonnet: {} } },
  });
  const emptyStatus = {
    health: {},
    summary: {},
    sync: { status: '', comparedTo: { destination: {}, source: { repoURL: '' } } },
  };
  await stage.api.create({ ...manifest, status: emptyStatus }, { fieldManager });
  // As that controller does: it reads the object, and writes all of it back with the template's spec.
  const rewrite = () =>
    eventually(async () => {
      const path = `/apis/argoproj.io/v1alpha1/namespaces/${stage.namespace}/applications/${app.name}?fieldManager=${fieldManager}`;
      return (await stage.api.request('PUT', path, { ...(await app.get()), spec: manifest.spec })).status === 200;
    });
  const whileRewriting = (made: string) =>
    eventually(async () => {
      await rewrite();
      expect((await app.get()).status).toMatchObject({ sync: { status: 'Synced' }, resources: [{ name: made }] });
    });

  await whileRewriting('blue');
  manifest.spec.source.path = 'green';
  await whileRewriting('green');

  const live = await app.get();
  const ours = live.metadata.managedFields.filter(({ manager }: Json) => manager !== fieldManager);
  expect(ours.map(({ fieldsV1 }: Json) => Object.keys(fieldsV1))).toEqual([['f:status']]);
  expect(live.status.conditions).toBeUndefined();
  expect((await app.events('ApplicationObserved')).map(({ actor }) => actor)).toEqual(
    Array(2).fill(`manager:${fieldManager}`),
  );
  await app.delete();
  expect(await app.find(configMap('green'))).toBeUndefined();
});
