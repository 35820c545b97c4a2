import { Injectable, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { parseLabelSelector } from '../domain/label-selector.js';
import { holdLease, type Lease } from '../log/leases.js';
import { addGauge } from '../runtime/metrics.js';
import { Runtime } from '../runtime/runtime.js';
import { addApplicationInfo } from './application-metrics.js';
import type { Mandate } from './control.js';
import { Term } from './term.js';

/** Of all the replicas, the one that holds the lease watches. The others stand by, and are ready. */
@Injectable()
class Watcher implements OnApplicationBootstrap, OnModuleDestroy {
  private lease: Lease | undefined;
  private term: Term | undefined;

  constructor(private readonly runtime: Runtime) {}

  onApplicationBootstrap(): void {
    const { runtime } = this;
    const { observe, takeOver, selector, scope } = runtime.options;
    const mandate: Mandate = {
      observe,
      takeOver,
      selector: selector === undefined ? undefined : parseLabelSelector(selector),
      statusManager: `synclog/${scope.controlNamespace}`,
    };
    this.lease = holdLease(runtime.store.db, 'watcher', runtime.logger, async (grant, lost) => {
      const term = (this.term = new Term(runtime, mandate, grant, lost));
      await term.run().finally(() => (this.term = undefined));
    });
    const isActive = (): boolean => this.term !== undefined && (this.lease?.active ?? false);
    runtime.readiness.add('watcher', () => this.term?.problem ?? null);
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
