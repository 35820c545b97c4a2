import { z } from 'zod';
import { canonicalJson, isObject, type Json, type JsonObject, valueAt } from '../../../lib/json.js';
import { clip } from '../../../lib/text.js';
import type { Parameters } from '../records.js';
import { MAX_APPLICATIONS } from '../spec.js';
import { flatten, GenerationError, mergeDeeply, placed, renderFields, type Templating, within } from '../templating.js';
import { clusterDecisionResource, clusters } from './clusters.js';
import { AnyMap, COMMON_FIELDS, type Generator, type GeneratorContext, read } from './common.js';
import { git } from './git.js';
import { list } from './list.js';
import { matchesSelector, Selector } from './selector.js';
import { plugin, pullRequest, scmProvider } from './services.js';

export interface Answer {
  type: string;
  /** The generator's own template. */
  template: Json | undefined;
  parameters: Parameters[];
}

/** Selectors may keep few of many, so there is room for more rows than Applications. */
const MAX_ROWS = 10 * MAX_APPLICATIONS;

const Matrix = z.object({
  generators: z.array(AnyMap).refine(({ length }) => length === 2, 'must hold two generators'),
  template: COMMON_FIELDS.template,
});
const Merge = z.object({
  generators: z.array(AnyMap).refine(({ length }) => length >= 2, 'must hold two generators or more'),
  mergeKeys: z.array(z.string()).refine(({ length }) => length > 0, 'must hold a key'),
  template: COMMON_FIELDS.template,
});

const GENERATORS = new Map<string, Generator>(
  Object.entries({ list, clusters, git, clusterDecisionResource, plugin, pullRequest, scmProvider, matrix, merge }),
);

/** What each of a set's generators answers. If one fails, there is no answer at all. */
export async function askGenerators(generators: JsonObject[], context: GeneratorContext): Promise<Answer[]> {
  const answers: Answer[] = [];
  let count = 0;
  for (const [index, generator] of generators.entries()) {
    // Argo CD runs every generator that one entry holds, each with the entry's selector.
    const { selector, ...types } = generator;
    const parts = Object.entries(types).filter(([, fields]) => fields !== null);
    for (const part of parts.length > 0 ? parts.map(([type, fields]) => ({ selector, [type]: fields })) : [{}]) {
      const answer = await ask(part, `generators[${index}]`, context);
      answers.push(answer);
      count += answer.parameters.length;
    }
    if (count > MAX_APPLICATIONS) {
      throw new GenerationError(
        `The generators give ${count} Applications, and the limit for a set is ${MAX_APPLICATIONS}`,
      );
    }
  }
  return answers;
}

async function ask(entry: JsonObject, place: string, context: GeneratorContext, outer?: Parameters): Promise<Answer> {
  try {
    const { selector: written, ...types } = entry;
    const [[type, fields] = ['', null], another] = Object.entries(types).filter(([, value]) => value !== null);
    const generator = GENERATORS.get(type);
    if (!generator || another) throw new GenerationError(`it needs one of ${[...GENERATORS.keys()].join(', ')}`);
    const own = read(AnyMap, fields, type);
    const selector = read(Selector.optional(), written, 'selector');
    const rows = await generator(outer ? interpolated(type, own, outer, context.templating) : own, context);
    assertFew(rows.length);
    const parameters = selector ? rows.filter((row) => matchesSelector(selector, flatten(row))) : rows;
    return { type, template: own.template, parameters };
  } catch (error) {
    throw placed(place, error);
  }
}

function assertFew(rows: number): void {
  if (rows > MAX_ROWS) {
    throw new GenerationError(
      `it gives more than ${MAX_ROWS} rows, and the limit for a set is ${MAX_APPLICATIONS} Applications`,
    );
  }
}

/** The second generator of a matrix, filled in from a row of the first. A value that needs its own parameters is left for later. */
function interpolated(type: string, fields: JsonObject, outer: Parameters, templating: Templating): JsonObject {
  const { values, template, generators, ...rest } = fields;
  const early = (text: string): string => {
    try {
      return templating.render(text, outer, true);
    } catch (error) {
      if (error instanceof GenerationError) return text;
      throw error;
    }
  };
  const filled = renderFields(rest, type, (text) => templating.render(text, outer)) as JsonObject;
  const nested = (entry: Json): Json => {
    if (!isObject(entry)) return entry;
    const parts = Object.entries(entry).map(([name, part]) => [
      name,
      isObject(part) ? interpolated(name, part, outer, templating) : part,
    ]);
    return Object.fromEntries(parts) as JsonObject;
  };
  if (generators !== undefined) filled.generators = Array.isArray(generators) ? generators.map(nested) : generators;
  return isObject(values) ? { values: renderFields(values, `${type}.values`, early), ...filled } : filled;
}

async function matrix(fields: JsonObject, context: GeneratorContext): Promise<Parameters[]> {
  const [first = {}, second = {}] = read(Matrix, fields, 'matrix').generators;
  const rows: Parameters[] = [];
  for (const outer of (await ask(first, 'matrix.generators[0]', context)).parameters) {
    const { parameters } = await ask(second, 'matrix.generators[1]', context, outer);
    assertFew(rows.length + parameters.length);
    for (const inner of parameters) {
      rows.push(context.templating.isGo ? mergeDeeply(inner, outer) : mergeDeeply(inner, outer, refuseOther));
    }
  }
  return rows;
}

function refuseOther(known: Json | undefined, value: Json, key: string): Json {
  if (known === undefined || known === value) return value;
  throw new GenerationError(`both generators of the matrix give ${key}, with different values; see pathParamPrefix`);
}

async function merge(fields: JsonObject, context: GeneratorContext): Promise<Parameters[]> {
  const { generators, mergeKeys } = read(Merge, fields, 'merge');
  let merged: Map<string, Parameters> | undefined;
  for (const [index, generator] of generators.entries()) {
    const place = `merge.generators[${index}]`;
    const { parameters } = await ask(generator, place, context);
    const rows = within(place, () => byMergeKeys(parameters, mergeKeys));
    if (!merged) merged = rows;
    else for (const [key, base] of merged) merged.set(key, mergeDeeply(base, rows.get(key) ?? {}));
  }
  return [...(merged?.values() ?? [])];
}

function byMergeKeys(rows: Parameters[], mergeKeys: string[]): Map<string, Parameters> {
  const keyed = new Map<string, Parameters>();
  for (const row of rows) {
    const values = mergeKeys.map((key) => [key, valueAt(row, key) ?? valueAt(row, ...key.split('.')) ?? null]);
    const key = canonicalJson(Object.fromEntries(values));
    if (keyed.has(key)) throw new GenerationError(`two rows have the same mergeKeys: ${clip(key, 200)}`);
    keyed.set(key, row);
  }
  return keyed;
}
