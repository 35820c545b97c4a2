import { randomBytes } from 'node:crypto';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, jest } from '@jest/globals';
import { type Kafka, startKafka } from '../../dev/kafka.js';
import type { Json } from '../../dev/kube-api.js';
import { type Postgres, startPostgres } from '../../dev/postgres.js';
import { runSynclog } from '../../dev/synclog.js';
import { configMap, yaml } from '../support/manifests.js';
import { allPages, getJson } from '../support/record.js';
import type { Pod } from './installation.js';
import { randomRounds, suffer } from './random-faults.js';
import { ofType, query, readEvents } from './record.js';
import { patiently, Rig, TEST_TIMEOUT_MS } from './rig.js';

jest.setTimeout(TEST_TIMEOUT_MS);

const rig = new Rig();
let kafka: Kafka;
let postgres: Postgres;

beforeAll(async () => {
  const database = startPostgres().then((started) => (postgres = started).createDatabase());
  await rig.prepare(
    database,
    startKafka().then((started) => (kafka = started)),
  );
  const repository = rig.git.createRepository();
  repository.commit({ 'all.yaml': yaml(configMap('manual')) });
  await rig.cluster.api.create(rig.fleet.application('manual', repository.url, '.', null));
});

afterAll(async () => {
  await rig.finish();
  await Promise.all([kafka?.stop(), postgres?.stop()]);
});

const expectReadiness = (pods: Pod[], answer: RegExp) =>
  patiently(async () => {
    for (const pod of pods) expect(await pod.readiness()).toMatch(answer);
  });

/** Gives the operation's id, once the request is in the log. */
async function requestSync(name: string): Promise<string> {
  await patiently(() => getJson(rig.api, `/api/v1/applications/${name}`));
  const response = await rig.api.http('POST', `/api/v1/applications/${name}/sync`, { prune: true });
  expect(response).toMatchObject({ status: 200 });
  const { operation } = response.body.synclog;
  expect(await rig.eventsOf(name, 'SyncRequested')).toContainEqual(expect.objectContaining({ operation }));
  return operation;
}

const succeeds = (operation: string) =>
  patiently(async () =>
    expect(await getJson(rig.api, `/api/v1/operations/${operation}`)).toMatchObject({ phase: 'Succeeded' }),
  );

const conditionsOf = ({ status }: Json) => (status.conditions ?? []).map(({ type }: Json) => type);

describe('with no process restarted', () => {
  afterEach(async () => {
    // A test that has failed leaves its server down.
    await Promise.all([kafka.start(), postgres.start(), rig.cluster.startApiServer()]);
    await expectReadiness(rig.pods, /^200/);
    await rig.expectNothingLost();
    const starts = rig.pods.map((pod) => pod.logLines().filter(({ msg }) => msg === 'Serving').length);
    expect(starts).toEqual([1, 1, 1, 1, 1]);
  }, TEST_TIMEOUT_MS);

  async function requestWithoutKafka(): Promise<string> {
    await expectReadiness([rig.relay], /^503 relay: it cannot publish to Kafka$/);
    await expectReadiness(rig.workers, /^503 worker: it is not receiving events$/);
    await expectReadiness([rig.api, rig.watcher], /^200 ok$/);
    const operation = await requestSync('manual');
    await patiently(async () => expect(await rig.relay.metric('synclog_relay_lag_events')).toBeGreaterThan(0));
    return operation;
  }

  it('Kafka is down when we start: requests are recorded, and run once it is up', async () => {
    await kafka.kill();
    await Promise.all(rig.pods.map((pod) => pod.launch()));
    const operation = await requestWithoutKafka();
    await kafka.start();
    await succeeds(operation);
  });

  it('Kafka is killed in a rollout: requests are recorded, and all goes on once it is back', async () => {
    await rig.amidRollout(() => kafka.kill());
    const operation = await requestWithoutKafka();
    await kafka.start();
    await succeeds(operation);
  });

  it('Kafka is frozen in a rollout: requests are recorded, and all goes on once it thaws', async () => {
    await rig.amidRollout(() => kafka.freeze());
    const operation = await requestWithoutKafka().finally(() => kafka.thaw());
    await succeeds(operation);
  });

  it('PostgreSQL crashes in a rollout: nobody is ready, and all goes on once it is back', async () => {
    await rig.amidRollout(() => postgres.crash());
    await expectReadiness(rig.pods, /^503 database: it does not answer/);
    for (const pod of rig.pods) expect(await pod.http('GET', '/healthz')).toMatchObject({ status: 200 });
    expect(await rig.api.http('POST', '/api/v1/applications/manual/sync', {})).toMatchObject({ status: 503 });
    await patiently(async () => (await rig.watcher.metric('synclog_watcher_active')) === 0);
    await postgres.start();
  });

  it('the API server dies in a rollout: the applications say so, and their syncs wait for it', async () => {
    const before = await rig.head();
    await rig.amidRollout(() => rig.cluster.stopApiServer());
    await expectReadiness([rig.watcher], /^503 watcher: it cannot watch the cluster$/);
    await patiently(async () => {
      const { items } = await getJson(rig.api, '/api/v1/applications');
      const condition = { type: 'ComparisonError', message: expect.stringContaining('Failed to load live state') };
      expect(items.flatMap(({ status }: Json) => status.conditions ?? [])).toContainEqual(
        expect.objectContaining(condition),
      );
    });
    await rig.cluster.startApiServer();
    await rig.rolledOut();

    const events = await rig.events(before);
    // An API server that has just started forbids everything, until it has loaded its roles.
    for (const { data } of ofType(events, 'RetryScheduled')) expect(data.message).toMatch(/User "[^"]+" cannot /);
    for (const { data } of ofType(events, 'PruneStarted')) expect(data.resource.name).toMatch(rig.fleet.dropped);
    // The rollout does not wait for the last informer to come back.
    await patiently(async () =>
      expect(ofType(await rig.events(before), 'WatchStarted')).toMatchObject([
        { data: { unwatchedSince: expect.any(String) } },
      ]),
    );
  });

  it('Git goes down in a rollout: every application says so, and nothing is pruned for it', async () => {
    const before = await rig.head();
    await rig.amidRollout(() => rig.git.stop());
    await patiently(async () => {
      for (const application of await rig.fleet.applications()) {
        expect(application.status).toMatchObject({ sync: { status: 'Unknown' } });
        expect(application.status.conditions).toMatchObject([
          { type: 'ComparisonError', message: expect.stringContaining(rig.git.url) },
        ]);
      }
    }).finally(() => rig.git.start());
    await rig.rolledOut();
    const prunes = ofType(await rig.events(before), 'PruneStarted');
    for (const { data } of prunes) expect(data.resource.name).toMatch(rig.fleet.dropped);
  });

  it('messages are repeated or unreadable: no operation runs twice, and no partition is stuck', async () => {
    const manualSyncs = await rig.eventsOf('manual', 'OperationStarted');
    const repeats = (await rig.topics.read('events')).filter(({ headers }) =>
      /Sync|Operation|Refresh/.test(String(headers?.ce_type)),
    );
    const unreadable = [null, '', '{"position":', '{"stream":7}', randomBytes(100)];
    const onEveryPartition = Array.from({ length: 64 }, (_, partition) =>
      unreadable.map((value) => ({ partition, value })),
    );
    await rig.amidRollout(() => rig.topics.sendAsEvents([...onEveryPartition.flat(), ...repeats]));
    await rig.rolledOut();
    await patiently(async () => expect(await rig.topics.partitionsBehind()).toEqual([]));
    expect(await rig.eventsOf('manual', 'OperationStarted')).toEqual(manualSyncs);
  });
});

describe('a random mix of faults', () => {
  beforeEach(() => rig.startAll());
  const { seed, rounds } = randomRounds();

  it.each(rounds)(`loses nothing with SYNCLOG_FAULT_SEED=${seed}, round $#: $title`, async (round) => {
    await suffer(round, { rig, kafka, postgres });
    await rig.expectNothingLost();
  });

  it('leaves a record that verifies and replays', () => rig.expectRecordToReplay());
});

describe('synclog rebuild', () => {
  beforeEach(() => rig.startAll());
  const history = () => allPages(rig.api, '/api/v1/operations');
  const command = (...args: string[]) =>
    runSynclog([...args, '--kubeconfig', rig.cluster.synclogKubeconfig], {
      env: { SYNCLOG_NAMESPACE: rig.installation.namespace, ...rig.installation.env },
    });

  it('makes the history and the snapshots again, while all runs', async () => {
    const before = await history();
    await query(rig.databaseUrl, "UPDATE operations SET phase = 'Failed'; DELETE FROM snapshots");
    expect(await history()).not.toEqual(before);

    expect(await command('rebuild')).toMatchObject({ code: 0 });
    expect(await history()).toEqual(before);
    expect(await query(rig.databaseUrl, "SELECT 1 FROM snapshots WHERE stream LIKE 'application/%'")).toHaveLength(51);
  });

  it('fills an empty database from Kafka, with the same positions and hashes', async () => {
    const before = await history();
    await Promise.all([rig.api, rig.watcher, ...rig.workers].map((pod) => pod.stop()));
    await patiently(async () => {
      const [{ position }] = await query(rig.databaseUrl, 'SELECT position::int FROM relay_progress');
      expect(position).toBe(await rig.head());
    });
    await rig.relay.stop();
    const events = await rig.events();

    rig.installation.env.SYNCLOG_DATABASE_URL = await postgres.createDatabase();
    const refusal = await command('serve', '--roles=worker', '--port=0');
    expect(refusal).toMatchObject({ code: 2, stderr: expect.stringContaining('synclog rebuild --from-kafka') });
    expect(await command('rebuild', '--from-kafka')).toMatchObject({ code: 0 });
    expect(await readEvents(rig.databaseUrl)).toEqual(events);

    await rig.makePods();
    await rig.startAll();
    expect(await history()).toEqual(before);
  });

  it('then holds automated sync back where Secret values were lost, until a manual sync', async () => {
    const { fleet } = rig;
    const [before, live] = [await rig.head(), await fleet.live()];
    const revision = fleet.commit();
    await patiently(async () => {
      for (const application of await fleet.applications()) {
        expect(application.status.sync).toMatchObject({ status: 'OutOfSync', revision });
        expect(conditionsOf(application)).toEqual(['SecretValuesLostError']);
      }
    });
    expect(ofType(await rig.events(before), 'OperationStarted')).toEqual([]);
    expect(await fleet.live()).toEqual(live);
    expect(conditionsOf(await getJson(rig.api, '/api/v1/applications/manual'))).toEqual([]);

    for (const name of fleet.names) await requestSync(name);
    await rig.rolledOut();
    fleet.commit();
    await rig.rolledOut();
  });
});
