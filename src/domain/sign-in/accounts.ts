import { readFlag, type Texts } from './documents.js';

export const ADMIN = 'admin';
const CAPABILITIES = ['login', 'apiKey'] as const;
export type Capability = (typeof CAPABILITIES)[number];

export interface Account {
  name: string;
  enabled: boolean;
  capabilities: Capability[];
  passwordHash?: string;
  /** In seconds. A token from before it is void. */
  passwordChangedAt?: number;
}

/** The key of argocd-secret that holds this about an account. */
export function accountKey(name: string, field: 'password' | 'passwordMtime' | 'tokens'): string {
  return name === ADMIN ? `admin.${field}` : `accounts.${name}.${field}`;
}

/** `admin` and the accounts of argocd-cm, by name. One with a malformed setting is disabled. */
export function readAccounts(config: Texts, secret: Texts, problems: string[]): Map<string, Account> {
  const named = Object.keys(config).flatMap((key) => /^accounts\.([^.]+)(?:\.enabled)?$/.exec(key)?.[1] ?? []);
  const names = [...new Set([ADMIN, ...named])].sort();
  return new Map(names.map((name) => [name, readAccount(name, config, secret, problems)]));
}

function readAccount(name: string, config: Texts, secret: Texts, problems: string[]): Account {
  const malformed: string[] = [];
  const switches = [`accounts.${name}.enabled`, ...(name === ADMIN ? ['admin.enabled'] : [])];
  const isOn = switches.map((key) => readFlag(config, key, malformed)).every((flag) => flag !== false);
  const changedKey = accountKey(name, 'passwordMtime');
  const changed = secret[changedKey]?.trim();
  const passwordChangedAt = changed ? secondsOf(changed) : undefined;
  // Argo CD passes over a malformed time of admin's, and the usual recipe for setting that password writes one.
  if (changed && passwordChangedAt === undefined && name !== ADMIN)
    malformed.push(`${changedKey} in argocd-secret must be a time such as 2026-01-05T10:00:00Z`);
  problems.push(...malformed.map((problem) => `${problem}, so the account is disabled`));

  const listed = (config[`accounts.${name}`] ?? '').split(',').map((word) => word.trim());
  if (listed.some((word) => word && !CAPABILITIES.includes(word as Capability)))
    problems.push(`accounts.${name} names a capability other than login and apiKey`);
  return {
    name,
    enabled: isOn && malformed.length === 0,
    capabilities: CAPABILITIES.filter((word) => listed.includes(word) || (name === ADMIN && word === 'login')),
    passwordHash: secret[accountKey(name, 'password')]?.trim() || undefined,
    passwordChangedAt,
  };
}

function secondsOf(time: string): number | undefined {
  const ms = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/.test(time) ? Date.parse(time) : NaN;
  return Number.isNaN(ms) ? undefined : Math.floor(ms / 1000);
}

export function allowsAnonymous(config: Texts): boolean {
  return config['users.anonymous.enabled']?.trim() === 'true';
}

export function hasPasswordLogin({ enabled, capabilities, passwordHash }: Account): boolean {
  return enabled && capabilities.includes('login') && passwordHash !== undefined;
}

/** Whether an account stands behind a token that was issued at a time, in seconds. */
export function mayUse(account: Account | undefined, capability: Capability, issuedAt: number): boolean {
  return (
    !!account?.enabled && account.capabilities.includes(capability) && issuedAt >= (account.passwordChangedAt ?? 0)
  );
}
