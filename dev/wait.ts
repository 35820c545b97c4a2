import { setTimeout as sleep } from 'node:timers/promises';

export interface WaitOptions {
  timeoutMs?: number;
  intervalMs?: number;
}

/**
 * Calls `check` until it neither throws nor returns `false`, and gives its result.
 * At the deadline it throws the last error, so a failed `expect` shows its own difference.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs }: WaitOptions = {},
): Promise<Exclude<T, false>> {
  const startedAt = Date.now();
  const deadline = startedAt + timeoutMs;
  for (;;) {
    try {
      const result = await check();
      if (result !== false) return result as Exclude<T, false>;
      throw new Error(`Still false after ${timeoutMs} ms: ${check.toString()}`);
    } catch (error) {
      if (Date.now() >= deadline) throw error;
    }
    // Asking ever less often leaves the cores to what is being waited for.
    await sleep(intervalMs ?? Math.min(50 + (Date.now() - startedAt) / 4, 750));
  }
}
