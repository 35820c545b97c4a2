import { FAILSAFE_SCHEMA, type Schema, Type } from 'js-yaml';

const STANDARD = 'tag:yaml.org,2002:';
const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(?:n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const FRACTION = /^\.\d+(?:_\d+)*(?:e[-+]?\d+(?:_\d+)*)?$/i;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const BASE64 = /^[A-Za-z\d+/\s]*(?:=\s*){0,2}$/;
const LONGEST_NUMBER = 400;

/** What a plain `<<` is read as, followed by a number that keeps the merges of one mapping apart and in order. */
export const MERGE_MARK = '\0<<';
let merges = 0;

function digitsOf(text: string | null): string {
  return text !== null && text.length <= LONGEST_NUMBER && /^[-+\d]/.test(text) ? text.replaceAll('_', '') : '';
}

function readInteger(text: string | null): number | bigint | undefined {
  const [, sign, digits] =
    INTEGER.exec(digitsOf(text).replace(/^0b([-+])/, (_all, after: string) => `${after}0b`)) ?? [];
  if (digits === undefined) return undefined;
  const magnitude = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const value = sign === '-' ? -magnitude : magnitude;
  if (value < -(2n ** 63n) || value >= 2n ** (sign ? 63n : 64n)) return undefined;
  return value >= 2n ** 63n || Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function readFloat(text: string | null): number | undefined {
  if (text === null) return undefined;
  if (NOT_FINITE.test(text)) return NaN;
  const digits = FRACTION.test(text) ? text.replaceAll('_', '') : digitsOf(text);
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) + 0 : undefined;
}

function readBoolean(text: string | null): boolean | undefined {
  if (TRUE.test(text ?? '')) return true;
  return FALSE.test(text ?? '') ? false : undefined;
}

function scalar(name: string, read: (text: string | null) => unknown): Type {
  return new Type(STANDARD + name, {
    kind: 'scalar',
    resolve: (text: string | null) => read(text) !== undefined,
    construct: read,
  });
}

/**
 * Scalars as kubectl reads them, which is YAML 1.1 without dates and base 60: `0440` is 288 and `no` is false.
 * An unknown tag is passed over. What JSON cannot hold, such as `.inf`, is read as NaN for the caller to refuse.
 */
export const KUBECTL_SCHEMA: Schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar('null', (text) => (NULL.test(text ?? '') ? null : undefined)),
    scalar('bool', readBoolean),
    scalar('int', readInteger),
    scalar('float', readFloat),
    // Not the library's own merge, which lets an earlier key win where kubectl lets the merge win.
    scalar('deferred-merge', (text) => (text === '<<' ? `${MERGE_MARK}${merges++}` : undefined)),
  ],
  explicit: [
    scalar('merge', () => `${MERGE_MARK}${merges++}`),
    scalar('binary', (text) => (BASE64.test(text ?? '') ? Buffer.from(text ?? '', 'base64').toString() : undefined)),
    new Type('', { kind: 'scalar', multi: true, construct: (text: string | null) => text ?? '' }),
    new Type('', { kind: 'sequence', multi: true }),
    new Type('', { kind: 'mapping', multi: true }),
  ],
});
