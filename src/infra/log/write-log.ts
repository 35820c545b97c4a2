import type { Envelope } from '../../domain/events/envelope.js';
import type { Blob } from './blobs.js';
import type { Queryable } from './database.js';
import { eventHash } from './hash.js';
import type { LeaseGrant } from './leases.js';
import type { PreparedEvent } from './prepare-event.js';

/** A write holds only under the stream's current epoch, under a lease still held, or while the log or the stream has not grown. */
export type Fence =
  | { epoch: number; version?: number }
  | { lease: LeaseGrant; shard?: LeaseGrant }
  | { head: number }
  | { version: number };

export interface SealedValue {
  digest: string;
  ciphertext: Uint8Array;
}

export interface AppendEntry {
  kind: 'append';
  stream: string;
  events: PreparedEvent[];
  blobs: Blob[];
  sealed: SealedValue[];
  wake: boolean;
  fence?: Fence;
  erase?: string;
}

export type Entry =
  | AppendEntry
  | { kind: 'claim'; stream: string }
  | { kind: 'rest'; stream: string; fence: Fence; version: number; wakeAt: string | null };

/** How the log and the stream stood just before an entry. */
export interface Before {
  accepted: boolean;
  position: number;
  version: number;
  hash: string;
  epoch: number;
}

const WRITE_LOG = `
  SELECT accepted, log_position AS position, stream_version AS version, stream_hash AS hash, stream_epoch AS epoch
  FROM write_log($1, $2, $3)`;

/**
 * One autocommitted statement, so that no lock is ever held while waiting for this process.
 * Other processes are notified in the name of `writer`, if there is one.
 */
export function writeLog(db: Queryable, entries: Entry[], writer: string | null): Promise<Before[]> {
  // Bytes travel side by side in one binary parameter: inside JSON or an array they would have to be encoded.
  const payload: Uint8Array[] = [];
  let end = 0;
  const place = (bytes: Uint8Array): { start: number; size: number } => {
    payload.push(bytes);
    end += bytes.length;
    return { start: end - bytes.length, size: bytes.length };
  };
  const described = entries.map((entry) => {
    if (entry.kind !== 'append') return entry;
    const blobs = entry.blobs.map(({ digest, salt, bytes }) => ({
      digest,
      salt: Buffer.from(salt).toString('hex'),
      ...place(bytes),
    }));
    const sealed = entry.sealed.map(({ digest, ciphertext }) => ({ digest, ...place(ciphertext) }));
    return { ...entry, blobs: blobs.length > 0 ? blobs : undefined, sealed: sealed.length > 0 ? sealed : undefined };
  });
  return db.query<Before>(WRITE_LOG, [JSON.stringify(described), Buffer.concat(payload), writer]);
}

export function bytesOf(entry: Entry): number {
  if (entry.kind !== 'append') return 0;
  let bytes = 0;
  for (const event of entry.events) bytes += event.data.length;
  for (const blob of entry.blobs) bytes += blob.bytes.length;
  for (const value of entry.sealed) bytes += value.ciphertext.length;
  return bytes;
}

/** The server refused a value (SQLSTATE classes 22, 23 and 54), so the whole statement is known to be rolled back. */
export function isRefusedValue(error: unknown): boolean {
  return /^(22|23|54)\w{3}$/.test(String((error as { code?: unknown }).code));
}

/** The envelopes that the database made of an accepted append, without reading them back. */
export function recordedEvents({ stream, events }: AppendEntry, before: Before): Envelope[] {
  let previousHash = before.hash;
  return events.map(({ type, schema, time, operation, actor, data }, index) => {
    const event: Envelope = {
      position: before.position + index + 1,
      stream,
      version: before.version + index + 1,
      type,
      schema,
      time,
      operation,
      actor,
      data: JSON.parse(data),
      previousHash,
      hash: '',
    };
    previousHash = event.hash = eventHash(event, data);
    return event;
  });
}
