import { unescape } from 'node:querystring';
import { SourceError } from './source-error.js';

const SCHEMES = ['https', 'http', 'ssh', 'git', 'file', 'oci'] as const;
const SCP_FORM = /^(\w[\w.~+-]*@)?(\w[\w.-]*):(?![-:]|\/\/)([^@]+)$/;

export interface Address {
  /** Without credentials: fit for messages and command lines. */
  url: string;
  scheme: (typeof SCHEMES)[number];
  hostname: string;
  /** Scheme, host and port: whom a credential belongs to. */
  origin: string;
}

export interface Login {
  username: string;
  password: string;
}

interface ParsedAddress {
  address: Address;
  login?: Login;
}

/**
 * Splits a repository URL from the credentials in it. The result is spelt so that we and Git cannot read it
 * differently, and so that no program takes it for a flag. A URL that is refused is not quoted, as it may hold a password.
 */
export function parseAddress(written: string): ParsedAddress {
  const text = written.trim().replace(/^\//, 'file:///');
  if (/[\\\p{Cc}]|[/:](?:\.|%2e){1,2}(?:\/|%2f|$)/iu.test(text)) {
    throw new SourceError('a repository URL must not hold a backslash, a control character, or a "." or ".." segment');
  }
  const hostname = SCP_FORM.exec(text)?.[2];
  if (hostname) return { address: { url: text, scheme: 'ssh', hostname, origin: `ssh://${hostname}` } };
  const url = URL.parse(text);
  const scheme = SCHEMES.find((name) => text.toLowerCase().startsWith(`${name}://`));
  if (!url || !scheme || !isPlain(url)) {
    throw new SourceError('not a repository URL: use https://host/path, ssh://user@host/path or user@host:path');
  }
  const login = { username: unescape(url.username), password: unescape(url.password) };
  url.password = '';
  if (scheme !== 'ssh') url.username = '';
  const address = { url: url.href, scheme, hostname: url.hostname, origin: `${scheme}://${url.host}` };
  const isLogin = scheme !== 'ssh' && (login.username !== '' || login.password !== '');
  return isLogin ? { address, login } : { address };
}

function isPlain(url: URL): boolean {
  if (url.protocol === 'file:') return true;
  const user = url.protocol === 'ssh:' ? unescape(url.username) : '';
  // An unescaped `/`, `?` or `#` in a password ends the host early, and leaves the password in what follows.
  const misplacedLogin = (url.search + url.hash).includes('@') || (url.port !== '' && url.pathname.includes('@'));
  return /^(?:\w[\w.-]*|\[[\da-f:.]+\])$/i.test(url.hostname) && /^(?:\w[\w.@~+-]*)?$/.test(user) && !misplacedLogin;
}
