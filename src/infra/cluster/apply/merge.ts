import { canonicalJson, isObject, type Json, type JsonObject, sameJson, valueAt } from '../../../lib/json.js';
import { dropNulls, entriesOf, HELM_VALUES } from './manifest.js';
import type { Shape } from './shapes.js';

/** One place in an object, as each party has it. */
export interface Sides {
  /** What was declared before. What it has and `desired` lacks is removed. */
  original?: Json;
  desired?: Json;
  live?: Json;
  /** The part of `live` that others have a claim to, which is not removed. */
  claimed?: Json;
}

export interface MergeRules {
  shape?: Shape;
  /** In a custom resource null can be a value, so it removes only what `original` had. */
  nullIsValue: boolean;
  /** Paths such as `spec.ports` or `spec.ports.*`, at which the desired value replaces the live one whole. */
  exactAt?: ReadonlySet<string>;
}

interface Place extends MergeRules {
  path: string;
}

/** The three-way merge of client-side apply. Gives the object as it should be, before the server's defaults. */
export function mergeThreeWay(sides: Sides, rules: MergeRules): JsonObject {
  return merge(sides, { ...rules, path: '' }) as JsonObject;
}

/** The JSON merge patch (RFC 7386) that turns `from` into `to`. */
export function mergePatch(from: JsonObject, to: JsonObject): JsonObject {
  const removed = entriesOf(from).filter(([key]) => valueAt(to, key) === undefined);
  const changed = entriesOf(to).flatMap(([key, value]): [string, Json][] => {
    const old = valueAt(from, key);
    if (old === value) return [];
    if (!isObject(old) || !isObject(value)) return old !== undefined && sameJson(old, value) ? [] : [[key, value]];
    const patch = mergePatch(old, value);
    return Object.keys(patch).length > 0 ? [[key, patch]] : [];
  });
  return Object.fromEntries([...removed.map(([key]): [string, Json] => [key, null]), ...changed]);
}

function merge(sides: Sides, place: Place): Json | undefined {
  const { original, desired, live } = sides;
  if (place.path.includes(`.${HELM_VALUES}.`)) {
    if (desired === null) return null;
    if (desired === undefined && original === null && live === null) return undefined;
  }
  if (desired === undefined) return release(sides, place);
  if (desired === null) return place.nullIsValue || typeof live === 'object' ? release(sides, place) : undefined;
  if (place.shape?.strategy !== 'replace' && !place.exactAt?.has(place.path)) {
    if (isObject(desired) && isObject(live)) return mergeFields(sides, place);
    if (Array.isArray(desired) && Array.isArray(live) && place.shape?.keys) return mergeItems(sides, place);
  }
  return place.nullIsValue ? desired : dropNulls(desired);
}

/** What is left of a value that the manifest no longer has. */
function release(sides: Sides, place: Place): Json | undefined {
  const { original, live, claimed } = sides;
  if (original === undefined || original === null) return live;
  if (isObject(live) && (place.shape?.isMap || claimed !== undefined)) {
    const rest = mergeFields({ ...sides, desired: {} }, place);
    return Object.keys(rest).length > 0 || claimed !== undefined ? rest : undefined;
  }
  if (Array.isArray(live) && place.shape?.keys) {
    const rest = mergeItems({ ...sides, desired: [] }, place);
    return rest.length > 0 ? rest : undefined;
  }
  return claimed === undefined ? undefined : live;
}

function mergeFields({ original, desired, live, claimed }: Sides, place: Place): JsonObject {
  const wanted = new Map(entriesOf(desired));
  const dropsOthers = place.shape?.strategy === 'retainKeys' && [...wanted.values()].some((value) => value !== null);
  const result = new Map(dropsOthers ? [] : entriesOf(live));
  const dropped = dropsOthers ? [] : entriesOf(original).map(([key]) => key);
  for (const key of new Set([...wanted.keys(), ...dropped])) {
    const value = merge(
      {
        original: valueAt(original, key),
        desired: wanted.get(key),
        live: valueAt(live, key),
        claimed: valueAt(claimed, key),
      },
      { ...place, shape: place.shape?.fields?.get(key), path: place.path ? `${place.path}.${key}` : key },
    );
    if (value === undefined) result.delete(key);
    else result.set(key, value);
  }
  return Object.fromEntries(result);
}

type Items = Map<string, Json>;

function mergeItems(sides: Sides, place: Place): Json[] {
  const keys = place.shape?.keys ?? {};
  const [original, desired, live, claimed] = [sides.original, sides.desired, sides.live, sides.claimed].map((list) =>
    itemsById(list, keys),
  ) as [Items, Items, Items, Items];
  const itemPlace = { ...place, shape: place.shape?.items, path: `${place.path}.*` };
  const merged: Items = new Map();
  for (const [id, item] of desired) {
    const parties = { original: original.get(id), desired: item, live: live.get(id), claimed: claimed.get(id) };
    merged.set(id, merge(parties, itemPlace) ?? null);
  }
  // A second item under one of our keys would override ours, as a repeated environment variable does.
  const isForeign = (id: string): boolean =>
    !desired.has(firstOf(id)) && (!original.has(firstOf(id)) || claimed.has(id));
  const foreign: Items = new Map([...live].filter(([id]) => isForeign(id)));
  const order = [...live.keys()].filter((id) => desired.has(id) || foreign.has(id));
  for (const [id, item] of desired) {
    if (live.has(id)) continue;
    const [editedId] = [...foreign].find(([, other]) => isEditOf(other, item, original.get(id), keys)) ?? [];
    if (editedId !== undefined) {
      foreign.delete(editedId);
      order[order.indexOf(editedId)] = id;
    } else if (order.length < live.size) {
      // As in the API server's merge, a new item goes behind others' items only in exchange for a removed one.
      order.push(id);
    }
  }
  return interleave(merged, foreign, order);
}

/** An id is the item's key, then how many items before it have that key: kubectl accepts repeats. */
function itemsById(list: Json | undefined, keys: JsonObject): Items {
  const fields = entriesOf(keys);
  const repeats = new Map<string, number>();
  const items: Items = new Map();
  for (const item of Array.isArray(list) ? list : []) {
    const key = canonicalJson(
      fields.length > 0 ? fields.map(([name, fallback]) => valueAt(item, name) || fallback) : item,
    );
    const count = repeats.get(key) ?? 0;
    repeats.set(key, count + 1);
    items.set(`${key}#${count}`, item);
  }
  return items;
}

function firstOf(id: string): string {
  return `${id.slice(0, id.lastIndexOf('#'))}#0`;
}

/** Whether an item that nobody declared is a missing one of ours, after somebody edited its key. */
function isEditOf(other: Json, wanted: Json, applied: Json | undefined, keys: JsonObject): boolean {
  const name = valueAt(wanted, 'name');
  if ('protocol' in keys && name === valueAt(other, 'name') && (name !== undefined || applied !== undefined))
    return true;
  const rest = entriesOf(applied).filter(([key]) => !Object.hasOwn(keys, key));
  return rest.length > 0 && rest.every(([key, value]) => contains(valueAt(other, key), value));
}

export function contains(whole: Json | undefined, part: Json): boolean {
  if (Array.isArray(part)) return part.every((item, index) => Array.isArray(whole) && contains(whole[index], item));
  if (isObject(part)) return entriesOf(part).every(([key, value]) => contains(valueAt(whole, key), value));
  return part === null || part === whole;
}

/** Our items in the manifest's order, and each of the others ahead of the first of ours that it is ahead of now. */
function interleave(ours: Items, others: Items, liveOrder: string[]): Json[] {
  const position = new Map(liveOrder.map((id, index) => [id, index]));
  const waiting = [...others].map(([id, item]) => ({ item, position: position.get(id) ?? 0 })).reverse();
  const result: Json[] = [];
  for (const [id, item] of ours) {
    while ((waiting.at(-1)?.position ?? Infinity) < (position.get(id) ?? -1)) result.push(waiting.pop()?.item ?? null);
    result.push(item);
  }
  return [...result, ...waiting.reverse().map(({ item }) => item)];
}
