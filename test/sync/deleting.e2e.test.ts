import { describe, expect, it } from '@jest/globals';
import { argo, configMap, deployment, namespace, widgetDefinition } from '../support/manifests.js';
import { useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const stage = useStage();
const CASCADE = { finalizers: ['resources-finalizer.argocd.argoproj.io'] };
const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const kept = configMap('kept');

describe('pruning', () => {
  it.concurrent('waits to be asked for when automated sync does not prune', async () => {
    const app = await stage.application({ manifests: [kept, configMap('old')], automated: { selfHeal: true } });
    await app.synced();

    await app.push([kept]);

    await app.reaches({
      sync: { status: 'OutOfSync' },
      resources: [{ name: 'kept' }, { name: 'old', requiresPruning: true }],
    });
    await app.sync();
    await app.reaches({
      operationState: {
        syncResult: { resources: [{ status: 'PruneSkipped', message: 'ignored (requires pruning)' }, {}] },
      },
    });
    await app.sync({ prune: true, dryRun: true });
    expect(await app.find(configMap('old'))).toBeDefined();
    await app.sync({ prune: true });
    await app.gone(configMap('old'));
    await app.synced();
  });

  it.concurrent('spares Prune=false without syncing again and again, and IgnoreExtraneous does not count', async () => {
    const spared = configMap('spared', {}, argo({ 'sync-options': 'Prune=false' }));
    const app = await stage.application({ manifests: [kept, spared] });
    await app.synced();

    await app.push([kept]);
    await app.reaches({ sync: { status: 'OutOfSync', revision: app.revision } });
    await stage.api.patch(app.at(spared), { metadata: argo({ 'compare-options': 'IgnoreExtraneous' }) });

    await app.synced();
    expect(await app.operations()).toHaveLength(1);
    expect(await app.find(spared)).toBeDefined();
  });

  it.concurrent(
    'never deletes a marked object outside the inventory, or one that another application has taken',
    async () => {
      const app = await stage.application({ manifests: [kept, configMap('moved')], automated: null });
      await app.sync();
      const mark = (owner: string, name: string) => ({
        annotations: { [TRACKING_ID]: `${owner}:/ConfigMap:${app.destination}/${name}` },
      });
      await stage.api.create(configMap('stranger', {}, { namespace: app.destination, ...mark(app.name, 'stranger') }));
      await stage.api.patch(app.at(configMap('moved')), { metadata: mark('another', 'moved') });

      await app.push([kept]);
      await app.sync({ prune: true });

      await app.synced();
      expect(await app.events('PruneStarted')).toEqual([]);
    },
  );

  it.concurrent('keeps a CRD, and a Namespace that another application or this one still uses', async () => {
    const [theirs, ours, empty] = [uniqueName('ns'), uniqueName('ns'), uniqueName('ns')];
    const definition = widgetDefinition(`${uniqueName('g')}.example.com`);
    const inOurs = configMap('inside', {}, { namespace: ours });
    const app = await stage.application({
      manifests: [definition, ...[theirs, ours, empty].map((name) => namespace(name)), inOurs],
    });
    await app.synced();
    await (await stage.application({ manifests: [kept], destination: theirs, createNamespace: false })).synced();

    await app.push([inOurs]);

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded' });
    expect(await app.story('PruneStarted')).toEqual([`PruneStarted Namespace/${empty}`]);
  });

  it.concurrent('keeps a Namespace that holds a resource with Prune=false, in a selective sync too', async () => {
    const name = uniqueName('ns');
    const precious = configMap('precious', {}, { namespace: name, ...argo({ 'sync-options': 'Prune=false' }) });
    const app = await stage.application({ manifests: [kept, namespace(name), precious] });
    await app.synced();

    await app.push([kept]);
    await app.reaches({ sync: { status: 'OutOfSync', revision: app.revision } });
    await app.sync({ prune: true, resources: [{ kind: 'Namespace', name }] });

    expect(await app.events('PruneStarted')).toEqual([]);
    expect(await app.operations()).toHaveLength(2);
  });

  it.concurrent('does not get past allowEmpty by a retry that renders a newer commit', async () => {
    const app = await stage.application({
      manifests: [kept],
      retry: { limit: -1, refresh: true, backoff: { duration: '100ms', factor: 1 } },
    });
    await app.synced();
    await app.push([kept, deployment('web', { replicas: -1 })]);
    await eventually(async () => (await app.events('RetryScheduled')).length > 0);

    app.repository.commit({ 'manifests.yaml': '' });

    expect(await app.condition('SyncError')).toContain('wipe out');
    expect(await app.find(kept)).toBeDefined();
  });

  it.concurrent('leaves dependants behind under PrunePropagationPolicy=orphan', async () => {
    const app = await stage.application({
      manifests: [kept, deployment('web')],
      options: ['PrunePropagationPolicy=orphan'],
    });
    const replicaSets = () => stage.api.list({ apiVersion: 'apps/v1', kind: 'ReplicaSet', namespace: app.destination });
    await eventually(async () => (await replicaSets()).length === 1);

    await app.push([kept]);

    await app.gone(deployment('web'));
    expect(await replicaSets()).toHaveLength(1);
  });

  it.concurrent('waits for confirmation of Prune=confirm, and takes no approval from before the sync', async () => {
    const guarded = configMap('guarded', {}, argo({ 'sync-options': 'Prune=confirm' }));
    const app = await stage.application({
      manifests: [kept, guarded],
      metadata: argo({ 'deletion-approved': '2020-01-01T00:00:00Z' }),
    });
    await app.synced();

    await app.push([kept]);
    await app.reaches({
      operationState: { phase: 'Running', message: 'waiting for pruning confirmation of /ConfigMap/guarded' },
    });
    await app.annotate({ 'argocd.argoproj.io/deletion-approved': new Date().toISOString() });

    await app.gone(guarded);
  });

  it.concurrent('goes in reverse wave order, waits for finalizers, and ends with PruneLast', async () => {
    const early = configMap('early', {}, argo({ 'sync-wave': '1' }));
    const late = configMap('late', {}, { ...argo({ 'sync-wave': '2' }), finalizers: ['example.com/hold'] });
    const last = configMap('last', {}, argo({ 'sync-wave': '3', 'sync-options': 'PruneLast=true' }));
    const app = await stage.application({ manifests: [kept, early, late, last] });
    await app.synced();

    await app.push([kept]);
    await app.reaches({ operationState: { message: 'waiting for deletion of /ConfigMap/late' } });
    expect(await app.find(early)).toBeDefined();
    await stage.api.patch(app.at(late), { metadata: { finalizers: null } });

    await app.synced();
    expect(await app.story('PruneStarted')).toEqual(
      ['late', 'early', 'last'].map((name) => `PruneStarted ConfigMap/${name}`),
    );
  });
});

describe('deleting an Application', () => {
  it.concurrent('leaves its resources without the finalizer, and starts afresh under the same name', async () => {
    const app = await stage.application({ manifests: [configMap('old')] });
    await app.synced();
    await app.delete();

    const again = await stage.application({
      name: app.name,
      destination: app.destination,
      manifests: [configMap('new')],
    });

    expect((await again.synced()).history).toMatchObject([{ id: 0 }]);
    expect(await app.find(configMap('old'))).toBeDefined();
    expect(await again.operations()).toHaveLength(2);
  });

  it.concurrent('cascades highest wave first, even with its source broken, and spares what is to be kept', async () => {
    const manifests = [
      configMap('first'),
      configMap('second', {}, argo({ 'sync-wave': '1' })),
      configMap('no-delete', {}, argo({ 'sync-options': 'Delete=false' })),
      configMap('helm-keep', {}, { annotations: { 'helm.sh/resource-policy': 'keep' } }),
    ];
    const app = await stage.application({ manifests, metadata: CASCADE });
    await app.synced();
    await app.push({ 'manifests.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: [' });
    await app.condition('ComparisonError');

    await app.delete();

    expect(await app.story('PruneStarted')).toEqual(['PruneStarted ConfigMap/second', 'PruneStarted ConfigMap/first']);
    expect(await app.find(configMap('first'))).toBeUndefined();
  });

  it.concurrent('keeps a Namespace that holds a resource with Delete=false', async () => {
    const name = uniqueName('ns');
    const precious = configMap('precious', {}, argo({ 'sync-options': 'Delete=false' }));
    const app = await stage.application({
      manifests: [namespace(name), precious],
      destination: name,
      createNamespace: false,
      metadata: CASCADE,
    });
    await app.synced();

    await app.delete();

    expect(await app.events('PruneStarted')).toEqual([]);
  });

  it.concurrent('deletes nothing while its project is missing, and goes on once that is back', async () => {
    const project = await stage.project();
    const app = await stage.application({ manifests: [kept], metadata: CASCADE, spec: { project } });
    await app.synced();
    await stage.api.delete({ ...app.address, kind: 'AppProject', name: project });
    await app.condition('InvalidSpecError');

    await stage.api.delete(app.address);

    expect(await app.condition('DeletionError')).toContain('does not exist');
    expect(await app.find(kept)).toBeDefined();
    await stage.project({}, project);
    await app.gone(kept);
  });

  it.concurrent('waits for confirmation of Delete=confirm', async () => {
    const app = await stage.application({ manifests: [kept], metadata: CASCADE, options: ['Delete=confirm'] });
    await app.synced();

    await stage.api.delete(app.address);
    await app.reaches({ operationState: { message: 'waiting for pruning confirmation of /ConfigMap/kept' } });
    await app.annotate({ 'argocd.argoproj.io/deletion-approved': new Date().toISOString() });

    await app.gone(kept);
  });
});
