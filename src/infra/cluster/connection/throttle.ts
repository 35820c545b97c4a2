import { setTimeout as sleep } from 'node:timers/promises';

/** Decides when the next request to a cluster may leave. */
export class Throttle {
  private readonly spacingMs: number;
  private nextTurnMs = 0;
  private pausedUntilMs = 0;

  constructor(requestsPerSecond = 0) {
    this.spacingMs = requestsPerSecond > 0 ? 1000 / requestsPerSecond : 0;
  }

  pause(durationMs: number): void {
    this.pausedUntilMs = Math.max(this.pausedUntilMs, performance.now() + durationMs);
  }

  async turn(signal?: AbortSignal): Promise<void> {
    do {
      const now = performance.now();
      const turnMs = Math.max(now, this.nextTurnMs, this.pausedUntilMs);
      this.nextTurnMs = turnMs + this.spacingMs;
      if (turnMs > now) await sleep(Math.ceil(turnMs - now), undefined, { signal });
    } while (performance.now() < this.pausedUntilMs);
  }
}
