// A segment is a line of JSON and then frames, each of which can be fetched and opened by itself. docs/archive.md has the format.
import { createCipheriv, createHash, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import pLimit from 'p-limit';
import type { Envelope } from '../../../domain/events/envelope.js';
import { groupBy } from '../../../lib/group-by.js';
import type { Keyring } from '../../keys/keyring.js';
import type { Blob } from '../blobs.js';

const [compress, decompress] = [promisify(gzip), promisify(gunzip)];
const LENGTH_BYTES = 4;
const IV_BYTES = 16;
/** The next frames are decompressed on other threads while one is parsed. */
const PARALLEL_FRAMES = 4;

export interface Extent {
  start: number;
  length: number;
}

/** All that a segment has of one stream. */
export interface StreamFrame extends Extent {
  stream: string;
  first: number;
  last: number;
}

export type BlobFrame = Extent & { digest: string };

export interface Sealed {
  bytes: Buffer;
  /** The id of the sealing key. */
  key: string;
}

export class SegmentCodec {
  constructor(
    private readonly keyring: Keyring,
    private readonly name: string,
  ) {}

  async sealEvents(events: Envelope[]): Promise<Sealed> {
    const frames: Buffer[] = [];
    for (const own of groupBy(events, ({ stream }) => stream).values())
      frames.push(await compress(JSON.stringify(own)));
    return this.seal('events', frames);
  }

  /** The first frame lists the others. */
  async sealBlobs(blobs: Blob[]): Promise<Sealed> {
    const frames: Buffer[] = [await compress(JSON.stringify(blobs.map(({ digest }) => digest)))];
    for (const { salt, bytes } of blobs) {
      const iv = randomBytes(IV_BYTES);
      frames.push(Buffer.concat([iv, underSalt(salt, iv, await compress(bytes))]));
    }
    return this.seal('blobs', frames);
  }

  /** The events come in the order of the log. */
  async openEvents(segment: Buffer): Promise<{ events: Envelope[]; frames: StreamFrame[] }> {
    const opened = await pLimit(PARALLEL_FRAMES).map(extentsOf(segment), async (extent) => {
      const own = await this.openStream(cut(segment, extent), extent);
      const { stream = '', version = 0 } = own[0] ?? {};
      return { own, frame: { stream, first: version, last: version + own.length - 1, ...extent } };
    });
    const events = opened.flatMap(({ own }) => own).sort((a, b) => a.position - b.position);
    return { events, frames: opened.map(({ frame }) => frame) };
  }

  async openStream(frame: Uint8Array, { start }: Extent): Promise<Envelope[]> {
    return JSON.parse((await decompress(this.unseal(frame, start))).toString()) as Envelope[];
  }

  async listBlobs(segment: Buffer): Promise<BlobFrame[]> {
    const [list = { start: 0, length: 0 }, ...extents] = extentsOf(segment);
    const digests = JSON.parse((await decompress(this.unseal(cut(segment, list), list.start))).toString()) as string[];
    return extents.map((extent, index) => ({ digest: digests[index] ?? '', ...extent }));
  }

  openBlob(frame: Uint8Array, { start }: Extent, salt: Uint8Array): Promise<Buffer> {
    const inner = this.unseal(frame, start);
    return decompress(underSalt(salt, inner.subarray(0, IV_BYTES), inner.subarray(IV_BYTES)));
  }

  private seal(holds: 'events' | 'blobs', frames: Buffer[]): Sealed {
    const header = { format: 'synclog-segment', version: 1, name: this.name, holds, key: this.keyring.ids.sealing };
    const line = Buffer.from(`${JSON.stringify(header)}\n`);
    const parts: Uint8Array[] = [line];
    let end = line.length;
    for (const frame of frames) {
      const sealed = this.keyring.seal(frame, this.contextAt(end + LENGTH_BYTES));
      const length = Buffer.alloc(LENGTH_BYTES);
      length.writeUInt32BE(sealed.length);
      parts.push(length, sealed);
      end += LENGTH_BYTES + sealed.length;
    }
    return { bytes: Buffer.concat(parts), key: header.key };
  }

  private unseal(frame: Uint8Array, start: number): Uint8Array {
    try {
      return this.keyring.unseal(frame, this.contextAt(start));
    } catch {
      throw new Error('it is damaged, or was sealed with a key that is not among ours');
    }
  }

  private contextAt(start: number): string {
    return `segment:${this.name}:${start}`;
  }
}

export function cut(segment: Buffer, { start, length }: Extent): Buffer {
  return segment.subarray(start, start + length);
}

function* extentsOf(segment: Buffer): Generator<Extent> {
  for (let at = segment.indexOf('\n') + 1; at < segment.length;) {
    const extent = { start: at + LENGTH_BYTES, length: segment.readUInt32BE(at) };
    yield extent;
    at = extent.start + extent.length;
  }
}

/**
 * Encrypts, and decrypts again. Only the database has the salt, so erasing that erases the blob from every copy of the
 * segment, even from one that may not be changed.
 */
function underSalt(salt: Uint8Array, iv: Uint8Array, bytes: Uint8Array): Buffer {
  const cipher = createCipheriv('aes-256-ctr', createHash('sha256').update('archived blob:').update(salt).digest(), iv);
  return Buffer.concat([cipher.update(bytes), cipher.final()]);
}
