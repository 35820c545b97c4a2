import type { Envelope, UnrecordedEvent } from '../../domain/events/envelope.js';
import { DECIDED_STREAMS } from '../../domain/streams.js';
import type { Logger } from '../../lib/logger.js';
import { Batcher, GATHER_MS } from '../../lib/batcher.js';
import { type Blob, MAX_BLOB_BYTES } from './blobs.js';
import type { Database } from './database.js';
import { Feed } from './feed.js';
import { type EventHandler, FeedFollower, type Follower } from './follower.js';
import { checkStreamName, InvalidAppendError, prepareEvent } from './prepare-event.js';
import { completeStream, readAll, readStreams, type StreamRange, type VersionRange } from './read-events.js';
import {
  type AppendEntry,
  type Before,
  bytesOf,
  type Entry,
  type Fence,
  isRefusedValue,
  recordedEvents,
  type SealedValue,
  writeLog,
} from './write-log.js';

export { type Follower, InvalidAppendError };

export interface Append {
  stream: string;
  events: UnrecordedEvent[];
  /** Stored once, and linked to this stream. Each blob that its events name must come with one of its appends. */
  blobs?: Blob[];
  /** Written with the events, but outside the log: never relayed or exported. */
  sealed?: SealedValue[];
  fence?: Fence;
  /** Does not make the stream due. */
  quiet?: boolean;
  /** The digest of a blob to redact in the same commit. */
  erase?: string;
}

/** Another has taken the writer's place. Nothing of the append was written. */
export class FencedError extends Error {}

/** The writer is still in charge, but the stream has grown past the version that it named. */
export class OvertakenError extends FencedError {}

interface Written {
  before: Before;
  events: Envelope[];
}

export class EventLog {
  private readonly feed: Feed;
  private readonly writes = new Batcher<Entry, Written>((entries) => this.write(entries), {
    maxItems: 256,
    gatherMs: GATHER_MS,
    maxBytes: 4 * 1024 * 1024,
    bytesOf,
    mayBeOneItemsFault: isRefusedValue,
  });
  private readonly reads = new Batcher<StreamRange, Envelope[]>((ranges) => readStreams(this.db, ranges), {
    maxItems: 16,
    mayBeOneItemsFault: isRefusedValue,
  });
  private readonly listeners: ((milliseconds: number, events: Envelope[]) => void)[] = [];

  constructor(
    private readonly db: Database,
    private readonly logger: Logger,
  ) {
    this.feed = Feed.of(db, logger);
  }

  /**
   * All or nothing; concurrent calls share a commit, in call order. After any error but `FencedError` and
   * `InvalidAppendError` the events may or may not be in the log, so it is never tried again here.
   */
  async append(append: Append): Promise<Envelope[]> {
    const started = performance.now();
    const { before, events } = await this.writes.add(toEntry(append));
    if (!before.accepted) throw fencedError(append, before);
    for (const listener of this.listeners) listener(performance.now() - started, events);
    return events;
  }

  /** Raises the stream's epoch, which fences off whoever claimed it before. */
  async claim(stream: string): Promise<{ epoch: number; version: number }> {
    checkStreamName(stream);
    const { before } = await this.writes.add({ kind: 'claim', stream });
    return { epoch: before.epoch + 1, version: before.version };
  }

  /** Says when the stream is next due. A stale epoch changes nothing, and events past `version` leave it due now. */
  async rest(stream: string, at: { epoch: number; version: number; wakeAt: string | null }): Promise<void> {
    await this.writes.add({ kind: 'rest', stream, fence: { epoch: at.epoch }, version: at.version, wakeAt: at.wakeAt });
  }

  /** Longest due first. */
  async dueStreams(): Promise<string[]> {
    const rows = await this.db.query<{ stream: string }>(
      'SELECT stream FROM streams WHERE wake_at <= now() ORDER BY wake_at',
    );
    return rows.map(({ stream }) => stream);
  }

  streams(prefix: string): Promise<{ stream: string; version: number }[]> {
    return this.db.query(
      'SELECT stream, version FROM streams WHERE starts_with(stream, $1) AND version > 0 ORDER BY stream',
      [prefix],
    );
  }

  head(): Promise<number> {
    return this.feed.head();
  }

  async readStream(stream: string, versions: VersionRange = {}): Promise<Envelope[]> {
    const range = { stream, ...versions };
    return completeStream(this.db, range, await this.reads.add(range));
  }

  readAll({ after, limit }: { after: number; limit: number }): Promise<Envelope[]> {
    return readAll(this.db, after, limit);
  }

  /** Hands over every event after a position, in order. If `handle` throws, it gets the same events again later. */
  follow(after: number, handle: EventHandler): Follower {
    return new FeedFollower(this.feed, after, handle, this.logger);
  }

  /** Reports each append of this process, with the time from its call to its commit. */
  onAppended(listener: (milliseconds: number, events: Envelope[]) => void): void {
    this.listeners.push(listener);
  }

  private async write(entries: Entry[]): Promise<Written[]> {
    const results = await writeLog(this.db, entries, this.feed.writer);
    return results.map((before, index) => {
      const entry = entries[index];
      if (entry?.kind !== 'append' || !before.accepted) return { before, events: [] };
      const events = recordedEvents(entry, before);
      const dataBytes = entry.events.reduce((sum, { data }) => sum + data.length, 0);
      if (events.length > 0) this.feed.appended(events, dataBytes);
      return { before, events };
    });
  }
}

function toEntry({ stream, events, blobs = [], sealed = [], fence, quiet, erase }: Append): AppendEntry {
  checkStreamName(stream);
  const large = blobs.find(({ bytes }) => bytes.length > MAX_BLOB_BYTES);
  if (large) {
    throw new InvalidAppendError(
      `${stream}: blob ${large.digest} has ${large.bytes.length} bytes, and the limit is ${MAX_BLOB_BYTES}`,
    );
  }
  return {
    kind: 'append',
    stream,
    events: events.map((event) => prepareEvent(stream, event)),
    blobs: onePerDigest(blobs),
    sealed: onePerDigest(sealed),
    wake: !quiet && DECIDED_STREAMS.some((prefix) => stream.startsWith(prefix)),
    fence,
    erase,
  };
}

function onePerDigest<T extends { digest: string }>(items: T[]): T[] {
  return [...new Map(items.map((item) => [item.digest, item])).values()];
}

function fencedError({ stream, fence = { head: NaN } }: Append, now: Before): FencedError {
  if ('epoch' in fence && fence.epoch !== now.epoch)
    return new FencedError(`${stream}: epoch ${fence.epoch} was replaced by epoch ${now.epoch}`);
  if ('lease' in fence)
    return new FencedError(`${stream}: the lease "${(fence.shard ?? fence.lease).name}" is no longer held`);
  if ('version' in fence) return new OvertakenError(`${stream}: the stream has grown to version ${now.version}`);
  return new FencedError(`${stream}: the log has grown to position ${now.position}`);
}
