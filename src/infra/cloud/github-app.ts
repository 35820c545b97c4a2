import { textAt, valueAt } from '../../lib/json.js';
import { isRsaKey, RSA_KEY_RULE, signedJwt } from './rsa.js';
import { checkedToken, type Token, TokenError } from './token.js';

export interface AppCredentials {
  id: string;
  privateKey: string;
  /** Without it, the installation is looked up by its owner. */
  installation?: string;
}

/** Gives the JSON at a path below the API's URL, or undefined for a 404. */
export type CallGitHub = (method: 'GET' | 'POST', path: string, authorization: string) => Promise<unknown>;

/** GitHub Enterprise Server has its API under a path, and the others have it on a host of its own. */
export function githubApiUrl(written = ''): string {
  const base = written.replace(/(?<!\/)\/+$/, '') || 'https://api.github.com';
  return /\/api\/v3$|^https?:\/\/([^/]*\.)?api\./i.test(base) ? base : `${base}/api/v3`;
}

/** From the keys of a repository's Secret. */
export function appCredentialsOf(secret: Record<string, string | undefined>): AppCredentials {
  const [id = '', installation = ''] = [secret.githubAppID?.trim(), secret.githubAppInstallationID?.trim()];
  const privateKey = secret.githubAppPrivateKey?.trim() ?? '';
  if (!/^[1-9]\d*$/.test(id)) throw new TokenError('githubAppID must be a number');
  if (!/^\d*$/.test(installation)) throw new TokenError('githubAppInstallationID must be a number');
  if (!isRsaKey(privateKey)) throw new TokenError(`githubAppPrivateKey ${RSA_KEY_RULE}`);
  return { id, privateKey, installation: Number(installation) > 0 ? installation : undefined };
}

function appJwt({ id, privateKey }: AppCredentials): Promise<string> {
  // GitHub allows ten minutes, and its clock may differ from ours.
  const now = Math.floor(Date.now() / 1000);
  return signedJwt({ iss: id, iat: now - 60, exp: now + 8 * 60 }, privateKey);
}

export async function installationToken(app: AppCredentials, owner: string, call: CallGitHub): Promise<Token> {
  const authorization = `Bearer ${await appJwt(app)}`;
  const installation = app.installation ?? (await findInstallation(owner, (path) => call('GET', path, authorization)));
  const body = await call('POST', `/app/installations/${installation}/access_tokens`, authorization);
  if (body === undefined) throw new TokenError(`the GitHub App has no installation ${installation}`);
  return checkedToken('GitHub', textAt(body, 'token'), Date.parse(textAt(body, 'expires_at') ?? ''));
}

async function findInstallation(owner: string, get: (path: string) => Promise<unknown>): Promise<string> {
  if (!/^\w[\w-]*$/.test(owner)) throw new TokenError('githubAppInstallationID is needed where no owner is named');
  for (const kind of ['orgs', 'users']) {
    const id = valueAt(await get(`/${kind}/${owner}/installation`), 'id');
    if (typeof id === 'number') return String(id);
  }
  throw new TokenError(`the GitHub App is not installed for ${owner}`);
}
