import { dump } from 'js-yaml';
import type { Json, Manifest } from '../../dev/kube-api.js';

/** Annotations by their short names: `{ 'sync-wave': '1' }` stands for `argocd.argoproj.io/sync-wave`. */
export function argo(annotations: Record<string, string>): Json {
  const entries = Object.entries(annotations).map(([key, value]) => [`argocd.argoproj.io/${key}`, value]);
  return { annotations: Object.fromEntries(entries) };
}

export function yaml(...manifests: Json[]): string {
  return manifests.map((manifest) => dump(manifest, { skipInvalid: true })).join('---\n');
}

export function configMap(name: string, data: Json = { key: 'value' }, metadata: Json = {}): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data };
}

export function secret(name: string, stringData: Json, metadata: Json = {}): Manifest {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, ...metadata }, stringData };
}

export function namespace(name: string, metadata: Json = {}): Manifest {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } };
}

export function deployment(
  name: string,
  { replicas = 0, image = 'example.com/web:1' } = {},
  metadata: Json = {},
): Manifest {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, ...metadata },
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

export function service(name: string, port = 80, metadata: Json = {}): Manifest {
  const spec = { selector: { app: name }, ports: [{ name: 'http', port }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { name, ...metadata }, spec };
}

export function job(metadata: Json, { image = 'example.com/task:1', ...spec }: Json = {}): Manifest {
  const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'task', image }] } };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { backoffLimit: 0, template, ...spec } };
}

/** Defines `Widget` in a group, with an open `spec` and `status`. */
export function widgetDefinition(group: string, { scope = 'Namespaced', versions = ['v1'] } = {}): Manifest {
  const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec: open, status: open } } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope,
      names: { kind: 'Widget', plural: 'widgets' },
      versions: versions.map((name) => ({
        name,
        served: true,
        storage: name === 'v1',
        schema,
        subresources: { status: {} },
      })),
    },
  };
}

export function widget(group: string, name: string, spec: Json = { size: 1 }, metadata: Json = {}): Manifest {
  return { apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name, ...metadata }, spec };
}
