// Sets of fields as managedFields writes them: `f:name` is a field, `k:{…}` a list item by its keys, `v:…` one by its
// value, and `.` the node itself.
import { isObject, type Json, type JsonObject, parseJson, sameJson, valueAt } from '../../../lib/json.js';
import { entriesOf } from './manifest.js';

export function union(a: JsonObject, b: JsonObject): JsonObject {
  const members = new Map(entriesOf(a));
  for (const [key, value] of entriesOf(b)) {
    const known = members.get(key);
    members.set(key, isObject(known) && isObject(value) ? union(known, value) : value);
  }
  return Object.fromEntries(members);
}

/** The part of a value that a set names. */
export function project(value: Json, fields: Json): Json {
  const members = entriesOf(fields);
  if (members.length === 0 || typeof value !== 'object' || value === null) return value;
  const parts = members.flatMap(([selector, inner]) =>
    select(value, selector).map((member) => ({ selector, part: project(member, inner) })),
  );
  if (!Array.isArray(value)) return Object.fromEntries(parts.map(({ selector, part }) => [selector.slice(2), part]));
  return parts.map(({ selector, part }) =>
    isObject(part) ? { ...(parseJson(selector.slice(2)) as JsonObject), ...part } : part,
  );
}

/** The part of a set that a value has. */
export function restrict(fields: Json, value: Json): JsonObject {
  return Object.fromEntries(
    entriesOf(fields).flatMap(([selector, inner]): [string, Json][] => {
      if (selector === '.') return [[selector, inner]];
      const members = select(value, selector);
      return members.length > 0 ? [[selector, members.map((member) => restrict(inner, member)).reduce(union)]] : [];
    }),
  );
}

function select(value: Json, selector: string): Json[] {
  if (selector.startsWith('f:')) return [valueAt(value, selector.slice(2))].filter((member) => member !== undefined);
  if (!Array.isArray(value) || !/^[kv]:/.test(selector)) return [];
  const key = parseJson(selector.slice(2));
  if (selector.startsWith('v:')) return value.filter((item) => sameJson(item, key));
  // A manifest may leave out a key that has a default, such as a port's protocol.
  return value.filter((item) => entriesOf(key).every(([name, part]) => (valueAt(item, name) ?? part) === part));
}
