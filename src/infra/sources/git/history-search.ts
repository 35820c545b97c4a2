import type { Remote } from '../credentials.js';
import { Budget, LIMITS } from '../limits.js';
import type { Clone } from './clone.js';
import { parseCommit } from './git-objects.js';

const MOST_COMMITS = 200;

/** Whether `wanted` is among a commit's ancestors, by all parents. It does not look behind the `ends`. */
export async function searchHistory(
  clone: Clone,
  remote: Remote,
  sha: string,
  wanted: string,
  ends: Set<string>,
): Promise<boolean | undefined> {
  const read = (id: string): Promise<Buffer | undefined> =>
    clone.find(id, new Budget(LIMITS.settingsFileBytes, 'a commit'));
  const ids = new Set([sha]);
  for (const id of ids) {
    if (ids.has(wanted)) return true;
    if (ends.has(id)) continue;
    if (ids.size > MOST_COMMITS) return undefined;
    let content = await read(id);
    if (!content && (await clone.deepen(remote, sha, MOST_COMMITS))) content = await read(id);
    if (!content) return undefined;
    for (const parent of parseCommit(content).parents) ids.add(parent);
  }
  return false;
}
