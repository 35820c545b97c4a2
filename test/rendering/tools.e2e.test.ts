import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from '@jest/globals';
import { startGitServer } from '../../dev/git-server.js';
import type { Json } from '../../dev/kube-api.js';
import { temporaryFolder } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { configMap, deployment, namespace, secret, yaml } from '../support/manifests.js';
import { getJson } from '../support/record.js';
import { type TestApplication, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { chart, PASSWORD_TEMPLATE, SETTINGS_TEMPLATE } from './charts.js';

const folder = temporaryFolder('tools');
const helmRuns = join(folder, 'helm-runs');
const pluginOutput = JSON.stringify(configMap('web', { team: '%s', key: '%s', hidden: '%s' }));
const plugin = {
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'ConfigManagementPlugin',
  metadata: { name: 'greeter' },
  spec: {
    generate: {
      command: ['/bin/sh', '-c'],
      args: [`printf '${pluginOutput}' "$ARGOCD_ENV_TEAM" "$ALLOWED" "$PRIVATE"`],
    },
  },
};
writeFiles(folder, {
  'bin/git': `#!/bin/sh\nexec '${toolPath('git')}' "$@"`,
  'bin/jsonnet': `#!/bin/sh\nexec '${toolPath('jsonnet')}' "$@"`,
  'bin/kustomize': `#!/bin/sh\nexec '${toolPath('kustomize')}' "$@"`,
  // While a release has a file "NAME.once", only its first run passes.
  'bin/helm': `#!/bin/sh
    echo "$@" >> '${helmRuns}'
    once='${folder}'/"\${3#*=}.once"
    if [ -s "$once" ]; then exit 1; elif [ -e "$once" ]; then echo ran > "$once"; fi
    exec '${toolPath('helm')}' "$@"`,
  'plugins/greeter/plugin.yaml': yaml(plugin),
});

const stage = useStage({
  args: ['--poll-interval', '0', '--plugins-dir', join(folder, 'plugins'), '--render-env', 'ALLOWED'],
  env: { PATH: join(folder, 'bin'), ALLOWED: 'yes', PRIVATE: 'no' },
});

function writeFiles(root: string, files: Record<string, string>): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content, { mode: 0o755 });
  }
  return root;
}

const rendersOf = ({ name }: TestApplication) =>
  readFileSync(helmRuns, 'utf8')
    .split('\n')
    .filter((run) => run.includes(name)).length;
const dataOf = async (app: TestApplication, name = app.name) => (await app.find(configMap(name))).data;
const passwordOf = async (app: TestApplication) => atob((await app.find(secret('login', {}))).data.password);

it.concurrent('says in doctor and in a metric that there is no sandbox, with no bwrap on PATH', async () => {
  const { general } = await getJson(stage.synclog, '/api/v1/doctor');
  expect(general).toContainEqual({
    severity: 'warning',
    topic: 'unsupported',
    message: expect.stringMatching(/without a sandbox.*bwrap is not installed/),
  });
  expect((await stage.synclog.http('GET', '/metrics')).body).toContain('synclog_render_sandboxed 0');
});

it.concurrent("syncs a chart with its values in Argo CD's order, and the version of the cluster", async () => {
  const template = `${SETTINGS_TEMPLATE}  version: {{ .Capabilities.KubeVersion.Minor | quote }}\n`;
  const files = {
    ...chart('chart', { a: 'chart', b: 'chart', c: 'chart', d: 'chart' }, template),
    'chart/prod.yaml': yaml({ b: 'file', c: 'file', d: 'file' }),
  };
  const helm = {
    valueFiles: ['prod.yaml'],
    valuesObject: { c: 'inline', d: 'inline' },
    parameters: [{ name: 'd', value: '$ARGOCD_APP_NAME' }],
  };
  const app = await stage.application({ files, source: { path: 'chart', helm } });

  expect(await app.synced()).toMatchObject({ sourceType: 'Helm' });
  const { minor } = (await stage.api.request('GET', '/version')).body;
  expect(await dataOf(app)).toEqual({ a: 'chart', b: 'file', c: 'inline', d: app.name, version: minor });

  await app.patch({ spec: { source: { helm: { valuesObject: { c: 'edited' } } } } });
  await eventually(async () => expect(await dataOf(app)).toMatchObject({ c: 'edited' }));
});

it.concurrent('syncs an overlay with overrides, and never misses a change to its base', async () => {
  const files = {
    'base/kustomization.yaml': yaml({ resources: ['web.yaml'] }),
    'base/web.yaml': yaml(deployment('web'), configMap('web')),
    'overlays/prod/kustomization.yaml': yaml({ resources: ['../../base'] }),
  };
  const source = { path: 'overlays/prod', kustomize: { namePrefix: 'prod-', images: ['example.com/web:2'] } };
  const app = await stage.application({
    files,
    source,
    metadata: { annotations: { 'argocd.argoproj.io/manifest-generate-paths': '.' } },
  });
  expect(await app.synced()).toMatchObject({ sourceType: 'Kustomize', summary: { images: ['example.com/web:2'] } });

  await app.push({ 'base/web.yaml': yaml(configMap('web', { key: 'new' })) });

  await app.synced();
  expect(await dataOf(app, 'prod-web')).toEqual({ key: 'new' });
  await app.gone(deployment('prod-web'));
});

it.concurrent('takes values from a $ref source, follows its commits, and warns of a repeated resource', async () => {
  const [charts, config] = [stage.git.createRepository(), stage.git.createRepository()];
  const chartRevision = charts.commit(
    chart('chart', { size: 'small' }, `${SETTINGS_TEMPLATE}---\n${yaml(configMap('twice'))}`),
  );
  config.commit({ 'prod.yaml': 'size: large', 'extra/twice.yaml': yaml(configMap('twice', { key: 'last' })) });
  const sources = [
    { repoURL: charts.url, path: 'chart', helm: { valueFiles: ['$config/prod.yaml'] } },
    { repoURL: config.url, ref: 'config' },
    { repoURL: config.url, path: 'extra' },
  ];
  const app = await stage.application({ repository: config, spec: { source: undefined, sources } });
  await app.operation(1);
  expect(await app.condition('RepeatedResourceWarning')).toContain(`ConfigMap ${app.destination}/twice`);
  expect([await dataOf(app), await dataOf(app, 'twice')]).toEqual([{ size: 'large' }, { key: 'last' }]);

  await app.push({ 'prod.yaml': 'size: huge' });

  const revisions = [chartRevision, app.revision, app.revision];
  await app.reaches({ sync: { status: 'Synced', revisions }, history: [{ sources }, { revisions, sources }] });
  expect(await dataOf(app)).toEqual({ size: 'huge' });
});

it.concurrent(
  "runs a plugin with only the allowed variables, and puts its env into the namespace's metadata",
  async () => {
    const app = await stage.application({
      files: { 'README.md': '' },
      source: { plugin: { name: 'greeter', env: [{ name: 'TEAM', value: 'shop' }] } },
      syncPolicy: { managedNamespaceMetadata: { labels: { team: '${ARGOCD_ENV_TEAM}' } } },
    });

    expect(await app.synced()).toMatchObject({ sourceType: 'Plugin' });
    expect(await dataOf(app, 'web')).toEqual({ team: 'shop', key: 'yes', hidden: '' });
    expect((await stage.api.get(namespace(app.destination))).metadata.labels).toMatchObject({ team: 'shop' });

    await app.patch({ spec: { source: { plugin: { env: [{ name: 'TEAM', value: 'search' }] } } } });
    await app.operation(2);
    expect((await stage.api.get(namespace(app.destination))).metadata.labels).toMatchObject({ team: 'search' });
  },
);

it.concurrent('fetches a monorepo once, and renders, syncs and dry-runs only what a commit touches', async () => {
  const git = await startGitServer();
  const repository = git.createRepository();
  const names = ['a', 'b', 'c'];
  repository.commit(Object.assign({}, ...names.map((name) => chart(name, { name }))));
  const apps = await Promise.all(names.map((path) => stage.application({ repository, source: { path } })));
  await Promise.all(apps.map((app) => app.synced()));
  expect(git.requests.packs).toBe(1);
  const workOfOthers = async () => {
    const writes = await stage.writes();
    return Promise.all(
      apps.slice(1).map(async (app) => ({
        renders: rendersOf(app),
        operations: (await app.operations()).length,
        requests: writes.filter(({ requestURI }) => requestURI.includes(app.destination)).length,
      })),
    );
  };
  const [b, c] = await workOfOthers();

  const revision = repository.commit({
    'a/values.yaml': 'name: changed',
    'b/values.yaml': 'name: b # New inputs, the same manifests.',
    'README.md': 'Hello',
  });
  await Promise.all(
    apps.map((app) => Object.assign(app, { revision }).annotate({ 'argocd.argoproj.io/refresh': 'normal' })),
  );

  await Promise.all(apps.map((app) => app.synced()));
  expect(git.requests.packs).toBe(2);
  expect(await dataOf(apps[0])).toEqual({ name: 'changed' });
  expect(await workOfOthers()).toEqual([{ ...b, renders: 2 * b.renders }, c]);
  await git.stop();
});

it.concurrent("shows a failed render's own message from a blob, prunes nothing, and clears", async () => {
  const app = await stage.application({ files: chart('chart', { key: 'value' }), source: { path: 'chart' } });
  await app.synced();
  const words = uniqueName('quoted');

  await app.push({ 'chart/templates/main.yaml': `{{ fail "${words}" }}` });

  await app.condition('ComparisonError');
  expect((await stage.synclog.cli(['app', 'get', app.name])).stdout).toContain(words);
  expect(JSON.stringify(await getJson(stage.synclog, app.path()))).toContain(words);
  expect(await app.sync({ prune: true })).toMatchObject({ phase: 'Error' });
  expect(JSON.stringify(await app.events())).not.toContain(words);
  expect(await app.events('PruneStarted')).toEqual([]);

  await app.push({ 'chart/templates/main.yaml': SETTINGS_TEMPLATE });
  expect((await app.synced()).conditions).toBeUndefined();
});

it.concurrent('says where Jsonnet fails, prunes nothing for it, and syncs it once it is mended', async () => {
  const app = await stage.application({ files: { 'a.yaml': yaml(configMap('a')), 'b.yaml': yaml(configMap('b')) } });
  await app.synced();

  await app.push({
    'b.yaml': null,
    'b.jsonnet': `${JSON.stringify(configMap('b'))} + { data: { size: std.extVar('size') } }`,
  });

  expect(await app.condition('ComparisonError')).toContain('evaluating b.jsonnet failed');
  await app.patch({ spec: { source: { directory: { jsonnet: { extVars: [{ name: 'size', value: 'large' }] } } } } });
  await app.synced();
  expect((await app.find(configMap('b'))).data).toEqual({ size: 'large' });
  expect(await app.events('PruneStarted')).toEqual([]);
});

it.concurrent(
  'shows what a branch or a local folder would change, with Secrets masked, and changes nothing',
  async () => {
    const [before, after] = [uniqueName('before'), uniqueName('after')];
    const template = `${SETTINGS_TEMPLATE}---\n${yaml(secret('login', { password: before }))}`;
    const app = await stage.application({
      files: chart('chart', { size: 'small' }, template),
      source: { path: 'chart' },
    });
    await app.synced();
    const changed = chart('chart', { size: 'large' }, template.replace(before, after));
    app.repository.git('switch', '--create', 'proposal');
    app.repository.commit(changed);
    app.repository.git('switch', 'main');
    const local = writeFiles(temporaryFolder('local'), changed);
    const diff = (...flags: string[]) => stage.synclog.cli(['app', 'diff', app.name, ...flags]);

    const results = await Promise.all([
      diff('--revision', 'proposal', '-o', 'markdown'),
      diff('--local', join(local, 'chart')),
    ]);

    for (const result of results) {
      expect(result).toMatchObject({ code: 1, stdout: expect.stringMatching(/^-\s+size: small\n\+\s+size: large/m) });
      expect(result.stdout).toMatch(/Secret .*login\W* would change/);
      for (const value of [before, after])
        expect(result.stdout).not.toMatch(new RegExp(`${value}|${btoa(value).slice(0, 16)}`));
    }
    expect(results[0].stdout).toContain('```diff');
    expect(await diff('--revision', 'main')).toMatchObject({ code: 0 });
    expect(await diff('--revision', 'no-such-branch')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no-such-branch'),
    });
    expect([await dataOf(app), await passwordOf(app)]).toEqual([{ size: 'small' }, before]);
  },
);

it.concurrent(
  'syncs a random chart before its second render, and keeps the password when that has to be made anew',
  async () => {
    const name = uniqueName('chart');
    writeFiles(folder, { [`${name}.once`]: '' });
    const app = await stage.application({
      name,
      files: chart('chart', {}, PASSWORD_TEMPLATE),
      source: { path: 'chart' },
    });
    expect(await app.operation(1)).toMatchObject({ phase: 'Succeeded' });
    expect(await app.condition('ComparisonError')).toContain('helm template failed');
    const password = await passwordOf(app);

    rmSync(join(folder, `${name}.once`));

    expect(await app.condition('UnstableRenderWarning')).toMatch(/Secret login: .*password/);
    await app.synced();
    expect(await passwordOf(app)).toBe(password);
  },
);

it.concurrent('writes over no live password while the second render fails', async () => {
  const app = await stage.application({ manifests: [configMap('first')] });
  await app.synced();
  const login = secret('login', { password: 'in use' });
  await stage.api.create({ ...login, ...app.at(login) });
  writeFiles(folder, { [`${app.name}.once`]: '' });

  await app.push(chart('.', {}, PASSWORD_TEMPLATE));
  expect(await app.condition('ComparisonError')).toMatch(/second render|helm template failed/);
  expect(await passwordOf(app)).toBe('in use');

  rmSync(join(folder, `${app.name}.once`));
  expect(await app.condition('UnstableRenderWarning')).toContain('Secret login');
  await app.synced();
  expect(await passwordOf(app)).toBe('in use');
});

it('keeps a random password through an unrelated commit, a restart and a sync, and rolls it on a hard refresh', async () => {
  const app = await stage.application({ files: chart('chart', {}, PASSWORD_TEMPLATE), source: { path: 'chart' } });
  await app.synced();
  const password = await passwordOf(app);
  expect(await app.condition('UnstableRenderWarning')).toMatch(/Secret login: .*password/);
  const renders = rendersOf(app);

  await stage.synclog.restart();
  await app.push({ 'README.md': 'Hello' });
  await app.synced();
  expect(await app.sync()).toMatchObject({ phase: 'Succeeded' });
  const { resources } = await getJson(stage.synclog, app.path('/diff'));
  expect(resources.filter(({ status }: Json) => status !== 'Synced')).toEqual([]);
  await stage.api.delete(app.at(secret('login', {})));
  expect(await app.operation(3)).toMatchObject({ trigger: 'self-heal', phase: 'Succeeded' });
  expect([await passwordOf(app), rendersOf(app)]).toEqual([password, renders]);

  await app.refresh('hard');
  await app.operation(4);
  expect(await passwordOf(app)).not.toBe(password);
});

it('names a missing program, and goes on by itself once that is installed', async () => {
  const [installed, away] = [join(folder, 'bin/helm'), join(folder, 'helm')];
  renameSync(installed, away);
  const app = await stage.application({ files: chart('chart', { key: 'value' }), source: { path: 'chart' } });

  const message = await app.condition('ComparisonError').finally(() => renameSync(away, installed));

  expect(message).toMatch(/helm.*(PATH|installed)/);
  expect((await app.synced()).conditions).toBeUndefined();
});
