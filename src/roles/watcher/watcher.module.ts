import { Inject, Injectable, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { statusManagerOf } from '../../domain/gap/witness.js';
import { parseLabelSelector } from '../../domain/label-selector.js';
import { holdLease, type Lease } from '../../infra/log/leases.js';
import { WatcherGroup } from '../../infra/log/watcher-group.js';
import { addGauge } from '../../lib/metrics.js';
import { Registry } from 'prom-client';
import { SERVE_OPTIONS, type ServeOptions } from '../../infra/config/options.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { LOGGER, type Logger } from '../../lib/logger.js';
import { untilAborted } from '../../lib/pause.js';
import { Readiness } from '../../lib/readiness.js';
import { EffectDeps } from '../../streams/application/effects/deps.js';
import { GapCheck } from '../../streams/gap/gap-check.js';
import { addApplicationInfo, addShardCounts } from './application-metrics.js';
import type { ControlOptions } from './control.js';
import { ActiveWatcher } from './active-watcher.js';

type WatcherOptions = Pick<ServeOptions, 'scope' | 'observe' | 'takeOver' | 'selector' | 'pollIntervalMs'>;

/** The replicas share the work. They stand by, and are ready, only while a watcher of release 1 has the lease. */
@Injectable()
class Watcher implements OnApplicationBootstrap, OnModuleDestroy {
  private lease: Lease | undefined;
  private active: ActiveWatcher | undefined;

  constructor(
    private readonly deps: EffectDeps,
    @Inject(STORE) private readonly store: Pick<Store, 'db' | 'log' | 'snapshots'>,
    @Inject(SERVE_OPTIONS) private readonly options: WatcherOptions,
    @Inject(LOGGER) private readonly logger: Logger,
    private readonly readiness: Readiness,
    private readonly metrics: Registry,
    private readonly gaps: GapCheck,
  ) {}

  onApplicationBootstrap(): void {
    const { deps, store, logger, readiness, metrics } = this;
    const { observe, takeOver, selector, scope, pollIntervalMs } = this.options;
    const controlOptions: ControlOptions = {
      observe,
      takeOver,
      selector: selector === undefined ? undefined : parseLabelSelector(selector),
      statusManager: statusManagerOf(scope.controlNamespace),
      startedAtMs: Date.now(),
    };
    const checked = this.gaps.done();
    const group = new WatcherGroup(store.db);
    const isTrusted = (): boolean => this.lease?.active ?? false;
    this.lease = holdLease(store.db, group, logger, async (lease, ended) => {
      // A status written from a log that is behind would wipe out the evidence of that.
      await Promise.race([checked, untilAborted(ended)]);
      if (ended.aborted) return;
      const active = (this.active = new ActiveWatcher(
        { deps, store, logger, controlOptions, pollIntervalMs },
        { group, lease, ended, isTrusted },
        this.gaps,
      ));
      await active.run().finally(() => (this.active = undefined));
    });
    const shards = (): string[] => this.active?.heldShards() ?? [];
    readiness.add('watcher', () => this.active?.problem ?? null);
    addGauge(metrics, 'synclog_watcher_active', 'Whether this replica watches.', () => Number(shards().length > 0));
    addShardCounts(metrics, shards);
    addApplicationInfo(metrics, deps, (stream) => this.active?.serves(stream) ?? false);
  }

  async onModuleDestroy(): Promise<void> {
    await this.lease?.stop();
  }
}

@Module({ providers: [Watcher] })
export class WatcherModule {}
