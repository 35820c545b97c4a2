import { accessSync, constants, existsSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseLabelSelector } from '../domain/label-selector.js';
import { isValidNamespacePattern } from '../domain/policy/glob.js';
import { type Role, ROLES, type ServeOptions, type StoreOptions } from '../infra/config/options.js';
import type { SandboxMode } from '../infra/sources/tools/sandbox-mode.js';
import { isMountable } from '../infra/sources/tools/sandbox-mounts.js';
import type { KafkaOptions } from '../infra/transport/kafka-options.js';
import { archiveLocation } from '../infra/log/archive/location.js';

interface KafkaFlags {
  kafkaBrokers?: string[];
  kafkaTopicPrefix: string;
  kafkaReplicationFactor?: number;
  kafkaRetention?: number;
  kafkaTls?: true;
  kafkaCaFile?: string;
  kafkaCertFile?: string;
  kafkaKeyFile?: string;
  kafkaSaslMechanism?: NonNullable<KafkaOptions['sasl']>['mechanism'];
  kafkaSaslUsername?: string;
  kafkaSaslPassword?: string;
}

export interface StoreFlags extends KafkaFlags {
  kubeconfig?: string;
  namespace: string;
  applicationNamespaces?: string[];
  kubeQps?: number;
  observe?: true;
  dataDir: string;
  databaseUrl?: string;
  keysFile?: string;
  archiveFrom?: string;
  logLevel: string;
}

export interface ServeFlags extends StoreFlags {
  roles?: Role[];
  host: string;
  port: number;
  adminToken?: string;
  rootPath?: string;
  dexServer?: string;
  tlsCertFile?: string;
  tlsKeyFile?: string;
  requireTls?: true;
  takeOver?: true;
  selector?: string;
  pollInterval?: number;
  syncTimeout: number;
  notificationTimeout: number;
  concurrency: number;
  healthScripts?: string;
  cacheDir?: string;
  cacheLimit: number;
  renderTimeout: number;
  renderEnv?: string[];
  renderMemory: number;
  renderSandbox: SandboxMode;
  renderMounts?: string[];
  pluginsDir?: string;
  allowFileUrls?: true;
  archiveTo?: string;
  archiveAfter?: number;
  archiveEvery: number;
  archiveDatabaseUrl?: string;
}

export function storeOptionsOf(flags: StoreFlags): StoreOptions {
  const { applicationNamespaces = [], databaseUrl } = flags;
  const malformed = applicationNamespaces.find((pattern) => !isValidNamespacePattern(pattern));
  if (malformed) throw new Error(`--application-namespaces: "${malformed}" is neither a glob nor a /regex/.`);
  // The URL is not quoted, since it may hold a password.
  if (databaseUrl && !/^postgres(ql)?:\/\//.test(databaseUrl)) {
    throw new Error('--database-url must begin with postgres:// or postgresql://.');
  }
  return {
    kubeconfig: flags.kubeconfig,
    scope: { controlNamespace: flags.namespace, applicationNamespaces },
    dataDir: resolve(flags.dataDir),
    databaseUrl,
    keysFile: flags.keysFile,
    archiveFrom: flags.archiveFrom && archiveLocation('--archive-from', flags.archiveFrom),
    kafka: kafkaOptionsOf(flags),
    observe: flags.observe ?? false,
    requestsPerSecond: flags.kubeQps,
    logLevel: flags.logLevel,
  };
}

export function serveOptionsOf(flags: ServeFlags): ServeOptions {
  const store = storeOptionsOf(flags);
  const roles = flags.roles ?? [...ROLES];
  checkRoles(roles, store);
  const modes = Object.entries({
    '--observe': flags.observe,
    '--take-over': flags.takeOver,
    '--selector': flags.selector,
  });
  const chosen = modes.filter(([, value]) => value).map(([flag]) => flag);
  if (chosen.length > 1) throw new Error(`${chosen.join(' and ')} cannot be used together: choose one.`);
  if (flags.selector) checkSelector(flags.selector);
  const adminToken = flags.adminToken?.trim();
  if (adminToken !== undefined && !/^[!-~]+$/.test(adminToken)) {
    throw new Error('The admin token must be printable ASCII without spaces, to fit in an HTTP header.');
  }
  return {
    ...store,
    roles,
    archive: archiveScheduleOf(flags),
    host: flags.host,
    port: flags.port,
    adminToken,
    rootPath: flags.rootPath,
    dexServer: flags.dexServer,
    tlsFiles: tlsFilesOf(flags),
    requireTls: flags.requireTls ?? false,
    pollIntervalMs: flags.pollInterval,
    syncTimeoutMs: flags.syncTimeout,
    notificationTimeoutMs: flags.notificationTimeout,
    concurrency: flags.concurrency,
    takeOver: flags.takeOver ?? false,
    selector: flags.selector,
    healthScripts: existing('--health-scripts', 'folder', flags.healthScripts),
    cacheDir: resolve(flags.cacheDir ?? join(store.dataDir, 'cache')),
    cacheLimitBytes: flags.cacheLimit,
    allowFileUrls: flags.allowFileUrls ?? false,
    pluginsDir: existing('--plugins-dir', 'folder', flags.pluginsDir),
    renderTimeoutMs: flags.renderTimeout,
    renderEnv: flags.renderEnv ?? [],
    renderMemoryBytes: flags.renderMemory,
    renderSandbox: flags.renderSandbox,
    renderMounts: (flags.renderMounts ?? []).map(mountOf),
  };
}

function archiveScheduleOf(flags: ServeFlags): ServeOptions['archive'] {
  const { archiveTo, archiveAfter: afterMs, archiveEvery: everyMs } = flags;
  if (!archiveTo !== !afterMs) throw new Error('--archive-to and --archive-after go together.');
  if (archiveTo && afterMs)
    return {
      location: archiveLocation('--archive-to', archiveTo),
      afterMs,
      everyMs,
      databaseUrl: archiverUrlOf(flags),
    };
  if (flags.archiveDatabaseUrl) throw new Error('--archive-database-url needs --archive-to and --archive-after.');
  return undefined;
}

export function archiverUrlOf(flags: Pick<ServeFlags, 'databaseUrl' | 'archiveDatabaseUrl'>): string | undefined {
  const { databaseUrl, archiveDatabaseUrl } = flags;
  if (archiveDatabaseUrl && !databaseUrl) throw new Error('--archive-database-url needs --database-url.');
  if (archiveDatabaseUrl || !databaseUrl) return archiveDatabaseUrl;
  throw new Error(
    "Archiving needs --archive-database-url, since synclog's own credentials cannot delete events. Make its role with: " +
      "CREATE ROLE synclog_archiver LOGIN PASSWORD '…'",
  );
}

function mountOf(path: string): string {
  if (!existsSync(path)) throw new Error(`--render-mounts: ${path} does not exist.`);
  if (!isMountable(realpathSync(path))) throw new Error(`--render-mounts: the sandbox has its own ${path}.`);
  return resolve(path);
}

function tlsFilesOf({ tlsCertFile, tlsKeyFile }: ServeFlags): ServeOptions['tlsFiles'] {
  const [cert, key] = [
    existing('--tls-cert-file', 'file', tlsCertFile),
    existing('--tls-key-file', 'file', tlsKeyFile),
  ];
  if (!cert !== !key) throw new Error('--tls-cert-file and --tls-key-file go together.');
  return cert && key ? { cert, key } : undefined;
}

function checkSelector(selector: string): void {
  try {
    parseLabelSelector(selector);
  } catch (cause) {
    throw new Error(`--selector: ${(cause as Error).message}`, { cause });
  }
}

function checkRoles(roles: Role[], { databaseUrl, kafka }: StoreOptions): void {
  if (roles.length === 0) throw new Error(`--roles names none of ${ROLES.join(', ')}.`);
  const needed = ROLES.filter((role) => role !== 'relay' || kafka);
  if (!databaseUrl && !needed.every((role) => roles.includes(role))) {
    throw new Error(
      `--roles ${roles.join(',')} needs --database-url: only one process can use the embedded database, so it must run every role.`,
    );
  }
  if (!kafka && roles.every((role) => role === 'relay')) throw new Error('--roles relay needs --kafka-brokers.');
}

function kafkaOptionsOf(flags: KafkaFlags): KafkaOptions | undefined {
  const tls = tlsOf(flags);
  const sasl = saslOf(flags);
  const {
    kafkaBrokers: brokers = [],
    kafkaTopicPrefix: topicPrefix,
    kafkaReplicationFactor: replicationFactor,
  } = flags;
  const retentionMs = flags.kafkaRetention === -1 ? undefined : flags.kafkaRetention;
  if (brokers.length > 0) return { brokers, topicPrefix, tls, sasl, replicationFactor, retentionMs };
  if (tls || sasl || replicationFactor || retentionMs)
    throw new Error('The other --kafka-* settings need --kafka-brokers.');
  return undefined;
}

function tlsOf({ kafkaTls, kafkaCaFile, kafkaCertFile, kafkaKeyFile }: KafkaFlags): KafkaOptions['tls'] {
  if (!kafkaCertFile !== !kafkaKeyFile) throw new Error('--kafka-cert-file and --kafka-key-file go together.');
  if (!kafkaTls && !kafkaCaFile && !kafkaCertFile) return undefined;
  return {
    caFile: existing('--kafka-ca-file', 'file', kafkaCaFile),
    certFile: existing('--kafka-cert-file', 'file', kafkaCertFile),
    keyFile: existing('--kafka-key-file', 'file', kafkaKeyFile),
  };
}

function saslOf(flags: KafkaFlags): KafkaOptions['sasl'] {
  const { kafkaSaslMechanism: mechanism, kafkaSaslUsername: username, kafkaSaslPassword: password } = flags;
  if (mechanism && username && password) return { mechanism, username, password };
  if (!mechanism && !username && !password) return undefined;
  throw new Error('--kafka-sasl-mechanism, --kafka-sasl-username and --kafka-sasl-password go together.');
}

function existing(flag: string, kind: 'file' | 'folder', path: string | undefined): string | undefined {
  if (path === undefined) return undefined;
  try {
    accessSync(path, constants.R_OK);
  } catch (cause) {
    throw new Error(`${flag}: cannot read ${path} (${(cause as NodeJS.ErrnoException).code}).`, { cause });
  }
  if (statSync(path).isDirectory() !== (kind === 'folder')) throw new Error(`${flag}: ${path} is not a ${kind}.`);
  return resolve(path);
}
