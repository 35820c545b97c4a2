import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { type GitServer, startGitServer } from '../../dev/git-server.js';
import type { Json } from '../../dev/kube-api.js';
import { secretNameOf } from '../../src/domain/manage/secret-names.js';
import { configMap, secret, yaml } from '../support/manifests.js';
import { allPages } from '../support/record.js';
import { IN_CLUSTER, useStage } from '../support/stage.js';
import { uniqueName } from '../support/wait.js';
import { apiOf } from './api.js';

const stage = useStage();
const { ok, outcome } = apiOf(() => stage.synclog);
const login = { username: 'bot', password: 'open-sesame' };
const OPEN = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
const stored = (name: string) => stage.api.find(secret(name, {}, { namespace: stage.namespace }));

let locked: GitServer;
beforeAll(async () => {
  locked = await startGitServer({ auth: login });
  await stage.api.create(secret('argocd-secret', { 'server.secretkey': 'a key' }, { namespace: stage.namespace }));
  await stage.recorded('ProjectObserved');
});
afterAll(() => locked?.stop());

function lockedRepository() {
  const repository = locked.createRepository();
  repository.commit({ 'manifests.yaml': yaml(configMap('settings')) });
  return repository;
}

describe('a project', () => {
  const named = (name: string, spec: Json, metadata: Json = {}) => ({
    project: { metadata: { name, ...metadata }, spec },
  });

  it('keeps its tokens through updates, and brings back none that was revoked', async () => {
    const project = uniqueName('project');
    const spec = {
      ...OPEN,
      roles: [{ name: 'ci', policies: [`p,proj:${project}:ci,applications,get,${project}/*,allow`] }],
    };
    const params = { project, role: 'ci' };
    await ok('createProject', { body: named(project, spec) });
    await ok('createRoleToken', { params, body: { ...params, id: 'kept', expiresIn: '0', description: '' } });
    await ok('createRoleToken', { params, body: { ...params, id: 'revoked' } });
    const stale = await ok('getProject', { params });
    await ok('revokeRoleToken', { params: { ...params, iat: -1 }, query: { id: 'revoked' } });

    expect(await outcome('updateProject', { params, body: { project: stale } })).toMatch(/^10 /);
    await ok('createProject', { body: named(project, spec) });
    await ok('createProject', { body: { ...named(project, { ...spec, description: 'one' }), upsert: true } });
    const updated = await ok('updateProject', { params, body: named(project, { ...stale.spec, description: 'two' }) });

    expect(updated).toMatchObject({
      spec: { description: 'two', roles: [{ jwtTokens: [{ id: 'kept' }] }] },
      status: { jwtTokensByRole: { ci: { items: [{ id: 'kept' }] } } },
    });
    expect(await stage.recorded('ProjectObserved', ({ stream }) => stream.endsWith(project))).toMatchObject({
      actor: 'admin',
      data: { changed: ['spec.description'] },
    });
    await ok('updateProject', { params, body: named(project, OPEN) });
    await ok('updateProject', { params, body: named(project, spec) });
    expect((await ok('listRoleTokens', { params })).items).toEqual([]);
  });

  it.each([
    [
      { roles: [{ name: 'ci', policies: ['p, proj:p:ci, applications, *, other/*, allow'] }] },
      /^3 spec.roles\[0\].policies\[0\]/,
    ],
    [{ roles: [{ name: 'ci', policies: ['p, admin, applications, *, p/*, allow'] }] }, /^3 .*subject proj:p:ci/],
    [{ roles: [{ name: 'ci', groups: ['a, role:admin'] }] }, /^3 spec.roles\[0\].groups\[0\]/],
    [{ roles: [{ name: 'ci' }, { name: 'ci' }] }, /^6 spec.roles\[1\]/],
    [{ syncWindows: [{ kind: 'deny', schedule: 'never', duration: '1h', clusters: ['*'] }] }, /^3 .*schedule/],
    [{ syncWindows: [{ kind: 'deny', schedule: '* * * * *', duration: '1h' }] }, /^3 .*needs applications/],
    [{ signatureKeys: [{ keyID: 'ABC' }] }, /^3 spec.signatureKeys\[0\].keyID must be a key ID/],
  ])('is refused with %j', async (spec, expected) => {
    expect(await outcome('createProject', { body: named('p', spec) })).toMatch(expected);
  });

  it('is neither deleted nor narrowed under its applications, and default is never deleted', async () => {
    const params = { project: uniqueName('project') };
    await ok('createProject', { body: named(params.project, OPEN) });
    const { application, manifest } = stage.draft({ manifests: [], automated: null, spec: params });
    await ok('createApplication', { body: manifest });

    expect(
      await outcome('updateProject', { params, body: named(params.project, { ...OPEN, sourceRepos: [] }) }),
    ).toMatch(/^3 .*1 of its/);
    expect(await outcome('deleteProject', { params })).toMatch(/^3 .*used by 1/);
    expect(await outcome('deleteProject', { params: { project: 'default' } })).toMatch(/^3 /);
    await ok('deleteApplication', { params: { name: application.name }, query: { cascade: false } });
    await ok('deleteProject', { params });
    expect(await outcome('getProject', { params })).toMatch(/^5 /);
  });

  it('shows its open windows, global projects and repositories', async () => {
    const [project, global] = [uniqueName('project'), await stage.project()];
    const window = { kind: 'deny', duration: '1h', applications: ['*'] };
    const syncWindows = [
      { ...window, schedule: '* * * * *' },
      { ...window, schedule: '0 0 29 2 *', duration: '1s' },
    ];
    await ok('createProject', { body: named(project, { syncWindows }, { labels: { tier: 'x' } }) });
    await stage.configure({
      globalProjects: JSON.stringify([{ projectName: global, labelSelector: { matchLabels: { tier: 'x' } } }]),
    });
    const { url: repo } = lockedRepository();
    await ok('createRepository', { body: { repo, project } });

    expect((await ok('getProjectSyncWindows', { params: { project } })).windows).toEqual([syncWindows[0]]);
    expect(await ok('getDetailedProject', { params: { project } })).toMatchObject({
      globalProjects: [{ metadata: { name: global } }],
      repositories: [{ repo, connectionState: { status: 'Failed' } }],
      clusters: [],
    });
  });
});

describe('a repository', () => {
  it('is tried, stored as Argo CD stores it, used at once, and deleted', async () => {
    const repository = lockedRepository();
    const params = { repo: repository.url };
    const body = { ...params, ...login, githubAppID: 0, connectionState: { status: '' } };
    const name = secretNameOf('repository', repository.url);

    expect(
      await outcome('validateRepository', {
        params,
        query: { ...login, password: 'wrong' },
        body: params.repo as Json,
      }),
    ).toMatch(/^3 /);
    await ok('validateRepository', { params, query: login, body: params.repo as Json });
    expect(await outcome('createRepository', { body: params })).toMatch(/^3 .*cannot be read/);
    const options = { enableLfs: true, depth: 1 };
    expect(await ok('createRepository', { body: { ...body, ...options } })).toMatchObject(options);
    await ok('createRepository', { body, query: { upsert: true } });
    await ok('createRepository', { body });
    await ok('createRepository', { body });
    await ok('createApplication', { body: stage.draft({ repository, automated: null }).manifest });

    expect(await ok('getRepository', { params })).toEqual({
      ...params,
      type: 'git',
      username: 'bot',
      connectionState: { status: 'Successful', message: '', attemptedAt: expect.any(String) },
    });
    expect((await stored(name)).metadata.labels).toEqual({ 'argocd.argoproj.io/secret-type': 'repository' });
    expect(await outcome('createRepository', { body: { ...body, name: 'shop' } })).toMatch(/^3 .*upsert/);
    expect(await ok('createRepository', { body: { ...body, name: 'shop' }, query: { upsert: true } })).toMatchObject({
      name: 'shop',
    });
    expect(await ok('updateRepository', { params, body: { ...body, password: 'wrong' } })).toMatchObject({
      connectionState: { status: 'Failed' },
    });
    await ok('deleteRepository', { params });
    expect([await stored(name), await outcome('getRepository', { params })]).toEqual([
      undefined,
      expect.stringMatching(/^5 /),
    ]);
  });

  it('takes the credentials of a template', async () => {
    const { url: repo } = lockedRepository();
    const url = new URL(repo).origin;

    await ok('createRepoCreds', { body: { url, ...login, password: 'wrong' } });
    await ok('updateRepoCreds', { params: { url }, body: { url, ...login } });

    expect(await ok('createRepository', { body: { repo } })).toMatchObject({
      inheritedCreds: true,
      connectionState: { status: 'Successful' },
    });
    expect((await ok('listRepoCreds')).items).toEqual([{ url, type: 'git', username: 'bot' }]);
    await ok('deleteRepoCreds', { params: { url } });
    expect((await ok('getRepository', { params: { repo } })).connectionState.status).toBe('Failed');
  });

  it('that someone else made only loses its label', async () => {
    const [{ url }, name] = [lockedRepository(), uniqueName('by-hand')];
    const labels = { 'argocd.argoproj.io/secret-type': 'repository' };
    await stage.api.create(secret(name, { url, ...login }, { namespace: stage.namespace, labels }));

    await ok('deleteRepository', { params: { repo: url } });

    expect((await stored(name)).metadata.labels).toBeUndefined();
  });
});

describe('a cluster', () => {
  it('is tried, registered, found by name, changed without losing its token, and removed', async () => {
    const { server, ca } = stage.cluster;
    const bearerToken = await stage.api.serviceAccountToken(stage.namespace, 'synclog');
    const config = { bearerToken, tlsClientConfig: { insecure: false, caData: Buffer.from(ca).toString('base64') } };
    const body = { server, name: 'second', config };
    const byName = { params: { cluster: 'second' }, query: { 'id.type': 'name' } };

    expect(await outcome('createCluster', { body: { ...body, config: { ...config, bearerToken: 'wrong' } } })).toMatch(
      /^3 .*401/,
    );
    expect(await outcome('createCluster', { body: { ...body, config: { awsAuthConfig: {} } } })).toMatch(
      /^3 body.config.awsAuthConfig/,
    );
    expect(await outcome('createCluster', { body: { ...body, name: 'in-cluster' } })).toMatch(/^6 /);
    await ok('createCluster', { body });
    await ok('createCluster', { body });
    const spec = { destination: { name: 'second', namespace: 'unused' } };
    await ok('createApplication', { body: stage.draft({ manifests: [], automated: null, spec }).manifest });
    await ok('updateCluster', {
      ...byName,
      query: { ...byName.query, updatedFields: 'labels' },
      body: { labels: { env: 'prod' } },
    });

    const cluster = await ok('getCluster', byName);
    expect(cluster).toMatchObject({
      server,
      labels: { env: 'prod' },
      info: {
        connectionState: { status: 'Successful' },
        serverVersion: expect.stringMatching(/^1\.\d+/),
        applicationsCount: 1,
      },
    });
    expect(cluster.config).toEqual({ tlsClientConfig: { insecure: false } });
    expect(await outcome('updateCluster', { ...byName, body: cluster })).toMatch(/^3 .*cannot be used/);
    expect(JSON.parse(atob((await stored(secretNameOf('cluster', server))).data.config))).toEqual(config);
    expect(JSON.stringify(await allPages(stage.synclog, '/api/v1/events'))).not.toContain(bearerToken);
    await ok('deleteCluster', { params: { cluster: server } });
    expect((await ok('listClusters')).items).toMatchObject([{ server: IN_CLUSTER, name: 'in-cluster' }]);
  });
});

it('has put no password on record', async () => {
  const events = await allPages(stage.synclog, '/api/v1/events');

  expect(events.filter(({ data }) => data.note?.startsWith('repository ')).length).toBeGreaterThan(0);
  expect(JSON.stringify(events)).not.toMatch(new RegExp(`${login.password}|${btoa(login.password)}`));
});
