// Which short-lived credentials the Secrets of a repository ask for, and whether they may have them.
import { LRUCache } from 'lru-cache';
import { fingerprint } from '../../lib/json.js';
import { isTrue } from '../../lib/text.js';
import { ecrRegion } from '../cloud/aws.js';
import { type AzureClient, PUBLIC_AUTHORITY } from '../cloud/azure.js';
import { type AppCredentials, appCredentialsOf, githubApiUrl } from '../cloud/github-app.js';
import { type ServiceAccount, serviceAccountOf } from '../cloud/google.js';
import { TokenError } from '../cloud/token.js';
import type { Address } from './address.js';

type SecretData = Record<string, string>;

/** What a token is got with. It stays the same while tokens come and go, so it can be part of a cache's key. */
export type Identity = (
  | { kind: 'github'; app: AppCredentials; api: string; owner: string }
  | { kind: 'google'; account: ServiceAccount }
  | { kind: 'servicePrincipal'; client: AzureClient }
  | { kind: 'azureDevOps' }
  | { kind: 'acr'; registry: string }
  | { kind: 'ecr'; region: string }
) & {
  /** It is the installation's own identity, and a project's Secret asked for it. */
  isLent?: boolean;
};

const OWN_KINDS: Identity['kind'][] = ['azureDevOps', 'acr', 'ecr'];
const PRINCIPAL_KEYS = ['TenantId', 'ClientId', 'ClientSecret'].map((name) => `azureServicePrincipal${name}`);
const SECRET_KEYS = ['githubAppPrivateKey', 'gcpServiceAccountKey', 'azureServicePrincipalClientSecret'];
const ENDPOINT_KEYS = ['githubAppEnterpriseBaseUrl', 'azureActiveDirectoryEndpoint'];
const ACCOUNT_KEYS = ['githubAppInstallationID', 'azureServicePrincipalTenantId'];
const ROUTE_KEYS = ['proxy', 'insecure', 'insecureIgnoreHostKey', 'insecureOCIForceHttp'];
/** Whoever owns a registry or an organization there, only Microsoft sees the requests. */
const AZURE_ORIGIN =
  /^(?:oci:\/\/[a-z\d-]+\.azurecr\.(?:io|cn|us)|https:\/\/(?:dev\.azure\.com|[a-z\d-]+\.visualstudio\.com))$/i;

/** Parsing a private key takes far longer than all else that a poll does with a Secret. */
const apps = new LRUCache<string, AppCredentials>({ max: 500 });
const accounts = new LRUCache<string, ServiceAccount>({ max: 500 });

export function hasIdentity(secret: SecretData): boolean {
  const said = saidIn(secret);
  return [...SECRET_KEYS, 'useAzureWorkloadIdentity'].some((key) => said[key]);
}

/** A template is given only where the repository has no credentials of its own. What is refused is a `TokenError`. */
export function identityOf(address: Address, repository?: SecretData, template?: SecretData): Identity | undefined {
  const [own, inherited] = [saidIn(repository ?? {}), saidIn(template ?? {})];
  const identity = askedFor(address, { ...inherited, ...own });
  if (!identity) return undefined;
  if (!['https', 'http', 'oci'].includes(address.scheme))
    throw new TokenError('short-lived credentials need an https:// URL or a registry');
  const changed = (keys: string[]): string | undefined => keys.find((key) => own[key] && own[key] !== inherited[key]);
  const fixed = template && changed(own.project ? [...ENDPOINT_KEYS, ...ACCOUNT_KEYS] : ENDPOINT_KEYS);
  if (fixed) throw new TokenError(`${fixed} must be that of the template whose credentials it takes`);
  if (!OWN_KINDS.includes(identity.kind)) return identity;

  const route = (own.project && changed(ROUTE_KEYS)) || (inherited.project && ROUTE_KEYS.find((key) => inherited[key]));
  if (route) throw new TokenError(`a project's Secret cannot set ${route} for synclog's own cloud identity`);
  const isLent = Boolean((template ? inherited : own).project);
  if (isLent && identity.kind === 'ecr')
    throw new TokenError("in a project's Secret, the username AWS needs a password");
  if (isLent && !AZURE_ORIGIN.test(address.origin))
    throw new TokenError("in a project's Secret, useAzureWorkloadIdentity is only for hosts of Azure DevOps and ACR");
  return { ...identity, isLent };
}

/** Argo CD writes `false` and `0` for what is not set. */
function saidIn(secret: SecretData): SecretData {
  const isSaid = ([key, value]: [string, string]): boolean =>
    key === 'project' ? value !== '' : !/^(?:false|f|0|)$/i.test(value.trim());
  return Object.fromEntries(Object.entries(secret).filter(isSaid));
}

/** In Argo CD's order. */
function askedFor(address: Address, settings: SecretData): Identity | undefined {
  const isRegistry = address.scheme === 'oci';
  const { useAzureWorkloadIdentity: azure, gcpServiceAccountKey: google } = settings;
  if (azure && !isTrue(azure)) throw new TokenError('useAzureWorkloadIdentity must be true or false');
  if (azure && isRegistry) {
    const scheme = isTrue(settings.insecureOCIForceHttp) ? 'http' : 'https';
    return { kind: 'acr', registry: `${scheme}://${new URL(address.url).host}` };
  }
  if (settings.password || settings.bearerToken || settings.sshPrivateKey) return undefined;
  if (settings.githubAppID || settings.githubAppPrivateKey) return githubApp(address, settings);
  if (google) {
    const account = remembered(accounts, google, () => serviceAccountOf(google));
    httpsUrl(account.token_uri, 'token_uri of gcpServiceAccountKey');
    return { kind: 'google', account };
  }
  if (azure) return { kind: 'azureDevOps' };
  if (PRINCIPAL_KEYS.some((key) => settings[key])) return servicePrincipal(address, settings);
  const region = isRegistry && settings.username?.trim() === 'AWS' ? ecrRegion(address.hostname) : undefined;
  return region ? { kind: 'ecr', region } : undefined;
}

function githubApp({ url }: Address, settings: SecretData): Identity {
  const app = remembered(apps, settings, () => appCredentialsOf(settings));
  const api = httpsUrl(githubApiUrl(settings.githubAppEnterpriseBaseUrl?.trim()), 'githubAppEnterpriseBaseUrl');
  const owner = app.installation ? '' : (URL.parse(url)?.pathname.split('/')[1]?.toLowerCase() ?? '');
  return { kind: 'github', app, api, owner };
}

function servicePrincipal({ scheme }: Address, settings: SecretData): Identity {
  const missing = PRINCIPAL_KEYS.find((key) => !settings[key]);
  if (missing) throw new TokenError(`${missing} is missing`);
  if (scheme === 'oci')
    throw new TokenError("a registry takes a service principal's id and secret as username and password");
  const [tenant = '', id = '', secret = ''] = PRINCIPAL_KEYS.map((key) => settings[key]?.trim());
  const endpoint = settings.azureActiveDirectoryEndpoint?.trim() ?? PUBLIC_AUTHORITY;
  const authority = httpsUrl(endpoint, 'azureActiveDirectoryEndpoint');
  return { kind: 'servicePrincipal', client: { authority, tenant, id, proof: { secret } } };
}

/** This also keeps a Secret from naming a metadata service, since none of those speaks TLS. */
function httpsUrl(text: string, name: string): string {
  if (!/^https:\/\/[^?#@]+$/.test(text) || !URL.canParse(text))
    throw new TokenError(`${name} must be an https:// URL without a query or a login`);
  return text;
}

function remembered<T extends object>(cache: LRUCache<string, T>, input: unknown, parse: () => T): T {
  const key = fingerprint(input);
  const value = cache.get(key) ?? parse();
  cache.set(key, value);
  return value;
}
