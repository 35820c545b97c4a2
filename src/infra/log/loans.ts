import { randomUUID } from 'node:crypto';
import type { Queryable } from './database.js';

/** An offer outlives its lender's hold on the stream by no more than this. */
export const OFFER_MS = 3_000;
const LOAN_MS = 10_000;
/** Less than a loan, so that a borrower gives up before the lender can go on. */
const TRUST_MS = 8_000;

const after = (milliseconds: number): string => `clock_timestamp() + interval '${milliseconds} milliseconds'`;
const IS_FREE = '(loans.borrower IS NULL OR loans.expires_at < clock_timestamp())';

const OFFER = `
  INSERT INTO loans (stream, expires_at)
  SELECT stream, ${after(OFFER_MS)} FROM jsonb_array_elements_text($1::text::jsonb) AS stream ORDER BY stream
  ON CONFLICT (stream) DO UPDATE SET borrower = NULL, expires_at = excluded.expires_at WHERE ${IS_FREE}`;
const WITHDRAW = `
  WITH withdrawn AS (DELETE FROM loans WHERE stream = $1 AND ${IS_FREE} RETURNING stream)
  SELECT stream FROM loans WHERE stream = $1 EXCEPT SELECT stream FROM withdrawn`;
// These two pass over locked rows, since waiting for an offer of many could deadlock.
const BORROW = `
  WITH chosen AS MATERIALIZED (
    SELECT stream FROM loans WHERE borrower IS NULL AND expires_at > clock_timestamp() LIMIT $2 FOR UPDATE SKIP LOCKED
  )
  UPDATE loans SET borrower = $1, expires_at = ${after(LOAN_MS)} WHERE stream IN (SELECT stream FROM chosen)
  RETURNING stream`;
const RENEW = `
  UPDATE loans SET expires_at = ${after(LOAN_MS)} WHERE stream IN (
    SELECT stream FROM loans WHERE borrower = $1 AND $2::text::jsonb ? stream FOR UPDATE SKIP LOCKED
  ) RETURNING stream`;
const GIVE_BACK = 'DELETE FROM loans WHERE stream = $2 AND borrower = $1';

/**
 * Lets a busy worker lend streams that wait in its queue to idle ones. A loan only keeps the two from interrupting each
 * other: the borrower claims the stream as any worker does, and the epoch decides who may append.
 */
export class Loans {
  private readonly id = randomUUID();
  private readonly offered = new Set<string>();
  private offering: Promise<unknown> | undefined;
  private readonly trustedUntil = new Map<string, number>();

  constructor(private readonly db: Queryable) {}

  /** None of them may be running here. One call at a time. */
  async offer(streams: string[]): Promise<void> {
    if (streams.length === 0) return;
    for (const stream of streams) this.offered.add(stream);
    await (this.offering = this.db.query(OFFER, [JSON.stringify(streams)]));
  }

  /** Withdraws the offer of a stream, if there was one. False while another worker has it. */
  async reclaim(stream: string): Promise<boolean> {
    if (!this.offered.has(stream)) return true;
    await Promise.allSettled([this.offering]);
    const isLent = (await this.db.query(WITHDRAW, [stream])).length > 0;
    if (!isLent) this.offered.delete(stream);
    return !isLent;
  }

  borrow(most: number): Promise<string[]> {
    return this.trust(BORROW, most, () => true);
  }

  holds(stream: string): boolean {
    return performance.now() < (this.trustedUntil.get(stream) ?? 0);
  }

  async renew(): Promise<void> {
    const streams = [...this.trustedUntil.keys()].filter((stream) => this.holds(stream));
    if (streams.length > 0) await this.trust(RENEW, JSON.stringify(streams), (stream) => this.holds(stream));
  }

  /** No borrowed stream is held any more. Each still has to be given back. */
  distrustAll(): void {
    for (const stream of this.trustedUntil.keys()) this.trustedUntil.set(stream, 0);
  }

  async giveBack(stream: string): Promise<void> {
    if (this.trustedUntil.delete(stream)) await this.db.query(GIVE_BACK, [this.id, stream]);
  }

  private async trust(sql: string, parameter: unknown, isWanted: (stream: string) => boolean): Promise<string[]> {
    const until = performance.now() + TRUST_MS;
    const rows = await this.db.query<{ stream: string }>(sql, [this.id, parameter]);
    const streams = rows.map(({ stream }) => stream).filter(isWanted);
    for (const stream of streams) this.trustedUntil.set(stream, until);
    return streams;
  }
}
