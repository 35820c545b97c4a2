import type { Logger } from '../../lib/logger.js';
import type { Database } from './database.js';
import { pause, untilAborted, waitAtMost } from '../../lib/pause.js';

export interface LeaseGrant {
  name: string;
  /** Rises whenever the lease changes hands. */
  term: number;
}

export interface Lease {
  readonly active: boolean;
  /** Waits for `lead` to end, then frees the lease for the next holder. */
  stop(): Promise<void>;
}

export type Lead = (grant: LeaseGrant, lost: AbortSignal) => Promise<void>;

/** How a lease is kept in the database. Without a `ttlMs` it never expires. */
export interface LeaseRow {
  name: string;
  acquire(ttlMs: number | null): Promise<LeaseGrant | undefined>;
  renew(grant: LeaseGrant, ttlMs: number): Promise<boolean>;
  release(grant: LeaseGrant): Promise<unknown>;
}

export interface LeaseTiming {
  ttlMs: number;
  /** Less than `ttlMs`, so that a holder gives up before a rival can begin. */
  trustMs: number;
  renewMs: number;
  retryMs: number;
}

const TIMING: LeaseTiming = { ttlMs: 8000, trustMs: 7000, renewMs: 1500, retryMs: 500 };
const RELEASE_DEADLINE_MS = 2000;

const EXPIRY = "coalesce(clock_timestamp() + $2 * interval '1 millisecond', 'infinity')";
const ACQUIRE = `
  WITH created AS (
    INSERT INTO leases (name, term, expires_at) VALUES ($1, 1, ${EXPIRY}) ON CONFLICT DO NOTHING RETURNING name, term
  ), taken AS (
    UPDATE leases SET term = term + 1, expires_at = ${EXPIRY}
    WHERE name = $1 AND expires_at < clock_timestamp() RETURNING name, term
  )
  SELECT * FROM created UNION ALL SELECT * FROM taken`;
const RENEW = `UPDATE leases SET expires_at = ${EXPIRY} WHERE name = $1 AND term = $3 RETURNING term`;
const RELEASE = "UPDATE leases SET term = term + 1, expires_at = '-infinity' WHERE name = $1 AND term = $2";

/**
 * Calls `lead` each time that this process gets the lease, which it keeps until `lost` fires or `lead` rejects.
 * It is a row and not a session lock, since a frozen process keeps its session.
 */
export function holdLease(db: Database, lease: string | LeaseRow, logger: Logger, lead: Lead, timing = TIMING): Lease {
  const row = typeof lease === 'string' ? exclusiveRow(db, lease) : lease;
  return new LeaseHolder(db, row, logger.child({ lease: row.name }), lead, timing);
}

function exclusiveRow(db: Database, name: string): LeaseRow {
  return {
    name,
    acquire: async (ttlMs) => (await db.query<LeaseGrant>(ACQUIRE, [name, ttlMs]))[0],
    renew: async ({ term }, ttlMs) => (await db.query(RENEW, [name, ttlMs, term])).length > 0,
    release: ({ term }) => db.query(RELEASE, [name, term]),
  };
}

class LeaseHolder implements Lease {
  private readonly stopping = new AbortController();
  private readonly running: Promise<void>;
  private tenure: AbortController | undefined;
  private leading: Promise<void> | undefined;
  private trustedUntil = 0;
  private expiry: NodeJS.Timeout | undefined;

  constructor(
    private readonly db: Database,
    private readonly row: LeaseRow,
    private readonly logger: Logger,
    private readonly lead: Lead,
    private readonly timing: LeaseTiming,
  ) {
    this.running = this.run();
  }

  /** Reads the clock, since after a freeze it may be asked before the overdue timer has fired. */
  get active(): boolean {
    return this.tenure?.signal.aborted === false && performance.now() < this.trustedUntil;
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    this.tenure?.abort();
    await this.leading;
    await waitAtMost(RELEASE_DEADLINE_MS, this.running);
  }

  private async run(): Promise<void> {
    const { signal } = this.stopping;
    // The embedded store has one process, and frees all leases when it opens.
    const ttlMs = this.db.embedded ? null : this.timing.ttlMs;
    while (!signal.aborted) {
      try {
        const asked = performance.now();
        const grant = await this.row.acquire(ttlMs);
        if (grant) {
          if (!signal.aborted) await (this.leading = this.hold(grant, asked));
          await this.row.release(grant);
          // Leaves a rival the first try.
          await pause(this.timing.retryMs, signal);
        }
      } catch (err) {
        this.logger.debug({ err }, 'Could not reach the lease');
      }
      await pause(this.timing.retryMs, signal);
    }
  }

  private async hold(grant: LeaseGrant, asked: number): Promise<void> {
    const tenure = (this.tenure = new AbortController());
    if (this.db.embedded) this.trustedUntil = Infinity;
    else void this.keepRenewing(grant, tenure, asked);
    this.logger.debug({ term: grant.term }, 'Took the lease');
    try {
      await this.lead(grant, tenure.signal);
      await untilAborted(tenure.signal);
    } catch (err) {
      if (!tenure.signal.aborted) this.logger.warn({ err }, 'Gave up the lease after an error');
    }
    tenure.abort();
    clearTimeout(this.expiry);
  }

  private async keepRenewing(grant: LeaseGrant, tenure: AbortController, acquired: number): Promise<void> {
    this.trust(acquired, tenure);
    for (;;) {
      await pause(this.timing.renewMs, tenure.signal);
      if (tenure.signal.aborted) return;
      try {
        const asked = performance.now();
        if (!(await this.row.renew(grant, this.timing.ttlMs))) this.lose(tenure, 'another process took it');
        // After a freeze, the answer may be read before the overdue timer has fired.
        if (!this.active) this.lose(tenure, 'it was not renewed in time');
        if (!tenure.signal.aborted) this.trust(asked, tenure);
      } catch (err) {
        this.logger.debug({ err }, 'Could not renew the lease');
      }
    }
  }

  /** Counts from when the database was asked, which is before it set the expiry. */
  private trust(asked: number, tenure: AbortController): void {
    this.trustedUntil = asked + this.timing.trustMs;
    clearTimeout(this.expiry);
    const left = Math.max(this.trustedUntil - performance.now(), 0);
    this.expiry = setTimeout(() => this.lose(tenure, 'it was not renewed in time'), left);
  }

  private lose(tenure: AbortController, reason: string): void {
    if (!tenure.signal.aborted) this.logger.warn(`Lost the lease: ${reason}`);
    tenure.abort();
  }
}
