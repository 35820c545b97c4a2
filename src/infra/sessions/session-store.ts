import type { Keyring } from '../keys/keyring.js';
import type { Queryable } from '../log/database.js';
import { unseal } from '../log/keys-in-use.js';
import type { SealedTable } from '../log/reseal.js';

/** Longer than the provider may take, and short enough to wait out after a crash. */
const REFRESH_LEASE = '30 seconds';

export const SESSIONS: SealedTable = {
  name: 'sessions',
  key: ['id', 'person'],
  column: 'state',
  context: "'session ' || id",
};

export interface StoredSession<State> {
  id: string;
  state: State;
  /** Rises with each change of the state. */
  version: number;
}

type Row = Omit<StoredSession<unknown>, 'state'> & { state: Uint8Array };

/** The sessions that replicas share: outside the log, and sealed, as they hold the tokens of the provider. */
export class SessionStore<State> {
  constructor(
    private readonly db: Queryable,
    private readonly keyring: Keyring,
  ) {}

  async create(id: string, person: string, state: State, expiresAtMs: number): Promise<void> {
    await this.db.query(
      `WITH swept AS (DELETE FROM sessions WHERE expires_at < now())
       INSERT INTO sessions (id, person, state, expires_at) VALUES ($1, $2, $3, $4)`,
      [id, person, this.seal(id, state), new Date(expiresAtMs)],
    );
  }

  get(id: string): Promise<StoredSession<State> | undefined> {
    return this.first('SELECT id, state, version FROM sessions WHERE id = $1 AND expires_at > now()', id);
  }

  latestOf(person: string): Promise<StoredSession<State> | undefined> {
    return this.first(
      'SELECT id, state, version FROM sessions WHERE person = $1 AND expires_at > now() ORDER BY expires_at DESC LIMIT 1',
      person,
    );
  }

  /** True for one of all who ask. A provider may end a session whose refresh token is used twice. */
  async claimRefresh({ id, version }: StoredSession<State>): Promise<boolean> {
    const rows = await this.db.query(
      `WITH claimed AS (
         UPDATE sessions SET refreshing_until = now() + $3::interval
         WHERE id = $1 AND version = $2 AND refreshing_until < now() RETURNING id)
       SELECT id FROM claimed`,
      [id, version, REFRESH_LEASE],
    );
    return rows.length > 0;
  }

  /** Does not bring back a session that was ended meanwhile. */
  async update(id: string, state: State, expiresAtMs: number): Promise<void> {
    await this.db.query(
      `UPDATE sessions SET state = $2, expires_at = $3, version = version + 1, refreshing_until = '-infinity'
       WHERE id = $1`,
      [id, this.seal(id, state), new Date(expiresAtMs)],
    );
  }

  async delete(id: string): Promise<void> {
    await this.db.query('DELETE FROM sessions WHERE id = $1', [id]);
  }

  private async first(sql: string, parameter: string): Promise<StoredSession<State> | undefined> {
    const [row] = await this.db.query<Row>(sql, [parameter]);
    if (!row) return undefined;
    const plain = await unseal({ db: this.db, keyring: this.keyring }, row.state, `session ${row.id}`);
    const state = JSON.parse(Buffer.from(plain).toString()) as State;
    return { ...row, state };
  }

  private seal(id: string, state: State): Uint8Array {
    return this.keyring.seal(Buffer.from(JSON.stringify(state)), `session ${id}`);
  }
}
