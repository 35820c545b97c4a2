// Several watchers on two clusters. The tests follow one another.
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import { type ControlPlane, startControlPlane } from '../../dev/control-plane.js';
import { freePort } from '../../dev/processes.js';
import { applicationStream, setStream } from '../../src/domain/streams.js';
import { shardOfStream } from '../../src/roles/watcher/shard-names.js';
import { listOf, TestSet } from '../sets/test-set.js';
import { configMap, secret } from '../support/manifests.js';
import { allPages } from '../support/record.js';
import { type ApplicationOptions, Stage, type TestApplication } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { Pod } from './installation.js';
import { patiently, TEST_TIMEOUT_MS } from './rig.js';

const stage = new Stage();
const started: Pod[] = [];
let remote: ControlPlane;
let [first, second]: Pod[] = [];
/** One for each cluster in each half of the shards. */
let apps: TestApplication[];
/** One in each half. A sync reads its objects, so it could stand in for a watch of the others. */
let asked: TestApplication[];
let rounds = 0;

const HALVES = [0, 1];
const halfOf = (stream: string) => Math.floor(Number(shardOfStream(stream).split('/')[1]) / 32);
const isRemote = (app: TestApplication) => app.name.startsWith('remote');

function applicationIn(half: number, prefix: string, options: ApplicationOptions = {}): Promise<TestApplication> {
  const name = uniqueName(prefix);
  if (halfOf(applicationStream({ namespace: stage.namespace, name })) !== half)
    return applicationIn(half, prefix, options);
  const spec = prefix === 'remote' ? { destination: { name: 'remote', namespace: name } } : {};
  return stage.application({ name, destination: name, manifests: [configMap('web')], spec, ...options });
}

async function startWatcher(): Promise<Pod> {
  const store = ['--namespace', stage.namespace, '--database-url', stage.databaseUrl!];
  const args = [...store, '--roles', 'watcher', '--poll-interval', '0'];
  const pod = new Pod({ kubeconfig: stage.kubeconfig, args }, await freePort());
  started.push(pod);
  await pod.start();
  return pod;
}

/** Waits until it holds so many shards of settings, applications and clusters. */
const holds = (pod: Pod, counts: number[]) =>
  patiently(async () =>
    expect((await pod.samples('synclog_watcher_shards')).map(({ value }) => value)).toEqual(counts),
  );

const events = (type: string) => allPages(stage.synclog, '/api/v1/events', { type });

/** Edits objects and writes operations amid a hand-over. Each must be on record once. */
async function missesNothing(handOver: () => Promise<unknown>): Promise<void> {
  const round = ++rounds;
  const data = { key: `edit ${round}` };
  await Promise.all([
    handOver(),
    ...apps.map((app) => (isRemote(app) ? remote.api : stage.api).patch(app.at(configMap('web')), { data })),
    ...asked.map((app) => app.patch({ operation: { sync: {} } })),
  ]);
  for (const app of apps) {
    await eventually(async () => expect(await app.events('ResourceChanged')).toHaveLength(round));
    await app.reaches({ sync: { status: 'OutOfSync' } });
  }
  for (const app of asked) {
    await eventually(async () => expect(await app.get()).not.toHaveProperty('operation'));
    expect(await app.events('SyncRequested')).toHaveLength(round);
    expect(await app.events('OperationSucceeded')).toHaveLength(round);
  }
}

beforeAll(async () => {
  [remote] = await Promise.all([startControlPlane({ controllers: false }), stage.prepare()]);
  const config = JSON.stringify({ bearerToken: remote.tokens.synclog, tlsClientConfig: { caData: btoa(remote.ca) } });
  const metadata = { namespace: stage.namespace, labels: { 'argocd.argoproj.io/secret-type': 'cluster' } };
  await stage.api.create(secret('remote', { name: 'remote', server: remote.server, config }, metadata));
  await stage.launch({ args: ['--roles', 'api,worker'] });
  first = await startWatcher();
  const automated = { prune: true };
  apps = await Promise.all(
    HALVES.flatMap((half) => ['local', 'remote'].map((prefix) => applicationIn(half, prefix, { automated }))),
  );
  asked = await Promise.all(HALVES.map((half) => applicationIn(half, 'asked', { automated: null })));
  await Promise.all(apps.map((app) => app.synced()));
}, TEST_TIMEOUT_MS);

afterAll(async () => {
  await Promise.all(started.map((pod) => pod.kill()));
  await stage.finish().finally(() => remote.stop());
});

it(
  'gives one that joins half of the applications and one of the clusters',
  async () => {
    await holds(first, [1, 64, 2]);
    second = await startWatcher();
    await missesNothing(() => Promise.all([holds(first, [1, 32, 1]), holds(second, [0, 32, 1])]));

    const shown = async (pod: Pod) => (await pod.samples('argocd_app_info')).map(({ labels }) => labels.name).sort();
    const namesIn = (half: number) => [asked[half], apps[2 * half], apps[2 * half + 1]].map(({ name }) => name);
    expect([await shown(first), await shown(second)]).toEqual(HALVES.map(namesIn));
    expect(await events('WatchStarted')).toHaveLength(1);
    expect(await events('SettingsObserved')).toHaveLength(1);
  },
  TEST_TIMEOUT_MS,
);

it('holds a dependent back for an application of another watcher', async () => {
  const base = await applicationIn(0, 'base', { automated: null });
  const metadata = { annotations: { 'synclog.dev/depends-on': base.name } };
  const dependent = await applicationIn(1, 'dependent', { metadata });
  await eventually(async () => (await dependent.events('DependenciesObserved')).length > 0);
  expect(await dependent.events('ApplyStarted')).toEqual([]);

  await base.sync();
  await dependent.synced();
});

it('warns of an object, and of a namespace label, that applications of two watchers share', async () => {
  const destination = uniqueName('ns');
  const claiming = (team: string) => ({ destination, syncPolicy: { managedNamespaceMetadata: { labels: { team } } } });
  const one = await applicationIn(0, 'one', { automated: {}, ...claiming('one') });
  await one.synced();
  const other = await applicationIn(1, 'other', { automated: null, ...claiming('other') });

  expect(await other.condition('SharedResourceWarning')).toContain(one.name);
  for (const app of [one, other]) {
    await eventually(async () =>
      expect((await app.events('ContextObserved')).at(-1).data.contestedKeys).toMatchObject([{ key: 'team' }]),
    );
  }
});

it('runs a set in each half', async () => {
  const setIn = (half: number, set = new TestSet(stage)): TestSet =>
    halfOf(setStream(set.address)) === half ? set : setIn(half);
  for (const set of HALVES.map((half) => setIn(half))) {
    await set.create({ generators: [listOf('a', 'b', 'c')] });
    await eventually(async () => {
      const { status } = await stage.api.get(set.address);
      expect(status?.resources).toMatchObject(Array.from({ length: 3 }, () => ({ status: 'Synced' })));
    });
  }
  expect(await events('ApplicationSetObserved')).toHaveLength(2);
});

it(
  'takes over the shards of one that is killed, with the unwatched time on record',
  async () => {
    await second.kill();
    const killedAt = Date.now();
    await missesNothing(() => holds(first, [1, 64, 2]));

    await eventually(async () => (await events('WatchStarted')).length > 1);
    const [, { data }, ...more] = await events('WatchStarted');
    expect([Date.parse(data.unwatchedSince) <= killedAt, more]).toEqual([true, []]);
  },
  TEST_TIMEOUT_MS,
);

it(
  'hands everything over on SIGTERM, the recording of projects too',
  async () => {
    const third = await startWatcher();
    await holds(third, [0, 32, 1]);
    await missesNothing(() => first.stop());

    await holds(third, [1, 64, 2]);
    await stage.project();
    expect(await events('ProjectObserved')).toHaveLength(2);
  },
  TEST_TIMEOUT_MS,
);
