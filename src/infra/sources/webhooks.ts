import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { type Json, listAt, textAt } from '../../lib/json.js';
import type { Source } from '../../domain/spec/source.js';
import { FULL_SHA } from './git/refs.js';
import { formatBytes, LIMITS } from './limits.js';
import { highestMatch, isConstraint } from './versions.js';

export interface Push {
  provider: string;
  /** The repository's URLs, in all the forms that the provider gave. */
  repositories: string[];
  /** Full names, such as `refs/heads/main`. */
  refs: string[];
  /** Not every provider tells it. */
  defaultBranch?: string;
}

export class WebhookError extends Error {
  override readonly name = 'WebhookError';

  constructor(
    readonly status: 400 | 401,
    message: string,
  ) {
    super(message);
  }
}

interface Provider {
  name: string;
  /** The header that only this provider sends, of those that are left in the list. */
  mark: string;
  eventHeader: string;
  pushEvents: string[];
  secretKey: string;
  proofHeader: string;
  proof(secret: string, body: Buffer): string;
  read(payload: Json): Omit<Push, 'provider'>;
}

const hmac = (secret: string, body: Buffer): string => createHmac('sha256', secret).update(body).digest('hex');
const texts = (...values: (string | undefined)[]): string[] => values.filter((value) => value !== undefined);

function readPush(holder: string, urlFields: string[]): Provider['read'] {
  return (payload) => ({
    repositories: texts(...urlFields.map((field) => textAt(payload, holder, field))),
    refs: texts(textAt(payload, 'ref')),
    defaultBranch: textAt(payload, holder, 'default_branch'),
  });
}

const readGitHubPush = readPush('repository', ['html_url', 'clone_url', 'ssh_url']);

/** Gitea also sends the headers of Gogs and of GitHub, so the order matters. */
const PROVIDERS: Provider[] = [
  ...['Gitea', 'Gogs'].map((name) => ({
    name,
    mark: `x-${name.toLowerCase()}-event`,
    eventHeader: `x-${name.toLowerCase()}-event`,
    pushEvents: ['push'],
    secretKey: 'webhook.gogs.secret',
    proofHeader: `x-${name.toLowerCase()}-signature`,
    proof: hmac,
    read: readGitHubPush,
  })),
  {
    name: 'GitHub',
    mark: 'x-github-event',
    eventHeader: 'x-github-event',
    pushEvents: ['push'],
    secretKey: 'webhook.github.secret',
    proofHeader: 'x-hub-signature-256',
    proof: (secret, body) => `sha256=${hmac(secret, body)}`,
    read: readGitHubPush,
  },
  {
    name: 'GitLab',
    mark: 'x-gitlab-event',
    eventHeader: 'x-gitlab-event',
    pushEvents: ['Push Hook', 'Tag Push Hook', 'System Hook'],
    secretKey: 'webhook.gitlab.secret',
    proofHeader: 'x-gitlab-token',
    proof: (secret) => secret,
    read: readPush('project', ['web_url', 'git_http_url', 'git_ssh_url']),
  },
  {
    name: 'Bitbucket',
    mark: 'x-hook-uuid',
    eventHeader: 'x-event-key',
    pushEvents: ['repo:push'],
    secretKey: 'webhook.bitbucket.uuid',
    proofHeader: 'x-hook-uuid',
    proof: (secret) => secret.replace(/^\{(.+)\}$/, '$1'),
    read: (payload) => ({
      repositories: texts(textAt(payload, 'repository', 'links', 'html', 'href')),
      refs: listAt(payload, 'push', 'changes').flatMap((change) => {
        const side = textAt(change, 'new', 'name') ? 'new' : 'old';
        const kind = textAt(change, side, 'type')?.endsWith('tag') ? 'tags' : 'heads';
        return texts(textAt(change, side, 'name')).map((name) => `refs/${kind}/${name}`);
      }),
    }),
  },
  {
    name: 'Bitbucket Server',
    mark: 'x-event-key',
    eventHeader: 'x-event-key',
    pushEvents: ['repo:refs_changed'],
    secretKey: 'webhook.bitbucketserver.secret',
    proofHeader: 'x-hub-signature',
    proof: (secret, body) => `sha256=${hmac(secret, body)}`,
    read: (payload) => ({
      repositories: listAt(payload, 'repository', 'links', 'clone').flatMap((link) => texts(textAt(link, 'href'))),
      refs: listAt(payload, 'changes').flatMap((change) =>
        texts(textAt(change, 'ref', 'id') ?? textAt(change, 'refId')),
      ),
    }),
  },
];

/** The push that a webhook announces, or null for a ping or any other event. `secrets` is the data of `argocd-secret`. */
export function readWebhook(headers: IncomingHttpHeaders, body: Buffer, secrets: Record<string, string>): Push | null {
  const header = (name: string): string => String(headers[name] ?? '');
  const provider = PROVIDERS.find(({ mark }) => header(mark));
  if (!provider) throw new WebhookError(400, 'Not a webhook of GitHub, GitLab, Bitbucket, Gitea or Gogs');
  if (body.length > LIMITS.webhookBytes) {
    throw new WebhookError(400, `The body is larger than the limit of ${formatBytes(LIMITS.webhookBytes)}`);
  }
  const secret = secrets[provider.secretKey]?.trim();
  // `$name:key` points to another Secret in Argo CD. Taken as the secret itself, it would be easy to guess.
  if (!secret || /^\$[\w.-]+:[\w.-]+$/.test(secret)) {
    throw new WebhookError(401, `${provider.name} webhooks need a value for ${provider.secretKey} in argocd-secret`);
  }
  if (!equalInConstantTime(header(provider.proofHeader), provider.proof(secret, body))) {
    throw new WebhookError(401, `The ${provider.proofHeader} header does not match`);
  }
  if (!provider.pushEvents.includes(header(provider.eventHeader))) return null;
  const push = provider.read(parsePayload(body, header('content-type')));
  if (push.repositories.length > 0 && push.refs.length > 0) return { provider: provider.name, ...push };
  if (header(provider.eventHeader) === 'System Hook') return null;
  throw new WebhookError(400, 'The push names no repository or no ref');
}

/** Whether a push may have changed what a source's `targetRevision` resolves to. */
export function pushConcerns({ repositories, refs, defaultBranch }: Push, source: Source): boolean {
  const revision = source.targetRevision?.trim() || 'HEAD';
  if (source.chart || FULL_SHA.test(revision) || !repositories.map(hostAndPath).includes(hostAndPath(source.repoURL))) {
    return false;
  }
  const tags = `refs/tags/${source.tagPrefix ?? ''}`;
  return refs.some((ref) => {
    if (revision === 'HEAD')
      return defaultBranch ? ref === `refs/heads/${defaultBranch}` : ref.startsWith('refs/heads/');
    if (['', 'refs/', 'refs/heads/', 'refs/tags/'].some((prefix) => prefix + revision === ref)) return true;
    return (
      ref.startsWith(tags) && isConstraint(revision) && highestMatch([ref.slice(tags.length)], revision) !== undefined
    );
  });
}

/** What the HTTP and SSH addresses of one repository share. Some providers have a second host name for SSH. */
function hostAndPath(url: string): string {
  return url
    .trim()
    .toLowerCase()
    .replace(/^(\w+:\/\/(?:[^/]*@)?[^/:]+)(?::\d+)?/, '$1')
    .replace(/^(?:\w+:\/\/)?(?:[^/]*@)?(?:(?:alt)?ssh\.)?([^/:]+)[:/]+/, '$1/')
    .replace(/(?:\.git)?\/?$/, '');
}

function equalInConstantTime(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

function parsePayload(body: Buffer, contentType: string): Json {
  const text = body.toString();
  const form = contentType.startsWith('application/x-www-form-urlencoded') ? new URLSearchParams(text) : undefined;
  try {
    return JSON.parse(form?.get('payload') ?? text) as Json;
  } catch {
    throw new WebhookError(400, 'The body is not JSON');
  }
}
