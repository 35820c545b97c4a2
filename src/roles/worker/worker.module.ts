import { Inject, Injectable, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { Registry } from 'prom-client';
import { ControlConfig } from '../../infra/config/control-config.js';
import { SERVE_OPTIONS, type ServeOptions } from '../../infra/config/options.js';
import { LOG_IDENTITY, type LogIdentity } from '../../infra/log/identity.js';
import { Loans } from '../../infra/log/loans.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { inProcessTransport } from '../../infra/transport/in-process.js';
import type { Transport } from '../../infra/transport/transport.js';
import { valueAt } from '../../lib/json.js';
import { LOGGER, type Logger } from '../../lib/logger.js';
import { addGauge } from '../../lib/metrics.js';
import { Readiness } from '../../lib/readiness.js';
import { EffectDeps } from '../../streams/application/effects/deps.js';
import { SyncMetrics } from '../../streams/application/sync-metrics.js';
import { GapCheck } from '../../streams/gap/gap-check.js';
import { STREAM_KINDS } from '../../streams/kinds.js';
import { StreamDriver } from '../../streams/runner/stream-driver.js';
import type { StreamKind } from '../../streams/runner/stream-kind.js';
import { StreamRunner } from '../../streams/runner/stream-runner.js';
import { NotifierModule } from '../notifier/notifier.module.js';

const KINDS = Symbol('stream kinds');
const TRANSPORT = Symbol('transport');

/** Drives the streams that the transport assigns to this process. */
@Injectable()
class Worker implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    private readonly runner: StreamRunner,
    private readonly config: ControlConfig,
    private readonly gaps: GapCheck,
    @Inject(TRANSPORT) private readonly transport: Transport,
    @Inject(STORE) private readonly store: Pick<Store, 'db'>,
    driver: StreamDriver,
    readiness: Readiness,
    metrics: Registry,
  ) {
    readiness.add('worker', () => (runner.isReceiving ? null : 'it is not receiving events'));
    const isSyncing = (stream: string): boolean =>
      runner.drives(stream) && Boolean(valueAt(driver.cachedState(stream), 'operation'));
    const gauge = (name: string, help: string, read: () => number): void => addGauge(metrics, name, help, read);
    gauge('synclog_worker_queued_applications', 'Streams that wait for a slot in this worker.', () => runner.queued);
    gauge('synclog_consumer_lag_events', 'Events that this worker has yet to receive.', () => runner.lag);
    gauge(
      'synclog_operations_in_flight',
      'Operations that this worker has begun and not ended.',
      () => driver.cachedStreams().filter(isSyncing).length,
    );
  }

  onApplicationBootstrap(): void {
    // Without the cluster and repository Secrets, every private source and remote cluster would seem to be broken.
    const loans = new Loans(this.store.db);
    void Promise.all([this.config.synced, this.gaps.done()]).then(() => this.runner.start(this.transport, loans));
  }

  onModuleDestroy(): Promise<void> {
    return this.runner.stop();
  }
}

async function openTransport(
  { kafka }: ServeOptions,
  identity: LogIdentity,
  store: Store,
  logger: Logger,
): Promise<Transport> {
  if (!kafka) return inProcessTransport(store, logger);
  const { kafkaTransport } = await import('../../infra/transport/kafka-transport.js');
  return kafkaTransport(kafka, identity, store, logger);
}

function createRunner(
  kinds: StreamKind[],
  driver: StreamDriver,
  { log }: Store,
  { concurrency }: ServeOptions,
  logger: Logger,
  { precedence }: EffectDeps,
): StreamRunner {
  return new StreamRunner(kinds, driver, log, concurrency, logger, precedence);
}

@Module({
  imports: [NotifierModule],
  providers: [
    ...STREAM_KINDS,
    SyncMetrics,
    StreamDriver,
    Worker,
    { provide: KINDS, inject: STREAM_KINDS, useFactory: (...kinds: StreamKind[]) => kinds },
    { provide: TRANSPORT, inject: [SERVE_OPTIONS, LOG_IDENTITY, STORE, LOGGER], useFactory: openTransport },
    {
      provide: StreamRunner,
      inject: [KINDS, StreamDriver, STORE, SERVE_OPTIONS, LOGGER, EffectDeps],
      useFactory: createRunner,
    },
  ],
})
export class WorkerModule {}
