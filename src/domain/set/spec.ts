import { z } from 'zod';
import { isObject, type Json, type JsonObject, listAt, textAt, valueAt } from '../../lib/json.js';
import { type SetSettings, SyncPolicy } from '../events/sets.js';
import { readFields } from '../policy/read-fields.js';
import { normalizeRepositoryUrl } from '../repository-url.js';
import type { ApplicationDocument } from '../spec/application.js';

export const SET_ANNOTATIONS = {
  refresh: 'argocd.argoproj.io/application-set-refresh',
  deletionThreshold: 'synclog.dev/deletion-threshold',
} as const;

export const MAX_APPLICATIONS = 5_000;

const texts = z.array(z.string()).optional();
const anyMap = z.custom<JsonObject>(isObject, 'must be a map');

const Step = z.object({
  matchExpressions: z.array(z.object({ key: z.string(), operator: z.enum(['In', 'NotIn']), values: texts })).optional(),
  maxUpdate: z
    .custom<number | string>((value) => /^\d+%?$/.test(String(value)), 'must be a number or a percentage')
    .optional(),
});
export type Step = z.infer<typeof Step>;

export const Strategy = z.object({
  type: z.enum(['', 'AllAtOnce', 'RollingSync']).optional(),
  rollingSync: z.object({ steps: z.array(Step).optional() }).optional(),
  deletionOrder: z
    .custom<string>((value) => /^(|allatonce|reverse)$/i.test(String(value)), 'must be AllAtOnce or Reverse')
    .optional(),
});

const SetSpec = z.object({
  generators: z.array(anyMap),
  template: anyMap,
  templatePatch: z.string().optional(),
  goTemplate: z.boolean().optional(),
  goTemplateOptions: z
    .array(z.enum(['missingkey=default', 'missingkey=invalid', 'missingkey=zero', 'missingkey=error']))
    .optional(),
  applyNestedSelectors: z.boolean().optional(),
  syncPolicy: z
    .object({ preserveResourcesOnDeletion: z.boolean().optional(), applicationsSync: SyncPolicy.optional() })
    .optional(),
  preservedFields: z.object({ annotations: texts, labels: texts }).optional(),
  ignoreApplicationDifferences: z
    .array(z.object({ name: z.string().optional(), jsonPointers: texts, jqPathExpressions: texts }))
    .optional(),
  strategy: Strategy.optional(),
});
export type SetSpec = z.infer<typeof SetSpec>;

/** A valid set, with the settings that bear on it folded in. */
export interface SetSetup {
  spec: SetSpec;
  settings: SetSettings;
  mayUpdate: boolean;
  mayDelete: boolean;
  /** Empty unless the strategy is `RollingSync`. */
  steps: Step[];
  deletesInReverse: boolean;
  deletionThreshold: SetSettings['deletionThreshold'];
}

/** An unknown field is a problem and not a warning: a misspelt `preserveResourcesOnDeletion` would delete resources. */
export function readSetSetup(
  { metadata, spec: raw }: ApplicationDocument,
  settings: SetSettings,
): SetSetup | { problems: string[] } {
  if (settings.problems.length > 0) return { problems: settings.problems };
  const fields = readFields(SetSpec, raw, 'spec');
  if ('problems' in fields) return fields;
  const spec = fields.value;
  const problems = fields.unknownFields.map((field) => `${field} is not a known field`);

  const isRolling = settings.progressiveSyncs && spec.strategy?.type === 'RollingSync';
  const steps = (isRolling && spec.strategy?.rollingSync?.steps) || [];
  if (isRolling && steps.length === 0) problems.push('No steps defined for rollout');

  const written = metadata.annotations?.[SET_ANNOTATIONS.deletionThreshold];
  const percent = written === undefined ? settings.deletionThreshold.percent : parsePercent(written);
  if (percent === null) problems.push(`${SET_ANNOTATIONS.deletionThreshold} must be a percentage from 0 to 100`);
  if (percent === null || problems.length > 0) return { problems };

  const policy = (settings.allowsPolicyOverride && spec.syncPolicy?.applicationsSync) || settings.policy;
  return {
    spec,
    settings,
    steps,
    mayUpdate: policy === 'sync' || policy === 'create-update',
    mayDelete: policy === 'sync' || policy === 'create-delete',
    deletesInReverse: isRolling && spec.strategy?.deletionOrder?.toLowerCase() === 'reverse',
    deletionThreshold: { percent, count: settings.deletionThreshold.count },
  };
}

export function parsePercent(text: string): number | null {
  const digits = /^\s*(\d{1,3})%?\s*$/.exec(text)?.[1];
  return digits !== undefined && Number(digits) <= 100 ? Number(digits) : null;
}

/** The generators that are neither a matrix nor a merge, at any depth, each with its type. */
export function leafGenerators(generators: Json[]): { type: string; fields: JsonObject }[] {
  return generators.filter(isObject).flatMap((generator) =>
    Object.entries(generator).flatMap(([type, fields]) => {
      if (type === 'selector' || !isObject(fields)) return [];
      const isCombining = type === 'matrix' || type === 'merge';
      return isCombining ? leafGenerators(listAt(fields, 'generators')) : [{ type, fields }];
    }),
  );
}

export function usesClusters(spec: Json): boolean {
  return leafGenerators(listAt(spec, 'generators')).some(({ type }) => type.startsWith('cluster'));
}

/** How often the generators are asked again; null if nothing but a watch tells of their changes. */
export function requeueSeconds({ spec, settings }: SetSetup): number | null {
  const usual = new Map([
    ['git', settings.requeueSeconds],
    ['clusterDecisionResource', settings.requeueSeconds],
    ['plugin', 1800],
    ['pullRequest', 1800],
    ['scmProvider', 1800],
  ]);
  const intervals = leafGenerators(spec.generators)
    .map(({ type, fields }) =>
      usual.has(type) ? Number(valueAt(fields, 'requeueAfterSeconds') ?? usual.get(type)) : 0,
    )
    .filter((seconds) => seconds > 0);
  const YEAR = 365 * 86_400;
  return intervals.length > 0 ? Math.min(...intervals, YEAR) : null;
}

/** The first step whose expressions all hold, from 1; 0 if there is none. */
export function stepOf(steps: Step[], labels: Json | undefined): number {
  const selects = ({ matchExpressions = [] }: Step): boolean =>
    matchExpressions.every(
      ({ key, operator, values = [] }) =>
        values.some((value) => value === valueAt(labels, key)) === (operator === 'In'),
    );
  return steps.findIndex(selects) + 1;
}

/** As the template has it, so it may be a template itself. */
export function projectOfSet(spec: unknown): string {
  return textAt(spec, 'template', 'spec', 'project') || 'default';
}

/** With another revision for each Git generator that reads the repository of the first. Null if there is none. */
export function atRevision(spec: SetSpec, revision: string): SetSpec | null {
  const copy = structuredClone(spec);
  const readers = leafGenerators(copy.generators).filter(({ type }) => type === 'git');
  const repositoryOf = (fields?: JsonObject): string => normalizeRepositoryUrl(textAt(fields, 'repoURL') ?? '');
  for (const { fields } of readers)
    if (repositoryOf(fields) === repositoryOf(readers[0]?.fields)) fields.revision = revision;
  return readers.length > 0 ? copy : null;
}
