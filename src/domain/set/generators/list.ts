import { z } from 'zod';
import { isObject } from '../../../lib/json.js';
import { flatten, GenerationError } from '../templating.js';
import { AnyMap, COMMON_FIELDS, type Generator, read } from './common.js';

const Fields = z.object({
  elements: z.array(AnyMap).optional(),
  elementsYaml: z.string().optional(),
  template: COMMON_FIELDS.template,
});

export const list: Generator = (fields, { templating }) => {
  const { elements = [], elementsYaml } = read(Fields, fields, 'list');
  const parsed = (elementsYaml && templating.parseYaml(elementsYaml, 'list.elementsYaml')) || [];
  if (!Array.isArray(parsed) || !parsed.every(isObject))
    throw new GenerationError('list.elementsYaml must hold a list of maps');
  return [...elements, ...parsed].map((element) => (templating.isGo ? element : flatten(element)));
};
