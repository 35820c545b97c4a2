import { isObject, type Json, type JsonObject, parseJson, sameJson, valueAt } from '../../domain/json.js';
import { isSecret, type KubeObject, type ManagedFieldsEntry, refOf } from '../../domain/resource.js';
import { LAST_APPLIED } from '../object-digest.js';
import { entriesOf } from './manifest.js';

/** Argo CD's, so that an object can move between it and us with no change of ownership. */
export const FIELD_MANAGER = 'argocd-controller';

export type EntryTest = (entry: ManagedFieldsEntry) => boolean;

export const isOurs: EntryTest = (entry) => entry.manager === FIELD_MANAGER && !entry.subresource;
export const isOurApply: EntryTest = (entry) => isOurs(entry) && entry.operation === 'Apply';

/** Another applier says that it wants its fields, and so does an autoscaler. A hand edit makes no such claim. */
export const isClaim: EntryTest = (entry) =>
  entry.subresource === 'scale' || (entry.operation === 'Apply' && !isOurs(entry) && entry.manager !== 'kubectl');

export function isOursOrMigrated(migrateFrom: string | null): EntryTest {
  return (entry) =>
    isOurs(entry) || (entry.manager === migrateFrom && entry.operation === 'Update' && !entry.subresource);
}

/** The part of an object that the chosen entries own. */
export function ownedPart(live: KubeObject, test: EntryTest): Json | undefined {
  const entries = (live.metadata.managedFields ?? []).filter(test);
  const fields = fieldsOf(live, entries);
  return Object.keys(fields).length > 0 ? project(live, fields) : undefined;
}

/** Whether last-applied is there with no manager behind it, as after managedFields was cleared. */
export function hasOwnerlessLastApplied(live: KubeObject): boolean {
  const ownsIt = ({ manager, fieldsV1 }: ManagedFieldsEntry): boolean =>
    manager !== 'before-first-apply' &&
    valueAt(fieldsV1, 'f:metadata', 'f:annotations', `f:${LAST_APPLIED}`) !== undefined;
  return live.metadata.annotations?.[LAST_APPLIED] !== undefined && !live.metadata.managedFields?.some(ownsIt);
}

/**
 * Server-side apply removes only what our own Apply entry holds, and only if the server can still read the entry's
 * version. Gives the entries with all that is ours in that one, or undefined if it is so already.
 */
export function adoptedEntries(
  live: KubeObject,
  isAdopted: EntryTest,
  isServed: (apiVersion?: string) => boolean,
): ManagedFieldsEntry[] | undefined {
  const entries = live.metadata.managedFields ?? [];
  const adopted = entries.filter(isAdopted);
  const isInOrder = (entry: ManagedFieldsEntry): boolean =>
    isOurApply(entry) && isServed(entry.apiVersion) && !ownsStringData(live, entry);
  if (adopted.every(isInOrder)) return undefined;
  const ours = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    time: adopted[0]?.time,
    fieldsType: 'FieldsV1',
    fieldsV1: fieldsOf(live, adopted),
  };
  return [
    ours,
    ...inServedVersions(
      live,
      entries.filter((entry) => !isAdopted(entry)),
      isServed,
    ),
  ];
}

/** Entries in a version that is gone are given the object's version, and keep their manager. */
export function inServedVersions(
  live: KubeObject,
  entries: ManagedFieldsEntry[],
  isServed: (apiVersion?: string) => boolean,
): ManagedFieldsEntry[] {
  const distinct = new Map<string, ManagedFieldsEntry>();
  for (const entry of entries) {
    const apiVersion = isServed(entry.apiVersion) ? entry.apiVersion : live.apiVersion;
    const id = JSON.stringify([entry.manager, entry.operation, entry.subresource, apiVersion]);
    distinct.set(id, { ...entry, apiVersion, fieldsV1: union(distinct.get(id)?.fieldsV1 ?? {}, entry.fieldsV1 ?? {}) });
  }
  return [...distinct.values()];
}

function ownsStringData(live: KubeObject, entry: ManagedFieldsEntry): boolean {
  return valueAt(entry.fieldsV1, 'f:stringData') !== undefined && isSecret(refOf(live));
}

function fieldsOf(live: KubeObject, entries: ManagedFieldsEntry[]): JsonObject {
  const sets = entries.map((entry): JsonObject => {
    // Status is left to its controller: owning it would make our next apply remove it.
    const { 'f:status': status, ...fields } = entry.fieldsV1 ?? {};
    if (!ownsStringData(live, entry)) return fields;
    const { 'f:stringData': stringData, ...stored } = fields;
    return entriesOf(stringData).length > 0 ? union(stored, { 'f:data': stringData }) : stored;
  });
  return sets.reduce(union, {});
}

function union(a: JsonObject, b: JsonObject): JsonObject {
  const members = new Map(entriesOf(a));
  for (const [key, value] of entriesOf(b)) {
    const known = members.get(key);
    members.set(key, isObject(known) && isObject(value) ? union(known, value) : value);
  }
  return Object.fromEntries(members);
}

function project(value: Json, fields: Json | undefined): Json {
  const members = entriesOf(fields);
  if (members.length === 0) return value;
  if (Array.isArray(value)) return members.flatMap(([selector, inner]) => projectItems(value, selector, inner));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    members.flatMap(([selector, inner]): [string, Json][] => {
      const member = selector.startsWith('f:') ? valueAt(value, selector.slice(2)) : undefined;
      return member === undefined ? [] : [[selector.slice(2), project(member, inner)]];
    }),
  );
}

function projectItems(items: Json[], selector: string, fields: Json): Json[] {
  if (!/^[kv]:/.test(selector)) return [];
  const key = parseJson(selector.slice(2));
  if (selector.startsWith('v:')) return items.filter((item) => sameJson(item, key));
  const matches = (item: Json): boolean => entriesOf(key).every(([name, value]) => valueAt(item, name) === value);
  return items.filter(matches).map((item) => ({ ...(key as JsonObject), ...(project(item, fields) as JsonObject) }));
}
