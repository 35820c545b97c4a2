import { FINALIZERS, isFinalizer } from '../../domain/annotations.js';
import type { KubeObject } from '../../domain/resource.js';
import { ownerOf, rolloutOperation } from '../../domain/set/live.js';
import type { Write } from '../../domain/set/writes.js';
import { JSON_PATCH } from '../../infra/cluster/apply/write.js';
import type { KubeRequest, KubeResponse } from '../../infra/cluster/client.js';
import { ARGO_API } from '../../infra/cluster/discovery.js';
import { type JsonObject, listAt, valueAt } from '../../lib/json.js';

export const SET_FIELD_MANAGER = 'synclog-applicationset';

/** All of an Application that a set's patch rests on. */
const TESTED = [
  'metadata/uid',
  'metadata/labels',
  'metadata/annotations',
  'metadata/finalizers',
  'metadata/ownerReferences',
  'spec',
  'operation',
];

export function createRequest(manifest: KubeObject): KubeRequest {
  const path = `${ARGO_API}/namespaces/${manifest.metadata.namespace}/applications`;
  return { method: 'POST', path, query: { fieldManager: SET_FIELD_MANAGER }, body: manifest };
}

/** The request for a write to an Application that has just been read. `wanted` is for an update. */
export function changeRequest(
  { action, prune = false }: Pick<Write, 'action' | 'prune'>,
  live: KubeObject,
  wanted: KubeObject = live,
): KubeRequest {
  const { namespace, name, uid, resourceVersion, finalizers = [], ownerReferences = [] } = live.metadata;
  const path = `${ARGO_API}/namespaces/${namespace}/applications/${name}`;
  if (action === 'delete') {
    const body = {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      preconditions: { uid, resourceVersion },
      propagationPolicy: 'Background',
    };
    return { method: 'DELETE', path, body };
  }
  const { labels = {}, annotations = {}, finalizers: wantedFinalizers = [] } = wanted.metadata;
  const changes: Record<string, JsonObject> = {
    update: {
      'metadata/labels': labels,
      'metadata/annotations': annotations,
      'metadata/finalizers': wantedFinalizers,
      spec: wanted.spec,
    },
    sync: { operation: rolloutOperation(live, prune) },
    orphan: { 'metadata/ownerReferences': ownerReferences.filter((owner) => owner.uid !== ownerOf(live)?.uid) },
    preserve: {
      'metadata/finalizers': finalizers.filter((finalizer) => !isFinalizer(finalizer, FINALIZERS.resources)),
    },
  };
  // The version would be too strict a fence: it moves with every write of the status, which is busiest just now.
  const body = [
    ...TESTED.map((place) => ({ op: 'test', path: `/${place}`, value: valueAt(live, ...place.split('/')) ?? null })),
    ...Object.entries(changes[action] ?? {}).map(([place, value]) => ({ op: 'add', path: `/${place}`, value })),
  ];
  return { method: 'PATCH', path, query: { fieldManager: SET_FIELD_MANAGER }, contentType: JSON_PATCH, body };
}

/** A failed test of a JSON patch is a 422 that names no cause. */
export function isOvertaken({ status, body }: KubeResponse, { method }: KubeRequest): boolean {
  if (status === 409 || (status === 404 && method !== 'POST')) return true;
  return status === 422 && method === 'PATCH' && listAt(body, 'details', 'causes').length === 0;
}
