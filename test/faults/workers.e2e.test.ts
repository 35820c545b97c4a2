import { afterAll, beforeAll, beforeEach, describe, expect, it, jest } from '@jest/globals';
import pg from 'pg';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { setPodOutcome } from '../../dev/kubelet.js';
import type { CrashPoint } from '../../src/streams/application/crash-points.js';
import { argo, configMap, yaml } from '../support/manifests.js';
import { freshDatabase, sharedKafka } from '../support/servers.js';
import { APPLICATION } from './fleet.js';
import type { Pod } from './installation.js';
import { ofType, openIntents, query } from './record.js';
import { reportTime, patiently, Rig, TEST_TIMEOUT_MS } from './rig.js';

jest.setTimeout(TEST_TIMEOUT_MS);

const rig = new Rig();
beforeAll(() => rig.prepare(freshDatabase(), sharedKafka()));
beforeEach(async () => {
  await rig.startAll();
  await rig.rolledOut();
});
afterAll(() => rig.finish());

const application = (name: string) => ({ ...APPLICATION, namespace: rig.installation.namespace, name });
const atDestination = (kind: string, name: string) => ({
  apiVersion: 'v1',
  kind,
  namespace: rig.fleet.destination,
  name,
});

function pod(name: string, restartPolicy: string, annotations: Record<string, string>): Manifest {
  const spec = { restartPolicy, containers: [{ name, image: 'example.com/task:1' }] };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, ...argo(annotations) }, spec };
}

async function addApplication(name: string, manifests: Manifest[], automated?: Json): Promise<void> {
  const repository = rig.git.createRepository();
  repository.commit({ 'all.yaml': yaml(...manifests) });
  await rig.cluster.api.create(rig.fleet.application(name, repository.url, '.', automated));
}

const reaches = (name: string, expected: Json) =>
  patiently(async () => expect((await rig.cluster.api.get(application(name))).status).toMatchObject(expected));

const waitsFor = (name: string, what: string) =>
  reaches(name, { operationState: { phase: 'Running', message: expect.stringContaining(what) } });

/** Arms both workers, since Kafka decides which one drives an application, and gives the one that met the signal. */
async function trapOwner(point: CrashPoint, signal: 'SIGKILL' | 'SIGSTOP', cause: () => Promise<void>): Promise<Pod> {
  const traps = rig.workers.map((worker) => ({ worker, ...worker.arm(point, signal) }));
  await cause();
  const { worker } = await patiently(() => traps.find(({ hasFired }) => hasFired()) ?? false);
  for (const { disarm } of traps) disarm();
  if (signal === 'SIGKILL') await worker.exited();
  return worker;
}

const timesCreated = (name: string) => rig.audit.timesCreated(name);

/** Returns once a worker that was woken has finished with all that it was doing. */
async function wakeAndSettle(worker: Pod): Promise<void> {
  const before = worker.logLines().length;
  await worker.wake();
  await patiently(() => {
    const said = worker.logLines().map(({ msg }) => msg);
    expect(said.slice(before)).toEqual(
      expect.arrayContaining(['Another worker has taken over', 'Joined the group of workers']),
    );
  });
}

describe('five processes that start at once, each under the account of its manifest', () => {
  it('make one log and one set of keys, and roll out fifty applications', async () => {
    await rig.expectNothingLost();
    expect(ofType(await rig.events(), 'LogCreated')).toHaveLength(1);
    expect(timesCreated('synclog-keys')).toBe(1);
    const requests = rig.audit.requests();
    expect(requests.filter(({ responseStatus }) => responseStatus?.code === 403)).toEqual([]);
  });

  it("count the rollout in Argo CD's metrics and their own", async () => {
    const { watcher, relay, workers, fleet } = rig;
    const infos = await watcher.samples('argocd_app_info');
    expect(infos.map(({ labels }) => labels.name).sort()).toEqual(fleet.names.toSorted());
    expect(infos[0]?.labels).toMatchObject({ sync_status: 'Synced', health_status: 'Healthy', project: 'default' });

    const syncs = await Promise.all(workers.map((worker) => worker.samples('argocd_app_sync_total')));
    expect(
      syncs
        .flat()
        .map(({ labels, value }) => `${labels.name} ${labels.phase} ${value}`)
        .sort(),
    ).toEqual(fleet.names.map((name) => `${name} Succeeded 1`).sort());
    await patiently(async () => {
      expect(await relay.metric('synclog_relay_lag_events')).toBe(0);
      for (const worker of workers) {
        expect(await worker.metric('synclog_consumer_lag_events')).toBe(0);
        expect(await worker.metric('synclog_operations_in_flight')).toBe(0);
      }
    });
    expect(await watcher.metric('synclog_append_duration_seconds_count')).toBeGreaterThanOrEqual(fleet.names.length);
  });

  it('name the stream and the operation in their output', async () => {
    const [{ stream, operation }] = await rig.eventsOf('app-0', 'OperationSucceeded');
    const lines = rig.workers.flatMap((worker) => worker.logLines());
    expect(lines).toContainEqual(expect.objectContaining({ stream, operation, event: 'OperationSucceeded' }));
  });
});

describe('a worker killed in a rollout', () => {
  it.each<[CrashPoint, Json]>([
    ['before-intent', undefined],
    ['after-intent', { reason: 'Unknown' }],
    ['before-effect', { reason: 'Unknown' }],
    ['after-effect', { inferred: true }],
    ['before-outcome', { inferred: true }],
    ['after-outcome', undefined],
  ])('%s leaves its operations to the other', async (point, recovery) => {
    const before = await rig.head();
    await rig.commitUntil(rig.workers[0], point, 'SIGKILL');
    const killedAt = new Date();
    await rig.rolledOut();

    const events = await rig.events(before);
    const ends = ofType(events, 'OperationSucceeded');
    expect(ends).toHaveLength(rig.fleet.names.length);
    reportTime('From a killed worker to the end of the rollout', killedAt, ends.at(-1).time);
    if (recovery) expect(events.map(({ data }) => data)).toContainEqual(expect.objectContaining(recovery));
    await Promise.all([rig.expectNothingLost(), rig.startAll()]);
  });
});

describe('a worker killed in a sync with a hook and waves', () => {
  it('runs the hook once, if it dies with the hook made and not on record', async () => {
    const manifests = [
      pod('migration', 'Never', { hook: 'PreSync' }),
      pod('store', 'Always', { 'sync-wave': '0' }),
      configMap('front', { key: 'value' }, argo({ 'sync-wave': '1' })),
    ];
    await trapOwner('after-effect', 'SIGKILL', () => addApplication('waves', manifests));
    const hook = await rig.cluster.api.get(atDestination('Pod', 'migration'));
    expect(openIntents(await rig.events())).toMatchObject([{ data: { hook: 'PreSync' } }]);

    await setPodOutcome(rig.cluster.api, hook, 'succeeded');
    await waitsFor('waves', 'healthy state of /Pod/store');
    expect((await rig.eventsOf('waves', 'ApplySucceeded'))[0].data).toMatchObject({ inferred: true });
    expect(timesCreated('migration')).toBe(1);
  });

  it('goes on with the next wave, if it dies between two', async () => {
    const store = await rig.cluster.api.get(atDestination('Pod', 'store'));
    await trapOwner('before-intent', 'SIGKILL', () => setPodOutcome(rig.cluster.api, store, 'ready'));
    expect(await rig.cluster.api.find(atDestination('ConfigMap', 'front'))).toBeUndefined();

    await reaches('waves', { sync: { status: 'Synced' }, operationState: { phase: 'Succeeded' } });
    expect(await rig.eventsOf('waves', 'OperationStarted', 'RetryScheduled')).toHaveLength(1);
    expect(['migration', 'store', 'front'].map(timesCreated)).toEqual([1, 1, 1]);
    await Promise.all([rig.expectNothingLost(), rig.startAll()]);
  });
});

describe('a worker that was frozen', () => {
  it('appends nothing stale and puts nothing back, when it wakes after a newer commit', async () => {
    const [worker] = rig.workers;
    await rig.commitUntil(worker, 'before-effect', 'SIGSTOP');
    await rig.rolledOut();
    rig.fleet.commit();
    await rig.rolledOut();

    const before = await rig.head();
    await wakeAndSettle(worker);
    await rig.fleet.expectClusterToMatchGit();
    await rig.expectNothingLost();
    expect((await rig.events(before)).filter(({ operation }) => operation !== null)).toEqual([]);
  });

  it('does not run a hook again when it wakes', async () => {
    const hook = configMap('once', {}, argo({ hook: 'PreSync', 'hook-delete-policy': 'HookSucceeded' }));
    const worker = await trapOwner('before-effect', 'SIGSTOP', () =>
      addApplication('hooked', [hook, configMap('kept')]),
    );
    await reaches('hooked', { operationState: { phase: 'Succeeded' } });
    // Without a garbage collector, the hook's foreground delete has to be finished from here.
    await rig.cluster.api.patch(atDestination('ConfigMap', 'once'), { metadata: { finalizers: null } });
    expect(await rig.cluster.api.find(atDestination('ConfigMap', 'once'))).toBeUndefined();

    await wakeAndSettle(worker);
    expect(timesCreated('once')).toBe(1);
  });
});

describe('a worker that gets SIGTERM in a rollout', () => {
  it('leaves the group at once, with an outcome on record for each of its writes', async () => {
    const [worker] = rig.workers;
    const before = await rig.head();
    await rig.commitUntil(worker, 'before-effect', 'SIGSTOP');
    const askedAt = new Date();
    const stopped = worker.stop();
    await patiently(() => {
      worker.thaw();
      return !worker.running;
    });
    expect(await stopped).toBe(0);
    expect(await rig.topics.workers()).toBe(1);
    reportTime('From SIGTERM to having left the group', askedAt, new Date());

    await rig.expectNothingLost();
    expect((await rig.events(before)).filter(({ data }) => data.inferred || data.reason === 'Unknown')).toEqual([]);
  });
});

describe('a watcher and the active relay, when killed', () => {
  it('are replaced by the other replicas, with the unwatched time on record', async () => {
    const [watcher, relay] = [await rig.installation.pod('watcher'), await rig.installation.pod('relay')];
    await Promise.all([watcher.start(), relay.start()]);
    await patiently(async () => (await watcher.metric('synclog_watcher_active')) === 1);

    const before = await rig.head();
    await rig.amidRollout(() => Promise.all([rig.watcher.kill(), rig.relay.kill()]));
    const killedAt = new Date();
    Object.assign(rig, { watcher, relay });
    const published = await rig.head();
    await patiently(
      async () => (await query(rig.databaseUrl, 'SELECT position FROM relay_progress'))[0].position >= published,
    );
    reportTime('From a killed relay to its standby publishing', killedAt, new Date());
    await rig.expectNothingLost();

    const [{ time, data }] = ofType(await rig.events(before), 'WatchStarted');
    reportTime('From a killed watcher to another watching its shards', killedAt, time);
    expect(Date.parse(data.unwatchedSince)).toBeLessThanOrEqual(killedAt.getTime());
    const [firstStart] = ofType(await rig.events(), 'WatchStarted');
    expect(Date.parse(data.unwatchedSince)).toBeGreaterThan(new Date(firstStart.time).getTime());
    expect(await watcher.metric('synclog_watcher_active')).toBe(1);
  });

  it('run a hand-written operation once, whether or not the request had reached the log', async () => {
    const { api } = rig.cluster;
    const names = ['recorded', 'unrecorded'];
    for (const name of names) await addApplication(name, [configMap(name)], null);
    for (const name of names) await reaches(name, { sync: { status: 'OutOfSync' } });

    // The first append waits in the database, and commits after its sender has died. The second dies with it.
    const blocker = new pg.Client({ connectionString: rig.databaseUrl });
    await blocker.connect();
    try {
      await blocker.query('BEGIN; SELECT * FROM log_head FOR UPDATE');
      for (const name of names) {
        await api.patch(application(name), { operation: { sync: {} } });
        await patiently(async () => expect((await api.get(application(name))).operation.info).toHaveLength(1));
        const waiting =
          "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        await patiently(async () => (await query(rig.databaseUrl, waiting)).length > 0);
      }
      await rig.watcher.kill();
    } finally {
      await blocker.end();
    }
    await patiently(async () => expect(await rig.eventsOf('recorded', 'OperationSucceeded')).toHaveLength(1));
    expect(await rig.eventsOf('unrecorded', 'SyncRequested')).toEqual([]);

    await rig.watcher.start();
    for (const name of names) {
      await patiently(async () => expect(await api.get(application(name))).not.toHaveProperty('operation'));
      const story = await rig.eventsOf(name, 'SyncRequested', 'OperationSucceeded');
      expect(story.map(({ type }) => type)).toEqual(['SyncRequested', 'OperationSucceeded']);
    }
  });
});

describe('the record of all these faults', () => {
  it('verifies, and the operations that were cut into replay', () => rig.expectRecordToReplay());
});
