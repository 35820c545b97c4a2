import { CHANGE_THROTTLE_MS } from '../observations.js';
import type { InventoryEntry } from '../records.js';
import { later } from '../../lib/time.js';
import type { ResourceRow } from './resource-status.js';

export type Settled = Map<string, InventoryEntry['settled']>;

/** For the watcher's clock, and for the append that follows its throttle. */
const MARGIN_MS = 5_000;

/** The resources that the record vouches for, by key: a dry-run of them would only repeat what an earlier sync found. */
export function settledAmong(rows: ResourceRow[], now: string): Settled {
  // After a recorded change, the watcher may be holding the next one back.
  const quietSince = later(now, -CHANGE_THROTTLE_MS - MARGIN_MS);
  const settled: Settled = new Map();
  for (const { key, verdict, tracked } of rows) {
    const { live, changedAt = '', doubtful } = tracked ?? {};
    if (!verdict?.leavesNothingToWrite || !live || live.deleting || doubtful || changedAt > quietSince) continue;
    settled.set(key, { healthy: !live.behind && (live.health?.status ?? 'Healthy') === 'Healthy' });
  }
  return settled;
}
