import { asBoolean, asNumber, compare, print } from './values.js';

/** Gets `#`, `#index` and `#acc`. */
export type Predicate = (item: unknown, index: number, accumulated?: unknown) => unknown;

type PredicateFunction = (items: unknown[], predicate: Predicate, ...rest: unknown[]) => unknown;

const test =
  (predicate: Predicate) =>
  (item: unknown, index: number): boolean =>
    asBoolean(predicate(item, index));
const orNil = (index: number): number | null => (index < 0 ? null : index);

function groupBy(items: unknown[], predicate: Predicate): Record<string, unknown[]> {
  const groups = new Map<string, unknown[]>();
  items.forEach((item, index) => {
    const key = print(predicate(item, index));
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  });
  return Object.fromEntries(groups);
}

export function sortBy(items: unknown[], predicate: Predicate, order?: unknown): unknown[] {
  return items
    .map((item, index) => ({ item, key: predicate(item, index) }))
    .sort((a, b) => compare(a.key, b.key) * (order === 'desc' ? -1 : 1))
    .map(({ item }) => item);
}

/** The built-in functions whose second argument is evaluated for each item of the first. */
export const PREDICATE_FUNCTIONS: Record<string, PredicateFunction> = {
  all: (items, predicate) => items.every(test(predicate)),
  any: (items, predicate) => items.some(test(predicate)),
  one: (items, predicate) => items.filter(test(predicate)).length === 1,
  none: (items, predicate) => !items.some(test(predicate)),
  count: (items, predicate) => items.filter(test(predicate)).length,
  filter: (items, predicate) => items.filter(test(predicate)),
  find: (items, predicate) => items.find(test(predicate)),
  findIndex: (items, predicate) => orNil(items.findIndex(test(predicate))),
  findLast: (items, predicate) => items.findLast(test(predicate)),
  findLastIndex: (items, predicate) => orNil(items.findLastIndex(test(predicate))),
  map: (items, predicate) => items.map((item, index) => predicate(item, index)),
  sum: (items, predicate) => items.reduce<number>((total, item, index) => total + asNumber(predicate(item, index)), 0),
  reduce: (items, predicate, ...initial) =>
    [...initial, ...items].reduce((accumulated, item, index) => predicate(item, index - initial.length, accumulated)),
  groupBy,
  sortBy,
};
