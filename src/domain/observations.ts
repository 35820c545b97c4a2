import type { DataOf } from './events/index.js';
import type { Observation } from './events/values.js';
import { isOlderVersion } from './resource.js';

/** Outside an operation, a controller that rewrites an object all day gets one `ResourceChanged` in this time. */
export const CHANGE_THROTTLE_MS = 10_000;

/** The watcher and a worker record what they see without waiting for each other, so the log's order does not tell which is later. */
export function newerOf(known: Observation | null | undefined, seen: Observation | null): Observation | null {
  return known && seen && isOlderVersion(seen.resourceVersion, known.resourceVersion) ? known : seen;
}

export function afterChange(
  known: Observation | null | undefined,
  { uid, live }: DataOf<'ResourceChanged'>,
): Observation | null {
  const isAboutPredecessor = live === null && known && known.uid !== uid;
  return isAboutPredecessor ? known : newerOf(known, live);
}

/** Whether anything that a wait depends on is the same. A health's message changes too often to count. */
export function sameProgress(a: Observation | null, b: Observation | null): boolean {
  return (
    a?.uid === b?.uid &&
    a?.health?.status === b?.health?.status &&
    a?.behind === b?.behind &&
    a?.deleting === b?.deleting
  );
}
