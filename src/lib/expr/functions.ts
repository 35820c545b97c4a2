import { Duration, parseRfc3339 } from '../go-time.js';
import { canonicalJson, parseJson } from '../json.js';
import { sortBy } from './predicates.js';
import { ExprError } from './tokens.js';
import {
  asList,
  asNumber,
  asText,
  type Callable,
  entriesOf,
  isNil,
  memberOf,
  print,
  typeOf,
  withinLimit,
} from './values.js';

function trim(text: unknown, cutset?: unknown): string {
  if (cutset === undefined) return asText(text).trim();
  const [characters, cut] = [[...asText(text)], new Set(asText(cutset))];
  const isKept = (character: string): boolean => !cut.has(character);
  return characters.slice(characters.findIndex(isKept), characters.findLastIndex(isKept) + 1).join('');
}

function split(text: unknown, separator: unknown, most: unknown = -1): string[] {
  const [parts, count] = [asText(text).split(asText(separator)), asNumber(most)];
  if (count < 0 || parts.length <= count) return parts;
  return count === 0 ? [] : [...parts.slice(0, count - 1), parts.slice(count - 1).join(asText(separator))];
}

function join(items: unknown, separator: unknown = ''): string {
  const texts = asList(items).map(asText);
  withinLimit(texts.reduce((length, text) => length + text.length + asText(separator).length, 0));
  return texts.join(asText(separator));
}

export function replaceAll(text: unknown, old: unknown, replacement: unknown): string {
  return join(split(text, old), replacement);
}

function repeat(text: unknown, count: unknown): string {
  withinLimit(asText(text).length * asNumber(count));
  return asText(text).repeat(asNumber(count));
}

function toNumber(value: unknown): number {
  if (value instanceof Duration) return value.nanoseconds;
  if (typeof value !== 'string') return asNumber(value);
  if (value.trim() === '' || Number.isNaN(Number(value))) throw new ExprError(`"${value}" is not a number`);
  return Number(value);
}

function date(text: unknown, ...layout: unknown[]): Date {
  if (layout.length > 0) throw new ExprError('date takes no layout here: give it an RFC 3339 time or a date');
  const written = asText(text).replace(' ', 'T');
  return parseRfc3339(written + 'T00:00:00Z'.slice(written.length - 10, /[Z+]|T.*-/.test(written) ? 0 : undefined));
}

function length(value: unknown): number {
  if (typeof value === 'string') return [...value].length;
  return Array.isArray(value) ? value.length : entriesOf(value).length;
}

function get(collection: unknown, key: unknown): unknown {
  if (Array.isArray(collection)) return collection.at(asNumber(key));
  return isNil(collection) ? null : memberOf(collection, key);
}

const numbersIn = (values: unknown[]): number[] => values.flat(Infinity).map(asNumber);

function median(...values: unknown[]): number {
  const sorted = numbersIn(values).sort((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

export const FUNCTIONS: Record<string, Callable> = {
  trim,
  trimPrefix: (text, part) => asText(text).slice(asText(text).startsWith(asText(part)) ? asText(part).length : 0),
  trimSuffix: (text, part) =>
    asText(text).endsWith(asText(part)) ? asText(text).slice(0, asText(text).length - asText(part).length) : text,
  upper: (text) => asText(text).toUpperCase(),
  lower: (text) => asText(text).toLowerCase(),
  split,
  splitAfter: (text, separator, most) =>
    split(text, separator, most).map((part, at, all) => (at < all.length - 1 ? part + asText(separator) : part)),
  replace: replaceAll,
  repeat,
  indexOf: (text, part) => asText(text).indexOf(asText(part)),
  lastIndexOf: (text, part) => asText(text).lastIndexOf(asText(part)),
  hasPrefix: (text, part) => asText(text).startsWith(asText(part)),
  hasSuffix: (text, part) => asText(text).endsWith(asText(part)),

  duration: (text) => Duration.parse(asText(text)),
  date,
  timezone: asText,

  max: (...values) => numbersIn(values).reduce((a, b) => Math.max(a, b)),
  min: (...values) => numbersIn(values).reduce((a, b) => Math.min(a, b)),
  mean: (...values) => numbersIn(values).reduce((total, value, _, all) => total + value / all.length, 0),
  median,
  abs: (value) => Math.abs(asNumber(value)),
  ceil: (value) => Math.ceil(asNumber(value)),
  floor: (value) => Math.floor(asNumber(value)),
  round: (value) => Math.sign(asNumber(value)) * Math.round(Math.abs(asNumber(value))),

  concat: (...lists) => lists.flatMap(asList),
  flatten: (items) => asList(items).flat(Infinity),
  uniq: (items) => [...new Map(asList(items).map((item) => [canonicalJson(item), item])).values()],
  join,
  first: (items) => get(items, 0),
  last: (items) => get(items, -1),
  take: (items, count) => asList(items).slice(0, asNumber(count)),
  reverse: (items) => asList(items).toReversed(),
  sort: (items, order) => sortBy(asList(items), (item) => item, order),
  keys: (map) => entriesOf(map).map(([key]) => key),
  values: (map) => entriesOf(map).map(([, value]) => value),
  toPairs: entriesOf,
  fromPairs: (pairs) => Object.fromEntries(asList(pairs).map((pair) => [print(get(pair, 0)), get(pair, 1)])),
  len: length,
  get,

  type: typeOf,
  int: (value) => Math.trunc(toNumber(value)),
  float: toNumber,
  string: print,
  toJSON: (value) => JSON.stringify(JSON.parse(canonicalJson(value)), null, 2),
  fromJSON: (text) => parseJson(asText(text)),
  toBase64: (text) => Buffer.from(asText(text)).toString('base64'),
  fromBase64: (text) => Buffer.from(asText(text), 'base64').toString(),
};
