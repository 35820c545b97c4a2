import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Json } from '../../dev/kube-api.js';
import { startSynclog } from '../../dev/synclog.js';
import { verifyBundle } from '../../src/services/audit/bundle.js';
import { freshDatabase } from '../support/servers.js';
import { eventually } from '../support/wait.js';
import { type App, configMap, World } from './world.js';

let world: World;
let databaseUrl: string;
let shop: App;
let first: Json, second: Json;

beforeAll(async () => {
  databaseUrl = await freshDatabase();
  world = await World.start({ args: ['--database-url', databaseUrl] });
  shop = await world.createApp('shop');
  first = await world.sync(shop, { reason: '=first' });
  shop.repository.commit({ 'settings.json': configMap({ v: '2' }) }, 'Second');
  second = await world.sync(shop);
  await world.settled(await world.createApp('shop', { namespace: world.team }));
});
afterAll(() => world?.stop());

describe('the record', () => {
  it('filters and pages the history, and gives it as CSV', async () => {
    const ids = async (query: object) =>
      (await world.ok('listOperations', { query: { application: 'shop', ...query } })).items.map(({ id }: Json) => id);
    expect(await ids({})).toEqual([second.id, first.id]);
    expect(
      await ids({
        revision: first.revision.slice(0, 7),
        phase: ['Succeeded', 'Failed'],
        resource: 'ConfigMap/settings',
      }),
    ).toEqual([first.id]);
    expect(await ids({ since: second.startedAt })).toEqual([second.id]);
    const { nextCursor: cursor } = await world.ok('listOperations', { query: { application: 'shop', limit: 1 } });
    expect(await ids({ cursor })).toEqual([first.id]);

    const { headers, body } = await world.call('operationsCsv', { query: { application: `${world.control}/shop` } });
    expect(headers.get('content-type')).toMatch(/^text\/csv/);
    expect(body.trim().split('\r\n')).toEqual([
      expect.stringMatching(/^id,/),
      expect.stringContaining(second.id),
      expect.stringContaining(",'=first,"),
    ]);
    expect((await world.ok('stats', { query: { application: 'shop' } })).total).toMatchObject({
      deployments: 2,
      failures: 0,
    });
  });

  it('explains and replays an operation', async () => {
    expect(await world.ok('explain', { params: { id: second.id } })).toMatchObject({
      lastGood: { id: first.id },
      diffs: [{ change: 'changed' }],
    });
    expect(await world.ok('replay', { params: { id: second.id } })).toMatchObject({
      operation: second.id,
      verdict: 'match',
    });
  });

  it('lists drift with its field manager', async () => {
    const app = await world.createApp('drifting');
    await world.sync(app);
    await world.settled(app);
    const live = { apiVersion: 'v1', kind: 'ConfigMap', namespace: app.target, name: 'settings' };
    await world.cluster.api.patch(live, { data: { v: 'edited' } }, { fieldManager: 'night-shift' });
    await eventually(async () =>
      expect((await world.ok('listDrift', { query: { application: 'drifting' } })).items).toMatchObject([
        { manager: 'night-shift', fields: ['data.v'] },
      ]),
    );
  });

  it('resumes the event stream on another replica with no gap and no repeat', async () => {
    const args = [
      '--roles',
      'api',
      '--namespace',
      world.control,
      '--application-namespaces',
      world.team,
      '--database-url',
      databaseUrl,
    ];
    const main = world.synclog;
    const replica = await startSynclog({ kubeconfig: world.cluster.synclogKubeconfig, args, token: world.token });
    try {
      const before = await world.open('streamEvents', { query: { after: 0 } });
      await eventually(() => before.ids.length >= 20);
      before.close();
      world.synclog = replica;
      const [after, { id }] = await Promise.all([
        world.open('streamEvents', { query: { after: 0 }, headers: { 'last-event-id': '20' } }),
        world.sync(shop, { dryRun: true }),
      ]);
      await eventually(() =>
        after.messages.some((event) => event.operation === id && event.type === 'OperationSucceeded'),
      );

      await replica.stop();
      await eventually(() => after.ended);
      world.synclog = main;
      const streamed = [...before.messages.slice(0, 20), ...after.messages];
      expect(streamed).toEqual((await world.events()).slice(0, streamed.length));
      expect(after.ids).toEqual(after.messages.map(({ position }) => position));
    } finally {
      world.synclog = main;
      await replica.stop();
    }
  });

  it('publishes a schema that each recorded event fits', async () => {
    const schemas = await world.ok('eventSchemas');
    expect(await world.ok('eventSchema', { params: { type: 'ApplyStarted' } })).toEqual(schemas.ApplyStarted);
    const ajv = new Ajv2020({ validateFormats: false });
    expect((await world.events()).filter(({ type, data }) => !ajv.validate(schemas[type], data))).toEqual([]);
  });

  it('exports bundles that verify against the public key', async () => {
    const { publicKey } = await world.ok('publicKey');
    const file = join(world.synclog.home, 'bundle');
    for (const query of [
      { operation: second.id },
      { application: 'shop' },
      { project: 'default' },
      { since: second.startedAt },
    ]) {
      const bundle = await world.ok('exportBundle', { query });
      expect(bundle).toContain(second.id);
      writeFileSync(file, bundle);
      expect(await verifyBundle(file, { publicKey })).toMatchObject({ ok: true, signer: { verified: true } });
    }
  });

  it('verifies the log against a checkpoint, and not against an altered one', async () => {
    const [checkpoint, { publicKey }] = await Promise.all([world.ok('checkpoint'), world.ok('publicKey')]);
    expect(await world.ok('verify', { body: { checkpoint, publicKey } })).toMatchObject({
      ok: true,
      signer: { verified: true },
    });
    expect((await world.ok('verify', { body: { checkpoint: { ...checkpoint, position: 1 } } })).ok).toBe(false);
    expect(await world.outcome('verify', { body: { publicKey: 'nonsense' } })).toMatch(/^400 body.publicKey/);
  });

  it('redacts a past manifest, but neither a current blob nor an inventory', async () => {
    const app = await world.createApp('leaky', {
      files: { 'settings.json': configMap({ password: 'typed-by-mistake' }) },
    });
    const leak = await world.sync(app);
    const [{ data: intent }] = await world.events({ operation: leak.id, type: 'ApplyStarted' });
    const redact = (digest: string) => world.outcome('redact', { body: { digest, reason: 'A password' } });
    const blob = app.sent({ params: { digest: intent.manifest } });
    expect((await world.ok('applicationBlob', blob)).data.password).toBe('typed-by-mistake');

    const [{ data: settings }] = await world.events({ type: 'SettingsObserved' });
    const [{ data: project }] = await world.events({ type: 'ProjectObserved' });
    for (const digest of [intent.manifest, leak.sources, settings.settings, project.project])
      expect(await redact(digest)).toMatch(/^400 .*still current/);
    app.repository.commit({ 'settings.json': configMap({ v: '2' }) });
    await world.sync(app);
    const [{ data: started }] = await world.events({ operation: leak.id, type: 'OperationStarted' });
    const [{ data: rendered }] = await world.events({ operation: leak.id, type: 'ManifestsRendered' });
    for (const digest of [started.inventory, rendered.output])
      expect(await redact(digest)).toMatch(/^400 .*lists resources and digests/);
    expect(await redact(`sha256:${'0'.repeat(64)}`)).toMatch(/^404 /);

    expect(await redact(intent.manifest)).toMatch(/^200 /);
    expect((await world.call('applicationBlob', blob)).status).toBe(410);
    expect((await world.call('getBlob', { params: { digest: intent.manifest } })).status).toBe(410);
    const shown = [
      await world.ok('exportBundle', { query: { application: 'leaky' } }),
      await world.ok('explain', { params: { id: leak.id } }),
    ];
    expect(JSON.stringify(shown)).not.toContain('typed-by-mistake');
    expect((await world.ok('verify', { body: {} })).ok).toBe(true);
  });
});

describe('the web page', () => {
  it('is served without a token, at its own paths too, under a strict policy', async () => {
    const pages = await Promise.all(
      ['/', '/applications/argocd/shop.example'].map((path) => world.synclog.http('GET', path, undefined, null)),
    );
    for (const { status, headers, body } of pages) {
      expect([status, body]).toEqual([200, expect.stringMatching(/<!doctype html>/i)]);
      expect(headers.get('content-security-policy')).toMatch(/^default-src 'none';script-src 'self';/);
      expect(headers.get('content-security-policy')).not.toMatch(/unsafe|upgrade-insecure/);
    }
    expect((await world.synclog.http('GET', '/assets/missing.js', undefined, null)).status).toBe(404);
  });
});
