import type { Failure } from '../../../domain/events/values.js';
import { isObject, type Json, valueAt } from '../../../lib/json.js';
import type { KubeObject } from '../../../domain/resource.js';
import { entriesOf, invalid, mustBeString } from './manifest.js';

export const TOO_LARGE_NOTE = 'too large for the last-applied annotation, so applied server-side';

const OPT_OUT = 'annotate the resource with argocd.argoproj.io/sync-options: ServerSideApply=false';
const WAYS_OUT: [RegExp, string][] = [
  [/duplicate entries for key/, `server-side apply cannot take this: remove the repeat, or ${OPT_OUT}`],
  [
    /field not declared in schema/,
    `server-side apply cannot take this: remove the field, or ${OPT_OUT},Validate=false`,
  ],
  [/omits key field/, `server-side apply cannot take this: set that field, or ${OPT_OUT}`],
];
const BAD_QUANTITY = /quantities must match|unable to parse (quantity's suffix|numeric part of quantity)/;
const QUANTITY = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?\s*$/;
const QUANTITY_PATH =
  /\.(limits|requests|hard|capacity|overhead|default|defaultRequest|min|max)\.[^[]+$|\.(sizeLimit|averageValue)$/;
const NOT_A_STRING = /cannot unmarshal (number|bool|object|array) into Go struct field \S+ of type string/;

/** Adds what the server leaves out: the place of a value that it could not decode, and the way around a limit of server-side apply. */
export function explain(failure: Failure, manifest: KubeObject): Failure {
  if (failure.reason !== 'Invalid' || failure.message.includes(TOO_LARGE_NOTE)) return failure;
  const [, wayOut] = WAYS_OUT.find(([pattern]) => pattern.test(failure.message)) ?? [];
  if (wayOut) return { ...failure, message: `${failure.message}; ${wayOut}` };
  const [badQuantity] = BAD_QUANTITY.test(failure.message) ? badQuantitiesIn(manifest, '') : [];
  if (badQuantity) return { ...invalid(badQuantity, 'not a quantity such as 500m, 128Mi or 1G'), code: failure.code };
  if (!failure.field || !NOT_A_STRING.test(failure.message)) return failure;
  // Go's path has no indexes or map keys, and does have the names of embedded structs.
  const fields = failure.field.split('.').filter((name) => !/^[A-Z]/.test(name));
  const [found] = nonStringsAt(manifest, fields, '');
  return found ? { ...invalid(found.path, mustBeString(found.value)), code: failure.code } : failure;
}

function nonStringsAt(value: Json | undefined, fields: string[], path: string): { path: string; value: Json }[] {
  if (value === undefined || value === null || typeof value === 'string') return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => nonStringsAt(item, fields, `${path}[${index}]`));
  const [field, ...rest] = fields;
  if (field !== undefined) return nonStringsAt(valueAt(value, field), rest, path ? `${path}.${field}` : field);
  if (!isObject(value) || path.endsWith(']')) return [{ path, value }];
  return entriesOf(value)
    .filter(([, item]) => typeof (item ?? '') !== 'string')
    .map(([key, item]) => ({ path: `${path}[${key}]`, value: item }));
}

function badQuantitiesIn(value: Json, path: string): string[] {
  if (typeof value === 'string') return QUANTITY_PATH.test(path) && !QUANTITY.test(value) ? [path] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => badQuantitiesIn(item, `${path}[${index}]`));
  return entriesOf(value).flatMap(([key, item]) => badQuantitiesIn(item, path ? `${path}.${key}` : key));
}
