import { differingPaths } from '../../lib/json.js';
import { type KubeObject, refOf, resourceKey } from '../../domain/resource.js';
import type { UnstableFields } from './render-request.js';

const FIELDS_PER_OBJECT = 1000;

/** What differs between two renders. An object that the second lacks is taken to have a random name. */
export function findUnstableFields(first: KubeObject[], second: KubeObject[]): UnstableFields[] {
  const byKey = (objects: KubeObject[]): Map<string, KubeObject> =>
    new Map(objects.map((object) => [`${resourceKey(refOf(object))}/${object.metadata.generateName}`, object]));
  const others = byKey(second);
  return [...byKey(first)].flatMap(([key, object]) => {
    const other = others.get(key);
    const fields = other ? differingPaths(object, other).slice(0, FIELDS_PER_OBJECT) : ['metadata.name'];
    const { name, generateName = '' } = object.metadata;
    return fields.length > 0 ? [{ kind: object.kind, name: name ?? generateName, fields }] : [];
  });
}
