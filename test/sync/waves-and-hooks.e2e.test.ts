import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { type Kubelet, type PodOutcome, setPodOutcome, startKubelet } from '../../dev/kubelet.js';
import { argo, configMap, deployment, job, namespace, widgetDefinition } from '../support/manifests.js';
import { getJson } from '../support/record.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const stage = useStage();

// A pod's image says what becomes of it. Pods with any other image wait for the test.
const [WORKS, FAILS] = [uniqueName('example.com/works'), uniqueName('example.com/fails')];
let kubelet: Kubelet;
beforeAll(() => {
  const rule = ({ spec }: Json): PodOutcome | undefined => {
    if (spec.containers[0].image === FAILS) return { exitCode: 3 };
    if (spec.containers[0].image === WORKS) return spec.restartPolicy === 'Always' ? 'ready' : 'succeeded';
  };
  kubelet = startKubelet(stage.api, { rule });
});
afterAll(() => kubelet.stop());

const hook = (name: string, phase: string, spec: Json = { image: WORKS }, more: Record<string, string> = {}) =>
  job({ name, ...argo({ hook: phase, ...more }) }, spec);
const CASCADE = { finalizers: ['resources-finalizer.argocd.argoproj.io'] };
const inWave = (wave: number) => argo({ 'sync-wave': String(wave) });
const slowRollout = [deployment('db', { replicas: 1 }), configMap('after', {}, inWave(1))];
const WAITING_FOR_DB = {
  operationState: { phase: 'Running', message: 'waiting for healthy state of apps/Deployment/db' },
};

async function settlePod(app: TestApplication, outcome: PodOutcome): Promise<void> {
  const pod = await eventually(
    async () => (await stage.api.list({ apiVersion: 'v1', kind: 'Pod', namespace: app.destination }))[0] ?? false,
  );
  await setPodOutcome(stage.api, pod, outcome);
}

async function written(app: TestApplication): Promise<string[]> {
  return (await app.events('ApplyStarted')).filter(({ data }) => !data.purpose).map(({ data }) => data.resource.name);
}

describe('waves', () => {
  it.concurrent('hold the next until this one is healthy', async () => {
    const app = await stage.application({ manifests: slowRollout });
    await app.reaches(WAITING_FOR_DB);
    expect(await app.find(configMap('after'))).toBeUndefined();

    await settlePod(app, 'ready');

    await app.reaches({
      sync: { status: 'Synced' },
      health: { status: 'Healthy' },
      operationState: { phase: 'Succeeded' },
    });
  });

  it.concurrent('give way to a new commit while they wait', async () => {
    const app = await stage.application({ manifests: slowRollout });
    await app.reaches(WAITING_FOR_DB);

    await app.push([deployment('db', { replicas: 1, image: WORKS }), configMap('after', {}, inWave(1))]);

    await app.synced();
    expect(await app.operations()).toMatchObject([
      { phase: 'Failed', message: `Operation superseded by revision ${app.revision}` },
      { phase: 'Succeeded' },
    ]);
  });

  it.concurrent('time out by annotation, with evidence of what they waited for', async () => {
    const app = await stage.application({
      manifests: slowRollout,
      metadata: { annotations: { 'synclog.dev/sync-timeout': '15s' } },
    });

    const { id, ...operation } = await app.operation(1);

    expect(operation).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/timed out after 15s.*Deployment\/db/),
    });
    const { evidence } = await getJson(stage.synclog, `/api/v1/operations/${id}/explain`);
    expect(evidence).toMatchObject([
      {
        resource: { name: 'db' },
        events: expect.arrayContaining([expect.objectContaining({ reason: 'ScalingReplicaSet' })]),
      },
    ]);
  });

  it.concurrent.each(['HTTP', 'status'])('are terminated by %s, with no retry', async (way) => {
    const app = await stage.application({ manifests: slowRollout, retry: { limit: 5 } });
    await app.reaches(WAITING_FOR_DB);

    if (way === 'HTTP') await stage.synclog.http('DELETE', app.path('/operation'));
    else await app.patch({ status: { operationState: { phase: 'Terminating' } } });

    await app.reaches({ operationState: { phase: 'Failed', message: 'Operation terminated' } });
    await app.condition('SyncError');
    expect(await app.operations()).toMatchObject([{ attempts: 1 }]);
  });

  it.concurrent('defer the dry-run of a Pod until its ServiceAccount is there', async () => {
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'runner' } };
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'one' },
      spec: { serviceAccountName: 'runner', containers: [{ name: 'c', image: WORKS }] },
    };
    const app = await stage.application({ manifests: [pod, account, configMap('web')] });

    expect(await app.operation(1)).toMatchObject({ phase: 'Succeeded' });
    expect(await written(app)).toEqual(['runner', 'web', 'one']);
  });
});

describe('hooks', () => {
  it.concurrent(
    'run in their phases, count for nothing in the status, and are made anew for the next sync',
    async () => {
      const helmHook = job(
        { generateName: 'helm-', annotations: { 'helm.sh/hook': 'post-install,post-upgrade' } },
        { image: WORKS },
      );
      const manifests = [
        helmHook,
        configMap('web'),
        hook('migrate', 'PreSync'),
        configMap('never', {}, argo({ hook: 'Skip' })),
      ];
      const app = await stage.application({ manifests });
      await app.synced();
      const first = await app.find(hook('migrate', ''));

      expect(await app.sync()).toMatchObject({ phase: 'Succeeded' });

      const generated = expect.stringMatching(new RegExp(`^helm-${app.revision.slice(0, 7)}-postsync-\\d+$`));
      expect(await written(app)).toEqual(['migrate', 'web', generated, 'migrate', generated]);
      const second = await app.find(hook('migrate', ''));
      expect(second.metadata.uid).not.toBe(first.metadata.uid);
      expect(second.metadata.finalizers).toBeUndefined();
      await app.synced();
    },
  );

  it.concurrent('that fail stop the sync, run SyncFail, and leave their evidence behind', async () => {
    const manifests = [
      hook('migrate', 'PreSync', { image: FAILS }, { 'hook-delete-policy': 'HookFailed' }),
      configMap('web'),
      hook('alarm', 'SyncFail'),
    ];
    const app = await stage.application({ manifests });

    const { id, ...operation } = await app.operation(1);

    expect(operation).toMatchObject({
      phase: 'Failed',
      message: expect.stringMatching(/completed unsuccessfully.*Job .*migrate/),
    });
    expect(await written(app)).toEqual(['migrate', 'alarm']);
    await app.gone(hook('migrate', ''));
    const { stdout } = await stage.synclog.cli(['explain', id]);
    expect(stdout).toMatch(/task.*\b3\b/);
    expect(stdout).toContain('BackoffLimitExceeded');
  });

  it.concurrent('that delete themselves at once still have their result seen', async () => {
    const app = await stage.application({
      manifests: [hook('quick', 'PreSync', { image: WORKS, ttlSecondsAfterFinished: 0 }), configMap('web')],
    });

    expect(await app.operation(1)).toMatchObject({ phase: 'Succeeded' });
    await app.gone(hook('quick', ''));
  });

  it.concurrent('are not interrupted by a new commit, and are deleted by HookSucceeded', async () => {
    const migrate = (image: string) => hook('migrate', 'PreSync', { image }, { 'hook-delete-policy': 'HookSucceeded' });
    const app = await stage.application({ manifests: [migrate('example.com/slow'), configMap('web')] });
    await app.reaches({ operationState: { message: 'waiting for completion of hook batch/Job/migrate' } });

    await app.push([migrate(WORKS), configMap('web', { key: 'new' })]);
    await eventually(async () => (await app.events('SyncSuperseded')).length === 1);
    await settlePod(app, 'succeeded');

    await app.synced();
    expect(await app.operations()).toMatchObject([{ phase: 'Succeeded' }, { phase: 'Succeeded' }]);
    await app.gone(migrate(''));
  });

  it.concurrent('that are running are deleted by a terminate', async () => {
    const app = await stage.application({
      manifests: [hook('migrate', 'PreSync', { image: 'example.com/slow' }), configMap('web')],
    });
    await app.reaches({ operationState: { message: expect.stringContaining('completion of hook') } });

    expect(await stage.synclog.cli(['app', 'terminate', app.name])).toMatchObject({ code: 0 });

    await app.gone(hook('migrate', ''));
    expect(await app.operation(1)).toMatchObject({ phase: 'Failed' });
  });

  it.concurrent("never take the place of somebody else's object", async () => {
    const destination = await stage.api.createNamespace(uniqueName('ns'));
    await stage.api.create(configMap('setup', { mine: 'yes' }, { namespace: destination }));

    const app = await stage.application({
      manifests: [configMap('setup', {}, argo({ hook: 'PreSync' })), configMap('web')],
      destination,
    });

    expect(await app.operation(1)).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('does not bear the mark'),
    });
    expect((await app.find(configMap('setup'))).data).toEqual({ mine: 'yes' });
  });

  it.concurrent('are skipped by a selective sync and by the apply strategy', async () => {
    const app = await stage.application({
      manifests: [hook('migrate', 'PreSync'), configMap('a'), configMap('b')],
      automated: null,
    });

    await app.sync({ resources: [{ kind: 'ConfigMap', name: 'b' }] });
    await app.sync({ strategy: { apply: {} } });

    expect(await written(app)).toEqual(['b', 'a']);
    expect(await app.sync({ resources: [{ kind: 'ConfigMap', name: 'c' }] })).toMatchObject({
      phase: 'Error',
      message: expect.stringContaining('ConfigMap c'),
    });
  });

  it.concurrent('that are a Namespace or a CRD are applied in place, and never deleted', async () => {
    const annotations = {
      'helm.sh/hook': 'pre-install',
      'helm.sh/hook-delete-policy': 'before-hook-creation,hook-succeeded',
    };
    const definition = widgetDefinition(`${uniqueName('g')}.example.com`);
    const hooks = [
      namespace(uniqueName('ns'), { annotations }),
      { ...definition, metadata: { ...definition.metadata, annotations } },
    ];
    const app = await stage.application({ manifests: [...hooks, configMap('web')] });
    await app.synced();

    expect(await app.sync()).toMatchObject({ phase: 'Succeeded' });
    expect(await app.events('PruneStarted')).toEqual([]);
  });

  it.concurrent('leave time to call off a cascade by removing its finalizer', async () => {
    const app = await stage.application({
      manifests: [hook('backup', 'PreDelete', { image: 'example.com/slow' }), configMap('web')],
      metadata: { finalizers: [...CASCADE.finalizers, 'example.com/hold'] },
    });
    await app.synced();
    await stage.api.delete(app.address);
    await app.reaches({ operationState: { message: expect.stringContaining('completion of hook') } });

    await app.patch({ metadata: { finalizers: ['example.com/hold'] } });
    await eventually(async () => (await app.events('SyncSuperseded')).length === 1);
    await settlePod(app, 'succeeded');

    expect(await app.operation(2)).toMatchObject({ trigger: 'deletion', phase: 'Failed' });
    expect(await app.find(configMap('web'))).toBeDefined();
  });

  it.concurrent('that keep a deletion from ending can be repaired by a commit', async () => {
    const app = await stage.application({
      manifests: [hook('backup', 'PreDelete', { image: FAILS }), configMap('web')],
      metadata: CASCADE,
    });
    await app.synced();
    await stage.api.delete(app.address);
    expect(await app.condition('DeletionError')).toContain('backup');

    await app.push([hook('backup', 'PreDelete'), configMap('web')]);

    await app.gone(configMap('web'));
  });

  it.concurrent('run before and after the deletion of their Application', async () => {
    const manifests = [
      hook('backup', 'PreDelete'),
      configMap('web'),
      hook('notify', 'PostDelete', { image: WORKS }, { 'hook-delete-policy': 'HookSucceeded' }),
    ];
    const app = await stage.application({
      manifests,
      metadata: CASCADE,
    });
    await app.synced();
    expect((await app.get()).metadata.finalizers).toContain('post-delete-finalizer.argocd.argoproj.io');

    await app.delete();

    expect(await app.story('HookSucceeded', 'PruneStarted')).toEqual([
      'HookSucceeded Job/backup',
      'PruneStarted ConfigMap/web',
      'HookSucceeded Job/notify',
      'PruneStarted Job/notify',
    ]);
  });
});
