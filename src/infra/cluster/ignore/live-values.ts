import { isObject, valueAt, type Json } from '../../../lib/json.js';
import type { Selection, Step } from './selection.js';

/** A value, and what is ignored within it. */
export interface Side<Value = Json | undefined> {
  value: Value;
  ignored?: Selection;
}

/** The fields by which Kubernetes' lists name their items, in the order in which they are tried. */
const ITEM_KEYS = ['name', 'mountPath', 'key', 'containerPort', 'port', 'type', 'host', 'path', 'ip'];

/** The desired value, with all that is ignored in it as it is live: replaced, added or left out. */
export function overlay(desired: Side, live: Side): Json | undefined {
  const ends = [desired.ignored?.end, live.ignored?.end];
  if (ends.includes('strong')) return live.value;
  if (ends.includes('weak') && desired.value !== undefined) return live.value;
  if (!desired.ignored && !live.ignored) return desired.value;

  const shape = desired.value ?? live.value;
  if (!Array.isArray(shape) && !isObject(shape)) return desired.value;
  const merged = Array.isArray(shape) ? overlayList(asList(desired), asList(live)) : overlayMap(desired, live);
  return (desired.value ?? null) === null && Object.keys(merged).length === 0 ? desired.value : merged;
}

function overlayMap(desired: Side, live: Side): Record<string, Json | undefined> {
  const members = new Map(Object.entries(isObject(desired.value) ? desired.value : {}));
  for (const key of new Set([...ignoredSteps(desired), ...ignoredSteps(live)])) {
    if (typeof key !== 'string') continue;
    const member = ({ value, ignored }: Side): Side => ({
      value: valueAt(value, key),
      ignored: ignored?.children.get(key),
    });
    const value = overlay(member(desired), member(live));
    if (value === undefined) members.delete(key);
    else members.set(key, value);
  }
  return Object.fromEntries(members);
}

function overlayList(desired: Side<Json[]>, live: Side<Json[]>): Json[] {
  const [desiredItems, liveItems] = [itemsOf(desired), itemsOf(live)];
  const key = ITEM_KEYS.find((field) => identifies(field, desiredItems) && identifies(field, liveItems));
  const isIgnored = (item: Side): boolean => item.ignored?.end === 'strong';

  // Items with no key are paired by position, among those that are not ignored as a whole.
  const comparable = (items: Side<Json>[]): Side<Json>[] => (key ? items : items.filter((item) => !isIgnored(item)));
  const identity = (item: Side, index: number): unknown => (key ? valueAt(item.value, key) : index);
  const twins = new Map(comparable(liveItems).map((item, index) => [identity(item, index), item]));
  const paired = new Set<Side>();

  const merged = comparable(desiredItems).flatMap((item, index): Json[] => {
    const twin = twins.get(identity(item, index));
    // A new item has no live values, and is created as it is written.
    if (!twin) return isIgnored(item) ? [] : [item.value];
    paired.add(twin);
    return [overlay(item, twin) ?? item.value];
  });
  liveItems.forEach((item, index) => {
    if (isIgnored(item) && !paired.has(item)) merged.splice(index, 0, item.value);
  });
  return merged;
}

/** A field identifies items if each has its own value for it, and that value is not itself ignored. */
function identifies(field: string, items: Side<Json>[]): boolean {
  const values = items.map(({ value, ignored }) =>
    ignored?.children.get(field)?.end ? undefined : valueAt(value, field),
  );
  const scalars = values.filter((value) => typeof value === 'string' || typeof value === 'number');
  return new Set(scalars).size === items.length;
}

function itemsOf({ value, ignored }: Side<Json[]>): Side<Json>[] {
  return value.map((item, index) => ({ value: item, ignored: ignored?.children.get(index) }));
}

function asList({ value, ignored }: Side): Side<Json[]> {
  return { value: Array.isArray(value) ? value : [], ignored };
}

function ignoredSteps({ ignored }: Side): Iterable<Step> {
  return ignored?.children.keys() ?? [];
}
