import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import type { Envelope } from '../../../domain/events/envelope.js';
import { messageOf } from '../../../lib/logger.js';
import type { Keyring } from '../../keys/keyring.js';
import type { Blob } from '../blobs.js';
import type { Queryable } from '../database.js';
import { type Found, type Segment, SEGMENT_COLUMNS } from './catalog.js';
import { cut, type Extent, SegmentCodec } from './segment.js';
import { sha256 } from '../../../lib/sha256.js';
import { type Storage, storageAt } from './storage.js';

const PARALLEL_READS = 8;
/** Beyond this many frames, one request for the whole segment is quicker. */
const MOST_FRAMES = 32;
/** Long enough for a reader to page through a segment. */
const KEPT_MS = 10_000;

const ARCHIVED_BLOBS = `
  SELECT ${SEGMENT_COLUMNS}, digest, salt, start, length FROM archived_blobs JOIN archive_segments ON id = segment
  WHERE digest = ANY($1)`;

/** What the segment holds is neither absent nor redacted, so no caller may go on without it. */
export class SegmentUnavailableError extends Error {
  constructor({ name, location }: Pick<Segment, 'name' | 'location'>, cause: unknown) {
    const code = (cause as NodeJS.ErrnoException).code;
    const why = code === 'ENOENT' ? 'it is missing' : messageOf(cause);
    super(`segment ${name} of the archive cannot be read from ${location}: ${why}`, { cause });
  }
}

/** Reads the segments that a database's log has been moved to. */
export class Archive {
  private static readonly archives = new WeakMap<Queryable, Archive>();

  private readonly storages = new Map<string, Promise<Storage>>();
  private readonly opened = new LRUCache<string, Promise<Envelope[]>>({ max: 2, ttl: KEPT_MS, ttlAutopurge: true });

  /** Undefined until the database is part of a store, which has the keys. */
  static of(db: Queryable): Archive | undefined {
    return Archive.archives.get(db);
  }

  /** `movedTo` is tried before the location on record. */
  constructor(
    private readonly db: Queryable,
    private readonly keyring: Keyring,
    private readonly movedTo?: string,
  ) {
    Archive.archives.set(db, this);
  }

  storage(location: string): Promise<Storage> {
    const storage = this.storages.get(location) ?? storageAt(location);
    this.storages.set(location, storage);
    return storage;
  }

  /** Fetches the whole segment anew, and checks it against the hash on record. */
  open<T>(segment: Segment, use: (bytes: Buffer, codec: SegmentCodec) => Promise<T>): Promise<T> {
    return this.reading(segment, async (storage, codec) => {
      const bytes = await storage.get(segment.name);
      if (sha256(bytes) !== segment.sha256) throw new Error('it does not match its hash');
      return use(bytes, codec);
    });
  }

  /** Throws unless the segment is there. */
  async probe(segment: Segment): Promise<void> {
    await this.reading(segment, (storage) => storage.get(segment.name, { start: 0, length: 1 }));
  }

  /** At least those of the frames that were found, in the order of the log. They are shared, and must not be changed. */
  async events(found: Found): Promise<Envelope[]> {
    if (!found.frames || found.frames.length > MOST_FRAMES) return this.allEvents(found);
    const streams = await pLimit(PARALLEL_READS).map(found.frames, (frame) =>
      this.reading(found, async (storage, codec) => codec.openStream(await storage.get(found.name, frame), frame)),
    );
    return streams.flat().sort((a, b) => a.position - b.position);
  }

  /** Those of these blobs that are archived. */
  async blobs(digests: string[]): Promise<Blob[]> {
    const rows = await this.db.query<Segment & Extent & Omit<Blob, 'bytes'>>(ARCHIVED_BLOBS, [digests]);
    return pLimit(PARALLEL_READS).map(rows, (row) =>
      this.reading(row, async (storage, codec) => {
        const { digest, salt } = row;
        return { digest, salt, bytes: await codec.openBlob(await storage.get(row.name, row), row, salt) };
      }),
    );
  }

  /** Opens these blobs one at a time, from one fetch of their segment. */
  eachBlob(segment: Segment, wanted: (Extent & Omit<Blob, 'bytes'>)[], take: (blob: Blob) => void): Promise<void> {
    return this.open(segment, async (bytes, codec) => {
      for (const { digest, salt, ...frame } of wanted)
        take({ digest, salt, bytes: await codec.openBlob(cut(bytes, frame), frame, salt) });
    });
  }

  private async allEvents(segment: Segment): Promise<Envelope[]> {
    const events =
      this.opened.get(segment.name) ??
      this.open(segment, async (bytes, codec) => (await codec.openEvents(bytes)).events);
    this.opened.set(segment.name, events);
    return events.catch((error: unknown) => {
      this.opened.delete(segment.name);
      throw error;
    });
  }

  private async reading<T>(segment: Segment, read: (storage: Storage, codec: SegmentCodec) => Promise<T>): Promise<T> {
    const codec = new SegmentCodec(this.keyring, segment.name);
    let failure: unknown;
    for (const location of new Set([this.movedTo ?? segment.location, segment.location])) {
      try {
        return await read(await this.storage(location), codec);
      } catch (error) {
        failure ??= new SegmentUnavailableError({ name: segment.name, location }, error);
      }
    }
    throw failure;
  }
}
