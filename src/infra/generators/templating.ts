import { dump } from 'js-yaml';
import { normalized, slug } from '../../domain/set/generators/common.js';
import type { Parameters } from '../../domain/set/records.js';
import type { SetSpec } from '../../domain/set/spec.js';
import { GenerationError, renderFlat, type Templating } from '../../domain/set/templating.js';
import {
  fixed,
  fromJson,
  type Functions,
  GoTemplates,
  type MissingKey,
  StepBudget,
  TemplateError,
  toJson,
  type Value,
  variadic,
} from '../../lib/go-template/index.js';
import type { Json } from '../../lib/json.js';
import { parseYaml } from '../sources/manifest-reader.js';
import { SourceError } from '../sources/source-error.js';

/** For all the templates of one generation, which is some seconds of work at the most. */
const MOST_STEPS = 20_000_000;
const STRING_MAPS = ['labels', 'annotations', 'values'];

function parseOne(text: string, name: string): Json {
  try {
    return parseYaml(text, name)[0] ?? null;
  } catch (error) {
    throw error instanceof SourceError ? new GenerationError(error.message) : error;
  }
}

function fromYaml(text: string, empty: Json): Value {
  const value = parseOne(text, 'the text') ?? empty;
  if (typeof value !== 'object' || Array.isArray(value) !== Array.isArray(empty))
    throw new TemplateError(`the text is not a ${Array.isArray(empty) ? 'list' : 'map'}`);
  return fromJson(value);
}

/** What Argo CD adds to Sprig. */
const FUNCTIONS: Functions = {
  normalize: fixed(['string'], normalized),
  slugify: variadic([], 'any', (args) => {
    const [name, length = 50n, atWord = true] = [args.at(-1), ...args.slice(0, -1)];
    if (typeof name !== 'string' || typeof length !== 'bigint' || typeof atWord !== 'boolean')
      throw new TemplateError('it takes a length, true or false, and a text');
    return slug(normalized(name), Number(length), atWord);
  }),
  toYaml: fixed(['any'], (value) =>
    dump(toJson(value), { noArrayIndent: true, lineWidth: -1, quotingType: '"', noRefs: true }).replace(/\n$/, ''),
  ),
  fromYaml: fixed(['string'], (text) => fromYaml(text, {})),
  fromYamlArray: fixed(['string'], (text) => fromYaml(text, [])),
};

/** The templating of one generation of one set. */
export function templatingOf({ goTemplate, goTemplateOptions = [] }: SetSpec): Templating {
  if (!goTemplate) return { isGo: false, render: renderFlat, parseYaml: parseOne };
  const templates = new GoTemplates(FUNCTIONS);
  const budget = new StepBudget(MOST_STEPS);
  const option = goTemplateOptions.at(-1)?.replace('missingkey=', '').replace('invalid', 'default') as
    MissingKey | undefined;
  const converted = new WeakMap<Parameters, Value>();
  return {
    isGo: true,
    parseYaml: parseOne,
    render(text, parameters, strict) {
      const data = converted.get(parameters) ?? fromJson(parameters, (key) => STRING_MAPS.includes(key));
      converted.set(parameters, data);
      try {
        return templates.render(text, data, { missingKey: strict ? 'error' : option, budget });
      } catch (error) {
        throw error instanceof TemplateError ? new GenerationError(error.message) : error;
      }
    },
  };
}
