import type { Event } from '../../domain/events/index.js';
import type { KubeObject } from '../../domain/resource.js';
import { waitAtMost } from '../../lib/pause.js';
import { Applications } from './applications.js';
import { Causes } from './causes.js';
import { Dependencies } from './dependencies.js';
import { PolicyRecorder } from './policy.js';
import { Poller } from './poller.js';
import { Projects } from './projects.js';
import { Resources } from './resources.js';
import { Sets } from './sets/sets.js';
import { isOfKind, SETTINGS_SHARD, shardOfStream } from './shard-names.js';
import type { WatchContext } from './watch-context.js';

const HAND_OVER_MS = 2_000;

/** Hands each piece of news to the parts that it concerns. They compare states, so a new shard needs only a look. */
export class WatcherParts {
  private readonly poller: Poller;
  private readonly resources: Resources;
  private readonly causes: Causes;
  private readonly applications: Applications;
  private readonly sets: Sets;
  private readonly dependencies: Dependencies;
  private readonly unsubscribe: () => void;
  /** They remember what is on record, which holds only while no other watcher records it. */
  private recorders: { projects: Projects; policy: PolicyRecorder } | undefined;
  private settings: string;
  private mustRecordSettings = true;

  constructor(
    private readonly watcher: WatchContext,
    namespaces: (string | undefined)[],
  ) {
    this.poller = new Poller(watcher);
    this.resources = new Resources(watcher);
    this.causes = new Causes(watcher, this.resources);
    // A refresh that was asked for again while the first was being served leaves no trace, so one more look follows each.
    this.applications = new Applications(watcher, (id) => this.poller.pollSoon(id));
    this.sets = new Sets(watcher, namespaces);
    this.dependencies = new Dependencies(watcher);
    this.unsubscribe = watcher.deps.applications.subscribe((events) => this.logged(events));
    this.settings = watcher.snapshot().settings.digest;
  }

  applicationChanged(application: KubeObject, deleted: boolean): void {
    this.applications.watched(application, deleted);
    this.sets.applicationChanged(application, deleted);
  }

  configChanged(): void {
    const { digest } = this.watcher.snapshot().settings;
    this.mustRecordSettings = true;
    this.applications.lookAtAll();
    this.sets.lookAtAll();
    if (this.settings !== digest) this.resources.restart();
    this.settings = digest;
  }

  relistSets(): void {
    this.sets.relist();
  }

  gained(shards: string[]): void {
    this.moved(shards);
    this.dependencies.lookAtAll();
    this.poller.pollAllSoon();
  }

  async leaving(shards: string[]): Promise<void> {
    this.moved(shards);
    await waitAtMost(HAND_OVER_MS, this.resources.recorded());
  }

  tick(): void {
    this.poller.tick();
    this.resources.tick();
    this.causes.tick();
  }

  /** For the one watcher that holds the settings' shard. One call at a time. */
  async recordSettings(): Promise<void> {
    const { watcher } = this;
    const recorders = (this.recorders ??= { projects: new Projects(watcher), policy: new PolicyRecorder(watcher) });
    if (this.mustRecordSettings) await Promise.all([recorders.projects.record(), recorders.policy.record()]);
    this.mustRecordSettings = recorders !== this.recorders;
    await recorders.projects.releaseUnused();
  }

  async stop(): Promise<void> {
    this.unsubscribe();
    this.resources.stop();
    await Promise.all([this.applications.stop(), this.sets.stop(), this.dependencies.stop()]);
  }

  private logged(events: Event[]): void {
    for (const part of [this.dependencies, this.sets, this.applications, this.resources, this.poller])
      part.logged(events);
  }

  private moved(shards: string[]): void {
    if (shards.includes(SETTINGS_SHARD)) [this.recorders, this.mustRecordSettings] = [undefined, true];
    if (shards.some((shard) => isOfKind('clusters', shard))) this.resources.lookAtAll();
    if (!shards.some((shard) => isOfKind('applications', shard))) return;
    const hasMoved = (stream: string): boolean => shards.includes(shardOfStream(stream));
    this.applications.moved(hasMoved);
    this.sets.moved(hasMoved);
  }
}
