import { isObject, type Json } from '../lib/json.js';
import type { ManifestIndex } from './manifests.js';
import type { Plan } from './operation/plan.js';

/**
 * What is read in place of a plan or an index once that is redacted: the same without image names and namespace
 * metadata. So an inventory folds as it did, and nothing looks like a leftover for lack of an index.
 */
export function redactedCopyOf(value: unknown): Plan | ManifestIndex | undefined {
  if (isIndex(value)) return { ...value, entries: value.entries.map(withoutImages), redacted: true };
  if (!isPlan(value)) return undefined;
  const namespaceMetadata = value.namespaceMetadata && { labels: {}, annotations: {} };
  return { ...value, tasks: value.tasks.map(withoutImages), namespaceMetadata, redacted: true };
}

export function isRedactedCopy(value: unknown): boolean {
  return (isPlan(value) || isIndex(value)) && value.redacted === true;
}

export function isPlan(value: unknown): value is Plan {
  return hasLists(value, 'steps', 'tasks');
}

export function isIndex(value: unknown): value is ManifestIndex {
  return hasLists(value, 'entries', 'repeated');
}

/** A render's list of manifests, an inventory, or a comparison's findings. The log cannot be read without them. */
export function isListOfNames(value: unknown): boolean {
  if (!Array.isArray(value)) return hasLists(value, 'objects', 'sourceTypes');
  return (value as Json[]).every((item) => isObject(item) && 'resource' in item && !('action' in item));
}

/** The list stays, if empty: that an object runs a pod bears on the order of a deletion. */
function withoutImages<Item extends { images?: string[] }>(item: Item): Item {
  return item.images ? { ...item, images: [] } : item;
}

/** A manifest has the shape that its author gave it, whatever members that has. */
function hasLists(value: unknown, ...members: string[]): boolean {
  const json = value as Json;
  return isObject(json) && !('apiVersion' in json) && members.every((member) => Array.isArray(json[member]));
}
