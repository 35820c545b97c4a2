import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { configMap, secret, widget, widgetDefinition, yaml } from '../support/manifests.js';
import { IN_CLUSTER, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { listOf, TestSet } from './test-set.js';

const stage = useStage();
const TOKEN = 'token-that-stays-out';
const here = { namespace: stage.namespace };
const pulls: Json[] = [];

/** A plugin and a Git host in one. */
const host = createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${TOKEN}`) return void response.writeHead(401).end();
  if (request.method === 'GET') return void response.end(JSON.stringify(pulls));
  const { input } = (await json(request)) as Json;
  response.end(JSON.stringify({ output: { parameters: [{ answer: `${input.parameters.for}-answered` }] } }));
});
const hostUrl = () => `http://127.0.0.1:${(host.address() as AddressInfo).port}`;

beforeAll(async () => {
  await once(host.listen(0, '127.0.0.1'), 'listening');
  await stage.api.create(secret('argocd-secret', { 'webhook.github.secret': 'signing', 'plugin.token': TOKEN }, here));
});
afterAll(() => void host.close());

function webhook(event: string, payload: Json): Promise<Json> {
  const body = JSON.stringify(payload);
  const headers = {
    'x-github-event': event,
    'x-hub-signature-256': `sha256=${createHmac('sha256', 'signing').update(body).digest('hex')}`,
  };
  return eventually(async () => {
    const response = await fetch(`${stage.synclog.url}/api/webhook`, { method: 'POST', headers, body });
    return response.ok && response.json();
  });
}

async function ofFiles(files: Record<string, string | Buffer>, more: Json = {}) {
  const set = new TestSet(stage);
  set.repository.commit(files);
  const git = { repoURL: set.repository.url, revision: 'main', files: [{ path: 'envs/*.yaml' }], ...more };
  return set.create({ goTemplate: true, id: '{{ .env.name | lower }}', generators: [{ git }] });
}

describe('generators', () => {
  it('reads files as people save them, follows a push, and appends nothing for one that changes no parameter', async () => {
    const set = await ofFiles({
      'envs/a.yaml': '\ufeffenv:\r\n  name: A\r\n',
      'envs/deep/b.yaml': '[{"env": {"name": "B"}}]',
    });
    await set.has('a', 'b');
    const push = (files: Json) => {
      set.repository.commit(files);
      return webhook('push', { ref: 'refs/heads/main', repository: { clone_url: set.repository.url } });
    };
    expect(await push({ 'README.md': 'No parameter' })).toMatchObject({ sets: 1 });
    await stage.synclog.json(['appset', 'diff', set.name]);
    await push({ 'envs/c.yaml': 'env: {name: C}' });
    await set.has('a', 'b', 'c');
    expect((await set.events('GenerationRequested', 'ApplicationsGenerated')).map(({ type }) => type)).toEqual([
      'ApplicationsGenerated',
      'GenerationRequested',
      'ApplicationsGenerated',
    ]);
  });

  it('asks again after requeueAfterSeconds', async () => {
    const set = await ofFiles({ 'envs/a.yaml': 'env: {name: a}' }, { requeueAfterSeconds: 1 });
    await set.has('a');
    set.repository.commit({ 'envs/b.yaml': 'env: {name: b}' });
    await set.has('a', 'b');
    await set.edit({ generators: [] });
    expect(await set.events('GenerationRequested')).toEqual([]);
  });

  it('follows cluster Secrets, and asks a plugin about each', async () => {
    await stage.api.create(configMap('plugin', { baseUrl: hostUrl(), token: '$plugin.token' }, here));
    const clusters = { selector: { matchLabels: { env: 'prod' } } };
    const plugin = { configMapRef: { name: 'plugin' }, input: { parameters: { for: '{{name}}' } } };
    const set = await new TestSet(stage).create({
      id: '{{answer}}',
      generators: [{ matrix: { generators: [{ clusters }, { plugin }] } }],
    });
    await set.condition('ResourcesUpToDate');
    const labels = { 'argocd.argoproj.io/secret-type': 'cluster', env: 'prod' };
    const data = { name: 'home', server: IN_CLUSTER, config: JSON.stringify({ bearerToken: TOKEN }) };
    const cluster = await stage.api.create(secret('home', data, { labels, annotations: { copy: TOKEN }, ...here }));
    await set.has('home-answered');
    await stage.api.delete(cluster);
    await set.has();
  });

  it('reads a cluster decision resource', async () => {
    const group = `${uniqueName('placement')}.example.com`;
    await stage.api.create(widgetDefinition(group));
    const decision = await eventually(() => stage.api.create(widget(group, 'chosen', {}, here)));
    await stage.api.patch(
      decision,
      { status: { decisions: [{ to: 'in-cluster' }, { to: 'unknown' }] } },
      { subresource: 'status' },
    );
    await stage.api.create(
      configMap(
        'decisions',
        { apiVersion: `${group}/v1`, kind: 'widgets', statusListKey: 'decisions', matchKey: 'to' },
        here,
      ),
    );
    const generators = [{ clusterDecisionResource: { configMapRef: 'decisions', name: 'chosen' } }];
    const set = await new TestSet(stage).create({ id: '{{name}}', generators });
    await set.condition('ResourcesUpToDate');
    expect(await set.ids()).toEqual(['in-cluster']);
  });

  it('makes an Application for a pull request when its webhook comes', async () => {
    const github = {
      api: hostUrl(),
      owner: 'acme',
      repo: 'Shop',
      tokenRef: { secretName: 'argocd-secret', key: 'plugin.token' },
    };
    const set = await new TestSet(stage).create({
      id: '{{number}}-{{branch_slug}}',
      generators: [{ pullRequest: { github } }],
    });
    await set.condition('ResourcesUpToDate');
    pulls.push({ number: 7, title: 'Fix', head: { ref: 'fix/Cart', sha: 'a'.repeat(40) }, base: { ref: 'main' } });
    expect(await webhook('pull_request', { action: 'opened', repository: { name: 'other' } })).toEqual({
      refreshed: 0,
    });
    expect(await webhook('pull_request', { action: 'opened', repository: { name: 'shop' } })).toEqual({
      refreshed: 0,
      sets: 1,
    });
    await set.has('7-fix-cart');
  });
});

describe('the command line', () => {
  it('previews a revision and a file, and writes nothing', async () => {
    const set = await ofFiles(
      Object.fromEntries(['a', 'b', 'c'].map((id) => [`envs/${id}.yaml`, `env: {name: ${id}}`])),
    );
    await set.condition('ResourcesUpToDate');
    const { cli, home } = { cli: stage.synclog.cli.bind(stage.synclog), home: stage.synclog.home };
    set.repository.git('switch', '--quiet', '--create', 'proposal');
    set.repository.commit({ envs: null, 'envs/d.yaml': 'env: {name: d}' });
    const proposal = await cli(['appset', 'diff', set.name, '--revision', 'proposal', '-o', 'markdown']);
    expect(proposal.code).toBe(1);
    expect(proposal.stdout).toContain(
      '1 Application would be made, 0 changed and 3 deleted; 0 unchanged. The deletions would wait',
    );
    expect(proposal.stdout).toContain(`\`${set.name}-a\` would be deleted\n\n\`\`\`diff\n`);

    const file = join(home, 'set.yaml');
    const source = { repoURL: `https://user:${TOKEN}@example.com/shop.git`, path: 'new' };
    writeFileSync(file, yaml(configMap('other'), set.manifest({ generators: [listOf('a', 'b')], spec: { source } })));
    const edited = await cli(['appset', 'diff', '--file', file]);
    expect(edited.stdout).toMatch(/-c would be deleted[^]*-a would be changed[^]*\+ +path: new/);
    expect(edited.stdout).not.toContain(TOKEN);

    writeFileSync(file, yaml(set.manifest({ generators: [{ list: { elemnts: [] } }] })));
    expect(await cli(['appset', 'diff', '--file', file])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('list.elemnts'),
    });
    expect(await set.writes()).toEqual(['create a', 'create b', 'create c']);

    expect((await cli(['appset', 'list'])).stdout).toMatch(new RegExp(`${set.name} +git +3 +driven +Healthy`));
    expect((await cli(['appset', 'explain', set.name, `${set.name}-b`])).stdout).toMatch(
      /exists because generators\[0\]\.git gives it[^]*path\.filename: +b\.yaml/,
    );
  });

  it('shows a stranger no set, and runs no spec of theirs', async () => {
    const set = await new TestSet(stage).create({ generators: [listOf('a')] });
    await set.has('a');
    await stage.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'stranger', ...here } });
    const token = await stage.api.serviceAccountToken(stage.namespace, 'stranger');
    const ask = (method: string, path: string, body?: Json) =>
      stage.synclog.http(method, `/api/v1/applicationsets${path}`, body, token);
    expect((await ask('GET', '')).body).toEqual({ items: [] });
    for (const suffix of ['', '/diff', '/history', '/replay', `/applications/${set.name}-a`])
      expect([suffix, (await ask('GET', `/${set.name}${suffix}`)).status]).toEqual([suffix, 404]);
    expect((await ask('POST', `/${set.name}/diff`, { spec: {} })).status).toBe(403);
  });

  it('refuses doctor, which tells of every set, to one who may get only Applications and projects', async () => {
    await (await new TestSet(stage).create({ generators: [listOf('a')] })).has('a');
    const [apiVersion, metadata] = ['rbac.authorization.k8s.io/v1', { name: 'reader', ...here }];
    const rules = [{ apiGroups: ['argoproj.io'], resources: ['applications', 'appprojects'], verbs: ['get'] }];
    await stage.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    await stage.api.create({ apiVersion, kind: 'Role', metadata, rules });
    await stage.api.create({
      apiVersion,
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    });
    const token = await stage.api.serviceAccountToken(stage.namespace, 'reader');
    await eventually(async () => (await stage.synclog.http('POST', '/api/v1/verify', {}, token)).status === 200);
    expect(await stage.synclog.cli(['doctor'], { env: { SYNCLOG_TOKEN: token } })).toMatchObject({
      stderr: expect.stringContaining('permission denied'),
    });
  });

  it('refuses to redact what a set still decides from', async () => {
    const { data } = await stage.recorded('ApplicationsGenerated');
    const { body } = await stage.synclog.http('POST', '/api/v1/redactions', {
      digest: data.applications,
      reason: 'A test',
    });
    expect(body.message).toContain('still current');
  });

  it('replays a set offline, from a bundle that holds no token', async () => {
    const { stream } = await stage.recorded('ApplicationWriteStarted');
    const bundle = join(stage.synclog.home, 'bundle.jsonl');
    const { body } = await stage.synclog.http('GET', '/api/v1/export');
    writeFileSync(bundle, body);
    const blobs = (body as string)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ kind }) => kind === 'blob');
    expect(blobs).not.toEqual([]);
    expect(body + blobs.map((blob) => Buffer.from(blob.content, blob.encoding).toString()).join()).not.toContain(TOKEN);
    const replay = await stage.synclog.json(['appset', 'replay', stream.split('/')[2], '--bundle', bundle]);
    expect(replay).toMatchObject({ verdict: 'match', decisions: 1 });
  });
});
