import {
  createHash,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
} from 'node:crypto';
import { z } from 'zod';
import type { KeyIds } from '../../domain/events/keys.js';

const KEY_BYTES = 32;

const SecretKey = z.base64().refine((key) => bytesOf(key).length === KEY_BYTES);
const replaced = { sealing: SecretKey, signing: z.base64() };
const first = { digest: SecretKey, ...replaced };
const Rotations = z.array(z.object({ ...replaced, authentication: SecretKey }));
/** Keys that were rotated have format 2, which a release that would use the retired ones refuses. */
const KeysFile = z.union([
  z.object({ format: z.literal(1), ...first, rotations: z.undefined().optional() }),
  z.object({ format: z.literal(2), ...first, rotations: Rotations }),
]);
type KeysFile = z.infer<typeof KeysFile>;

/** The keys that a rotation replaces. */
export interface Generation {
  /** Counts from 1. */
  number: number;
  ids: KeyIds;
  publicKey: string;
  sealing: KeyObject;
  signing: KeyObject;
  authentication: KeyObject;
}

export interface Keys {
  digest: KeyObject;
  salt: KeyObject;
  /** Oldest first, and never empty. */
  generations: Generation[];
}

export function parseKeys(text: string): Keys {
  try {
    const { rotations = [], ...file } = KeysFile.parse(JSON.parse(text));
    const digest = bytesOf(file.digest);
    const derived = (use: string): Buffer => createHash('sha256').update(`${use}:`).update(digest).digest();
    const stored = [{ ...file, authentication: derived('messages').toString('base64') }, ...rotations];
    const generations = stored.map((keys, index): Generation => {
      const signing = createPrivateKey({ key: bytesOf(keys.signing), format: 'der', type: 'pkcs8' });
      const publicKey = createPublicKey(signing).export({ type: 'spki', format: 'pem' }).toString();
      return {
        number: index + 1,
        ids: { digest: keyId(digest), sealing: keyId(bytesOf(keys.sealing)), signing: publicKeyId(publicKey) },
        publicKey,
        sealing: createSecretKey(bytesOf(keys.sealing)),
        signing,
        authentication: createSecretKey(bytesOf(keys.authentication)),
      };
    });
    return { digest: createSecretKey(digest), salt: createSecretKey(derived('blob salts')), generations };
  } catch {
    // The parser's own error may quote the keys.
    throw new Error('The stored keys are damaged, or are not keys that synclog made. Restore them from a backup.');
  }
}

export function generateKeys(): string {
  return textOf({ format: 1, digest: newSecretKey(), sealing: newSecretKey(), signing: newSigningKey() });
}

/** Takes keys that `parseKeys` has accepted. */
export function withNewGeneration(text: string): string {
  const { rotations = [], ...file } = KeysFile.parse(JSON.parse(text));
  const added = { sealing: newSecretKey(), signing: newSigningKey(), authentication: newSecretKey() };
  return textOf({ ...file, format: 2, rotations: [...rotations, added] });
}

export function hasAllOf(later: Keys, earlier: Keys): boolean {
  return earlier.generations.every(({ ids }, index) => sameIds(ids, later.generations[index]?.ids));
}

export function sameIds(one: KeyIds, other: KeyIds | undefined): boolean {
  return one.digest === other?.digest && one.sealing === other.sealing && one.signing === other.signing;
}

export function publicKeyId(pem: string): string {
  return keyId(createPublicKey(pem).export({ type: 'spki', format: 'der' }));
}

function keyId(key: Uint8Array): string {
  return createHash('sha256').update(key).digest('hex').slice(0, 32);
}

function bytesOf(base64: string): Buffer {
  return Buffer.from(base64, 'base64');
}

function newSecretKey(): string {
  return randomBytes(KEY_BYTES).toString('base64');
}

function newSigningKey(): string {
  return generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'der' }).toString('base64');
}

function textOf(file: KeysFile): string {
  return `${JSON.stringify(file, null, 2)}\n`;
}
