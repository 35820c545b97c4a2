import type { Segment } from '../../infra/log/archive/catalog.js';
import type { Free } from '../../infra/log/archive/freeing.js';
import { cut } from '../../infra/log/archive/segment.js';
import { sha256 } from '../../lib/sha256.js';
import { type Blob, blobDigest, readInPortions } from '../../infra/log/blobs.js';
import { DamagedLogError } from '../../infra/log/checkpoints.js';
import type { Store } from '../../infra/log/store.js';
import type { Needs } from './needs.js';
import { type Checked, type Content, SEGMENT_BYTES, type SegmentKind } from './segment-kind.js';

/** Appends wait while a segment's blobs are deleted. */
const MOST_BLOBS = 2000;

const STORED = `
  SELECT digest, size, salt, streams, newest FROM blobs, LATERAL (
    SELECT array_agg(stream) AS streams, max(position + 0) AS newest FROM stream_blobs WHERE digest = blobs.digest) AS links
  WHERE bytes IS NOT NULL`;
const NEXT = `${STORED} AND digest > $1 ORDER BY digest LIMIT 500`;
const LISTED = `${STORED} AND digest = ANY($1)`;

interface Stored {
  digest: string;
  size: number;
  salt: Uint8Array;
  /** Those that name it, and the position at which the last of them began to. Null if none does. */
  streams: string[] | null;
  newest: number | null;
}

/** Segments of the blobs that only archived events name. A blob goes once it is replaced, however old it is by then. */
export class BlobSegments implements SegmentKind {
  private after = '';

  constructor(
    private readonly store: Store,
    private readonly needs: Needs,
    private readonly free: Free,
    private readonly horizon: number,
  ) {}

  async next(): Promise<Content | undefined> {
    const blobs: Blob[] = [];
    for await (const portion of readInPortions(this.store.db, await this.nextUnused())) blobs.push(...portion);
    if (blobs.length === 0) return undefined;
    const edited = blobs.find(({ digest, salt, bytes }) => blobDigest(salt, bytes) !== digest);
    if (edited) throw new DamagedLogError(`Blob ${edited.digest} does not match its digest`);
    return {
      stem: 'blobs',
      holds: { blobs: { count: blobs.length, digests: sha256(blobs.map(({ digest }) => digest).join()) } },
      seal: (codec) => codec.sealBlobs(blobs),
    };
  }

  async check(segment: Segment): Promise<Checked> {
    const { db, archive } = this.store;
    const { bytes, codec, frames } = await archive.open(segment, async (whole, opener) => ({
      bytes: whole,
      codec: opener,
      frames: await opener.listBlobs(whole),
    }));
    const stored = await db.query<Stored>(LISTED, [frames.map(({ digest }) => digest)]);
    const salts = new Map(stored.map(({ digest, salt }) => [digest, salt]));
    for (const frame of frames) {
      const salt = salts.get(frame.digest);
      if (salt && blobDigest(salt, await codec.openBlob(cut(bytes, frame), frame, salt)) !== frame.digest)
        throw new Error(`Segment ${segment.name} does not hold blob ${frame.digest}.`);
    }
    return async (id) => {
      const streams = [...new Set(stored.flatMap((blob) => blob.streams ?? []))];
      await this.needs.forgetGrown(streams);
      const unused = new Set<string>();
      for (const blob of stored) if (await this.isUnused(blob)) unused.add(blob.digest);
      const marked = frames.map((frame) => ({ unused: unused.has(frame.digest), ...frame }));
      return { events: 0, blobs: await this.free('free_blobs', id, marked, this.needs.examined(streams)) };
    };
  }

  private async nextUnused(): Promise<Stored[]> {
    const unused: Stored[] = [];
    for (let bytes = 0; ;) {
      const page = await this.store.db.query<Stored>(NEXT, [this.after]);
      if (page.length === 0) return unused;
      for (const blob of page) {
        this.after = blob.digest;
        if (!(await this.isUnused(blob))) continue;
        unused.push(blob);
        bytes += blob.size;
        if (unused.length >= MOST_BLOBS || bytes >= SEGMENT_BYTES) return unused;
      }
    }
  }

  private async isUnused({ digest, streams, newest }: Stored): Promise<boolean> {
    return streams !== null && (newest ?? Infinity) <= this.horizon && this.needs.isUnused(digest, streams);
  }
}
