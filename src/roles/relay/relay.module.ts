import { Injectable, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { addGauge } from '../../lib/metrics.js';
import { Runtime } from '../../app/runtime.js';
import type { Relay } from '../../infra/transport/relay.js';

/** Without Kafka it has nothing to do: workers then follow the log themselves. */
@Injectable()
class RelayService implements OnApplicationBootstrap, OnModuleDestroy {
  private relay: Relay | undefined;

  constructor(private readonly runtime: Runtime) {}

  async onApplicationBootstrap(): Promise<void> {
    const { options, identity, store, logger, abort, readiness, metrics } = this.runtime;
    if (!options.kafka) return;
    const { startRelay } = await import('../../infra/transport/relay.js');
    const relay = (this.relay = startRelay(options.kafka, identity, store, logger, abort));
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
