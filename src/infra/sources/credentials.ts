import { createHash } from 'node:crypto';
import { normalizeRepositoryUrl } from '../../domain/repository-url.js';
import { isTrue } from '../../lib/text.js';
import { TokenError } from '../cloud/token.js';
import { type Address, type Login, parseAddress } from './address.js';
import { hasIdentity, type Identity, identityOf } from './identity.js';
import { SourceError } from './source-error.js';

type SecretData = Record<string, string>;

export interface RepositoryAccess {
  /** The decoded data of Argo CD's `repository` Secrets. */
  repositories: SecretData[];
  /** The decoded data of its `repo-creds` Secrets. */
  credentialTemplates: SecretData[];
  knownHosts: string;
  /** `argocd-tls-certs-cm`: PEM certificates by host name. */
  certificates: Record<string, string>;
}

export interface Credentials {
  /** The value of an `Authorization` header. */
  authorization?: string;
  password?: string;
  sshPrivateKey?: string;
  clientCertificate?: { cert: string; key: string };
  /** `HttpClient.signIn` turns it into an `authorization`. */
  identity?: Identity;
}

/** A repository, with all that one project may use to reach it. */
export interface Remote extends Address {
  credentials: Credentials;
  /** Says where the credentials came from. What was fetched with one grant is never served under another. */
  grant: string;
  insecure: boolean;
  plainHttp: boolean;
  lfs: boolean;
  proxy?: string;
  noProxy?: string;
  trust: Pick<RepositoryAccess, 'knownHosts' | 'certificates'>;
}

const CREDENTIAL_KEYS = ['username', 'password', 'bearerToken', 'sshPrivateKey', 'tlsClientCertData'];
const UNVERIFIED_KEYS = ['insecure', 'insecureIgnoreHostKey', 'insecureOCIForceHttp'];

/** How a project reaches a URL. With a project of null, no stored credentials are used. */
export function remoteFor(url: string, project: string | null, access: RepositoryAccess): Remote {
  const { address, login } = parseAddress(url);
  const usable = (secret: SecretData): boolean => project !== null && (!secret.project || secret.project === project);
  const repository = bestMatch(
    access.repositories.filter(usable),
    address,
    address.scheme === 'oci' ? 'parent' : 'same',
  );
  const inherits = !repository || !hasCredentials(repository);
  const template = inherits ? bestMatch(access.credentialTemplates.filter(usable), address, 'prefix') : undefined;
  const settings = { ...withoutEmpty(template ?? {}), ...withoutEmpty(repository ?? {}) };
  const origins = [repository, template].map((secret) => secret && [secret.project ?? '', secret.url]);
  const stored = credentialsOf(withLogin(settings, login));
  const { identity, problem } = login?.password ? {} : permitted(address, repository, template);
  if (problem) throw new SourceError(`the Secret for ${address.url}: ${problem}`);
  return {
    ...address,
    credentials: identity ? { identity, clientCertificate: stored.clientCertificate } : stored,
    grant: createHash('sha256')
      .update(JSON.stringify([origins, login]))
      .digest('hex'),
    insecure: isTrue(settings.insecure) || isTrue(settings.insecureIgnoreHostKey),
    plainHttp: isTrue(settings.insecureOCIForceHttp),
    lfs: isTrue(settings.enableLfs),
    proxy: settings.proxy,
    noProxy: settings.noProxy,
    trust: { knownHosts: access.knownHosts, certificates: access.certificates },
  };
}

/** Why a repository's Secret, stored or not, would be refused when it is used for this URL. */
export function secretProblem(url: string, repository: SecretData, template?: SecretData): string | undefined {
  return permitted(parseAddress(url).address, repository, template).problem;
}

function permitted(
  address: Address,
  repository?: SecretData,
  template?: SecretData,
): { identity?: Identity; problem?: string } {
  try {
    const identity = identityOf(address, repository, template);
    return exposesTemplate(address, repository, template)
      ? {
          problem: "a project's Secret cannot send a template's credentials through its own proxy without verified TLS",
        }
      : { identity };
  } catch (error) {
    if (error instanceof TokenError) return { problem: error.message };
    throw error;
  }
}

/** The API asks for rights to the template before it takes such a proxy, but the template may have come later. */
function exposesTemplate({ scheme }: Address, repository?: SecretData, template?: SecretData): boolean {
  if (!repository?.project || !repository.proxy || !template || template.project) return false;
  if (repository.proxy === template.proxy || scheme === 'ssh') return false;
  const settings = { ...template, ...withoutEmpty(repository) };
  return scheme === 'http' || UNVERIFIED_KEYS.some((key) => isTrue(settings[key]));
}

/** The URL at which a repository's Secret is tried. A Helm registry is written without a scheme. */
export function checkedUrl({ url = '', type, enableOCI }: SecretData): string {
  const isRegistry = (type === 'oci' || isTrue(enableOCI)) && !url.includes('://');
  const whole = isRegistry ? `oci://${url.trim()}` : url;
  parseAddress(whole);
  return whole;
}

/** The template from which a repository's Secret, stored or not, takes its credentials. */
export function templateFor(repository: SecretData, access: RepositoryAccess): SecretData | undefined {
  if (hasCredentials(repository)) return undefined;
  const usable = access.credentialTemplates.filter(({ project }) => !project || project === repository.project);
  try {
    return bestMatch(usable, parseAddress(checkedUrl(repository)).address, 'prefix');
  } catch (error) {
    if (error instanceof SourceError) return undefined;
    throw error;
  }
}

/** The URL of the repository that a chart's dependency calls `@name`. */
export function repositoryNamed(name: string, project: string, access: RepositoryAccess): string | undefined {
  return access.repositories.find((secret) => secret.name === name && (!secret.project || secret.project === project))
    ?.url;
}

/** The certificates that the operator trusts for a host, in place of the public ones. */
export function certificatesFor(hostname: string, { trust }: Remote): string | undefined {
  return Object.hasOwn(trust.certificates, hostname) ? trust.certificates[hostname] : undefined;
}

export function hasAny({ authorization, sshPrivateKey, clientCertificate, identity }: Credentials): boolean {
  return Boolean(authorization ?? sshPrivateKey ?? clientCertificate ?? identity);
}

/** Names a repository as one grant sees it, for caches of what it holds. */
export function contentKey({ url, grant }: Remote): string {
  return `${grant} ${url}`;
}

/** Replacements that take a remote's credentials out of a message. */
export function concealments({ credentials }: Remote): [string, string][] {
  return [credentials.authorization?.split(' ')[1], credentials.password].flatMap((text) =>
    text ? [[text, '***']] : [],
  );
}

function withoutEmpty(secret: SecretData): SecretData {
  return Object.fromEntries(Object.entries(secret).filter(([, value]) => value !== ''));
}

function hasCredentials(secret: SecretData): boolean {
  return CREDENTIAL_KEYS.some((key) => secret[key]) || hasIdentity(secret);
}

/** Azure DevOps and Bitbucket put a user name into the URLs that they show, and the Secret holds the password for it. */
function withLogin(settings: SecretData, login: Login | undefined): SecretData {
  if (!login) return settings;
  if (!login.password && (settings.password || settings.bearerToken)) return { username: login.username, ...settings };
  return { ...settings, ...login, bearerToken: '' };
}

function credentialsOf(settings: SecretData): Credentials {
  // A value made with `echo | base64` ends in a line break that is no part of it.
  const [username = '', password = '', token] = [settings.username, settings.password, settings.bearerToken].map(
    (value) => value?.replace(/[\r\n]+$/, ''),
  );
  const { sshPrivateKey, tlsClientCertData: cert, tlsClientCertKey: key } = settings;
  const basic = Buffer.from(`${username || 'x-access-token'}:${password}`).toString('base64');
  return {
    authorization: token ? `Bearer ${token}` : username || password ? `Basic ${basic}` : undefined,
    password: password || undefined,
    sshPrivateKey: sshPrivateKey || undefined,
    clientCertificate: cert && key ? { cert, key } : undefined,
  };
}

function comparable(url: string): string {
  return normalizeRepositoryUrl(url).replace(/^oci:\/\//, '');
}

function authorityOf(comparableUrl: string): string {
  return /^(?:[a-z]+:\/\/)?[^/]*/.exec(comparableUrl)?.[0] ?? '';
}

/** The longest match, and of equal ones a project's own. */
function bestMatch(
  secrets: SecretData[],
  address: Address,
  rule: 'same' | 'parent' | 'prefix',
): SecretData | undefined {
  const wanted = comparable(address.url);
  const matches = (candidate: string, written: string): boolean => {
    if (wanted === candidate) return true;
    if (rule === 'same') return false;
    const prefix = rule === 'parent' || written.endsWith('/') ? `${candidate}/` : candidate;
    // As mere text, `https://git.example.com` is also a prefix of `https://git.example.com.attacker.net`.
    return wanted.startsWith(prefix) && authorityOf(wanted) === authorityOf(candidate);
  };
  const rank = (secret: SecretData): number => 2 * comparable(secret.url ?? '').length + (secret.project ? 1 : 0);
  return secrets
    .filter(({ url }) => url && matches(comparable(url), url.trim()))
    .sort((a, b) => rank(b) - rank(a))
    .at(0);
}
