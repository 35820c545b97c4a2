import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { type Json, listAt, textAt, valueAt } from '../../lib/json.js';
import { formatBytes, LIMITS } from './limits.js';
import type { PullRequestChange, Push } from './push.js';

export { type PullRequestChange, type Push, pushConcerns } from './push.js';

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
  /** Undefined if the body names the event, in `eventType`. */
  eventHeader?: string;
  pushEvents: string[];
  secretKey: string;
  proofHeader: string;
  proof(secret: string, body: Buffer, secrets: Record<string, string>): string;
  /** Null if there is nothing to refresh for. */
  read(payload: Json, event: string): Omit<Push, 'provider'> | null;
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

/** A chart or an artifact that was published to GitHub's container registry. */
function readPackage(payload: Json): ReturnType<Provider['read']> {
  const at = (...path: string[]): string | undefined => textAt(payload, 'package', ...path);
  const tag = at('package_version', 'container_metadata', 'tag', 'name');
  if (textAt(payload, 'action') !== 'published' || at('package_type')?.toLowerCase() !== 'container' || !tag)
    return null;
  return { repositories: [`oci://ghcr.io/${at('owner', 'login')}/${at('name')}`], refs: [`refs/tags/${tag}`] };
}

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
    pushEvents: ['push', 'package'],
    secretKey: 'webhook.github.secret',
    proofHeader: 'x-hub-signature-256',
    proof: (secret, body) => `sha256=${hmac(secret, body)}`,
    read: (payload, event) => (event === 'package' ? readPackage(payload) : readGitHubPush(payload, event)),
  },
  {
    name: 'Azure DevOps',
    mark: 'x-vss-activityid',
    pushEvents: ['git.push'],
    secretKey: 'webhook.azuredevops.password',
    proofHeader: 'authorization',
    proof: (secret, _body, secrets) =>
      `Basic ${Buffer.from(`${secrets['webhook.azuredevops.username']?.trim() ?? ''}:${secret}`).toString('base64')}`,
    read: (payload) => ({
      repositories: texts(textAt(payload, 'resource', 'repository', 'remoteUrl')),
      refs: listAt(payload, 'resource', 'refUpdates').flatMap((update) => texts(textAt(update, 'name'))),
      defaultBranch: textAt(payload, 'resource', 'repository', 'defaultBranch')?.replace(/^refs\/heads\//, ''),
    }),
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

/** GitHub and Gitea, GitLab, Azure DevOps, and the two Bitbuckets. */
const PULL_REQUEST_EVENT = /^(pull_request(_label|_sync)?$|Merge Request Hook$|git\.pullrequest\.|pullrequest:|pr:)/;
const REPOSITORY_NAMES = [
  'repository.name',
  'project.id',
  'project.path_with_namespace',
  'resource.repository.name',
  'pullRequest.toRef.repository.slug',
];

function readPullRequest(payload: Json): string[] {
  const names = REPOSITORY_NAMES.map((path) => valueAt(payload, ...path.split('.')));
  // Bitbucket Cloud's `name` is for display, and only `full_name` has the slug.
  return [...names, textAt(payload, 'repository', 'full_name')?.split('/').at(-1)].flatMap((name) =>
    typeof name === 'string' || typeof name === 'number' ? String(name).toLowerCase() : [],
  );
}

/** What a webhook announces, or null for a ping or any other event. `secrets` is the data of `argocd-secret`. */
export function readWebhook(
  headers: IncomingHttpHeaders,
  body: Buffer,
  secrets: Record<string, string>,
): Push | PullRequestChange | null {
  const header = (name: string): string => String(headers[name] ?? '');
  const provider = PROVIDERS.find(({ mark }) => header(mark));
  if (!provider) throw new WebhookError(400, 'Not a webhook of GitHub, GitLab, Bitbucket, Azure DevOps, Gitea or Gogs');
  if (body.length > LIMITS.webhookBytes) {
    throw new WebhookError(400, `The body is larger than the limit of ${formatBytes(LIMITS.webhookBytes)}`);
  }
  const secret = secrets[provider.secretKey]?.trim();
  // `$name:key` points to another Secret in Argo CD. Taken as the secret itself, it would be easy to guess.
  if (!secret || /^\$[\w.-]+:[\w.-]+$/.test(secret)) {
    throw new WebhookError(401, `${provider.name} webhooks need a value for ${provider.secretKey} in argocd-secret`);
  }
  if (!equalInConstantTime(header(provider.proofHeader), provider.proof(secret, body, secrets))) {
    throw new WebhookError(401, `The ${provider.proofHeader} header does not match`);
  }
  const payload = (): Json => parsePayload(body, header('content-type'));
  const event = provider.eventHeader ? header(provider.eventHeader) : (textAt(payload(), 'eventType') ?? '');
  if (PULL_REQUEST_EVENT.test(event)) return { provider: provider.name, names: readPullRequest(payload()) };
  const push = provider.pushEvents.includes(event) ? provider.read(payload(), event) : null;
  if (!push) return null;
  if (push.repositories.length > 0 && push.refs.length > 0) return { provider: provider.name, ...push };
  if (event === 'System Hook') return null;
  throw new WebhookError(400, 'The push names no repository or no ref');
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
