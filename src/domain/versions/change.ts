import { type Json, type JsonObject, valueAt } from '../../lib/json.js';

/** What tells one version of a stored shape from the version before. A shape's first version is 1, and each change adds 1. */
export interface Change {
  /** Gives a value of the version before in this version's shape. Left out where it has that shape already. */
  upcast?: (earlier: JsonObject) => JsonObject;
  /**
   * False for a value that the version before can hold with the same meaning. It is then written under that version, so
   * that older processes and other people's programs can still read it. Left out, every value needs this version.
   */
  isUsedBy?: (value: JsonObject) => boolean;
}

/** Something that only a later synclog can read. */
export class NewerVersionError extends Error {}

/** New optional members, each named by its path, such as `next.guard`. */
export function addedMembers(...paths: string[]): Change {
  return { isUsedBy: (value) => paths.some((path) => valueAt(value, ...path.split('.')) !== undefined) };
}

/** New values of an enumeration. */
export function addedValues(path: string, ...values: Json[]): Change {
  return { isUsedBy: (value) => values.some((one) => one === valueAt(value, ...path.split('.'))) };
}

/** Several additions that one release makes, and that therefore share a number. */
export function together(...additions: Change[]): Change {
  return { isUsedBy: (value) => additions.some(({ isUsedBy }) => isUsedBy?.(value) ?? true) };
}

/** The oldest version that can hold the value. */
export function versionFor(changes: readonly Change[], value: JsonObject): number {
  return changes.findLastIndex(({ isUsedBy }) => isUsedBy?.(value) ?? true) + 2;
}

/** The value itself, if it needs no change. */
export function upcast(changes: readonly Change[], version: number, value: JsonObject): JsonObject {
  return changes.slice(version - 1).reduce((earlier, change) => change.upcast?.(earlier) ?? earlier, value);
}
