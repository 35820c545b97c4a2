import type { Envelope } from '../../domain/events/envelope.js';
import { stamp } from '../../domain/events/index.js';
import { textAt } from '../../lib/json.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import type { Blob } from './blobs.js';
import type { Store } from './store.js';

export interface Redaction {
  digest: string;
  /** Goes on record for good, so it must not quote what is being erased. */
  reason: string;
  actor: string;
  /** Stored in the same commit, and read in its place from then on. */
  redactedCopy?: Blob;
}

export class UnknownBlobError extends Error {}

/**
 * Erases a blob, its sealed values and the snapshots of the streams that name it, in the commit that records it.
 * The caller has checked that the blob is no longer current. `event` is null if it had been redacted before.
 */
export async function redactBlob(
  store: Store,
  { digest, reason, actor, redactedCopy }: Redaction,
): Promise<{ event: Envelope | null; streams: string[] }> {
  const streams = await store.blobs.streamsNaming(digest);
  if (streams.length === 0) throw new UnknownBlobError(`There is no blob ${digest}.`);
  if (await store.blobs.isRedacted(digest)) return { event: null, streams };
  // The relay reads these events with `->>`, which fails on JSON that holds a NUL anywhere.
  const data = { digest, reason: reason.replaceAll('\0', ''), redactedCopy: redactedCopy?.digest };
  const time = new Date().toISOString();
  const [event = null] = await store.log.append({
    stream: SYSTEM_STREAM,
    events: [stamp({ type: 'BlobRedacted', data }, { time, actor })],
    blobs: redactedCopy && [redactedCopy],
    erase: digest,
  });
  return { event, streams };
}

/** The digest of the blob that an event erased, if it did. */
export function redactedBy({ type, data }: Envelope): string | undefined {
  return type === 'BlobRedacted' ? textAt(data, 'digest') : undefined;
}
