import { expect, it } from '@jest/globals';
import type { Manifest } from '../../dev/kube-api.js';
import { argo, configMap, deployment, secret, service, widget, widgetDefinition, yaml } from '../support/manifests.js';
import { allPages } from '../support/record.js';
import { useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const stage = useStage({ args: ['--poll-interval', '4s'] });

it.concurrent("syncs plain manifests in kind order, and writes Argo CD's status", async () => {
  const app = await stage.application({ manifests: [deployment('web'), service('web'), configMap('web')] });

  const status = await app.reaches({
    sync: { status: 'Synced' },
    health: { status: 'Healthy' },
    operationState: { phase: 'Succeeded' },
  });

  expect(await app.story('NamespaceCreated', 'ApplySucceeded')).toEqual([
    `NamespaceCreated Namespace/${app.destination}`,
    'ApplySucceeded ConfigMap/web',
    'ApplySucceeded Service/web',
    'ApplySucceeded Deployment/web',
  ]);
  expect(status).toMatchObject({
    sync: { revision: app.revision, comparedTo: { source: { repoURL: app.repository.url } } },
    resources: ['ConfigMap', 'Service', 'Deployment'].map((kind) => ({
      kind,
      name: 'web',
      namespace: app.destination,
      status: 'Synced',
    })),
    operationState: { message: 'successfully synced (all tasks run)', operation: { initiatedBy: { automated: true } } },
    history: [{ id: 0, revision: app.revision }],
    sourceType: 'Directory',
    summary: { images: ['example.com/web:1'] },
  });
  const { annotations } = (await app.find(configMap('web'))).metadata;
  expect(annotations['argocd.argoproj.io/tracking-id']).toBe(`${app.name}:/ConfigMap:${app.destination}/web`);
  expect(annotations).toHaveProperty(['kubectl.kubernetes.io/last-applied-configuration']);
  const table = await stage.cluster.kubectl(['get', 'applications', '-n', stage.namespace, app.name]);
  expect(table).toMatch(/Synced\s+Healthy/);
});

it.concurrent('writes and dry-runs only what a commit changes, until a sync is asked for', async () => {
  const app = await stage.application({ manifests: [configMap('same'), configMap('edited')] });
  await app.synced();
  // Reads are left out: when other tests have filled the cluster, the watcher reads by name, in its own time.
  const requests = async () =>
    (await stage.cluster.auditEntries(app.destination)).filter(
      ({ user, verb, objectRef }) =>
        user.username === stage.user && verb !== 'get' && objectRef?.name && objectRef.resource !== 'applications',
    );
  const before = (await requests()).length;

  await app.push([configMap('same'), configMap('edited', { key: 'new' })]);
  const { operationState } = await app.synced();

  const made = (await requests()).slice(before);
  expect(new Set(made.map(({ objectRef }) => objectRef?.name))).toEqual(new Set(['edited']));
  expect(operationState.syncResult.resources).toMatchObject([{ message: 'configured' }, { message: 'unchanged' }]);
  const { id } = await app.sync();
  const checked = (await app.events('DryRunPassed')).filter(({ operation }) => operation === id);
  expect(checked.map(({ data }) => data.resource.name).sort()).toEqual(['edited', app.destination, 'same']);
});

it.concurrent('undoes an edit to an unchanged manifest with the next commit, though it does not heal', async () => {
  const app = await stage.application({ manifests: [configMap('same'), configMap('edited')], automated: {} });
  await app.synced();
  await stage.api.patch(app.at(configMap('same')), { metadata: { labels: { harmless: 'yes' } } });
  await eventually(async () => (await app.events('ResourceChanged')).length > 0);
  // The watcher holds this one back, as it follows the other so soon.
  await stage.api.patch(app.at(configMap('same')), { data: { key: 'by hand' } });

  await app.push([configMap('same'), configMap('edited', { key: 'new' })]);

  await app.synced();
  expect((await app.find(configMap('same'))).data).toEqual({ key: 'value' });
});

it.concurrent('records an edit that follows a change of health at once, and a flood of edits as few', async () => {
  const app = await stage.application({ manifests: [deployment('web'), configMap('marker')], automated: {} });
  await app.reaches({ health: { status: 'Healthy' }, operationState: { phase: 'Succeeded' } });
  const edit = (manifest: Manifest, count: number) =>
    stage.api.patch(app.at(manifest), { metadata: { labels: { count: `${count}` } } }, { fieldManager: 'dana' });
  const edits = async () =>
    (await app.events('ResourceChanged')).flatMap(({ data }) => (data.manager === 'dana' ? data.resource.name : []));

  await edit(deployment('web'), 0);
  await edit(configMap('marker'), 0);
  await eventually(async () => (await edits()).includes('marker'));
  const afterFirst = await edits();
  for (let count = 1; count <= 20; count++) await edit(deployment('web'), count);

  expect(afterFirst).toContain('web');
  expect((await edits()).length).toBeLessThan(6);
});

it.concurrent('finds a commit by polling, and prunes what it dropped', async () => {
  const app = await stage.application({ manifests: [configMap('kept'), configMap('dropped')] });
  await app.synced();

  app.revision = app.repository.commit({ 'manifests.yaml': yaml(configMap('kept', { key: 'new' })) });

  await app.synced();
  await app.gone(configMap('dropped'));
  expect((await app.find(configMap('kept'))).data).toEqual({ key: 'new' });
  expect(await app.operations()).toMatchObject([
    { phase: 'Succeeded' },
    { phase: 'Succeeded', changed: { configured: 1, pruned: 1 } },
  ]);
});

it.concurrent('starts no operation and no dry-run for a commit that changes no manifest', async () => {
  const app = await stage.application({ manifests: [configMap('web')] });
  await app.synced();
  const dryRuns = async () =>
    (await stage.writes()).filter(({ objectRef }) => objectRef?.namespace === app.destination).length;
  const before = await dryRuns();

  await app.push({ 'README.md': 'Hello' });

  await app.synced();
  expect(await app.operations()).toHaveLength(1);
  expect(await dryRuns()).toBe(before);
});

it.concurrent('heals a hand edit, and records who changed which field', async () => {
  const app = await stage.application({ manifests: [configMap('web'), configMap('other')] });
  await app.synced();

  await stage.api.patch(app.at(configMap('web')), { data: { key: 'edited' } }, { fieldManager: 'dana' });

  expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded', trigger: 'self-heal' });
  expect((await app.find(configMap('web'))).data).toEqual({ key: 'value' });
  expect(await app.events('ResourceChanged', 'DriftDetected')).toMatchObject([
    { type: 'ResourceChanged', data: { manager: 'dana' } },
    { type: 'DriftDetected', data: { manager: 'dana', fields: ['data.key'] } },
  ]);
  expect((await app.synced()).history).toHaveLength(1);
});

it.concurrent('shows drift, and leaves it alone without selfHeal', async () => {
  const app = await stage.application({ manifests: [configMap('web')], automated: {} });
  await app.synced();

  await stage.api.delete(app.at(configMap('web')));

  await app.reaches({ sync: { status: 'OutOfSync' }, health: { status: 'Missing' } });
  await app.refresh();
  expect(await app.operations()).toHaveLength(1);
});

it.concurrent('retries a bad commit with each try on record, and gives way to the fix', async () => {
  const retry = { limit: 100, backoff: { duration: '100ms', factor: 1 } };
  const app = await stage.application({ manifests: [configMap('web'), deployment('web', { replicas: -1 })], retry });
  await eventually(async () => (await app.events('RetryScheduled')).length >= 2);
  expect(await app.find(configMap('web'))).toBeUndefined();

  await app.push([configMap('web'), deployment('web')]);

  await app.synced();
  const [failed, fixed] = await app.operations();
  expect(failed).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/superseded by revision.*Deployment.*spec\.replicas/),
  });
  expect(fixed).toMatchObject({ phase: 'Succeeded', attempts: 1, revision: app.revision });
});

it.concurrent('stops after the last retry, and says so until something changes', async () => {
  const retry = { limit: 1, backoff: { duration: '100ms' } };
  const app = await stage.application({ manifests: [deployment('web', { replicas: -1 })], retry });

  expect(await app.condition('SyncError')).toMatch(/^Failed last sync attempt to .*\(retried 1 times\)\.$/);
  await app.refresh();
  expect(await app.operations()).toMatchObject([{ phase: 'Failed', attempts: 2 }]);
  await app.reaches({ operationState: { phase: 'Failed', retryCount: 1 } });
});

it.concurrent.each([
  ['Namespaced', []],
  ['Cluster', ['ServerSideApply=true']],
])('syncs a %s CRD and its resource on the first attempt', async (scope, options) => {
  const group = `${uniqueName('g')}.example.com`;
  const app = await stage.application({
    manifests: [widget(group, 'one'), widgetDefinition(group, { scope })],
    options,
  });

  expect(await app.operation(1)).toMatchObject({ phase: 'Succeeded', attempts: 1 });
  await app.refresh('hard');
  expect((await app.synced()).resources).toHaveLength(2);
});

it.concurrent('prunes nothing for a malformed file, and names it and its line', async () => {
  const app = await stage.application({ files: { 'a.yaml': yaml(configMap('a')), 'b.yaml': yaml(configMap('b')) } });
  await app.synced();

  await app.push({ 'a.yaml': null, 'b.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: [oops\n' });

  expect(await app.condition('ComparisonError')).toMatch(/b\.yaml.*\d/);
  await app.reaches({ sync: { status: 'Unknown' } });
  expect(await app.events('PruneStarted')).toEqual([]);

  await app.push({ 'b.yaml': yaml(configMap('b')) });
  expect((await app.synced()).conditions).toBeUndefined();
});

it.concurrent('refuses to prune everything unless allowEmpty says so', async () => {
  const app = await stage.application({ files: { 'a.yaml': yaml(configMap('a')), 'README.md': '' } });
  await app.synced();

  await app.push({ 'a.yaml': null });
  expect(await app.condition('SyncError')).toContain('auto-sync will wipe out all resources');
  expect(await app.find(configMap('a'))).toBeDefined();

  await app.patch({ spec: { syncPolicy: { automated: { allowEmpty: true } } } });
  await app.gone(configMap('a'));
});

it.concurrent(
  'runs a hand-written operation once each time that it is written, with the options of the spec',
  async () => {
    const app = await stage.application({ manifests: [configMap('web')], automated: null });
    const operation = { sync: {}, initiatedBy: { username: 'the-boss' } };

    for (const count of [1, 2]) {
      await app.patch({ operation }, { fieldManager: 'kubectl-patch' });
      await eventually(async () => (await app.get()).operation === undefined);
      expect((await app.get()).status.operationState.phase).toBe('Succeeded');
      expect(await app.operations()).toHaveLength(count);
    }
    expect((await app.operations())[0]).toMatchObject({ actor: 'manager:kubectl-patch', declaredBy: 'the-boss' });
  },
);

it.concurrent('changes nothing in a dry-run sync, and lists what it could not check', async () => {
  const app = await stage.application({ manifests: [configMap('web')], automated: null });

  const operation = await app.sync({ dryRun: true });

  expect(operation).toMatchObject({
    phase: 'Succeeded',
    message: expect.stringContaining(`ConfigMap ${app.destination}/web`),
  });
  expect(await stage.api.find({ apiVersion: 'v1', kind: 'Namespace', name: app.destination })).toBeUndefined();
  expect((await app.reaches({ operationState: { phase: 'Succeeded' } })).history).toBeUndefined();
});

it.concurrent('fails on a resource of another application under FailOnSharedResource, and warns', async () => {
  const first = await stage.application({ manifests: [configMap('shared')] });
  await first.synced();

  const second = await stage.application({
    manifests: [configMap('shared')],
    destination: first.destination,
    options: ['FailOnSharedResource=true'],
  });

  expect(await second.operation(1)).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('Shared resource found'),
  });
  expect(await second.condition('SharedResourceWarning')).toContain(first.name);
  expect(await second.events('ApplyStarted')).toEqual([]);
});

it.concurrent('names an option, a field and a hook type that it does not know', async () => {
  const manifests = [configMap('web'), configMap('odd', {}, argo({ hook: 'Presync' }))];
  const app = await stage.application({
    manifests,
    options: ['ServersideApply=true'],
    source: { directory: { recursive: true } },
  });

  expect(await app.condition('UnknownOptionWarning')).toMatch(
    /ServersideApply.*ConfigMap .*odd: unknown hook "Presync"/,
  );
  expect(await app.condition('UnsupportedFieldWarning')).toContain('spec.source.directory.recursive');
});

it.concurrent('keeps the values of Secrets out of the log and the status, valid or not', async () => {
  const value = uniqueName('hunter');
  const app = await stage.application({ manifests: [secret('login', { password: value })] });
  await app.synced();
  expect(atob((await app.find(secret('login', {}))).data.password)).toBe(value);

  await app.push([{ ...secret('login', { password: value }), data: { token: `${value}!` } }]);

  expect(await app.operation(2)).toMatchObject({ phase: 'Failed', message: expect.stringContaining('token') });
  const diff = await stage.synclog.http('GET', app.path('/diff'));
  const seen = JSON.stringify([await app.events(), await app.get(), diff.body, stage.synclog.output()]);
  expect(diff.status).toBe(200);
  for (const form of [value, btoa(value).replace(/=+$/, '')]) expect(seen).not.toContain(form);
});

it('appends nothing and writes nothing while it polls an idle system', async () => {
  const broken = await stage.application({ manifests: [], source: { targetRevision: 'no-such-branch' } });
  await broken.condition('ComparisonError');
  const activity = async () => [
    (await allPages(stage.synclog, '/api/v1/events')).length,
    (await stage.writes()).length,
  ];
  const polls = () => stage.git.requests.advertisements;
  const applications = (await stage.synclog.http('GET', '/api/v1/applications')).body.items.length;

  await eventually(async () => {
    const [before, target] = [await activity(), polls() + 2 * applications];
    await eventually(() => polls() >= target);
    expect(await activity()).toEqual(before);
  });
});
