import { randomBytes } from 'node:crypto';
import { afterAll, afterEach, beforeAll, describe, expect, it } from '@jest/globals';
import type { Admin, Producer } from 'kafkajs';
import { type Kafka, startKafka } from '../../dev/kafka.js';
import { parseCheckpoint } from '../../src/infra/log/checkpoints.js';
import { redactBlob } from '../../src/infra/log/redact.js';
import { verifyLog } from '../../src/services/audit/verify-log.js';
import type { Envelope } from '../../src/domain/events/envelope.js';
import type { Blob } from '../../src/infra/log/blobs.js';
import { eventHash } from '../../src/infra/log/hash.js';
import { type LogIdentity, openLogIdentity } from '../../src/infra/log/identity.js';
import type { Store } from '../../src/infra/log/store.js';
import { generateKeys, Keyring } from '../../src/infra/keys/keyring.js';
import type { KafkaOptions } from '../../src/infra/transport/kafka-options.js';
import { KafkaSession } from '../../src/infra/transport/kafka-session.js';
import { kafkaTransport } from '../../src/infra/transport/kafka-transport.js';
import { kafkajs } from '../../src/infra/transport/kafkajs.js';
import { eventMessage, type Received } from '../../src/infra/transport/messages.js';
import { rebuildFromKafka } from '../../src/infra/transport/rebuild.js';
import { startRelay } from '../../src/infra/transport/relay.js';
import { checkTopicsMatchLog } from '../../src/infra/transport/topic-check.js';
import { TopicReader } from '../../src/infra/transport/topic-reader.js';
import { event, keyring, logger, newStream, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';
import { subscribe } from './fixtures.js';

const [suite, test] = [new Resources(), new Resources()];
const streams = Array.from({ length: 20 }, newStream);
let kafka: Kafka;
let options: KafkaOptions;
let store: Store;
let identity: LogIdentity;

const emptyStore = async (owner = test) => owner.store({ url: await freshDatabase() });
const begin = ({ log }: Store) => openLogIdentity(log, { cluster: 'c', namespace: 'argocd', keys: keyring.ids });
const everything = ({ log }: Store) => log.readAll({ after: 0, limit: 100_000 });
const appendTo = async (stream: string, type: string) => (await store.log.append({ stream, events: [event(type)] }))[0];
const worker = () => test.running(subscribe(kafkaTransport(options, identity, store, logger)));
const relay = (to = options) =>
  test.running(startRelay(to, identity, store, logger, (error) => expect(error).toBeUndefined()));
const fatalError = (to: KafkaOptions, of: LogIdentity, from: Store) =>
  new Promise<string>((resolve) => test.running(startRelay(to, of, from, logger, ({ message }) => resolve(message))));

function session(to = options) {
  const opened = new KafkaSession(to);
  test.add(() => opened.close());
  return opened;
}

async function connected<Client extends Admin | Producer>(client: Client) {
  await client.connect();
  return client;
}

async function messagesOf(topic: string, { topicPrefix } = options) {
  const messages: Received[] = [];
  const reader = await TopicReader.open(session(), `${topicPrefix}.${topic}`);
  for await (const page of reader.readAll()) messages.push(...page);
  return messages;
}

async function published({ topicPrefix } = options) {
  const head = await store.log.head();
  const sql = 'SELECT position FROM relay_progress WHERE topic = $1';
  await eventually(async () => {
    expect(await store.db.query(sql, [`${topicPrefix}.events`])).toEqual([{ position: head }]);
  });
}

async function restoredUpTo(position: number) {
  const restored = await emptyStore();
  const events = await store.log.readAll({ after: 0, limit: position });
  await Promise.all(events.map((e) => restored.log.append({ stream: e.stream, events: [e] })));
  return restored;
}

let large: Blob, shared: Blob, password: Blob;

beforeAll(async () => {
  kafka = suite.running(await startKafka({ secure: true }));
  options = { brokers: kafka.brokers, topicPrefix: uniqueName('t') };
  store = await emptyStore(suite);
  identity = await begin(store);
  [large, shared, password] = [randomBytes(1_300_000), Buffer.alloc(0), randomBytes(600_000)].map((bytes) =>
    store.blobs.make(bytes),
  );
  const bulky = Array.from({ length: 5 }, () => event('Bulky', { text: randomBytes(125_000).toString('hex') }));
  await store.log.append({ stream: streams[0], events: bulky, blobs: [large, password] });
  const small = Array.from({ length: 30 }, (_, n) => event('Small', { n, text: 'é\0' }));
  await Promise.all(streams.map((stream) => store.log.append({ stream, events: small, blobs: [shared] })));
});
afterEach(() => test.close());
afterAll(() => suite.close());

describe('the relay', () => {
  it('publishes each event as plain JSON, in order within its stream, and a checkpoint', async () => {
    const replicas = [relay(), relay()];
    await published();
    await eventually(() => replicas.every((replica) => replica.ready() && replica.lag() === 0));

    const messages = await messagesOf('events');
    const events = messages.map(({ value }) => JSON.parse(String(value)));
    for (const stream of ['system', ...streams]) {
      expect(events.filter((e) => e.stream === stream)).toEqual(await store.log.readStream(stream));
    }
    const { key, headers } = messages[0];
    expect([key, headers!.ce_specversion, headers!.ce_id, headers!.ce_source].map(String)).toEqual([
      events[0].stream,
      '1.0',
      `${events[0].position}`,
      `urn:synclog:${identity.log}`,
    ]);
    const checkpoint = await eventually(async () => parseCheckpoint(`${(await messagesOf('checkpoints'))[0].value}`));
    expect(await verifyLog(store, { checkpoint })).toMatchObject({ ok: true });
  });

  it('covers every chunk of a redacted blob with a tombstone', async () => {
    relay();
    await redactBlob(store, { digest: password.digest, reason: 'a password', actor: 'alice' });
    await published();
    const latest = new Map((await messagesOf('blobs')).map(({ key, value }) => [String(key), value]));
    expect([0, 1].map((chunk) => latest.get(`${password.digest}/${chunk}`))).toEqual([null, null]);
    expect(latest.get(`${large.digest}/0`)).toHaveLength(512 * 1024);
  });

  it('refuses a topic that would forget events', async () => {
    const topicPrefix = uniqueName('t');
    const admin = await connected(session().admin());
    await admin.createTopics({
      waitForLeaders: false,
      topics: [{ topic: `${topicPrefix}.events`, numPartitions: 64 }],
    });
    expect(await fatalError({ ...options, topicPrefix }, identity, store)).toBe(
      `Topic ${topicPrefix}.events needs retention.ms=-1 (it has 604800000). To let it keep less, set --kafka-retention.`,
    );
    expect(await fatalError({ ...options, topicPrefix, retentionMs: 604_800_001 }, identity, store)).toContain(
      'needs retention.ms=604800001 (it has 604800000)',
    );
  });
});

describe('workers', () => {
  it('share the streams, get their events, and hand them over on a stop', async () => {
    relay();
    const [one, two] = [worker(), worker()];
    await eventually(
      () => streams.every((s) => one.owns(s) !== two.owns(s)) && [one, two].every((w) => streams.some(w.owns, w)),
    );
    for (const stream of streams) {
      const appended = await appendTo(stream, 'Live');
      await eventually(() => (one.owns(stream) ? one : two).events.some(({ hash }) => hash === appended.hash), {
        intervalMs: 10,
      });
    }
    await one.stop();
    expect(streams.some((stream) => one.owns(stream))).toBe(false);
    await eventually(() => streams.every((stream) => two.owns(stream)) && two.lag() === 0);
  });

  it('skip messages that are unreadable, foreign, forged or in a compression that they lack', async () => {
    const [stream, topic] = [streams[1], `${options.topicPrefix}.events`];
    const [last] = (await store.log.readStream(stream)).slice(-1);
    const forged: Envelope = { ...last, type: 'Forged', position: 9_999_999, version: last.version + 1 };
    forged.hash = eventHash(forged);
    const strangers = [identity.log, 'another'].map((log) => ({ log, keyring: new Keyring(generateKeys()) }));
    const junk = ['{', '[]', '', null].map((value) => ({ key: stream, value }));
    const producer = await connected(session().producer());
    await producer.send({ topic, messages: [...junk, ...strangers.map((sender) => eventMessage(forged, sender))] });

    // Snappy's format allows plain bytes: their length, and then literals of up to 60 bytes each.
    const { CompressionCodecs, CompressionTypes } = kafkajs();
    const reading = CompressionCodecs[CompressionTypes.Snappy];
    const compress = ({ buffer }: { buffer: Buffer }) => {
      const literals = [...buffer].flatMap((byte) => [0, byte]);
      return Buffer.from([(buffer.length & 0x7f) | 0x80, buffer.length >> 7, ...literals]);
    };
    CompressionCodecs[CompressionTypes.Snappy] = () => ({ compress });
    await producer.send({ topic, messages: junk, compression: CompressionTypes.Snappy });
    CompressionCodecs[CompressionTypes.Snappy] = reading;
    await checkTopicsMatchLog(options, identity, store, logger);

    relay();
    const { events } = worker();
    const appended = await appendTo(stream, 'AfterJunk');
    await eventually(() => expect(events).toContainEqual(appended));
    expect(events.map(({ type }) => type)).not.toContain('Forged');
    await published();
  });

  it.each(['plain', 'scram-sha-256', 'scram-sha-512'] as const)('connect over TLS with SASL %s', async (mechanism) => {
    const { brokers, caFile, username, password } = kafka.secure!;
    const secure = { ...options, brokers, tls: { caFile }, sasl: { mechanism, username, password } };
    const member = test.running(subscribe(kafkaTransport(secure, identity, store, logger)));
    const publisher = relay(secure);
    await eventually(() => member.ready() && publisher.ready());

    const refused = (change: object) => TopicReader.open(session({ ...secure, ...change }), 'any');
    await expect(refused({ sasl: { ...secure.sasl, password: 'wrong' } })).rejects.toThrow(/authentication failed/i);
    await expect(refused({ tls: {} })).rejects.toThrow(/self.signed certificate/);
  });
});

describe('a database that does not match its topic', () => {
  it('is refused when it is empty, or holds another log', async () => {
    const other = await emptyStore();
    await expect(checkTopicsMatchLog(options, null, other, logger)).rejects.toThrow('The database is empty, but topic');
    expect(await fatalError(options, await begin(other), other)).toContain(`belongs to another log (${identity.log}`);
    await expect(rebuildFromKafka(options, other.db, logger)).rejects.toThrow('belongs to another log');
  });

  it('is refused when it is behind, until it is rebuilt', async () => {
    const head = await store.log.head();
    const restored = await restoredUpTo(head - 3);
    await expect(checkTopicsMatchLog(options, identity, restored, logger)).rejects.toThrow(`reaches position ${head}`);
    expect(await rebuildFromKafka(options, restored.db, logger, keyring)).toMatchObject({ events: 3, gapAt: null });
    await checkTopicsMatchLog(options, identity, restored, logger);
  });

  it('is refused when it has gone another way', async () => {
    const head = await store.log.head();
    const restored = await restoredUpTo(head - 1);
    await restored.log.append({ stream: 'system', events: [event('Other')] });
    const diverged = `different events at position ${head}`;
    await expect(checkTopicsMatchLog(options, identity, restored, logger)).rejects.toThrow(diverged);
    await expect(rebuildFromKafka(options, restored.db, logger)).rejects.toThrow(diverged);
  });
});

describe('rebuilding', () => {
  it('gives an empty database the same events, blobs, links and redactions, with its streams due', async () => {
    const rebuilt = await emptyStore();
    const result = await rebuildFromKafka(options, rebuilt.db, logger, keyring);
    expect(result).toMatchObject({ events: await store.log.head(), gapAt: null });
    expect(await everything(rebuilt)).toEqual(await everything(store));
    for (const sql of ['SELECT digest, md5(bytes) FROM blobs ORDER BY 1', 'SELECT * FROM stream_blobs ORDER BY 1, 2']) {
      expect(await rebuilt.db.query(sql)).toEqual(await store.db.query(sql));
    }
    expect((await rebuilt.log.dueStreams()).sort()).toEqual(streams.toSorted());
    expect(await verifyLog(rebuilt)).toMatchObject({ ok: true, blobs: 2 });
    expect(await rebuildFromKafka(options, rebuilt.db, logger, keyring)).toEqual({ events: 0, blobs: 0, gapAt: null });
  });

  it('stops at a gap', async () => {
    const topicPrefix = uniqueName('t');
    const topic = `${topicPrefix}.events`;
    const admin = await connected(session().admin());
    await admin.createTopics({ waitForLeaders: false, topics: [{ topic, numPartitions: 64 }] });
    const events = (await store.log.readAll({ after: 0, limit: 4 })).filter(({ position }) => position !== 3);
    const messages = events.map((e) => eventMessage(e, { log: identity.log, keyring }));
    await eventually(async () => (await connected(session().producer())).send({ topic, messages }));

    const { db } = await emptyStore();
    expect(await rebuildFromKafka({ ...options, topicPrefix }, db, logger)).toEqual({ events: 2, blobs: 0, gapAt: 3 });
  });
});

describe('a topic that Kafka has trimmed', () => {
  let trimmed: KafkaOptions, topic: string, head: number;

  /** As retention does, but at once: each partition loses what it has up to a position. */
  async function trimUntil(position: number) {
    const reader = await TopicReader.open(session(), topic);
    const partitions: { partition: number; offset: string }[] = [];
    for (const span of reader.spans) {
      let offset = span.start;
      for await (const page of reader.read(span))
        offset += page.filter(({ headers }) => Number(headers!.ce_id) <= position).length;
      partitions.push({ partition: span.partition, offset: String(offset) });
    }
    const admin = await connected(session().admin());
    // kafkajs looks for the partitions' leaders only in what it has fetched before.
    await admin.fetchTopicOffsets(topic);
    await admin.deleteTopicRecords({ topic, partitions });
  }
  const rebuild = async ({ db }: Store) => rebuildFromKafka(trimmed, db, logger, keyring);

  it('is made with the retention that was asked for, beside checkpoints that are kept for ever', async () => {
    trimmed = { ...options, topicPrefix: uniqueName('t'), retentionMs: 3_600_000 };
    [topic, head] = [`${trimmed.topicPrefix}.events`, await store.log.head()];
    relay(trimmed);
    await published(trimmed);
    await eventually(async () => (await messagesOf('checkpoints', trimmed)).length > 0);
    const admin = await connected(session().admin());
    const { resources } = await admin.describeConfigs({
      includeSynonyms: false,
      resources: ['events', 'checkpoints'].map((name) => ({
        type: kafkajs().ConfigResourceTypes.TOPIC,
        name: `${trimmed.topicPrefix}.${name}`,
        configNames: ['retention.ms'],
      })),
    });
    expect(resources.map(({ configEntries }) => configEntries[0].configValue).sort()).toEqual(['-1', '3600000']);
  });

  it('completes a backup that is recent enough, and tells how far an older one must reach', async () => {
    const measuredBefore = await TopicReader.open(session(), topic);
    await trimUntil(100);
    const left: Received[] = [];
    for await (const page of measuredBefore.readAll()) left.push(...page);
    expect(left).toHaveLength(head - 100);

    const empty = await emptyStore();
    await expect(checkTopicsMatchLog(trimmed, null, empty, logger)).rejects.toThrow('Kafka no longer has the start');
    expect(await rebuild(empty)).toEqual({ events: 0, blobs: 0, gapAt: 1, trimmedUntil: 100 });
    expect(await rebuild(await restoredUpTo(90))).toMatchObject({ events: 0, gapAt: 91, trimmedUntil: 100 });
    const recent = await restoredUpTo(100);
    expect(await rebuild(recent)).toMatchObject({ events: head - 100, gapAt: null, trimmedUntil: undefined });
    expect(await everything(recent)).toEqual(await everything(store));
  });

  it('still tells a database that is behind, astray or of another log when no event is left', async () => {
    await trimUntil(head);
    const [behind, other] = [await restoredUpTo(head - 1), await emptyStore()];
    await checkTopicsMatchLog(trimmed, identity, store, logger);
    await expect(checkTopicsMatchLog(trimmed, identity, behind, logger)).rejects.toThrow(`reaches position ${head}`);
    expect(await rebuild(behind)).toMatchObject({ events: 0, gapAt: head, trimmedUntil: head });
    await behind.log.append({ stream: 'system', events: [event('Other')] });
    await expect(checkTopicsMatchLog(trimmed, identity, behind, logger)).rejects.toThrow('have diverged');
    await expect(checkTopicsMatchLog(trimmed, await begin(other), other, logger)).rejects.toThrow('another log');
  });

  it('is not filled again by the relay, and goes on serving workers', async () => {
    const appended = await appendTo(streams[3], 'AfterTrim');
    relay(trimmed);
    const { events } = test.running(subscribe(kafkaTransport(trimmed, identity, store, logger)));
    await eventually(() => expect(events).toContainEqual(appended));
    expect(await messagesOf('events', trimmed)).toHaveLength(1);
  });
});

describe('outages', () => {
  afterEach(() => kafka.start());

  it('lets all go on by itself after Kafka was down at the start, and after it froze', async () => {
    // What other tests have left unpublished would count towards the lag.
    const before = relay();
    await published();
    await before.stop();

    await kafka.kill();
    await checkTopicsMatchLog(options, identity, store, logger);
    const [publisher, member] = [relay(), worker()];
    const whileDown = await appendTo(streams[2], 'WhileDown');
    await eventually(() => publisher.lag() === 1);
    expect([publisher.ready(), member.ready()]).toEqual([false, false]);
    await kafka.start();
    await eventually(() => expect(member.events).toContainEqual(whileDown));

    kafka.freeze();
    const whileFrozen = await appendTo(streams[2], 'WhileFrozen');
    await eventually(() => !publisher.ready() && !member.owns(streams[2])).finally(() => kafka.thaw());
    await eventually(() => expect(member.events).toContainEqual(whileFrozen));
    await eventually(() => publisher.ready() && member.owns(streams[2]));
  });

  it('publishes the whole log again when its topic was lost', async () => {
    const admin = await connected(session().admin());
    await admin.deleteTopics({ topics: [`${options.topicPrefix}.events`] });
    relay();
    const head = await store.log.head();
    await eventually(async () => expect((await messagesOf('events')).length).toBeGreaterThanOrEqual(head), {
      intervalMs: 500,
    });
  });
});
