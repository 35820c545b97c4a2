import { Duration, formatTime, NamedNumber, timeMethod } from '../go-time.js';
import { ExprError } from './tokens.js';

export type Callable = (...args: unknown[]) => unknown;

/** The most characters or items that one value may have. */
const MOST_LENGTH = 1_000_000;

export const isNil = (value: unknown): value is null | undefined => value === null || value === undefined;

export function typeOf(value: unknown): string {
  if (isNil(value)) return 'nil';
  if (Array.isArray(value)) return 'array';
  if (value instanceof Date) return 'time.Time';
  if (value instanceof Duration) return 'time.Duration';
  if (typeof value === 'number') return Number.isInteger(value) ? 'int' : 'float';
  if (typeof value === 'bigint' || value instanceof NamedNumber) return 'int';
  if (typeof value === 'boolean') return 'bool';
  return typeof value === 'string' ? 'string' : typeof value === 'function' ? 'func' : 'map';
}

function mismatch(wanted: string, value: unknown): never {
  throw new ExprError(`expected ${wanted}, and got ${typeOf(value)}`);
}

export const asText = (value: unknown): string => (typeof value === 'string' ? value : mismatch('a string', value));
export const asBoolean = (value: unknown): boolean => (typeof value === 'boolean' ? value : mismatch('a bool', value));
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : mismatch('an array', value));
export const isNumber = (value: unknown): boolean => ['int', 'float'].includes(typeOf(value));

export function asNumber(value: unknown): number {
  if (value instanceof NamedNumber) return value.value;
  return isNumber(value) ? Number(value) : mismatch('a number', value);
}

/** A member that is undefined is absent, as it would be from JSON. */
export function entriesOf(value: unknown): [string, unknown][] {
  if (typeOf(value) !== 'map') mismatch('a map', value);
  return Object.entries(value as object).filter(([, member]) => member !== undefined);
}

export function withinLimit(length: number): number {
  if (length > MOST_LENGTH) throw new ExprError(`a value would be longer than the limit of ${MOST_LENGTH}`);
  return length;
}

/** Only own members are seen, so that nothing of JavaScript's can be reached. */
export function memberOf(object: unknown, key: unknown): unknown {
  if (Array.isArray(object)) {
    const index = asNumber(key);
    if (index >= object.length || index < -object.length) throw new ExprError(`index ${index} is out of range`);
    return object.at(index);
  }
  const name = print(key);
  if (typeof object !== 'object' || object === null) throw new ExprError(`cannot fetch ${name} from ${typeOf(object)}`);
  if (object instanceof Date) return timeMethod(object, name);
  return Object.hasOwn(object, name) ? (object as Record<string, unknown>)[name] : null;
}

export function equal(a: unknown, b: unknown): boolean {
  if (isNumber(a) && isNumber(b)) return asNumber(a) === asNumber(b);
  const type = typeOf(a);
  if (type !== typeOf(b)) return false;
  if (type === 'nil' || a === b) return true;
  if (type.startsWith('time.')) return compare(a, b) === 0;
  if (Array.isArray(a)) return a.length === asList(b).length && a.every((item, at) => equal(item, asList(b)[at]));
  if (type !== 'map') return false;
  const entries = entriesOf(a);
  return entries.length === entriesOf(b).length && entries.every(([key, member]) => equal(member, memberOf(b, key)));
}

export function compare(a: unknown, b: unknown): number {
  if (isNumber(a) && isNumber(b)) return asNumber(a) - asNumber(b);
  if (typeof a === 'string' && typeof b === 'string') return a < b ? -1 : Number(a > b);
  if (a instanceof Date && b instanceof Date) return a.getTime() - b.getTime();
  if (a instanceof Duration && b instanceof Duration) return a.nanoseconds - b.nanoseconds;
  throw new ExprError(`cannot compare ${typeOf(a)} with ${typeOf(b)}`);
}

/** As Go's `%v` prints it. */
export function print(value: unknown): string {
  if (isNil(value)) return '<nil>';
  if (Array.isArray(value)) return `[${value.map(print).join(' ')}]`;
  if (value instanceof Date) return formatTime(value);
  if (typeof value === 'function') return 'func';
  if (typeOf(value) !== 'map') return (value as { toString(): string }).toString();
  const entries = entriesOf(value).sort(([a], [b]) => compare(a, b));
  return `map[${entries.map(([key, member]) => `${key}:${print(member)}`).join(' ')}]`;
}

/** How much there is to walk in a value, counted no further than `most`. A part that occurs twice counts twice. */
export function weightOf(value: unknown, most: number): number {
  if (typeof value === 'string') return 1 + (value.length >> 4);
  if (typeof value !== 'object' || value === null) return 1;
  let weight = 1;
  for (const member of Object.values(value)) {
    if (weight > most) break;
    weight += weightOf(member, most - weight);
  }
  return weight;
}
