import { LRUCache } from 'lru-cache';
import { type Json, type JsonObject, listAt, textAt, valueAt } from '../../../lib/json.js';
import { succeeded } from '../client.js';
import type { Cluster } from '../cluster.js';
import type { ApiResource } from '../discovery.js';
import { classify, RequestFailedError } from '../failures.js';
import { entriesOf } from './manifest.js';

/** Schemas change only when the cluster is upgraded. */
const MAX_AGE_MS = 30 * 60_000;

/** All that a merge needs to know of a schema. A value without one is merged as JSON: maps by key, lists whole. */
export interface Shape {
  fields?: Map<string, Shape>;
  /** Its keys are the user's, as in labels. */
  isMap?: boolean;
  /** `retainKeys`: its fields are alternatives. `replace`: it is never merged. */
  strategy?: 'retainKeys' | 'replace';
  /** Set for a list that is merged item by item: the fields that identify an item, with their defaults. None for strings. */
  keys?: JsonObject;
  items?: Shape;
}

const METADATA: Shape = {
  fields: new Map<string, Shape>([
    ['labels', { isMap: true }],
    ['annotations', { isMap: true }],
    ['finalizers', { keys: {} }],
    ['ownerReferences', { keys: { uid: null } }],
  ]),
};
export const CUSTOM_RESOURCE: Shape = { fields: new Map([['metadata', METADATA]]) };

type Shapes = Map<string, Shape>;
const caches = new WeakMap<Cluster, LRUCache<string, Promise<Shapes>>>();

/** For a built-in kind. The document of its group is fetched on first use, and only the shapes are kept. */
export async function shapeOf(cluster: Cluster, api: ApiResource): Promise<Shape> {
  const cache = caches.get(cluster) ?? new LRUCache({ max: 100, ttl: MAX_AGE_MS });
  caches.set(cluster, cache);
  const path = `/openapi/v3/${api.group ? `apis/${api.group}` : 'api'}/${api.version}`;
  let shapes = cache.get(path);
  if (!shapes) {
    shapes = fetchShapes(cluster, api, path);
    cache.set(path, shapes);
    shapes.catch(() => cache.delete(path));
  }
  return (await shapes).get(api.kind) ?? CUSTOM_RESOURCE;
}

async function fetchShapes(cluster: Cluster, api: ApiResource, path: string): Promise<Shapes> {
  const response = await cluster.client.request({ method: 'GET', path });
  // A new CRD under k8s.io is served before its schema is published.
  if (response.status === 404 && api.group.includes('.')) return new Map();
  if (succeeded(response)) return shapesIn(response.body, api);
  const { message, code } = classify(response);
  throw new RequestFailedError('', {
    reason: 'ServerError',
    message: `cannot read ${path}: ${message}`,
    code,
    permanent: false,
  });
}

function shapesIn(document: Json, { group, version }: ApiResource): Shapes {
  const reader = new SchemaReader(valueAt(document, 'components', 'schemas'));
  const shapes: Shapes = new Map();
  for (const [, schema] of entriesOf(valueAt(document, 'components', 'schemas'))) {
    for (const type of listAt(schema, 'x-kubernetes-group-version-kind')) {
      if (textAt(type, 'group') !== group || textAt(type, 'version') !== version) continue;
      shapes.set(textAt(type, 'kind') ?? '', { fields: reader.fieldsOf(schema) });
    }
  }
  return shapes;
}

class SchemaReader {
  /** Schemas refer to each other in circles. */
  private readonly seen = new Map<Json | undefined, Shapes>();

  constructor(private readonly schemas: Json | undefined) {}

  fieldsOf(schema: Json | undefined): Shapes {
    const known = this.seen.get(schema);
    if (known) return known;
    const fields: Shapes = new Map();
    this.seen.set(schema, fields);
    for (const [name, property] of entriesOf(valueAt(schema, 'properties'))) {
      const shape = name === 'status' ? undefined : this.shapeOf(property);
      if (shape) fields.set(name, shape);
    }
    return fields;
  }

  private shapeOf(property: Json): Shape | undefined {
    const strategies = textAt(property, 'x-kubernetes-patch-strategy')?.split(',') ?? [];
    const strategy = (['retainKeys', 'replace'] as const).find((candidate) => strategies.includes(candidate));
    const schema = this.resolve(property);
    if (valueAt(schema, 'additionalProperties')) return { isMap: true, strategy };
    if (valueAt(schema, 'properties')) return { fields: this.fieldsOf(schema), strategy };
    if (!strategies.includes('merge')) return undefined;
    const item = this.resolve(valueAt(schema, 'items'));
    return { keys: keysOf(property, item), items: { fields: this.fieldsOf(item), strategy } };
  }

  private resolve(schema: Json | undefined): Json | undefined {
    const reference = textAt(schema, '$ref') ?? textAt(listAt(schema, 'allOf')[0], '$ref');
    return reference ? valueAt(this.schemas, reference.slice(reference.lastIndexOf('/') + 1)) : schema;
  }
}

/** The merge key alone takes a TCP and a UDP port of one number for the same item; the list's map keys do not. */
function keysOf(list: Json, item: Json | undefined): JsonObject {
  const mergeKey = textAt(list, 'x-kubernetes-patch-merge-key');
  if (!mergeKey) return {};
  const names = [mergeKey, ...(listAt(list, 'x-kubernetes-list-map-keys') as string[])];
  return Object.fromEntries(names.map((name) => [name, valueAt(item, 'properties', name, 'default') ?? null]));
}
