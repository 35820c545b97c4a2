import { readdirSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { archiverUrl } from '../../dev/postgres.js';
import type { Envelope } from '../../src/domain/events/envelope.js';
import { generateKeys, withNewGeneration } from '../../src/infra/keys/generations.js';
import { Keyring } from '../../src/infra/keys/keyring.js';
import { type Free, openFreeing } from '../../src/infra/log/archive/freeing.js';
import { latestCheckpoint, readHashes } from '../../src/infra/log/checkpoints.js';
import { redactBlob } from '../../src/infra/log/redact.js';
import { createStore, type Store } from '../../src/infra/log/store.js';
import { canonicalJson } from '../../src/lib/json.js';
import { exportBundle } from '../../src/services/audit/bundle-export.js';
import { verifyLog } from '../../src/services/audit/verify-log.js';
import { loadState } from '../../src/streams/application/load-state.js';
import { rebuildProjections, startProjections } from '../../src/streams/projections/projections.js';
import { type EventFilter, Queries } from '../../src/streams/projections/queries.js';
import { findWrites } from '../../src/streams/projections/read/find-writes.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { keyring, keys, logger, Resources } from '../log/fixtures.js';
import { Story } from '../projections/story.js';
import { ALL, APPS, dayOf, type Log, manifestOf, oldLog, ROUNDS, STREAMS } from './fixtures.js';

const resources = new Resources();
afterAll(() => resources.close());

const [SHOP] = APPS as [(typeof APPS)[0]];
const stateOf = (store: Store, id = SHOP, until?: number) =>
  loadState(store, id, () => new DocumentCache(store.blobs).open(), until).then((state) => canonicalJson(state));
const digestOf = (store: Store, value: unknown) => new DocumentCache(store.blobs).make(value).blob.digest;
const rowsIn = async ({ db }: Store, table: string) =>
  (await db.query<{ count: number }>(`SELECT count(*) FROM ${table}`))[0]?.count;
const typesOnRecord = async ({ log }: Store) => (await log.readStream('system')).slice(1).map(({ type }) => type);
/** As a process that has just started, and has nothing of the archive in memory. */
const restarted = ({ db }: Store, archiveFrom?: string) => createStore(db, keyring, logger, archiveFrom);

async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const item of items) all.push(item);
  return all;
}

async function withoutArchive({ store, folder }: Log, work: (store: Store) => Promise<void>): Promise<void> {
  renameSync(folder, `${folder}-away`);
  await work(restarted(store)).finally(() => renameSync(`${folder}-away`, folder));
}

/** What every kind of reader says of the applications. */
async function answers({ store, operations }: Log, head: number) {
  const documents = new DocumentCache(store.blobs);
  const projections = startProjections({ store, documents, logger });
  await projections.catchUp().finally(() => projections.stop());
  const queries = new Queries(store, documents);
  const events = async (filter: EventFilter) => {
    const all: Envelope[] = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await queries.events(ALL, filter, { limit: 17, cursor });
      all.push(...page.items);
      cursor = page.next;
    }
    return all.filter(({ position }) => position <= head);
  };
  const bundle = async (selection: Parameters<typeof exportBundle>[1]) =>
    (await collect(await exportBundle(store, selection))).slice(1, -1).sort();
  const period = { since: dayOf(1), until: dayOf(2) };
  const filters: EventFilter[] = [
    ...[{}, period, { after: 40 }, { application: SHOP }, { application: SHOP, after: 40 }],
    ...[{ operation: operations[2] }, { types: ['ApplyStarted'] }, { namespace: 'shop' }],
  ];
  const moments = [{ time: dayOf(2) }, { time: dayOf(-2) }, ...[1, 7, 26, 44, 70].map((position) => ({ position }))];
  return {
    log: await store.log.readAll({ after: 0, limit: head }),
    page: await store.log.readAll({ after: 20, limit: 9 }),
    hashes: await collect(readHashes(store.db, 0, head)),
    stream: await store.log.readStream(STREAMS[1]!),
    run: await store.log.readStream(STREAMS[1]!, { after: 4, until: 9 }),
    limited: await store.log.readStream(STREAMS[1]!, { after: 2, limit: 14 }),
    states: await Promise.all([undefined, 6, 15].map((until) => stateOf(store, SHOP, until))),
    history: await queries.history(ALL, {}, { limit: 100 }),
    intoNamespace: await queries.history(ALL, { namespace: 'shop' }, { limit: 100 }),
    timeline: await queries.timeline(ALL, {}, { limit: 100 }),
    explained: await Promise.all(operations.slice(0, 6).map((id) => queries.explain(ALL, id))),
    oldestFirst: await Promise.all(filters.map(events)),
    newestFirst: await Promise.all(filters.map((filter) => events({ newestFirst: true, ...filter }))),
    streams: await queries.streams(ALL, { types: ['OperationFailed'] }),
    versions: await Promise.all(moments.map((moment) => queries.versionAt(ALL, SHOP, moment))),
    writes: await findWrites(store.db, ALL, SHOP, { kind: 'ConfigMap', name: 'settings' }, 5),
    bundles: [
      await bundle({ operation: operations[2]! }),
      await bundle({ streams: STREAMS, ...period }),
      await bundle({ streams: STREAMS }),
    ],
  };
}

describe.each([
  ['PostgreSQL', false],
  ['the embedded database', true],
])('an archive of %s', (_, embedded) => {
  let log: Log;
  let head: number;
  let before: Awaited<ReturnType<typeof answers>>;
  beforeAll(async () => {
    log = await oldLog(resources, { embedded });
    head = await log.store.log.head();
    before = await answers(log, head);
  }, 120_000);

  it('frees only what is older than the time, and then the rest, and changes no answer', async () => {
    const checkpoint = await latestCheckpoint(log.store);
    const first = await log.archive({ before: dayOf(2) });
    const stored = await log.store.db.query<{ position: number }>('SELECT position FROM events');
    const positions = new Set(stored.map(({ position }) => position));
    const gone = before.log.filter(({ position }) => !positions.has(position));
    expect(gone).toHaveLength(first.events);
    expect(gone).toEqual(before.log.filter(({ operation, time }) => operation && time < dayOf(2)));
    expect(first).toMatchObject({ skipped: [], segments: expect.arrayContaining(readdirSync(log.folder)) });
    expect(first.blobs).toBeGreaterThan(0);
    expect(await answers(log, head)).toEqual(before);

    await log.archive();
    expect(await rowsIn(log.store, 'events WHERE operation IS NOT NULL')).toBe(0);
    expect(await answers(log, head)).toEqual(before);
    expect(await verifyLog(log.store, { checkpoint })).toMatchObject({
      problems: [],
      events: await log.store.log.head(),
    });
  }, 120_000);

  it('appends nothing when there is nothing to do', async () => {
    const end = await log.store.log.head();
    expect(await log.archive({ before: new Date().toISOString() })).toMatchObject({
      segments: [],
      events: 0,
      blobs: 0,
    });
    expect(await log.store.log.head()).toBe(end);
  });

  it('still refuses the service its UPDATE, DELETE and TRUNCATE, and the functions that free', async () => {
    const [{ id } = { id: 0 }] = await log.store.db.query<{ id: number }>('SELECT min(id) AS id FROM archive_segments');
    const free = await openFreeing(log.store.db, log.url && (await archiverUrl(log.url)), logger);
    await expect(free('free_events', 5, [])).rejects.toThrow('no segment is on record');
    for (const sql of [
      "UPDATE events SET actor = 'x'",
      'DELETE FROM events WHERE position = 2',
      'TRUNCATE events',
      `SELECT free_events(${id}, '[]')`,
      `SELECT free_blobs(${id}, '[]', '{}')`,
    ])
      await expect(log.store.db.query(sql)).rejects.toThrow('append-only');
  });

  it('needs no archive for the present, and names the segment for the past', () =>
    withoutArchive(log, async (store) => {
      const queries = new Queries(store, new DocumentCache(store.blobs));
      expect(await stateOf(store)).toEqual(before.states[0]);
      expect(await queries.history(ALL, { namespace: 'shop' }, { limit: 100 })).toEqual(before.intoNamespace);
      expect(await queries.timeline(ALL, {}, { limit: 100 })).toEqual(before.timeline);
      expect(await latestCheckpoint(store)).toMatchObject({ position: await store.log.head() });

      const missing = /segment events-0+1-0+25-\w+\.segment of the archive cannot be read from .*: it is missing/;
      await expect(queries.explain(ALL, log.operations[0]!)).rejects.toThrow(/segment \S+ of the archive/);
      await expect(stateOf(store, SHOP, 6)).rejects.toThrow(missing);
      await expect(exportBundle(store, { streams: STREAMS })).rejects.toThrow(missing);
      await expect(store.blobs.bytesOf(digestOf(store, manifestOf('shop', 0)))).rejects.toThrow(/segment blobs-/);
      await expect(rebuildProjections(store)).rejects.toThrow(missing);
      expect(await queries.history(ALL, {}, { limit: 100 })).toEqual(before.history);
      expect((await verifyLog(store)).problems[0]?.message).toMatch(missing);
      expect(await verifyLog(restarted(store, `${log.folder}-away`))).toMatchObject({ problems: [] });
    }));

  it('folds through the archive without snapshots, and never gives a state that lacks its past', async () => {
    await log.store.snapshots.clear();
    await withoutArchive(log, (store) => expect(stateOf(store)).rejects.toThrow('it is missing'));
    await log.archive();
    await withoutArchive(log, (store) => expect(stateOf(store)).resolves.toEqual(before.states[0]));
    const store = restarted(log.store);
    expect(await rebuildProjections(store, { full: true })).toMatchObject({ unfolded: [] });
    expect(await answers({ ...log, store }, head)).toEqual(before);
  }, 120_000);

  it('gives a follower that is behind every event', async () => {
    const seen: Envelope[] = [];
    const follower = log.store.log.follow(0, (events) => void seen.push(...events));
    await follower.catchUp().finally(() => follower.stop());
    expect(seen.slice(0, head)).toEqual(before.log);
  });

  it('erases a redacted blob from its segment, by erasing its only key', async () => {
    const { store } = log;
    const digest = digestOf(store, manifestOf('blog', 0));
    const { salt, bytes } = (await store.blobs.read([digest])).get(digest)!;
    expect(await rowsIn(store, `blobs WHERE digest = '${digest}'`)).toBe(0);
    await withoutArchive(log, async (cut) => void (await redactBlob(cut, { digest, reason: 'leak', actor: 'tester' })));

    expect(await restarted(store).blobs.bytesOf(digest)).toBeUndefined();
    expect(await store.db.query('SELECT size, salt FROM blobs WHERE digest = $1', [digest])).toEqual([
      { size: bytes.length, salt: null },
    ]);
    expect(await rowsIn(store, `archived_blobs WHERE digest = '${digest}'`)).toBe(0);
    // Whoever has the sealing key gets no further than this.
    for (const name of readdirSync(log.folder).filter((file) => file.startsWith('blobs'))) {
      const segment = readFileSync(join(log.folder, name));
      const frames = [];
      for (let at = segment.indexOf('\n') + 5; at < segment.length; at += segment.readUInt32BE(at - 4) + 4)
        frames.push(keyring.unseal(segment.subarray(at, at + segment.readUInt32BE(at - 4)), `segment:${name}:${at}`));
      for (const frame of frames.slice(1).map((one) => Buffer.from(one))) {
        expect([salt, 'blog-value', Buffer.from('1f8b0800', 'hex')].filter((part) => frame.includes(part))).toEqual([]);
      }
    }
    expect(await verifyLog(store)).toMatchObject({ problems: [] });
  });
});

describe('archiving', () => {
  it.concurrent('keeps a running operation and what it needs, and frees them once it has ended', async () => {
    const log = await oldLog(resources);
    const story = new Story(log.store, SHOP, Date.parse(dayOf(ROUNDS - 0.5)));
    const id = story.sync({ objects: [manifestOf('shop', 0)], unfinished: true });
    await story.append();
    const state = await stateOf(log.store);
    await log.archive();
    await withoutArchive(log, async (store) => {
      expect(await stateOf(store)).toEqual(state);
      expect(await store.blobs.bytesOf(digestOf(store, manifestOf('shop', 0)))).toBeDefined();
    });
    expect(await rowsIn(log.store, `events WHERE operation <> '${id}'`)).toBe(0);

    const ending = { basedOn: 0, attempts: 1, revisions: [], results: story.document([]), target: null, message: '' };
    story.add('OperationSucceeded', ending, id);
    story.status('Healthy');
    await story.append();
    await log.archive({ before: new Date().toISOString() });
    expect(await rowsIn(log.store, 'events WHERE operation IS NOT NULL')).toBe(0);
    expect(await verifyLog(log.store)).toMatchObject({ problems: [] });
  });

  it.concurrent('keeps a blob that comes into use between the check and the freeing', async () => {
    const log = await oldLog(resources);
    const { store } = log;
    const real = await openFreeing(store.db, await archiverUrl(log.url!), logger);
    const free: Free = async (name, ...values) => {
      const story = new Story(store, SHOP, Date.now());
      story.sync({ objects: [manifestOf('shop', 0)], unfinished: true });
      if (name === 'free_blobs') await story.append();
      return real(name, ...values);
    };
    await log.archive({ free });
    const stored = (name: string) => rowsIn(store, `blobs WHERE digest = '${digestOf(store, manifestOf(name, 0))}'`);
    expect([await stored('shop'), await stored('blog')]).toEqual([1, 0]);
  });

  it.concurrent('loses nothing when it is cut off at each step in turn, and goes on', async () => {
    const log = await oldLog(resources);
    const { store } = log;
    const head = await store.log.head();
    const whole = await store.log.readAll({ after: 0, limit: head });
    // A process that dies at an append has done all before it, and records no failure.
    const append = store.log.append.bind(store.log);
    const deaths = ['ArchiveStarted', 'SegmentArchived', 'free', 'SegmentFreed'];
    for (const stem of ['events', 'blobs']) {
      for (const death of deaths) {
        store.log.append = async (given) => {
          const { type, data } = given.events[0]!;
          const isAt = (step: string) => type === step && JSON.stringify(data).includes(`"${stem}-`);
          if (isAt(death)) throw new Error('killed');
          const recorded = await append(given);
          if (death === 'free' && isAt('SegmentArchived')) throw new Error('killed');
          return recorded;
        };
        await expect(log.archive()).rejects.toThrow('killed');
        expect(await store.log.readAll({ after: 0, limit: head })).toEqual(whole);
      }
    }
    store.log.append = append;
    await log.archive();

    const types = await typesOnRecord(store);
    const count = (wanted: string) => types.filter((type) => type === wanted).length;
    expect([count('ArchiveFailed'), count('SegmentFreed')]).toEqual([2, count('ArchiveStarted') - 2]);
    expect(await rowsIn(store, 'events WHERE operation IS NOT NULL')).toBe(0);
    expect(await verifyLog(store)).toMatchObject({ problems: [] });
  });

  it.concurrent('frees nothing for a segment that reads back wrong, or is lost before the rerun', async () => {
    const log = await oldLog(resources);
    const { store, folder } = log;
    const count = () => rowsIn(store, 'events WHERE operation IS NOT NULL');
    const all = await count();
    const storage = await store.archive.storage(folder);
    const { put } = storage;
    storage.put = (name, bytes) => put(name, bytes.subarray(0, -1));
    await expect(log.archive()).rejects.toThrow('it does not match its hash');
    storage.put = put;
    await expect(log.archive({ free: () => Promise.reject(new Error('killed')) })).rejects.toThrow('killed');
    expect(await count()).toBe(all);

    rmSync(folder, { recursive: true });
    await log.archive();
    expect((await typesOnRecord(store)).slice(0, 6).join(' ')).toBe(
      'ArchiveStarted ArchiveFailed ArchiveStarted SegmentArchived ArchiveFailed ArchiveStarted',
    );
    expect(await verifyLog(store)).toMatchObject({ problems: [] });
  });

  it.concurrent('leaves the history as it was when a rebuild meets a segment that is cut short', async () => {
    const log = await oldLog(resources);
    const [name = ''] = (await log.archive()).segments;
    truncateSync(join(log.folder, name), 200);

    await expect(rebuildProjections(restarted(log.store), { full: true })).rejects.toThrow(`segment ${name}`);

    expect(await rowsIn(log.store, 'operations')).toBe(log.operations.length);
  });

  it.concurrent('also checks the segments before its snapshot, for an operation that was running then', async () => {
    const log = await oldLog(resources);
    const [name = ''] = (await log.archive()).segments;
    await log.store.db.query(
      `INSERT INTO projection_snapshots SELECT 0, $1, 1, $2, projection_checksum(0, $1, $2), '[]', '{}'`,
      [await log.store.log.head(), log.operations],
    );
    truncateSync(join(log.folder, name), 200);

    await expect(rebuildProjections(restarted(log.store))).rejects.toThrow(`segment ${name}`);
  });

  it.concurrent('names the key that sealed a segment, and opens it after a rotation', async () => {
    const log = await oldLog(resources);
    const [name = ''] = (await log.archive()).segments;
    const [header = ''] = readFileSync(join(log.folder, name), 'latin1').split('\n');
    expect(JSON.parse(header)).toMatchObject({ name, key: keyring.ids.sealing });
    const events = await log.store.log.readStream(STREAMS[0]!);
    const under = (text: string) => createStore(log.store.db, new Keyring(text), logger).log.readStream(STREAMS[0]!);
    expect(await under(withNewGeneration(keys))).toEqual(events);
    await expect(under(generateKeys())).rejects.toThrow('a key that is not among ours');
  });

  it.concurrent('takes nothing from ahead of a named follower, and archives no edited event', async () => {
    const log = await oldLog(resources);
    const { db } = log.store;
    await db.query("INSERT INTO cursors VALUES ('notifier', 30)");
    expect(await log.archive()).toMatchObject({ position: 30, heldBy: 'notifier' });
    await db.query(`DELETE FROM cursors; ALTER TABLE events DISABLE TRIGGER append_only;
      UPDATE events SET actor = 'someone' WHERE position = 40`);
    await expect(log.archive()).rejects.toThrow('position 40 is missing, or has been edited');
  });

  it.concurrent("lets the archiver's role do nothing but free what is on record", async () => {
    const log = await oldLog(resources);
    await log.archive({ before: dayOf(1) });
    const client = new pg.Client(await archiverUrl(log.url!));
    await client.connect();
    resources.add(() => client.end());
    for (const sql of ['SELECT FROM events', 'DELETE FROM events', "SELECT write_log('[]', '', NULL)"])
      await expect(client.query(sql)).rejects.toThrow('permission denied');
    await expect(client.query("SELECT free_events(5, '[]')")).rejects.toThrow('no segment is on record');
    const rows = await log.store.db.query<{ id: number }>('SELECT max(id) AS id FROM archive_segments');
    await expect(client.query(`SELECT free_blobs(${rows[0]?.id}, '[{"digest":"x"}]', '{}')`)).rejects.toThrow(
      'not the blobs',
    );

    // Not even with more rights than it should have.
    await log.store.db.query('GRANT ALL ON ALL TABLES IN SCHEMA public TO synclog_archiver');
    for (const sql of [
      'DELETE FROM events WHERE operation IS NOT NULL',
      'DELETE FROM events WHERE position = 1',
      "UPDATE events SET actor = 'x'",
      'TRUNCATE events',
    ])
      await expect(client.query(sql)).rejects.toThrow('append-only');
  });

  it.concurrent.each([
    ["UPDATE archive_segments SET types = '{}'", 'misses the event'],
    ["UPDATE archive_segments SET last_time = first_time - interval '1 day'", 'misses the event'],
    ['DELETE FROM archived_operations', 'misses the event'],
    ["UPDATE archived_operations SET namespaces = '{}'", 'misses the event'],
    ['UPDATE archived_blobs SET segment = 0', 'is missing, and no redaction is on record'],
  ])('has verify find what would hide part of the archive: %s', async (edit, problem) => {
    const log = await oldLog(resources);
    await log.archive();

    await log.store.db.query(edit);

    expect((await verifyLog(restarted(log.store))).problems[0]?.message).toContain(problem);
  });

  it.concurrent('has verify find a changed segment, a lost entry and a forged row of the history', async () => {
    const log = await oldLog(resources);
    const { db } = log.store;
    const [name = ''] = (await log.archive()).segments;
    const problems = async () => (await verifyLog(restarted(log.store))).problems.map(({ message }) => message).join();

    await db.query(`INSERT INTO operations SELECT (jsonb_populate_record(operations, '{"id":"forged"}')).*
      FROM operations ORDER BY position LIMIT 1`);
    expect(await problems()).toContain('The history has a row of operation forged');
    await db.query('DELETE FROM archived_streams WHERE stream = $1 AND first_version = 1', [STREAMS[0]]);
    expect(await problems()).toContain(`lost track of the events of ${STREAMS[0]} in segment ${name}`);

    const bytes = readFileSync(join(log.folder, name));
    writeFileSync(
      join(log.folder, name),
      bytes.map((byte, at) => (at % 100 === 99 ? byte ^ 1 : byte)),
    );
    expect(await problems()).toMatch(/positions 1 to 25 are archived, and segment .* does not match its hash/);
    await expect(restarted(log.store).log.readStream(STREAMS[1]!)).rejects.toThrow(`segment ${name}`);
  });
});
