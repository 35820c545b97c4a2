export interface Credentials {
  /** The whole value of the Authorization header. */
  authorization?: string;
  certificate?: string;
  key?: string;
  expiresAtMs?: number;
}

/** Its errors are shown to users, so they never quote a credential. */
export type CredentialSource = () => Promise<Credentials>;

/** Where an API server is, and how to prove who we are to it. */
export interface Endpoint {
  server: string;
  authority?: string;
  insecure?: boolean;
  serverName?: string;
  proxyUrl?: string;
  actAs?: { user: string; groups: string[] };
  credentials: CredentialSource;
}

export function authorizationOf(user: { token?: string; username?: string; password?: string }): string | undefined {
  if (user.token) return `Bearer ${user.token.trim()}`;
  if (!user.username) return undefined;
  return `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
}

export function fromBase64(data: string | undefined): string | undefined {
  return data ? Buffer.from(data, 'base64').toString() : undefined;
}

/** Why an endpoint cannot be used, if it cannot. The URLs are not quoted: they may hold a password. */
export function endpointProblem({ server, proxyUrl }: Endpoint): string | undefined {
  if (!isHttpUrl(server)) return 'the server must be an https:// or http:// URL';
  if (new URL(server).username) return 'the server URL must not hold credentials';
  if (proxyUrl && !isHttpUrl(proxyUrl)) return 'the proxy must be an https:// or http:// URL; SOCKS is not supported';
  return undefined;
}

function isHttpUrl(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}
