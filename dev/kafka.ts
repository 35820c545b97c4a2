import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kafka as KafkaClient, logLevel } from 'kafkajs';
import { type Certificate, loopbackCertificate } from './certificate.js';
import { repositoryRoot, toolsDir } from './paths.js';
import { Daemon, freePort, runOrThrow, temporaryFolder } from './processes.js';
import { ensureTools, pathWithTools, toolPath } from './tools.js';

export interface KafkaOptions {
  /** Adds a SASL_SSL listener that takes PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512. */
  secure?: boolean;
}

export interface SecureListener {
  brokers: string[];
  /** PEM. */
  ca: string;
  caFile: string;
  username: string;
  password: string;
}

export interface Kafka {
  brokers: string[];
  secure?: SecureListener;
  kill(): Promise<void>;
  freeze(): void;
  thaw(): void;
  /** Starts it again, on the same ports with the same data. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

/** Fetches the broker's jars once for each version of the Maven file, and gives their folder. */
export async function ensureKafkaJars(): Promise<string> {
  const pom = join(repositoryRoot, 'dev/kafka/pom.xml');
  const jars = join(toolsDir, `kafka-${createHash('sha256').update(readFileSync(pom)).digest('hex').slice(0, 8)}`);
  if (existsSync(jars)) return jars;
  ensureTools(['java', 'mvn']);
  console.error('Fetching Kafka with Maven into .tools/');
  mkdirSync(toolsDir, { recursive: true });
  const partial = mkdtempSync(`${jars}-partial-`);
  const goal = ['dependency:copy-dependencies', '-DincludeScope=runtime', `-DoutputDirectory=${partial}`];
  await runOrThrow(toolPath('mvn'), ['-q', '-B', '-f', pom, ...goal], {
    env: { ...process.env, PATH: pathWithTools() },
  });
  renameSync(partial, jars);
  return jars;
}

const scramMechanisms = ['SCRAM-SHA-256', 'SCRAM-SHA-512'];

async function prepareSecureListener(folder: string): Promise<SecureListener> {
  const { cert, key, certFile } = await loopbackCertificate();
  writeFileSync(join(folder, 'keystore.pem'), key + cert);
  const brokers = [`127.0.0.1:${await freePort()}`];
  return { brokers, ca: cert, caFile: certFile, username: 'synclog', password: randomBytes(12).toString('hex') };
}

function secureProperties({ username, password }: SecureListener): string[] {
  const modules = 'org.apache.kafka.common.security';
  return [
    'ssl.keystore.type=PEM',
    'ssl.keystore.location=keystore.pem',
    `sasl.enabled.mechanisms=PLAIN,${scramMechanisms.join(',')}`,
    `listener.name.sasl_ssl.plain.sasl.jaas.config=${modules}.plain.PlainLoginModule required user_${username}="${password}";`,
    ...scramMechanisms.map(
      (name) =>
        `listener.name.sasl_ssl.${name.toLowerCase()}.sasl.jaas.config=${modules}.scram.ScramLoginModule required;`,
    ),
  ];
}

function scramUserArgs({ username, password }: SecureListener): string[] {
  return scramMechanisms.flatMap((name) => ['--add-scram', `${name}=[name=${username},password=${password}]`]);
}

interface Node {
  id: number;
  folder: string;
  broker: string;
  controller: string;
}

async function newNode(id: number): Promise<Node> {
  const [broker, controller] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  return { id, folder: temporaryFolder('kafka'), broker, controller };
}

function nodeProperties({ id, broker, controller }: Node, all: Node[], listener?: string): string[] {
  const listeners = [`PLAINTEXT://${broker}`, `CONTROLLER://${controller}`, ...(listener ? [listener] : [])];
  return [
    'process.roles=broker,controller',
    `node.id=${id}`,
    'log.dirs=data',
    `listeners=${listeners.join(',')}`,
    'listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL',
    'controller.listener.names=CONTROLLER',
    `controller.quorum.voters=${all.map((node) => `${node.id}@${node.controller}`).join(',')}`,
    `offsets.topic.replication.factor=${all.length}`,
    'offsets.topic.num.partitions=1',
    'auto.create.topics.enable=false',
    'group.initial.rebalance.delay.ms=0',
    // Every test makes its own topics, and each partition maps index files of this size.
    'log.index.size.max.bytes=65536',
    'log.cleaner.dedupe.buffer.size=16777216',
  ];
}

async function acceptsClients(broker: string, brokers: number): Promise<boolean> {
  const admin = new KafkaClient({ brokers: [broker], logLevel: logLevel.NOTHING, retry: { retries: 0 } }).admin();
  try {
    await admin.connect();
    return (await admin.describeCluster()).brokers.length >= brokers;
  } finally {
    await admin.disconnect();
  }
}

const newClusterId = (): string => `--cluster-id=${randomBytes(16).toString('base64url')}`;

/** Formats its storage. It is ready once it knows of `brokers` brokers. */
async function prepareNode(node: Node, properties: string[], formatArgs: string[], brokers = 1): Promise<Daemon> {
  const { folder: cwd, broker } = node;
  const java = ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-cp', join(await ensureKafkaJars(), '*')];
  writeFileSync(join(cwd, 'server.properties'), properties.join('\n'));
  const format = ['kafka.tools.StorageTool', 'format', '--config=server.properties', ...formatArgs];
  await runOrThrow(toolPath('java'), [...java, ...format], { cwd });
  return new Daemon({
    command: toolPath('java'),
    args: [...java, 'kafka.Kafka', 'server.properties'],
    cwd,
    logFile: join(cwd, 'kafka.log'),
    isReady: () => acceptsClients(broker, brokers),
  });
}

/** One Kafka node in KRaft mode, on loopback. */
export async function startKafka(options: KafkaOptions = {}): Promise<Kafka> {
  const node = await newNode(1);
  const secure = options.secure ? await prepareSecureListener(node.folder) : undefined;
  const properties = [
    ...nodeProperties(node, [node], secure && `SASL_SSL://${secure.brokers[0]}`),
    ...(secure ? secureProperties(secure) : []),
  ];
  const server = await prepareNode(node, properties, [newClusterId(), ...(secure ? scramUserArgs(secure) : [])]);
  await server.start();
  return {
    brokers: [node.broker],
    secure,
    kill: () => server.kill(),
    freeze: () => server.freeze(),
    thaw: () => server.thaw(),
    start: () => server.start(),
    stop: () => server.kill(),
  };
}

export interface KafkaCluster {
  brokers: string[];
  /** Listeners that take only clients with the certificate `client`. */
  tls: { brokers: string[]; caFile: string; client: Certificate };
  /** By node id, from 0. `dataDir` has a folder of segment files for each partition. */
  nodes: { server: Daemon; dataDir: string }[];
  stop(): Promise<void>;
}

/** Three nodes, each a broker and a controller. They compact and trim within seconds, where the defaults take minutes. */
export async function startKafkaCluster(): Promise<KafkaCluster> {
  const [certificate, client] = await Promise.all([loopbackCertificate(), loopbackCertificate()]);
  const all = [await newNode(0), await newNode(1), await newNode(2)];
  const clusterId = newClusterId();
  await ensureKafkaJars();
  const nodes = await Promise.all(
    all.map(async (node) => {
      const tls = `127.0.0.1:${await freePort()}`;
      writeFileSync(join(node.folder, 'keystore.pem'), certificate.key + certificate.cert);
      const properties = [
        ...nodeProperties(node, all, `SSL://${tls}`),
        ...['ssl.keystore.type=PEM', 'ssl.keystore.location=keystore.pem', 'ssl.client.auth=required'],
        ...['ssl.truststore.type=PEM', `ssl.truststore.location=${client.certFile}`],
        ...['log.cleaner.backoff.ms=500', 'log.retention.check.interval.ms=500', 'log.initial.task.delay.ms=0'],
        'log.segment.delete.delay.ms=0',
      ];
      const server = await prepareNode(node, properties, [clusterId], all.length);
      return { tls, server, dataDir: join(node.folder, 'data') };
    }),
  );
  await Promise.all(nodes.map(({ server }) => server.start()));
  return {
    brokers: all.map(({ broker }) => broker),
    tls: { brokers: nodes.map(({ tls }) => tls), caFile: certificate.certFile, client },
    nodes,
    stop: async () => void (await Promise.all(nodes.map(({ server }) => server.kill()))),
  };
}
