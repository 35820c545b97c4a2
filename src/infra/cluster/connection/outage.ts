import { setTimeout as sleep } from 'node:timers/promises';

const FAIL_FAST_MS = 500;
const WAIT_FOR_PROBE_MS = 1000;

/** Keeps the many callers of a dead cluster from each waiting out a timeout: one at a time tries it, and the rest fail at once. */
export class Outage {
  private error?: Error;
  private failFastUntilMs = 0;
  private probe?: Promise<unknown>;

  begin(error: Error): void {
    this.error = error;
    this.failFastUntilMs = performance.now() + FAIL_FAST_MS;
  }

  end(): void {
    this.error = undefined;
  }

  async guard<T>(attempt: () => Promise<T>): Promise<T> {
    if (this.error && this.probe) await this.probe;
    else if (this.error && performance.now() >= this.failFastUntilMs) return this.probeWith(attempt());
    if (this.error) throw this.error;
    return attempt();
  }

  private probeWith<T>(attempt: Promise<T>): Promise<T> {
    const settled = Promise.allSettled([attempt]).then(() => (this.probe = undefined));
    this.probe = Promise.race([settled, sleep(WAIT_FOR_PROBE_MS, undefined, { ref: false })]);
    return attempt;
  }
}
