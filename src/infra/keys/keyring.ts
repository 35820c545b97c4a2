import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createHmac,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  randomUUID,
  sign,
} from 'node:crypto';
import { link, mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';

const KEY_BYTES = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const CIPHER = 'aes-256-gcm';

const Bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const SecretKey = Bytes.refine((key) => key.length === KEY_BYTES);
const KeysFile = z.object({ format: z.literal(1), digest: SecretKey, sealing: SecretKey, signing: Bytes });

export interface KeyIds {
  digest: string;
  sealing: string;
  signing: string;
}

export class Keyring {
  /** Derived from the keys, so that one id never names two of them. */
  readonly ids: KeyIds;
  /** The Ed25519 key that checks our signatures, as PEM. */
  readonly publicKey: string;
  readonly #digestKey: KeyObject;
  readonly #saltKey: KeyObject;
  readonly #messageKey: KeyObject;
  readonly #sealingKey: KeyObject;
  readonly #signingKey: KeyObject;

  /** Takes the text that `generateKeys` makes. */
  constructor(text: string) {
    try {
      const keys = KeysFile.parse(JSON.parse(text));
      this.#digestKey = createSecretKey(keys.digest);
      this.#saltKey = deriveKey(keys.digest, 'blob salts');
      this.#messageKey = deriveKey(keys.digest, 'messages');
      this.#sealingKey = createSecretKey(keys.sealing);
      this.#signingKey = createPrivateKey({ key: keys.signing, format: 'der', type: 'pkcs8' });
      this.publicKey = createPublicKey(this.#signingKey).export({ type: 'spki', format: 'pem' }).toString();
      this.ids = { digest: keyId(keys.digest), sealing: keyId(keys.sealing), signing: publicKeyId(this.publicKey) };
    } catch {
      // The parser's own error may quote the keys.
      throw new Error('The stored keys are damaged, or are not keys that synclog made. Restore them from a backup.');
    }
  }

  digest(content: string | Uint8Array): string {
    return createHmac('sha256', this.#digestKey).update(content).digest('hex');
  }

  /** Under a key of its own: digests are on record for good, and must not give back the salt of a redacted blob. */
  salt(content: Uint8Array): Uint8Array {
    return createHmac('sha256', this.#saltKey).update(content).digest();
  }

  /** Proves to our other processes that we sent a message. Under a key of its own, as users can have text digested. */
  authenticate(content: string): string {
    return createHmac('sha256', this.#messageKey).update(content).digest('base64');
  }

  /** The result opens only under the same `context`, so it cannot be moved to another row. */
  seal(plain: Uint8Array, context: string): Uint8Array {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#sealingKey, nonce).setAAD(Buffer.from(context));
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  unseal(sealed: Uint8Array, context: string): Uint8Array {
    try {
      const nonce = sealed.subarray(0, NONCE_BYTES);
      const decipher = createDecipheriv(CIPHER, this.#sealingKey, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw new Error(`A sealed value does not open with sealing key ${this.ids.sealing}: it is damaged or misplaced.`);
    }
  }

  /** An Ed25519 signature, in base64. */
  sign(content: string | Uint8Array): string {
    return sign(null, Buffer.from(content), this.#signingKey).toString('base64');
  }
}

function deriveKey(key: Uint8Array, use: string): KeyObject {
  return createSecretKey(createHash('sha256').update(`${use}:`).update(key).digest());
}

function keyId(key: Uint8Array): string {
  return createHash('sha256').update(key).digest('hex').slice(0, 32);
}

export function publicKeyId(pem: string): string {
  return keyId(createPublicKey(pem).export({ type: 'spki', format: 'der' }));
}

export function generateKeys(): string {
  const keys = {
    format: 1,
    digest: randomBytes(KEY_BYTES).toString('base64'),
    sealing: randomBytes(KEY_BYTES).toString('base64'),
    signing: generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'der' }).toString('base64'),
  };
  return `${JSON.stringify(keys, null, 2)}\n`;
}

export interface KeyStore {
  read(): Promise<string | null>;
  /** Does nothing if there are keys already. */
  createIfAbsent(text: string): Promise<void>;
}

/** Reads back what is stored instead of using what it made, so that racing starters agree. */
export async function loadKeyring(store: KeyStore, { mayCreate = true } = {}): Promise<Keyring> {
  const existing = await store.read();
  if (existing !== null) return new Keyring(existing);
  if (!mayCreate) {
    throw new Error(
      'This log has keys, and they are missing. Restore its keys file, or the Secret synclog-keys, from your backup.',
    );
  }
  await store.createIfAbsent(generateKeys());
  const created = await store.read();
  if (created === null) throw new Error('The keys were gone right after they were stored.');
  return new Keyring(created);
}

export function fileKeyStore(path: string): KeyStore {
  return {
    read: () => readFile(path, 'utf8').catch(nullOn('ENOENT')),
    async createIfAbsent(text) {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      // A link appears whole or not at all and, unlike a rename, never replaces a rival's keys.
      const draft = `${path}.${randomUUID()}`;
      try {
        await writeFile(draft, text, { mode: 0o600, flush: true });
        await link(draft, path).catch(nullOn('EEXIST'));
      } finally {
        await rm(draft, { force: true });
      }
      const folder = await open(dirname(path));
      await folder.sync().finally(() => folder.close());
    },
  };
}

function nullOn(code: string): (error: NodeJS.ErrnoException) => null {
  return (error) => {
    if (error.code !== code) throw error;
    return null;
  };
}
