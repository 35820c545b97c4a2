import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { type Container, type Image, startContainer } from '../../dev/container.js';
import { type GitRepository, type GitServer, startGitServer } from '../../dev/git-server.js';
import { chartFolder, helm, HelmRelease } from '../../dev/helm-release.js';
import type { Json } from '../../dev/kube-api.js';
import { repositoryRoot } from '../../dev/paths.js';
import { archiverUrl } from '../../dev/postgres.js';
import { runOrThrow } from '../../dev/processes.js';
import { SAMPLES, syncSample } from '../../dev/samples.js';
import { runSynclog } from '../../dev/synclog.js';
import { pathWithTools } from '../../dev/tools.js';
import { installedPaths, mountArguments } from '../../src/infra/sources/tools/sandbox-mounts.js';
import { secret } from '../support/manifests.js';
import { type Cluster, freshDatabase, sharedCluster, sharedKafka } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';
import { parseManifests } from './manifests.js';

let cluster: Cluster;
let git: GitServer;
let repository: GitRepository;
let image: Image;
const containers: Container[] = [];

/** This checkout's build and tools stand in for the image. */
async function checkoutAsImage(): Promise<Image> {
  const PATH = `${dirname(process.execPath)}:${pathWithTools()}`;
  const installed = await installedPaths(process.execPath, PATH);
  const { args } = await mountArguments({ installed, needed: [repositoryRoot], granted: [], hidden: [] });
  const entrypoint = [process.execPath, process.env.SYNCLOG_BIN ?? join(repositoryRoot, 'dist/src/main.js')];
  return { mounts: args, entrypoint, env: { PATH }, workingDir: '/' };
}

beforeAll(async () => {
  [cluster, git, image] = await Promise.all([sharedCluster(), startGitServer(), checkoutAsImage()]);
  repository = git.createRepository();
  repository.commit(SAMPLES);
});

afterAll(() => Promise.all([git.stop(), ...containers.map(({ process }) => process.kill())]));

async function start(release: HelmRelease, role: string): Promise<Container> {
  const container = await startContainer(cluster, await release.pod(role), image);
  containers.push(container);
  return container;
}

const metricsOf = async ({ url }: Container) => (await fetch(`${url}/metrics`)).text();

async function cli({ url }: Container, token: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runSynclog(args, { env: { SYNCLOG_SERVER: url, SYNCLOG_TOKEN: token } });
  if (code !== 0) throw new Error(`synclog ${args.join(' ')} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}

describe('the chart with no values', () => {
  let release: HelmRelease;
  let pod: Container;
  const history = () => cli(pod, readFileSync(join(pod.volumes.data!, 'data/admin-token'), 'utf8').trim(), 'history');

  beforeAll(async () => {
    release = new HelmRelease(cluster, uniqueName('embedded'));
    await release.createNamespace();
    await release.install();
    pod = await start(release, 'embedded');
  });

  it('syncs in one pod, which has no sandbox and says so', async () => {
    await syncSample(cluster.api, release.namespace, repository, 'helm');
    expect(await metricsOf(pod)).toMatch(/^synclog_render_sandboxed 0$/m);
  });

  it('is backed up by a command that has only the variable of its data directory', async () => {
    const out = join(pod.volumes.tmp!, 'synclog.backup');
    const env = { SYNCLOG_DATA_DIR: join(pod.volumes.data!, 'data') };
    expect(await runSynclog(['backup', '--out', out], { env })).toMatchObject({ code: 0 });
    expect(await runSynclog(['restore', '--check', out])).toMatchObject({ code: 0 });
  });

  it('has its history after the pod is killed', async () => {
    await pod.process.kill();
    // As the kubelet does for `fsGroup`, on a volume that was restored.
    await runOrThrow('chmod', ['-R', 'g+rwX', pod.volumes.data!]);
    await pod.process.start();
    await eventually(async () => expect(await history()).toMatch(/helm.*Succeeded/));
  });

  it('leaves the volume and the Applications when it is uninstalled', async () => {
    const { namespace } = release;
    await release.uninstall();
    expect(await cluster.api.list({ apiVersion: 'apps/v1', kind: 'StatefulSet', namespace })).toEqual([]);
    const claims = await cluster.api.list({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace });
    expect(claims.map(({ metadata }) => [metadata.ownerReferences, metadata.deletionTimestamp])).toEqual([
      [undefined, undefined],
    ]);
    await cluster.api.get({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', namespace, name: 'helm' });
  });
});

describe('the chart with PostgreSQL, Kafka, an archive and a sandbox', () => {
  const token = uniqueName('token');
  let release: HelmRelease;
  let values: Json;
  let pods: Record<'api' | 'watcher' | 'relay' | 'worker', Container>;

  beforeAll(async () => {
    const namespace = uniqueName('roles');
    release = new HelmRelease(cluster, namespace);
    await release.createNamespace();
    const url = await freshDatabase();
    await cluster.api.create(secret('database', { url, archiver: await archiverUrl(url) }, { namespace }));
    await cluster.api.create(secret('more', { SYNCLOG_ADMIN_TOKEN: token }, { namespace }));
    values = {
      existingSecret: 'more',
      postgresql: { existingSecret: 'database' },
      kafka: { brokers: (await sharedKafka()).brokers, topicPrefix: namespace },
      sandbox: { seccompProfile: 'synclog.json', appArmorProfile: 'synclog', hostUsers: false },
      archive: { to: '/archive', after: '90d', existingSecret: 'database', key: 'archiver' },
      extraVolumes: [{ name: 'archive', persistentVolumeClaim: { claimName: 'archive' } }],
      extraVolumeMounts: [{ name: 'archive', mountPath: '/archive' }],
      roles: { worker: { maxReplicas: 4 } },
      networkPolicy: { metricsFrom: [{ namespaceSelector: {} }], egress: [{ ports: [{ port: 443 }] }] },
    };
    await release.install(values);
    const roles = ['api', 'watcher', 'relay', 'worker'];
    pods = Object.fromEntries(await Promise.all(roles.map(async (role) => [role, await start(release, role)])));
  });

  it('syncs and shows a diff, and no role is refused anything', async () => {
    const { namespace } = release;
    await Promise.all(['helm', 'kustomize'].map((name) => syncSample(cluster.api, namespace, repository, name)));
    await cli(pods.api, token, 'app', 'diff', 'helm');
    expect(await metricsOf(pods.worker)).toMatch(/^synclog_render_sandboxed 1$/m);
    await eventually(async () => expect(await metricsOf(pods.relay)).toMatch(/^synclog_relay_lag_events 0$/m));

    const prefix = `system:serviceaccount:${namespace}:${namespace}-synclog-`;
    const requests = (await cluster.auditEntries(prefix)).filter(({ user }) => user.username.startsWith(prefix));
    expect(requests.filter(({ responseStatus }) => responseStatus?.code === 403)).toEqual([]);
    const writers = requests.filter(({ verb, objectRef }) => verb !== 'get' && objectRef?.name === 'kustomize');
    expect(
      new Set(writers.map(({ user, objectRef }) => `${user.username.slice(prefix.length)} ${objectRef?.resource}`)),
    ).toEqual(new Set(['worker configmaps', 'watcher applications']));
  });

  it('has a disruption budget that finds the two pods of each role', async () => {
    const budgets = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', namespace: release.namespace };
    await eventually(async () =>
      expect((await cluster.api.list(budgets)).map(({ status }) => status.expectedPods)).toEqual([2, 2, 2, 2]),
    );
  });

  it('alerts only on metrics that the pods have', async () => {
    const args = ['template', chartFolder, '--show-only=templates/monitoring.yaml'];
    const [, { spec }] = parseManifests(await helm(args, { ...values, monitoring: { enabled: true } })) as Json[];
    const rules: Json[] = spec.groups[0].rules;
    const schema = JSON.parse(readFileSync(join(chartFolder, 'values.schema.json'), 'utf8'));
    expect(rules.map(({ alert }) => alert)).toEqual(schema.properties.monitoring.properties.disabledAlerts.items.enum);

    const served = (await Promise.all(Object.values(pods).map(metricsOf))).join('');
    const used = rules.flatMap(({ expr }) => [...expr.matchAll(/(\w+?)(?:_bucket)?\{/g)].map(([, name]) => name));
    expect(served).toContain('synclog_watcher_shards{kind="applications"} 64\n');
    // Prometheus makes `up` itself.
    expect(used.filter((name) => !served.includes(`# TYPE ${name} `))).toEqual(['up']);
  });
});
