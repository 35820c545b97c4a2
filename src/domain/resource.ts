import { z } from 'zod';
import type { JsonObject } from '../lib/json.js';

export const LOCAL_CLUSTER = { server: 'https://kubernetes.default.svc', name: 'in-cluster' } as const;

/** What identifies an object in a cluster. The API version is no part of it. Cluster-scoped objects have namespace ''. */
export const ResourceRef = z.object({ group: z.string(), kind: z.string(), namespace: z.string(), name: z.string() });
export type ResourceRef = z.infer<typeof ResourceRef>;

export interface ManagedFieldsEntry extends JsonObject {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsV1?: JsonObject;
}

export interface ObjectMeta extends JsonObject {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string | null;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: JsonObject[];
  managedFields?: ManagedFieldsEntry[];
}

/** A live object or a manifest. In a manifest, the metadata's members may be of any type until a server has judged it. */
export interface KubeObject extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

export function splitApiVersion(apiVersion: string): { group: string; version: string } {
  const slash = apiVersion.indexOf('/');
  return { group: apiVersion.slice(0, Math.max(slash, 0)), version: apiVersion.slice(slash + 1) };
}

export function joinApiVersion(group: string, version: string): string {
  return group ? `${group}/${version}` : version;
}

export function refOf(object: KubeObject): ResourceRef {
  const { namespace = '', name = '' } = object.metadata;
  return { group: splitApiVersion(object.apiVersion).group, kind: object.kind, namespace, name };
}

export function resourceKey({ group, kind, namespace, name }: ResourceRef): string {
  return `${group}/${kind}/${namespace}/${name}`;
}

/** As people read it: `Deployment shop/web`. */
export function formatRef({ kind, namespace, name }: ResourceRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export function namespaceRef(name: string): ResourceRef {
  return { group: '', kind: 'Namespace', namespace: '', name };
}

export type GroupKind = Pick<ResourceRef, 'group' | 'kind'>;
export const isNamespace = ({ group, kind }: GroupKind): boolean => group === '' && kind === 'Namespace';
export const isSecret = ({ group, kind }: GroupKind): boolean => group === '' && kind === 'Secret';
export const isApplication = ({ group, kind }: GroupKind): boolean => group === 'argoproj.io' && kind === 'Application';
export const isCrd = ({ group, kind }: GroupKind): boolean =>
  group === 'apiextensions.k8s.io' && kind === 'CustomResourceDefinition';

/** Deleting one of these deletes all that is in it, or of its kind. So none is ever deleted to be made anew, or as a spent hook. */
export const holdsOthers = (kind: GroupKind): boolean => isNamespace(kind) || isCrd(kind);

/** Whether `a` is known to come before `b`. Versions that are not numbers, as some aggregated APIs give, have no order. */
export function isOlderVersion(a: string, b: string): boolean {
  return /^\d+$/.test(a) && /^\d+$/.test(b) && BigInt(a) < BigInt(b);
}

export function selects(
  { group = '', kind, name, namespace }: Pick<ResourceRef, 'kind' | 'name'> & Partial<ResourceRef>,
  resource: ResourceRef,
): boolean {
  const sameNamespace = !namespace || namespace === resource.namespace;
  return name === resource.name && kind === resource.kind && group === resource.group && sameNamespace;
}
