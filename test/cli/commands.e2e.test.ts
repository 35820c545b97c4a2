import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from '@jest/globals';
import { startKubelet } from '../../dev/kubelet.js';
import { repositoryRoot } from '../../dev/paths.js';
import { temporaryFolder } from '../../dev/processes.js';
import { runSynclog } from '../../dev/synclog.js';
import { argo, configMap, deployment, job, secret, service, yaml } from '../support/manifests.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stage = useStage();
const cli = (...args: string[]) => stage.synclog.cli(args);
const json = (...args: string[]) => stage.synclog.json(args);

/** A command whose output can be read while it runs. */
function started(...args: string[]) {
  const env = { SYNCLOG_SERVER: stage.synclog.url, SYNCLOG_TOKEN: stage.synclog.token };
  const child = spawn(
    process.execPath,
    [process.env.SYNCLOG_BIN ?? join(repositoryRoot, 'dist/src/main.js'), ...args],
    { env },
  );
  const command = { child, stdout: '', stderr: '', code: once(child, 'close').then(([code]) => code) };
  child.stdout.on('data', (chunk) => (command.stdout += chunk));
  child.stderr.on('data', (chunk) => (command.stderr += chunk));
  return command;
}

describe('a good sync, a bad one and a rollback', () => {
  const folder = temporaryFolder('cli');
  const manifests = (colour: string, port: number) =>
    yaml(configMap('settings', { colour }), service('web', port), secret('login', { password: `hunter2-${colour}` }));
  let app: TestApplication;
  let good: string;
  let bad: string;

  beforeAll(async () => {
    app = await stage.application({
      automated: null,
      files: { 'shop/all.yaml': manifests('blue', 80) },
      source: { path: 'shop' },
    });
  });

  it('shows what a first sync would create, and gives up waiting for it', async () => {
    const waited = await cli('app', 'wait', app.name, '--timeout', '1');
    expect(waited).toMatchObject({ code: 1, stderr: expect.stringContaining('gave up after 1.0s') });
    const diff = await cli('app', 'diff', app.name);
    expect(diff).toMatchObject({ code: 1, stdout: expect.stringContaining('settings would be created') });
    expect(diff.stdout).not.toContain('hunter2');
  });

  it('syncs with a line for each resource, and then finds no difference', async () => {
    const { code, stdout } = await cli('app', 'sync', app.qualifiedName, '--reason', 'opening day');
    expect(stdout.match(/created +\w+/g)).toHaveLength(4);
    expect(code).toBe(0);
    expect(await cli('app', 'wait', app.name)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Synced, Healthy'),
    });
    expect(await cli('app', 'diff', app.name)).toMatchObject({ code: 0, stdout: '' });
    expect((await cli('app', 'list')).stdout).toMatch(new RegExp(`${app.name} +default +Synced +Healthy`));
    expect(await json('app', 'list')).toMatchObject([{ kind: 'Application', metadata: { name: app.name } }]);
    [{ id: good }] = await json('history', app.name);
  });

  it('diffs uncommitted files, given the source folder or the checkout', async () => {
    writeFileSync(join(app.repository.dir, 'shop/all.yaml'), manifests('green', 80));
    for (const local of [app.repository.dir, join(app.repository.dir, 'shop')]) {
      const { code, stdout } = await cli('app', 'diff', app.name, '--local', local, '-o', 'markdown');
      expect(stdout).toContain('2 differences');
      expect(stdout).toContain('-  colour: blue\n+  colour: green');
      expect(code).toBe(1);
    }
  });

  it('exits 1 on a failed sync, and explains it on one screen', async () => {
    await app.push({ 'shop/all.yaml': manifests('red', 808_080) }, '=cmd|calc \x1b[2Jwipe');
    const sync = await cli('app', 'sync', app.name, '--retry-limit', '1', '--retry-backoff-duration', '10ms');
    expect(sync).toMatchObject({ code: 1, stdout: expect.stringContaining('retrying') });
    bad = /synclog explain (\w+)/.exec(sync.stdout)?.[1] ?? '';
    expect((await cli('app', 'wait', app.name, '--operation')).code).toBe(1);

    const { code, stdout } = await cli('explain', bad);
    expect(code).toBe(0);
    for (const fact of [
      'field spec.ports[0].port',
      '2 attempts',
      'Changed in the cluster: nothing',
      '+      port: 808080',
    ]) {
      expect(stdout).toContain(fact);
    }
    expect(stdout).not.toContain('hunter2');
    expect((await cli('replay', bad)).code).toBe(0);
    expect(await cli('replay', bad, '--against-cluster')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('would fail'),
    });
  });

  it("lists the history in every format, with a commit's subject kept harmless", async () => {
    expect(await json('history', app.name, '--since', '1h')).toMatchObject([
      { application: app.qualifiedName, revision: app.revision, phase: 'Failed', attempts: 2, actor: 'admin' },
      { id: good, phase: 'Succeeded', attempts: 1, reason: 'opening day', changed: { created: 4 } },
    ]);
    expect(await json('history', '--phase', 'failed', '--resource', 'Service/web', '--limit', '5')).toHaveLength(1);
    expect(await json('history', '--until', 'yesterday')).toEqual([]);
    const [table, csv] = await Promise.all([cli('history'), cli('history', '-o', 'csv')]);
    expect(table.stdout).toContain('Failed (2 tries)');
    expect(csv.stdout).toContain("'=cmd|calc");
    expect(table.stdout + csv.stdout).not.toContain('\x1b');
    expect(await json('stats', app.name)).toMatchObject({ total: { syncs: 2, failureRate: 0.5 } });
  });

  it('lists events, and the state at one of them', async () => {
    const events = await stage.synclog.jsonLines(['events', '--operation', good.slice(0, 8)]);
    expect([events[0].type, events.at(-1).type]).toEqual(['SyncRequested', 'OperationSucceeded']);
    expect(await stage.synclog.jsonLines(['events', '--operation', good, '--tail', '2'])).toEqual(events.slice(-2));
    const past = await json('state', app.name, '--at', String(events[0].position));
    expect(past).toMatchObject({ status: { health: { status: 'Missing' } }, at: { position: events[0].position } });
  });

  it('rolls back, and syncs one resource', async () => {
    expect(await json('app', 'rollback', app.name, good.slice(0, 8))).toMatchObject({
      phase: 'Succeeded',
      rollbackOf: good,
    });
    const partial = await json('app', 'sync', app.name, '--resource', 'configmap/settings', '--server-side');
    expect(partial).toMatchObject({
      selective: true,
      changes: [{ resource: { name: 'settings' }, action: 'configured' }],
    });
    expect(await cli('app', 'sync', app.name, '--resource', 'Job/none')).toMatchObject({ code: 2 });
  });

  it('exports a bundle that verifies and replays without a server, until it is edited', async () => {
    const [bundle, key] = [join(folder, 'sync.bundle'), join(folder, 'key.pem')];
    await cli('export', '--operation', bad, '--out', bundle);
    await cli('public-key', '--out', key);
    expect(await runSynclog(['verify', '--bundle', bundle])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('unverified'),
    });
    const trusted = await runSynclog(['verify', '--bundle', bundle, '--public-key', key]);
    expect(trusted).toMatchObject({ code: 0, stdout: expect.stringContaining('the key that you gave') });
    expect(await runSynclog(['replay', '--bundle', bundle])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('match the record'),
    });

    writeFileSync(bundle, readFileSync(bundle, 'utf8').replaceAll('808080', '8080'));
    for (const command of ['verify', 'replay']) expect((await runSynclog([command, '--bundle', bundle])).code).toBe(1);
  });

  it("verifies the log against a checkpoint and the API server's audit log", async () => {
    const file = join(folder, 'checkpoint.json');
    await cli('checkpoint', '--out', file);
    const audit = ['--kube-audit', stage.cluster.auditLog, '--kube-user', stage.user];
    expect(await json('verify', '--checkpoint', file, ...audit)).toMatchObject({
      ok: true,
      kubeAudit: { unannounced: [] },
    });
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), position: 1 }));
    expect(await cli('verify', '--checkpoint', file)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('signature'),
    });
  });

  it('redacts a past manifest, and says so in an explanation', async () => {
    const [applied] = (await app.events('ApplyStarted')).filter(({ data }) => data.resource.kind === 'ConfigMap');
    expect(await cli('redact', applied.data.manifest, '--reason', 'a password')).toMatchObject({ code: 0 });
    expect((await cli('explain', bad)).stdout).toContain('settings changed (redacted)');
  });

  it('makes the same history again from the log', async () => {
    const before = await json('history');
    const store = [
      '--database-url',
      stage.databaseUrl!,
      '--kubeconfig',
      stage.kubeconfig,
      '--namespace',
      stage.namespace,
    ];
    expect(await cli('rebuild', ...store)).toMatchObject({ code: 0, stdout: expect.stringContaining('1 application') });
    expect(await json('history')).toEqual(before);
  });
});

describe('commands that stay connected', () => {
  it('follow a sync through a restart of the server, with no line twice, until it is terminated', async () => {
    const manifests = [deployment('web', { replicas: 1 }), configMap('later', {}, argo({ 'sync-wave': '1' }))];
    const app = await stage.application({ automated: null, manifests });
    await cli('app', 'wait', app.name, '--operation');
    const sync = started('app', 'sync', app.name);
    await eventually(() => sync.stdout.includes('waiting'));
    expect((await cli('explain', /Operation (\w+)/.exec(sync.stdout)![1]!)).stdout).toMatch(/not applied +ConfigMap/);

    await stage.synclog.restart();
    expect((await cli('app', 'terminate', app.name)).code).toBe(0);
    expect(await sync.code).toBe(1);
    expect(sync.stdout.match(/created +Deployment/g)).toHaveLength(1);
    expect(sync.stdout).toContain('Operation terminated');
  });

  it('end quietly when their reader has gone', async () => {
    const events = started('events', '--follow');
    await eventually(() => events.stdout !== '');
    events.child.stdout.destroy();
    await stage.application({ automated: null, manifests: [configMap('news')] });
    expect([await events.code, events.stderr]).toEqual([0, '']);
  });
});

it('tells who caused drift, and which sync undid it', async () => {
  const settings = configMap('settings');
  const app = await stage.application({ manifests: [settings] });
  await app.synced();
  await stage.api.patch(app.at(settings), { data: { key: 'edited' } }, { fieldManager: 'night-shift' });
  const { id } = await app.operation(2);
  expect(await json('drift', app.name)).toMatchObject([{ fields: ['data.key'], manager: 'night-shift', undoneBy: id }]);
  const gone = cli('app', 'wait', app.name, '--delete');
  await app.delete();
  expect((await gone).code).toBe(0);
  expect(await json('history', app.name)).toMatchObject([
    { trigger: 'self-heal' },
    { trigger: 'automated', health: 'Healthy' },
  ]);
});

it("explains a failed hook with its container's exit code", async () => {
  const app = await stage.application({
    manifests: [configMap('settings'), job({ name: 'migrate', ...argo({ hook: 'PreSync' }) })],
  });
  const kubelet = startKubelet(stage.api, { namespace: app.destination, rule: () => ({ exitCode: 3 }) });
  const { id } = await app.operation(1).finally(() => kubelet.stop());
  expect((await cli('explain', id)).stdout).toMatch(/What the cluster knew of Job .*\n.*exit code 3/);
});

it("signs in with the kubeconfig's token, and says when a token is refused", async () => {
  const env = { SYNCLOG_SERVER: stage.synclog.url, KUBECONFIG: stage.cluster.kubeconfigFor(stage.cluster.tokens.bob) };
  expect(await runSynclog(['history', '-o', 'json'], { env })).toMatchObject({ code: 0, stdout: '[]\n' });
  const refused = await runSynclog(['--token', 'wrong', 'app', 'list'], { env });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('does not accept the token from --token') });
});
