import { parseDuration } from '../policy/duration.js';
import { type Account, allowsAnonymous, readAccounts } from './accounts.js';
import { type DexSettings, readDexConfig } from './dex.js';
import { isWebUrl, readDocument, readFlag, type Texts, withoutFinalSlash } from './documents.js';
import { type ProviderConnection, type ProviderSettings, readOidcConfig } from './provider.js';

const DAY_MS = 86_400_000;
const ARGO_DEX_SERVER = 'argocd-dex-server:5556';

export interface SignInInput {
  /** argocd-cm. */
  config: Texts;
  /** argocd-cmd-params-cm, under what flags say. */
  parameters: Texts;
  /** argocd-secret by key, and other Secrets by `name:key`. */
  secrets: Texts;
  /** `server.secretkey`, which need not be text. */
  secretKey?: Uint8Array;
  /** PEM, from argocd-dex-server-tls. */
  dexAuthorities?: string;
}

/** They hold secrets, so they are never recorded, and are no part of the settings that affect syncing. */
export interface SignInSettings {
  /** `url`, then `additionalUrls`, without a final slash. */
  urls: string[];
  /** Such as `/argocd`, or empty. */
  rootPath: string;
  allowsAnonymous: boolean;
  sessionMs: number;
  secretKey?: Uint8Array;
  accounts: Map<string, Account>;
  provider?: ProviderSettings;
  dex?: DexSettings;
  /** Each names a key, and quotes no value. */
  problems: string[];
}

/** Never throws. What is malformed lets nobody in, and is listed in `problems`. */
export function readSignInSettings(input: SignInInput): SignInSettings {
  const { config, secrets, secretKey } = input;
  const problems: string[] = [];
  const urls = readUrls(config, problems);
  const dex = readDexConfig({ config, secrets, secretKey, urls, connection: dexConnection(input, problems) }, problems);
  const hasOidc = Boolean(config['oidc.config']?.trim());
  const provider = hasOidc ? readOidcConfig(config, secrets, problems) : dex?.provider;
  if (provider && urls.length === 0) problems.push('oidc.config needs url, the address at which people reach synclog');
  return {
    urls,
    rootPath: readRootPath(input.parameters, urls[0], problems),
    allowsAnonymous: allowsAnonymous(config),
    sessionMs: readSessionDuration(config, problems),
    secretKey,
    accounts: readAccounts(config, secrets, problems),
    provider,
    dex,
    problems,
  };
}

function readUrls(config: Texts, problems: string[]): string[] {
  const url = config.url?.trim();
  if (!url) return [];
  if (!isWebUrl(url)) {
    problems.push('url must be an http:// or https:// URL');
    return [];
  }
  const listed = [readDocument(config, 'additionalUrls', problems) ?? []].flat();
  const more = listed.filter((item): item is string => typeof item === 'string' && isWebUrl(item));
  if (more.length < listed.length) problems.push('additionalUrls must be a list of http:// or https:// URLs');
  return [url, ...more].map(withoutFinalSlash);
}

/** `/a/b` for `a/b/`, and empty for `/`. Undefined unless it is safe in HTML, a cookie and a header as it is. */
function asRootPath(text: string): string | undefined {
  const segments = text.trim().split('/').filter(Boolean);
  if (!segments.every((segment) => /^[\w~-][\w.~-]*$/.test(segment))) return undefined;
  return segments.map((segment) => `/${segment}`).join('');
}

function readRootPath(parameters: Texts, url: string | undefined, problems: string[]): string {
  const candidates = {
    'server.rootpath': parameters['server.rootpath'],
    'server.basehref': parameters['server.basehref'],
    'the path of url': url && new URL(url).pathname,
  };
  for (const [name, text = ''] of Object.entries(candidates)) {
    const path = asRootPath(text);
    if (path) return path;
    if (path === undefined) problems.push(`${name} may hold only letters, digits, slashes and - . _ ~`);
  }
  return '';
}

function readSessionDuration(config: Texts, problems: string[]): number {
  const text = config['users.session.duration']?.trim();
  if (!text) return DAY_MS;
  const ms = parseDuration(text.replace(/^(\d+)d$/, (_, days: string) => `${Number(days) * 24}h`));
  if (!ms) problems.push('users.session.duration must be a duration such as 12h or 7d');
  return ms || DAY_MS;
}

/** Argo CD's Dex makes itself a certificate at each start, so that is checked only on request. */
function dexConnection({ parameters, dexAuthorities }: SignInInput, problems: string[]): ProviderConnection {
  const address = parameters['server.dex.server']?.trim() || ARGO_DEX_SERVER;
  const scheme = readFlag(parameters, 'server.dex.server.plaintext', problems) ? 'http' : 'https';
  const via = address.includes('://') ? address : `${scheme}://${address}`;
  if (!isWebUrl(via)) problems.push('server.dex.server must be HOST:PORT or a URL');
  const verifies = readFlag(parameters, 'server.dex.server.strict.tls', problems) ?? false;
  return { via, verifies, authorities: verifies ? dexAuthorities : undefined };
}
