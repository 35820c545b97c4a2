import { Inject, Injectable, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { Registry } from 'prom-client';
import { SERVE_OPTIONS, type ServeOptions } from '../../infra/config/options.js';
import { LOG_IDENTITY, type LogIdentity } from '../../infra/log/identity.js';
import { STORE, type Store } from '../../infra/log/store.js';
import type { Relay } from '../../infra/transport/relay.js';
import { LOGGER, type Logger } from '../../lib/logger.js';
import { addGauge } from '../../lib/metrics.js';
import { Readiness } from '../../lib/readiness.js';
import { Shutdown } from '../../lib/shutdown.js';

/** Without Kafka it has nothing to do: workers then follow the log themselves. */
@Injectable()
class RelayService implements OnApplicationBootstrap, OnModuleDestroy {
  private relay: Relay | undefined;

  constructor(
    @Inject(SERVE_OPTIONS) private readonly options: Pick<ServeOptions, 'kafka'>,
    @Inject(LOG_IDENTITY) private readonly identity: LogIdentity,
    @Inject(STORE) private readonly store: Store,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly shutdown: Shutdown,
    private readonly readiness: Readiness,
    private readonly metrics: Registry,
  ) {}

  async onApplicationBootstrap(): Promise<void> {
    const { options, identity, store, logger, shutdown, readiness, metrics } = this;
    if (!options.kafka) return;
    const { startRelay } = await import('../../infra/transport/relay.js');
    const relay = (this.relay = startRelay(options.kafka, identity, store, logger, (error) => shutdown.abort(error)));
    readiness.add('relay', () => (relay.ready() ? null : 'it cannot publish to Kafka'));
    addGauge(metrics, 'synclog_relay_lag_events', 'Events that are in the log and not yet in Kafka.', () =>
      relay.lag(),
    );
  }

  async onModuleDestroy(): Promise<void> {
    await this.relay?.stop();
  }
}

@Module({ providers: [RelayService] })
export class RelayModule {}
