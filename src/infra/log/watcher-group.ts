import { randomUUID } from 'node:crypto';
import type { Queryable } from './database.js';
import type { LeaseGrant, LeaseRow } from './leases.js';

const TTL = "$2 * interval '1 millisecond'";
const READY = `
  SELECT id FROM watchers WHERE ready_since IS NOT NULL AND expires_at > clock_timestamp() ORDER BY ready_since, id`;

/** This process's place among the watchers, which hold one lease together. Each tenure is a new member. */
export class WatcherGroup implements LeaseRow {
  readonly name = 'watcher';
  member = '';
  /** As of the last renewal, so that a watcher that is alone need not ask. */
  hasOthers = false;

  constructor(private readonly db: Queryable) {}

  async acquire(ttlMs: number | null): Promise<LeaseGrant | undefined> {
    this.member = randomUUID();
    const term = await this.call(`join_watchers($1, ${TTL})`, [this.member, ttlMs]);
    return term === null ? undefined : { name: this.name, term };
  }

  async renew({ term }: LeaseGrant, ttlMs: number): Promise<boolean> {
    const members = await this.call(`renew_watcher($1, $3, ${TTL})`, [this.member, ttlMs, term]);
    this.hasOthers = members !== 1;
    return members !== null;
  }

  release({ term }: LeaseGrant): Promise<unknown> {
    return this.db.query('SELECT leave_watchers($1, $2)', [this.member, term]);
  }

  /** The others leave it a share from now on. */
  async announceReady(): Promise<void> {
    await this.db.query('UPDATE watchers SET ready_since = clock_timestamp() WHERE id = $1', [this.member]);
  }

  /** The longest-serving first. */
  async readyMembers(): Promise<string[]> {
    return (await this.db.query<{ id: string }>(READY)).map(({ id }) => id);
  }

  private async call(sql: string, parameters: unknown[]): Promise<number | null> {
    const [row] = await this.db.query<{ result: number | null }>(`SELECT ${sql} AS result`, parameters);
    return row?.result ?? null;
  }
}
