import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { fileKeyStore, loadKeyring } from '../../src/infra/keys/keyring.js';
import { catchUpKeys } from '../../src/infra/log/keys-in-use.js';
import { createStore, type Store } from '../../src/infra/log/store.js';
import { verifyLog } from '../../src/services/audit/verify-log.js';
import { KeyRotator } from '../../src/streams/keys/key-rotator.js';
import { archiverOf, dayOf, oldLog } from '../archive/fixtures.js';
import { keys, logger, Resources } from '../log/fixtures.js';

const resources = new Resources();
afterAll(() => resources.close());

it('reads segments that were sealed before and after a rotation', async () => {
  const { store, url, folder, ...log } = await oldLog(resources);
  const events = await store.log.readAll({ after: 0, limit: 1000 });
  const path = join(resources.folder(), 'keys.json');
  writeFileSync(path, keys);
  const start = async (): Promise<Store> => {
    const started = createStore(store.db, await loadKeyring(fileKeyStore(path)), logger);
    await catchUpKeys(started);
    return started;
  };
  const refuse = () => Promise.reject(new Error('A file needs no write to a cluster'));

  await log.archive({ before: dayOf(2) });
  await new KeyRotator(await start(), 'admin').rotate({ create: refuse, delete: refuse });
  const archive = await archiverOf(await start(), url, folder);
  await archive();

  const restarted = await start();
  const segments = (await restarted.log.readStream('system')).filter(({ type }) => type === 'SegmentArchived');
  for (const { sealing } of restarted.keyring.knownIds) expect(JSON.stringify(segments)).toContain(sealing);
  expect(restarted.keyring.generation).toBe(2);
  expect(await restarted.log.readAll({ after: 0, limit: events.length })).toEqual(events);
  expect(await verifyLog(restarted)).toMatchObject({ ok: true, problems: [] });
});
