import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import pg from 'pg';
import { temporaryFolder } from '../../dev/processes.js';
import { runSynclog } from '../../dev/synclog.js';
import { configMap, secret } from '../support/manifests.js';
import { allPages } from '../support/record.js';
import { freshDatabase } from '../support/servers.js';
import { Stage, type TestApplication } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { Recipes } from './recipes.js';

const stage = new Stage();
const DATA_DIR = join(temporaryFolder('data'), 'data');
const login = secret('login', { password: 'correct horse' });
let recipes: Recipes, app: TestApplication, file: string;

const events = () => allPages(stage.synclog, '/api/v1/events');
const refusal = (text: string) => ({ code: 2, stderr: expect.stringContaining(text) });

async function query(url: string, sql: string): Promise<unknown[]> {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  return (await client.query(sql).finally(() => client.end())).rows;
}

/** By table, in no order. A restore frees the leases. */
async function rowsIn(...store: string[]): Promise<Record<string, string[]>> {
  const out = join(temporaryFolder('backup'), 'backup');
  expect(await runSynclog(['backup', ...store, '--out', out])).toMatchObject({ code: 0 });
  const tables: Record<string, string[]> = {};
  let rows: string[] = [];
  for (const line of gunzipSync(readFileSync(out)).toString().split('\n').slice(1, -2)) {
    if (line.startsWith('[')) rows.push(line);
    else tables[JSON.parse(line).table] = rows = [];
  }
  for (const own of Object.values(tables)) own.sort();
  return { ...tables, leases: [] };
}

beforeAll(async () => {
  await stage.prepare({ embedded: true });
  await stage.launch({ args: ['--data-dir', DATA_DIR] });
  recipes = new Recipes(stage);
  file = join(recipes.folder, 'synclog.backup');
  app = await stage.application({
    manifests: [login, configMap('odd', { text: 'a\\b "ü" 🙂\n', long: 'x'.repeat(700_000) })],
    options: ['ServerSideApply=true'],
  });
  await app.synced();
});

afterAll(() => stage.finish());

it('backs up a running server, without its keys or a Secret value', async () => {
  expect(await recipes.run('The embedded database', 0, { DATA_DIR })).toContain('synclog.backup is whole');

  const text = gunzipSync(readFileSync(file)).toString();
  const keys: string[] = JSON.stringify(JSON.parse(readFileSync(join(DATA_DIR, 'keys.json'), 'utf8'))).match(
    /[\w+/=]{40,}/g,
  )!;
  for (const hidden of ['correct horse', btoa('correct horse'), ...keys])
    expect([text.includes(hidden), text.includes(Buffer.from(hidden).toString('hex'))]).toEqual([false, false]);
  expect([statSync(file).mode & 0o777, statSync(join(DATA_DIR, 'backup')).mode & 0o777]).toEqual([0o600, 0o700]);
  expect(await runSynclog(['restore', file, '--data-dir', DATA_DIR, '--replace'])).toMatchObject(
    refusal('Another synclog process'),
  );
});

it('refuses a backup that is cut or damaged by its name, and restores nothing of it', async () => {
  const [whole, url, bad] = [readFileSync(file), await freshDatabase(), join(recipes.folder, 'bad.backup')];
  const cases: [Buffer, string][] = [
    [whole.subarray(0, -9), 'is cut short'],
    [gzipSync(gunzipSync(whole).toString().replace('"automated"', '"automatic"')), 'is damaged: its checksum differs'],
    [
      gzipSync(gunzipSync(whole).toString().replace('"migrations":[', '"migrations":["Later",')),
      'was made by a newer synclog',
    ],
    [Buffer.from('PGDMP'), 'is not a backup that synclog made'],
  ];
  for (const [bytes, problem] of cases) {
    writeFileSync(bad, bytes);
    expect(await runSynclog(['restore', bad, '--database-url', url])).toMatchObject(refusal(`${bad} ${problem}`));
  }
  expect(await query(url, 'SELECT count(*)::int FROM events')).toEqual([{ count: 0 }]);
  expect(await runSynclog(['restore', bad, '--check'])).toMatchObject({ code: 1 });

  expect(await runSynclog(['restore', file, '--database-url', url])).toMatchObject({ code: 0 });
  expect(await runSynclog(['restore', file, '--database-url', url])).toMatchObject(refusal('already holds a log'));
});

it('replaces a database only when told to, and keeps the old one', async () => {
  const before = await events();
  await stage.synclog.stop();
  expect(await runSynclog(['restore', file, '--data-dir', DATA_DIR])).toMatchObject(refusal('Give --replace'));

  await recipes.run('The embedded database', 1, { DATA_DIR });
  await stage.synclog.start();

  expect(readdirSync(DATA_DIR).filter((name) => /^(database|restore)/.test(name))).toEqual([
    'database',
    expect.stringMatching(/^database-replaced-/),
  ]);
  expect((await events()).slice(0, before.length)).toEqual(before);
});

it('moves to PostgreSQL with every row the same', async () => {
  await stage.synclog.stop();
  const url = (stage.databaseUrl = await freshDatabase());
  await recipes.run('Moving from one to the other', 0, { DATA_DIR, NEW_DATABASE_URL: url });
  const moved = await rowsIn('--database-url', url);
  expect(moved).toEqual(await rowsIn('--data-dir', DATA_DIR));
  expect(moved.sealed_values).not.toEqual([]);
});

it('goes on there, and opens the values that it had sealed', async () => {
  stage.synclog = await stage.launch();
  await stage.api.delete(app.at(login));
  await eventually(async () => (await app.find(login))?.data.password === btoa('correct horse'));
  await app.operation(2);
  await app.synced();
});

it('moves back, sessions included, and finds no gap', async () => {
  const url = stage.databaseUrl!;
  await stage.synclog.stop();
  await query(
    url,
    `INSERT INTO sessions (id, person, state, expires_at) VALUES ('id', 'alice', '\\x00ff0a', now() + '1 day')`,
  );

  const NEW_DATA_DIR = join(recipes.folder, 'moved');
  await recipes.run('The keys', 0);
  await recipes.run('Moving from one to the other', 1, { DATABASE_URL: url, SYNCLOG_DATABASE_URL: url, NEW_DATA_DIR });
  stage.databaseUrl = undefined;
  stage.synclog = await stage.launch({ args: ['--data-dir', NEW_DATA_DIR] });

  const [before, back] = await Promise.all([rowsIn('--database-url', url), rowsIn('--data-dir', NEW_DATA_DIR)]);
  expect([back.sessions, back.sealed_values, back.events]).toEqual([
    [expect.stringContaining('00ff0a')],
    before.sealed_values,
    expect.arrayContaining(before.events!),
  ]);
  expect(back.sessions).toEqual(before.sessions);
  expect((await events()).filter(({ type }) => /Lost|Gap/.test(type))).toEqual([]);
});
