import { Keyring } from '../keys/keyring.js';
import type { Queryable } from '../log/database.js';

const FREE_TRIES = 5;
const LONGEST_WAIT_S = 300;
const MEMORY = '15 minutes';

/** Counts wrong passwords by name, for all replicas. A name is kept as a keyed digest, since people type passwords there too. */
export class SignInFailures {
  constructor(
    private readonly db: Queryable,
    private readonly keyring: Keyring,
  ) {}

  /** How many seconds remain before this name may be tried again. The wait doubles with each failure. */
  async waitOf(name: string): Promise<number> {
    const [row] = await this.db.query<{ count: number; seconds: number }>(
      'SELECT count, extract(epoch FROM now() - last_at)::float8 AS seconds FROM sign_in_failures WHERE digest = $1',
      [this.keyring.digest(name)],
    );
    if (!row || row.count < FREE_TRIES) return 0;
    return Math.max(Math.ceil(Math.min(15 * 2 ** (row.count - FREE_TRIES), LONGEST_WAIT_S) - row.seconds), 0);
  }

  async add(name: string): Promise<void> {
    await this.db.query('DELETE FROM sign_in_failures WHERE last_at < now() - $1::interval', [MEMORY]);
    await this.db.query(
      `INSERT INTO sign_in_failures VALUES ($1, 1, now())
       ON CONFLICT (digest) DO UPDATE SET count = least(sign_in_failures.count + 1, 100), last_at = now()`,
      [this.keyring.digest(name)],
    );
  }

  async clear(name: string): Promise<void> {
    await this.db.query('DELETE FROM sign_in_failures WHERE digest = $1', [this.keyring.digest(name)]);
  }
}
