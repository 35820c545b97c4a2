import { type SetSettings, SyncPolicy } from '../events/sets.js';
import { parseDuration } from '../policy/duration.js';
import { parsePercent } from './spec.js';

export const SETTINGS_CONFIG_MAP = 'argocd-cmd-params-cm';
const PREFIX = 'applicationsetcontroller.';

/** Reads the data of `argocd-cmd-params-cm`. A value that cannot be read stops every set, since it may be a guard. */
export function parseSetSettings(data: Record<string, string>): SetSettings {
  const problems: string[] = [];
  function read<T>(key: string, usual: T, expected: string, parse: (text: string) => T | null | undefined): T {
    const text = data[PREFIX + key]?.trim();
    const value = text ? (parse(text) ?? null) : usual;
    if (value === null) problems.push(`${PREFIX}${key} in ${SETTINGS_CONFIG_MAP} must be ${expected}`);
    return value ?? usual;
  }
  const flag = (key: string, usual: boolean): boolean =>
    read(key, usual, 'true or false', (text) => (/^(true|false)$/i.test(text) ? /^t/i.test(text) : null));
  const count = (key: string, usual: number): number =>
    read(key, usual, 'a whole number', (text) => (/^\d{1,9}$/.test(text) ? Number(text) : null));
  const list = (key: string): string[] => (data[PREFIX + key] ?? '').split(/[\s,]+/).filter(Boolean);

  const policies = `one of ${SyncPolicy.options.join(', ')}`;
  return {
    policy: read('policy', 'sync', policies, (text) => SyncPolicy.safeParse(text).data),
    allowsPolicyOverride: !data[`${PREFIX}policy`]?.trim() || flag('enable.policy.override', false),
    progressiveSyncs: flag('enable.progressive.syncs', true),
    dryRun: flag('dryrun', false),
    newFileGlobbing: flag('enable.new.git.file.globbing', false),
    requeueSeconds: read('requeue.after', 180_000, 'a duration such as 3m', parseDuration) / 1000,
    preservedAnnotations: list('global.preserved.annotations'),
    preservedLabels: list('global.preserved.labels'),
    scmProviders: {
      enabled: flag('enable.scm.providers', true),
      allowed: list('allowed.scm.providers'),
      strictTokens: flag('enable.tokenref.strict.mode', false),
    },
    mostInStatus: count('status.max.resources.count', 5_000),
    deletionThreshold: {
      percent: read('deletion.threshold.percent', 50, 'a percentage from 0 to 100', parsePercent),
      count: count('deletion.threshold.count', 3),
    },
    problems,
  };
}
