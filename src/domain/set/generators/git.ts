import { z } from 'zod';
import { isObject, type JsonObject } from '../../../lib/json.js';
import type { Parameters } from '../records.js';
import { flatten, GenerationError, within } from '../templating.js';
import { COMMON_FIELDS, type Generator, normalized, read, withValues } from './common.js';

const Patterns = z.array(z.object({ path: z.string(), exclude: z.boolean().optional() })).optional();

const Fields = z.object({
  repoURL: z.string(),
  revision: z.string().optional(),
  directories: Patterns,
  files: Patterns,
  pathParamPrefix: z.string().optional(),
  ...COMMON_FIELDS,
});

export const git: Generator = async (fields, { clients, templating }) => {
  const { repoURL, revision = '', directories, files, pathParamPrefix = '', values } = read(Fields, fields, 'git');
  const { isGo } = templating;
  if (directories?.length) {
    const paths = await clients.directories({ repoURL, revision, patterns: directories });
    return paths.map((path) =>
      withValues(pathParameters(path.split('/'), {}, pathParamPrefix, isGo), values, templating),
    );
  }
  if (!files?.length) throw new GenerationError('git needs directories or files');

  return (await clients.files({ repoURL, revision, patterns: files })).flatMap(({ path, content }) => {
    const objects = Array.isArray(content) ? content : [content ?? {}];
    if (!objects.every(isObject)) throw new GenerationError(`${path} must hold a map, or a list of maps`);
    const segments = path.split('/');
    const filename = segments.pop() ?? '';
    const names = { filename, filenameNormalized: normalized(filename) };
    const place = pathParameters(segments.length > 0 ? segments : ['.'], names, pathParamPrefix, isGo);
    return objects.map((object) =>
      within(path, () => withValues({ ...(isGo ? object : flatten(object)), ...place }, values, templating)),
    );
  });
};

function pathParameters(segments: string[], more: JsonObject, prefix: string, isGo: boolean): Parameters {
  const [path, basename = ''] = [segments.join('/'), segments.at(-1)];
  const names = { basename, basenameNormalized: normalized(basename), ...more };
  if (isGo) {
    const nested = { path: { path, segments, ...names } };
    return prefix ? { [prefix]: nested } : nested;
  }
  const key = prefix ? `${prefix}.path` : 'path';
  return {
    [key]: path,
    ...flatten({ [key]: names }),
    ...Object.fromEntries(segments.map((segment, index) => [`${key}[${index}]`, segment])),
  };
}
