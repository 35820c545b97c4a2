import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { addDuration, Duration } from '../go-time.js';
import { ExprError } from './tokens.js';
import { asNumber, asText, compare, entriesOf, equal, isNil, withinLimit } from './values.js';

type Operator = (left: unknown, right: unknown) => unknown;

const LONGEST_PATTERN = 1000;
/** Go's own engine, which takes linear time whatever the pattern. */
const patterns = new LRUCache<string, RE2JS>({ max: 100, memoMethod: (pattern) => RE2JS.compile(pattern) });

function matches(text: string, pattern: string): boolean {
  if (pattern.length > LONGEST_PATTERN) throw new ExprError(`a pattern is longer than the limit of ${LONGEST_PATTERN}`);
  return patterns.memo(pattern).matcher(text).find();
}

/** As in expr, nil starts with nothing and matches nothing. */
function ofTexts(test: (left: string, right: string) => boolean): Operator {
  return (left, right) => !isNil(left) && !isNil(right) && test(asText(left), asText(right));
}

const magnitude = (value: unknown): number => (value instanceof Duration ? value.nanoseconds : asNumber(value));

function arithmetic(calculate: (left: number, right: number) => number): Operator {
  return (left, right) => {
    const result = calculate(magnitude(left), magnitude(right));
    return left instanceof Duration || right instanceof Duration ? new Duration(result) : result;
  };
}

const sum = arithmetic((a, b) => a + b);
const difference = arithmetic((a, b) => a - b);

function add(left: unknown, right: unknown): unknown {
  if (left instanceof Date) return addDuration(left, right);
  if (right instanceof Date) return addDuration(right, left);
  if (typeof left !== 'string') return sum(left, right);
  withinLimit(left.length + asText(right).length);
  return left + asText(right);
}

export function subtract(left: unknown, right: unknown): unknown {
  if (!(left instanceof Date)) return difference(left, right);
  return right instanceof Date ? new Duration(compare(left, right) * 1e6) : addDuration(left, -magnitude(right));
}

function remainder(left: unknown, right: unknown): number {
  if (asNumber(right) === 0) throw new ExprError('integer divide by zero');
  return asNumber(left) % asNumber(right);
}

function isIn(item: unknown, collection: unknown): boolean {
  if (isNil(collection)) return false;
  if (Array.isArray(collection)) return collection.some((member) => equal(member, item));
  return entriesOf(collection).some(([key]) => key === item);
}

function range(from: unknown, to: unknown): number[] {
  const length = withinLimit(Math.max(asNumber(to) - asNumber(from) + 1, 0));
  return Array.from({ length }, (_, index) => asNumber(from) + index);
}

const power: Operator = (left, right) => asNumber(left) ** asNumber(right);

/** Those that need both operands. */
export const OPERATORS: Record<string, Operator> = {
  '==': equal,
  '!=': (left, right) => !equal(left, right),
  '<': (left, right) => compare(left, right) < 0,
  '>': (left, right) => compare(left, right) > 0,
  '<=': (left, right) => compare(left, right) <= 0,
  '>=': (left, right) => compare(left, right) >= 0,
  in: isIn,
  matches: ofTexts(matches),
  contains: ofTexts((text, part) => text.includes(part)),
  startsWith: ofTexts((text, part) => text.startsWith(part)),
  endsWith: ofTexts((text, part) => text.endsWith(part)),
  '..': range,
  '+': add,
  '-': subtract,
  '*': arithmetic((a, b) => a * b),
  '/': (left, right) => magnitude(left) / magnitude(right),
  '%': remainder,
  '**': power,
  '^': power,
};
