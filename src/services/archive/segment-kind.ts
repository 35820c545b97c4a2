import type { DataOf } from '../../domain/events/index.js';
import type { Segment } from '../../infra/log/archive/catalog.js';
import type { Sealed, SegmentCodec } from '../../infra/log/archive/segment.js';

/** Before compression. A segment is held in memory as a whole, and ends with whatever takes it past this. */
export const SEGMENT_BYTES = 8 * 1024 * 1024;

export interface Content {
  /** The beginning of the segment's name. */
  stem: string;
  holds: Pick<DataOf<'SegmentArchived'>, 'events' | 'blobs'>;
  seal(codec: SegmentCodec): Promise<Sealed>;
}

/** Frees the database of a segment that has been checked, given the position at which that is on record. */
export type Checked = (id: number) => Promise<{ events: number; blobs: number }>;

export interface SegmentKind {
  /** Undefined when nothing is left to archive. */
  next(): Promise<Content | undefined>;
  /** Reads a segment back, and throws unless it holds all that the database would be freed of. */
  check(segment: Segment): Promise<Checked>;
}
