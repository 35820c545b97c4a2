import { chmodSync, copyFileSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { Clusters } from '../../src/infra/cluster/clusters.js';
import { clusterKeyStore } from '../../src/infra/keys/cluster-key-store.js';
import { type AnnouncedWrites, fileKeyStore, type KeyStore } from '../../src/infra/keys/key-store.js';
import { Keyring, loadKeyring } from '../../src/infra/keys/keyring.js';
import { latestCheckpoint } from '../../src/infra/log/checkpoints.js';
import { type Database, openDatabase } from '../../src/infra/log/database.js';
import { openLogIdentity } from '../../src/infra/log/identity.js';
import { catchUpKeys, unseal } from '../../src/infra/log/keys-in-use.js';
import { createStore, type Store } from '../../src/infra/log/store.js';
import { SessionStore } from '../../src/infra/sessions/session-store.js';
import { eventMessage } from '../../src/infra/transport/messages.js';
import { rebuildFromKafka } from '../../src/infra/transport/rebuild.js';
import { partitionOf } from '../../src/infra/transport/partitions.js';
import { followKeys } from '../../src/streams/keys/follow-keys.js';
import { KeyRotator } from '../../src/streams/keys/key-rotator.js';
import { Topics } from '../faults/topics.js';
import { event, logger, Resources, text } from '../log/fixtures.js';
import { fixture, RELEASES } from '../release/releases.js';
import { restoreTopics } from '../release/topics.js';
import { freshDatabase, sharedCluster, sharedKafka } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';

const resources = new Resources();
afterAll(() => resources.close());

const STREAM = 'application/argocd/shop';
const refuse = () => Promise.reject(new Error('A file needs no write to a cluster'));
const NO_WRITES: AnnouncedWrites = { create: refuse, delete: refuse };

async function newDatabase(): Promise<Database> {
  const db = await openDatabase({ url: await freshDatabase() }, logger);
  resources.add(() => db.close());
  return db;
}

/** As a process that starts. */
async function start(db: Database, keys: KeyStore): Promise<Store> {
  const store = createStore(db, await loadKeyring(keys), logger);
  const { ids, knownIds } = store.keyring;
  await openLogIdentity(store.log, { cluster: 'one', namespace: 'argocd', keys: ids }, knownIds);
  await catchUpKeys(store);
  return store;
}

async function fill(store: Store, values = 1): Promise<Store> {
  const sealed = Array.from({ length: values }, (_, index) => ({
    digest: `d${index}`,
    ciphertext: store.keyring.seal(Buffer.from('password'), `${STREAM} d${index}`),
  }));
  await store.log.append({ stream: STREAM, events: [event('Noted')], sealed });
  await new SessionStore(store.db, store.keyring).create('id', 'dana', 'tokens', Date.now() + 3_600_000);
  return store;
}

const storedValue = async ({ sealed }: Store) => (await sealed.read(STREAM, ['d0'])).get('d0')!;

async function expectNothingLost(store: Store): Promise<void> {
  expect(text(await unseal(store, await storedValue(store), `${STREAM} d0`))).toBe('password');
  expect(await new SessionStore(store.db, store.keyring).get('id')).toMatchObject({ state: 'tokens', version: 0 });
  expect(await latestCheckpoint(store)).toMatchObject({ publicKey: store.keyring.publicKey });
}

const rotate = (store: Store, writes = NO_WRITES) => new KeyRotator(store, 'admin').rotate(writes);
const story = async ({ log }: Store) => (await log.readStream('system')).map(({ type }) => type).slice(1);
const keysFile = () => join(resources.folder(), 'keys.json');
const WHOLE = ['KeyRotationStarted', 'KeysRotated', 'KeyRotationFinished'];

async function inFile(): Promise<{ keys: KeyStore; writes: AnnouncedWrites; expectTidy(): unknown }> {
  const path = keysFile();
  copyFileSync(fixture(RELEASES[0]!, 'keys.json'), path);
  chmodSync(path, 0o640);
  const expectTidy = () =>
    expect([readdirSync(dirname(path)), statSync(path).mode & 0o777]).toEqual([['keys.json'], 0o640]);
  return Promise.resolve({ keys: fileKeyStore(path), writes: NO_WRITES, expectTidy });
}

async function inSecret(): ReturnType<typeof inFile> {
  const { api, synclogKubeconfig } = await sharedCluster();
  const namespace = uniqueName('keys');
  await api.createNamespace(namespace);
  const clusters = new Clusters({ kubeconfig: synclogKubeconfig, readOnly: false, logger });
  resources.add(() => clusters.close());
  const send = async (method: 'POST' | 'DELETE', name: string, body: Json) => {
    const path = `/api/v1/namespaces/${namespace}/secrets${name && `/${name}`}`;
    expect([200, 201, 404, 409]).toContain((await clusters.local.client.request({ method, path, body })).status);
  };
  const find = (name: string) => api.find({ apiVersion: 'v1', kind: 'Secret', namespace, name });
  return {
    keys: clusterKeyStore(clusters.local, namespace, { mayCreate: true }),
    writes: {
      create: (object) => send('POST', '', object),
      delete: ({ metadata: { name, uid } }) => send('DELETE', name, { preconditions: { uid } }),
    },
    expectTidy: async () =>
      expect([await find('synclog-keys'), await find('synclog-keys-next')]).toMatchObject([
        { immutable: true },
        undefined,
      ]),
  };
}

/** Rotates as a process that is killed after this many writes. Gives whether it came to its end before that. */
async function rotateUntilKilled(store: Store, writes: AnnouncedWrites, allowed: number): Promise<boolean> {
  let kill: (finished: boolean) => void;
  const killed = new Promise<boolean>((resolve) => (kill = resolve));
  const counted = async <T>(write: Promise<T>): Promise<T> => {
    const result = await write;
    if (--allowed > 0) return result;
    kill(false);
    return new Promise(() => undefined);
  };
  const source = store.keyring.source!;
  const keys: KeyStore = { ...source, replace: (...args) => counted(source.replace(...args)) };
  const query = (sql: string, parameters?: unknown[]) =>
    sql.startsWith('UPDATE') ? counted(store.db.query(sql, parameters)) : store.db.query(sql, parameters);
  const mortal: Store = {
    ...store,
    keyring: await loadKeyring(keys),
    db: Object.assign(Object.create(store.db), { query }),
    log: Object.assign(Object.create(store.log), { append: (append: Json) => counted(store.log.append(append)) }),
  };
  const mortalWrites: AnnouncedWrites = {
    create: (object) => counted(writes.create(object)),
    delete: (live) => counted(writes.delete(live)),
  };
  return Promise.race([killed, rotate(mortal, mortalWrites).then(() => true)]);
}

describe.each([
  ["a release's file", inFile, 6],
  ['the Secret', inSecret, 10],
])('with the keys in %s', (_, place, steps) => {
  it('a kill after any write loses nothing, and the next run goes on', async () => {
    const [db, { keys, writes, expectTidy }] = [await newDatabase(), await place()];
    const bystander = await fill(await start(db, keys));

    for (let step = 1; step < steps; step++) {
      expect(await rotateUntilKilled(await start(db, keys), writes, step)).toBe(false);
      const restarted = await start(db, keys);
      await expectNothingLost(restarted);
      await expectNothingLost(bystander);

      expect(await rotate(restarted, writes)).toMatchObject({ generation: step + 1, resumed: true });
      expect(restarted.keyring.tryUnseal(await storedValue(restarted), `${STREAM} d0`)?.generation).toBe(step + 1);
      await expectTidy();
    }
    expect(await rotateUntilKilled(await start(db, keys), writes, steps + 1)).toBe(true);
    expect(await story(bystander)).toEqual(Array.from({ length: steps }, () => WHOLE).flat());
  });

  it('rivals agree on the new keys', async () => {
    const [db, { keys, writes }] = [await newDatabase(), await place()];
    await fill(await start(db, keys));
    const rivals = await Promise.all([1, 2, 3].map(() => start(db, keys)));

    const results = await Promise.all(rivals.map((rival) => rotate(rival, writes)));

    const { keyring } = await start(db, keys);
    for (const { generation, keys: ids } of results) expect(keyring.knownIds[generation - 1]).toEqual(ids);
    for (const rival of rivals) await expectNothingLost(rival);
  });
});

it('takes back a draft that reaches the cluster only after a rival has finished', async () => {
  const [db, { keys, writes, expectTidy }] = [await newDatabase(), await inSecret()];
  const [slow, quick] = [await fill(await start(db, keys)), await start(db, keys)];
  let overtaking: Promise<unknown> | undefined;
  const create: AnnouncedWrites['create'] = async (object) => {
    await (overtaking ??= rotate(quick, writes));
    await writes.create(object);
  };

  expect(await rotate(slow, { ...writes, create })).toMatchObject({ generation: 2, keys: quick.keyring.ids });

  expect(await story(slow)).toEqual(WHOLE);
  await expectNothingLost(slow);
  await expectTidy();
});

it('seals every page of values again, and leaves one that no key opens', async () => {
  const store = await fill(await start(await newDatabase(), fileKeyStore(keysFile())), 70);
  await store.db.query("UPDATE sealed_values SET ciphertext = 'damaged' WHERE digest = 'd5'");

  expect((await rotate(store)).resealed).toEqual({ values: 69, sessions: 1, unreadable: 1 });
});

it('goes on with the old keys if the new ones cannot be stored, and never ends on those that it left behind', async () => {
  const { keys, writes } = await inSecret();
  const store = await fill(await start(await newDatabase(), keys));

  await expect(rotate(store, { ...writes, delete: () => Promise.reject(new Error('forbidden')) })).rejects.toThrow(
    'forbidden',
  );

  expect(store.keyring.generation).toBe(1);
  await expectNothingLost(store);
  expect(await rotate(store, writes)).toMatchObject({ generation: 3, resumed: false });
  expect(await story(store)).toEqual(['KeyRotationStarted', 'KeyRotationFailed', ...WHOLE, ...WHOLE]);
});

it('tells a process with an old copy of the file what it lacks, until it has it', async () => {
  const [db, path, copy] = [await newDatabase(), keysFile(), keysFile()];
  const store = await fill(await start(db, fileKeyStore(path)));
  copyFileSync(path, copy);
  const stale = await start(db, fileKeyStore(copy));
  resources.running(await followKeys(stale, logger));

  await rotate(store);

  const why = new RegExp(`rotated at position 4, and the new ones .* are not in ${copy}`);
  await eventually(() => expect(stale.keyring.problem).toMatch(why));
  await expect(latestCheckpoint(stale)).rejects.toThrow(why);
  await expect(start(db, fileKeyStore(copy))).rejects.toThrow(why);
  expect(() => stale.keyring.seal(Buffer.from('password'), 'here')).toThrow(why);
  writeFileSync(copy, (await store.keyring.source!.read())!);
  await eventually(() => expect([stale.keyring.problem, stale.keyring.generation]).toEqual([null, 2]));
});

it('takes a database from before two rotations on to the current keys', async () => {
  const keys = fileKeyStore(keysFile());
  const [backup, live] = [await fill(await start(await newDatabase(), keys)), await start(await newDatabase(), keys)];
  await rotate(live);
  await rotate(live);

  const restored = await start(backup.db, keys);
  await expectNothingLost(restored);
  resources.running(await followKeys(restored, logger));

  expect(await story(restored)).toEqual(['KeysRotated', 'KeysRotated', 'KeyRotationFinished']);
  expect(restored.keyring.tryUnseal(await storedValue(restored), `${STREAM} d0`)?.generation).toBe(3);
});

it('rebuilds from messages under both MACs, from none under the retired one after the rotation, and not with old keys', async () => {
  const store = await start(await newDatabase(), fileKeyStore(keysFile()));
  const oldKeys = (await store.keyring.source!.read())!;
  const retired = new Keyring(oldKeys);
  const { position } = await rotate(store);
  const [late] = await store.log.append({ stream: STREAM, events: [event('Noted')] });
  const topics = new Topics((await sharedKafka()).brokers);
  const options = { brokers: topics.brokers, topicPrefix: topics.prefix };
  await restoreTopics(topics, {});
  const { log } = store.keyring.handOvers[0]!;
  const messages = (await store.log.readAll({ after: 0, limit: 10 })).map((one) => ({
    ...eventMessage(one, {
      log,
      keyring: one.position < position || one.hash === late!.hash ? retired : store.keyring,
    }),
    partition: partitionOf(one.stream),
  }));
  await eventually(() => topics.sendAsEvents(messages));

  expect(await rebuildFromKafka(options, await newDatabase(), logger, store.keyring)).toMatchObject({
    events: late!.position - 1,
  });
  await expect(rebuildFromKafka(options, await newDatabase(), logger, new Keyring(oldKeys))).rejects.toThrow(
    `The keys were rotated at position ${position}`,
  );
});
