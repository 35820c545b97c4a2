import { readFileSync } from 'node:fs';
import net from 'node:net';
import tls from 'node:tls';
import type {
  Admin,
  Cluster,
  Consumer,
  ConsumerConfig,
  ISocketFactoryArgs,
  Kafka,
  Producer,
  SASLOptions,
} from 'kafkajs';
import { waitAtMost } from '../../lib/pause.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import type { KafkaOptions } from './kafka-options.js';
import { kafkajs } from './kafkajs.js';
import { partitioner } from './partitions.js';

const RETRY = { retries: 3, initialRetryTime: 100, maxRetryTime: 1000 };
const GOODBYE_MS = 3000;

/**
 * Clients that are thrown away together after any failure. It owns their sockets, since kafkajs can hang on a frozen
 * broker, and a consumer that was told to disconnect can rejoin its group later.
 */
export class KafkaSession {
  private readonly kafka: Kafka;
  private readonly clients: { disconnect(): Promise<void> }[] = [];
  private readonly sockets = new Set<net.Socket>();
  private closed = false;

  constructor(readonly options: KafkaOptions) {
    const { Kafka, logLevel } = kafkajs();
    this.kafka = new Kafka({
      clientId: 'synclog',
      brokers: options.brokers,
      ssl: options.tls && readTlsFiles(options.tls),
      // A copy, since kafkajs writes to it.
      sasl: options.sasl && ({ ...options.sasl } as SASLOptions),
      connectionTimeout: 3000,
      requestTimeout: 5000,
      retry: RETRY,
      logLevel: logLevel.NOTHING,
      socketFactory: (address) => this.connect(address),
    });
  }

  admin(): Admin {
    return this.own(this.kafka.admin());
  }

  /** Not idempotent: kafkajs's idempotent producer can lose a message, where the plain one only repeats it. */
  producer(): Producer {
    return this.own(this.kafka.producer({ createPartitioner: partitioner, allowAutoTopicCreation: false }));
  }

  consumer(config: ConsumerConfig): Consumer {
    const retry = { ...RETRY, restartOnFailure: () => Promise.resolve(false) };
    return this.own(this.kafka.consumer({ ...config, retry, allowAutoTopicCreation: false }));
  }

  /** For reading without a group. kafkajs shows this object only to an assigner, here of a consumer that never runs. */
  cluster(): Cluster {
    let shown: Cluster | undefined;
    this.consumer({
      groupId: 'unused',
      partitionAssigners: [
        (given) => {
          shown = given.cluster;
          return kafkajs().PartitionAssigners.roundRobin(given);
        },
      ],
    });
    if (!shown) throw new Error('kafkajs did not set up its assigner.');
    return shown;
  }

  async close(goodbyeMs = GOODBYE_MS): Promise<void> {
    await waitAtMost(goodbyeMs, Promise.allSettled(this.clients.map((client) => client.disconnect())));
    this.closed = true;
    for (const socket of this.sockets) socket.destroy(new Error('the session is closed'));
  }

  private own<Client extends { disconnect(): Promise<void> }>(client: Client): Client {
    this.clients.push(client);
    return client;
  }

  private connect({ host, port, ssl, onConnect }: ISocketFactoryArgs): net.Socket {
    if (this.closed) return new net.Socket().destroy(new Error('the session is closed'));
    const socket = ssl
      ? tls.connect(
          { host, port, servername: net.isIP(host) ? undefined : host, allowPartialTrustChain: true, ...ssl },
          onConnect,
        )
      : net.connect({ host, port }, onConnect);
    this.sockets.add(socket);
    return socket.setKeepAlive(true, 30_000).once('close', () => this.sockets.delete(socket));
  }
}

function readTlsFiles({ caFile, certFile, keyFile }: NonNullable<KafkaOptions['tls']>): tls.ConnectionOptions {
  const read = (path?: string): Buffer | undefined => (path === undefined ? undefined : readFileSync(path));
  return { ca: read(caFile), cert: read(certFile), key: read(keyFile) };
}

/** Reports an outage when it begins, when its reason changes and when it ends, and not at each retry. */
export class OutageReporter {
  private reason: string | undefined;

  constructor(
    private readonly logger: Logger,
    private readonly subject: string,
  ) {}

  failed(error: unknown): void {
    const reason = messageOf(error);
    if (reason !== this.reason) this.logger.warn(`${this.subject} is interrupted, and keeps trying: ${reason}`);
    this.reason = reason;
  }

  recovered(): void {
    if (this.reason !== undefined) this.logger.info(`${this.subject} is working again`);
    this.reason = undefined;
  }
}
