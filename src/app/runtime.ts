import type { Provider } from '@nestjs/common';
import { Registry } from 'prom-client';
import { Clusters } from '../infra/cluster/clusters.js';
import { CommonRules } from '../infra/log/common-rules.js';
import { Inspector } from '../streams/application/effects/inspector.js';
import { followKeys } from '../streams/keys/follow-keys.js';
import { EventLog, type Follower } from '../infra/log/event-log.js';
import { LOG_IDENTITY, type LogIdentity } from '../infra/log/identity.js';
import { STORE, type Store } from '../infra/log/store.js';
import { Sources } from '../infra/sources/sources.js';
import { ApplicationIndex } from '../streams/application/application-index.js';
import { VanishedApplications } from '../streams/application/vanished.js';
import { GapCheck } from '../streams/gap/gap-check.js';
import { SetGenerator } from '../streams/set/generator.js';
import { DocumentCache } from '../streams/store/documents.js';
import { Recorders } from '../streams/store/recorder.js';
import { Keyring } from '../infra/keys/keyring.js';
import { BlobStore } from '../infra/log/blobs.js';
import { SealedValues } from '../infra/log/sealed-values.js';
import { Shutdown } from '../lib/shutdown.js';
import { EffectDeps } from '../streams/application/effects/deps.js';
import { NoticeConfigs } from '../infra/notifications/configs.js';
import { Moments } from '../streams/notice/moments.js';
import { RepositoryAnswers } from '../streams/notice/repository-answers.js';
import { Cursors } from '../streams/runner/cursor.js';
import { ControlConfig } from '../infra/config/control-config.js';
import { LOGGER, type Logger } from '../lib/logger.js';
import { createMetrics } from './metrics.js';
import { sandboxOptionsOf } from './render-sandbox.js';
import type { OpenStore } from './open-store.js';
import { SCOPE, SERVE_OPTIONS, type ServeOptions } from '../infra/config/options.js';
import { Readiness } from '../lib/readiness.js';

const REDACTIONS_EVERY_MS = 5000;

/** What the roles of one process share. The parts that watch or spawn are made on first use, as a relay needs none of them. */
export class Runtime {
  readonly store: Store;
  readonly identity: LogIdentity;
  readonly clusters: Clusters;
  readonly documents: DocumentCache;
  readonly applications: ApplicationIndex;
  readonly inspector: Inspector;
  readonly metrics: Registry;
  readonly readiness = new Readiness();
  private readonly redactionTimer: NodeJS.Timeout;
  private madeConfig: ControlConfig | undefined;
  private madeSources: Sources | undefined;
  private keyFollower: Follower | undefined;

  constructor(
    readonly options: ServeOptions,
    readonly logger: Logger,
    { store, identity, clusters }: OpenStore,
    private readonly shutdown: Shutdown,
  ) {
    this.store = store;
    this.identity = identity;
    this.clusters = clusters;
    this.documents = new DocumentCache(store.blobs);
    this.applications = new ApplicationIndex(store, this.documents, options.scope, logger);
    this.inspector = new Inspector(store.keyring, options.healthScripts);
    this.metrics = createMetrics(store.log);
    // Not every role follows the log, and a cache may keep a blob for as long as nothing takes its place.
    this.redactionTimer = setInterval(() => {
      this.documents.forgetRedacted().catch((err: unknown) => logger.debug({ err }, 'Could not look for redactions'));
    }, REDACTIONS_EVERY_MS).unref();
  }

  get config(): ControlConfig {
    return (this.madeConfig ??= new ControlConfig(this.clusters, this.options.scope.controlNamespace, this.logger));
  }

  get sources(): Sources {
    const { cacheDir, cacheLimitBytes, allowFileUrls, pluginsDir, renderTimeoutMs, renderMemoryBytes } = this.options;
    const limits = { cacheLimitBytes, allowFileUrls, renderTimeoutMs, renderMemoryBytes };
    return (this.madeSources ??= new Sources({
      ...limits,
      cacheDir,
      pluginsDir,
      passEnv: this.options.renderEnv,
      sandbox: sandboxOptionsOf(this.options),
      access: () => this.config.access(),
      logger: this.logger,
    }));
  }

  async followKeys(): Promise<void> {
    this.keyFollower = await followKeys(this.store, this.logger);
    this.readiness.add('keys', () => this.store.keyring.problem);
  }

  /** What any class of any role can ask Nest for. */
  providers(): Provider[] {
    const { options, store } = this;
    const values = [
      [SERVE_OPTIONS, options],
      [SCOPE, options.scope],
      [LOGGER, this.logger],
      [LOG_IDENTITY, this.identity],
      [STORE, store],
      [EventLog, store.log],
      [BlobStore, store.blobs],
      [SealedValues, store.sealed],
      [Keyring, store.keyring],
      [Clusters, this.clusters],
      [DocumentCache, this.documents],
      [ApplicationIndex, this.applications],
      [Inspector, this.inspector],
      [Registry, this.metrics],
      [Readiness, this.readiness],
      [Shutdown, this.shutdown],
      [CommonRules, new CommonRules(store.db)],
    ] as const;
    const everywhere = [...values.map(([provide, useValue]) => ({ provide, useValue })), Recorders, Cursors];
    if (options.roles.every((role) => role === 'relay')) return everywhere;
    return [
      ...everywhere,
      { provide: ControlConfig, useValue: this.config },
      { provide: Sources, useValue: this.sources },
      EffectDeps,
      VanishedApplications,
      GapCheck,
      SetGenerator,
      NoticeConfigs,
      RepositoryAnswers,
      Moments,
    ];
  }

  async close(): Promise<void> {
    clearInterval(this.redactionTimer);
    this.madeConfig?.stop();
    await this.keyFollower?.stop();
    await Promise.all([this.madeSources?.close(), this.inspector.close(), this.applications.stop()]);
    this.clusters.close();
    await this.store.db.close();
  }
}
