import pLimit from 'p-limit';
import { isAiling, recordedCauses, rolloutAt, shownHealth } from '../../domain/application/causes.js';
import {
  type ApplicationState,
  isApplying,
  isFollowed,
  resourcesOf,
  type TrackedResource,
} from '../../domain/application/state.js';
import type { Cause } from '../../domain/events/causes.js';
import { ACTORS } from '../../domain/events/index.js';
import { sameProgress } from '../../domain/observations.js';
import { applicationStream } from '../../domain/streams.js';
import { NOT_OBSERVED } from '../../infra/cluster/health/status.js';
import { isWorkload, readCauses } from '../../infra/cluster/workload-pods.js';
import { sameJson } from '../../lib/json.js';
import { collectEvidence } from '../../streams/application/effects/evidence.js';
import type { Resources } from './resources.js';
import { shardOfCluster } from './shard-names.js';
import type { WatchContext } from './watch-context.js';

/** A scan goes through every application, so a large fleet has fewer. */
const SCAN = { leastMs: 1_000, forEachApplicationMs: 1 };
/** A rollout that goes well is left alone: for longer while syncs are running, which keep the controllers busy. */
const GRACE = { quietMs: 10_000, busyMs: 60_000 };
/** Where thousands ail at once, as when nodes are lost, the looks add little to the API server's troubles. */
const AGAIN = { leastMs: 2_000, mostMs: 60_000, forEachAilingMs: 100 };
const PARALLEL_LOOKS = 4;

interface Ailing {
  /** What it was first seen as. Another health or content begins anew. */
  seenAs: string;
  sinceMs: number;
  /** Null before the first look, and infinite during one. */
  dueMs: number | null;
  pauseMs: number;
}

/** Records why workloads are not healthy. Pods are never watched: only those of such a workload are listed, ever more rarely. */
export class Causes {
  private ailing = new Map<TrackedResource, Ailing>();
  private readonly limit = pLimit(PARALLEL_LOOKS);
  private nextScanMs = 0;

  constructor(
    private readonly watcher: WatchContext,
    private readonly resources: Pick<Resources, 'latestHealthOf'>,
  ) {}

  tick(): void {
    const nowMs = performance.now();
    if (nowMs < this.nextScanMs) return;
    const states = this.watcher.deps.applications.all().filter(isFollowed);
    this.nextScanMs = nowMs + Math.max(SCAN.leastMs, states.length * SCAN.forEachApplicationMs);
    const graceMs = states.some(isApplying) ? GRACE.busyMs : GRACE.quietMs;
    const before = this.ailing;
    this.ailing = new Map();
    for (const state of states) {
      if (state.unreachable || (state.status?.health === 'Healthy' && !state.operation)) continue;
      if (!this.watcher.watches(state.context?.cluster?.server ?? '')) continue;
      for (const tracked of Object.values(resourcesOf(state)).filter(needsLook)) {
        // Before its controller has seen it, it has no pods to look at.
        if (this.resources.latestHealthOf(applicationStream(state.id), tracked)?.message === NOT_OBSERVED.message)
          continue;
        const status = tracked.live?.health?.status;
        const seenAs = `${tracked.live?.uid} ${tracked.live?.digest} ${status}`;
        const known = before.get(tracked);
        const one = known?.seenAs === seenAs ? known : { seenAs, sinceMs: nowMs, dueMs: null, pauseMs: AGAIN.leastMs };
        this.ailing.set(tracked, one);
        // Causes from an earlier spell show again, so they are checked at once.
        const isUrgent = status === 'Degraded' || recordedCauses(tracked).length > 0;
        if (nowMs >= (one.dueMs ?? one.sinceMs + (isUrgent ? 0 : graceMs))) void this.lookInTurn(state, tracked, one);
      }
    }
  }

  private async lookInTurn(state: ApplicationState, tracked: TrackedResource, one: Ailing): Promise<void> {
    one.dueMs = Infinity;
    const hasChanged = await this.limit(() => this.ailing.get(tracked) === one && this.look(state, tracked)).catch(
      (err: unknown) => this.watcher.logger.debug({ err }, 'Could not find out why a workload is not healthy'),
    );
    one.pauseMs = hasChanged ? AGAIN.leastMs : Math.min(one.pauseMs * 1.5, AGAIN.mostMs);
    one.dueMs = performance.now() + Math.max(one.pauseMs, this.ailing.size * AGAIN.forEachAilingMs);
  }

  private async look(state: ApplicationState, tracked: TrackedResource): Promise<boolean> {
    const { deps } = this.watcher;
    const server = state.context?.cluster?.server ?? '';
    const cluster = deps.clusters.get(server);
    const { resource, version } = tracked;
    const object = this.watcher.watches(server) && (await cluster?.get(resource, { version }));
    if (!cluster || !object) return false;
    const live = await deps.inspector.observe(object, this.watcher.snapshot().settings.value);
    const { uid, digest, health } = live;
    // The watch is about to record it as it is now.
    if (!health || digest !== tracked.live?.digest || !sameProgress(live, tracked.live)) return false;

    const causes = await readCauses(cluster, object);
    const isKnown =
      sameCauses(causes, recordedCauses(tracked)) &&
      (causes.length > 0 || health.message === shownHealth(tracked)?.message);
    if (isKnown) return false;

    const recorder = this.watcher.recorder(applicationStream(state.id), shardOfCluster(server));
    const evidence =
      causes.length > 0 ? recorder.documents.write(await collectEvidence(() => cluster, resource, version)) : undefined;
    const rolloutOf = rolloutAt(state, Date.now());
    const data = { cluster: server, resource, uid, digest, health, causes, evidence, rolloutOf };
    await recorder.append([{ type: 'CausesObserved', data }], { actor: ACTORS.watcher });
    await deps.applications.catchUp();
    return true;
  }
}

function needsLook(tracked: TrackedResource): boolean {
  const { resource, live, owned, writing } = tracked;
  if (!live || !isAiling(live.health) || live.behind || live.deleting || !owned || writing) return false;
  // A Job that has failed stays so, and its pods may be deleted.
  const isOver = resource.kind === 'Job' && tracked.diagnosis?.health.status === 'Degraded';
  return isWorkload(resource) && !(isOver && recordedCauses(tracked).length > 0);
}

/** A container may crash with another exit code each time. */
function sameCauses(a: Cause[], b: Cause[]): boolean {
  const gist = (causes: Cause[]): string[] =>
    [
      ...new Set(causes.map((one) => (one.exitCode === undefined ? one.message : `${one.container} ${one.reason}`))),
    ].sort();
  return sameJson(gist(a), gist(b));
}
