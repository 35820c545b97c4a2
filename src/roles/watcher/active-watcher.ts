import { Informer } from '../../infra/cluster/informer.js';
import { isInScope, namespacesToWatch } from '../../domain/policy/scope.js';
import type { KubeObject } from '../../domain/resource.js';
import { type ApplicationId, PROJECT_STREAMS, SYSTEM_STREAM } from '../../domain/streams.js';
import type { LeaseGrant } from '../../infra/log/leases.js';
import { Shards } from '../../infra/log/shards.js';
import type { WatcherGroup } from '../../infra/log/watcher-group.js';
import { pause, untilAborted, withDeadline } from '../../lib/pause.js';
import { messageOf } from '../../lib/logger.js';
import type { GapCheck } from '../../streams/gap/gap-check.js';
import type { Recorder } from '../../streams/store/recorder.js';
import type { WatchContext, WatcherDeps } from './watch-context.js';
import { Heartbeat } from './heartbeat.js';
import { ensureDefaultProject } from './projects.js';
import { ConfigSnapshot } from './config-snapshot.js';
import { isOfKind, SETTINGS_SHARD, shardOfCluster, shardOfStream, shardsByKind } from './shard-names.js';
import { WatcherParts } from './watcher-parts.js';

const TICK_MS = 250;
const BALANCE_MS = 500;
const RELIST_MS = 120_000;
const GROUP = 'argoproj.io';
const LISTING = 'it has not listed the Applications, projects and settings yet';

export interface Tenure {
  group: WatcherGroup;
  lease: LeaseGrant;
  ended: AbortSignal;
  /** Unlike `ended`, it is right just after a freeze. */
  isTrusted(): boolean;
}

/** The work of a watcher, from joining the others in the lease to losing it. */
export class ActiveWatcher implements WatchContext {
  readonly deps: WatcherDeps['deps'];
  readonly store: WatcherDeps['store'];
  readonly logger: WatcherDeps['logger'];
  readonly controlOptions: WatcherDeps['controlOptions'];
  readonly pollIntervalMs: number | undefined;
  readonly projects: Informer;
  readonly ended: AbortSignal;
  /** Why it is not watching; null while it is. */
  problem: string | null = 'it is starting';
  private readonly informers: Informer[];
  private currentSnapshot: ConfigSnapshot | undefined;
  private readonly shards: Shards;
  private readonly heartbeat: Heartbeat;
  private hasConfigChanged = true;
  private parts: WatcherParts | undefined;

  constructor(
    { deps, store, logger, controlOptions, pollIntervalMs }: WatcherDeps,
    private readonly tenure: Tenure,
    private readonly gaps: Pick<GapCheck, 'head' | 'takeListing'>,
  ) {
    this.deps = deps;
    this.store = store;
    this.logger = logger;
    this.controlOptions = controlOptions;
    this.pollIntervalMs = pollIntervalMs;
    this.ended = tenure.ended;
    this.heartbeat = new Heartbeat(this, tenure.lease);
    this.shards = new Shards(store.db, tenure.group, {
      prepare: (names) => this.prepareFor(names),
      gained: (names, abandonedAt) => {
        logger.debug({ shards: names }, 'Took shards');
        this.heartbeat.noteGap(abandonedAt ?? null);
        this.parts?.gained(names);
      },
      leaving: async (names) => {
        logger.debug({ shards: names }, 'Giving up shards');
        await this.parts?.leaving(names);
      },
    });
    const { clusters, scope } = deps;
    const onApplication = (application: KubeObject, deleted: boolean): void => {
      if (this.isOurs(application)) this.parts?.applicationChanged(application, deleted);
    };
    this.informers = namespacesToWatch(scope).map(
      (namespace) =>
        new Informer(clusters.local, { group: GROUP, kind: 'Application', namespace }, onApplication, logger, () =>
          gaps.takeListing(namespace),
        ),
    );
    const target = { group: GROUP, kind: 'AppProject', namespace: scope.controlNamespace };
    this.projects = new Informer(clusters.local, target, () => this.configChanged(), logger);
  }

  snapshot(): ConfigSnapshot {
    return (this.currentSnapshot ??= new ConfigSnapshot(this.deps, this.projects));
  }

  applications(): KubeObject[] {
    return this.informers.flatMap((informer) => informer.all()).filter((application) => this.isOurs(application));
  }

  application({ namespace, name }: ApplicationId): KubeObject | undefined {
    return this.informers.map((informer) => informer.get(namespace, name)).find((found) => found && this.isOurs(found));
  }

  serves(stream: string): boolean {
    return this.holds(shardOfStream(stream));
  }

  watches(server: string): boolean {
    return this.holds(shardOfCluster(server));
  }

  heldShards(): string[] {
    return this.shards.names().filter((shard) => this.holds(shard));
  }

  recorder(stream: string, shard?: string): Recorder {
    shard ??= stream === SYSTEM_STREAM || stream.startsWith(PROJECT_STREAMS) ? SETTINGS_SHARD : shardOfStream(stream);
    return this.deps.recorders.open(stream, { lease: this.tenure.lease, shard: this.shards.grantOf(shard) });
  }

  async run(): Promise<void> {
    const unsubscribe = this.deps.config.subscribe(() => this.configChanged());
    try {
      await this.awaitCluster();
      await Promise.race([this.deps.applications.catchUp(), untilAborted(this.ended)]);
      if (!this.ended.aborted) await this.watch();
    } finally {
      unsubscribe();
      for (const informer of [...this.informers, this.projects]) informer.stop();
    }
  }

  /** The last holder may have recorded what our watches have yet to bring, and old copies must not undo that. */
  private async prepareFor(shards: string[]): Promise<void> {
    const { applications, config } = this.deps;
    await applications.catchUp();
    if (shards.every((shard) => isOfKind('clusters', shard))) return;
    // This spares a lone watcher a second list of a large fleet as it starts.
    const isLogUnchanged = this.gaps.head === (await this.store.log.head());
    const lists = [...(isLogUnchanged ? [] : this.informers), this.projects, config].map((source) => source.relist());
    this.parts?.relistSets();
    await withDeadline(RELIST_MS, Promise.race([Promise.all(lists), untilAborted(this.ended)])).catch(
      (err: unknown) => {
        this.logger.warn({ err, shards }, 'Could not list the Applications and settings anew, so it gives shards back');
        throw err;
      },
    );
  }

  private holds(shard: string): boolean {
    return this.shards.has(shard) && !this.ended.aborted && this.tenure.isTrusted();
  }

  private isOurs({ metadata }: KubeObject): boolean {
    return isInScope(this.deps.scope, metadata.namespace ?? '');
  }

  private configChanged(): void {
    this.currentSnapshot = undefined;
    this.hasConfigChanged = true;
  }

  get isWatching(): boolean {
    return this.deps.config.healthy && [...this.informers, this.projects].every(({ healthy }) => healthy);
  }

  /** Nothing is recorded until all is listed: a project or a cluster that has not been seen yet would look as if it were missing. */
  private async awaitCluster(): Promise<void> {
    while (!this.ended.aborted) {
      const problem = await this.whyNotReady().catch(messageOf);
      if (problem === null) return;
      if (problem !== this.problem && problem !== LISTING) this.logger.warn(`Not watching yet: ${problem}`);
      this.problem = problem;
      await pause(problem === LISTING ? 25 : 1_000, this.ended);
    }
  }

  private async whyNotReady(): Promise<string | null> {
    const { local } = this.deps.clusters;
    const { controlNamespace } = this.deps.scope;
    for (const kind of ['Application', 'AppProject']) {
      if (!(await local.discovery.find(GROUP, kind)))
        return `the cluster has no ${kind} CRD; run: synclog crds | kubectl apply -f -`;
    }
    if (!this.isWatching) return LISTING;
    if (this.controlOptions.observe || this.projects.get(controlNamespace, 'default')) return null;
    await ensureDefaultProject(local, controlNamespace, this.controlOptions.statusManager);
    return LISTING;
  }

  /** It asks for shards only now that it has listed and loaded all, so that they do not wait for that. */
  private async watch(): Promise<void> {
    const { deps, ended, heartbeat } = this;
    await this.tenure.group.announceReady();
    await this.balance();
    await heartbeat.note(true, this.holds(SETTINGS_SHARD));
    const parts = (this.parts = new WatcherParts(this, namespacesToWatch(deps.scope)));
    void this.keepBalancing();

    while (!ended.aborted) {
      this.problem = this.isWatching ? null : 'it cannot watch the cluster';
      if (this.hasConfigChanged) {
        this.hasConfigChanged = false;
        parts.configChanged();
      }
      parts.tick();
      try {
        await heartbeat.note(this.isWatching, this.holds(SETTINGS_SHARD));
        if (this.holds(SETTINGS_SHARD)) await parts.recordSettings();
      } catch (err) {
        this.logger.debug({ err }, 'Could not record the projects');
      }
      await pause(TICK_MS, ended);
    }
    this.parts = undefined;
    await parts.stop();
  }

  private balance(): Promise<void> {
    return this.shards.balance(shardsByKind(this.deps.clusters.all().map(({ info }) => info.server)));
  }

  private async keepBalancing(): Promise<void> {
    while (!this.ended.aborted) {
      await this.balance().catch((err: unknown) => this.logger.debug({ err }, 'Could not reach the shards'));
      await pause(BALANCE_MS, this.ended);
    }
  }
}
