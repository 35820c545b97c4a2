import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import { hashSync } from 'bcryptjs';
import { SignJWT } from 'jose';
import type { Json } from '../../dev/kube-api.js';
import { temporaryFolder } from '../../dev/processes.js';
import { runSynclog } from '../../dev/synclog.js';
import { Keyring } from '../../src/infra/keys/keyring.js';
import { Topics } from '../faults/topics.js';
import { chart, PASSWORD_TEMPLATE } from '../rendering/charts.js';
import { secret } from '../support/manifests.js';
import { allPages } from '../support/record.js';
import { freshDatabase, sharedKafka } from '../support/servers.js';
import { Stage } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const folder = temporaryFolder('keys');
const file = (name: string) => join(folder, name);
const LOGIN = secret('login', {});

it.concurrent('rotates the Secret under several processes, and changes nothing else', async () => {
  const stage = new Stage();
  await stage.prepare();
  const { api, namespace } = stage;
  await api.create(secret('argocd-secret', { 'admin.password': hashSync('correct horse', 4) }, { namespace }));
  const role = { name: 'ci', policies: [] };
  const topics = new Topics((await sharedKafka()).brokers);
  const kafka = ['--kafka-brokers', topics.brokers.join(','), '--kafka-topic-prefix', topics.prefix];
  const server = await stage.launch({ args: [...kafka, '--roles', 'api'] });
  const others = await stage.launch({ args: kafka });
  try {
    const app = await stage.application({ files: chart('shop', {}, PASSWORD_TEMPLATE), source: { path: 'shop' } });
    const project = await stage.project({ roles: [role] });
    await app.synced();
    await app.operation(1);
    await app.condition('UnstableRenderWarning');
    const { data: password } = await app.find(LOGIN);
    const storedKeys = async () =>
      Buffer.from(
        (await api.find({ apiVersion: 'v1', kind: 'Secret', namespace, name: 'synclog-keys' })).data['keys.json'],
        'base64',
      ).toString();
    const retired = new Keyring(await storedKeys());
    const signIn = async () =>
      (await server.http('POST', '/api/v1/session', { username: 'admin', password: 'correct horse' }, null)).body.token;
    const tokens = [await signIn(), (await server.json(['token', 'create', `${project}/ci`])).token];
    const save = async (when: string) => {
      for (const command of ['checkpoint', 'public-key', 'export'])
        expect(await others.cli([command, '--out', file(`${command}-${when}`)])).toMatchObject({ code: 0 });
    };
    await save('before');
    const before = (await app.events()).length;

    const rotation = await server.json(['keys', 'rotate', '--reason', 'Every year']);

    expect(rotation).toMatchObject({ generation: 2, resumed: false, resealed: { values: 1, unreadable: 0 } });
    await eventually(() => expect(others.output()).toContain('Took up the new keys'));
    await others.restart();
    await app.refresh('normal');
    const since = (await app.events()).slice(before).map(({ type }) => type);
    expect(since.filter((type) => /Drift|Sync|Operation|Rendered|ResourceChanged/.test(type))).toEqual([]);

    // Only the value that was sealed again can bring this one back.
    await api.delete(app.at(LOGIN));
    await app.operation(2);
    expect((await app.find(LOGIN)).data).toEqual(password);

    const late = await new SignJWT({ iss: 'argocd', sub: 'admin:login', iat: Math.floor(Date.now() / 1000) + 3600 })
      .setProtectedHeader({ alg: 'HS256' })
      .sign(Buffer.from(retired.authenticate('server.secretkey')));
    const statusOf = async (token: string) => (await others.http('GET', '/api/v1/whoami', undefined, token)).status;
    expect(await Promise.all([...tokens, await signIn(), late].map(statusOf))).toEqual([200, 200, 200, 401]);

    await save('after');
    for (const [signed, trusted] of [
      ['after', 'before'],
      ['before', 'after'],
    ]) {
      const flags = ['--checkpoint', file(`checkpoint-${signed}`), '--public-key', file(`public-key-${trusted}`)];
      const offline = await runSynclog(['verify', '--bundle', file(`export-${signed}`), ...flags]);
      for (const result of [offline, await server.cli(['verify', ...flags])])
        expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('a signed hand-over ties') });
    }

    const events = await allPages(server, '/api/v1/events');
    await eventually(async () => expect((await topics.read('events')).length).toBeGreaterThanOrEqual(events.length));
    const store = ['--database-url', await freshDatabase(), '--kubeconfig', stage.kubeconfig, '--namespace', namespace];
    const rebuilt = await runSynclog(['rebuild', '--from-kafka', ...store, ...kafka]);
    expect(Number(/Restored (\d+) events/.exec(rebuilt.stdout)?.[1])).toBeGreaterThan(rotation.position);
    expect(others.output()).not.toContain('Skipped Kafka messages');
    const [added] = JSON.parse(await storedKeys()).rotations;
    for (const key of Object.values<string>(added))
      expect(JSON.stringify(events) + server.output() + others.output()).not.toContain(key);
  } finally {
    await others.stop();
    await stage.finish();
  }
});

it.concurrent("rotates a data directory's keys, which then open a backup from before", async () => {
  const stage = new Stage();
  await stage.prepare({ embedded: true });
  const server = await stage.launch();
  try {
    const app = await stage.application({ manifests: [secret('login', { password: 'hunter2' })] });
    await app.operation(1);

    const dataDir = ['--data-dir', join(server.home, 'data')];
    expect(await runSynclog(['backup', ...dataDir, '--out', file('backup')])).toMatchObject({ code: 0 });

    expect(await server.cli(['keys', 'rotate'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Sealed 1 value and 0 sessions again.'),
    });
    await server.kill();
    expect(await runSynclog(['restore', file('backup'), ...dataDir, '--replace'])).toMatchObject({ code: 0 });
    await server.start();

    const { knownIds } = new Keyring(readFileSync(join(server.home, 'data/keys.json'), 'utf8'));
    const { body }: Json = await server.http('GET', '/api/v1/public-key');
    expect(body.keyId).toBe(knownIds[1]!.signing);
    await stage.api.delete(app.at(LOGIN));
    expect(await app.operation(2)).toMatchObject({ phase: 'Succeeded' });
  } finally {
    await stage.finish();
  }
});
