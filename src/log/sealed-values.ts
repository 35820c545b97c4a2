import type { Queryable } from './database.js';
import type { SealedValue } from './write-log.js';

/** Encrypted Secret values. They are written by `EventLog.append`, with the events that need them. */
export class SealedValues {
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
    await this.db.query('DELETE FROM sealed_values WHERE stream = $1 AND digest <> ALL($2) AND version <= $3', [
      stream,
      digests,
      asOfVersion,
    ]);
  }
}
