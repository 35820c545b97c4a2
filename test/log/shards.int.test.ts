import { afterEach, expect, it } from '@jest/globals';
import { FencedError } from '../../src/infra/log/event-log.js';
import { holdLease, type LeaseGrant } from '../../src/infra/log/leases.js';
import { Shards } from '../../src/infra/log/shards.js';
import type { Store } from '../../src/infra/log/store.js';
import { WatcherGroup } from '../../src/infra/log/watcher-group.js';
import { freshDatabase } from '../support/servers.js';
import { eventually } from '../support/wait.js';
import { event, logger, Resources } from './fixtures.js';

const resources = new Resources();
afterEach(() => resources.close());

const TTL_MS = 600_000;
const MANY = Array.from({ length: 10 }, (_, index) => `many/${index}`);
const KINDS = [['single'], MANY];

async function join({ db, log }: Store) {
  const group = new WatcherGroup(db);
  const lease = (await group.acquire(TTL_MS)) as LeaseGrant;
  const gaps: string[] = [];
  const shards = new Shards(db, group, {
    prepare: async () => undefined,
    gained: (_names, abandonedAt) => void (abandonedAt && gaps.push(abandonedAt)),
    leaving: async () => undefined,
  });
  await group.announceReady();
  return {
    group,
    lease,
    shards,
    gaps,
    round: async () => (await group.renew(lease, TTL_MS)) && shards.balance(KINDS),
    append: (shard: LeaseGrant) => log.append({ stream: 'system', events: [event('A')], fence: { lease, shard } }),
    expire: () => db.query("UPDATE watchers SET expires_at = '-infinity' WHERE id = $1", [group.member]),
  };
}

async function settle(members: Awaited<ReturnType<typeof join>>[]): Promise<number[]> {
  const held = () => members.flatMap(({ shards }) => shards.names()).sort();
  await eventually(async () => {
    for (let round = 0; round < 2; round++) await Promise.all(members.map((member) => member.round()));
    return held().length >= KINDS.flat().length;
  });
  expect(held()).toEqual(KINDS.flat().sort());
  return members.map(({ shards }) => shards.names().length);
}

it('shares the shards out as watchers join, leave and die, and fences each former holder', async () => {
  const store = await resources.store({ url: await freshDatabase() });
  const first = await join(store);
  expect(await settle([first])).toEqual([11]);
  const [kept, moved] = [first.shards.grantOf('many/0'), first.shards.grantOf('many/9')];

  const [second, third] = [await join(store), await join(store)];
  expect(await settle([first, second, third])).toEqual([5, 3, 3]);
  await first.append(kept);
  await expect(first.append(moved)).rejects.toThrow(FencedError);
  await expect(first.append(first.shards.grantOf('many/9'))).rejects.toThrow(FencedError);

  await second.group.release(second.lease);
  expect(await settle([first, third])).toEqual([6, 5]);
  expect([first.gaps, third.gaps]).toEqual([[], []]);

  await first.expire();
  expect(await settle([third])).toEqual([11]);
  expect(third.gaps).toHaveLength(1);
  expect(await first.group.renew(first.lease, TTL_MS)).toBe(false);
  await expect(first.append(kept)).rejects.toThrow(FencedError);
});

it('never runs beside a watcher that holds the lease alone, as that of release 1 does', async () => {
  const store = await resources.store({ url: await freshDatabase() });
  const [first, second] = [await join(store), await join(store)];
  await settle([first, second]);
  await first.group.release(first.lease);
  await settle([second]);
  const isFree = "SELECT expires_at < clock_timestamp() AS free FROM leases WHERE name = 'watcher'";
  expect(await store.db.query(isFree)).toEqual([{ free: false }]);

  // The second is frozen, and so still takes its shards for its own.
  await store.db.query("UPDATE leases SET expires_at = '-infinity'");
  const old = resources.running(holdLease(store.db, 'watcher', logger, async () => undefined));
  await eventually(() => old.active);
  await expect(second.append(second.shards.grantOf('single'))).rejects.toThrow(FencedError);
  expect(await second.group.renew(second.lease, TTL_MS)).toBe(false);
  expect(await new WatcherGroup(store.db).acquire(TTL_MS)).toBeUndefined();

  await old.stop();
  expect(await settle([await join(store)])).toEqual([11]);
});
