import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import type { Json } from '../../lib/json.js';
import { githubApiUrl, installationToken } from '../cloud/github-app.js';
import { isRsaKey, RSA_KEY_RULE } from '../cloud/rsa.js';
import { renewalTime, TokenError } from '../cloud/token.js';
import { type Answer, exchange, joinUrl, secondsAsMs } from './http.js';
import { connection, httpUrlOr, integer, struct, trimmed } from './schema.js';
import { type Delivery, DeliveryError } from './service.js';

const PAUSE_PER_WRITE_MS = 1000;
const NO_SIGN_IN = 'the GitHub App could not sign in';
const SECONDARY_LIMIT_WAIT_MS = 60_000;

/** One receiver serves every repository, so a repository that is missing or in conflict must not hold up the others. */
const REPOSITORY_STATUSES = [404, 409, 410];

export const GitHubSettings = struct({
  appID: integer,
  installationID: integer,
  privateKey: trimmed.refine(isRsaKey, RSA_KEY_RULE),
  enterpriseBaseURL: httpUrlOr('https://api.github.com'),
  ...connection,
});
export type GitHubSettings = z.infer<typeof GitHubSettings>;

const tokens = new LRUCache<string, string>({ max: 256 });

function untilReset(answer: Answer): number | undefined {
  const reset = secondsAsMs(answer.header('x-ratelimit-reset'));
  return reset && answer.header('x-ratelimit-remaining') === '0' ? Math.max(0, reset - Date.now()) : undefined;
}

function retryAfterMs(answer: Answer): number | undefined {
  if (answer.header('retry-after')) return undefined;
  const isLimited = answer.status === 429 || (answer.status === 403 && /rate limit/i.test(answer.text));
  return untilReset(answer) ?? (isLimited ? SECONDARY_LIMIT_WAIT_MS : undefined);
}

/** The requests of one delivery about one repository, made as an installation of a GitHub App. */
export class GitHubApp {
  private readonly tokenKey: string;
  private writes = 0;
  private resetMs = 0;

  constructor(
    private readonly delivery: Delivery<GitHubSettings>,
    private readonly repository: string,
  ) {
    // The private key is part of it, or a tenant could use another's token by naming the same installation.
    const { enterpriseBaseURL, appID, installationID, privateKey } = delivery.settings;
    this.tokenKey = createHash('sha256')
      .update(JSON.stringify([enterpriseBaseURL, appID, installationID, privateKey]))
      .digest('hex');
  }

  get pauseMs(): number {
    return Math.max(this.writes * PAUSE_PER_WRITE_MS, this.resetMs);
  }

  async call(method: string, path: string, json?: object): Promise<Json | undefined> {
    const answer = await this.request(method, `repos/${this.repository}/${path}`, `Bearer ${await this.token()}`, json);
    if (answer.status === 401) tokens.delete(this.tokenKey);
    if (!answer.ok) {
      const permanent = REPOSITORY_STATUSES.includes(answer.status) || undefined;
      throw answer.refusal({ permanent, retryAfterMs: retryAfterMs(answer) });
    }
    if (method !== 'GET') this.writes += 1;
    this.resetMs = untilReset(answer) ?? 0;
    return answer.json();
  }

  async list(path: string, query: Record<string, string>): Promise<Json[]> {
    const items = await this.call('GET', `${path}?${new URLSearchParams(query).toString()}`);
    if (!Array.isArray(items)) throw new DeliveryError('GitHub did not answer with a list');
    return items;
  }

  private async token(): Promise<string> {
    const cached = tokens.get(this.tokenKey);
    if (cached) return cached;
    const { appID, installationID, privateKey } = this.delivery.settings;
    const app = { id: String(appID), installation: String(installationID), privateKey };
    const token = await installationToken(app, '', async (method, path, authorization) => {
      const answer = await this.request(method, path.slice(1), authorization);
      if (answer.ok) return answer.json() ?? null;
      const { message, details } = answer.refusal({ permanent: false, retryAfterMs: retryAfterMs(answer) });
      throw new DeliveryError(`${NO_SIGN_IN}: ${message}`, details);
    }).catch((error: unknown) => {
      throw error instanceof TokenError ? new DeliveryError(`${NO_SIGN_IN}: ${error.message}`) : error;
    });
    const ttl = Math.floor(renewalTime(token) - Date.now());
    if (ttl > 0) tokens.set(this.tokenKey, token.value, { ttl });
    return token.value;
  }

  private request(method: string, path: string, authorization: string, json?: object): Promise<Answer> {
    const url = joinUrl(githubApiUrl(this.delivery.settings.enterpriseBaseURL), path);
    const headers = { accept: 'application/vnd.github+json', authorization };
    return exchange(this.delivery, { url, method, headers, json });
  }
}
