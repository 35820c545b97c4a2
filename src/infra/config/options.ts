import type { Scope } from '../../domain/policy/scope.js';
import type { SandboxMode } from '../sources/tools/sandbox-mode.js';
import type { KafkaOptions } from '../transport/kafka-options.js';

export const ROLES = ['api', 'watcher', 'relay', 'worker'] as const;
export type Role = (typeof ROLES)[number];

export const SERVE_OPTIONS = Symbol('serve options');
export const SCOPE = Symbol('scope');

/** Where the log and its keys are, and which cluster it is about. */
export interface StoreOptions {
  kubeconfig?: string;
  scope: Scope;
  dataDir: string;
  databaseUrl?: string;
  keysFile?: string;
  /** Where the archive's segments are looked for, before the place on record. */
  archiveFrom?: string;
  kafka?: KafkaOptions;
  observe: boolean;
  /** For each cluster. */
  requestsPerSecond?: number;
  logLevel: string;
}

export interface ArchiveSchedule {
  location: string;
  /** The age at which events are archived. */
  afterMs: number;
  everyMs: number;
  /** With the archiver's credentials. The embedded database needs none. */
  databaseUrl?: string;
}

export interface ServeOptions extends StoreOptions {
  archive?: ArchiveSchedule;
  roles: Role[];
  host: string;
  port: number;
  adminToken?: string;
  /** Left out, they are as argocd-cmd-params-cm says. */
  rootPath?: string;
  dexServer?: string;
  /** Left out, the certificate is that of argocd-server-tls, if there is one. */
  tlsFiles?: { cert: string; key: string };
  requireTls: boolean;
  /** Left out, it is `timeout.reconciliation` of argocd-cm, or 60 s. 0 turns polling off. */
  pollIntervalMs?: number;
  syncTimeoutMs: number;
  /** After this long, a notice that could not be delivered is given up. */
  notificationTimeoutMs: number;
  /** How many applications a worker drives at once. */
  concurrency: number;
  takeOver: boolean;
  selector?: string;
  healthScripts?: string;
  cacheDir: string;
  cacheLimitBytes: number;
  allowFileUrls: boolean;
  pluginsDir?: string;
  renderTimeoutMs: number;
  renderEnv: string[];
  renderMemoryBytes: number;
  renderSandbox: SandboxMode;
  renderMounts: string[];
}
