import { PassThrough } from 'node:stream';
import { afterAll, expect, it } from '@jest/globals';
import { dump } from '../../src/infra/log/backup/dump.js';
import { BackupReader, type Row } from '../../src/infra/log/backup/format.js';
import { event, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';

const resources = new Resources();
afterAll(() => resources.close());

it.each([
  ['the embedded database', () => Promise.resolve({ inMemory: true as const }), true],
  ['PostgreSQL', async () => ({ url: await freshDatabase() }), false],
])('shows one moment of %s, a new table included, while appends go on', async (_, location, isShared) => {
  const { db, log } = await resources.store(await location());
  await db.query("CREATE TABLE later AS SELECT n, repeat('x', 3000) AS text FROM generate_series(1, 2000) AS n");
  await log.append({ stream: 'system', events: Array.from({ length: 700 }, () => event('Noted')) });

  const [out, reader] = [new PassThrough(), new BackupReader()];
  const dumped = dump(db, out, { isShared }).finally(() => out.end());
  const tables: Record<string, Row[]> = {};
  let rows: Row[] = [];
  for await (const chunk of out) {
    await log.append({ stream: 'system', events: [event('Noted')] });
    await db.query('DELETE FROM later');
    for (const entry of reader.read(chunk)) {
      if ('table' in entry) tables[entry.table.table] = rows = [];
      if ('row' in entry) rows.push(entry.row);
    }
  }
  await dumped;

  expect([reader.end().head, tables.events?.length, tables.log_head, tables.later?.length]).toEqual([
    700,
    700,
    [['true', '700']],
    2000,
  ]);
  expect(await log.head()).toBeGreaterThan(700);
  expect(await db.query("SELECT name FROM pg_cursors WHERE name <> ''")).toEqual([]);
});
