import { isObject, textAt, type Json } from '../../lib/json.js';
import { isCrd, refOf, type KubeObject, type ResourceRef } from '../resource.js';
import type { Settings } from './settings.js';

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
export const INSTALLATION_ID = 'argocd.argoproj.io/installation-id';

export interface Tracker {
  tracking: Settings['tracking'];
  instance: string;
  destinationNamespace: string;
}

export type Mark =
  | { owner: 'ours' }
  /** `installationId` is set when the owner belongs to another installation, and may then bear our own name. */
  | { owner: 'other'; instance: string; installationId?: string }
  | { owner: 'none' };

const MAX_LABEL_LENGTH = 63;
/** The name comes last and may hold colons, as those of RBAC objects do. */
const TRACKING_ID_FORM = /^([^:]+):([^:/]*)\/([^:/]+):([^:/]*)\/(.+)$/;

/** A copy that bears the application's mark. Metadata of the wrong type stays as it is, for the server to refuse. */
export function withMark(object: KubeObject, ref: ResourceRef, tracker: Tracker): KubeObject {
  if (isCrd(ref) || !isObject(object.metadata)) return { ...object };
  const { method, labelKey, installationId } = tracker.tracking;
  const metadata = { ...object.metadata };
  if (method !== 'label') {
    const namespace = ref.namespace || tracker.destinationNamespace;
    metadata.annotations = withEntries(metadata.annotations, {
      [TRACKING_ID]: `${tracker.instance}:${ref.group}/${ref.kind}:${namespace}/${ref.name}`,
      ...(installationId && { [INSTALLATION_ID]: installationId }),
    });
  }
  if (method !== 'annotation') {
    // A label that decides ownership is never cut: two long names could end up as one.
    const value = method === 'label' ? tracker.instance : asLabelValue(tracker.instance);
    metadata.labels = withEntries(metadata.labels, { [labelKey]: value });
  }
  return { ...object, metadata };
}

export function markOf(live: KubeObject, tracker: Tracker): Mark {
  const ref = refOf(live);
  // We mark no CRD, so a mark on one came from a chart. Deleting a CRD deletes every object of its kind.
  if (isCrd(ref)) return { owner: 'none' };
  const { method, labelKey, installationId = '' } = tracker.tracking;
  const instance =
    method === 'label'
      ? textAt(live.metadata, 'labels', labelKey)
      : instanceIn(textAt(live.metadata, 'annotations', TRACKING_ID) ?? '', ref);
  if (!instance) return { owner: 'none' };

  const installation = textAt(live.metadata, 'annotations', INSTALLATION_ID) ?? '';
  if (method !== 'label' && installation !== installationId) {
    return installation ? { owner: 'other', instance, installationId: installation } : { owner: 'none' };
  }
  return instance === tracker.instance ? { owner: 'ours' } : { owner: 'other', instance };
}

/** Nothing for an id that names another object than its bearer: controllers copy annotations to what they create. */
function instanceIn(trackingId: string, bearer: ResourceRef): string | undefined {
  const [, instance, group, kind, namespace, name] = TRACKING_ID_FORM.exec(trackingId) ?? [];
  const sameNamespace = bearer.namespace === '' || namespace === bearer.namespace;
  return group === bearer.group && kind === bearer.kind && name === bearer.name && sameNamespace ? instance : undefined;
}

function withEntries(map: Json | undefined, entries: Record<string, string>): Record<string, string> {
  const present = map ?? {};
  return (isObject(present) ? { ...present, ...entries } : present) as Record<string, string>;
}

function asLabelValue(instance: string): string {
  return instance.slice(0, MAX_LABEL_LENGTH).replace(/[^a-zA-Z0-9]+$/, '');
}
