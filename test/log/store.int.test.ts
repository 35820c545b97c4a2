import { createHash, randomBytes } from 'node:crypto';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { Envelope } from '../../src/domain/events/envelope.js';
import { canonicalJson } from '../../src/lib/json.js';
import { FencedError, InvalidAppendError } from '../../src/infra/log/event-log.js';
import { openLogIdentity } from '../../src/infra/log/identity.js';
import { holdLease, type LeaseGrant } from '../../src/infra/log/leases.js';
import type { Store } from '../../src/infra/log/store.js';
import { freshDatabase } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';
import { event, keyring, logger, newStream, Resources, text } from './fixtures.js';

function hashByTheSpecification({ previousHash, position, version, hash: _hash, ...content }: Envelope) {
  return createHash('sha256')
    .update(`${previousHash}:${position}:${version}:${canonicalJson(content)}`)
    .digest('hex');
}

const range = (from: number, count: number) => Array.from({ length: count }, (_, index) => from + index);

describe.each(['PostgreSQL', 'PGlite'])('the store on %s', (kind) => {
  const [suite, test] = [new Resources(), new Resources()];
  let store: Store;
  let log: Store['log'];

  beforeAll(async () => {
    store = await suite.store(kind === 'PGlite' ? { dataDir: suite.folder() } : { url: await freshDatabase() });
    log = store.log;
  });
  afterEach(() => test.close());
  afterAll(() => suite.close());

  describe('identity', () => {
    const ours = { cluster: 'c1', namespace: 'argocd', keys: keyring.ids };

    it('begins the log once, however many start together', async () => {
      const identities = await Promise.all(range(0, 5).map(() => openLogIdentity(log, ours)));
      expect(new Set(identities.map((identity) => identity.log)).size).toBe(1);
      expect(await log.readAll({ after: 0, limit: 9 })).toMatchObject([
        { position: 1, stream: 'system', type: 'LogCreated', data: { ...identities[0], keys: keyring.ids } },
      ]);
    });

    it.each([
      [{ cluster: 'c2' }, 'another cluster (c1, not c2)'],
      [{ namespace: 'other' }, 'namespace "argocd", not "other"'],
      [{ keys: { ...keyring.ids, sealing: 'x' } }, 'other keys (sealing key'],
    ])('refuses a process with %j', async (difference, message) => {
      await openLogIdentity(log, ours);
      await expect(openLogIdentity(log, { ...ours, ...difference })).rejects.toThrow(message);
    });
  });

  describe('appending', () => {
    it('numbers concurrent appends without gaps, in call order, and chains each stream', async () => {
      const head = await log.head();
      const streams = [newStream(), newStream(), newStream()];
      const appends = range(0, 600).map((n) => log.append({ stream: streams[n % 3], events: [event('A', { n })] }));
      const appended = (await Promise.all(appends)).flat();

      expect(appended.map(({ position }) => position)).toEqual(range(head + 1, 600));
      expect(await log.readAll({ after: head, limit: 1000 })).toEqual(appended);
      const chain = await log.readStream(streams[0], {});
      expect(chain.map(({ version }) => version)).toEqual(range(1, 200));
      expect(chain.map((e) => e.previousHash)).toEqual(['0'.repeat(64), ...chain.slice(0, -1).map((e) => e.hash)]);
      expect(await log.readStream(streams[0], { after: 5, until: 7 })).toEqual(chain.slice(5, 7));
      expect(await log.readStream(streams[0], { after: 5, limit: 1 })).toEqual([chain[5]]);
      expect(await log.streams(streams[0])).toEqual([{ stream: streams[0], version: 200 }]);
    });

    it('stores and hashes any text exactly as the specification says', async () => {
      const anyText = fc.oneof(fc.string({ unit: 'binary' }), fc.string({ unit: 'binary-ascii' }));
      const name = anyText.map((value) => `x${value.replaceAll('\0', '')}`);
      const data = fc.dictionary(anyText, fc.oneof(anyText, fc.maxSafeInteger(), fc.array(anyText), fc.constant(null)));
      const samples = fc.sample(fc.record({ stream: name, actor: name, operation: name, data }), {
        seed: 7,
        numRuns: 200,
      });
      const odd = JSON.parse('{"__proto__":{"a":"\\u0000 \\u2028 \\u007f %s \\\\u0000 \'"},"10":1,"9":2}');
      samples.push({ stream: 'odd', actor: '%s\u007f\u2028', operation: '"', data: odd });
      const head = await log.head();
      const appended = await Promise.all(
        samples.map(({ stream, data, ...more }) => log.append({ stream, events: [event('Odd', data, more)] })),
      );

      const stored = await log.readAll({ after: head, limit: 1000 });
      expect(JSON.stringify(stored)).toBe(JSON.stringify(appended.flat()));
      expect(stored.map((e) => canonicalJson(e.data))).toEqual(samples.map((sample) => canonicalJson(sample.data)));
      expect(stored.map((e) => e.hash)).toEqual(stored.map(hashByTheSpecification));
    });

    it.each([
      ['data.a[0] is not a safe integer', event('Bad', { a: [2 ** 53] })],
      ['data.factor is not a safe integer', event('Bad', { factor: 1.5 })],
      ['data.a holds a lone surrogate', event('Bad', { a: '\ud800' })],
      ['data.a is not JSON', event('Bad', { a: new Map() })],
      ['the limit is 262144', event('Bad', { a: 'é'.repeat(131_072) })],
      ['its actor holds a NUL', event('Bad', {}, { actor: 'a\0' })],
      ['its time is not a time', event('Bad', {}, { time: 'soon' })],
    ])('fails an append alone when %s', async (message, bad) => {
      const stream = newStream();
      const [first, refused, last] = [[event('A')], [event('B'), bad], [event('C')]].map((events) =>
        log.append({ stream, events }),
      );
      await expect(refused).rejects.toThrow(InvalidAppendError);
      await expect(refused).rejects.toThrow(message);
      await Promise.all([first, last]);
      expect((await log.readStream(stream, {})).map(({ type }) => type)).toEqual(['A', 'C']);
    });

    it('fails an append alone when only the database sees what is wrong with it', async () => {
      const stream = newStream();
      const results = await Promise.allSettled(
        [event('A'), event('Bad', {}, { schema: 2 ** 40 }), event('C')].map((e) => log.append({ stream, events: [e] })),
      );
      expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
      expect((await log.readStream(stream, {})).map(({ type }) => type)).toEqual(['A', 'C']);
    });

    it.each(["UPDATE events SET actor = 'x'", 'DELETE FROM events', 'TRUNCATE events'])('refuses %s', async (sql) => {
      await expect(store.db.query(sql)).rejects.toThrow('the log is append-only');
    });

    it('fences off a worker whose stream was claimed again, and stores nothing that it brought', async () => {
      const stream = newStream();
      const [old, successor] = [await log.claim(stream), await log.claim(stream)];
      const blob = store.blobs.make(randomBytes(8));
      const stale = log.append({ stream, events: [event('Stale')], blobs: [blob], fence: { epoch: old.epoch } });
      const fresh = log.append({ stream, events: [event('Fresh')], fence: { epoch: successor.epoch } });

      await expect(stale).rejects.toThrow(FencedError);
      expect(await fresh).toMatchObject([{ version: 1 }]);
      expect((await store.blobs.read([blob.digest])).size).toBe(0);
      expect(await log.claim(stream)).toEqual({ epoch: 3, version: 1 });
    });

    it('keeps concurrent transactions apart', async () => {
      await store.db.query('CREATE TABLE scratch (n integer)');
      await Promise.allSettled(
        range(0, 20).map((n) =>
          store.db.transaction(async (tx) => {
            await tx.query('INSERT INTO scratch VALUES ($1)', [n]);
            if (n % 2) throw new Error('changed my mind');
          }),
        ),
      );
      expect(await store.db.query('SELECT count(*), sum(n % 2) FROM scratch')).toEqual([{ count: 10, sum: 0 }]);
    });
  });

  describe('due streams', () => {
    const isDue = async (stream: string) => (await log.dueStreams()).includes(stream);

    it('makes only application streams due, and not by a quiet append', async () => {
      const [loud, quiet, project] = [newStream(), newStream(), 'project/argocd/default'];
      for (const stream of [loud, quiet, project]) {
        await log.append({ stream, events: [event('A')], quiet: stream === quiet });
      }
      expect(await Promise.all([loud, quiet, project].map(isDue))).toEqual([true, false, false]);
    });

    it('rests until its deadline, unless the worker is stale or has missed an event', async () => {
      const stream = newStream();
      await log.append({ stream, events: [event('A'), event('B')] });
      const { epoch } = await log.claim(stream);
      const dueAfter = async (at: object) => {
        await log.rest(stream, { epoch, version: 2, wakeAt: null, ...at });
        return isDue(stream);
      };
      expect(await dueAfter({ epoch: epoch - 1 })).toBe(true);
      expect(await dueAfter({ version: 1 })).toBe(true);
      expect(await dueAfter({})).toBe(false);
      expect(await dueAfter({ wakeAt: '2000-01-01T00:00:00.000Z' })).toBe(true);
      expect(await dueAfter({ wakeAt: '2999-01-01T00:00:00.000Z' })).toBe(false);
    });
  });

  describe('following', () => {
    it('hands over old and new events once each, in order, beyond what memory holds', async () => {
      const positions: number[] = [];
      const follower = test.running(log.follow(0, (events) => void positions.push(...events.map((e) => e.position))));
      await log.append({ stream: newStream(), events: range(0, 2500).map((n) => event('A', { n })) });
      await log.append({ stream: newStream(), events: [event('B')] });
      await follower.catchUp();
      expect(positions).toEqual(range(1, await log.head()));
      expect(follower.position).toBe(positions.length);
    });

    it('gives a handler that threw the same events again', async () => {
      const seen: string[] = [];
      const follower = log.follow(await log.head(), ([first]) => {
        if (seen.push(first.type) < 3) throw new Error('not yet');
      });
      test.running(follower);
      await log.append({ stream: newStream(), events: [event('A')] });
      await follower.catchUp();
      expect(seen).toEqual(['A', 'A', 'A']);
    });
  });

  describe('beside the log', () => {
    it('stores a blob once, and links it to each stream that brought it', async () => {
      const blobs = [randomBytes(3_000_000), Buffer.alloc(0), Buffer.from('a\0b')].map((b) => store.blobs.make(b));
      const streams = [newStream(), newStream()].sort();
      await Promise.all(streams.map((stream) => log.append({ stream, events: [event('A')], blobs })));

      const read = await store.blobs.read([...blobs.map(({ digest }) => digest), 'sha256:none', '\0']);
      expect(read.size).toBe(3);
      for (const { digest, salt, bytes } of blobs) {
        expect(Buffer.compare(read.get(digest)!.bytes, bytes)).toBe(0);
        expect(digest).toBe(`sha256:${createHash('sha256').update(salt).update(bytes).digest('hex')}`);
      }
      expect(await store.blobs.streamsNaming(blobs[0].digest)).toEqual(streams);
    });

    it('drops sealed values that are not kept, but none that came after the caller looked', async () => {
      const stream = newStream();
      const seal = (...digests: string[]) =>
        log.append({
          stream,
          events: [event('A')],
          sealed: digests.map((digest) => ({ digest, ciphertext: Buffer.from(`sealed ${digest}`) })),
        });
      await seal('kept', 'dropped', 'again');
      await seal('later', 'again');
      await store.sealed.keepOnly(stream, ['kept'], 1);

      const left = await store.sealed.read(stream, ['kept', 'dropped', 'again', 'later']);
      expect([...left.values()].map(text).sort()).toEqual(['sealed again', 'sealed kept', 'sealed later']);
      expect((await store.sealed.read(newStream(), ['kept'])).size).toBe(0);
    });

    it('keeps the newest snapshot of a stream, in one format', async () => {
      const [stream, other] = [newStream(), newStream()];
      const { snapshots } = store;
      await Promise.all([snapshots.save(stream, 1, 5, { z: '\0', a: 1 }), snapshots.save(stream, 1, 4, 'older')]);
      await Promise.all([snapshots.save(stream, 1, 3, 'oldest'), snapshots.save(other, 1, 1, 'other')]);
      expect(JSON.stringify(await snapshots.load(stream, 1))).toBe('{"version":5,"state":{"z":"\\u0000","a":1}}');
      expect(await snapshots.load(stream, 2)).toBeNull();

      await snapshots.clear([stream]);
      expect([await snapshots.load(stream, 1), await snapshots.load(other, 1)]).toEqual([null, expect.anything()]);
      await snapshots.clear();
      expect(await snapshots.load(other, 1)).toBeNull();
    });
  });

  describe('leases', () => {
    it('has one holder, passes on after a stop, and fences the old holder off', async () => {
      const name = uniqueName('lease');
      const grants: LeaseGrant[] = [];
      const hold = () => test.running(holdLease(store.db, name, logger, async (grant) => void grants.push(grant)));
      const holders = [hold(), hold()];
      const first = await eventually(() => holders.find(({ active }) => active) ?? false);
      expect(grants).toHaveLength(1);

      await first.stop();
      await eventually(() => grants.length === 2);
      expect(holders.filter(({ active }) => active)).toHaveLength(1);
      const appendUnder = (lease: LeaseGrant) => log.append({ stream: name, events: [event('A')], fence: { lease } });
      await expect(appendUnder(grants[0])).rejects.toThrow(FencedError);
      expect(await appendUnder(grants[1])).toHaveLength(1);
    });

    it('tries again after its work has failed', async () => {
      const signals: AbortSignal[] = [];
      const lease = holdLease(store.db, uniqueName('lease'), logger, async (_grant, lost) => {
        if (signals.push(lost) === 1) throw new Error('failed');
      });
      test.running(lease);
      await eventually(() => signals.length === 2);
      expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
    });
  });
});
