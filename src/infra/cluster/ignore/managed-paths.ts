import { isObject, parseJson, sameJson, valueAt, type Json, type JsonObject } from '../../../lib/json.js';
import type { KubeObject } from '../../../domain/resource.js';
import { childAt, type Path, type Step } from './selection.js';

interface Place {
  path: Path;
  value: Json | undefined;
}

export interface ManagedPaths {
  inLive: Path[];
  inOther: Path[];
}

/** Where the fields that some managers own in the live object are, in it and in another version of it. */
export function managedPaths(managers: string[], live: KubeObject, other: KubeObject): ManagedPaths {
  const found: ManagedPaths = { inLive: [], inOther: [] };
  const entries = live.metadata.managedFields ?? [];

  /** `everyones` holds all managers' field sets at this place. */
  const visit = (fields: JsonObject, everyones: Json[], here: Place, there?: Place): void => {
    const isLeaf = Object.keys(fields).length === 0;
    const isOwnedItemOnlyHere = !there && '.' in fields && typeof here.path.at(-1) === 'number';
    if (isOwnedItemOnlyHere || (isLeaf && isAtomic(here.value, everyones))) {
      found.inLive.push(here.path);
      if (there) found.inOther.push(there.path);
      return;
    }
    for (const [element, inner] of Object.entries(fields)) {
      const next = descend(here, element);
      if (!next || !isObject(inner)) continue;
      const others = everyones.map((set) => valueAt(set, element)).filter(isObject);
      visit(withoutKeyFields(inner, element), others, next, there && descend(there, element));
    }
  };

  const sets = entries.map((entry) => entry.fieldsV1 ?? {});
  for (const { manager = '', fieldsV1 = {} } of entries) {
    if (!managers.includes(manager) || Object.keys(fieldsV1).length === 0) continue;
    visit(fieldsV1, sets, { path: [], value: live }, { path: [], value: other });
  }
  return found;
}

/** `f:resources: {}` can also mean that the manager made an empty map, whose members are not thereby its own. */
function isAtomic(value: Json | undefined, everyones: Json[]): boolean {
  const hasMembers = (one: Json | undefined): boolean => isObject(one) && Object.keys(one).length > 0;
  return !everyones.some(hasMembers) && (!isObject(value) || hasMembers(value));
}

/** An item keeps the fields by which it is found, or it could not be told from its neighbours. */
function withoutKeyFields(fields: JsonObject, element: string): JsonObject {
  if (!element.startsWith('k:')) return fields;
  const key = parseJson(element.slice(2));
  const kept = Object.entries(fields).filter(([name]) => valueAt(key, name.slice(2)) === undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : { '.': {} };
}

function descend({ path, value }: Place, element: string): Place | undefined {
  const step = stepOf(element, value);
  const child = step === undefined ? undefined : childAt(value, step);
  return step === undefined || child === undefined ? undefined : { path: [...path, step], value: child };
}

/** An element of FieldsV1 is a field (`f:`), or a list item by its keys (`k:`), its value (`v:`) or its index (`i:`). */
function stepOf(element: string, value: Json | undefined): Step | undefined {
  const text = element.slice(2);
  if (element.startsWith('f:')) return text;
  if (element === '.' || !Array.isArray(value)) return undefined;
  if (element.startsWith('i:')) return Number(text);
  const wanted = parseJson(text);
  return value.findIndex((item) =>
    element.startsWith('k:') && isObject(wanted)
      ? Object.entries(wanted).every(([key, part]) => sameJson(valueAt(item, key), part))
      : sameJson(item, wanted),
  );
}

/** How many steps of a path a manager's fields cover: all if it owns that place or a part of it, fewer if it owns a value that holds it. Else -1. */
export function ownedDepth(fields: JsonObject, value: Json | undefined, [step, ...rest]: Path): number {
  if (step === undefined || Object.keys(fields).length === 0) return 0;
  const inner = Object.entries(fields).find(([element]) => stepOf(element, value) === step)?.[1];
  const depth = isObject(inner) ? ownedDepth(inner, childAt(value, step), rest) : -1;
  return depth < 0 ? depth : depth + 1;
}
