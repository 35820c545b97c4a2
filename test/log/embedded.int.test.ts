import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, afterEach, expect, it } from '@jest/globals';
import { lockFolder } from '../../src/infra/log/embedded/folder-lock.js';
import { vacuum } from '../../src/infra/log/embedded/vacuum.js';
import { holdLease } from '../../src/infra/log/leases.js';
import { eventually } from '../support/wait.js';
import { event, logger, Resources } from './fixtures.js';

const [suite, resources] = [new Resources(), new Resources()];
const dataDir = suite.folder();
afterEach(() => resources.close());
afterAll(() => suite.close());

it('refuses a second process, and after kill -9 opens at once with every acknowledged event', async () => {
  const child = spawn(process.execPath, ['--import', 'tsx', 'test/log/append-forever.ts', dataDir], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  resources.add(() => child.kill('SIGKILL'));
  let acknowledged = 0;
  createInterface(child.stdout).on('line', (line) => (acknowledged = Number(line)));
  await eventually(() => acknowledged > 50);
  await expect(resources.store({ dataDir })).rejects.toThrow(`Another synclog process is using ${dataDir}`);

  child.kill('SIGKILL');
  await once(child, 'close');
  const { log } = await resources.store({ dataDir });
  const head = await log.head();
  expect(head).toBeGreaterThanOrEqual(acknowledged);
  expect(await log.readAll({ after: 0, limit: head + 1 })).toHaveLength(head);
});

it('frees the leases of the process before it', async () => {
  const before = await resources.store({ dataDir });
  const held = resources.running(holdLease(before.db, 'worker', logger, async () => undefined));
  await eventually(() => held.active);
  await before.db.close();

  const { db } = await resources.store({ dataDir });
  const taken = resources.running(holdLease(db, 'worker', logger, async () => undefined));
  await eventually(() => taken.active);
});

it('answers the queries that are waiting when it closes, and refuses later ones', async () => {
  const { db } = await resources.store({ dataDir });
  const waiting = [1, 2, 3].map((n) => db.query('SELECT $1::integer AS n', [n]));
  await db.close();
  expect((await Promise.all(waiting)).flat()).toEqual([{ n: 1 }, { n: 2 }, { n: 3 }]);
  await expect(db.query('SELECT 1')).rejects.toThrow('The database is closed.');
});

it('flushes each commit, and reclaims dead rows and the write-ahead log', async () => {
  const { db, log, blobs } = await resources.store({ dataDir });
  const count = async (sql: string) => {
    await db.query('SELECT pg_stat_force_next_flush()');
    return Number((await db.query<{ n: number }>(sql))[0].n);
  };
  const flushes = "SELECT sum(fsyncs) AS n FROM pg_stat_io WHERE object = 'wal'";
  const before = await count(flushes);
  for (let n = 0; n < 10; n++) await log.append({ stream: 'system', events: [event('A')] });
  expect((await count(flushes)) - before).toBeGreaterThanOrEqual(10);

  await db.query("INSERT INTO snapshots SELECT n, 1, 1, 'x' FROM generate_series(1, 5000) n; DELETE FROM snapshots");
  await log.append({ stream: 'system', events: [], blobs: [blobs.make(randomBytes(17_000_000))] });
  await vacuum(db);
  expect(await count('SELECT pg_current_wal_lsn() - redo_lsn AS n FROM pg_control_checkpoint()')).toBeLessThan(1e6);
  expect(await count("SELECT pg_relation_size('snapshots') AS n")).toBe(0);
});

it('locks a folder whose path is too long for a socket, for at most one of those that race', async () => {
  const folder = join(resources.folder(), 'x'.repeat(150));
  fs.mkdirSync(folder);
  const race = await Promise.allSettled([1, 2, 3].map(() => lockFolder(folder)));
  const winners = race.filter((result) => result.status === 'fulfilled');
  expect(winners.length).toBeLessThanOrEqual(1);
  await winners[0]?.value();

  const unlock = await lockFolder(folder);
  await expect(lockFolder(folder)).rejects.toThrow('Another synclog process');
  await unlock();
  expect(fs.readdirSync(folder)).toEqual([]);
});
