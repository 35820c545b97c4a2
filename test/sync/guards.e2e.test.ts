import { describe, expect, it } from '@jest/globals';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { argo, configMap, job, namespace, service, yaml } from '../support/manifests.js';
import { Stage, type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

// Nothing polls, so a commit stays unseen until someone asks.
const stage = useStage({ args: ['--poll-interval', '0'] });
const CASCADE = { finalizers: ['resources-finalizer.argocd.argoproj.io'] };
const kept = configMap('kept');
const data = configMap('data');

/** It holds up all later waves until the test gives it an address. */
const gate: Manifest = service('gate', 80, argo({ 'sync-wave': '-1' }));
gate.spec = { ...gate.spec, type: 'LoadBalancer', allocateLoadBalancerNodePorts: false };
const AT_GATE = { operationState: { phase: 'Running', message: 'waiting for healthy state of /Service/gate' } };

function openGate(app: TestApplication): Promise<Json> {
  const status = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };
  return stage.api.patch(app.at(gate), { status }, { subresource: 'status' });
}

const approve = (app: TestApplication) =>
  app.annotate({ 'argocd.argoproj.io/deletion-approved': new Date().toISOString() });
const commit = (app: TestApplication, ...manifests: Manifest[]) =>
  app.repository.commit({ 'manifests.yaml': yaml(...manifests) });

function project(name: string, metadata: Json = {}): Manifest {
  const spec = {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AppProject',
    metadata: { name, namespace: stage.namespace, ...metadata },
    spec,
  };
}

describe('a prune that had to wait', () => {
  it.concurrent('spares what a commit that nobody has seen put back, and deletes the rest', async () => {
    const app = await stage.application({ manifests: [kept, data, configMap('old')] });
    await app.synced();
    await app.push([kept, gate]);
    await app.reaches(AT_GATE);

    app.revision = commit(app, kept, gate, data);
    await openGate(app);

    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded' });
    expect(await app.story('PruneStarted')).toEqual(['PruneStarted ConfigMap/old']);
    await app.synced();
  });

  it.concurrent('waits while the head of the branch cannot be rendered', async () => {
    const app = await stage.application({ manifests: [kept, data], automated: null });
    await app.sync();
    commit(app, kept, gate);
    const id = await app.requestSync({ prune: true });
    await app.reaches(AT_GATE);

    app.repository.commit({ 'manifests.yaml': 'metadata: [' });
    await openGate(app);
    await app.reaches({ operationState: { message: expect.stringContaining('waiting to prune') } });
    expect(await app.find(data)).toBeDefined();

    commit(app, kept, gate);
    expect(await stage.ended(id)).toMatchObject({ phase: 'Succeeded' });
    await app.gone(data);
  });

  it.concurrent('honours a Prune=false that the Application gained meanwhile', async () => {
    const app = await stage.application({ manifests: [kept, data], automated: null });
    await app.sync();
    commit(app, kept, gate);
    const id = await app.requestSync({ prune: true });
    await app.reaches(AT_GATE);

    await app.patch({ spec: { syncPolicy: { syncOptions: ['CreateNamespace=true', 'Prune=false'] } } });
    await openGate(app);

    expect(await stage.ended(id)).toMatchObject({ phase: 'Succeeded' });
    expect(await app.events('PruneStarted')).toEqual([]);
  });

  const edits: Record<string, (live: Manifest) => Promise<unknown>> = {
    'was marked Prune=false': (live) => stage.api.patch(live, { metadata: argo({ 'sync-options': 'Prune=false' }) }),
    'someone else made again': async (live) => {
      await stage.api.delete(live);
      await stage.api.create({ ...live, data: { whose: 'theirs' } });
    },
  };
  it.concurrent.each(Object.keys(edits))('keeps the Namespace of an object that %s', async (edit) => {
    const name = uniqueName('ns');
    const guarded = configMap('guarded', {}, { namespace: name, ...argo({ 'sync-options': 'Prune=confirm' }) });
    const app = await stage.application({ manifests: [kept, namespace(name), guarded] });
    await app.synced();
    await app.push([kept]);
    await app.reaches({ operationState: { message: expect.stringContaining('pruning confirmation') } });

    await edits[edit](app.at(guarded));
    await approve(app);

    await app.operation(2);
    await app.refresh();
    expect(await app.events('PruneStarted')).toEqual([]);
    expect(await app.operations()).toHaveLength(2);
  });
});

describe('a deletion ends', () => {
  it.concurrent('when the source holds the Application itself, and its project', async () => {
    const own = project(uniqueName('project'), CASCADE);
    const { application: app, manifest } = stage.draft({
      files: { 'README.md': '' },
      metadata: CASCADE,
      spec: { project: own.metadata.name },
    });
    app.revision = commit(app, kept, own, manifest);
    await stage.api.create(own);
    await stage.api.create(manifest);
    await app.synced();

    await app.delete();

    expect(await app.find(kept)).toBeUndefined();
    await app.gone(own);
  });

  it.concurrent('when a manual sync is waiting for health', async () => {
    const app = await stage.application({ manifests: [gate, kept], automated: null, metadata: CASCADE });
    await app.requestSync();
    await app.reaches(AT_GATE);

    await app.delete();

    expect(await app.operations()).toMatchObject([
      { message: 'Operation superseded by the deletion of the Application' },
      { trigger: 'deletion', phase: 'Succeeded' },
    ]);
  });

  it.concurrent('without the PreDelete hook of an Application that was never synced', async () => {
    const manifests = [kept, job({ name: 'backup', ...argo({ hook: 'PreDelete' }) })];
    const app = await stage.application({ manifests, automated: null, metadata: CASCADE });
    await eventually(async () => (await app.get()).metadata.finalizers.length > 1);

    await app.delete();

    expect(await app.events('ApplyStarted')).toEqual([]);
  });

  it.concurrent('when the PostDelete hooks run, by weight, in a Namespace that it deletes', async () => {
    const name = uniqueName('ns');
    const hook = (called: string, weight: string) =>
      configMap(called, {}, { annotations: { 'helm.sh/hook': 'post-delete', 'helm.sh/hook-weight': weight } });
    const app = await stage.application({
      manifests: [namespace(name), kept, hook('a-second', '2'), hook('b-first', '1')],
      destination: name,
      createNamespace: false,
      metadata: CASCADE,
    });
    await app.synced();

    await app.delete();

    expect(await app.story('HookSucceeded', 'PruneStarted')).toEqual([
      'PruneStarted ConfigMap/kept',
      'HookSucceeded ConfigMap/b-first',
      'HookSucceeded ConfigMap/a-second',
      `PruneStarted Namespace/${name}`,
    ]);
  });

  it.concurrent("when one commit drops a child and its project, and names the parent's operation", async () => {
    const theirs = project(uniqueName('project'));
    const child = stage.draft({ manifests: [kept], metadata: CASCADE, spec: { project: theirs.metadata.name } });
    const parent = await stage.application({ manifests: [kept, theirs, child.manifest] });
    await child.application.synced();

    await parent.push([kept]);

    const { id } = await parent.operation(2);
    await parent.gone(theirs);
    expect(await parent.story('PruneStarted')).toEqual([
      `PruneStarted Application/${child.application.name}`,
      `PruneStarted AppProject/${theirs.metadata.name}`,
    ]);
    expect(await child.application.operation(2)).toMatchObject({
      phase: 'Succeeded',
      actor: 'automated',
      reason: `deleted by operation ${id} of ${parent.qualifiedName}, at ${parent.revision.slice(0, 7)}`,
    });
  });
});

describe('the record', () => {
  it.concurrent.each([null, {}])('takes a head that no poll has seen for the target (%j)', async (automated) => {
    const app = await stage.application({ manifests: [kept], automated });
    await (automated ? app.synced() : app.sync());

    expect(await app.sync({ revision: commit(app, kept, configMap('new', {}, argo({ hook: 'Skip' }))) })).toMatchObject(
      { phase: 'Succeeded', overrides: [] },
    );
  });

  it.concurrent("has no drift for a rollback's own prunes, and has it for the edits that follow", async () => {
    const [web, added, dropped] = [configMap('web', { v: '1' }), configMap('added'), configMap('dropped')];
    const app = await stage.application({ manifests: [web, dropped], automated: null });
    const { id } = await app.sync();
    await app.push([configMap('web', { v: '2' }), added]);
    await app.sync({ prune: true });

    const body = { operation: id, prune: true };
    await stage.ended((await stage.synclog.http('POST', app.path('/rollback'), body)).body.synclog.requestedOperation);
    await app.refresh();
    expect(await app.events('DriftDetected')).toEqual([]);

    await stage.api.patch(app.at(web), { data: { v: 'by hand' } });
    await stage.api.delete(app.at(dropped));
    await eventually(async () => {
      const found = (await app.events('DriftDetected')).map(({ data }) => data);
      expect(found.sort((a, b) => a.resource.name.localeCompare(b.resource.name))).toMatchObject([
        { resource: { name: 'dropped' }, deleted: true },
        { resource: { name: 'web' }, fields: ['data.v'] },
      ]);
    });
  });

  it.concurrent('offers no rollback to an operation of an earlier Application of the same name', async () => {
    const app = await stage.application({ manifests: [kept], automated: null });
    const { id } = await app.sync();
    await app.delete();
    await (await stage.application({ name: app.name, manifests: [data], automated: null })).sync();

    expect(await stage.synclog.cli(['app', 'rollback', app.qualifiedName, id])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('earlier Application'),
    });
  });
});

it('prunes nothing while the log is behind the Application, as after a restore', async () => {
  const own = new Stage();
  await own.prepare();
  await own.launch({ args: ['--roles', 'api,worker'] });
  const watcher = await own.launch({ args: ['--roles', 'watcher', '--poll-interval', '0'] });
  const app = await own.application({ manifests: [kept, data], automated: null });
  await app.reaches({ sync: { status: 'OutOfSync' } });
  await app.sync();
  commit(app, kept);
  await watcher.stop();
  await app.patch({ spec: { syncPolicy: { syncOptions: ['Prune=false'] } } });

  const id = await app.requestSync({ prune: true });
  await own.recorded('OperationWaiting', (event) => event.data.on.reason === 'Target');
  await watcher.start();

  expect(await own.ended(id)).toMatchObject({ phase: 'Succeeded' });
  expect(await app.events('PruneStarted')).toEqual([]);
  await watcher.stop();
  await own.finish();
});
