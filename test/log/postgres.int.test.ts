import { afterEach, expect, it } from '@jest/globals';
import { startPostgres } from '../../dev/postgres.js';
import { migrations } from '../../migrations/index.js';
import { openDatabase } from '../../src/infra/log/database.js';
import { FencedError } from '../../src/infra/log/event-log.js';
import { holdLease, type LeaseGrant } from '../../src/infra/log/leases.js';
import { freshDatabase } from '../support/servers.js';
import { eventually } from '../support/wait.js';
import { event, logger, newStream, Resources } from './fixtures.js';

const resources = new Resources();
afterEach(() => resources.close());

const QUICK = { ttlMs: 1500, trustMs: 1200, renewMs: 100, retryMs: 50 };

it('migrates once when many start together, and gives their writes one order that a follower sees whole', async () => {
  const url = await freshDatabase();
  const stores = await Promise.all(Array.from({ length: 6 }, () => resources.store({ url })));
  expect(await stores[0].db.query('SELECT name FROM migrations')).toHaveLength(migrations.length);

  const seen: number[] = [];
  const follower = stores[0].log.follow(0, (events) => void seen.push(...events.map(({ position }) => position)));
  resources.running(follower);
  const streams = [newStream(), newStream(), newStream()];
  await Promise.all(
    stores.map(async ({ log }, index) => {
      const order = index % 2 ? streams : streams.toReversed();
      for (let round = 0; round < 20; round++) {
        await Promise.all(order.flatMap((stream) => [log.claim(stream), log.append({ stream, events: [event('A')] })]));
      }
    }),
  );
  await follower.catchUp();
  expect(seen).toEqual(Array.from({ length: 360 }, (_, index) => index + 1));
});

it('notifies other processes of an append', async () => {
  const url = await freshDatabase();
  const [writer, reader] = [await resources.store({ url }), await resources.store({ url })];
  const heard: string[] = [];
  resources.add(reader.db.listen('synclog_events', (payload) => heard.push(payload)));
  await eventually(async () => {
    const [{ position }] = await writer.log.append({ stream: 'system', events: [event('A')] });
    await eventually(() => heard.some((payload) => payload.startsWith(`${position} `)), { timeoutMs: 500 });
  });
});

it('takes the lease from a holder that stopped renewing, which notices by its own clock', async () => {
  const url = await freshDatabase();
  const [cutOff, rival] = [await resources.store({ url }), await resources.store({ url })];
  const tenures: { grant: LeaseGrant; lost: AbortSignal; alone: boolean }[] = [];
  const lead = async (grant: LeaseGrant, lost: AbortSignal) => {
    tenures.push({ grant, lost, alone: !first.active || tenures.length === 0 });
  };
  const first = resources.running(holdLease(cutOff.db, 'watcher', logger, lead, QUICK));
  await eventually(() => first.active);
  const second = resources.running(holdLease(rival.db, 'watcher', logger, lead, QUICK));

  await cutOff.db.close();
  await eventually(() => second.active);
  expect(tenures.map(({ alone }) => alone)).toEqual([true, true]);
  await eventually(() => tenures[0].lost.aborted);
  const stale = rival.log.append({ stream: 'system', events: [event('A')], fence: { lease: tenures[0].grant } });
  await expect(stale).rejects.toThrow(FencedError);
});

it('goes on by itself after PostgreSQL has crashed, with every acknowledged event', async () => {
  const postgres = resources.running(await startPostgres());
  const [writer, reader] = [await resources.store(postgres), await resources.store(postgres)];
  const seen: string[] = [];
  resources.running(reader.log.follow(0, (events) => void seen.push(...events.map(({ type }) => type))));
  const lease = resources.running(holdLease(reader.db, 'relay', logger, async () => undefined, QUICK));
  const append = (type: string) => writer.log.append({ stream: 'system', events: [event(type)] });
  await append('Before');
  await eventually(() => lease.active);

  const interrupted = writer.db.transaction(async (tx) => {
    await postgres.crash();
    await tx.query('SELECT 1');
  });
  await expect(interrupted).rejects.toThrow();
  await expect(append('During')).rejects.toThrow();
  await eventually(() => !lease.active);

  await postgres.start();
  await eventually(() => append('After'));
  await eventually(() => expect(seen).toEqual(['Before', 'After']));
  await eventually(() => lease.active);
});

it('never shows the password of a URL that does not work', async () => {
  const url = new URL(await freshDatabase());
  url.password = 'hunter2';
  const broken = [url.href, ...['hunter2%zz/', '1/hunter2', '1#hunter2'].map((p) => url.href.replace('hunter2', p))];
  for (const candidate of [...broken, 'hunter2']) {
    const error = await openDatabase({ url: candidate }, logger).catch((failure) => failure);
    expect(error.message).toMatch(/^(Cannot open the database at 127.0.0.1.*authentication failed|The database URL)/);
    expect(error.stack).not.toContain('hunter2');
  }
});
