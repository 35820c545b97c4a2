import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { type BundleSelection, exportBundle, readBundle, verifyBundle } from '../../src/services/audit/bundle.js';
import { redactBlob } from '../../src/infra/log/redact.js';
import type { Blob } from '../../src/infra/log/blobs.js';
import type { Store } from '../../src/infra/log/store.js';
import { generateKeys, Keyring } from '../../src/infra/keys/keyring.js';
import { event, keyring, newStream, Resources } from '../log/fixtures.js';
import { newLog } from './fixtures.js';

const resources = new Resources();
const folder = resources.folder();
const [shop, other] = [newStream(), newStream()];
let store: Store;
let index: Blob, manifest: Blob, binary: Blob, erased: Blob, foreign: Blob;
let files = 0;

async function write(content: Parameters<typeof writeFile>[1]) {
  const file = join(folder, `${files++}.jsonl`);
  await writeFile(file, content);
  return file;
}
const exported = async (selection: BundleSelection) => write(await exportBundle(store, selection));

beforeAll(async () => {
  store = await newLog(resources);
  const json = (value: unknown) => store.blobs.make(Buffer.from(JSON.stringify(value)));
  [foreign, erased, binary] = [json('of another team'), json('a password'), store.blobs.make(Buffer.from([255, 0]))];
  manifest = json({ name: 'é\n', typed: foreign.digest });
  index = json([manifest.digest, erased.digest]);
  const earlier = json('not of this operation');
  const at = (day: number, type: string, operation: string | null = null, data = {}) =>
    event(type, data, { operation, time: `2020-01-0${day}T00:00:00.000Z` });

  await store.log.append({
    stream: shop,
    blobs: [earlier, index, manifest, erased, binary],
    events: [
      at(1, 'ApplicationObserved', null, { spec: earlier.digest }),
      at(2, 'SyncRequested', 'op1'),
      at(2, 'OperationStarted', 'op1', { index: index.digest }),
      at(3, 'ResourceChanged', null, { output: binary.digest }),
      at(4, 'OperationFailed', 'op1'),
      at(5, 'OperationStarted', 'op2'),
      ...Array.from({ length: 600 }, () => at(6, 'ResourceChanged')),
    ],
  });
  await store.log.append({ stream: other, blobs: [foreign], events: [at(3, 'A', null, { spec: foreign.digest })] });
  await redactBlob(store, { digest: erased.digest, reason: 'a password', actor: 'alice' });
});
afterAll(() => resources.close());

it("holds an operation's unbroken run of events, and only its own stream's blobs that they lead to", async () => {
  const bundle = await readBundle(await exported({ operation: 'op1' }), { publicKey: keyring.publicKey });
  expect(bundle.events).toEqual(await store.log.readStream(shop, { after: 1, until: 5 }));
  expect([...bundle.blobs.keys()].sort()).toEqual([index, manifest, binary].map(({ digest }) => digest).sort());
  expect(Buffer.compare(bundle.blobs.get(binary.digest)!.bytes, binary.bytes)).toBe(0);
  expect([...bundle.redacted]).toEqual([erased.digest]);
  expect(bundle.verdict.signer).toEqual({ keyId: keyring.ids.signing, verified: true });
});

it("runs to the stream's end for an operation that has not ended", async () => {
  expect((await readBundle(await exported({ operation: 'op2' }))).events).toHaveLength(601);
});

it('selects by stream and by time', async () => {
  const count = async (selection: BundleSelection) => (await verifyBundle(await exported(selection))).events;
  expect(await count({})).toBe(await store.log.head());
  expect(await count({ streams: [other] })).toBe(1);
  expect(await count({ streams: [] })).toBe(0);
  expect(await count({ since: '2020-01-03T00:00:00Z', until: '2020-01-04T00:00:00Z' })).toBe(3);
  await expect(exportBundle(store, { operation: 'none' })).rejects.toThrow('There is no operation none.');
});

it('says that the signer is unverified without a key, and fails with the wrong one', async () => {
  const file = await exported({ operation: 'op1' });
  expect(await verifyBundle(file)).toMatchObject({ ok: true, signer: { verified: false } });
  const publicKey = new Keyring(generateKeys()).publicKey;
  expect(await verifyBundle(file, { publicKey })).toMatchObject({ ok: false, signer: null });
  await expect(readBundle(file, { publicKey })).rejects.toThrow('does not verify');
});

it('fails when it is cut anywhere, or any line is dropped, repeated or edited', async () => {
  const text = await readFile(await exported({ operation: 'op1' }), 'utf8');
  const lines = text.split(/(?<=\n)/);
  const damaged = lines.flatMap((line, at) => [
    lines.slice(0, at).join(''),
    lines
      .slice(0, at + 1)
      .join('')
      .slice(0, -1),
    lines.toSpliced(at, 1).join(''),
    lines.toSpliced(at, 0, line).join(''),
    lines.with(at, ` ${line}`).join(''),
    lines
      .with(
        at,
        line.replace(/(?<=.{60})[0-9a-f]/, (digit) => (digit === '0' ? '1' : '0')),
      )
      .join(''),
  ]);
  for (const content of damaged) expect((await verifyBundle(await write(content))).ok).toBe(false);

  const { problems } = await verifyBundle(await write(text.replace('OperationFailed', 'OperationSucceeded')));
  expect(problems[0].message).toContain('position 6');
});

it('refuses a bundle of a later version', async () => {
  const file = await write('{"format":"synclog-bundle","version":4}\n');
  await expect(verifyBundle(file)).rejects.toThrow('a bundle of version 4');
});
