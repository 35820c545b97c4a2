import { createHmac } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import pg from 'pg';
import { startGitServer } from '../../dev/git-server.js';
import type { Json } from '../../dev/kube-api.js';
import { configMap, secret, yaml } from '../support/manifests.js';
import { allPages, getJson } from '../support/record.js';
import { Stage, type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { chart, SETTINGS_TEMPLATE } from './charts.js';

const stage = useStage({ args: ['--poll-interval', '0', '--log-level', 'debug'] });
const auth = { username: 'robot', password: uniqueName('correct-horse') };
const wrongPassword = uniqueName('wrong-horse');
const privateGit = await startGitServer({ auth });
afterAll(() => privateGit.stop());

async function expectNoPasswordAnywhere(app: TestApplication) {
  const database = new pg.Client(stage.databaseUrl);
  await database.connect();
  const blobs = await database.query('SELECT bytes FROM blobs').finally(() => database.end());
  const places = {
    events: await app.events(),
    blobs: blobs.rows.map(({ bytes }) => String(bytes)),
    status: (await app.get()).status,
    api: await Promise.all(
      [app.path(), app.path('/diff'), '/api/v1/summaries', '/metrics'].map((path) => stage.synclog.http('GET', path)),
    ),
    history: await app.operations(),
    output: stage.synclog.output(),
  };
  const forms = [auth.password, wrongPassword].flatMap((password) => [password, btoa(`${auth.username}:${password}`)]);
  const leaking = Object.entries(places).filter(([, content]) =>
    forms.some((form) => JSON.stringify(content).includes(form)),
  );
  expect(leaking.map(([place]) => place)).toEqual([]);
}

it.concurrent('reads a private repository once its Secret is right, and shows the password nowhere', async () => {
  const repository = privateGit.createRepository();
  const metadata = { namespace: stage.namespace, labels: { 'argocd.argoproj.io/secret-type': 'repository' } };
  const store = (password: string) =>
    stage.api.apply(secret('private', { url: repository.url, ...auth, password }, metadata));
  await store(wrongPassword);
  const app = await stage.application({ repository, manifests: [configMap('web')] });
  expect(await app.condition('ComparisonError')).toMatch(/credentials|authentication/i);
  await expectNoPasswordAnywhere(app);

  await store(auth.password);

  expect((await app.synced()).conditions).toBeUndefined();
  await expectNoPasswordAnywhere(app);
});

it.concurrent('takes credentials from the URL, and shows them nowhere', async () => {
  const repository = privateGit.createRepository();
  const source = (password: string) => ({ repoURL: repository.url.replace('://', `://${auth.username}:${password}@`) });
  const { application: app, manifest } = stage.draft({
    repository,
    manifests: [configMap('web')],
    source: source(wrongPassword),
  });
  // kubectl copies the spec into an annotation.
  await stage.cluster.kubectl(['apply', '-f', '-'], yaml(manifest));
  await app.condition('ComparisonError');

  await app.patch({ spec: { source: source(auth.password) } });

  expect((await app.synced()).conditions).toBeUndefined();
  await expectNoPasswordAnywhere(app);
});

it.concurrent('syncs on a signed webhook with no poll, and refuses one with a wrong signature', async () => {
  const key = uniqueName('key');
  await stage.api.create(secret('argocd-secret', { 'webhook.github.secret': key }, { namespace: stage.namespace }));
  const [app, bystander] = await Promise.all([1, 2].map(() => stage.application({ manifests: [configMap('web')] })));
  await Promise.all([app.synced(), bystander.synced()]);
  app.revision = app.repository.commit({ 'manifests.yaml': yaml(configMap('web', { key: 'pushed' })) });
  const repository = { html_url: app.repository.url.replace(/\.git$/, ''), default_branch: 'main' };
  const body = JSON.stringify({ ref: 'refs/heads/main', repository });
  const deliver = async (signingKey: string) => {
    const signature = `sha256=${createHmac('sha256', signingKey).update(body).digest('hex')}`;
    const headers = { 'content-type': 'application/json', 'x-github-event': 'push', 'x-hub-signature-256': signature };
    return (await fetch(`${stage.synclog.url}/api/webhook`, { method: 'POST', headers, body })).status;
  };

  expect(await deliver('another key')).toBe(401);
  await eventually(async () => (await deliver(key)) === 200);

  await app.synced();
  expect(await app.events('RefreshRequested')).toMatchObject([{ actor: 'webhook:GitHub' }]);
  expect(await bystander.events('RefreshRequested')).toEqual([]);
});

describe('beside a second instance with a namespace of Applications', () => {
  const second = new Stage();
  const team = uniqueName('team');
  beforeAll(async () => {
    await second.prepare();
    await second.api.createNamespace(team);
    await second.launch({ args: ['--poll-interval', '0', '--application-namespaces', team] });
  });
  afterAll(() => second.finish());

  it('renders one chart for three Applications of one name, each seeing and pruning only its own', async () => {
    const repository = stage.git.createRepository();
    const template = `${SETTINGS_TEMPLATE}  place: {{ .Release.Namespace }}\n`;
    repository.commit({
      ...chart('chart', { owner: '' }, template),
      'chart/templates/extra.yaml': yaml(configMap('extra')),
    });
    const helm = { parameters: [{ name: 'owner', value: '$ARGOCD_APP_NAME' }] };
    const options = {
      name: 'shop',
      repository,
      source: { path: 'chart', helm },
      options: ['PrunePropagationPolicy=background'],
    };
    const project = await second.project({ sourceNamespaces: [team] });
    const apps = await Promise.all([
      stage.application(options),
      second.application(options),
      second.application({ ...options, namespace: team, spec: { project } }),
    ]);

    for (const [index, app] of apps.entries()) {
      expect((await app.synced()).conditions).toBeUndefined();
      const owner = index === 2 ? `${team}_shop` : 'shop';
      expect((await app.find(configMap('shop'))).data).toEqual({ owner, place: app.destination });
    }
    const names = apps.map(({ qualifiedName }) => qualifiedName);
    expect(await shopsOf(stage)).toEqual(Array(3).fill(names.slice(0, 1)));
    expect(await shopsOf(second)).toEqual(Array(3).fill(names.slice(1).sort()));

    await apps[1].push({ 'chart/templates/extra.yaml': null });
    await apps[1].gone(configMap('extra'));
    for (const app of [apps[0], apps[2]]) expect(await app.find(configMap('extra'))).toBeDefined();
    const touchedBy = async (by: Stage) => {
      const written = (await by.writes()).map(({ objectRef }) => objectRef?.namespace);
      return apps.map(
        ({ destination, address }) => written.includes(destination) || written.includes(address.namespace),
      );
    };
    expect(await touchedBy(stage)).toEqual([true, false, false]);
    expect(await touchedBy(second)).toEqual([false, true, true]);
  });
});

/** The Applications named shop in its list, its history and its events. */
async function shopsOf({ synclog }: Stage): Promise<string[][]> {
  const lists: string[][] = [
    (await getJson(synclog, '/api/v1/applications')).items.map(
      ({ metadata }: Json) => `${metadata.namespace}/${metadata.name}`,
    ),
    (await allPages(synclog, '/api/v1/operations')).map(({ application }) => application),
    (await allPages(synclog, '/api/v1/events')).map(({ stream }) => stream.replace('application/', '')),
  ];
  return lists.map((names) => [...new Set(names.filter((name) => name.endsWith('/shop')))].sort());
}
