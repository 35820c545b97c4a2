import type { Queryable } from './database.js';

export interface Redacted {
  position: number;
  digest: string;
  /** The blob that takes its place, if one does. */
  redactedCopy: string | null;
}

const REDACTIONS = `
  SELECT position, data->>'digest' AS digest, data->>'redactedCopy' AS "redactedCopy" FROM events
  WHERE type = 'BlobRedacted' AND position > $1 AND ($2::text[] IS NULL OR data->>'digest' = ANY($2)) ORDER BY position`;

/** Those after a position: all of them, or those of some blobs. They are few. */
export function readRedactions(db: Queryable, after: number, digests?: string[]): Promise<Redacted[]> {
  return db.query(REDACTIONS, [after, digests ?? null]);
}
