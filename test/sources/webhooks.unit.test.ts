import { createHmac } from 'node:crypto';
import { describe, expect, it } from '@jest/globals';
import { pushConcerns, readWebhook } from '../../src/infra/sources/webhooks.js';

const url = 'https://example.com/org/shop';
const ref = 'refs/heads/main';
const hmac = (secret: string, body: Buffer) => createHmac('sha256', secret).update(body).digest('hex');
const refusal = (status: number) => expect.objectContaining({ status });
const gitHub = (event: string) => (secret: string, body: Buffer) => ({
  'x-github-event': event,
  'x-hub-signature-256': `sha256=${hmac(secret, body)}`,
});

describe.each<[string, string, object, (secret: string, body: Buffer) => Record<string, string>]>([
  ['GitHub', 'github.secret', { ref, repository: { html_url: url } }, gitHub('push')],
  [
    'GitLab',
    'gitlab.secret',
    { ref, project: { web_url: url } },
    (secret) => ({ 'x-gitlab-event': 'Push Hook', 'x-gitlab-token': secret }),
  ],
  [
    'Gitea',
    'gogs.secret',
    { ref, repository: { html_url: url } },
    (secret, body) => ({
      ...gitHub('push')(secret, body),
      'x-gitea-event': 'push',
      'x-gitea-signature': hmac(secret, body),
    }),
  ],
  [
    'Gogs',
    'gogs.secret',
    { ref, repository: { html_url: url } },
    (secret, body) => ({ 'x-gogs-event': 'push', 'x-gogs-signature': hmac(secret, body) }),
  ],
  [
    'Bitbucket',
    'bitbucket.uuid',
    { push: { changes: [{ new: { type: 'branch', name: 'main' } }] }, repository: { links: { html: { href: url } } } },
    (secret) => ({ 'x-event-key': 'repo:push', 'x-hook-uuid': secret }),
  ],
  [
    'Azure DevOps',
    'azuredevops.password',
    { eventType: 'git.push', resource: { refUpdates: [{ name: ref }], repository: { remoteUrl: url } } },
    (secret) => ({ 'x-vss-activityid': '1', authorization: `Basic ${btoa(`hooks:${secret}`)}` }),
  ],
  [
    'Bitbucket Server',
    'bitbucketserver.secret',
    { changes: [{ ref: { id: ref } }], repository: { links: { clone: [{ href: url }] } } },
    (secret, body) => ({ 'x-event-key': 'repo:refs_changed', 'x-hub-signature': `sha256=${hmac(secret, body)}` }),
  ],
])('a webhook of %s', (provider, key, payload, sign) => {
  const body = Buffer.from(JSON.stringify(payload));
  const secrets = { [`webhook.${key}`]: 'right', 'webhook.azuredevops.username': 'hooks' };

  it('is read when it is signed with the secret', () => {
    expect(readWebhook(sign('right', body), body, secrets)).toEqual({ provider, repositories: [url], refs: [ref] });
  });

  it('is refused with another secret, or when none is configured', () => {
    expect(() => readWebhook(sign('wrong', body), body, secrets)).toThrow(refusal(401));
    expect(() => readWebhook(sign('right', body), body, {})).toThrow(refusal(401));
  });
});

describe('a webhook', () => {
  const secrets = { 'webhook.github.secret': "It's a Secret to Everybody" };
  const send = (event: string, text: string, headers = {}) => {
    const body = Buffer.from(text);
    return readWebhook({ ...gitHub(event)(secrets['webhook.github.secret'], body), ...headers }, body, secrets);
  };

  it('that is no push gives nothing', () => {
    expect(send('ping', '{}')).toBeNull();
  });

  it.each([
    [{ repoURL: 'oci://ghcr.io/org/charts/db', targetRevision: '1.2.0' }, true],
    [{ repoURL: 'ghcr.io/org/charts', chart: 'db', targetRevision: '1.x' }, true],
    [{ repoURL: 'ghcr.io/org/charts', chart: 'db', targetRevision: '2.x' }, false],
    [{ repoURL: 'ghcr.io/org/charts', chart: 'web', targetRevision: '1.x' }, false],
    [{ repoURL: 'oci://ghcr.io/org/charts/db' }, false],
  ])('for a package in GHCR concerns %j: %s', (source, expected) => {
    const version = { container_metadata: { tag: { name: '1.2.0' } } };
    const published = {
      name: 'charts/db',
      package_type: 'CONTAINER',
      owner: { login: 'Org' },
      package_version: version,
    };
    const push = send('package', JSON.stringify({ action: 'published', package: published }));
    expect(push && pushConcerns(push, source)).toBe(expected);
  });

  it('may come as a form', () => {
    const form = new URLSearchParams({ payload: JSON.stringify({ ref, repository: { html_url: url } }) });
    expect(send('push', String(form), { 'content-type': 'application/x-www-form-urlencoded' })?.refs).toEqual([ref]);
  });

  it('is a bad request without a known sender or a proper body', () => {
    expect(() => readWebhook({}, Buffer.from('{}'), secrets)).toThrow(refusal(400));
    for (const text of ['{', 'null', '{"ref": 1}']) expect(() => send('push', text)).toThrow(refusal(400));
  });
});

describe('a push', () => {
  const push = { provider: 'GitHub', repositories: [url], refs: [ref], defaultBranch: 'main' };

  it.each([
    ['git@example.com:org/shop.git', true],
    ['ssh://git@example.com:2222/org/shop', true],
    ['http://robot:secret@EXAMPLE.com/org/shop.git/', true],
    ['https://example.com/org/shop-2', false],
    ['https://example.org/org/shop', false],
  ])('concerns %s: %s', (repoURL, expected) => {
    expect(pushConcerns(push, { repoURL })).toBe(expected);
  });

  it.each([
    'https://org@dev.azure.com/org/team/_git/shop',
    'git@ssh.dev.azure.com:v3/org/team/shop',
    'https://org.visualstudio.com/DefaultCollection/team/_git/shop',
  ])('to Azure DevOps concerns %s', (repoURL) => {
    expect(pushConcerns({ ...push, repositories: ['https://dev.azure.com/org/team/_git/shop'] }, { repoURL })).toBe(
      true,
    );
  });

  it.each([
    [ref, 'main', true],
    [ref, ref, true],
    ['refs/heads/dev', 'HEAD', false],
    ['refs/tags/v1.2.0', '1.x', true],
    ['refs/tags/v2.0.0', '1.x', false],
    [ref, 'a'.repeat(40), false],
  ])('to %s concerns the revision %s: %s', (pushed, targetRevision, expected) => {
    expect(pushConcerns({ ...push, refs: [pushed] }, { repoURL: url, targetRevision })).toBe(expected);
  });
});

it.each([
  [
    { 'x-gitlab-event': 'Merge Request Hook', 'x-gitlab-token': 'right' },
    { project: { id: 7, path_with_namespace: 'Org/Shop' } },
    ['7', 'org/shop'],
  ],
  [
    { 'x-event-key': 'pullrequest:created', 'x-hook-uuid': 'right' },
    { repository: { name: 'The Shop', full_name: 'org/shop' } },
    ['the shop', 'shop'],
  ],
])("names a pull request's repository for %j", (headers, payload, names) => {
  const secrets = { 'webhook.gitlab.secret': 'right', 'webhook.bitbucket.uuid': 'right' };

  expect(readWebhook(headers, Buffer.from(JSON.stringify(payload)), secrets)).toMatchObject({ names });
});
