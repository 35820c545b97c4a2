import { randomBytes } from 'node:crypto';
import { type DataOf, type Draft, stamp } from '../../domain/events/index.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { archivedUntil, type Segment } from '../../infra/log/archive/catalog.js';
import type { Free } from '../../infra/log/archive/freeing.js';
import { SegmentCodec } from '../../infra/log/archive/segment.js';
import { sha256 } from '../../lib/sha256.js';
import { latestCheckpoint } from '../../infra/log/checkpoints.js';
import { CommonRules } from '../../infra/log/common-rules.js';
import { holdLease, type LeaseGrant } from '../../infra/log/leases.js';
import type { Store } from '../../infra/log/store.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import { startProjections } from '../../streams/projections/projections.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { BlobSegments } from './blob-segments.js';
import { EventSegments } from './event-segments.js';
import { findHorizon } from './horizon.js';
import { Needs } from './needs.js';
import type { Checked, Content, SegmentKind } from './segment-kind.js';

const segmentsOf = (...types: string[]): string => `
  SELECT text_member(data, 'segment') AS name FROM events
  WHERE stream = '${SYSTEM_STREAM}' AND type IN ('${types.join("', '")}')`;

const INTERRUPTED = `${segmentsOf('ArchiveStarted')} EXCEPT ${segmentsOf('SegmentArchived', 'ArchiveFailed')}`;

// After a rebuild from Kafka the database has everything again, also what is on record as freed.
const UNFREED = `
  SELECT id, data, id IN (SELECT id FROM archive_segments) AS entered FROM segments_on_record
  WHERE id NOT IN (SELECT id FROM archive_segments) OR text_member(data, 'segment') NOT IN (${segmentsOf('SegmentFreed')})
  ORDER BY id`;

export interface ArchiveRequest {
  before: string;
  location: string;
  actor: string;
  free: Free;
  /** Ends the run once the segment at hand is done. */
  signal?: AbortSignal;
  eventsPerSegment?: number;
}

export interface Archived {
  /** Those that were written. */
  segments: string[];
  /** How many left the database. */
  events: number;
  blobs: number;
  /** Every event up to here is in a segment. */
  position: number;
  /** The follower that has yet to read what comes next. */
  heldBy: string | null;
  /** Streams that could not be folded, and of which nothing was freed. */
  skipped: { stream: string; problem: string }[];
}

/** Moves what is older than a time to the archive. It waits for any other run, and first ends what a killed one left. */
export async function archiveLog(store: Store, request: ArchiveRequest, logger: Logger): Promise<Archived> {
  const { signal = new AbortController().signal } = request;
  const outcome = {} as { resolve(run: Promise<Archived>): void; reject(reason: unknown): void };
  const done = new Promise<Archived>((resolve, reject) => Object.assign(outcome, { resolve, reject }));
  const lease = holdLease(store.db, 'archive', logger, async (grant, lost) => {
    const run = new Archiver(store, request, grant, lost, logger).run();
    outcome.resolve(run);
    await run.catch(() => undefined);
  });
  const stop = (): void => void lease.stop().then(() => outcome.reject(signal.reason));
  signal.addEventListener('abort', stop);
  try {
    return await done;
  } finally {
    signal.removeEventListener('abort', stop);
    await lease.stop();
  }
}

class Archiver {
  private readonly tally = { segments: [] as string[], events: 0, blobs: 0 };

  constructor(
    private readonly store: Store,
    private readonly request: ArchiveRequest,
    private readonly lease: LeaseGrant,
    private readonly lost: AbortSignal,
    private readonly logger: Logger,
  ) {}

  async run(): Promise<Archived> {
    const { store, request } = this;
    const { db } = store;
    if ((await new CommonRules(db).version()) === 1)
      throw new Error(
        'A process of the first release uses this database, and cannot read an archive. Upgrade it first.',
      );
    const { position, heldBy } = await findHorizon(db, request.before);
    await this.prepare();
    const needs = new Needs(store, position, await store.log.head());
    const events = new EventSegments(store, needs, request.free, position, request.eventsPerSegment);
    const blobs = new BlobSegments(store, needs, request.free, position);

    for (const { name } of await db.query<{ name: string }>(INTERRUPTED)) await this.giveUp(name, 'it was interrupted');
    await this.resume(events, blobs);
    await needs.restoreSnapshots();
    for await (const segment of events.released()) await this.free(segment, await events.check(segment));
    for (const kind of [events, blobs])
      for (let content; (content = await kind.next());) await this.archive(kind, content);

    const skipped = [...needs.problems].map(([stream, problem]) => ({ stream, problem }));
    return { ...this.tally, position: await archivedUntil(db), heldBy, skipped };
  }

  /** The history and the next checkpoint go on from where they stand, so neither will need what is about to go. */
  private async prepare(): Promise<void> {
    const { store, logger } = this;
    await latestCheckpoint(store);
    const projections = startProjections({ store, documents: new DocumentCache(store.blobs), logger });
    await projections.catchUp().finally(() => projections.stop());
  }

  private async resume(events: SegmentKind, blobs: SegmentKind): Promise<void> {
    const { db } = this.store;
    type Row = { id: number; data: DataOf<'SegmentArchived'>; entered: boolean };
    for (const { id, data, entered } of await db.query<Row>(UNFREED)) {
      const segment = segmentOf(id, data);
      let checked: Checked;
      try {
        if (!entered && data.events && data.events.first !== (await archivedUntil(db)) + 1)
          throw new Error('the segment before it was given up');
        checked = await (data.events ? events : blobs).check(segment);
      } catch (error) {
        if (entered) throw error;
        // The database still has all of it, so it is written again.
        await this.giveUp(segment.name, messageOf(error));
        continue;
      }
      await this.free(segment, checked);
    }
  }

  private async archive(kind: SegmentKind, content: Content): Promise<void> {
    const { archive, keyring } = this.store;
    const { location, before } = this.request;
    const name = `${content.stem}-${randomBytes(8).toString('hex')}.segment`;
    const { bytes, key } = await content.seal(new SegmentCodec(keyring, name));
    const data = { segment: name, location, size: bytes.length, sha256: sha256(bytes), key, ...content.holds };

    this.lost.throwIfAborted();
    await this.record({ type: 'ArchiveStarted', data: { segment: name, location, before } });
    let checked: Checked;
    try {
      await (await archive.storage(location)).put(name, bytes).catch((cause: unknown) => {
        throw new Error(`Cannot write segment ${name} to ${location}: ${messageOf(cause)}`, { cause });
      });
      checked = await kind.check(segmentOf(0, data));
    } catch (error) {
      await this.giveUp(name, messageOf(error));
      throw error;
    }
    const id = await this.record({ type: 'SegmentArchived', data });
    this.tally.segments.push(name);
    await this.free(segmentOf(id, data), checked);
  }

  private async free({ id, name }: Segment, checked: Checked): Promise<void> {
    const freed = await checked(id);
    await this.record({ type: 'SegmentFreed', data: { segment: name, ...freed } });
    this.tally.events += freed.events;
    this.tally.blobs += freed.blobs;
  }

  private giveUp(segment: string, message: string): Promise<number> {
    return this.record({ type: 'ArchiveFailed', data: { segment, message } });
  }

  /** Gives its position. */
  private async record(draft: Draft): Promise<number> {
    const events = [stamp(draft, { time: new Date().toISOString(), actor: this.request.actor })];
    const [recorded] = await this.store.log.append({ stream: SYSTEM_STREAM, events, fence: { lease: this.lease } });
    return recorded?.position ?? 0;
  }
}

function segmentOf(id: number, { segment, location, sha256: hash, events }: DataOf<'SegmentArchived'>): Segment {
  return { id, name: segment, location, sha256: hash, first: events?.first ?? 0, last: events?.last ?? 0 };
}
