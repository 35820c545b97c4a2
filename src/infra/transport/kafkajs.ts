import { createRequire } from 'node:module';
import type * as KafkaJs from 'kafkajs';

export type Library = typeof KafkaJs;

interface RequestQueue {
  pending: unknown[];
  scheduleCheckPendingRequests: (this: RequestQueue) => void;
}

let library: Library | undefined;

/** Loads kafkajs on first use, so that a process without Kafka never pays for it. */
export function kafkajs(): Library {
  if (library) return library;
  const require = createRequire(import.meta.url);
  library = require('kafkajs') as Library;
  stopIdleTimer((require('kafkajs/src/network/requestQueue/index.js') as { prototype: RequestQueue }).prototype);
  const { CompressionCodecs, CompressionTypes } = library;
  for (const type of [CompressionTypes.Snappy, CompressionTypes.LZ4, CompressionTypes.ZSTD] as const) {
    CompressionCodecs[type] = () => ({ decompress: blankRecords });
  }
  return library;
}

/** Each idle connection would otherwise wake every millisecond, to look at an empty queue. */
function stopIdleTimer(queue: RequestQueue): void {
  const schedule = queue.scheduleCheckPendingRequests;
  queue.scheduleCheckPendingRequests = function () {
    if (this.pending.length > 0) schedule.call(this);
  };
}

const MOST_RECORDS_IN_A_BATCH = 2 ** 18;
const BLANK_RECORD_BYTES = 9;
let blanks: Buffer | undefined;

/**
 * A batch in a compression that kafkajs lacks would stop its reader for good. We never write one, so it is read as
 * records without key or value, which are skipped. A codec is not told their number; kafkajs takes as many as it needs.
 */
function blankRecords(): Buffer {
  if (blanks) return blanks;
  blanks = Buffer.alloc(MOST_RECORDS_IN_A_BATCH * BLANK_RECORD_BYTES);
  for (let index = 0; index < MOST_RECORDS_IN_A_BATCH; index++) {
    // Zigzag varints: length 8, no attributes, no time, the offset in three bytes, null key, null value, no headers.
    const offset = [((index << 1) & 0x7f) | 0x80, ((index >> 6) & 0x7f) | 0x80, index >> 13];
    blanks.set([16, 0, 0, ...offset, 1, 1, 0], index * BLANK_RECORD_BYTES);
  }
  return blanks;
}
