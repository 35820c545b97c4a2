import unidecode from 'unidecode';
import { z } from 'zod';
import { isObject, type JsonObject } from '../../../lib/json.js';
import { readStrictly } from '../../policy/read-fields.js';
import type { Parameters } from '../records.js';
import { GenerationError, type Templating, within } from '../templating.js';
import type { GeneratorClients } from './clients.js';

export interface GeneratorContext {
  clients: GeneratorClients;
  templating: Templating;
}

export type Generator = (fields: JsonObject, context: GeneratorContext) => Parameters[] | Promise<Parameters[]>;

export const AnyMap = z.custom<JsonObject>(isObject, 'must be a map');

export const COMMON_FIELDS = {
  template: AnyMap.optional(),
  values: z.record(z.string(), z.string()).optional(),
  requeueAfterSeconds: z.int().optional(),
};

/** A misspelt field could be a filter, so an unknown one is an error. */
export function read<T>(schema: z.ZodType<T>, fields: unknown, name: string): T {
  const reading = readStrictly(schema, fields, name);
  if ('problems' in reading) throw new GenerationError(reading.problems.join('; '));
  return reading.value;
}

/** Each value sees the generator's parameters and no other value, so that they cannot blow one another up. */
export function withValues(
  parameters: Parameters,
  values: Record<string, string> = {},
  templating: Pick<Templating, 'isGo' | 'render'>,
): Parameters {
  const rendered = Object.entries(values).map(([key, text]): [string, string] => [
    key,
    within(`values.${key}`, () => templating.render(text, parameters)),
  ]);
  if (rendered.length === 0) return parameters;
  return templating.isGo
    ? { ...parameters, values: Object.fromEntries(rendered) }
    : { ...parameters, ...Object.fromEntries(rendered.map(([key, text]) => [`values.${key}`, text])) };
}

/** Fit for the name of a Kubernetes object. */
export function normalized(name: string): string {
  const allowed = name.toLowerCase().replace(/[^-a-z0-9.]/gu, '-');
  return allowed.slice(0, 253).replace(/^[-.]+|[-.]+$/g, '');
}

/** As Argo CD makes it of a branch. It ends up in Applications' names, which must not change when we take over. */
export function slug(text: string, length = 50, atWord = true): string {
  const spelt = text.trim().replaceAll('&', 'and').replaceAll('@', 'at').replace(/["'’]/g, '');
  const words = unidecode(spelt)
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean)
    .join('-');
  if (length <= 0 || words.length <= length) return words;
  const boundary = atWord ? words.lastIndexOf('-', length) : -1;
  return words.slice(0, boundary < 0 ? length : boundary).replace(/-$/, '');
}
