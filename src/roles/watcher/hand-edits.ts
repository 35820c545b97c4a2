import { LRUCache } from 'lru-cache';
import { API_FIELD_MANAGER, type CallerWrite, callerBehind } from '../../domain/application/caller-writes.js';
import type { ApplicationState, TrackedResource } from '../../domain/application/state.js';
import { ACTORS, type Event, managerActor } from '../../domain/events/index.js';
import type { Observation } from '../../domain/events/values.js';
import type { FieldEdit } from '../../domain/fields.js';
import { isController, isControllerState, isKubectl } from '../../domain/hand-edits.js';
import { ignoreRulesFor } from '../../domain/policy/settings.js';
import type { KubeObject } from '../../domain/resource.js';
import { ApplicationSpec } from '../../domain/spec/application.js';
import type { Cluster } from '../../infra/cluster/cluster.js';
import { readPastObject } from '../../infra/cluster/past-object.js';
import { atMost } from '../../lib/at-most.js';
import { KeyedLimit } from '../../lib/keyed-limit.js';
import { clip } from '../../lib/text.js';
import { firstDifferences } from '../../streams/application/effects/job.js';
import { callerWritesBetween } from './edited-by.js';
import { type Edit, editedFields } from './edited-fields.js';
import { shardOfCluster } from './shard-names.js';
import type { WatchContext } from './watch-context.js';

/** A program with a name that we do not know gives itself away by never stopping. */
const MOST_IN_A_ROW = { kubectl: 60, other: 10 };
const ROW_ENDS_AFTER_MS = 60 * 60_000;
const MOST_WAITING = 1000;
const MOST_FIELDS = 500;

/** A change to an object's content, of which it is not yet known whose it is. */
export interface ContentChange {
  key: string;
  before: Observation;
  after: Observation;
  /** A version of the cluster at which the object was still as `before`, and recent enough to be read. */
  lastUnchanged?: string;
  /** Left out for a change that was made while nothing watched. */
  object?: KubeObject;
  writers: string[];
}

/** The edits of one field manager, or of one caller of the API. */
interface Editor {
  name: string | null;
  caller?: string;
  edits: FieldEdit[];
}

type Seen = ContentChange & { server: string; time: string };

/**
 * Records what people change in managed objects. No object is kept for this: the one from before an edit is read back
 * from the API server, and only once the edit is known to be neither ours nor a controller's.
 */
export class HandEdits {
  private readonly waiting = new Map<string, Seen[]>();
  private readonly ownWrites = new LRUCache<string, true>({ ...atMost(20_000), ttl: 60_000 });
  private readonly inARow = new LRUCache<string, number>({ ...atMost(5_000), ttl: ROW_ENDS_AFTER_MS });
  private readonly inOrder = new KeyedLimit(1);
  private readonly recording = new Set<Promise<void>>();

  constructor(private readonly watcher: WatchContext) {}

  saw(stream: string, server: string, change: ContentChange): void {
    const { before, after, writers } = change;
    const isEdit = before.uid === after.uid && !after.deleting;
    if (!isEdit || (writers.length > 0 && writers.every((manager) => isController(manager)))) return;
    const waiting = this.waiting.get(stream) ?? [];
    if (waiting.length < MOST_WAITING) waiting.push({ server, time: new Date().toISOString(), ...change });
    this.waiting.set(stream, waiting);
  }

  /** A write that only takes fields away renews no stamp, so ours are also known by their outcomes. */
  logged({ type, data }: Event): void {
    if ((type !== 'ApplySucceeded' && type !== 'NamespaceUpdated') || !data.live) return;
    this.ownWrites.set(`${data.live.uid} ${data.inferred ? 'any' : data.live.resourceVersion}`, true);
  }

  /** Those seen so far, for `settle` once the log has been caught up with. */
  seenSoFar(): Set<unknown> {
    return new Set([...this.waiting.values()].flat());
  }

  /** Does not wait for the recording, so that a slow cluster delays no other news. */
  settle(stream: string, state: ApplicationState | null | undefined, seen: Set<unknown>): void {
    const waiting = this.waiting.get(stream);
    if (!waiting) return;
    const undecided = waiting.filter((change) => {
      const tracked = state?.clusters[change.server]?.[change.key];
      if (!state || !tracked || tracked.hook || isControllerState(tracked.resource)) return false;
      if (!this.watcher.watches(change.server)) return false;
      if (tracked.writing || !seen.has(change)) return true;
      if (!this.isOurs(change)) this.recordLater(stream, state, tracked, change);
      return false;
    });
    if (undecided.length > 0) this.waiting.set(stream, undecided);
    else this.waiting.delete(stream);
  }

  /** Waits for those that are being recorded. */
  recorded(): Promise<unknown> {
    return Promise.all(this.recording);
  }

  private isOurs({ after: { uid, resourceVersion }, writers }: Seen): boolean {
    return (
      this.ownWrites.has(`${uid} ${resourceVersion}`) || (writers.length === 0 && this.ownWrites.has(`${uid} any`))
    );
  }

  private recordLater(stream: string, state: ApplicationState, tracked: TrackedResource, change: Seen): void {
    const { logger, ended } = this.watcher;
    const recording = this.inOrder
      .run(stream, () => this.record(stream, state, tracked, change))
      .catch((err: unknown) => {
        if (!ended.aborted) logger.warn({ err, stream, resource: change.key }, 'Could not record a hand edit');
      })
      .finally(() => this.recording.delete(recording));
    this.recording.add(recording);
  }

  private async record(stream: string, state: ApplicationState, tracked: TrackedResource, change: Seen): Promise<void> {
    const { deps, ended } = this.watcher;
    const { server, writers, time } = change;
    const { resource } = tracked;
    const cluster = deps.clusters.get(server);
    const controllers = await this.controllersOf(state, tracked);
    const goesOn = (manager: string): boolean =>
      controllers.includes(manager) || this.hasGoneOn(stream, change, manager);
    if (!cluster || ended.aborted || (writers.length > 0 && writers.every(goesOn))) return;
    const after = change.object ?? (await this.read(cluster, tracked, change.after));
    if (!after) return;
    const before = await this.before(cluster, tracked, change);

    const recorder = this.watcher.recorder(stream, shardOfCluster(server));
    const byManager = editedFields({ before, after, writers, controllers }, deps.keyring);
    const mayBeCallers = byManager.has(API_FIELD_MANAGER) || byManager.has(null);
    const callerWrites = mayBeCallers ? await callerWritesBetween(this.watcher.store.db, stream, change) : [];
    const drafts = byEditor(byManager, callerWrites).flatMap(({ name, caller, edits }) => {
      if (!caller && this.hasGoneOn(stream, change, name)) return [];
      if (!caller) this.countEdit(stream, change, name);
      const manager = name === null ? null : clip(name, 128);
      const data = {
        cluster: server,
        resource,
        manager,
        fields: firstDifferences(edits.map(({ field }) => field)),
        count: edits.length,
        values: recorder.documents.write({ edits: edits.slice(0, MOST_FIELDS) }),
        inferred: 'manifest' in before || undefined,
      };
      return { type: 'ResourceEdited' as const, data, actor: caller ?? managerActor(manager) };
    });
    if (drafts.length > 0) await recorder.append(drafts, { actor: ACTORS.watcher, time });
  }

  private async before(cluster: Cluster, tracked: TrackedResource, change: Seen): Promise<Edit['before']> {
    const object =
      (change.lastUnchanged && (await this.read(cluster, tracked, change.before, change.lastUnchanged))) ||
      (await this.read(cluster, tracked, change.before));
    if (object) return { object };
    return { manifest: tracked.matched && (await this.watcher.deps.documents.find(tracked.matched.manifest)) };
  }

  /** The object that an observation was made of, if the cluster still has it. */
  private async read(
    cluster: Cluster,
    { resource }: TrackedResource,
    { digest, resourceVersion }: Observation,
    at = resourceVersion,
  ): Promise<KubeObject | null> {
    const { inspector } = this.watcher.deps;
    const isIt = (object: KubeObject | null): boolean => object !== null && inspector.digestOf(object) === digest;
    const past = await readPastObject(cluster, resource, at);
    if (past) return isIt(past) ? past : null;
    const present = await cluster.get(resource);
    return isIt(present) ? present : null;
  }

  private async controllersOf({ observed }: ApplicationState, { resource }: TrackedResource): Promise<string[]> {
    const document = observed && (await this.watcher.deps.documents.find(observed.application));
    const own = ApplicationSpec.safeParse(document?.spec).data?.ignoreDifferences ?? [];
    return ignoreRulesFor(this.watcher.snapshot().settings.value, own, resource)?.managedFieldsManagers ?? [];
  }

  /** One that is not kubectl stays unrecorded until it has left the object alone for a while. */
  private hasGoneOn(stream: string, { key }: Seen, manager: string | null): boolean {
    const name = `${stream} ${key} ${manager}`;
    if (isKubectl(manager)) return (this.inARow.get(name) ?? 0) >= MOST_IN_A_ROW.kubectl;
    return (this.inARow.get(name, { updateAgeOnGet: true }) ?? 0) >= MOST_IN_A_ROW.other;
  }

  private countEdit(stream: string, { key }: Seen, manager: string | null): void {
    const name = `${stream} ${key} ${manager}`;
    this.inARow.set(name, (this.inARow.get(name) ?? 0) + 1, { noUpdateTTL: true });
  }
}

function byEditor(byManager: Map<string | null, FieldEdit[]>, callerWrites: CallerWrite[]): Editor[] {
  const editors: Editor[] = [];
  for (const [manager, edits] of byManager) {
    for (const edit of edits) {
      // An intent has a list's items by their places, and an edit by their names.
      const caller = callerBehind({ callerWrites }, manager, edit.field.split('[')[0]);
      const name = caller ? null : manager;
      const editor = editors.find((one) => one.name === name && one.caller === caller);
      if (editor) editor.edits.push(edit);
      else editors.push({ name, caller, edits: [edit] });
    }
  }
  return editors;
}
