import { type Blob, blobDigest } from '../log/blobs.js';
import type { Queryable } from '../log/database.js';
import { type Chunk, readBlobPart, type Received, type Sender } from './messages.js';

const INSERT_BLOBS = `
  INSERT INTO blobs (digest, size, salt, bytes)
  SELECT digest, length(bytes), salt, bytes FROM unnest($1::text[], $2::bytea[], $3::bytea[]) AS b(digest, salt, bytes)
  ON CONFLICT DO NOTHING RETURNING digest`;
const INSERT_LINKS = `
  INSERT INTO stream_blobs (digest, stream, position)
  SELECT * FROM jsonb_to_recordset($1) AS link(digest text, stream text, position bigint) ON CONFLICT DO NOTHING`;

/** Stores the blobs, links and erasures of the blobs topic, and gives the number of blobs that it added. */
export async function restoreBlobs(
  db: Queryable,
  pages: AsyncIterable<Received[]>,
  sender: Sender | undefined,
): Promise<number> {
  const assembly = new Assembly();
  const erased = new Set<string>();
  let added = 0;
  for await (const messages of pages) {
    const parts = messages.flatMap((message) => readBlobPart(message, sender) ?? []);
    const blobs = parts.flatMap((part) => (part.kind === 'chunk' && assembly.add(part)) || []);
    const columns = [blobs.map((blob) => blob.digest), blobs.map((blob) => blob.salt), blobs.map((blob) => blob.bytes)];
    added += (await db.query(INSERT_BLOBS, columns)).length;
    await db.query(INSERT_LINKS, [JSON.stringify(parts.filter(({ kind }) => kind === 'link'))]);
    for (const { kind, digest } of parts) if (kind === 'tombstone') erased.add(digest);
  }
  // Last, since it finds a blob's snapshots and sealed values by its links.
  await db.query('SELECT erase_blob(digest) FROM unnest($1::text[]) AS digest', [[...erased]]);
  return added;
}

/** Holds the chunks of a blob until it has all of them. */
class Assembly {
  private readonly partial = new Map<string, Map<number, Buffer>>();

  /** Gives the blob once it is whole, and matches its digest. */
  add({ digest, index, count, salt, bytes }: Chunk): Blob | undefined {
    // A copy, or the chunk would keep its whole fetch in memory.
    const chunks = (this.partial.get(digest) ?? new Map<number, Buffer>()).set(index, Buffer.from(bytes));
    this.partial.set(digest, chunks);
    if (chunks.size < count) return undefined;
    this.partial.delete(digest);
    const whole = Buffer.concat([...chunks].sort(([a], [b]) => a - b).map(([, chunk]) => chunk));
    return blobDigest(salt, whole) === digest ? { digest, salt, bytes: whole } : undefined;
  }
}
