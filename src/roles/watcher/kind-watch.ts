import { ClusterUnreachableError } from '../../infra/cluster/client.js';
import type { Cluster } from '../../infra/cluster/cluster.js';
import { watchKind, type WatchTarget } from '../../infra/cluster/watch.js';
import type { Observation } from '../../domain/events/values.js';
import { sameProgress } from '../../domain/observations.js';
import { isOlderVersion, type KubeObject, refOf, resourceKey } from '../../domain/resource.js';
import { editorOf, stampsOf } from '../../streams/application/effects/managers.js';
import type { Logger } from '../../lib/logger.js';

const STAMP_PRECISION_MS = 1_500;

/** An object as it was when its content or its health last changed. */
export interface ObservedState {
  observation: Observation;
  manager: string | null;
  stamps: string[];
  atMs: number;
}

export interface KindListener {
  observe(object: KubeObject): Promise<Observation>;
  changed(key: string): void;
  listed(): void;
}

/** Follows one kind in one cluster, and keeps a digest and a health for each object, never the object. */
export class KindWatch {
  /** When the cluster stopped answering, if it has. */
  outage: { sinceMs: number; message: string } | null = null;
  private readonly observed = new Map<string, ObservedState>();
  private readonly watch: { stop(): void };
  /** Every change up to this version has been taken in. Null while there is no complete list. */
  private seenUpTo: string | null = null;
  /** A health script answers later, and changes must be taken in their order. */
  private backlog: Promise<void> = Promise.resolve();
  private lastProblem: string | undefined;

  constructor(
    cluster: Cluster,
    target: WatchTarget,
    private readonly listener: KindListener,
    private readonly logger: Logger,
  ) {
    this.watch = watchKind(cluster, target, {
      changed: (object) => this.inOrder(() => this.take(object)),
      deleted: (object) => this.inOrder(() => this.drop(resourceKey(refOf(object)), object.metadata.resourceVersion)),
      listed: (keys, resourceVersion) => this.inOrder(() => this.keepOnly(keys, resourceVersion)),
      failed: (error) => this.inOrder(() => this.fail(error)),
    });
  }

  /** What has become of an object since it was seen as `known`: a later state, null if it is gone, and undefined if nothing has changed. */
  changeSince(key: string, known: Observation | null): ObservedState | null | undefined {
    const seen = this.observed.get(key);
    if (!seen) {
      const isPast = known !== null && this.seenUpTo !== null && !isOlderVersion(this.seenUpTo, known.resourceVersion);
      return isPast ? null : undefined;
    }
    const { resourceVersion } = seen.observation;
    const isLater =
      !known || (resourceVersion !== known.resourceVersion && !isOlderVersion(resourceVersion, known.resourceVersion));
    return isLater && !isSame(seen.observation, known) ? seen : undefined;
  }

  stop(): void {
    this.watch.stop();
  }

  private inOrder(step: () => Promise<void> | void): void {
    this.backlog = this.backlog
      .then(step)
      .catch((err: unknown) => this.logger.error({ err }, 'Could not take in a change'));
  }

  private async take(object: KubeObject): Promise<void> {
    const key = resourceKey(refOf(object));
    const observation = await this.listener.observe(object);
    this.advance(observation.resourceVersion);
    const earlier = this.observed.get(key);
    if (isSame(observation, earlier?.observation ?? null)) return;
    const atMs = performance.now();
    const withStatus = observation.digest === earlier?.observation.digest;
    // Stamps count in seconds, so a manager's second write within one leaves none of its own.
    const since = earlier && atMs - earlier.atMs > STAMP_PRECISION_MS ? earlier.stamps : [];
    this.observed.set(key, {
      observation,
      manager: editorOf(object, { withStatus, since }),
      stamps: stampsOf(object),
      atMs,
    });
    this.listener.changed(key);
  }

  private drop(key: string, resourceVersion = ''): void {
    this.advance(resourceVersion);
    this.observed.delete(key);
    this.listener.changed(key);
  }

  private advance(resourceVersion: string): void {
    if (this.seenUpTo !== null && isOlderVersion(this.seenUpTo, resourceVersion)) this.seenUpTo = resourceVersion;
  }

  private keepOnly(keys: Set<string>, resourceVersion: string): void {
    for (const key of this.observed.keys()) if (!keys.has(key)) this.drop(key);
    Object.assign(this, { seenUpTo: resourceVersion, outage: null, lastProblem: undefined });
    this.listener.listed();
  }

  private fail(error: Error): void {
    this.seenUpTo = null;
    this.outage =
      error instanceof ClusterUnreachableError
        ? (this.outage ?? { sinceMs: Date.now(), message: error.message })
        : null;
    if (error.message !== this.lastProblem) this.logger.warn(`Cannot watch, so drift goes unseen: ${error.message}`);
    this.lastProblem = error.message;
  }
}

function isSame(a: Observation, b: Observation | null): boolean {
  return a.digest === b?.digest && sameProgress(a, b);
}
