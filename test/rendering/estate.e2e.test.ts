// One installation with the settings that Argo CD comes with, and an application for each way to render.
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from '@jest/globals';
import { startGitServer } from '../../dev/git-server.js';
import type { Json } from '../../dev/kube-api.js';
import { temporaryFolder } from '../../dev/processes.js';
import { ensureTools, toolPath } from '../../dev/tools.js';
import { rsaKeys } from '../cloud/support.js';
import { listOf, TestSet } from '../sets/test-set.js';
import { serve } from '../sources/fixtures.js';
import { argo, configMap, deployment, secret, yaml } from '../support/manifests.js';
import { useSigners } from '../support/signer.js';
import { useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { chart, PASSWORD_TEMPLATE } from './charts.js';
import { readable } from './readable.js';

ensureTools(['bwrap', 'helm', 'kustomize', 'jsonnet', 'sops']);
const [keys, plugins] = [temporaryFolder('age'), temporaryFolder('plugins')];
const SOPS_AGE_KEY_FILE = join(keys, 'keys.txt');
const manual = readFileSync(new URL('../../docs/sources.md', import.meta.url), 'utf8');
writeFileSync(join(plugins, 'sops.yaml'), /### SOPS.*?```yaml\n(.*?)```/s.exec(manual)![1]);

function newRecipient(keyFile: string): string {
  execFileSync(toolPath('age-keygen'), ['-o', keyFile], { stdio: 'pipe' });
  return /public key: (\w+)/.exec(readFileSync(keyFile, 'utf8'))![1];
}
const recipient = newRecipient(SOPS_AGE_KEY_FILE);

function encrypted(password: string, to = recipient): Record<string, string> {
  const file = join(temporaryFolder('plain'), 'login.yaml');
  writeFileSync(file, yaml(secret('login', { password })));
  const args = ['encrypt', '--age', to, '--encrypted-regex', '^stringData$', file];
  return {
    'login.enc.yaml': execFileSync(toolPath('sops'), args, { encoding: 'utf8' }),
    'kustomization.yaml': yaml({ resources: ['login.enc.yaml'] }),
  };
}

const tenant = uniqueName('tenant');
const newSigner = useSigners();
const stage = useStage({
  args: [
    ...['--application-namespaces', tenant],
    ...['--render-sandbox', 'required', '--plugins-dir', plugins],
    ...['--render-env', 'SOPS_AGE_KEY_FILE', '--render-mounts', keys],
  ],
  env: { SOPS_AGE_KEY_FILE },
});

const IGNORED_UPDATES = `all argoproj.io_Application argoproj.io_Rollout autoscaling_HorizontalPodAutoscaler ConfigMap
  apps_ReplicaSet discovery.k8s.io_EndpointSlice Endpoints`.split(/\s+/);
/** The keys that Argo CD's manifests and its Helm chart set by default, with shorter lists. */
const DEFAULTS = {
  url: 'https://argocd.example.com',
  'admin.enabled': 'true',
  'application.instanceLabelKey': 'argocd.argoproj.io/instance',
  'application.sync.impersonation.enabled': 'false',
  'exec.enabled': 'false',
  'server.rbac.log.enforce.enable': 'false',
  'statusbadge.enabled': 'false',
  'timeout.reconciliation': '180s',
  'timeout.reconciliation.jitter': '60s',
  'timeout.hard.reconciliation': '0s',
  'resource.exclusions': `### A comment\n${yaml([
    { apiGroups: ['', 'discovery.k8s.io'], kinds: ['Endpoints', 'EndpointSlice'] },
    { apiGroups: ['kyverno.io', 'wgpolicyk8s.io'], kinds: ['PolicyReport'] },
  ])}`,
  ...Object.fromEntries(
    IGNORED_UPDATES.map((kind) => [`resource.customizations.ignoreResourceUpdates.${kind}`, 'jsonPointers: [/status]']),
  ),
};
const USUAL_ADDITIONS = {
  'accounts.ci': 'apiKey',
  'kustomize.buildOptions': '--enable-helm',
  'resource.compareoptions': 'ignoreAggregatedRoles: true',
  'resource.customizations.health.example.com_Widget': 'return { status = "Healthy" }',
  'resource.customizations.ignoreDifferences.apps_Deployment': 'jsonPointers: [/spec/replicas]',
  'resource.customizations.knownTypeFields.argoproj.io_Rollout':
    '[{ field: spec.template.spec, type: core/v1/PodSpec }]',
};

const put = (make: typeof secret, name: string, data: Json, labels = {}) =>
  stage.api.apply(make(name, data, { namespace: stage.namespace, labels }));
const connection = (type: string, name: string, data: Json) =>
  put(secret, name, data, { 'argocd.argoproj.io/secret-type': type });

beforeAll(async () => {
  await put(secret, 'argocd-secret', { 'webhook.github.secret': 'shared' });
  await stage.configure({ ...DEFAULTS, ...USUAL_ADDITIONS });
});

const base = (key: string) => ({
  'base/kustomization.yaml': yaml({ resources: ['web.yaml'] }),
  'base/web.yaml': yaml(configMap('web', { key })),
});

it('gives doctor nothing to report', async () => {
  const signer = newSigner('dana');
  await put(configMap, 'argocd-gpg-keys-cm', { [signer.id]: signer.publicKey() });
  await put(configMap, 'argocd-rbac-cm', {
    'policy.csv': 'g, ci, role:readonly',
    'policy.default': '',
    'policy.matchMode': 'glob',
    scopes: '[groups]',
  });
  await put(configMap, 'argocd-notifications-cm', { context: 'argocdUrl: https://argocd.example.com' });
  // No application has these for its source, so none is contacted.
  const app = { githubAppID: '7', githubAppPrivateKey: rsaKeys().pem };
  await connection('repo-creds', 'github', { url: 'https://github.invalid/acme', ...app });
  await connection('repo-creds', 'ssh', { url: 'git@git.invalid:', sshPrivateKey: 'key' });
  await connection('repository', 'large', { url: 'https://git.invalid/large.git', enableLfs: 'true', depth: '1' });
  await connection('repository', 'charts', { url: 'registry.invalid/charts', type: 'helm', enableOCI: 'true' });
  await connection('scm-creds', 'token', { token: 'hunter2' });

  const [remote, signed] = [stage.git.createRepository(), stage.git.createRepository()];
  remote.commit(base('old'));
  signer.commit(signed, { 'manifests.yaml': yaml(configMap('signed')) });
  const project = await stage.project({ signatureKeys: [{ keyID: signer.id }] });
  const jsonnet = `function(name) ${JSON.stringify(configMap('')).replace('""', 'name')}`;
  const applications = await Promise.all(
    [
      { manifests: [configMap('plain')], options: ['ServerSideApply=true', 'PruneLast=true'] },
      { files: chart('chart', {}, yaml(configMap('chart'))), source: { path: 'chart', helm: { releaseName: 'shop' } } },
      { files: { 'kustomization.yaml': yaml({ resources: [`${remote.url}//base?ref=main`] }) } },
      { files: { 'a.jsonnet': jsonnet }, source: { directory: { jsonnet: { tlas: [{ name: 'name', value: 'a' }] } } } },
      { files: encrypted('hunter2') },
      { repository: signed, spec: { project } },
    ].map((options) => stage.application(options)),
  );
  const set = await new TestSet(stage).create({ generators: [listOf('a')] });
  for (const application of applications) await application.synced();

  await eventually(async () => {
    const { code, stdout } = await stage.synclog.cli(['doctor', '-o', 'json']);
    const report = JSON.parse(stdout);
    expect([report.general, report.applications.flatMap(({ findings }: Json) => findings), code]).toEqual([[], [], 0]);
    expect(report.applications).toHaveLength(applications.length + 1);
    expect(stdout).toContain(set.addressOf('a').name);
  });
}, 180_000);

it('decrypts with SOPS in the sandbox, and has neither a value nor the key on record', async () => {
  const [first, second] = ['hunter2Xq7', 'correctHorse9'];
  const app = await stage.application({ files: encrypted(first) });
  const password = async () => atob((await app.find(secret('login', {}))).data.password);
  await app.synced();
  expect(await password()).toBe(first);

  await app.push(encrypted(second));
  await app.synced();
  expect(await password()).toBe(second);

  await app.push(encrypted(first, newRecipient(join(temporaryFolder('age'), 'other.txt'))));
  expect(await app.condition('ComparisonError')).toContain('the init command of plugin sops failed');
  expect(await password()).toBe(second);

  const shown = await readable(stage, app);
  expect(shown).toContain('login');
  for (const text of [first, second, btoa(first), btoa(second), 'AGE-SECRET-KEY']) expect(shown).not.toContain(text);
});

it("refreshes on a webhook from a remote base's repository", async () => {
  const remote = stage.git.createRepository();
  remote.commit(base('old'));
  const app = await stage.application({
    files: { 'kustomization.yaml': yaml({ resources: [`${remote.url}//base?ref=main`] }) },
  });
  await app.synced();

  remote.commit(base('new'));
  const body = JSON.stringify({ ref: 'refs/heads/main', repository: { html_url: remote.url } });
  const signature = `sha256=${createHmac('sha256', 'shared').update(body).digest('hex')}`;
  const headers = { 'content-type': 'application/json', 'x-github-event': 'push', 'x-hub-signature-256': signature };
  const response = await fetch(`${stage.synclog.url}/api/webhook`, { method: 'POST', body, headers });

  expect(await response.json()).toEqual({ refreshed: 1 });
  await app.operation(2);
  expect((await app.find(configMap('web'))).data).toEqual({ key: 'new' });
});

it("gives a tenant's set only the credentials that its Applications would get", async () => {
  const auth = { username: 'robot', password: 'hunter2' };
  const server = await startGitServer({ auth });
  const repository = server.createRepository();
  repository.commit({ 'a.json': '{"id": "private"}' });
  await connection('repo-creds', 'private', { url: new URL(repository.url).origin, ...auth });
  const generate = async (spec: Json) => {
    const generators = [{ git: { repoURL: repository.url, revision: 'HEAD', files: [{ path: 'a.json' }] } }];
    const manifest = new TestSet(stage).manifest({ generators, spec: { project: await stage.project(spec) } });
    const applicationSet = { ...manifest, metadata: { name: 'mine', namespace: tenant } };
    return JSON.stringify(
      (await stage.synclog.http('POST', '/api/v1/applicationsets/generate', { applicationSet })).body,
    );
  };

  try {
    await eventually(async () => expect(await generate({ sourceNamespaces: [tenant] })).toContain('-private'));
    expect(await generate({})).toContain('no stored credentials');
    expect(await generate({ sourceNamespaces: [tenant], sourceRepos: [] })).toContain('no stored credentials');
  } finally {
    await server.stop();
  }
});

it('renders afresh at intervals, and records only what comes out differently, which a random password does not', async () => {
  let key = 'old';
  const files = await serve((_, response) => response.end(yaml(configMap('web', { key }))));
  const app = await stage.application({
    files: { 'kustomization.yaml': yaml({ resources: [`${files.url}/web.yaml`] }) },
  });
  const random = await stage.application({ files: chart('.', {}, PASSWORD_TEMPLATE) });
  const waves = yaml(deployment('db', { replicas: 1 }), configMap('late', {}, argo({ 'sync-wave': '1' })));
  const waiting = await stage.application({ files: chart('.', {}, `${PASSWORD_TEMPLATE}---\n${waves}`) });
  await Promise.all([app.synced(), random.synced(), waiting.reaches({ operationState: { phase: 'Running' } })]);
  await stage.configure({ ...DEFAULTS, 'timeout.hard.reconciliation': '2s' });

  const before = files.requests.length;
  await eventually(() => files.requests.length >= before + 3);
  expect(await app.events('RefreshRequested')).toEqual([]);

  key = 'new';
  await app.operation(2);
  expect((await app.find(configMap('web'))).data).toEqual({ key: 'new' });
  expect(await app.events('RefreshRequested')).toMatchObject([{ data: { hard: true, cause: 'poll' } }]);
  for (const other of [random, waiting]) expect(await other.events('RefreshRequested')).toEqual([]);
  await stage.configure(DEFAULTS);
});
