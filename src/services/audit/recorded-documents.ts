import { createHash } from 'node:crypto';
import { type Digest, DIGEST_PATTERN, type Documents } from '../../domain/documents.js';
import { canonicalJson } from '../../lib/json.js';
import { MissingDocumentError, parseBlob } from '../../streams/store/documents.js';

export type BlobReader = (digest: string) => Promise<Uint8Array | undefined>;

/** A digest is keyed, and an auditor has no key. So what a decision writes is named by the recorded blob with the same content. */
export class RecordedDocuments implements Documents {
  private readonly values = new Map<string, unknown>();
  private readonly digests = new Map<string, string>();

  constructor(private readonly readBlob: BlobReader) {}

  async load(digests: (string | null | undefined)[]): Promise<void> {
    for (const digest of digests) {
      if (digest && !(await this.tryLoad(digest))) throw new MissingDocumentError(digest);
    }
  }

  /** Loads the blobs that a value names, and those that they name. Gives the digests of those that are not there. */
  async loadNamedBy(value: unknown): Promise<string[]> {
    const missing: string[] = [];
    for (const digest of digestsIn(value)) {
      if (this.values.has(digest)) continue;
      if (await this.tryLoad(digest)) await this.loadNamedBy(this.read(digest));
      else missing.push(digest);
    }
    return missing;
  }

  read<T>(digest: Digest<T>): T {
    if (!this.values.has(digest)) throw new MissingDocumentError(digest);
    return this.values.get(digest) as T;
  }

  write<T>(value: T): Digest<T> {
    const name = contentName(value);
    const digest = this.digests.get(name) ?? `unrecorded:${name}`;
    if (!this.values.has(digest)) this.values.set(digest, value);
    return digest;
  }

  private async tryLoad(digest: string): Promise<boolean> {
    if (this.values.has(digest)) return true;
    const bytes = await this.readBlob(digest);
    if (!bytes) return false;
    const value = parseBlob({ bytes });
    this.values.set(digest, value);
    this.digests.set(contentName(value), digest);
    return true;
  }
}

function contentName(value: unknown): string {
  return createHash('sha256').update(canonicalJson(value)).digest('hex');
}

function digestsIn(value: unknown): string[] {
  if (typeof value === 'string') return DIGEST_PATTERN.test(value) ? [value] : [];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(digestsIn) : [];
}
