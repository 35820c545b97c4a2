import { parseDuration } from '../policy/duration.js';
import type { Retry } from '../spec/application.js';

const DEFAULTS = { durationMs: 5_000, factor: 2, maxDurationMs: 180_000 };

/** An unlimited retry with no backoff would otherwise fill the log as fast as it can be written. */
const SHORTEST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 365 * 24 * 3_600_000;

/** How long retry number `count` waits, counting from 1; null when the policy allows no such retry. */
export function retryDelayMs({ limit = 0, backoff = {} }: Retry, count: number): number | null {
  if (limit >= 0 && count > limit) return null;
  const milliseconds = (written: string | number | undefined): number | null =>
    written === undefined || written === '' ? null : parseDuration(written);
  const first = milliseconds(backoff.duration) ?? DEFAULTS.durationMs;
  const longest = milliseconds(backoff.maxDuration) ?? DEFAULTS.maxDurationMs;
  const wait = first === 0 ? 0 : first * Math.max(backoff.factor ?? DEFAULTS.factor, 1) ** count;
  return Math.round(Math.max(Math.min(wait, longest > 0 ? longest : Infinity, LONGEST_WAIT_MS), SHORTEST_WAIT_MS));
}
