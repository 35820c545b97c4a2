import { afterAll, expect, it } from '@jest/globals';
import { redactedCopyOf } from '../../src/domain/redaction.js';
import { redactBlob } from '../../src/infra/log/redact.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { event, newStream, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';

const resources = new Resources();
afterAll(() => resources.close());

it("drops a plan that another process has redacted, and never takes it back, but reads the plan's copy", async () => {
  const store = await resources.store({ url: await freshDatabase() });
  const [stream, cache] = [newStream(), new DocumentCache(store.blobs)];
  const plan = {
    steps: [],
    tasks: [{ step: 0, images: ['secret:1'] }],
    namespaceMetadata: { labels: { a: 'secret' } },
  };
  const { blob } = cache.make(plan);
  await store.log.append({ stream, events: [event('Planned')], blobs: [blob] });
  expect(await cache.find(blob.digest)).toEqual(plan);
  const told: string[][] = [];
  cache.onRedacted((streams) => told.push(streams));

  const redactedCopy = cache.make(redactedCopyOf(plan)).blob;
  await redactBlob(store, { digest: blob.digest, reason: 'a leak', actor: 'admin', redactedCopy });
  await cache.forgetRedacted();
  await cache.forgetRedacted();
  cache.remember(blob, plan);

  expect(told).toEqual([[stream]]);
  expect(await cache.find(blob.digest)).toEqual({
    steps: [],
    tasks: [{ step: 0, images: [] }],
    namespaceMetadata: { labels: {}, annotations: {} },
    redacted: true,
  });
});
