import { verify } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { expect, it } from '@jest/globals';
import { fileKeyStore, generateKeys, Keyring, loadKeyring } from '../../src/infra/keys/keyring.js';

const [ours, theirs] = [new Keyring(generateKeys()), new Keyring(generateKeys())];

it('gives digests that depend on the key, and that tell nothing of a salt', () => {
  const content = Buffer.from('password');
  expect(ours.digest('password')).toBe(ours.digest(content));
  expect(ours.digest(content)).not.toBe(theirs.digest(content));
  expect(ours.digest(content)).not.toBe(Buffer.from(ours.salt(content)).toString('hex'));
});

it('unseals only what is whole, with the same key and context', () => {
  const sealed = ours.seal(Buffer.from('password'), 'here');
  expect(Buffer.from(ours.unseal(sealed, 'here')).toString()).toBe('password');
  expect(ours.seal(Buffer.from('password'), 'here')).not.toEqual(sealed);
  expect(() => ours.unseal(sealed, 'there')).toThrow('does not open');
  expect(() => theirs.unseal(sealed, 'here')).toThrow('does not open');
  expect(() => ours.unseal(sealed.subarray(0, -1), 'here')).toThrow('does not open');
});

it('signs so that the public key alone can check it', () => {
  const signature = Buffer.from(ours.sign('statement'), 'base64');
  expect(verify(null, Buffer.from('statement'), ours.publicKey, signature)).toBe(true);
  expect(verify(null, Buffer.from('statement'), theirs.publicKey, signature)).toBe(false);
});

it('refuses damaged keys without quoting them', () => {
  expect(() => new Keyring(generateKeys().slice(0, 60))).toThrow(/^The stored keys are damaged[ ,.a-zA-Z]+$/);
});

it('gives racing starters the same keys, in a file that only its owner reads', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'synclog-test-'));
  const path = join(folder, 'new', 'keys.json');
  const keyrings = await Promise.all(Array.from({ length: 8 }, () => loadKeyring(fileKeyStore(path))));
  expect(new Set(keyrings.map(({ ids }) => JSON.stringify(ids))).size).toBe(1);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readdirSync(dirname(path))).toEqual(['keys.json']);
  await rm(folder, { recursive: true });
});
