import { describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { argo, configMap, deployment, job, secret, service, widget, widgetDefinition } from '../support/manifests.js';
import { useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const stage = useStage();
const MODES: [string, string[]][] = [
  ['client-side', []],
  ['server-side', ['ServerSideApply=true']],
];

describe.each(MODES)('%s apply', (_mode, options) => {
  it.concurrent(
    "removes what Git drops, a Secret's keys and hand-edited ones too, and keeps what others added",
    async () => {
      const app = await stage.application({
        manifests: [configMap('web', { a: '1', b: '2' }), secret('login', { a: '1', b: '2' })],
        options,
        automated: {},
      });
      await app.synced();
      await stage.api.patch(app.at(configMap('web')), { data: { b: 'edited', theirs: '3' } }, { fieldManager: 'dana' });

      await app.push([configMap('web', { a: '1' }), secret('login', { a: '1' })]);

      await app.synced();
      expect((await app.find(configMap('web'))).data).toEqual({ a: '1', theirs: '3' });
      expect((await app.find(secret('login', {}))).data).toEqual({ a: btoa('1') });
    },
  );

  it.concurrent("heals a Service's edited port", async () => {
    const app = await stage.application({ manifests: [service('web', 80)], options });
    await app.synced();

    await stage.api.patch(app.at(service('web')), [{ op: 'replace', path: '/spec/ports/0/port', value: 81 }], {
      type: 'json',
      fieldManager: 'dana',
    });

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded' });
    expect((await app.find(service('web'))).spec.ports).toMatchObject([{ port: 80 }]);
  });

  it.concurrent('names an immutable field in one line, and gets past it with Force', async () => {
    const task = (image: string, metadata: Json = {}) => job({ name: 'task', ...metadata }, { image, suspend: true });
    const app = await stage.application({ manifests: [task('one')], options });
    await app.synced();

    await app.push([task('two')]);
    const { message } = await app.operation(2);
    expect(message).toMatch(/Job .*task: .*spec\.template.*immutable.*permanent/);
    expect(message.length).toBeLessThan(400);

    await app.push([task('two', argo({ 'sync-options': 'Force=true' }))]);
    await app.synced();
    expect((await app.find(task(''))).spec.template.spec.containers[0].image).toBe('two');
  });

  it.concurrent('deletes nothing by force for a manifest that could not be created', async () => {
    const forced = argo({ 'sync-options': 'Force=true' });
    const app = await stage.application({ manifests: [deployment('web', {}, forced)], options });
    await app.synced();

    await app.push([deployment('web', { replicas: -1 }, forced)]);

    expect(await app.operation(2)).toMatchObject({ phase: 'Failed' });
    expect(await app.events('PruneStarted')).toEqual([]);
  });

  it.concurrent('ignores differences by pointer, jq and manager, and respects them in a sync', async () => {
    const ignoreDifferences = [
      { group: 'apps', kind: 'Deployment', jsonPointers: ['/spec/replicas'] },
      { kind: 'ConfigMap', name: 'by-jq', jqPathExpressions: ['.data.key'] },
      { kind: 'ConfigMap', name: 'by-manager', managedFieldsManagers: ['operator'] },
    ];
    const maps = [configMap('by-jq'), configMap('by-manager')];
    const app = await stage.application({
      manifests: [deployment('web'), ...maps],
      options: [...options, 'RespectIgnoreDifferences=true'],
      spec: { ignoreDifferences },
    });
    await app.synced();
    await stage.api.patch(app.at(deployment('web')), { spec: { replicas: 2 } });
    for (const map of maps)
      await stage.api.patch(app.at(map), { data: { key: 'theirs' } }, { fieldManager: 'operator' });
    await app.refresh('hard');
    await app.synced();
    expect(await app.operations()).toHaveLength(1);

    await app.push([deployment('web', { image: 'example.com/web:2' }), ...maps]);

    await app.synced();
    expect((await app.find(deployment('web'))).spec).toMatchObject({
      replicas: 2,
      template: { spec: { containers: [{ image: 'example.com/web:2' }] } },
    });
    for (const map of maps) expect((await app.find(map)).data.key).toBe('theirs');
  });

  it.concurrent(
    'compares and syncs in place a custom resource whose managedFields name a version that is gone',
    async () => {
      const group = `${uniqueName('g')}.example.com`;
      const destination = await stage.api.createNamespace(uniqueName('ns'));
      await stage.api.apply(widgetDefinition(group, { versions: ['v1alpha1', 'v1'] }));
      const old = {
        ...widget(group, 'legacy', { size: 1 }, { namespace: destination }),
        apiVersion: `${group}/v1alpha1`,
      };
      const { metadata } = await eventually(() => stage.api.apply(old, { fieldManager: 'argocd-controller' }));
      await stage.api.apply(widgetDefinition(group));

      const app = await stage.application({ manifests: [widget(group, 'legacy', { size: 2 })], destination, options });

      await app.synced();
      expect(await app.find(widget(group, 'legacy'))).toMatchObject({
        metadata: { uid: metadata.uid },
        spec: { size: 2 },
      });
    },
  );
});

it.concurrent(
  'lets one resource opt out of server-side apply, and drops a key just after a switch of mode',
  async () => {
    const optsOut = configMap('opts-out', {}, argo({ 'sync-options': 'ServerSideApply=false' }));
    const app = await stage.application({ manifests: [configMap('web', { a: '1', b: '2', c: '3' })] });
    await app.synced();
    const switchTo = (...more: string[]) =>
      app.patch({ spec: { syncPolicy: { syncOptions: ['CreateNamespace=true', ...more] } } });

    await switchTo('ServerSideApply=true');
    await app.push([configMap('web', { a: '1', b: '2' }), optsOut]);
    await app.synced();
    expect((await app.find(configMap('web'))).data).toEqual({ a: '1', b: '2' });
    expect((await app.events('ApplyStarted')).find(({ data }) => data.resource.name === 'opts-out').data.method).toBe(
      'ClientSideApply',
    );

    await switchTo();
    await app.push([configMap('web', { a: '1' }), optsOut]);
    await app.synced();
    expect((await app.find(configMap('web'))).data).toEqual({ a: '1' });
  },
);

it.concurrent('syncs an object too large for last-applied, and records how', async () => {
  const app = await stage.application({ manifests: [configMap('large', { key: 'x'.repeat(300_000) })] });

  await app.synced();
  expect(await app.events('ApplyStarted')).toMatchObject([
    { data: { method: 'ServerSideApply', note: expect.stringContaining('last-applied') } },
  ]);
});

it.concurrent('names the key of a label of the wrong type, and still shows the state of the others', async () => {
  const app = await stage.application({ manifests: [configMap('good'), configMap('bad')] });
  await app.synced();

  await app.push([configMap('good'), configMap('bad', {}, { labels: { version: 2 } })]);

  expect(await app.operation(2)).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/ConfigMap .*bad: .*version/),
  });
  await app.reaches({
    resources: [
      { name: 'bad', status: 'OutOfSync' },
      { name: 'good', status: 'Synced' },
    ],
  });
});

it.concurrent('refuses an unknown field unless Validate=false', async () => {
  const app = await stage.application({ manifests: [{ ...configMap('web'), colour: 'blue' }], automated: null });

  expect(await app.sync()).toMatchObject({ phase: 'Failed', message: expect.stringContaining('colour') });
  expect(await app.sync({ syncOptions: { items: ['CreateNamespace=true', 'Validate=false'] } })).toMatchObject({
    phase: 'Succeeded',
  });
});

it.concurrent('runs a Job again on every sync with Replace and Force, and replaces with Replace alone', async () => {
  const task = job({ name: 'task', ...argo({ 'sync-options': 'Replace=true,Force=true' }) }, { suspend: true });
  const app = await stage.application({
    manifests: [task, configMap('web', { a: '1' }, argo({ 'sync-options': 'Replace=true' }))],
  });
  await app.synced();
  const { metadata } = await app.find(task);
  await stage.api.patch(app.at(configMap('web')), { data: { theirs: '2' } });

  expect(await app.sync()).toMatchObject({ phase: 'Succeeded' });

  expect((await app.find(task)).metadata.uid).not.toBe(metadata.uid);
  expect((await app.find(configMap('web'))).data).toEqual({ a: '1' });
  await app.synced();
});

it.concurrent('leaves unchanged resources out of the sync under ApplyOutOfSyncOnly', async () => {
  const app = await stage.application({
    manifests: [configMap('a'), configMap('b')],
    options: ['ApplyOutOfSyncOnly=true'],
  });
  await app.synced();

  await app.push([configMap('a'), configMap('b', { key: 'new' })]);

  expect((await app.synced()).operationState.syncResult.resources).toMatchObject([
    { name: 'b', message: 'configured' },
  ]);
});

it.concurrent('dry-runs an unknown kind only at its own turn under SkipDryRunOnMissingResource', async () => {
  const group = `${uniqueName('g')}.example.com`;
  const later = widget(
    group,
    'one',
    {},
    argo({ 'sync-wave': '1', 'sync-options': 'SkipDryRunOnMissingResource=true' }),
  );
  const gate = configMap('gate', {}, { ...argo({ 'sync-options': 'Prune=confirm' }) });
  const app = await stage.application({ manifests: [gate, configMap('kept')] });
  await app.synced();
  await app.push([later, configMap('kept')]);
  await app.reaches({ operationState: { message: expect.stringContaining('confirmation') } });

  await stage.api.apply(widgetDefinition(group));
  await app.annotate({ 'argocd.argoproj.io/deletion-approved': new Date().toISOString() });

  await app.synced();
  expect(await app.events('DryRunDeferred')).toContainEqual(
    expect.objectContaining({ data: expect.objectContaining({ until: 'OwnApply' }) }),
  );
});

it.concurrent('stays Synced, with a warning, when a policy that came later would refuse the manifest', async () => {
  const app = await stage.application({ manifests: [configMap('web')] });
  await app.synced();
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name: app.name };
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['configmaps'] }];
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': app.destination } };
  const validations = [{ expression: 'false', message: 'frozen' }];
  await stage.api.create({
    apiVersion,
    kind: 'ValidatingAdmissionPolicy',
    metadata,
    spec: { matchConstraints: { resourceRules, namespaceSelector }, validations },
  });
  await stage.api.create({
    apiVersion,
    kind: 'ValidatingAdmissionPolicyBinding',
    metadata,
    spec: { policyName: app.name, validationActions: ['Deny'] },
  });

  await eventually(async () => {
    await app.refresh('hard');
    expect((await app.synced()).conditions).toMatchObject([
      { type: 'AdmissionWarning', message: expect.stringContaining('frozen') },
    ]);
  });
});

it.concurrent('does nothing under skip-reconcile, and catches up afterwards', async () => {
  const app = await stage.application({ manifests: [configMap('web')] });
  await app.synced();
  await app.annotate({ 'argocd.argoproj.io/skip-reconcile': 'true' });
  await eventually(async () => (await app.events('ApplicationObserved')).at(-1).data.control === 'released');

  await app.push([configMap('web', { key: 'new' })]);
  expect((await stage.synclog.http('POST', app.path('/sync'), {})).status).toBeGreaterThanOrEqual(400);
  expect(await app.operations()).toHaveLength(1);

  await app.annotate({ 'argocd.argoproj.io/skip-reconcile': null });
  await app.synced();
});
