import pg from 'pg';
import { getJson } from '../support/record.js';
import type { Stage, TestApplication } from '../support/stage.js';

/** All that someone who may only read can get at: the status, the API, and the database without its keys. */
export async function readable(stage: Stage, app: TestApplication): Promise<string> {
  const client = new pg.Client(stage.databaseUrl);
  await client.connect();
  const { rows } = await client
    .query("SELECT data::text FROM events UNION ALL SELECT convert_from(bytes, 'UTF8') FROM blobs")
    .finally(() => client.end());
  const diff = await stage.synclog.http('GET', app.path('/diff'));
  return JSON.stringify([(await app.get()).status, await getJson(stage.synclog, app.path()), diff.body, rows]);
}
