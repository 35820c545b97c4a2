import { ANNOTATIONS } from './annotations.js';
import type { SyncPhase } from './events/values.js';
import { textAt } from '../lib/json.js';
import { splitOptions } from './policy/options.js';
import type { KubeObject } from './resource.js';

export type DeletePolicy = 'BeforeHookCreation' | 'HookSucceeded' | 'HookFailed';

export interface Hook {
  phases: SyncPhase[];
  deletePolicies: DeletePolicy[];
}

/** What an object's annotations ask of a sync. Defaults are left out, which keeps a large index small. */
export interface Directives {
  wave?: number;
  options?: string[];
  compareOptions?: string[];
  /** A hook with no phases is never applied. */
  hook?: Hook;
  /** Hook types and delete policies that mean nothing to us, and a wave that is no integer. */
  unknown?: string[];
  keep?: true;
  ignoreHealth?: true;
}

const ARGO = 'argocd.argoproj.io/';
const PHASES: SyncPhase[] = ['PreSync', 'Sync', 'PostSync', 'SyncFail', 'PreDelete', 'PostDelete'];
const HELM_PHASES = new Map<string, SyncPhase>([
  ['pre-install', 'PreSync'],
  ['pre-upgrade', 'PreSync'],
  ['post-install', 'PostSync'],
  ['post-upgrade', 'PostSync'],
  ['pre-delete', 'PreDelete'],
  ['post-delete', 'PostDelete'],
]);
const POLICIES = new Map<string, DeletePolicy>([
  ['before-hook-creation', 'BeforeHookCreation'],
  ['hook-succeeded', 'HookSucceeded'],
  ['hook-failed', 'HookFailed'],
]);

type Annotations = (key: string) => string | undefined;

export function directivesOf(object: KubeObject): Directives {
  const annotation: Annotations = (key) => textAt(object.metadata.annotations, key);
  const unlessEmpty = (list: string[]): string[] | undefined => (list.length > 0 ? list : undefined);
  return {
    wave: (integerOf(annotation(`${ARGO}sync-wave`)) ?? integerOf(annotation('helm.sh/hook-weight'))) || undefined,
    options: unlessEmpty(splitOptions(annotation(`${ARGO}sync-options`))),
    compareOptions: unlessEmpty(splitOptions(annotation(`${ARGO}compare-options`))),
    hook: hookOf(annotation),
    unknown: unlessEmpty(unknownValues(annotation)),
    keep: annotation('helm.sh/resource-policy')?.trim().toLowerCase() === 'keep' || undefined,
    ignoreHealth: annotation(`${ARGO}ignore-healthcheck`) === 'true' || undefined,
  };
}

function integerOf(text: string | undefined): number | undefined {
  return text !== undefined && /^[+-]?\d{1,15}$/.test(text) ? Number(text) : undefined;
}

function hookOf(annotation: Annotations): Hook | undefined {
  const types = splitOptions(annotation(`${ARGO}hook`));
  const helmTypes = splitOptions(annotation('helm.sh/hook')).filter((type) => type !== 'crd-install');
  if (types.length === 0 && helmTypes.length === 0) return undefined;

  const own = PHASES.filter((phase) => types.includes(phase));
  const fromHelm = PHASES.filter((phase) => helmTypes.some((type) => HELM_PHASES.get(type) === phase));
  const named = splitOptions(annotation(`${ARGO}hook-delete-policy`));
  const namedForHelm = splitOptions(annotation('helm.sh/hook-delete-policy'));
  const policies = [...POLICIES]
    .filter(([helmName, policy]) => named.includes(policy) || namedForHelm.includes(helmName))
    .map(([, policy]) => policy);
  return {
    phases: own.length > 0 || types.includes('Skip') ? own : fromHelm,
    deletePolicies: policies.length > 0 ? policies : ['BeforeHookCreation'],
  };
}

function unknownValues(annotation: Annotations): string[] {
  const outside = (key: string, known: string[]): string[] =>
    splitOptions(annotation(ARGO + key))
      .filter((value) => !known.includes(value))
      .map((value) => `unknown ${key} "${value}"`);
  const wave = annotation(`${ARGO}sync-wave`);
  const dryRun = annotation(ANNOTATIONS.dryRun) ?? 'skip';
  return [
    ...(dryRun === 'skip' ? [] : [`${ANNOTATIONS.dryRun} can only be skip`]),
    ...outside('hook', [...PHASES, 'Skip']),
    ...outside('hook-delete-policy', [...POLICIES.values()]),
    ...(wave !== undefined && integerOf(wave) === undefined ? [`sync-wave "${wave}" is not an integer`] : []),
  ];
}
