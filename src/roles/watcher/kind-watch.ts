import { ClusterUnreachableError } from '../../infra/cluster/client.js';
import type { Cluster } from '../../infra/cluster/cluster.js';
import { versionBefore } from '../../infra/cluster/past-object.js';
import { watchKind, type WatchTarget } from '../../infra/cluster/watch.js';
import type { Observation } from '../../domain/events/values.js';
import { sameProgress } from '../../domain/observations.js';
import { isOlderVersion, type KubeObject, refOf, resourceKey, type ResourceRef } from '../../domain/resource.js';
import { editorOf, stampsOf, writersSince } from '../../streams/application/effects/managers.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import { ForeignLoad } from './foreign-load.js';
import type { ContentChange } from './hand-edits.js';
import { ObjectReads } from './object-reads.js';

const STAMP_PRECISION_MS = 1_500;

/** The keys of the steps that are about no one object. */
const LISTED = 'listed';
const FAILED = 'failed';

/** An object as it was when its content or its health last changed. */
export interface ObservedState {
  observation: Observation;
  /** As of its latest change, even if only the message has changed, which is not recorded. */
  latestHealth: Observation['health'];
  manager: string | null;
  stamps: string[];
  atMs: number;
  /** Its content has not changed since this watch first saw it. */
  isAsFirstSeen: boolean;
}

export interface KindListener {
  /** The keys of the objects that some application tracks. */
  followed: Pick<ReadonlySet<string>, 'has' | 'size'>;
  observe(object: KubeObject): Promise<Observation>;
  changed(key: string): void;
  /** Told before `changed`. */
  edited(change: ContentChange): void;
  listed(): void;
  /** Awaited between the pages of a list. */
  giveWay(): Promise<void>;
}

/**
 * Follows one kind in one cluster, and keeps a digest and a health for each object, never the object. Where other
 * people's objects weigh too much, it gives up the list, reads the followed ones by name, and passes over the rest.
 */
export class KindWatch {
  /** When the cluster stopped answering, if it has. */
  outage: { sinceMs: number; message: string } | null = null;
  private readonly observed = new Map<string, ObservedState>();
  private readonly watch: { stop(): void };
  /** Every change up to this version has been taken in. Null while there is no complete list. */
  private seenUpTo: string | null = null;
  /** A health script answers later, so changes wait here in order. Only each object's latest does, which bounds it. */
  private readonly backlog = new Map<string, () => Promise<void> | void>();
  /** For each object in the backlog, the version of the first change that it stands for. */
  private readonly firstWaiting = new Map<string, string>();
  /** The key of the step that is being taken. */
  private taking: string | undefined;
  private lastProblem: string | undefined;
  private load = new ForeignLoad();
  /** The keys of which it knows how they stand. Null while it takes in every object, and so knows of all. */
  private covered: Set<string> | null = null;
  private readonly reads: ObjectReads;

  constructor(
    cluster: Cluster,
    target: WatchTarget,
    private readonly listener: KindListener,
    private readonly logger: Logger,
  ) {
    this.reads = new ObjectReads(cluster, {
      read: (key, object) => this.inOrder(key, () => this.takeRead(key, object)),
      failed: (error) => this.warn(messageOf(error)),
    });
    this.watch = watchKind(cluster, target, {
      changed: (object) => {
        const key = resourceKey(refOf(object));
        if (this.passesOver(key, object)) return;
        if (!this.backlog.has(key)) this.firstWaiting.set(key, object.metadata.resourceVersion ?? '');
        const first = this.firstWaiting.get(key) ?? '';
        this.inOrder(key, async () => {
          await this.take(object, first);
          this.advance(object.metadata.resourceVersion);
        });
      },
      deleted: (object) => {
        const key = resourceKey(refOf(object));
        if (!this.passesOver(key, object)) this.inOrder(key, () => this.takeDeletion(key, object));
      },
      listing: () => {
        [this.seenUpTo, this.load] = [null, new ForeignLoad()];
        this.backlog.delete(LISTED);
        this.reads.callOffAll();
      },
      wantsRest: async (remaining) => {
        await listener.giveWay();
        const isTooHeavy = this.load.isTooHeavy(listener.followed.size, remaining);
        if (isTooHeavy) this.narrow();
        return !isTooHeavy;
      },
      listed: (keys, resourceVersion) => this.inOrder(LISTED, () => this.keepOnly(keys, resourceVersion)),
      failed: (error) => this.inOrder(FAILED, () => this.fail(error)),
    });
  }

  /** What has become of an object since it was seen as `known`: a later state, null if it is gone, and undefined if nothing has changed. */
  changeSince(key: string, resource: ResourceRef, known: Observation | null): ObservedState | null | undefined {
    const isWaiting = this.backlog.has(key) || this.taking === key;
    if (this.covered && !this.covered.has(key)) {
      if (!isWaiting && this.seenUpTo !== null) this.reads.ask(key, resource);
      return undefined;
    }
    const seen = this.observed.get(key);
    if (!seen) {
      const isPast =
        known !== null && !isWaiting && this.seenUpTo !== null && !isOlderVersion(this.seenUpTo, known.resourceVersion);
      return isPast ? null : undefined;
    }
    const { resourceVersion } = seen.observation;
    const isLater =
      !known || (resourceVersion !== known.resourceVersion && !isOlderVersion(resourceVersion, known.resourceVersion));
    return isLater && !isSame(seen.observation, known) ? seen : undefined;
  }

  latestHealthOf(key: string): Observation['health'] | undefined {
    return this.observed.get(key)?.latestHealth;
  }

  /** Nobody follows the object any more. */
  forget(key: string): void {
    if (!this.covered) return;
    this.reads.callOff(key);
    this.covered.delete(key);
    this.observed.delete(key);
  }

  stop(): void {
    this.watch.stop();
    this.reads.callOffAll();
    this.backlog.clear();
  }

  private passesOver(key: string, object: KubeObject): boolean {
    const { followed } = this.listener;
    const isFollowed = followed.has(key);
    // The watch brings every later change too, which the answer to a read might be older than.
    this.reads.callOff(key);
    this.load.add(object, isFollowed);
    if (isFollowed) return false;
    if (this.load.isTooHeavy(followed.size)) this.narrow();
    if (!this.covered) return false;
    const { resourceVersion } = object.metadata;
    this.inOrder(key, () => {
      this.forget(key);
      this.advance(resourceVersion);
      if (followed.has(key)) this.listener.changed(key);
    });
    return true;
  }

  private narrow(): void {
    if (this.covered) return;
    this.logger.debug('Most of this kind belongs to others, so only what applications track is read from now on');
    for (const key of this.observed.keys()) if (!this.listener.followed.has(key)) this.observed.delete(key);
    this.covered = new Set(this.observed.keys());
  }

  private inOrder(key: string, step: () => Promise<void> | void): void {
    // A busy object keeps its place, so that it is not starved. But no step may pass a list that came before it.
    if (this.backlog.has(LISTED) || key === FAILED) this.backlog.delete(key);
    this.backlog.set(key, step);
    if (this.taking === undefined) void this.drain();
  }

  private async drain(): Promise<void> {
    for (const [key, step] of this.backlog) {
      this.backlog.delete(key);
      this.firstWaiting.delete(key);
      this.taking = key;
      try {
        await Promise.resolve().then(step);
      } catch (err) {
        this.logger.error({ err }, 'Could not take in a change');
      }
    }
    this.taking = undefined;
  }

  /** A read may be ahead of the watch, so it says nothing of how far that has come. */
  private async takeRead(key: string, object: KubeObject | null): Promise<void> {
    if (object) await this.take(object, object.metadata.resourceVersion ?? '');
    else this.drop(key);
  }

  private takeDeletion(key: string, object: KubeObject): void {
    this.advance(object.metadata.resourceVersion);
    if (!this.isOvertaken(key, object)) this.drop(key);
  }

  /** A read has shown a later version already. */
  private isOvertaken(key: string, { metadata: { resourceVersion = '' } }: KubeObject): boolean {
    const seen = this.covered?.has(key) && this.seenUpTo !== null && this.observed.get(key);
    return seen ? isOlderVersion(resourceVersion, seen.observation.resourceVersion) : false;
  }

  private async take(object: KubeObject, firstChange: string): Promise<void> {
    const key = resourceKey(refOf(object));
    if (this.isOvertaken(key, object)) return;
    const observation = await this.listener.observe(object);
    const earlier = this.observed.get(key);
    const wasCovered = this.covered?.has(key) ?? true;
    this.covered?.add(key);
    if (earlier) earlier.latestHealth = observation.health;
    if (isSame(observation, earlier?.observation ?? null)) return wasCovered ? undefined : this.listener.changed(key);
    const atMs = performance.now();
    const withStatus = observation.digest === earlier?.observation.digest;
    // Stamps count in seconds, so a manager's second write within one leaves none of its own.
    const since = earlier && atMs - earlier.atMs > STAMP_PRECISION_MS ? earlier.stamps : [];
    this.observed.set(key, {
      observation,
      latestHealth: observation.health,
      manager: editorOf(object, { withStatus, since }),
      stamps: stampsOf(object),
      atMs,
      isAsFirstSeen: !earlier || (earlier.isAsFirstSeen && withStatus),
    });
    if (earlier && !withStatus) {
      const [writers, lastUnchanged] = [writersSince(object, earlier.stamps), versionBefore(firstChange)];
      this.listener.edited({ key, before: earlier.observation, after: observation, lastUnchanged, object, writers });
    }
    this.listener.changed(key);
  }

  private drop(key: string): void {
    this.covered?.add(key);
    this.observed.delete(key);
    this.listener.changed(key);
  }

  private advance(resourceVersion = ''): void {
    if (this.seenUpTo !== null && isOlderVersion(this.seenUpTo, resourceVersion)) this.seenUpTo = resourceVersion;
  }

  private keepOnly(keys: Set<string>, resourceVersion: string): void {
    // A list that was given up says nothing of what it lacks, so that is read again.
    if (this.covered) this.covered = new Set([...this.observed.keys()].filter((key) => keys.has(key)));
    else for (const key of this.observed.keys()) if (!keys.has(key)) this.drop(key);
    Object.assign(this, { seenUpTo: resourceVersion, outage: null, lastProblem: undefined });
    this.listener.listed();
  }

  private fail(error: Error): void {
    this.seenUpTo = null;
    this.outage =
      error instanceof ClusterUnreachableError
        ? (this.outage ?? { sinceMs: Date.now(), message: error.message })
        : null;
    this.reads.callOffAll();
    this.warn(error.message);
  }

  private warn(problem: string): void {
    if (problem !== this.lastProblem) this.logger.warn(`Cannot watch, so drift goes unseen: ${problem}`);
    this.lastProblem = problem;
  }
}

function isSame(a: Observation, b: Observation | null): boolean {
  return a.digest === b?.digest && sameProgress(a, b);
}
