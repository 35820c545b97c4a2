import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { eventually } from '../support/wait.js';
import { type App, World } from './world.js';

let world: World;
let app: App;
let files: string[];

beforeAll(async () => {
  world = await World.start({ args: ['--observe'], env: { SYNCLOG_ADMIN_TOKEN: undefined } });
  files = ['data/client.json', '.local/state/synclog/client.json'].map((file) => join(world.synclog.home, file));
  world.token = readFileSync(join(world.synclog.home, 'data/admin-token'), 'utf8').trim();
  app = await world.createApp('shop');
});
afterAll(() => world?.stop());

function writeStatusAsArgoCd(status: string, health: string) {
  const resources = [{ version: 'v1', kind: 'ConfigMap', namespace: app.target, name: 'settings', status }];
  const patch = { status: { sync: { status, revision: app.revision }, health: { status: health }, resources } };
  return world.cluster.api.patch(app.address, patch, { fieldManager: 'argocd-application-controller' });
}

const told = (findings: Json[]) => findings.map(({ severity, message }) => `${severity}: ${message}`);

describe('a server that observes Argo CD', () => {
  it('refuses to sync', async () => {
    await world.settled(app);
    expect((await world.call('sync', app.sent({ body: {} }))).body.message).toBe(
      'synclog only observes this application',
    );
  });

  it('refuses to write for a caller', async () => {
    expect(await world.outcome('deleteApplication', app.sent())).toBe('400 synclog only observes, and writes nothing');
    expect(await world.events({ type: 'CallerWriteStarted' })).toEqual([]);
  });

  it('has doctor say ready while both agree, and where they do not', async () => {
    await writeStatusAsArgoCd('OutOfSync', 'Missing');
    await eventually(async () => expect(await world.ok('doctor')).toMatchObject({ ready: true, general: [] }));

    await writeStatusAsArgoCd('Synced', 'Healthy');
    await world.settled(app);
    const { ready, applications } = await world.ok('doctor');
    expect([ready, told(applications[0].findings)]).toEqual([
      false,
      [
        'blocker: its sync status is OutOfSync here, and Synced for Argo CD',
        'blocker: its health is Missing here, and Healthy for Argo CD',
        `blocker: the first sync would create ConfigMap ${app.target}/settings, and Argo CD's would not`,
      ],
    ]);
  });

  it('has doctor name the settings, projects and credentials that are not supported', async () => {
    const namespace = world.control;
    const labels = { 'argocd.argoproj.io/secret-type': 'repo-creds' };
    const stringData = { url: 'https://git.example.com/', githubAppID: '1', githubAppPrivateKey: 'open-sesame' };
    await world.cluster.api.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name: 'github', labels },
      stringData,
    });
    await world.cluster.api.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name: 'argocd-cm' },
      data: { configManagementPlugins: '- name: old' },
    });
    await world.createProject('signed', { signatureKeys: [{ keyID: 'ABCD' }] });
    await eventually(async () =>
      expect(told((await world.ok('doctor')).general)).toEqual([
        expect.stringMatching(/^warning: argocd-cm key configManagementPlugins has no effect/),
        expect.stringMatching(/^blocker: project 'signed': spec.signatureKeys/),
        'blocker: Secret github: githubAppPrivateKey must be an RSA private key in PEM, of at least 2048 bits',
      ]),
    );
  });
});

describe('the admin token that an embedded server makes', () => {
  it('is told to the local command line in private files', () => {
    for (const file of files)
      expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ server: world.synclog.url, token: world.token });
    for (const file of [...files, join(world.synclog.home, 'data/admin-token')])
      expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readFileSync(join(world.synclog.home, 'serve.log'), 'utf8')).not.toContain(world.token);
  });

  it('outlasts a restart, as those files do not', async () => {
    await world.synclog.stop();
    expect(files.filter((file) => existsSync(file))).toEqual([]);
    await world.synclog.start();
    expect((await world.ok('whoami')).username).toBe('admin');
  });
});
