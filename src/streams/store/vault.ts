import type { Digest, Documents } from '../../domain/documents.js';
import { canonicalJson, type Json, type JsonObject, parseJson, sameJson } from '../../lib/json.js';
import type { StoredManifest } from '../../domain/manifests.js';
import type { KubeObject } from '../../domain/resource.js';
import type { Append } from '../../infra/log/event-log.js';
import { unseal } from '../../infra/log/keys-in-use.js';
import type { SealedTable } from '../../infra/log/reseal.js';
import type { Store } from '../../infra/log/store.js';
import { conceal, maskOf } from './conceal.js';

type Sealed = NonNullable<Append['sealed']>;

/** In a masked manifest, the keyed digest of its original. */
const SEALED_MARK = 'synclog.dev/sealed';

export const SEALED_VALUES: SealedTable = {
  name: 'sealed_values',
  key: ['stream', 'digest'],
  column: 'ciphertext',
  context: "stream || ' ' || digest",
};

export function isSealed(manifest: KubeObject): boolean {
  return SEALED_MARK in manifest;
}

export function withoutSealedMark({ [SEALED_MARK]: mark, ...manifest }: KubeObject): KubeObject {
  return manifest;
}

/** Puts values on record with their secrets masked, and keeps the originals sealed under the masked copies' digests. */
export class Vault {
  private pending: Sealed = [];
  /** What was sealed here can be revealed before it is appended, as a preview never is. */
  private readonly originals = new Map<string, Json>();

  constructor(
    private readonly store: Pick<Store, 'db' | 'keyring' | 'sealed'>,
    private readonly stream: string,
    private readonly documents: Documents,
  ) {}

  storeManifest(object: KubeObject): StoredManifest {
    const masked = conceal(object, this.store.keyring);
    if (sameJson(masked, object)) return { manifest: this.documents.write(object) };
    // A URL that has lost its password no longer tells when that password changes.
    const manifest = this.documents.write<KubeObject>({ ...masked, [SEALED_MARK]: this.fingerprintOf(object) });
    this.seal(manifest, object);
    return { manifest, sealed: true };
  }

  /** For an Application, a project, a request or a tool's message. The copy on record has the member `sealed` if it differs from the original. */
  storeDocument<T extends { sealed?: string }>(document: T, shown: T = document): Digest<T> {
    const original = document as JsonObject;
    const masked = conceal(shown as JsonObject, this.store.keyring);
    if (sameJson(masked, original)) return this.documents.write(document);
    const digest = this.documents.write({ ...masked, sealed: this.fingerprintOf(original) } as T);
    this.seal(digest, original);
    return digest;
  }

  get hasSealed(): boolean {
    return this.pending.length > 0;
  }

  /** The sealed originals made since the last call, for the append of the events that name their copies. */
  takeSealed(): Sealed {
    const sealed = this.pending;
    this.pending = [];
    return sealed;
  }

  /** Originals that have been lost or dropped are absent from the result. */
  async reveal<T>(digests: Digest<T>[]): Promise<Map<string, T>> {
    const stored = await this.store.sealed.read(
      this.stream,
      digests.filter((digest) => !this.originals.has(digest)),
    );
    const revealed = new Map<string, T>();
    for (const digest of digests) {
      const ciphertext = stored.get(digest);
      const original = ciphertext ? await this.unseal(digest, ciphertext) : this.originals.get(digest);
      if (original !== undefined) revealed.set(digest, original as T);
    }
    return revealed;
  }

  private fingerprintOf(original: Json): string {
    return maskOf(original, this.store.keyring);
  }

  private seal(digest: string, original: Json): void {
    this.originals.set(digest, original);
    this.pending.push({
      digest,
      ciphertext: this.store.keyring.seal(Buffer.from(canonicalJson(original)), this.contextOf(digest)),
    });
  }

  private async unseal(digest: string, ciphertext: Uint8Array): Promise<Json> {
    return parseJson(new TextDecoder().decode(await unseal(this.store, ciphertext, this.contextOf(digest))));
  }

  /** Ties a ciphertext to its row, so that it cannot be moved to another application's. */
  private contextOf(digest: string): string {
    return `${this.stream} ${digest}`;
  }
}
