import { createHash } from 'node:crypto';
import type { Queryable } from '../log/database.js';

/** Signed tokens that no list holds, and whose bearers signed out. Each is kept until it expires by itself. */
export class SignedOutTokens {
  constructor(private readonly db: Queryable) {}

  /** `expiresAt` is in seconds. */
  async add(token: string, expiresAt: number | undefined): Promise<void> {
    await this.db.query(
      `WITH swept AS (DELETE FROM signed_out_tokens WHERE expires_at < now())
       INSERT INTO signed_out_tokens (digest, expires_at) VALUES ($1, coalesce(to_timestamp($2), 'infinity'))
       ON CONFLICT DO NOTHING`,
      [digestOf(token), expiresAt ?? null],
    );
  }

  async has(token: string): Promise<boolean> {
    return (await this.db.query('SELECT 1 FROM signed_out_tokens WHERE digest = $1', [digestOf(token)])).length > 0;
  }
}

/** Without the signature, which can be written in several ways that all verify. */
function digestOf(token: string): string {
  return createHash('sha256')
    .update(token.slice(0, token.lastIndexOf('.')))
    .digest('hex');
}
