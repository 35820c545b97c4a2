import { createPublicKey } from 'node:crypto';
import { expect, it } from '@jest/globals';
import type { HandOver } from '../../src/domain/events/keys.js';
import { withNewGeneration } from '../../src/infra/keys/generations.js';
import { generateKeys, Keyring, type SigningKey } from '../../src/infra/keys/keyring.js';
import { checkSignature, publicKeyFile, signStatement, trustIn } from '../../src/infra/log/signing.js';

/** The keys of a log that began with the first generation, and was rotated at these positions. */
async function rotatedAt(text: string, positions: number[], log = 'ours'): Promise<Keyring> {
  const keyring = new Keyring(text);
  const history = [1, ...positions].map((position, index) => ({ position, time: '', keys: keyring.knownIds[index]! }));
  await keyring.adopt(log, history);
  return keyring;
}

const once = withNewGeneration(generateKeys());
const twice = withNewGeneration(once);
const first = () => rotatedAt(twice, []);
const second = () => rotatedAt(twice, [10]);
const third = () => rotatedAt(twice, [10, 20]);

function check(signer: SigningKey, position: number, trusted: SigningKey, handOvers: HandOver[] = signer.handOvers) {
  const statement = signStatement({ kind: 'checkpoint', log: 'ours', position, handOvers }, signer);
  return checkSignature(statement, trustIn(publicKeyFile(trusted)));
}

it('lets the first key vouch for the last, and the last for the first', async () => {
  const [old, latest] = [await first(), await third()];
  expect(check(latest, 25, old)).toEqual({ keyId: latest.ids.signing, verified: true });
  expect(check(old, 9, latest)).toEqual({ keyId: old.ids.signing, verified: true });
  expect(check(latest, 25, old, [])).toEqual({
    problem: `is signed by key ${latest.ids.signing}, not ${old.ids.signing}`,
  });
});

it('holds a retired key to the positions before its hand-over', async () => {
  expect(check(await first(), 10, await third())).toEqual({
    problem: expect.stringContaining('retired at position 10'),
  });
  expect(check(await second(), 19, await third())).toMatchObject({ verified: true });
  expect(check(await second(), 20, await third())).toEqual({
    problem: expect.stringContaining('retired at position 20'),
  });
});

it('takes no second hand-over by a retired key, be it to another key or at a later position', async () => {
  const rival = await rotatedAt(withNewGeneration(once), [10, 20]);
  expect(check(rival, 25, await third())).toEqual({ problem: expect.stringContaining('two different keys') });
  const later = await rotatedAt(twice, [99]);
  expect(check(await first(), 50, await third(), later.handOvers)).toEqual({
    problem: expect.stringContaining('retired'),
  });
});

it('takes no hand-over that was edited, or that is of another log', async () => {
  const next = await second();
  const edited = [{ ...next.handOvers[0]!, position: 99 }];
  expect(check(next, 15, await first(), edited)).toEqual({
    problem: expect.stringContaining('hand-over that does not match'),
  });
  expect(() => trustIn(publicKeyFile({ publicKey: next.publicKey, handOvers: edited }))).toThrow('damaged');
  expect(check(await rotatedAt(twice, [10], 'theirs'), 15, await first())).toEqual({
    problem: expect.stringContaining('is signed by key'),
  });
});

it('writes a public key that other readers of PEM still take', async () => {
  const latest = await third();
  expect(createPublicKey(publicKeyFile(latest)).export({ type: 'spki', format: 'pem' })).toBe(latest.publicKey);
});

it('keeps digests and salts, and replaces all else', async () => {
  const [old, next] = [await first(), await second()];
  const content = Buffer.from('password');
  expect([next.digest(content), next.salt(content)]).toEqual([old.digest(content), old.salt(content)]);
  expect([old, next].map((keyring) => next.generationOfMac('text', keyring.authenticate('text')))).toEqual([1, 2]);
  expect([old, next].map((keyring) => next.tryUnseal(keyring.seal(content, 'here'), 'here')?.generation)).toEqual([
    1, 2,
  ]);
});

it('does not go back to a retired key, whatever the log says', async () => {
  const keyring = await second();
  const history = [0, 1, 0].map((index, position) => ({ position, time: '', keys: keyring.knownIds[index]! }));
  await expect(keyring.adopt('ours', history)).rejects.toThrow('names keys that were retired');
  expect(keyring.generation).toBe(2);
});
