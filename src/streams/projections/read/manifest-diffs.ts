import type { Digest } from '../../../domain/documents.js';
import type { ManifestEntry, ManifestIndex } from '../../../domain/manifests.js';
import { type KubeObject, type ResourceRef, resourceKey } from '../../../domain/resource.js';
import type { ManifestDiff } from '../../../contract/records.js';
import { yamlDiff } from '../../../lib/yaml-diff.js';

/** Once an answer holds this many characters of diffs, the other resources are only named. */
const MOST_TEXT = 2 * 1024 * 1024;
const LOADED_TOGETHER = 50;

/** Gives undefined for a blob that was redacted. */
export type FindDocument = <T>(digest: Digest<T>) => Promise<T | undefined>;

interface Pair {
  resource: ResourceRef;
  before?: Digest<KubeObject>;
  after?: Digest<KubeObject>;
}

export async function manifestDiffs(
  before: ManifestIndex,
  after: ManifestIndex,
  find: FindDocument,
): Promise<ManifestDiff[]> {
  const pairs = differingPairs(before, after);
  const diffs: ManifestDiff[] = [];
  let room = MOST_TEXT;
  const diffOf = async ({ resource, before, after }: Pair): Promise<ManifestDiff> => {
    const about = { resource, change: before && after ? 'changed' : after ? 'added' : 'removed' } as const;
    if (room <= 0) return { ...about, diff: null, omitted: 'too-large' };
    const objects = await Promise.all([before, after].map(async (digest) => (digest ? find(digest) : null)));
    if (objects.includes(undefined)) return { ...about, diff: null, omitted: 'redacted' };
    const diff = room > 0 ? yamlDiff(objects[0], objects[1]) : null;
    room -= diff?.length ?? 0;
    return diff === null ? { ...about, diff, omitted: 'too-large' } : { ...about, diff };
  };
  for (let start = 0; start < pairs.length; start += LOADED_TOGETHER) {
    diffs.push(...(await Promise.all(pairs.slice(start, start + LOADED_TOGETHER).map(diffOf))));
  }
  return diffs;
}

/** Those in both come first: they say the most about what went wrong. */
function differingPairs(before: ManifestIndex, after: ManifestIndex): Pair[] {
  const pairs = new Map<string, Pair>();
  const note = (side: 'before' | 'after', { resource: ref, generateName, manifest }: ManifestEntry): void => {
    const resource = { ...ref, name: generateName ?? ref.name };
    const key = resourceKey(resource);
    pairs.set(key, { ...pairs.get(key), resource, [side]: manifest });
  };
  for (const entry of before.entries) note('before', entry);
  for (const entry of after.entries) note('after', entry);
  const rank = (pair: Pair): number => (pair.before && pair.after ? 0 : 1);
  return [...pairs.values()].filter((pair) => pair.before !== pair.after).sort((a, b) => rank(a) - rank(b));
}
