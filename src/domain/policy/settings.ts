import type { GroupKind, ResourceRef } from '../resource.js';
import type { IgnoreRule } from '../spec/application.js';
import { matchesGlob } from './glob.js';
import type { GlobalProject, IgnoredFields, KindFilter, KnownTypeField } from './settings-schemas.js';

export { parseSettings } from './parse-settings.js';

export interface Customization {
  /** `group/Kind`, or `Kind` in the core group. It may be a glob. */
  target: string;
  healthScript?: string;
  openLibs?: boolean;
  ignoreDifferences?: IgnoredFields;
  knownTypeFields?: KnownTypeField[];
}

/** What we use of `argocd-cm`. The values of other keys are never copied here: they may hold secrets. */
export interface Settings {
  tracking: { method: 'annotation' | 'label' | 'annotation+label'; labelKey: string; installationId?: string };
  kustomize: { buildOptions: string; versions: Record<string, { path?: string; buildOptions?: string }> };
  /** Left out if every tool is enabled. */
  disabledTools?: string[];
  /** In lower case. Left out, both http and https. */
  valuesFileSchemes?: string[];
  /** 0 turns polling off. */
  pollIntervalMs?: number;
  /** How often sources are rendered afresh. Left out, never. */
  hardRefreshIntervalMs?: number;
  impersonation: { enabled: boolean; enforced: boolean };
  inClusterEnabled: boolean;
  exclusions: KindFilter[];
  inclusions: KindFilter[];
  customizations: Customization[];
  globalProjects: GlobalProject[];
  compareOptions: { ignoreAggregatedRoles: boolean };
  /** A sentence for each fault, which begins with the name of the key. The other members cannot be trusted then. */
  problems: string[];
  /** Keys that would affect syncing and that we do not support, and keys that we do not know. */
  unsupportedKeys: string[];
}

export type IgnoreRules = Required<IgnoredFields>;

export interface HealthScript {
  source: string;
  openLibs: boolean;
}

const ALWAYS_EXCLUDED: KindFilter[] = [
  { apiGroups: ['events.k8s.io', 'metrics.k8s.io'] },
  { apiGroups: [''], kinds: ['Event'] },
  { apiGroups: ['coordination.k8s.io'], kinds: ['Lease'] },
];

const AGGREGATED_RULES: IgnoreRule = {
  group: 'rbac.authorization.k8s.io',
  kind: 'ClusterRole',
  jqPathExpressions: ['select(.aggregationRule != null) | .rules'],
};

export function isExcluded(settings: Settings, { group, kind }: GroupKind, server: string): boolean {
  const onCluster = ({ clusters }: KindFilter): boolean => emptyOr(clusters, (one) => matchesGlob(one, server));
  const matches = (filter: KindFilter): boolean =>
    emptyOr(filter.kinds, (one) => one === '*' || one === kind) &&
    emptyOr(filter.apiGroups, (one) => matchesGlob(one, group)) &&
    onCluster(filter);
  if (ALWAYS_EXCLUDED.some(matches) || settings.exclusions.some(matches)) return true;
  return settings.inclusions.some(onCluster) && !settings.inclusions.some(matches);
}

/** The application's rules and the global ones that select this object, as one. Null when they ignore nothing. */
export function ignoreRulesFor(
  settings: Settings,
  applicationRules: IgnoreRule[],
  ref: ResourceRef,
): IgnoreRules | null {
  const rules = [...applicationRules, ...globalIgnoreRules(settings)].filter((rule) => selects(rule, ref));
  if (rules.length === 0) return null;
  const gather = (field: keyof IgnoreRules): string[] => [...new Set(rules.flatMap((rule) => rule[field] ?? []))];
  const merged = {
    jsonPointers: gather('jsonPointers'),
    jqPathExpressions: gather('jqPathExpressions'),
    managedFieldsManagers: gather('managedFieldsManagers'),
  };
  return Object.values(merged).some((list) => list.length > 0) ? merged : null;
}

/** The script for exactly this kind, else that of the longest wildcard that matches. */
export function healthScriptFor(
  settings: Pick<Settings, 'customizations'>,
  { group, kind }: GroupKind,
): HealthScript | null {
  const name = group ? `${group}/${kind}` : kind;
  const candidates = settings.customizations.filter((one) => one.healthScript && matchesGlob(one.target, name));
  const best =
    candidates.find(({ target }) => target === name) ?? candidates.sort((a, b) => b.target.length - a.target.length)[0];
  return best?.healthScript ? { source: best.healthScript, openLibs: best.openLibs ?? false } : null;
}

function globalIgnoreRules(settings: Settings): IgnoreRule[] {
  const rules = settings.customizations.flatMap(({ target, ignoreDifferences }): IgnoreRule[] => {
    if (!ignoreDifferences) return [];
    const slash = target.indexOf('/');
    return [{ group: target.slice(0, Math.max(slash, 0)), kind: target.slice(slash + 1), ...ignoreDifferences }];
  });
  return settings.compareOptions.ignoreAggregatedRoles ? [...rules, AGGREGATED_RULES] : rules;
}

function selects(rule: IgnoreRule, ref: ResourceRef): boolean {
  return (
    matchesGlob(rule.kind, ref.kind) &&
    matchesGlob(rule.group ?? '', ref.group) &&
    (!rule.name || rule.name === ref.name) &&
    (!rule.namespace || rule.namespace === ref.namespace)
  );
}

function emptyOr(list: string[] | undefined, matches: (item: string) => boolean): boolean {
  return !list?.length || list.some(matches);
}
