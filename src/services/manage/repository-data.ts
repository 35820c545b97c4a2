// Between a repository or a credential template as the API has it, and the data of its Secret.
import type { RepositoryBody, Template, TemplateBody } from '../../contract/connections.js';
import { normalizeRepositoryUrl, withoutCredentials } from '../../domain/repository-url.js';
import { sameJson } from '../../lib/json.js';
import { isTrue } from '../../lib/text.js';
import type { Texts } from './config-secrets.js';

const NUMBERS = ['githubAppID', 'githubAppInstallationID', 'depth'];
const IDENTITY_TEXTS = [
  'githubAppEnterpriseBaseUrl',
  'azureServicePrincipalClientId',
  'azureServicePrincipalTenantId',
  'azureActiveDirectoryEndpoint',
];
const SHARED_TEXTS = [
  'type',
  'username',
  'password',
  'bearerToken',
  'sshPrivateKey',
  'tlsClientCertData',
  'tlsClientCertKey',
  'githubAppPrivateKey',
  'gcpServiceAccountKey',
  'azureServicePrincipalClientSecret',
  ...NUMBERS,
  ...IDENTITY_TEXTS,
  'proxy',
  'noProxy',
];
const SHARED_FLAGS = [
  'enableOCI',
  'insecureOCIForceHttp',
  'forceHttpBasicAuth',
  'enableLfs',
  'useAzureWorkloadIdentity',
  'webhookManifestCacheWarmDisabled',
];
const KEYS = ['url', 'name', 'project', ...SHARED_TEXTS, ...SHARED_FLAGS, 'insecure', 'insecureIgnoreHostKey'];
/** A template's Secret spells some of them in another case. */
const REPLACED = new Set(KEYS.map((key) => key.toLowerCase()));

export function isSameUrl(a: string | undefined, b: string): boolean {
  return normalizeRepositoryUrl(a ?? '') === normalizeRepositoryUrl(b);
}

/**
 * As in Argo CD, the body replaces every setting, and credentials that it leaves out are gone. A URL that comes back
 * as it was shown keeps its login, and keys that are not Argo CD's stay.
 */
export function repositoryData(body: RepositoryBody | TemplateBody, before: Texts = {}): Texts {
  const given: Record<string, unknown> = { ...body, url: 'repo' in body ? body.repo : body.url };
  const own = KEYS.flatMap((key): [string, string][] => {
    const [value, old] = [given[key], before[key]];
    if (NUMBERS.includes(key)) return Number(value) > 0 ? [[key, String(Number(value))]] : [];
    if (value === true) return [[key, 'true']];
    if (typeof value !== 'string' || value === '') return [];
    return [[key, (key === 'url' || key === 'proxy') && old && withoutCredentials(old) === value ? old : value]];
  });
  return Object.fromEntries([...Object.entries(before).filter(([key]) => !REPLACED.has(key.toLowerCase())), ...own]);
}

export function hasSameSettings(a: Texts, b: Texts): boolean {
  const said = (data: Texts): Texts => ({
    type: 'git',
    ...Object.fromEntries(Object.entries(data).filter(([, value]) => value !== '' && value !== 'false')),
  });
  return sameJson(said(a), said(b));
}

/** Only what is listed here is ever shown. */
export function shownSettings(data: Texts): Template {
  return {
    url: withoutCredentials(data.url ?? ''),
    type: data.type || 'git',
    username: data.username || undefined,
    proxy: data.proxy ? withoutCredentials(data.proxy) : undefined,
    noProxy: data.noProxy || undefined,
    ...Object.fromEntries(
      NUMBERS.map((key) => [key, Number(/^\d{1,15}$/.exec(data[key]?.trim() ?? '')?.[0]) || undefined]),
    ),
    ...Object.fromEntries(IDENTITY_TEXTS.map((key) => [key, withoutCredentials(data[key] ?? '') || undefined])),
    ...Object.fromEntries(SHARED_FLAGS.filter((key) => isTrue(data[key])).map((key) => [key, true])),
  };
}
