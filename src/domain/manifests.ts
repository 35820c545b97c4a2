import { type Directives, directivesOf } from './directives.js';
import type { Digest } from './documents.js';
import type { SourceType } from './events/values.js';
import { isObject, type Json, textAt, valueAt } from '../lib/json.js';
import {
  type GroupKind,
  formatRef,
  isCrd,
  type KubeObject,
  type ResourceRef,
  resourceKey,
  splitApiVersion,
} from './resource.js';

import { clip } from '../lib/text.js';

export interface StoredManifest {
  manifest: Digest<KubeObject>;
  /** The blob is a masked copy, and the original is sealed under the same digest. */
  sealed?: true;
}

/** What the tools printed, before a destination is taken into account. */
export interface RenderOutput {
  objects: StoredManifest[];
  sourceTypes: SourceType[];
  unstableFields: { kind: string; name: string; fields: string[] }[];
  /** It takes a second render to know the unstable fields, and that has not been made yet. */
  unchecked?: true;
}

/** All that planning needs to know of a manifest, so that deciding never opens one. */
export interface ManifestEntry extends StoredManifest, Directives {
  /** The name is '' for a hook that has only `generateName`. */
  resource: ResourceRef;
  version: string;
  generateName?: string;
  /** Neither the cluster nor a CRD of this render knew the kind, so it is taken to be namespaced. */
  unscoped?: true;
  /** The kind that this CRD serves. */
  defines?: GroupKind;
  /** Objects that the API server looks up when it admits this one. */
  needs?: ResourceRef[];
  images?: string[];
  /** For a PostDelete hook: the names in its spec, among which are those of the objects that its pod uses. */
  mentions?: string[];
}

export interface ManifestIndex {
  entries: ManifestEntry[];
  repeated: ResourceRef[];
  excluded: ResourceRef[];
  /** It is the copy that a redaction has left. */
  redacted?: true;
}

export const NO_MANIFESTS: ManifestIndex = { entries: [], repeated: [], excluded: [] };

export interface Placement {
  destinationNamespace: string;
  /** Whether the cluster serves the kind in namespaces; undefined if it does not serve it. */
  isNamespaced(kind: GroupKind): boolean | undefined;
  isExcluded(kind: GroupKind): boolean;
}

/** Longer than any that Kubernetes takes but for a few RBAC names. Every event about a resource repeats them. */
const LONGEST_NAME = 1024;

export class ManifestError extends Error {}

export function kindKey({ group, kind }: GroupKind): string {
  return `${group}/${kind}`;
}

/** Gives each manifest its identity at the destination. Of two with the same identity, the later wins. */
export function indexManifests(
  manifests: (StoredManifest & { object: KubeObject })[],
  placement: Placement,
): ManifestIndex {
  const definedScopes = new Map<string, boolean>();
  for (const { object } of manifests) {
    const defined = definedKind(object);
    if (defined) definedScopes.set(kindKey(defined), textAt(object, 'spec', 'scope') !== 'Cluster');
  }

  const entries = new Map<string, ManifestEntry>();
  const repeated = new Map<string, ResourceRef>();
  const excluded: ResourceRef[] = [];
  manifests.forEach(({ object, ...stored }, position) => {
    const kind = { group: splitApiVersion(object.apiVersion).group, kind: object.kind };
    const namespaced = placement.isNamespaced(kind) ?? definedScopes.get(kindKey(kind));
    const entry = entryOf(object, stored, namespaced, placement.destinationNamespace);
    if (placement.isExcluded(kind)) {
      excluded.push(entry.resource);
      return;
    }
    assertPlaced(entry, namespaced);
    const key =
      entry.generateName === undefined ? resourceKey(entry.resource) : `${resourceKey(entry.resource)}#${position}`;
    if (entries.has(key)) repeated.set(key, entry.resource);
    entries.set(key, entry);
  });
  // Sorted, so that moving a manifest to another file changes nothing.
  const sorted = [...entries].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, entry]) => entry);
  return { entries: sorted, repeated: [...repeated.values()], excluded };
}

function entryOf(
  object: KubeObject,
  stored: StoredManifest,
  namespaced: boolean | undefined,
  destinationNamespace: string,
): ManifestEntry {
  const { group, version } = splitApiVersion(object.apiVersion);
  const name = textAt(object.metadata, 'name') ?? '';
  const written = object.metadata.namespace ?? '';
  if (typeof written !== 'string')
    throw new ManifestError(`${object.kind} ${name}: metadata.namespace must be a string`);
  const namespace = namespaced === false ? '' : written || destinationNamespace;
  const resource = { group, kind: object.kind, namespace, name };
  const needs = needsOf(object, resource);
  const images = [...new Set(imagesIn(object.spec))].sort();
  const directives = directivesOf(object);
  return {
    resource,
    version,
    ...stored,
    ...directives,
    mentions: directives.hook?.phases.includes('PostDelete') ? [...new Set(namesIn(object.spec))].sort() : undefined,
    generateName: name === '' ? textAt(object.metadata, 'generateName') : undefined,
    unscoped: namespaced === undefined || undefined,
    defines: definedKind(object),
    needs: needs.length > 0 ? needs : undefined,
    images: images.length > 0 ? images : undefined,
  };
}

function assertPlaced({ resource, generateName, hook }: ManifestEntry, namespaced: boolean | undefined): void {
  const subject = formatRef({ ...resource, name: generateName ?? resource.name });
  if (Object.values(resource).some((part) => part.length > LONGEST_NAME || !part.isWellFormed())) {
    throw new ManifestError(
      `${clip(subject, 100)}: a name, namespace, kind or group must be valid text of at most ${LONGEST_NAME} characters`,
    );
  }
  if (resource.name === '' && !hook) {
    throw new ManifestError(`${subject}: metadata.name is missing; only a hook may use generateName`);
  }
  if (namespaced && resource.namespace === '') {
    throw new ManifestError(`${subject}: it has no metadata.namespace, and spec.destination.namespace is empty`);
  }
}

function definedKind(object: KubeObject): GroupKind | undefined {
  if (!isCrd({ group: splitApiVersion(object.apiVersion).group, kind: object.kind })) return undefined;
  return { group: textAt(object, 'spec', 'group') ?? '', kind: textAt(object, 'spec', 'names', 'kind') ?? '' };
}

function needsOf(object: KubeObject, { group, kind, namespace }: ResourceRef): ResourceRef[] {
  const need = (of: Omit<ResourceRef, 'name'>, ...path: string[]): ResourceRef[] => {
    const name = textAt(object, ...path);
    return name ? [{ ...of, name }] : [];
  };
  if (group === '' && kind === 'Pod') {
    return [
      ...need({ group: '', kind: 'ServiceAccount', namespace }, 'spec', 'serviceAccountName'),
      ...need({ group: '', kind: 'ServiceAccount', namespace }, 'spec', 'serviceAccount'),
      ...need({ group: 'scheduling.k8s.io', kind: 'PriorityClass', namespace: '' }, 'spec', 'priorityClassName'),
      ...need({ group: 'node.k8s.io', kind: 'RuntimeClass', namespace: '' }, 'spec', 'runtimeClassName'),
    ];
  }
  if (group === 'rbac.authorization.k8s.io' && kind.endsWith('Binding')) {
    const role = textAt(object, 'roleRef', 'kind') ?? '';
    return need({ group, kind: role, namespace: role === 'Role' ? namespace : '' }, 'roleRef', 'name');
  }
  return [];
}

function namesIn(value: Json | undefined): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) =>
    typeof member === 'string' && /^(name|secretName|claimName|serviceAccount(Name)?)$/.test(key)
      ? member
      : namesIn(member),
  );
}

function imagesIn(value: Json | undefined): string[] {
  if (!isObject(value)) return [];
  return Object.keys(value).flatMap((key) => {
    const member = valueAt(value, key);
    if ((key !== 'containers' && key !== 'initContainers') || !Array.isArray(member)) return imagesIn(member);
    return member.flatMap((container) => textAt(container, 'image') ?? []);
  });
}
