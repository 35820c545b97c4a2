import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kafka as KafkaClient, logLevel } from 'kafkajs';
import { loopbackCertificate } from './certificate.js';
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

function brokerProperties(broker: string, controller: string, secure?: SecureListener): string[] {
  const listeners = [`PLAINTEXT://${broker}`, `CONTROLLER://${controller}`];
  if (secure) listeners.push(`SASL_SSL://${secure.brokers[0]}`);
  return [
    'process.roles=broker,controller',
    'node.id=1',
    'log.dirs=data',
    `listeners=${listeners.join(',')}`,
    'listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL',
    'controller.listener.names=CONTROLLER',
    `controller.quorum.voters=1@${controller}`,
    'offsets.topic.replication.factor=1',
    'offsets.topic.num.partitions=1',
    'auto.create.topics.enable=false',
    'group.initial.rebalance.delay.ms=0',
    // Every test makes its own topics, and each partition maps index files of this size.
    'log.index.size.max.bytes=65536',
    'log.cleaner.dedupe.buffer.size=16777216',
    ...(secure ? secureProperties(secure) : []),
  ];
}

async function acceptsClients(broker: string): Promise<boolean> {
  const admin = new KafkaClient({ brokers: [broker], logLevel: logLevel.NOTHING, retry: { retries: 0 } }).admin();
  try {
    await admin.connect();
    return (await admin.describeCluster()).brokers.length > 0;
  } finally {
    await admin.disconnect();
  }
}

/** One Kafka node in KRaft mode, on loopback. */
export async function startKafka(options: KafkaOptions = {}): Promise<Kafka> {
  const folder = temporaryFolder('kafka');
  const java = ['-Xmx512m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-cp', join(await ensureKafkaJars(), '*')];
  const [broker, controller] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const secure = options.secure ? await prepareSecureListener(folder) : undefined;
  writeFileSync(join(folder, 'server.properties'), brokerProperties(broker, controller, secure).join('\n'));

  const format = ['format', `--cluster-id=${randomBytes(16).toString('base64url')}`, '--config=server.properties'];
  const users = secure ? scramUserArgs(secure) : [];
  await runOrThrow(toolPath('java'), [...java, 'kafka.tools.StorageTool', ...format, ...users], { cwd: folder });

  const server = new Daemon({
    command: toolPath('java'),
    args: [...java, 'kafka.Kafka', 'server.properties'],
    cwd: folder,
    logFile: join(folder, 'kafka.log'),
    isReady: () => acceptsClients(broker),
  });
  await server.start();
  return {
    brokers: [broker],
    secure,
    kill: () => server.kill(),
    freeze: () => server.freeze(),
    thaw: () => server.thaw(),
    start: () => server.start(),
    stop: () => server.kill(),
  };
}
