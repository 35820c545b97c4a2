import { Injectable, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { parseLabelSelector } from '../../domain/label-selector.js';
import { holdLease, type Lease } from '../../infra/log/leases.js';
import { addGauge } from '../../lib/metrics.js';
import { Runtime } from '../../app/runtime.js';
import { addApplicationInfo } from './application-metrics.js';
import type { ControlOptions } from './control.js';
import { ActiveWatcher } from './active-watcher.js';

/** Of all the replicas, the one that holds the lease watches. The others stand by, and are ready. */
@Injectable()
class Watcher implements OnApplicationBootstrap, OnModuleDestroy {
  private lease: Lease | undefined;
  private active: ActiveWatcher | undefined;

  constructor(private readonly runtime: Runtime) {}

  onApplicationBootstrap(): void {
    const { runtime } = this;
    const { observe, takeOver, selector, scope } = runtime.options;
    const controlOptions: ControlOptions = {
      observe,
      takeOver,
      selector: selector === undefined ? undefined : parseLabelSelector(selector),
      statusManager: `synclog/${scope.controlNamespace}`,
    };
    this.lease = holdLease(runtime.store.db, 'watcher', runtime.logger, async (grant, lost) => {
      const active = (this.active = new ActiveWatcher(runtime, controlOptions, grant, lost));
      await active.run().finally(() => (this.active = undefined));
    });
    const isActive = (): boolean => this.active !== undefined && (this.lease?.active ?? false);
    runtime.readiness.add('watcher', () => this.active?.problem ?? null);
    addGauge(runtime.metrics, 'synclog_watcher_active', 'Whether this replica is the one that watches.', () =>
      Number(isActive()),
    );
    addApplicationInfo(runtime, isActive);
  }

  async onModuleDestroy(): Promise<void> {
    await this.lease?.stop();
  }
}

@Module({ providers: [Watcher] })
export class WatcherModule {}
