import { LRUCache } from 'lru-cache';
import { atMost } from '../../../lib/at-most.js';
import { MemoryLimitError, TimeLimitError } from '../program.js';
import type { RenderRequest } from '../render-request.js';

/** A busy machine or a slow host may have been the cause of a timeout, so one is tried again after this many time limits. */
const PAUSE_IN_TIME_LIMITS = 10;

/** Inputs that took a tool past a limit. They would again, so it takes a new hard refresh to run it on them. */
export class LimitFailures {
  private readonly failures = new LRUCache<string, MemoryLimitError | TimeLimitError>(atMost(10_000));

  constructor(private readonly timeoutMs: number) {}

  async unlessKnown<T>(inputs: string, { hard, isRecheck }: RenderRequest, run: () => Promise<T>): Promise<T> {
    if (hard && !isRecheck) this.failures.delete(inputs);
    const known = this.failures.get(inputs);
    if (known) throw known;
    try {
      return await run();
    } catch (error) {
      if (error instanceof MemoryLimitError) this.failures.set(inputs, error);
      if (error instanceof TimeLimitError)
        this.failures.set(inputs, error, { ttl: PAUSE_IN_TIME_LIMITS * this.timeoutMs });
      throw error;
    }
  }
}
