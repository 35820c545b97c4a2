import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { type Checkpoint, latestCheckpoint, parseCheckpoint } from '../../src/infra/log/checkpoints.js';
import { redactBlob, UnknownBlobError } from '../../src/infra/log/redact.js';
import type { Verdict } from '../../src/services/audit/verdict.js';
import { verifyEvents, verifyLog } from '../../src/services/audit/verify-log.js';
import type { Envelope } from '../../src/domain/events/envelope.js';
import type { Database } from '../../src/infra/log/database.js';
import { eventHash, ZERO_HASH } from '../../src/infra/log/hash.js';
import type { Store } from '../../src/infra/log/store.js';
import { generateKeys, Keyring } from '../../src/infra/keys/keyring.js';
import { event, keyring, newStream, Resources } from '../log/fixtures.js';
import { newLog } from './fixtures.js';

const resources = new Resources();
const streams = [newStream(), newStream()];
let store: Store;
let checkpoint: Checkpoint;
let events: Envelope[];

beforeAll(async () => {
  store = await newLog(resources);
  for (let position = 2; position <= 9; position++) {
    const blobs = [store.blobs.make(Buffer.from(`blob ${position}`))];
    await store.log.append({ stream: streams[position % 2], events: [event('A', { position })], blobs });
    if (position === 5) await latestCheckpoint(store);
  }
  checkpoint = parseCheckpoint(JSON.stringify(await latestCheckpoint(store)));
  await store.log.append({ stream: streams[0], events: [event('Late')] });
  events = await store.log.readAll({ after: 0, limit: 99 });
});
afterAll(() => resources.close());

/** As an administrator could do it. It is rolled back afterwards. */
async function verifyAfter(sql: string): Promise<Verdict> {
  return store.db.transaction(async (tx) => {
    await tx.query(`SAVEPOINT intact; ALTER TABLE events DISABLE TRIGGER append_only; ${sql}`);
    const verdict = await verifyLog({ ...store, db: tx as Database });
    await tx.query('ROLLBACK TO intact');
    return verdict;
  });
}

function rehashed(log: Envelope[]): Envelope[] {
  const tips = new Map<string, string>();
  return log.map((original) => {
    const linked = { ...original, previousHash: tips.get(original.stream) ?? ZERO_HASH };
    tips.set(linked.stream, eventHash(linked));
    return { ...linked, hash: eventHash(linked) };
  });
}

describe('verifying the store', () => {
  it('passes an intact log, and says whether the signer is known', async () => {
    expect(await verifyLog(store)).toEqual({ ok: true, events: 10, blobs: 8, problems: [], signer: null });
    expect(await verifyLog(store, { checkpoint })).toMatchObject({ ok: true, signer: { verified: false } });
    const { signer } = await verifyLog(store, { checkpoint, publicKey: keyring.publicKey });
    expect(signer).toEqual({ keyId: keyring.ids.signing, verified: true });
  });

  const copyOf10 = (position: number) => `INSERT INTO events SELECT ${position}, stream, 99, type, schema, time,
    operation, actor, data, hash, hash FROM events WHERE position = 10`;
  const move = (from: number, to: number) => `UPDATE events SET position = ${to} WHERE position = ${from};`;

  it.each([
    ['edited data', 4, `UPDATE events SET data = '{"position":44}' WHERE position = 4`],
    ['an edited time', 5, "UPDATE events SET time = time + '1 ms' WHERE position = 5"],
    ['a removed event', 6, 'DELETE FROM events WHERE position = 6'],
    ['a removed last event', 10, 'DELETE FROM events WHERE position = 10'],
    ['an event put in at the end', 11, copyOf10(11)],
    ['an event put in before the first', 0, copyOf10(0)],
    ['two swapped events', 3, move(3, 99) + move(4, 3) + move(99, 4)],
    ['an edited blob', 7, "UPDATE blobs SET bytes = 'other' WHERE bytes = 'blob 7'"],
    ['a blob erased off the record', 8, "UPDATE blobs SET bytes = NULL WHERE bytes = 'blob 8'"],
    ['a removed blob', 2, "DELETE FROM blobs WHERE bytes = 'blob 2'"],
  ])('finds %s, and names position %d', async (_what, position, sql) => {
    const { ok, problems } = await verifyAfter(sql);
    expect([ok, problems[0].position]).toEqual([false, position]);
    expect(problems[0].message).toContain(`position ${position}`);
  });

  it.each([4, 10])('finds event %d edited and given a fitting hash', async (position) => {
    const hash = eventHash({ ...events[position - 1], actor: 'x' });
    const { problems } = await verifyAfter(
      `UPDATE events SET actor = 'x', hash = '${hash}' WHERE position = ${position}`,
    );
    expect(problems[0].position).toBe(position);
  });
});

describe('verifying against a saved checkpoint', () => {
  it('passes a log that has only grown', async () => {
    expect(await verifyEvents(events, { checkpoint })).toMatchObject({ ok: true, events: 10 });
  });

  it.each([
    ['rehashed', () => rehashed(events.with(2, { ...events[2], actor: 'x' })), 'rewritten at or before position 9'],
    ['cut off', () => events.slice(0, 7), 'positions 8 to 9 are missing'],
  ])('catches a log that was %s, which passes by itself', async (_how, tamper, message) => {
    expect((await verifyEvents(tamper())).ok).toBe(true);
    expect((await verifyEvents(tamper(), { checkpoint })).problems[0].message).toContain(message);
  });

  it('refuses a checkpoint that was edited, or signed by another key', async () => {
    const edited = await verifyEvents(events, { checkpoint: { ...checkpoint, position: 8 } });
    expect(edited.problems[0].message).toBe('The checkpoint of position 8 does not match its signature.');
    const foreign = await verifyEvents(events, { checkpoint, publicKey: new Keyring(generateKeys()).publicKey });
    expect(foreign.problems[0].message).toContain(`is signed by key ${keyring.ids.signing}, not`);
  });

  it('appends nothing, and signs nothing new, while the log is idle', async () => {
    expect(await latestCheckpoint(store)).toEqual(await latestCheckpoint(store));
    expect(await store.log.head()).toBe(10);
  });
});

describe('redacting', () => {
  it('erases a blob and its copies for good, on record, and the log still verifies', async () => {
    const { log, blobs, snapshots, sealed } = await newLog(resources).then((fresh) => (store = fresh));
    const [blob, stream, other] = [blobs.make(Buffer.from('password: hunter2')), newStream(), newStream()];
    const { digest } = blob;
    const named = { stream, events: [event('A', { digest })], blobs: [blob] };
    await log.append({ ...named, sealed: [{ digest, ciphertext: Buffer.from('sealed') }] });
    await Promise.all([stream, other].map((name) => snapshots.save(name, 1, 1, 'state')));

    const request = { digest, reason: 'a password\0', actor: 'alice' };
    expect(await redactBlob(store, request)).toMatchObject({
      streams: [stream],
      event: { stream: 'system', type: 'BlobRedacted', actor: 'alice', data: { digest, reason: 'a password' } },
    });
    await log.append(named);
    expect(await store.db.query('SELECT salt, bytes FROM blobs')).toEqual([{ salt: null, bytes: null }]);
    expect([await blobs.isRedacted(digest), (await blobs.read([digest])).size]).toEqual([true, 0]);
    expect((await sealed.read(stream, [digest])).size).toBe(0);
    expect([await snapshots.load(stream, 1), await snapshots.load(other, 1)]).toEqual([null, expect.anything()]);
    expect((await verifyLog(store)).ok).toBe(true);
    expect((await redactBlob(store, request)).event).toBeNull();
    await expect(redactBlob(store, { ...request, digest: 'sha256:0' })).rejects.toThrow(UnknownBlobError);
  });
});
