import { isObject, type Json, type JsonObject } from '../../../lib/json.js';
import type { Folder } from '../tree/nodes.js';
import { childPath, locateFile } from '../tree/paths.js';

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

export async function findKustomization(root: Folder, folder: string): Promise<string | undefined> {
  for (const name of KUSTOMIZATION_NAMES) {
    if (await locateFile(root, childPath(folder, name))) return childPath(folder, name);
  }
  return undefined;
}

/** The keys under which Kustomize finds a field. Like all of Go's JSON, it ignores their case. */
export function spellingsOf(object: JsonObject, field: string): string[] {
  const fold = (key: string): string => key.toUpperCase().toLowerCase();
  return Object.keys(object).filter((key) => fold(key) === fold(field));
}

/** All values under a path of fields, through any lists on the way. */
export function valuesAt(value: Json | undefined, ...fields: string[]): Json[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, ...fields));
  const [field, ...rest] = fields;
  if (field === undefined) return value === undefined || value === null ? [] : [value];
  return isObject(value) ? spellingsOf(value, field).flatMap((key) => valuesAt(value[key], ...rest)) : [];
}

export function textsAt(value: Json | undefined, ...fields: string[]): string[] {
  return valuesAt(value, ...fields).filter((each) => typeof each === 'string');
}

export function setField(object: JsonObject, field: string, value: Json): void {
  for (const key of spellingsOf(object, field)) delete object[key];
  object[field] = value;
}
