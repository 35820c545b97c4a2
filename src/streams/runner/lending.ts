import { type Loans, OFFER_MS } from '../../infra/log/loans.js';
import type { Logger } from '../../lib/logger.js';
import type { Pool } from '../../lib/pool.js';

/** In each sweep, from the end of the queue: the lender will itself be at the front soonest. */
const MOST_OFFERED = 64;

export interface Lender {
  owns(stream: string): boolean;
  /** It is at work, and so are other workers. */
  hasPeers(): boolean;
}

/** Evens out what a hash has spread unevenly: a worker offers what waits in its queue, and borrows when it has room. */
export class Lending {
  /** Another worker's streams were due at the last sweep, and there has been something on offer since. */
  private isPromising = false;
  private isBorrowing = false;
  private pausedUntil = 0;

  constructor(
    private readonly loans: Loans,
    private readonly pool: Pool,
    private readonly worker: Lender,
    private readonly logger: Logger,
  ) {}

  hasBorrowed(stream: string): boolean {
    return this.loans.holds(stream) && this.worker.hasPeers();
  }

  /** Asked before each run of a stream. */
  async mayDrive(stream: string): Promise<boolean> {
    return this.hasBorrowed(stream) || (this.worker.owns(stream) && (await this.loans.reclaim(stream)));
  }

  /** A stream's new owner knows nothing of its loan or offer, so those must end. */
  assignmentChanged(): void {
    this.loans.distrustAll();
    this.pausedUntil = performance.now() + OFFER_MS;
  }

  /** One call at a time. */
  async swept(due: string[]): Promise<void> {
    const { loans, pool, worker } = this;
    if (!worker.hasPeers()) return;
    await loans.offer(due.filter((stream) => pool.isWaiting(stream) && worker.owns(stream)).slice(-MOST_OFFERED));
    await loans.renew();
    this.isPromising = due.some((stream) => !worker.owns(stream));
    await this.borrow();
  }

  async ended(stream: string): Promise<void> {
    await this.loans.giveBack(stream).catch((err: unknown) => this.logger.debug({ err }, 'Could not end a loan'));
    // The run's slot is free only once this has returned.
    if (this.isPromising) setImmediate(() => void this.borrow());
  }

  private async borrow(): Promise<void> {
    if (this.isBorrowing) return;
    this.isBorrowing = true;
    try {
      while (this.isPromising && this.pool.room > 0 && this.mayBorrow()) {
        const streams = await this.loans.borrow(this.pool.room);
        this.isPromising = streams.length > 0;
        if (!this.mayBorrow()) this.loans.distrustAll();
        for (const stream of streams) this.pool.wake(stream, { due: true });
      }
    } catch (err) {
      this.logger.debug({ err }, 'Could not borrow streams');
    }
    this.isBorrowing = false;
  }

  private mayBorrow(): boolean {
    return this.worker.hasPeers() && performance.now() >= this.pausedUntil;
  }
}
