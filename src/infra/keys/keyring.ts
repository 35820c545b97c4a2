import { createCipheriv, createDecipheriv, createHmac, randomBytes, sign } from 'node:crypto';
import type { HandOver, KeyIds } from '../../domain/events/keys.js';
import { canonicalJson } from '../../lib/json.js';
import { generateKeys, type Generation, hasAllOf, type Keys, parseKeys, sameIds } from './generations.js';
import type { KeyStore } from './key-store.js';

export { generateKeys, publicKeyId } from './generations.js';
export { fileKeyStore, type KeyStore } from './key-store.js';
export type { KeyIds };

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const CIPHER = 'aes-256-gcm';

/** An event that put keys to use: `LogCreated` or `KeysRotated`. */
export interface KeysInUse {
  position: number;
  time: string;
  keys: KeyIds;
}

export interface SigningKey {
  /** The Ed25519 key that checks its signatures, as PEM. */
  readonly publicKey: string;
  /** Those that lead up to it from the log's first key. */
  readonly handOvers: HandOver[];
  /** An Ed25519 signature, in base64. */
  sign(content: string | Uint8Array): string;
}

/** The log has gone on to keys that this process cannot get. */
export class StaleKeysError extends Error {}

/** Seals, signs and authenticates with the generation in use, and opens and checks with all of them. */
export class Keyring implements SigningKey {
  #keys: Keys;
  /** The newest, until a log says otherwise. */
  #current: Generation;
  #history: (KeysInUse & { generation: Generation })[] = [];
  #handOvers: HandOver[] = [];
  #stale: StaleKeysError | undefined;

  /** Takes the text that `generateKeys` makes, and where to read it again after a rotation. */
  constructor(
    text: string,
    readonly source?: KeyStore,
  ) {
    this.#keys = parseKeys(text);
    this.#current = this.#keys.generations.at(-1) as Generation;
  }

  /** Of the keys in use. They are derived from the keys, so that one id never names two of them. */
  get ids(): KeyIds {
    return this.#current.ids;
  }

  get generation(): number {
    return this.#current.number;
  }

  /** Of each generation that is stored, oldest first. */
  get knownIds(): KeyIds[] {
    return this.#keys.generations.map(({ ids }) => ids);
  }

  get publicKey(): string {
    return this.#current.publicKey;
  }

  get handOvers(): HandOver[] {
    return this.#handOvers;
  }

  /** Why this process cannot use the log's keys, if it cannot. */
  get problem(): string | null {
    return this.#stale?.message ?? null;
  }

  /** The same in every generation: digests on record are compared with new ones, to tell whether anything changed. */
  digest(content: string | Uint8Array): string {
    return createHmac('sha256', this.#keys.digest).update(content).digest('hex');
  }

  /** Under a key of its own: digests are on record for good, and must not give back the salt of a redacted blob. */
  salt(content: Uint8Array): Uint8Array {
    return createHmac('sha256', this.#keys.salt).update(content).digest();
  }

  /** Proves to our other processes that we sent a message. Under a key of its own, as users can have text digested. */
  authenticate(content: string, generation = this.generation): string {
    return macOf(this.#keys.generations[generation - 1] ?? this.#current, content);
  }

  /** The generation that made the MAC, if any did. */
  generationOfMac(content: string, mac: string): number | undefined {
    return this.#keys.generations.findLast((generation) => macOf(generation, content) === mac)?.number;
  }

  /** What `authenticate` gave before each rotation, and when that ended. */
  retiredMacs(content: string): { mac: string; retiredAtMs: number }[] {
    return this.#keys.generations.flatMap((generation) => {
      const successor = this.#history.find((later) => later.generation.number > generation.number);
      return successor ? [{ mac: macOf(generation, content), retiredAtMs: Date.parse(successor.time) }] : [];
    });
  }

  /** The result opens only under the same `context`, so it cannot be moved to another row. */
  seal(plain: Uint8Array, context: string): Uint8Array {
    if (this.#stale) throw this.#stale;
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#current.sealing, nonce).setAAD(Buffer.from(context));
    return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
  }

  unseal(sealed: Uint8Array, context: string): Uint8Array {
    const opened = this.tryUnseal(sealed, context);
    if (opened) return opened.plain;
    const keys = this.knownIds.map(({ sealing }) => sealing).join(' or ');
    throw new Error(`A sealed value does not open with sealing key ${keys}: it is damaged or misplaced.`);
  }

  tryUnseal(sealed: Uint8Array, context: string): { plain: Uint8Array; generation: number } | undefined {
    for (const generation of this.#keys.generations.toReversed()) {
      const plain = decrypt(generation, sealed, context);
      if (plain) return { plain, generation: generation.number };
    }
    return undefined;
  }

  sign(content: string | Uint8Array): string {
    return signWith(this.#current, content);
  }

  /** The key in use now, for signatures that must all be by one. */
  signingKey(): SigningKey {
    const generation = this.#current;
    const { publicKey, handOvers } = this;
    return { publicKey, handOvers, sign: (content) => signWith(generation, content) };
  }

  /** Takes in the generations that have been stored since. It never lets go of one. */
  async reload(): Promise<void> {
    const text = await this.source?.read();
    const keys = text ? parseKeys(text) : undefined;
    if (keys && hasAllOf(keys, this.#keys)) this.#keys = keys;
  }

  /** Goes on to the last keys of a log. `history` is oldest first. */
  async adopt(log: string, history: KeysInUse[]): Promise<void> {
    // Two readings of the log can arrive out of order.
    if (history.length <= this.#history.length) return;
    const find = ({ keys }: KeysInUse): Generation | undefined =>
      this.#keys.generations.find(({ ids }) => sameIds(ids, keys));
    if (!history.every(find)) await this.reload();
    if (history.length <= this.#history.length) return;

    const found = history.map((step) => ({ ...step, generation: find(step) ?? this.#refuse(step) }));
    const handOvers: HandOver[] = [];
    this.#current = found.reduce((previous, step) => {
      // Whoever can write to the database must not get a leaked key back into use.
      if (step.generation.number <= previous.generation.number)
        throw new Error(`The log is damaged: the event at position ${step.position} names keys that were retired.`);
      handOvers.push(handOver(log, step.position, previous.generation, step.generation));
      return step;
    }).generation;
    [this.#history, this.#handOvers, this.#stale] = [found, handOvers, undefined];
  }

  #refuse({ position, keys }: KeysInUse): never {
    this.#stale = new StaleKeysError(
      `The keys were rotated at position ${position}, and the new ones (signing key ${keys.signing}) are not in ` +
        `${this.source?.place ?? 'those given'}. Put the current keys there.`,
    );
    throw this.#stale;
  }
}

function macOf({ authentication }: Generation, content: string): string {
  return createHmac('sha256', authentication).update(content).digest('base64');
}

function signWith({ signing }: Generation, content: string | Uint8Array): string {
  return sign(null, Buffer.from(content), signing).toString('base64');
}

function decrypt({ sealing }: Generation, sealed: Uint8Array, context: string): Uint8Array | undefined {
  try {
    const decipher = createDecipheriv(CIPHER, sealing, sealed.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  } catch {
    return undefined;
  }
}

/** Ed25519 draws no random number, so every process makes the very same one. */
function handOver(log: string, position: number, previous: Generation, next: Generation): HandOver {
  const keys = { previousKey: previous.publicKey, publicKey: next.publicKey };
  const statement = { kind: 'hand-over' as const, log, position, ...keys };
  const text = canonicalJson(statement);
  return { ...statement, previousSignature: signWith(previous, text), signature: signWith(next, text) };
}

/** Reads back what is stored instead of using what it made, so that racing starters agree. */
export async function loadKeyring(store: KeyStore, { mayCreate = true } = {}): Promise<Keyring> {
  const existing = await store.read();
  if (existing !== null) return new Keyring(existing, store);
  if (!mayCreate) {
    throw new Error(
      'This log has keys, and they are missing. Restore its keys file, or the Secret synclog-keys, from your backup.',
    );
  }
  await store.createIfAbsent(generateKeys());
  const created = await store.read();
  if (created === null) throw new Error('The keys were gone right after they were stored.');
  return new Keyring(created, store);
}
