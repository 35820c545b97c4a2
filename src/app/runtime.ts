import type { Registry } from 'prom-client';
import type { Clusters } from '../infra/cluster/clusters.js';
import { Inspector } from '../streams/application/effects/inspector.js';
import type { Append } from '../infra/log/event-log.js';
import type { LogIdentity } from '../infra/log/identity.js';
import type { Store } from '../infra/log/store.js';
import { Sources } from '../infra/sources/sources.js';
import { ApplicationIndex } from '../streams/application/application-index.js';
import { DocumentCache } from '../streams/store/documents.js';
import { Recorder } from '../streams/store/recorder.js';
import { inProcessTransport } from '../infra/transport/in-process.js';
import type { Transport } from '../infra/transport/transport.js';
import { ControlConfig } from '../infra/config/control-config.js';
import type { Logger } from '../lib/logger.js';
import { createMetrics } from '../lib/metrics.js';
import type { OpenStore } from './open-store.js';
import type { ServeOptions } from '../infra/config/options.js';
import { Readiness } from '../lib/readiness.js';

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
  private madeConfig: ControlConfig | undefined;
  private madeSources: Sources | undefined;

  constructor(
    readonly options: ServeOptions,
    readonly logger: Logger,
    { store, identity, clusters }: OpenStore,
    /** Ends the process, for a fault that going on would make worse. */
    readonly abort: (error: Error) => void,
  ) {
    this.store = store;
    this.identity = identity;
    this.clusters = clusters;
    this.documents = new DocumentCache(store.blobs);
    this.applications = new ApplicationIndex(store, this.documents, options.scope, logger);
    this.inspector = new Inspector(store.keyring, options.healthScripts);
    this.metrics = createMetrics(store.log);
  }

  get config(): ControlConfig {
    return (this.madeConfig ??= new ControlConfig(this.clusters, this.options.scope.controlNamespace, this.logger));
  }

  get sources(): Sources {
    const { cacheDir, cacheLimitBytes, allowFileUrls, pluginsDir, renderTimeoutMs, renderEnv: passEnv } = this.options;
    const limits = { cacheLimitBytes, allowFileUrls, renderTimeoutMs, passEnv };
    return (this.madeSources ??= new Sources({
      ...limits,
      cacheDir,
      pluginsDir,
      access: () => this.config.access(),
      logger: this.logger,
    }));
  }

  recorder(stream: string, fence?: Append['fence']): Recorder {
    return new Recorder(this.store, this.documents, stream, fence);
  }

  async transport(): Promise<Transport> {
    const { kafka } = this.options;
    if (!kafka) return inProcessTransport(this.store, this.logger);
    const { kafkaTransport } = await import('../infra/transport/kafka-transport.js');
    return kafkaTransport(kafka, this.identity, this.store, this.logger);
  }

  async close(): Promise<void> {
    this.madeConfig?.stop();
    await Promise.all([this.madeSources?.close(), this.inspector.close(), this.applications.stop()]);
    this.clusters.close();
    await this.store.db.close();
  }
}
