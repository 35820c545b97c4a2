import type { Cluster } from '../../infra/cluster/cluster.js';
import { callerBehind, deleterOf, hasUnseenWrite } from '../../domain/application/caller-writes.js';
import { type ApplicationState, isFollowed, type TrackedResource } from '../../domain/application/state.js';
import { ACTORS, type Event, managerActor } from '../../domain/events/index.js';
import { kindKey } from '../../domain/manifests.js';
import { CHANGE_THROTTLE_MS, sameProgress } from '../../domain/observations.js';
import { applicationOf, applicationStream } from '../../domain/streams.js';
import { clip } from '../../lib/text.js';
import type { Health } from '../../domain/events/values.js';
import { pause } from '../../lib/pause.js';
import type { Fact } from './application-facts.js';
import { HandEdits } from './hand-edits.js';
import { KindWatch, type ObservedState } from './kind-watch.js';
import { shardOfCluster } from './shard-names.js';
import type { WatchContext } from './watch-context.js';

/** An API server that restarts is back sooner than this, and need not be recorded on every application. */
const OUTAGE_MS = 10_000;
/** A round looks at every resource of the applications in it, so the pause after it grows with the time that it took. */
const PAUSE = { leastMs: 20, mostMs: 250, perRoundMs: 2 };

interface Watched {
  server: string;
  watch: KindWatch;
  /** For each resource key, the streams that track it. */
  followers: Map<string, Followed[]>;
  /** The keys that have changed since the log was last caught up with. */
  unsettled: Set<string>;
  hasReportedOutage: boolean;
}

interface Followed {
  stream: string;
  watched: Watched;
  key: string;
  info: Cluster['info'];
  round: number;
}

/** Records the changes to managed objects that the log does not know of. It compares states, so it misses nothing while it is away. */
export class Resources {
  private readonly watches = new Map<string, Watched>();
  private readonly followed = new Map<string, Map<TrackedResource, Followed>>();
  private readonly throttled = new Set<string>();
  /** The outages that are yet to be recorded, by stream. */
  private readonly outages = new Map<string, { server: string; message: string }>();
  private readonly edits: HandEdits;
  private round = 0;
  private dirty = new Set<string>();
  private flushing: Promise<void> | undefined;
  private reporting: Promise<unknown> | undefined;

  constructor(private readonly watcher: WatchContext) {
    this.edits = new HandEdits(watcher);
    this.restart();
  }

  /** Lists everything anew, as when a health script has changed. */
  restart(): void {
    this.stop();
    this.lookAtAll();
  }

  lookAtAll(): void {
    for (const { id } of this.watcher.deps.applications.all()) this.touch(applicationStream(id));
  }

  /** Its message may be newer than the one on record. */
  latestHealthOf(stream: string, tracked: TrackedResource): Health | null | undefined {
    const follower = this.followed.get(stream)?.get(tracked);
    return follower?.watched.watch.latestHealthOf(follower.key) ?? tracked.live?.health;
  }

  /** Waits until what has been found so far is on record. */
  recorded(): Promise<unknown> {
    return Promise.allSettled([this.reporting, this.edits.recorded()]);
  }

  logged(events: Event[]): void {
    for (const event of events) this.edits.logged(event);
    for (const { stream } of events) if (applicationOf(stream)) this.touch(stream);
  }

  /** Ends the watches that nothing needs, and tells the applications of a cluster that has stopped answering. */
  tick(): void {
    for (const [name, watched] of this.watches) {
      const { outage } = watched.watch;
      if (watched.followers.size === 0) {
        watched.watch.stop();
        this.watches.delete(name);
      } else if (!outage) {
        watched.hasReportedOutage = false;
      } else if (!watched.hasReportedOutage && Date.now() - outage.sinceMs >= OUTAGE_MS) {
        watched.hasReportedOutage = true;
        for (const stream of streamsOf(watched))
          this.outages.set(stream, { server: watched.server, message: outage.message });
        this.touchAll(watched);
      }
    }
  }

  stop(): void {
    for (const { watch } of this.watches.values()) watch.stop();
    this.watches.clear();
    this.followed.clear();
  }

  private touchAll(watched: Watched): void {
    for (const stream of streamsOf(watched)) this.touch(stream);
  }

  private touch(stream: string): void {
    if (this.watcher.ended.aborted) return;
    this.dirty.add(stream);
    this.flushing ??= this.flush();
  }

  private async flush(): Promise<void> {
    const { deps, ended } = this.watcher;
    await Promise.resolve();
    while (this.dirty.size > 0 && !ended.aborted) {
      const streams = this.dirty;
      const startedMs = performance.now();
      this.dirty = new Set();
      this.round += 1;
      for (const { unsettled } of this.watches.values()) unsettled.clear();
      const edits = this.edits.seenSoFar();
      try {
        // An intent is committed before its write is sent. So after this, every echo that has been seen so far is known for one.
        await deps.applications.catchUp();
        if (!ended.aborted)
          await (this.reporting = Promise.all([...streams].map((stream) => this.report(stream, edits))));
      } catch (err) {
        if (!ended.aborted) this.watcher.logger.warn({ err }, 'Could not record changes to resources; trying again');
        for (const stream of streams) this.dirty.add(stream);
        await pause(1_000, ended);
      }
      const pauseMs = (performance.now() - startedMs) * PAUSE.perRoundMs;
      await pause(Math.min(Math.max(pauseMs, PAUSE.leastMs), PAUSE.mostMs), ended);
    }
    this.flushing = undefined;
  }

  private async report(stream: string, edits: Set<unknown>): Promise<void> {
    const id = applicationOf(stream);
    const state = id && this.watcher.deps.applications.get(id);
    const outage = this.outages.get(stream);
    this.outages.delete(stream);
    this.edits.settle(stream, state, edits);
    if (!state || !isFollowed(state)) return this.unfollowRest(stream);

    const servers = new Set(
      [state.context, state.operation?.context].flatMap((context) => context?.cluster?.server ?? []),
    );
    const found = [...servers]
      .filter((server) => this.watcher.watches(server))
      .map((server) => ({ server, facts: this.changesIn(stream, state, server) }));
    this.unfollowRest(stream);
    const cluster = state.context?.cluster?.server;
    for (const { server, facts } of found) {
      if (outage?.server === server && cluster && !state.unreachable)
        facts.push({ type: 'ClusterUnreachable', data: { cluster, message: clip(outage.message) } });
      if (facts.length > 0)
        await this.watcher.recorder(stream, shardOfCluster(server)).append(facts, { actor: ACTORS.watcher });
    }
  }

  private changesIn(stream: string, state: ApplicationState, server: string): Fact[] {
    const cluster = this.watcher.deps.clusters.get(server);
    if (!cluster) return [];
    return Object.entries(state.clusters[server] ?? {}).flatMap(([key, tracked]): Fact[] => {
      const { resource, live: known, writing } = tracked;
      if (known === undefined) return [];
      const watched = this.follow(stream, cluster, tracked, key);
      if (watched.unsettled.has(key)) this.dirty.add(stream);
      const change =
        writing || watched.unsettled.has(key) ? undefined : watched.watch.changeSince(key, resource, known);
      if (change === undefined || this.isHeldBack(stream, key, state, tracked, change)) return [];
      const { observation: live = null, manager = null } = change ?? {};
      const caller = live ? callerBehind(tracked, manager) : deleterOf(tracked);
      const data = {
        cluster: server,
        resource,
        uid: live?.uid ?? known?.uid ?? '',
        live,
        manager: caller ? null : manager,
      };
      if (known && live && change?.isAsFirstSeen && known.digest !== live.digest)
        this.edits.saw(stream, server, { key, before: known, after: live, writers: manager ? [manager] : [] });
      return [{ type: 'ResourceChanged', data, actor: caller ?? managerActor(manager) }];
    });
  }

  private isHeldBack(
    stream: string,
    key: string,
    { operation }: ApplicationState,
    tracked: TrackedResource,
    change: ObservedState | null,
  ): boolean {
    const { live } = tracked;
    const isAwaited = operation && !operation.attempt.retry && !sameProgress(live ?? null, change?.observation ?? null);
    if (isAwaited || hasUnseenWrite(tracked)) return false;
    const name = `${stream} ${key} ${sortOfChange(live, change)}`;
    if (this.throttled.has(name)) return true;
    this.throttled.add(name);
    setTimeout(() => {
      this.throttled.delete(name);
      this.touch(stream);
    }, CHANGE_THROTTLE_MS).unref();
    return false;
  }

  private follow(stream: string, cluster: Cluster, tracked: TrackedResource, key: string): Watched {
    const followed = this.followed.get(stream) ?? new Map<TrackedResource, Followed>();
    this.followed.set(stream, followed);
    const known = followed.get(tracked);
    if (known?.info === cluster.info) {
      known.round = this.round;
      return known.watched;
    }
    if (known) leave(known);

    const { group, kind } = tracked.resource;
    // Credentials that are limited to some namespaces cannot list across all of them.
    const namespace = cluster.info.namespaces.length > 0 ? tracked.resource.namespace : '';
    const name = `${cluster.info.server} ${kindKey({ group, kind })} ${namespace}`;
    const watched = this.watches.get(name) ?? this.startWatch(name, cluster, { group, kind, namespace });
    const follower = { stream, watched, key, info: cluster.info, round: this.round };
    watched.followers.set(key, [...(watched.followers.get(key) ?? []), follower]);
    followed.set(tracked, follower);
    return watched;
  }

  /** Lets go of what this round has not come across. */
  private unfollowRest(stream: string): void {
    const followed = this.followed.get(stream);
    for (const [tracked, follower] of followed ?? []) {
      if (follower.round === this.round) continue;
      leave(follower);
      followed?.delete(tracked);
    }
    if (followed?.size === 0) this.followed.delete(stream);
  }

  private startWatch(
    name: string,
    cluster: Cluster,
    target: { group: string; kind: string; namespace: string },
  ): Watched {
    const { deps, logger } = this.watcher;
    const { inspector } = deps;
    const followers: Watched['followers'] = new Map();
    const watch = new KindWatch(
      cluster,
      target,
      {
        followed: followers,
        giveWay: () => deps.precedence.giveWay(),
        observe: (object) => inspector.observe(object, this.watcher.snapshot().settings.value),
        changed: (key) => {
          for (const { stream } of watched.followers.get(key) ?? []) this.touch(stream);
          if (this.flushing) watched.unsettled.add(key);
        },
        edited: (change) => {
          for (const { stream } of watched.followers.get(change.key) ?? [])
            this.edits.saw(stream, cluster.info.server, change);
        },
        listed: () => this.touchAll(watched),
      },
      logger.child({ cluster: cluster.info.server, kind: target.kind }),
    );
    const watched: Watched = {
      server: cluster.info.server,
      watch,
      followers,
      unsettled: new Set(),
      hasReportedOutage: false,
    };
    this.watches.set(name, watched);
    return watched;
  }
}

/** Each sort is throttled by itself, so that a rollout's steps delay neither its last health nor a hand edit after it. */
function sortOfChange(known: TrackedResource['live'], change: ObservedState | null): string {
  if (!change) return 'gone';
  const { digest, health, behind } = change.observation;
  return digest === known?.digest ? `${digest} ${health?.status} ${behind}` : 'content';
}

function streamsOf({ followers }: Watched): Set<string> {
  return new Set([...followers.values()].flat().map(({ stream }) => stream));
}

function leave(follower: Followed): void {
  const { watched, key } = follower;
  const others = watched.followers.get(key)?.filter((other) => other !== follower) ?? [];
  if (others.length > 0) return void watched.followers.set(key, others);
  watched.followers.delete(key);
  watched.watch.forget(key);
}
