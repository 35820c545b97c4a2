import { ANNOTATIONS } from '../../domain/annotations.js';
import { isObject, type Json, type JsonObject, parseJson } from '../../lib/json.js';
import type { KubeObject } from '../../domain/resource.js';

/** Annotations that controllers, or we, rewrite without the object meaning anything else. */
const BOOKKEEPING = new Set([
  'deployment.kubernetes.io/revision',
  'deprecated.daemonset.template.generation',
  'autoscaling.alpha.kubernetes.io/conditions',
  'autoscaling.alpha.kubernetes.io/current-metrics',
  'control-plane.alpha.kubernetes.io/leader',
  'endpoints.kubernetes.io/last-change-trigger-time',
  ANNOTATIONS.fenced,
]);

/** All of an object that can bear on whether it is in sync. Last-applied counts by what it says, not by how it is written. */
export function comparableForm(object: KubeObject): JsonObject {
  const { status, metadata: whole, ...content } = object;
  const { managedFields, resourceVersion, generation, annotations = {}, ...metadata } = whole;
  const kept = withoutBookkeeping(annotations).map(([key, value]): [string, Json] => [
    key,
    key === ANNOTATIONS.lastApplied ? (parseLastApplied(value) ?? value) : value,
  ]);
  return { metadata: kept.length > 0 ? { annotations: Object.fromEntries(kept), ...metadata } : metadata, ...content };
}

export function withoutBookkeeping(annotations: Record<string, string>): [string, string][] {
  return Object.entries(annotations).filter(([key]) => !BOOKKEEPING.has(key));
}

export function parseLastApplied(text: string | undefined): JsonObject | undefined {
  if (!text) return undefined;
  try {
    const value = parseJson(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
