import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, jest } from '@jest/globals';
import type { Admin } from 'kafkajs';
import { loopbackCertificate } from '../../dev/certificate.js';
import { type KafkaCluster, startKafkaCluster } from '../../dev/kafka.js';
import { runSynclog } from '../../dev/synclog.js';
import type { KafkaOptions } from '../../src/infra/transport/kafka-options.js';
import { KafkaSession } from '../../src/infra/transport/kafka-session.js';
import { kafkajs } from '../../src/infra/transport/kafkajs.js';
import { TopicReader } from '../../src/infra/transport/topic-reader.js';
import { expectEveryEventIn, expectOneOutcomePerIntent, readEvents } from '../faults/record.js';
import { patiently, TEST_TIMEOUT_MS } from '../faults/rig.js';
import { Topics } from '../faults/topics.js';
import { argo, configMap } from '../support/manifests.js';
import { freshDatabase } from '../support/servers.js';
import { Stage, type TestApplication } from '../support/stage.js';
import { uniqueName } from '../support/wait.js';

jest.setTimeout(TEST_TIMEOUT_MS);

const stage = new Stage();
const [password, harmless] = [uniqueName('hunter2'), uniqueName('harmless')];
let kafka: KafkaCluster;
let topics: Topics;
let flags: string[];
let apps: TestApplication[];

async function withSession<T>(options: Partial<KafkaOptions>, use: (session: KafkaSession) => Promise<T>) {
  const session = new KafkaSession({ brokers: kafka.brokers, topicPrefix: topics.prefix, ...options });
  return use(session).finally(() => session.close(200));
}

const withAdmin = <T>(use: (admin: Admin) => Promise<T>) =>
  patiently(() =>
    withSession({}, async (session) => {
      const admin = session.admin();
      await admin.connect();
      return [await use(admin)];
    }),
  ).then(([result]) => result);

const partitionsOf = (topic: string) =>
  withAdmin(async (admin) => (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions);

const allSynced = () => patiently(() => Promise.all(apps.map((app) => app.synced())));

/** For each broker, whether any file of the installation's topics holds the text. */
function onDisk(text: string): boolean[] {
  return kafka.nodes.map(({ dataDir }) =>
    readdirSync(dataDir)
      .filter((partition) => partition.startsWith(topics.prefix))
      .flatMap((partition) => readdirSync(join(dataDir, partition)).map((file) => join(dataDir, partition, file)))
      .some((file) => file.includes('.log') && readFileSync(file).includes(text)),
  );
}

beforeAll(async () => {
  [kafka] = await Promise.all([startKafkaCluster(), stage.prepare()]);
  topics = new Topics(kafka.brokers);
  // As an operator may make it, here with a lag of seconds in place of the relay's ten minutes.
  const settings = { 'cleanup.policy': 'compact', 'max.compaction.lag.ms': '2000', 'min.insync.replicas': '2' };
  const configEntries = Object.entries(settings).map(([name, value]) => ({ name, value }));
  const blobs = { topic: `${topics.prefix}.blobs`, numPartitions: 4, replicationFactor: 3, configEntries };
  await withAdmin((admin) => admin.createTopics({ waitForLeaders: false, topics: [blobs] }));

  const { brokers, caFile, client } = kafka.tls;
  flags = [
    ...['--kafka-brokers', brokers.join(','), '--kafka-topic-prefix', topics.prefix],
    ...['--kafka-ca-file', caFile, '--kafka-cert-file', client.certFile, '--kafka-key-file', client.keyFile],
  ];
  await stage.launch({ args: [...flags, '--kafka-retention', '30d'] });
}, TEST_TIMEOUT_MS);

afterAll(() => stage.finish().finally(() => kafka?.stop()), TEST_TIMEOUT_MS);

it('syncs through three brokers that take only TLS with a client certificate', async () => {
  const manifests = (index: number) => [configMap('settings', { value: index === 0 ? password : harmless })];
  apps = await Promise.all([0, 1, 2, 3].map((index) => stage.application({ manifests: manifests(index) })));
  await allSynced();
  expect((await partitionsOf(`${topics.prefix}.events`)).map(({ replicas }) => replicas.length)).toEqual(
    Array(64).fill(3),
  );

  const { brokers, caFile } = kafka.tls;
  const { certFile, keyFile } = await loopbackCertificate();
  for (const tls of [{ caFile }, { caFile, certFile, keyFile }]) {
    const opened = withSession({ brokers, tls }, (session) => TopicReader.open(session, 'any'));
    await expect(opened).rejects.toThrow(/certificate/);
  }
});

it('finishes a rollout and loses no event when the broker that leads the workers is killed in it', async () => {
  const second = configMap('second', {}, argo({ 'sync-wave': '1' }));
  // The prune of `settings` waits for a confirmation, which holds each sync in the middle.
  const confirm = { spec: { syncPolicy: { syncOptions: ['CreateNamespace=true', 'Prune=confirm'] } } };
  for (const app of apps) await app.patch(confirm);
  for (const app of apps) await app.push([configMap('first'), second]);
  await patiently(async () => {
    for (const app of apps) expect(await app.events('OperationWaiting')).not.toEqual([]);
  });
  const [{ leader }] = await partitionsOf('__consumer_offsets');

  await kafka.nodes[leader].server.kill();
  const approval = { 'argocd.argoproj.io/deletion-approved': new Date().toISOString() };
  for (const app of apps) await app.annotate(approval);

  await allSynced();
  const events = await readEvents(stage.databaseUrl!);
  expectOneOutcomePerIntent(events);
  for (const app of apps)
    expect((await app.operations()).map(({ phase }) => phase)).toEqual(['Succeeded', 'Succeeded']);
  await patiently(async () => expectEveryEventIn(await topics.read('events'), events));
  expect(stage.synclog.output()).not.toContain('has lost events');

  const rebuilt = await freshDatabase();
  expect(await rebuildInto(rebuilt)).toMatchObject({ code: 0 });
  expect((await readEvents(rebuilt)).slice(0, events.length)).toEqual(events);
});

it("has a redacted blob compacted out of every broker's segment files, the dead one's too once it is back", async () => {
  await patiently(() => expect(onDisk(password)).toEqual([true, true, true]));
  const [{ data }] = await apps[0].events('ApplyStarted');

  expect(await stage.synclog.cli(['redact', data.manifest, '--reason', 'A password'])).toMatchObject({ code: 0 });

  await patiently(() => expect(onDisk(password)).toEqual(kafka.nodes.map(({ server }) => !server.running)));
  await Promise.all(kafka.nodes.map(({ server }) => server.start()));
  await patiently(() => expect(onDisk(password)).toEqual([false, false, false]));
  await patiently(() => expect(onDisk(harmless)).toEqual([true, true, true]));
});

it('goes on once retention has emptied the events topic, and says what a rebuild lacks', async () => {
  const name = `${topics.prefix}.events`;
  const keep = (ms: string) => {
    const configEntries = [{ name: 'retention.ms', value: ms }];
    const resources = [{ type: kafkajs().ConfigResourceTypes.TOPIC, name, configEntries }];
    return withAdmin((admin) => admin.alterConfigs({ validateOnly: false, resources }));
  };
  await stage.synclog.stop();
  await keep('1');
  await patiently(async () => {
    const { spans } = await withSession({}, (session) => TopicReader.open(session, name));
    expect(spans.filter(({ start, end }) => start < end)).toEqual([]);
  });
  await keep('-1');

  const { code, stderr } = await rebuildInto(await freshDatabase());
  expect([code, stderr]).toEqual([1, expect.stringContaining('Kafka has dropped old events, the first at position 1')]);

  await stage.synclog.start();
  await apps[1].push([configMap('first', { key: 'later' }), configMap('second', {}, argo({ 'sync-wave': '1' }))]);
  await allSynced();
  expect(stage.synclog.output()).not.toContain('has lost events');
  expect(stage.synclog.output()).toContain('keeps events for longer than --kafka-retention');
});

function rebuildInto(databaseUrl: string) {
  const store = ['--kubeconfig', stage.kubeconfig, '--namespace', stage.namespace, '--database-url', databaseUrl];
  return runSynclog(['rebuild', '--from-kafka', ...store, ...flags]);
}
