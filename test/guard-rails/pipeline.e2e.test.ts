import { expect, it } from '@jest/globals';
import { argo, configMap, yaml } from '../support/manifests.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stage = useStage({ args: ['--poll-interval', '0'] });

const settings = (version: number) => configMap('settings', { version: String(version) });
const versionOf = async (app: TestApplication) => (await app.find(settings(0)))?.data.version;
/** Nobody tells synclog of it. */
const commit = (app: TestApplication, ...manifests: object[]) =>
  app.repository.commit({ 'manifests.yaml': yaml(...manifests) });
const waitFor = (app: TestApplication, revision: string, timeout = '2m') =>
  stage.synclog.cli(['app', 'wait', app.name, '--revision', revision, '--timeout', timeout]);
const failure = (cause: string) => ({ code: 1, stderr: expect.stringContaining(cause) });

/** No controller runs it, so its health is what the test says. */
const pod = (annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'job', annotations },
  spec: { restartPolicy: 'Never', containers: [{ name: 'job', image: 'example.com/job:1' }] },
});
const endPod = (app: TestApplication, status: object) =>
  eventually(() => stage.api.patch(app.at(pod()), { status }, { subresource: 'status' }));

it.concurrent('waits for a commit that was pushed just now, also inside a later one', async () => {
  const app = await stage.application({ manifests: [settings(1)] });
  await app.synced();

  expect(await waitFor(app, commit(app, settings(2)))).toMatchObject({ code: 0 });
  expect(await versionOf(app)).toBe('2');

  const [skipped] = [commit(app, settings(3)), commit(app, settings(4))];
  expect(await waitFor(app, skipped.slice(0, 8))).toMatchObject({ code: 0 });
  expect(await versionOf(app)).toBe('4');
  expect(await waitFor(app, app.repository.commit({ 'README.md': 'No manifest.' }))).toMatchObject({ code: 0 });
});

it.concurrent('does not take a later head for a commit that a force-push dropped', async () => {
  const app = await stage.application({ manifests: [settings(1)] });
  await app.synced();
  const [first, dropped] = [app.revision, await app.push([settings(2)])];
  await app.synced();

  app.repository.git('reset', '--hard', first);
  commit(app, settings(3));
  await app.push([settings(4)]);
  await app.synced();

  expect(await waitFor(app, dropped)).toMatchObject(failure('did not have it'));
  expect(await waitFor(app, first)).toMatchObject({ code: 0 });
});

it.concurrent('says why a commit will not arrive', async () => {
  const app = await stage.application({ manifests: [settings(1)], retry: { limit: 0 } });
  await app.synced();

  expect(await waitFor(app, 'f'.repeat(40))).toMatchObject(failure('is known to have ffff'));
  expect(await waitFor(app, commit(app, configMap('Bad Name')))).toMatchObject(failure('Bad Name'));
  expect(await waitFor(app, app.repository.commit({ 'manifests.yaml': 'a: [' }))).toMatchObject(
    failure('manifests.yaml'),
  );

  const waiting = waitFor(app, commit(app, settings(2), pod()));
  await endPod(app, { phase: 'Failed', message: 'the disk is full' });
  expect(await waiting).toMatchObject(failure('Pod job is Degraded: the disk is full'));
});

it.concurrent('waits for a sync by hand, and passes although a later commit has had none', async () => {
  const app = await stage.application({ manifests: [settings(1)], automated: null });
  const first = app.revision;
  expect(await waitFor(app, first, '3s')).toMatchObject({ code: 1 });

  expect(await stage.synclog.cli(['app', 'sync', app.name, '--wait'])).toMatchObject({ code: 0 });
  commit(app, settings(2));

  expect(await waitFor(app, first)).toMatchObject({ code: 0 });
  expect(await versionOf(app)).toBe('1');
});

it.concurrent('joins the running sync of its revision, and no other', async () => {
  const app = await stage.application({ manifests: [settings(1), pod(argo({ hook: 'PreSync' }).annotations)] });
  const { id } = await eventually(async () => {
    expect(await app.find(pod())).toBeDefined();
    return (await app.operations())[0];
  });
  const sync = (...flags: string[]) => stage.synclog.cli(['app', 'sync', app.name, ...flags]);
  const refused = { code: 2, stderr: expect.stringContaining('already in progress') };

  expect(await sync('--force')).toMatchObject(refused);
  expect(await sync('--async', '--revision', app.revision.slice(0, 8))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(id),
    stderr: expect.stringContaining('Joining'),
  });
  commit(app, settings(2));
  expect(await sync('--async')).toMatchObject(refused);

  await endPod(app, { phase: 'Succeeded' });
  expect(await waitFor(app, app.revision)).toMatchObject({ code: 0 });
});

it.concurrent('does not join a sync of the same revision whose source has been edited since', async () => {
  const files = { 'a/all.yaml': yaml(pod(argo({ hook: 'PreSync' }).annotations), settings(1)), 'b/all.yaml': '' };
  const app = await stage.application({ files, source: { path: 'a' } });
  await eventually(async () => expect(await app.find(pod())).toBeDefined());
  await app.patch({ spec: { source: { path: 'b' } } });
  await app.reaches({ sync: { comparedTo: { source: { path: 'b' } } } });

  expect(await stage.synclog.cli(['app', 'sync', app.name, '--async'])).toMatchObject({ code: 2 });

  await endPod(app, { phase: 'Succeeded' });
  await app.operation(1);
});

it.concurrent('goes by the source that follows the branch, where another is pinned', async () => {
  const repository = stage.git.createRepository();
  const first = repository.commit({ 'a/all.yaml': yaml(configMap('pinned')), 'b/all.yaml': yaml(settings(1)) });
  const sources = [
    { repoURL: repository.url, path: 'a', targetRevision: first },
    { repoURL: repository.url, path: 'b', targetRevision: 'main' },
  ];
  const app = await stage.application({ repository, automated: null, spec: { source: null, sources } });
  expect(await stage.synclog.cli(['app', 'sync', app.name, '--wait'])).toMatchObject({ code: 0 });
  const second = repository.commit({ 'b/all.yaml': yaml(settings(2)) });
  await app.refresh();

  const { items } = await stage.synclog.json(['where', second]);

  expect(items).toMatchObject([{ state: 'waiting', reason: 'manual' }]);
});

it.concurrent('fails for a commit whose PostSync hook failed, also after one that changes nothing', async () => {
  const app = await stage.application({ manifests: [settings(1), pod(argo({ hook: 'PostSync' }).annotations)] });
  await endPod(app, { phase: 'Failed' });
  await app.operation(1);

  app.repository.commit({ 'README.md': 'No manifest.' });

  expect(await waitFor(app, app.revision)).toMatchObject(failure('ended as Failed'));
});

it.concurrent('does not wait for ever for a prune that will not come, or a commit that was taken back', async () => {
  const app = await stage.application({ manifests: [settings(1), configMap('old')], automated: {} });
  await app.synced();
  const dropping = await app.push([settings(1)]);
  await app.reaches({ sync: { revision: dropping } });
  expect((await stage.synclog.cli(['where', dropping])).stdout).toContain('manual: automated sync does not prune');

  app.repository.git('reset', '--hard', 'HEAD~1');
  expect(await waitFor(app, dropping)).toMatchObject(failure('did not have it'));

  expect(await waitFor(app, commit(app, settings(2)))).toMatchObject(failure('did not prune ConfigMap'));
});
