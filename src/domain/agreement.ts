import { sameJson } from '../lib/json.js';
import type { Agreement } from './records.js';
import { resourceKey, ResourceRef, selects } from './resource.js';
import { ResourceSelector } from './spec/application.js';

type Agreed = Agreement['agreed'];

/** What has changed, if these are not the revisions that were agreed to. */
export function revisionBeyond({ revisions: shown }: Agreed, revisions: string[]): string | null {
  if (!shown || sameJson(shown, revisions)) return null;
  return `the revision is now ${revisions.join(', ')}, and not ${shown.join(', ')} as agreed`;
}

export function deletionsBeyond({ deletions }: Agreed, resources: ResourceRef[]): ResourceRef[] {
  if (!deletions) return [];
  const agreed = new Set(deletions.map(resourceKey));
  return resources.filter((resource) => !agreed.has(resourceKey(resource)));
}

/** What a sync with pruning would delete, by a diff. `only` is the request's choice of resources. */
export function deletionsIn(
  diff: { resource: ResourceRef; requiresPruning?: true; spared?: string }[],
  only: ResourceSelector[] = [],
): ResourceRef[] {
  return diff
    .filter(({ requiresPruning, spared }) => requiresPruning && !spared)
    .map(({ resource }) => resource)
    .filter((resource) => only.length === 0 || only.some((selector) => selects(selector, resource)));
}
