import { createHash } from 'node:crypto';
import type { Keyring } from '../keys/keyring.js';
import { Batcher } from '../../lib/batcher.js';
import { Archive } from './archive/archive.js';
import type { Queryable } from './database.js';
import { readRedactions, type Redacted } from './redactions.js';

export const MAX_BLOB_BYTES = 64 * 1024 * 1024;
const BYTES_PER_READ = 4 * 1024 * 1024;
const SELECT_BLOBS = 'SELECT digest, salt, bytes FROM blobs WHERE digest = ANY($1) AND bytes IS NOT NULL';

export interface Blob {
  digest: string;
  /** Erased with the bytes, so that the digest of a redacted blob cannot confirm a guess at them. */
  salt: Uint8Array;
  bytes: Uint8Array;
}

export function blobDigest(salt: Uint8Array, bytes: Uint8Array): string {
  return `sha256:${createHash('sha256').update(salt).update(bytes).digest('hex')}`;
}

/** Blobs are written by `EventLog.append`, with the events that name them. */
export class BlobStore {
  private readonly reads = new Batcher<string[], Map<string, Blob>>((requests) => this.readTogether(requests), {
    maxItems: 256,
  });

  constructor(
    private readonly db: Queryable,
    private readonly keyring: Keyring,
  ) {}

  make(bytes: Uint8Array): Blob {
    const salt = this.keyring.salt(bytes);
    return { digest: blobDigest(salt, bytes), salt, bytes };
  }

  /** Redacted and missing blobs are absent from the result. One in a segment that cannot be read fails it. */
  async read(digests: string[]): Promise<Map<string, Blob>> {
    if (digests.length === 0) return new Map();
    const found = await this.reads.add(digests);
    // Outside the batch, so that a caller who needs no archive never waits for one.
    for (const blob of await readArchived(this.db, digests, found)) found.set(blob.digest, blob);
    return found;
  }

  async bytesOf(digest: string): Promise<Uint8Array | undefined> {
    return (await this.read([digest])).get(digest)?.bytes;
  }

  async isRedacted(digest: string): Promise<boolean> {
    const rows = await this.db.query('SELECT 1 FROM blobs WHERE digest = $1 AND bytes IS NULL', [digest]);
    return rows.length > 0;
  }

  /** Those after a position: all of them, or those of some blobs. */
  redactions(after: number, digests?: string[]): Promise<Redacted[]> {
    return readRedactions(this.db, after, digests);
  }

  async streamsNaming(digest: string): Promise<string[]> {
    const rows = await this.db.query<{ stream: string }>(
      'SELECT stream FROM stream_blobs WHERE digest = $1 ORDER BY stream',
      [digest],
    );
    return rows.map(({ stream }) => stream);
  }

  private async readTogether(requests: string[][]): Promise<Map<string, Blob>[]> {
    // PostgreSQL refuses a NUL in text, and one caller's bad digest must not fail the others.
    const wanted = [...new Set(requests.flat())].filter((digest) => !digest.includes('\0'));
    const rows = await this.db.query<Blob>(SELECT_BLOBS, [wanted]);
    const found = new Map(rows.map((blob) => [blob.digest, blob]));
    return requests.map(
      (digests) => new Map(digests.flatMap((digest) => found.get(digest) ?? []).map((blob) => [blob.digest, blob])),
    );
  }
}

/** SQL for the size of a blob, be it stored or archived. Null if there is no such blob. */
export function sizeOfBlob(digest: string): string {
  return `coalesce((SELECT size FROM blobs WHERE digest = ${digest}), (SELECT size FROM archived_blobs WHERE digest = ${digest}))`;
}

async function readArchived(
  db: Queryable,
  digests: string[],
  found: { has(digest: string): boolean },
): Promise<Blob[]> {
  const absent = digests.filter((digest) => !found.has(digest) && !digest.includes('\0'));
  return absent.length === 0 ? [] : ((await Archive.of(db)?.blobs(absent)) ?? []);
}

/** Reads blobs of known sizes a few megabytes at a time, so that memory stays flat however many there are. */
export async function* readInPortions(
  db: Queryable,
  blobs: { digest: string; size: number }[],
): AsyncGenerator<Blob[]> {
  let digests: string[] = [];
  let bytes = 0;
  for (const [index, { digest, size }] of blobs.entries()) {
    digests.push(digest);
    bytes += size;
    if (bytes < BYTES_PER_READ && index < blobs.length - 1) continue;
    const stored = await db.query<Blob>(SELECT_BLOBS, [digests]);
    yield [...stored, ...(await readArchived(db, digests, new Set(stored.map((blob) => blob.digest))))];
    digests = [];
    bytes = 0;
  }
}
