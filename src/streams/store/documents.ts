import type { OptionalDocuments } from '../../domain/application/status-parts.js';
import { type Digest, DIGEST_PATTERN, type Documents } from '../../domain/documents.js';
import { upcastBlob, withFormat } from '../../domain/versions/blob-formats.js';
import { canonicalJson, parseJson } from '../../lib/json.js';
import type { Blob, BlobStore } from '../../infra/log/blobs.js';
import { WorkingSet } from '../../lib/working-set.js';

/** In bytes of JSON, which take several times as much once they are parsed. */
const CACHE = { leastBytes: 2 ** 20, mostBytes: 12 * 2 ** 20, idleMs: 20_000 };

export class MissingDocumentError extends Error {
  constructor(readonly digest: string) {
    super(`blob ${digest} has been redacted, or is missing`);
  }
}

export function parseBlob({ bytes }: Pick<Blob, 'bytes'>): unknown {
  return upcastBlob(parseJson(new TextDecoder().decode(bytes)));
}

/** The parsed blobs that this process has used lately. Blobs never change, so only a redaction outdates one. */
export class DocumentCache {
  private readonly parsed = new WorkingSet<unknown>(CACHE);
  private readonly redacted = new Set<string>();
  private readonly listeners: ((streams: string[]) => void)[] = [];
  private lastRedaction = 0;

  constructor(private readonly blobs: BlobStore) {}

  open(): DocumentSet {
    return new DocumentSet(this);
  }

  /** Undefined if the blob has been redacted. For a plan or an index, it is then the redacted copy. */
  async find<T>(digest: Digest<T>): Promise<T | undefined> {
    return (await this.load([digest])).get(digest) as T | undefined;
  }

  async load(digests: string[]): Promise<Map<string, unknown>> {
    const found = new Map<string, unknown>();
    const uncached: string[] = [];
    for (const digest of digests) {
      const cached = this.parsed.get(digest);
      if (cached) found.set(digest, cached.value);
      else uncached.push(digest);
    }
    for (const blob of (await this.blobs.read(uncached)).values()) {
      const value = parseBlob(blob);
      found.set(blob.digest, value);
      this.remember(blob, value);
    }
    const absent = uncached.filter((digest) => !found.has(digest) && DIGEST_PATTERN.test(digest));
    for (const { digest, redactedCopy } of absent.length > 0 ? await this.blobs.redactions(0, absent) : []) {
      const bytes = redactedCopy && (await this.blobs.bytesOf(redactedCopy));
      if (!bytes) continue;
      found.set(digest, parseBlob({ bytes }));
      this.redacted.add(digest);
      this.parsed.set(digest, found.get(digest), bytes.length);
    }
    return found;
  }

  /** The value comes back as any other process will read it, without undefined members and with its keys in order. */
  make(value: unknown): { blob: Blob; value: unknown } {
    const text = canonicalJson(withFormat(value));
    const blob = this.blobs.make(Buffer.from(text));
    return { blob, value: this.parsed.get(blob.digest)?.value ?? upcastBlob(parseJson(text)) };
  }

  remember({ digest, bytes }: Blob, value: unknown): void {
    if (!this.redacted.has(digest)) this.parsed.set(digest, value, bytes.length + digest.length);
  }

  /** For good, even if a render makes the same blob again. */
  forget(digest: string): void {
    this.redacted.add(digest);
    this.parsed.delete(digest);
  }

  /** Forgets what any process has redacted since the last call, and tells the listeners. */
  async forgetRedacted(): Promise<void> {
    for (const { digest, position } of await this.blobs.redactions(this.lastRedaction)) {
      this.forget(digest);
      const streams = await this.blobs.streamsNaming(digest);
      for (const listener of this.listeners) listener(streams);
      this.lastRedaction = position;
    }
  }

  /** For other caches, which hold what was made from the blobs of these streams. */
  onRedacted(listener: (streams: string[]) => void): void {
    this.listeners.push(listener);
  }
}

/** The blobs that one piece of work holds, so that pure code can read and write them without waiting. */
export class DocumentSet implements Documents, OptionalDocuments {
  private readonly values = new Map<string, unknown>();
  private staged = new Map<string, Blob>();

  constructor(private readonly cache: DocumentCache) {}

  async load(digests: (string | null | undefined)[]): Promise<void> {
    const wanted = digests.filter((digest) => typeof digest === 'string').filter((digest) => !this.values.has(digest));
    if (wanted.length === 0) return;
    const found = await this.cache.load(wanted);
    for (const digest of wanted) this.values.set(digest, found.get(digest));
  }

  hasLoaded(digests: string[]): boolean {
    return digests.every((digest) => this.values.has(digest));
  }

  find<T>(digest: Digest<T>): T | undefined {
    return this.values.get(digest) as T | undefined;
  }

  read<T>(digest: Digest<T>): T {
    const value = this.find(digest);
    if (value === undefined) throw new MissingDocumentError(digest);
    return value;
  }

  write<T>(written: T): Digest<T> {
    const { blob, value } = this.cache.make(written);
    this.values.set(blob.digest, value);
    this.staged.set(blob.digest, blob);
    return blob.digest;
  }

  /** The blobs written since the last call, for the append of the events that name them. */
  takeBlobs(): Blob[] {
    const blobs = [...this.staged.values()];
    this.staged = new Map();
    return blobs;
  }

  /** Spares the other readers in this process a trip to the database for blobs that have just been appended. */
  share(blobs: Blob[]): void {
    for (const blob of blobs) this.cache.remember(blob, this.values.get(blob.digest));
  }
}
