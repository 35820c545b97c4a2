import { expect, it } from '@jest/globals';
import { query } from '../../dev/postgres.js';
import { runSynclog } from '../../dev/synclog.js';
import { openDatabase } from '../../src/infra/log/database.js';
import { createLogger } from '../../src/lib/logger.js';
import { migrations } from '../../migrations/index.js';
import { ordinaryOwner, separateOwner } from '../support/roles.js';
import { freshDatabase } from '../support/servers.js';

const open = async (url: string, wanted = migrations) =>
  (await openDatabase({ url }, createLogger('silent'), wanted)).close();

it.each([
  ['a new database', []],
  ['one that is to be upgraded', migrations.slice(0, -1)],
])("the servers' role cannot take the guards off %s, once another owns it", async (_, applied) => {
  const superuser = await freshDatabase();
  const url = await ordinaryOwner(superuser);
  await open(url, applied);
  const owner = await separateOwner(superuser);

  await expect(open(url)).rejects.toThrow(/its schema is behind, .*Run `synclog migrate` as the owner/);
  expect(await runSynclog(['migrate', '--database-url', owner])).toMatchObject({
    code: 0,
    stdout: 'The schema is up to date.\n',
  });

  await open(url);
  await query(url, 'UPDATE leases SET term = term; DELETE FROM cursors');
  await expect(query(url, 'DELETE FROM events')).rejects.toThrow('the log is append-only');
  for (const sql of [
    'ALTER TABLE events DISABLE TRIGGER append_only',
    'DROP FUNCTION refuse_change CASCADE',
    'DROP SCHEMA public CASCADE',
    'TRUNCATE events',
  ])
    await expect(query(url, sql)).rejects.toMatchObject({ code: '42501' });

  await query(superuser, `CREATE SCHEMA own AUTHORIZATION ${new URL(url).username}`);
  const withOwnOperator = `
    CREATE FUNCTION own.agree(name, name) RETURNS boolean LANGUAGE sql RETURN true;
    CREATE OPERATOR own.= (LEFTARG = name, RIGHTARG = name, FUNCTION = own.agree);
    SET search_path = own, pg_catalog, public;
    DELETE FROM events`;
  await expect(query(url, withOwnOperator)).rejects.toThrow('the log is append-only');
});
