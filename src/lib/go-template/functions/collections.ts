import { toInt } from './numbers.js';
import { fixed, type Functions, variadic } from '../signature.js';
import { deepEqual, type Dict, isTrue, kindOf, sortedEntries, TemplateError, typeOf, type Value } from '../values.js';
import { show } from '../format.js';

/** Comparing each with each is the one thing here that takes more than linear time. */
const MOST_COMPARED = 2_000;

function without(list: Value[], unwanted: (item: Value, index: number) => Value[]): Value[] {
  if (list.length > MOST_COMPARED) throw new TemplateError(`the list is longer than the limit of ${MOST_COMPARED}`);
  return list.filter((item, index) => !unwanted(item, index).some((other) => deepEqual(item, other)));
}

function deepCopy(value: Value): Value {
  if (Array.isArray(value)) return value.map(deepCopy);
  return value instanceof Map ? new Map([...value].map(([key, member]) => [key, deepCopy(member)])) : value;
}

/** As Sprig does it: in place, and taking an empty value in the target for none. */
function merge(target: Dict, source: Dict, overwrites: boolean): Dict {
  for (const [key, value] of source) {
    const known = target.get(key);
    if (known instanceof Map && value instanceof Map) merge(known, value, overwrites);
    else if (overwrites || (!isTrue(known) && value !== null)) target.set(key, value);
  }
  return target;
}

function slice(list: Value[], [from = 0n, to]: Value[]): Value {
  const [start, end] = [toInt(from), to === undefined ? BigInt(list.length) : toInt(to)];
  if (list.length === 0) return null;
  if (start < 0 || start > end || end > list.length) throw new TemplateError('slice index out of bounds');
  return list.slice(Number(start), Number(end));
}

function dig(args: Value[]): Value {
  const [fallback, dict] = args.slice(-2);
  if (args.length < 3) throw new TemplateError('dig needs at least three arguments');
  let value = dict;
  for (const key of args.slice(0, -2)) {
    if (!(value instanceof Map) || typeof key !== 'string')
      throw new TemplateError(`cannot look into ${typeOf(value)} with ${typeOf(key)}`);
    if (!value.has(key)) return fallback;
    value = value.get(key);
  }
  return value;
}

const list = variadic([], 'any', (items) => items);
const append = fixed(['list', 'any'], (items, item) => [...items, item]);

export const collections: Functions = {
  list,
  tuple: list,
  append,
  push: append,
  prepend: fixed(['list', 'any'], (items, item) => [item, ...items]),
  concat: variadic([], 'list', (lists) => lists.flat(1)),
  first: fixed(['list'], (items) => items[0]),
  last: fixed(['list'], (items) => items.at(-1)),
  rest: fixed(['list'], (items) => items.slice(1)),
  initial: fixed(['list'], (items) => items.slice(0, -1)),
  reverse: fixed(['list'], (items) => items.toReversed()),
  compact: fixed(['list'], (items) => items.filter(isTrue)),
  uniq: fixed(['list'], (items) => without(items, (_, index) => items.slice(0, index))),
  without: variadic(['list'], 'any', (items, unwanted) => without(items, () => unwanted)),
  has: fixed(['any', 'any'], (item, items) => {
    if (items !== null && !Array.isArray(items)) throw new TemplateError(`cannot look for a value in ${typeOf(items)}`);
    return items?.some((other) => deepEqual(item, other)) ?? false;
  }),
  slice: variadic(['list'], 'any', slice),
  chunk: fixed(['int', 'list'], (size, items) => {
    if (size < 1) throw new TemplateError('the size must be 1 or more');
    const length = Number(size);
    return Array.from({ length: Math.ceil(items.length / length) }, (_, at) =>
      items.slice(at * length, (at + 1) * length),
    );
  }),

  dict: variadic(
    [],
    'any',
    (items) =>
      new Map(
        items.flatMap((key, at): [string, Value][] =>
          at % 2 ? [] : [[show(key), at + 1 < items.length ? items[at + 1] : '']],
        ),
      ),
  ),
  get: fixed(['dict', 'string'], (dict, key) => (dict.has(key) ? dict.get(key) : '')),
  set: fixed(['dict', 'string', 'any'], (dict, key, value) => dict.set(key, value)),
  unset: fixed(['dict', 'string'], (dict, key) => (dict.delete(key), dict)),
  hasKey: fixed(['dict', 'string'], (dict, key) => dict.has(key)),
  // Go gives them in a random order. A fixed one keeps what is rendered from changing.
  keys: variadic([], 'dict', (dicts) => dicts.flatMap((dict) => sortedEntries(dict).map(([key]) => key))),
  values: fixed(['dict'], (dict) => sortedEntries(dict).map(([, value]) => value)),
  pluck: variadic(['string'], 'dict', (key, dicts) =>
    dicts.filter((dict) => dict.has(key)).map((dict) => dict.get(key)),
  ),
  pick: variadic(['dict'], 'string', (dict, keys) => new Map([...dict].filter(([key]) => keys.includes(key)))),
  omit: variadic(['dict'], 'string', (dict, keys) => new Map([...dict].filter(([key]) => !keys.includes(key)))),
  merge: variadic(['dict'], 'dict', (target, sources) =>
    sources.reduce((all, source) => merge(all, source, false), target),
  ),
  mergeOverwrite: variadic(['dict'], 'dict', (target, sources) =>
    sources.reduce((all, source) => merge(all, source, true), target),
  ),
  dig: variadic([], 'any', dig),
  deepCopy: fixed(['any'], deepCopy),
  deepEqual: fixed(['any', 'any'], deepEqual),

  default: variadic(['any'], 'any', (fallback, [value]) => (isTrue(value) ? value : fallback)),
  empty: fixed(['any'], (value) => !isTrue(value)),
  coalesce: variadic([], 'any', (values) => values.find(isTrue)),
  all: variadic([], 'any', (values) => values.every(isTrue)),
  any: variadic([], 'any', (values) => values.some(isTrue)),
  ternary: fixed(['any', 'any', 'bool'], (yes, no, condition) => (condition ? yes : no)),
  fail: fixed(['string'], (message) => {
    throw new TemplateError(message);
  }),
  kindOf: fixed(['any'], kindOf),
  kindIs: fixed(['string', 'any'], (kind, value) => kindOf(value) === kind),
  typeOf: fixed(['any'], typeOf),
  typeIs: fixed(['string', 'any'], (type, value) => typeOf(value) === type),
  typeIsLike: fixed(['string', 'any'], (type, value) => typeOf(value) === type),
};
