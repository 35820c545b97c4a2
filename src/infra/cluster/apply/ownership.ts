import { ANNOTATIONS } from '../../../domain/annotations.js';
import { type Json, type JsonObject, valueAt } from '../../../lib/json.js';
import { isSecret, type KubeObject, type ManagedFieldsEntry, refOf } from '../../../domain/resource.js';
import { project, restrict, union } from './field-sets.js';
import { entriesOf, lastAppliedOf, storedForm, withLastApplied } from './manifest.js';

/** Argo CD's, so that an object can move between it and us with no change of ownership. */
export const FIELD_MANAGER = 'argocd-controller';

const APPLIES_CLIENT_SIDE = new Set<string | undefined>([FIELD_MANAGER, 'kubectl-client-side-apply']);

export type EntryTest = (entry: ManagedFieldsEntry) => boolean;

const isOurs: EntryTest = (entry) => entry.manager === FIELD_MANAGER && !entry.subresource;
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
    valueAt(fieldsV1, 'f:metadata', 'f:annotations', `f:${ANNOTATIONS.lastApplied}`) !== undefined;
  return (
    live.metadata.annotations?.[ANNOTATIONS.lastApplied] !== undefined && !live.metadata.managedFields?.some(ownsIt)
  );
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

/** Never the status, which our next apply would then remove. */
function fieldsOf(live: KubeObject, entries: ManagedFieldsEntry[]): JsonObject {
  const sets = entries.map((entry): JsonObject => {
    const { 'f:status': status, ...fields } = entry.fieldsV1 ?? {};
    if (entry.operation === 'Update' && APPLIES_CLIENT_SIDE.has(entry.manager)) return withoutDefaults(live, fields);
    if (!ownsStringData(live, entry)) return fields;
    const { 'f:stringData': stringData, ...stored } = fields;
    return entriesOf(stringData).length > 0 ? union(stored, { 'f:data': stringData }) : stored;
  });
  return sets.reduce(union, {});
}

/**
 * An Update entry also holds what the server defaulted. Those fields are not ours to drop, since they may not come
 * back the same: an image's pull policy was chosen for its first tag, and a Job's labels were copied from its template.
 */
function withoutDefaults(live: KubeObject, fields: JsonObject): JsonObject {
  const recorded = lastAppliedOf(live);
  if (recorded) return restrict(fields, withLastApplied(storedForm(recorded), ''));
  if (live.kind !== 'Job' && live.kind !== 'ReplicationController') return fields;
  const isCopied = (key: string): boolean => valueAt(live.spec, 'template', 'metadata', 'labels', key) !== undefined;
  const labels = Object.fromEntries(entriesOf(live.metadata.labels).filter(([key]) => !isCopied(key)));
  const metadata = { ...live.metadata, labels: Object.keys(labels).length > 0 ? labels : undefined };
  return restrict(fields, { ...live, metadata });
}
