import pLimit from 'p-limit';
import type { Envelope } from '../../domain/events/envelope.js';
import { archivedUntil, type Segment, SEGMENT_COLUMNS } from '../../infra/log/archive/catalog.js';
import type { Free } from '../../infra/log/archive/freeing.js';
import { DamagedLogError } from '../../infra/log/checkpoints.js';
import { eventHash } from '../../infra/log/hash.js';
import { PAGE_SIZE, readAll } from '../../infra/log/read-events.js';
import type { Store } from '../../infra/log/store.js';
import type { Needs } from './needs.js';
import { type Checked, type Content, SEGMENT_BYTES, type SegmentKind } from './segment-kind.js';

const PARALLEL_FOLDS = 8;

const ANY_TO_FREE = `
  SELECT FROM events WHERE position > $1 AND position <= $2 AND may_be_freed(stream, type, operation) LIMIT 1`;
const HASHES = 'SELECT position, hash FROM events WHERE position BETWEEN $1 AND $2';
const HOLDING = `SELECT ${SEGMENT_COLUMNS}, held FROM archive_segments WHERE held <> '{}' ORDER BY last_position`;

/** Segments that each hold every event of a run of positions, and follow one another from the first. */
export class EventSegments implements SegmentKind {
  constructor(
    private readonly store: Store,
    private readonly needs: Needs,
    private readonly free: Free,
    private readonly horizon: number,
    private readonly mostEvents = 10_000,
  ) {}

  async next(): Promise<Content | undefined> {
    const { db } = this.store;
    const after = await archivedUntil(db);
    // Otherwise an idle system would go on archiving the record of its archiving.
    if ((await db.query(ANY_TO_FREE, [after, this.horizon])).length === 0) return undefined;
    const events = await this.read(after, Math.min(after + this.mostEvents, this.horizon));
    const times = events.map(({ time }) => time).sort();
    const [first, last] = [after + 1, after + events.length];
    return {
      stem: `events-${[first, last].map((position) => String(position).padStart(12, '0')).join('-')}`,
      holds: { events: { first, last, since: times[0] ?? '', until: times.at(-1) ?? '' } },
      seal: (codec) => codec.sealEvents(events),
    };
  }

  async check(segment: Segment): Promise<Checked> {
    const { db, archive } = this.store;
    const { first, last } = segment;
    const stored = await db.query<Pick<Envelope, 'position' | 'hash'>>(HASHES, [first, last]);
    const frames = await archive.open(segment, async (bytes, codec) => {
      const { events, frames: all } = await codec.openEvents(bytes);
      const isWhole =
        events.length === last - first + 1 &&
        events.every((event, index) => event.position === first + index && eventHash(event) === event.hash) &&
        stored.every(({ position, hash }) => events[position - first]?.hash === hash);
      if (!isWhole) throw new Error('it does not hold the events of the log');
      return all;
    });
    return async (id) => {
      const limited = await pLimit(PARALLEL_FOLDS).map(frames, async (frame) => ({
        freeUntil: await this.needs.freeUntil(frame.stream),
        ...frame,
      }));
      return { events: await this.free('free_events', id, limited), blobs: 0 };
    };
  }

  /** The earlier segments of which the database has kept events that it can now do without. */
  async *released(): AsyncGenerator<Segment> {
    for (const { held, ...segment } of await this.store.db.query<Segment & { held: Record<string, number> }>(HOLDING)) {
      const released = await pLimit(PARALLEL_FOLDS).map(
        Object.entries(held),
        async ([stream, version]) => version <= (await this.needs.freeUntil(stream)),
      );
      if (released.includes(true)) yield segment;
    }
  }

  private async read(after: number, until: number): Promise<Envelope[]> {
    const events: Envelope[] = [];
    for (let bytes = 0, position = after; position < until && bytes < SEGMENT_BYTES;) {
      const wanted = Math.min(PAGE_SIZE, until - position);
      const page = await readAll(this.store.db, position, wanted);
      for (let index = 0; index < wanted; index++) {
        const event = page[index];
        position++;
        if (event?.position !== position || eventHash(event) !== event.hash)
          throw new DamagedLogError(`The event at position ${position} is missing, or has been edited`);
        events.push(event);
      }
      bytes += JSON.stringify(page).length;
    }
    return events;
  }
}
