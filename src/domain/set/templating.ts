import { isObject, type Json, type JsonObject, textAt, valueAt } from '../../lib/json.js';
import type { Parameters } from './records.js';

/** A generator or a template that cannot do its work. The message goes on record, so it holds no credential. */
export class GenerationError extends Error {
  override readonly name = 'GenerationError';
}

/** The language of a set's templates. Both calls throw `GenerationError`. */
export interface Templating {
  /** Go templates take nested parameters. The other form takes texts, under names such as `path.basename`. */
  isGo: boolean;
  /** `strict` makes a missing parameter an error in a Go template, whatever the set's options say. */
  render(text: string, parameters: Parameters, strict?: boolean): string;
  parseYaml(text: string, name: string): Json;
}

/** A name that no parameter has stays as it is written, for the next generator or for Helm. */
export function renderFlat(text: string, parameters: Parameters): string {
  let [rendered, at] = ['', 0];
  for (;;) {
    const start = text.indexOf('{{', at);
    const end = start < 0 ? -1 : text.indexOf('}}', start + 2);
    if (end < 0) return rendered + text.slice(at);
    rendered +=
      text.slice(at, start) + (textAt(parameters, text.slice(start + 2, end).trim()) ?? text.slice(start, end + 2));
    at = end + 2;
  }
}

/** Renders every text and every key. An error names the field. */
export function renderFields(value: Json, path: string, render: (text: string) => string): Json {
  const text = (written: string): string => (written.includes('{{') ? within(path, () => render(written)) : written);
  if (typeof value === 'string') return text(value);
  if (Array.isArray(value)) return value.map((item, index) => renderFields(item, `${path}[${index}]`, render));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [text(key), renderFields(member ?? null, `${path}.${key}`, render)]),
  );
}

export function within<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw placed(place, error);
  }
}

export function placed(place: string, error: unknown): unknown {
  return error instanceof GenerationError ? new GenerationError(`${place}: ${error.message}`) : error;
}

/** Maps are merged at every depth. Of any other two values, `choose` takes one. */
export function mergeDeeply(
  base: JsonObject,
  other: JsonObject,
  choose: (base: Json | undefined, other: Json, key: string) => Json | undefined = (_, value) => value,
): JsonObject {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(other)) {
    const known = valueAt(base, key);
    if (value === undefined) continue;
    merged.set(key, isObject(known) && isObject(value) ? mergeDeeply(known, value, choose) : choose(known, value, key));
  }
  return Object.fromEntries(merged);
}

/** Every value as a text, under its path with dots, list indexes included. */
export function flatten(object: JsonObject): Record<string, string> {
  const leaves = (value: Json | undefined, path: string): [string, string][] =>
    typeof value === 'object' && value !== null
      ? Object.entries(value).flatMap(([key, member]) => leaves(member, path ? `${path}.${key}` : key))
      : [[path, String(value ?? '<nil>')]];
  return Object.fromEntries(leaves(object, ''));
}
