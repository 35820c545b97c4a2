import { expandVariables } from '../../../domain/build-variables.js';
import { isObject, type Json, type JsonObject } from '../../../lib/json.js';
import type { Source } from '../../../domain/spec/source.js';
import { SourceError } from '../source-error.js';
import { setField, textsAt, valuesAt } from './kustomization.js';

type Overrides = NonNullable<Source['kustomize']>;
type Pairs = Record<string, string>;

/** Changes a kustomization as Argo CD's series of `kustomize edit` commands would. */
export function applyOverrides(kustomization: JsonObject, overrides: Overrides, variables: Pairs): void {
  const expand = (text: string): string => expandVariables(text, variables);
  for (const field of ['namePrefix', 'nameSuffix', 'namespace'] as const) {
    if (overrides[field]) setField(kustomization, field, overrides[field]);
  }
  const images = (overrides.images ?? []).map((text) => parseImage(expand(text), kustomization));
  replaceByName(kustomization, 'images', images);
  replaceByName(kustomization, 'replicas', (overrides.replicas ?? []).map(parseReplicas));
  addLabels(kustomization, mapValues(overrides.commonLabels, expand), overrides);
  const annotations = mapValues(overrides.commonAnnotations, overrides.commonAnnotationsEnvsubst ? expand : String);
  addPairs(kustomization, 'commonAnnotations', annotations, overrides.forceCommonAnnotations);
  append(kustomization, 'patches', (overrides.patches ?? []) as JsonObject[]);
  const listed = textsAt(kustomization, 'components');
  append(
    kustomization,
    'components',
    [...new Set(overrides.components)].filter((path) => !listed.includes(path)),
  );
}

function mapValues(pairs: Pairs | undefined, change: (value: string) => string): Pairs {
  return Object.fromEntries(Object.entries(pairs ?? {}).map(([key, value]) => [key, change(value)]));
}

function append(kustomization: JsonObject, field: string, items: Json[]): void {
  if (items.length > 0) setField(kustomization, field, [...valuesAt(kustomization, field), ...items]);
}

function replaceByName(kustomization: JsonObject, field: string, entries: JsonObject[]): void {
  if (entries.length === 0) return;
  const byName = new Map(
    [...valuesAt(kustomization, field), ...entries].map((each) => [textsAt(each, 'name')[0], each]),
  );
  const names = [...byName.keys()].sort();
  setField(
    kustomization,
    field,
    names.map((name) => byName.get(name) ?? null),
  );
}

/** `name:tag`, `name@digest` or `name=other[:tag][@digest]`. A `*` keeps what the kustomization has for that part. */
function parseImage(text: string, kustomization: JsonObject): JsonObject {
  const [, renamed, image = text] = /^([^=]*)=(.*)$/.exec(text) ?? [];
  const [, repository, newTag, digest] = /^([^@]*?)(?::([^:/@]*))?(?:@(.*))?$/.exec(image) ?? [];
  const name = renamed ?? repository;
  if (!name || !repository || (renamed === undefined && !newTag && !digest)) {
    throw new SourceError('kustomize.images: write an entry as name:tag, name@digest or name=other:tag');
  }
  const existing = valuesAt(kustomization, 'images').find((each) => textsAt(each, 'name')[0] === name);
  const parts = Object.entries({ newName: renamed && repository, newTag, digest }).map(
    ([part, value]) => [part, (value === '*' ? textsAt(existing, part)[0] : value) || undefined] as const,
  );
  return { name, ...Object.fromEntries(parts) };
}

function parseReplicas({ name, count }: { name: string; count: number | string }): JsonObject {
  if (!/^\d{1,9}$/.test(String(count))) throw new SourceError(`kustomize.replicas: the count of ${name} is no number`);
  return { name, count: Number(count) };
}

function addLabels(kustomization: JsonObject, pairs: Pairs, overrides: Overrides): void {
  const { labelWithoutSelector, labelIncludeTemplates = false, forceCommonLabels } = overrides;
  if (Object.keys(pairs).length === 0) return;
  if (!labelWithoutSelector) return addPairs(kustomization, 'commonLabels', pairs, forceCommonLabels);
  const alike = valuesAt(kustomization, 'labels')
    .filter(isObject)
    .find((entry) => !entry.includeSelectors && Boolean(entry.includeTemplates) === labelIncludeTemplates);
  if (alike) addPairs(alike, 'pairs', pairs, forceCommonLabels);
  else append(kustomization, 'labels', [{ pairs, includeTemplates: labelIncludeTemplates }]);
}

function addPairs(holder: JsonObject, field: string, pairs: Pairs, force?: boolean): void {
  if (Object.keys(pairs).length === 0) return;
  const existing = valuesAt(holder, field).find(isObject) ?? {};
  const taken = Object.keys(pairs).find((key) => Object.hasOwn(existing, key));
  if (taken !== undefined && !force) {
    const option = field === 'commonAnnotations' ? 'forceCommonAnnotations' : 'forceCommonLabels';
    throw new SourceError(`the kustomization already sets ${taken}; set kustomize.${option} to replace it`);
  }
  setField(holder, field, { ...existing, ...pairs });
}
