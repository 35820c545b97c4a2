import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { configMap } from '../support/manifests.js';
import { Stage, type TestApplication } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stage = new Stage();
let app: TestApplication;
let admin: pg.Client;

beforeAll(async () => {
  await stage.prepare();
  await stage.launch();
  app = await stage.application({ manifests: [configMap('web')], automated: null });
  await app.sync();
  await stage.api.patch(app.at(configMap('web')), { data: { key: 'edited' } });
  await stage.recorded('DriftDetected');
  await app.sync({ dryRun: true });
  admin = new pg.Client(stage.databaseUrl);
  await admin.connect();
});
afterAll(async () => {
  await admin.end();
  await stage.finish();
});

describe('verify', () => {
  it.each([
    [
      'operations',
      "UPDATE operations SET actor = 'nobody'",
      /row of operation .*, at position \d+, differs from the log in actor/,
    ],
    ['operations', 'DELETE FROM operations', /row of operation .* is missing/],
    ['operations', "UPDATE operations SET id = id || '0'", /the log has no such event at position \d+/],
    ['drift', "UPDATE drift SET manager = 'nobody'", /row of drift, at position \d+, differs from the log in manager/],
    ['checkpoints', "UPDATE checkpoints SET checkpoint = '{}'", /stored checkpoint of position \d+ has been edited/],
  ])('names the position of an edit of %s: %s', async (table, edit, message) => {
    await stage.synclog.http('GET', '/api/v1/checkpoint');
    await admin.query(`CREATE TEMP TABLE saved AS TABLE ${table}; ${edit}`);
    const { status, body } = await stage.synclog.http('POST', '/api/v1/verify', {});
    const checkpoint = await stage.synclog.http('GET', '/api/v1/checkpoint');
    await admin.query(`DELETE FROM ${table}; INSERT INTO ${table} TABLE saved; DROP TABLE saved`);

    expect({ status, ok: body.ok }).toEqual({ status: 200, ok: false });
    expect(body.problems).toContainEqual({ position: expect.any(Number), message: expect.stringMatching(message) });
    expect(checkpoint.status).toBe(table === 'checkpoints' ? 400 : 200);
  });
});

it('answers 503 with the cause while PostgreSQL is read-only, and recovers by itself', async () => {
  const {
    rows: [{ name }],
  } = await admin.query('SELECT current_database() AS name');
  const setReadOnly = (value: string) =>
    admin.query(`ALTER DATABASE "${name}" SET default_transaction_read_only = ${value}`);
  const ready = () => stage.synclog.http('GET', '/readyz');
  await setReadOnly('on');
  await admin.query(
    'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()',
  );

  await eventually(async () =>
    expect(await ready()).toMatchObject({ status: 503, body: expect.stringContaining('it is read-only') }),
  );
  await eventually(async () =>
    expect(await stage.synclog.http('POST', app.path('/sync'), {})).toMatchObject({
      status: 503,
      body: { message: 'the database cannot be written to: it is read-only' },
    }),
  );

  await setReadOnly('off');
  await eventually(async () => (await ready()).status === 200);
  expect(await stage.ended(await eventually(() => app.requestSync()))).toMatchObject({ phase: 'Succeeded' });
});

it('makes no new keys beside a log whose keys are missing', async () => {
  const address = { apiVersion: 'v1', kind: 'Secret', namespace: stage.namespace, name: 'synclog-keys' };
  await stage.api.delete(address);

  await expect(stage.launch()).rejects.toThrow('This log has keys, and they are missing');
  expect(await stage.api.find(address)).toBeUndefined();
});
