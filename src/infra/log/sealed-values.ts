import { Batcher, GATHER_MS } from '../../lib/batcher.js';
import type { Queryable } from './database.js';
import type { SealedValue } from './write-log.js';

const DELETE_OTHERS = `
  DELETE FROM sealed_values sealed USING jsonb_to_recordset($1) AS kept(stream text, digests text[], version integer)
  WHERE sealed.stream = ANY($2) AND sealed.stream = kept.stream
    AND sealed.digest <> ALL(kept.digests) AND sealed.version <= kept.version`;

/** Encrypted Secret values. They are written by `EventLog.append`, with the events that need them. */
export class SealedValues {
  private readonly deletions = new Batcher<{ stream: string; digests: string[]; version: number }, unknown>(
    (kept) => this.db.query(DELETE_OTHERS, [JSON.stringify(kept), kept.map(({ stream }) => stream)]),
    { maxItems: 256, gatherMs: GATHER_MS },
  );

  constructor(private readonly db: Queryable) {}

  async read(stream: string, digests: string[]): Promise<Map<string, Uint8Array>> {
    if (digests.length === 0) return new Map();
    const rows = await this.db.query<SealedValue>(
      'SELECT digest, ciphertext FROM sealed_values WHERE stream = $1 AND digest = ANY($2)',
      [stream, digests],
    );
    return new Map(rows.map(({ digest, ciphertext }) => [digest, ciphertext]));
  }

  /** Deletes the stream's other values, but none that came after `asOfVersion`: the caller cannot know of their use. */
  async keepOnly(stream: string, digests: string[], asOfVersion: number): Promise<void> {
    await this.deletions.add({ stream, digests, version: asOfVersion });
  }
}
