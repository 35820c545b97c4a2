import { later } from '../../lib/time.js';

/** How often in a row an object has been healed, and when that last ended. */
export interface Heal {
  count: number;
  finishedAt: string;
}

/** By resource key. Each object has its own count, so that drift which moves between objects is still slowed down. */
export type Heals = Record<string, Heal>;

/** The key of a heal that came to no resource: it set namespace metadata, or failed before its plan. */
export const NO_RESOURCE = '';

/** Drift that comes this long after the last heal is a new edit, not another controller fighting back. */
const HEAL_MEMORY_MS = 600_000;

export function isRecentHeal({ finishedAt }: Heal, now: string): boolean {
  return now < later(finishedAt, HEAL_MEMORY_MS);
}

export function afterHeal(heals: Heals, keys: string[], finishedAt: string): Heals {
  const recent = Object.fromEntries(Object.entries(heals).filter(([, heal]) => isRecentHeal(heal, finishedAt)));
  for (const key of keys.length > 0 ? keys : [NO_RESOURCE])
    recent[key] = { count: (recent[key]?.count ?? 0) + 1, finishedAt };
  return recent;
}
