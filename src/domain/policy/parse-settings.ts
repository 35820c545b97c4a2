import yaml from 'js-yaml';
import { z } from 'zod';
import { parseDuration } from './duration.js';
import { isValidGlob } from './glob.js';
import { isKnownType } from './known-types.js';
import { readStrictly } from './read-fields.js';
import {
  CompareOptions,
  Customizations,
  GlobalProject,
  IgnoredFields,
  KindFilter,
  KnownTypeField,
} from './settings-schemas.js';
import type { Customization, Settings } from './settings.js';
import { settingSupport, TERMINAL_KEY } from './support.js';

const TrackingMethod = z.enum(['annotation', 'label', 'annotation+label']);
const LABEL_KEY = /^(?:[a-z0-9][a-z0-9.-]{0,252}\/)?[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?$/;
const CUSTOMIZATION_KEY = /^resource\.customizations\.(health|useOpenLibs|ignoreDifferences|knownTypeFields)\.(.+)$/;
const KUSTOMIZE_VERSION_KEY = /^kustomize\.(path|version|buildOptions)\.(.+)$/;

/** Reads the data of `argocd-cm`. It never throws: what is malformed is listed in `problems`. */
export function parseSettings(data: Record<string, string> | undefined): Settings {
  const config = new ConfigReader(data ?? {});
  const settings = {
    tracking: readTracking(config),
    kustomize: readKustomize(config),
    ...readDisabledTools(config),
    ...readValuesFileSchemes(config),
    ...readIntervals(config),
    impersonation: {
      enabled: config.flag('application.sync.impersonation.enabled') ?? false,
      enforced: config.flag('application.sync.impersonation.enforced') ?? true,
    },
    inClusterEnabled: config.flag('cluster.inClusterEnabled') ?? true,
    exclusions: config.document('resource.exclusions', z.array(KindFilter)) ?? [],
    inclusions: config.document('resource.inclusions', z.array(KindFilter)) ?? [],
    customizations: readCustomizations(config),
    globalProjects: config.document('globalProjects', z.array(GlobalProject)) ?? [],
    compareOptions: readCompareOptions(config),
  };
  const unsupported = config.keys.filter(isUnsupported);
  const unsupportedKeys = [...new Set([...unsupported, ...config.partlySupported])].sort();
  return { ...settings, problems: config.problems, unsupportedKeys };
}

class ConfigReader {
  readonly problems: string[] = [];
  readonly partlySupported: string[] = [];
  readonly keys: string[];

  constructor(private readonly data: Record<string, string>) {
    this.keys = Object.keys(data)
      .filter((key) => data[key]?.trim())
      .sort();
  }

  has(key: string): boolean {
    return Object.hasOwn(this.data, key);
  }

  verbatim(key: string): string {
    return this.data[key] ?? '';
  }

  text(key: string): string {
    return this.verbatim(key).trim();
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key).toLowerCase();
    if (text === 'true' || text === 'false') return text === 'true';
    if (text) this.problems.push(`${key} must be true or false`);
    return undefined;
  }

  duration(key: string): number | undefined {
    const milliseconds = parseDuration(this.text(key));
    if (milliseconds === null && this.text(key)) this.problems.push(`${key} must be a duration such as 180s`);
    return milliseconds ?? undefined;
  }

  document<T>(path: string, schema: z.ZodType<T>, text = this.verbatim(path)): T | undefined {
    try {
      return this.checked(path, schema, yaml.load(text, { json: true }));
    } catch (error) {
      // The parser's own message quotes the text.
      const line = error instanceof yaml.YAMLException && error.mark ? ` (line ${error.mark.line + 1})` : '';
      this.problems.push(`${path} is not valid YAML${line}`);
      return undefined;
    }
  }

  checked<T>(path: string, schema: z.ZodType<T>, value: unknown): T | undefined {
    const result = readStrictly(schema.optional(), value, path);
    if ('value' in result) return result.value;
    this.problems.push(...result.problems);
    return undefined;
  }
}

/** The terminal has no bearing on syncing, so no application is warned of it. */
function isUnsupported(key: string): boolean {
  return (settingSupport(key) ?? 'unsupported') === 'unsupported' && key !== TERMINAL_KEY;
}

function readTracking(config: ConfigReader): Settings['tracking'] {
  const methodKey = 'application.resourceTrackingMethod';
  const method = config.checked(methodKey, TrackingMethod, config.text(methodKey) || undefined) ?? 'annotation';
  const labelKey = config.text('application.instanceLabelKey') || 'app.kubernetes.io/instance';
  if (!LABEL_KEY.test(labelKey)) config.problems.push('application.instanceLabelKey is not a valid label key');
  const installationId = config.verbatim('installationID');
  return { method, labelKey, ...(installationId && { installationId }) };
}

function readKustomize(config: ConfigReader): Settings['kustomize'] {
  const versions = new Map<string, Settings['kustomize']['versions'][string]>();
  for (const key of config.keys) {
    const [, field, version] = KUSTOMIZE_VERSION_KEY.exec(key) ?? [];
    if (!version) continue;
    versions.set(version, { ...versions.get(version), [field === 'buildOptions' ? field : 'path']: config.text(key) });
  }
  return { buildOptions: config.text('kustomize.buildOptions'), versions: Object.fromEntries(versions) };
}

function readDisabledTools(config: ConfigReader): Pick<Settings, 'disabledTools'> {
  const disabledTools = ['helm', 'kustomize', 'jsonnet'].filter((tool) => config.flag(`${tool}.enable`) === false);
  return disabledTools.length > 0 ? { disabledTools } : {};
}

/** An empty value allows no scheme. */
function readValuesFileSchemes(config: ConfigReader): Pick<Settings, 'valuesFileSchemes'> {
  const key = 'helm.valuesFileSchemes';
  if (!config.has(key)) return {};
  const listed = config
    .text(key)
    .toLowerCase()
    .split(/\s*,\s*/)
    .filter(Boolean);
  const valuesFileSchemes = listed.filter((scheme) => scheme === 'http' || scheme === 'https');
  if (valuesFileSchemes.length < listed.length) config.partlySupported.push(key);
  return { valuesFileSchemes };
}

function readIntervals(config: ConfigReader): Pick<Settings, 'pollIntervalMs' | 'hardRefreshIntervalMs'> {
  const pollIntervalMs = config.duration('timeout.reconciliation');
  const hardRefreshIntervalMs = config.duration('timeout.hard.reconciliation') ?? 0;
  return {
    ...(pollIntervalMs !== undefined && { pollIntervalMs }),
    ...(hardRefreshIntervalMs > 0 && { hardRefreshIntervalMs }),
  };
}

function readCompareOptions(config: ConfigReader): Settings['compareOptions'] {
  const key = 'resource.compareoptions';
  const { ignoreAggregatedRoles = false, ignoreResourceStatusField = '' } = config.document(key, CompareOptions) ?? {};
  if (ignoreResourceStatusField !== '' && ignoreResourceStatusField !== 'all') config.partlySupported.push(key);
  return { ignoreAggregatedRoles };
}

/** A key of its own overrides the same setting in the older, single key. */
function readCustomizations(config: ConfigReader): Customization[] {
  const byTarget = new Map<string, Customization>();
  for (const part of [...readSingleKey(config), ...config.keys.flatMap((key) => readSplitKey(config, key))]) {
    byTarget.set(part.target, { ...byTarget.get(part.target), ...part });
  }
  return [...byTarget.values()];
}

function readSingleKey(config: ConfigReader): Customization[] {
  const key = 'resource.customizations';
  return Object.entries(config.document(key, Customizations) ?? {}).map(([target, entry]) => {
    const path = `${key}.${target}`;
    if (!isValidGlob(target) || target.split('/').length > 2) config.problems.push(`${path} must name a group/Kind`);
    const ignored = config.document(`${path}.ignoreDifferences`, IgnoredFields, entry.ignoreDifferences ?? '');
    return {
      target,
      ...(entry['health.lua'] && { healthScript: entry['health.lua'] }),
      ...(entry['health.lua.useOpenLibs'] && { openLibs: true }),
      ...(ignored && { ignoreDifferences: ignored }),
      ...readKnownTypeFields(config, `${path}.knownTypeFields`, entry.knownTypeFields ?? ''),
    };
  });
}

function readSplitKey(config: ConfigReader, key: string): Customization[] {
  const [, type, name] = CUSTOMIZATION_KEY.exec(key) ?? [];
  if (!name) return [];
  if (name.split('_').length > 2) config.problems.push(`${key} must end in <group>_<Kind>, <Kind> or all`);
  const target = name === 'all' ? '*/*' : name.replace(/^_/, '').replace('_', '/');
  if (type === 'health') return [{ target, healthScript: config.verbatim(key) }];
  if (type === 'useOpenLibs') return [{ target, openLibs: config.flag(key) ?? false }];
  if (type === 'knownTypeFields') return [{ target, ...readKnownTypeFields(config, key, config.verbatim(key)) }];
  const ignoreDifferences = config.document(key, IgnoredFields);
  return ignoreDifferences ? [{ target, ignoreDifferences }] : [];
}

/** Argo CD passes over a type that it does not know, so one is reported and stops nothing. */
function readKnownTypeFields(
  config: ConfigReader,
  path: string,
  written: string | unknown[],
): Pick<Customization, 'knownTypeFields'> {
  const schema = z.array(KnownTypeField);
  const fields =
    typeof written === 'string' ? config.document(path, schema, written) : config.checked(path, schema, written);
  for (const [index, { type }] of (fields ?? []).entries())
    if (!isKnownType(type)) config.partlySupported.push(`${path}[${index}].type`);
  return fields ? { knownTypeFields: fields.filter(({ type }) => isKnownType(type)) } : {};
}
