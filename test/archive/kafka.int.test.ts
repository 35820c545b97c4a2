import { readdirSync } from 'node:fs';
import { afterAll, expect, it } from '@jest/globals';
import { readLogIdentity } from '../../src/infra/log/identity.js';
import { redactBlob } from '../../src/infra/log/redact.js';
import { rebuildFromKafka } from '../../src/infra/transport/rebuild.js';
import { readProgress } from '../../src/infra/transport/relay-progress.js';
import { startRelay } from '../../src/infra/transport/relay.js';
import { checkTopicsMatchLog } from '../../src/infra/transport/topic-check.js';
import { verifyLog } from '../../src/services/audit/verify-log.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { keyring, logger, Resources } from '../log/fixtures.js';
import { freshDatabase, sharedKafka } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';
import { archiverOf, manifestOf, oldLog } from './fixtures.js';

const resources = new Resources();
afterAll(() => resources.close());

it('publishes an archived log whole, and frees a database that is rebuilt from that with the same segments', async () => {
  const { store, folder, archive } = await oldLog(resources);
  const first = await archive();
  const [kept, erased] = [0, 1].map((round) => new DocumentCache(store.blobs).make(manifestOf('shop', round)).blob);
  await redactBlob(store, { digest: erased!.digest, reason: 'a password', actor: 'tester' });

  const options = { brokers: (await sharedKafka()).brokers, topicPrefix: uniqueName('t') };
  const identity = (await readLogIdentity(store.log))!;
  const head = await store.log.head();
  const relay = resources.running(
    startRelay(options, identity, store, logger, (error) => expect(error).toBeUndefined()),
  );
  await eventually(async () => (await readProgress(store.db, `${options.topicPrefix}.events`)) === head);
  await relay.stop();
  await checkTopicsMatchLog(options, identity, store, logger);
  expect(await rebuildFromKafka(options, store.db, logger, keyring)).toMatchObject({ events: 0, gapAt: null });

  const url = await freshDatabase();
  const rebuilt = await resources.store({ url });
  expect(await rebuildFromKafka(options, rebuilt.db, logger, keyring)).toMatchObject({ events: head, gapAt: null });
  const again = await (await archiverOf(rebuilt, url, folder))();
  expect(again).toMatchObject({ segments: [], events: first.events, blobs: first.blobs - 1 });
  expect(readdirSync(folder).sort()).toEqual(first.segments.sort());
  expect(await rebuilt.log.readAll({ after: 0, limit: head })).toEqual(
    await store.log.readAll({ after: 0, limit: head }),
  );
  expect([...(await rebuilt.blobs.read([kept!.digest, erased!.digest])).keys()]).toEqual([kept!.digest]);
  for (const one of [store, rebuilt]) expect(await verifyLog(one)).toMatchObject({ problems: [] });
});
