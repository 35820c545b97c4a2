import { describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { argo, configMap, deployment, yaml } from '../support/manifests.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stage = useStage({ args: ['--poll-interval', '0'] });
const [kept, old, claim] = [configMap('kept'), configMap('old'), configMap('claim')];
const refIn = (app: TestApplication, name: string) => ({
  group: '',
  kind: 'ConfigMap',
  namespace: app.destination,
  name,
});

describe('what was agreed', () => {
  it.concurrent('is refused, with what changed, once a commit has come between', async () => {
    const app = await stage.application({ manifests: [kept, old, claim], automated: null });
    await app.sync();
    const shown = await app.push([kept, claim]);
    const later = app.repository.commit({ 'manifests.yaml': yaml(kept) });

    const agreed = { revisions: [shown], deletions: [refIn(app, 'old')] };
    const { status, body } = await stage.synclog.http('POST', app.path('/sync'), { prune: true, agreed });

    expect([status, body.message]).toEqual([
      400,
      `nothing was done: the revision is now ${later}, and not ${shown} as agreed; it would also delete ConfigMap ${app.destination}/claim`,
    ]);
    expect(await app.operations()).toHaveLength(1);
  });

  it.concurrent('binds a rollback, which then writes nothing and does not retry', async () => {
    const app = await stage.application({
      manifests: [configMap('kept', { v: '1' })],
      automated: null,
      retry: { limit: 3 },
    });
    const { id } = await app.sync();
    await app.push([configMap('kept', { v: '2' }), old, claim]);
    await app.sync();
    const rollBack = async (...names: string[]) => {
      const body = { operation: id, prune: true, agreed: { deletions: names.map((name) => refIn(app, name)) } };
      return stage.ended(
        (await stage.synclog.http('POST', app.path('/rollback'), body)).body.synclog.requestedOperation,
      );
    };

    expect(await rollBack('old')).toMatchObject({
      phase: 'Failed',
      attempts: 1,
      changes: [],
      message: expect.stringContaining('claim: it would be deleted, and is not among the deletions agreed to'),
    });
    expect(await rollBack('old', 'claim')).toMatchObject({ phase: 'Succeeded', changed: { pruned: 2 } });
  });
});

it.concurrent('gives each drifted field to the manager that changed it, once', async () => {
  const web = deployment('web');
  web.spec.template.spec.containers[0].env = [{ name: 'MODE', value: 'safe' }];
  const app = await stage.application({ manifests: [web], automated: {} });
  await app.synced();
  const drift = async () => (await app.events('DriftDetected')).map(({ data }) => [data.manager, ...data.fields]);
  const edit = (fieldManager: string, patch: Json[]) =>
    stage.api.patch(app.at(web), patch, { type: 'json', fieldManager });

  await edit('ana', [{ op: 'replace', path: '/spec/template/spec/containers/0/env/0/value', value: 'fast' }]);
  await eventually(async () => (await drift()).length === 1);
  await edit('ben', [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'example.com/web:2' }]);
  await eventually(async () => (await drift()).length === 2);
  await edit('cai', [{ op: 'remove', path: '/spec/template/spec/containers/0/env' }]);

  await eventually(async () =>
    expect(await drift()).toEqual([
      ['ana', 'spec.template.spec.containers[0].env[0].value'],
      ['ben', 'spec.template.spec.containers[0].image'],
      [null, 'spec.template.spec.containers[0].env'],
    ]),
  );
});

it.concurrent('echoes the initiatedBy of a hand-written operation, and keeps the proven actor', async () => {
  const app = await stage.application({ manifests: [kept], automated: null });
  const initiatedBy = { username: 'promotion-tool', automated: true };
  await app.patch({ operation: { sync: {}, initiatedBy } }, { fieldManager: 'promoter' });

  expect(await app.operation(1)).toMatchObject({ actor: 'manager:promoter', declaredBy: 'promotion-tool' });
  await app.reaches({ operationState: { phase: 'Succeeded', operation: { initiatedBy } } });
});

it.concurrent('counts no change for a sync that only ran its hook', async () => {
  const app = await stage.application({
    manifests: [kept, configMap('hook', {}, argo({ hook: 'PostSync' }))],
    automated: null,
  });
  await app.sync();

  expect(await app.sync()).toMatchObject({ phase: 'Succeeded', changes: [], changed: { created: 0, configured: 0 } });
});

it.concurrent('fails `app wait` after a failed PostSync hook', async () => {
  const hook = deployment('hook', {}, argo({ hook: 'PostSync' }));
  const app = await stage.application({ manifests: [kept, { ...hook, spec: { ...hook.spec, replicas: 1 } }] });
  await app.reaches({ operationState: { message: expect.stringContaining('waiting for completion of hook') } });
  await stage.api.delete(app.at(hook));
  await app.reaches({ sync: { status: 'Synced' }, operationState: { phase: 'Failed' } });

  expect(await stage.synclog.cli(['app', 'wait', app.qualifiedName])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('ended as Failed'),
  });
});

it.concurrent.each(['history', 'drift', 'stats', 'app wait --delete'])(
  '%s refuses a name that was never on record',
  async (command) => {
    expect(await stage.synclog.cli([...command.split(' '), 'misspelt'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('No application misspelt is on record'),
    });
  },
);

it('takes one of two syncs that reach different replicas at once', async () => {
  const other = await stage.launch({ args: ['--roles', 'api'] });
  const gate = deployment('gate', { replicas: 1 }, argo({ 'sync-wave': '-1' }));
  const app = await stage.application({ manifests: [gate, kept], automated: null });
  await app.reaches({ sync: { status: 'OutOfSync' } });

  const answers = await Promise.all(
    [stage.synclog, other].map((replica) => replica.http('POST', app.path('/sync'), {})),
  );
  await other.stop();

  expect(answers.map(({ status }) => status).sort()).toEqual([200, 400]);
  expect(await app.events('SyncRequested')).toHaveLength(1);
  await app.reaches({ operationState: { message: expect.stringContaining('waiting for healthy state') } });
});
