import { Informer } from '../../infra/cluster/informer.js';
import { isInScope, namespacesToWatch } from '../../domain/policy/scope.js';
import type { KubeObject } from '../../domain/resource.js';
import type { ApplicationId } from '../../domain/streams.js';
import type { LeaseGrant } from '../../infra/log/leases.js';
import { pause, untilAborted } from '../../lib/pause.js';
import { messageOf } from '../../lib/logger.js';
import type { Recorder } from '../../streams/store/recorder.js';
import { Applications } from './applications.js';
import { Causes } from './causes.js';
import { PolicyRecorder } from './policy.js';
import { Poller } from './poller.js';
import { Sets } from './sets/sets.js';
import type { WatchContext, WatcherDeps } from './watch-context.js';
import { Dependencies } from './dependencies.js';
import { Heartbeat } from './heartbeat.js';
import { ensureDefaultProject, Projects } from './projects.js';
import { Resources } from './resources.js';
import { ConfigSnapshot } from './config-snapshot.js';

const TICK_MS = 250;
const GROUP = 'argoproj.io';
const LISTING = 'it has not listed the Applications, projects and settings yet';

/** The work of the active watcher, from taking the lease to losing it. */
export class ActiveWatcher implements WatchContext {
  readonly deps: WatcherDeps['deps'];
  readonly store: WatcherDeps['store'];
  readonly logger: WatcherDeps['logger'];
  readonly controlOptions: WatcherDeps['controlOptions'];
  readonly pollIntervalMs: number | undefined;
  readonly projects: Informer;
  /** Why it is not watching; null while it is. */
  problem: string | null = 'it is starting';
  private readonly informers: Informer[];
  private currentSnapshot: ConfigSnapshot | undefined;
  private readonly policy = new PolicyRecorder(this);
  private hasConfigChanged = true;
  private applicationSync: Applications | undefined;
  private sets: Sets | undefined;

  constructor(
    { deps, store, logger, controlOptions, pollIntervalMs }: WatcherDeps,
    private readonly lease: LeaseGrant,
    readonly ended: AbortSignal,
  ) {
    this.deps = deps;
    this.store = store;
    this.logger = logger;
    this.controlOptions = controlOptions;
    this.pollIntervalMs = pollIntervalMs;
    const { clusters, scope } = deps;
    const onApplication = (application: KubeObject, deleted: boolean): void => {
      if (!this.isOurs(application)) return;
      this.applicationSync?.watched(application, deleted);
      this.sets?.applicationChanged(application, deleted);
    };
    this.informers = namespacesToWatch(scope).map(
      (namespace) =>
        new Informer(clusters.local, { group: GROUP, kind: 'Application', namespace }, onApplication, logger),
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

  recorder(stream: string): Recorder {
    return this.deps.recorders.open(stream, { lease: this.lease });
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

  private async watch(): Promise<void> {
    const { deps, ended } = this;
    const [heartbeat, projects, poller, resources] = [
      new Heartbeat(this),
      new Projects(this),
      new Poller(this),
      new Resources(this),
    ];
    const causes = new Causes(this);
    await heartbeat.note(true);
    // A refresh that was asked for again while the first was being served leaves no trace, so one more look follows each.
    const applications = (this.applicationSync = new Applications(this, (id) => poller.pollSoon(id)));
    const sets = (this.sets = new Sets(this, namespacesToWatch(deps.scope)));
    const dependencies = new Dependencies(this);
    const unsubscribe = deps.applications.subscribe((events) => {
      dependencies.logged(events);
      sets.logged(events);
      applications.logged(events);
      resources.logged(events);
    });

    let settings = this.snapshot().settings.digest;
    let mustRecordProjects = true;
    while (!ended.aborted) {
      this.problem = this.isWatching ? null : 'it cannot watch the cluster';
      if (this.hasConfigChanged) {
        [this.hasConfigChanged, mustRecordProjects] = [false, true];
        applications.lookAtAll();
        sets.lookAtAll();
        if (settings !== this.snapshot().settings.digest) resources.restart();
        settings = this.snapshot().settings.digest;
      }
      poller.tick();
      resources.tick();
      causes.tick();
      try {
        await heartbeat.note(this.isWatching);
        if (mustRecordProjects) await Promise.all([projects.record(), this.policy.record()]);
        mustRecordProjects = false;
        await projects.releaseUnused();
      } catch (err) {
        this.logger.debug({ err }, 'Could not record the projects');
      }
      await pause(TICK_MS, ended);
    }
    unsubscribe();
    resources.stop();
    await Promise.all([applications.stop(), sets.stop(), dependencies.stop()]);
  }
}
