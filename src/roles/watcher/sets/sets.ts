import { ACTORS, type Event } from '../../../domain/events/index.js';
import { isInScope } from '../../../domain/policy/scope.js';
import type { KubeObject } from '../../../domain/resource.js';
import { setDecider } from '../../../domain/set/decide.js';
import { ownerOf } from '../../../domain/set/live.js';
import { SET_ANNOTATIONS } from '../../../domain/set/spec.js';
import { named, type SetState } from '../../../domain/set/state.js';
import {
  type ApplicationId,
  applicationOf,
  idOfStream,
  qualifiedName,
  SET_STREAMS,
  setStream,
} from '../../../domain/streams.js';
import { valueAt } from '../../../lib/json.js';
import { messageOf } from '../../../lib/logger.js';
import { pause } from '../../../lib/pause.js';
import { Pool } from '../../../lib/pool.js';
import { loadSet } from '../../../streams/set/load-set.js';
import { StreamFold } from '../../../streams/store/fold.js';
import { ARGO_CD_SET_MANAGER, controlOf, type ControlVerdict } from '../control.js';
import { idOf, type WatchContext } from '../watch-context.js';
import { Informer } from '../../../infra/cluster/informer.js';
import { MemberChanges } from './member-changes.js';
import { setFacts } from './set-facts.js';
import { SetStatusWriter } from './set-status-writer.js';

const PARALLEL = 4;
const AFTER_FAULT_MS = 3_000;
/** A look goes through all of a set's Applications, so changes to those gather for a time that grows with their number. */
const GATHER_MS = { least: 50, perApplication: 1, most: 2_000 };

/** What is remembered of a set between two looks. A successor does without it. */
interface Notes {
  uid: string | undefined;
  state: SetState;
  members: MemberChanges;
  status: SetStatusWriter;
  hasLooked: boolean;
  /** The refresh annotation is on record, and not yet removed. */
  isRefreshing: boolean;
  said?: string;
}

/** Keeps each ApplicationSet and its stream in step, both ways. A cluster without the CRD has none. */
export class Sets {
  private readonly pool = new Pool(PARALLEL, (stream) => this.look(stream));
  private readonly informers: Informer[];
  private readonly argoControllers: Informer;
  private readonly notes = new Map<string, Notes>();
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(
    private readonly watcher: WatchContext,
    namespaces: (string | undefined)[],
  ) {
    const {
      deps: { clusters, scope },
      logger,
    } = watcher;
    const changed = (set: KubeObject): void => this.pool.wake(setStream(idOf(set)));
    this.informers = namespaces.map(
      (namespace) =>
        new Informer(clusters.local, { group: 'argoproj.io', kind: 'ApplicationSet', namespace }, changed, logger),
    );
    const labelSelector = `app.kubernetes.io/name=${ARGO_CD_SET_MANAGER}`;
    const target = { group: 'apps', kind: 'Deployment', namespace: scope.controlNamespace, labelSelector };
    this.argoControllers = new Informer(clusters.local, target, () => this.lookAtAll(), logger);
    void this.lookAtRecorded();
  }

  lookAtAll(): void {
    for (const set of this.informers.flatMap((informer) => informer.all())) this.lookLater(setStream(idOf(set)));
  }

  /** Only the looks at sets wait for it, so that sets which cannot be listed hold up no Application. */
  relist(): void {
    for (const informer of this.informers) void informer.relist();
  }

  /** Another watcher has had these, or has them now, so what is remembered of them does not hold. */
  moved(hasMoved: (stream: string) => boolean): void {
    for (const stream of this.notes.keys()) if (hasMoved(stream)) this.notes.delete(stream);
    this.lookAtAll();
    void this.lookAtRecorded();
  }

  applicationChanged(application: KubeObject, deleted: boolean): void {
    const { namespace, name } = idOf(application);
    const owner = ownerOf(application)?.name;
    for (const [stream, { state, members }] of this.notes) {
      if (state.id.namespace !== namespace || (state.id.name !== owner && !named(state.members, name))) continue;
      if (deleted) members.noteDeleted(application);
      this.lookLater(stream);
    }
  }

  logged(events: Event[]): void {
    for (const stream of new Set(events.map((event) => event.stream))) {
      const id = applicationOf(stream);
      const application = id && this.watcher.application(id);
      if (application) this.applicationChanged(application, false);
      else if (stream.startsWith(SET_STREAMS)) this.lookLater(stream);
    }
  }

  async stop(): Promise<void> {
    for (const informer of [...this.informers, this.argoControllers]) informer.stop();
    await this.pool.close();
    for (const timer of this.timers.values()) clearTimeout(timer);
  }

  /** One of these may have been deleted while nothing watched. */
  private async lookAtRecorded(): Promise<void> {
    const { store, ended } = this.watcher;
    while (!ended.aborted) {
      const streams = await store.log.streams(SET_STREAMS).catch(() => undefined);
      if (streams) return streams.forEach(({ stream }) => this.pool.wake(stream));
      await pause(AFTER_FAULT_MS, ended);
    }
  }

  private lookLater(stream: string, delayMs?: number): void {
    if (this.timers.has(stream)) return;
    const count = this.notes.get(stream)?.state.generation?.count ?? 0;
    const fire = (): void => {
      this.timers.delete(stream);
      this.pool.wake(stream);
    };
    const gatherMs = Math.min(GATHER_MS.least + count * GATHER_MS.perApplication, GATHER_MS.most);
    this.timers.set(stream, setTimeout(fire, delayMs ?? gatherMs).unref());
  }

  private async look(stream: string): Promise<void> {
    const { deps, logger } = this.watcher;
    const id = idOfStream(SET_STREAMS, stream);
    if (!this.watcher.serves(stream) || !isInScope(deps.scope, id.namespace)) return void this.notes.delete(stream);
    // What has not been listed would look as if it were gone.
    const isListed = [...this.informers, this.argoControllers].every(({ isCurrent }) => isCurrent);
    if (!isListed || !this.watcher.isWatching) return this.lookLater(stream, 250);
    try {
      await this.keepInStep(stream, id);
    } catch (error) {
      if (!this.watcher.serves(stream)) return;
      logger.warn({ stream }, `Could not keep an ApplicationSet in step: ${messageOf(error)}`);
      this.lookLater(stream, AFTER_FAULT_MS);
    }
  }

  private async keepInStep(stream: string, id: ApplicationId): Promise<void> {
    const { watcher } = this;
    const set = this.informers.map((informer) => informer.get(id.namespace, id.name)).find(Boolean);
    // Taken before the log is read. An intent is committed before its write, so each echo among them is known for one.
    const applications = watcher.applications().filter(({ metadata }) => metadata.namespace === id.namespace);
    const notes = await this.notesOn(stream, id, set);
    const { state } = notes;
    const recorder = watcher.recorder(stream);

    if (state.observed && state.observed.uid !== set?.metadata.uid) {
      await recorder.append([{ type: 'ApplicationSetRemoved', data: { uid: state.observed.uid } }], {
        actor: ACTORS.watcher,
      });
      return this.pool.wake(stream);
    }
    if (!set) return void this.notes.delete(stream);

    const verdict = this.controlOf(set, notes);
    if (verdict.leftAlone && verdict.leftAlone !== notes.said)
      watcher.logger.info({ stream }, `Leaving ApplicationSet ${qualifiedName(id)} alone: ${verdict.leftAlone}`);
    notes.said = verdict.leftAlone;
    if (verdict.recheckAt && Date.parse(verdict.recheckAt) > Date.now())
      setTimeout(() => this.pool.wake(stream), Date.parse(verdict.recheckAt) - Date.now()).unref();
    if (verdict.leftAlone && !state.observed) return;

    const facts = await setFacts(watcher, set, state, verdict, recorder);
    const isDriven = verdict.control === 'driven';
    const asksRefresh = isDriven && set.metadata.annotations?.[SET_ANNOTATIONS.refresh] !== undefined;
    if (asksRefresh && !notes.isRefreshing) facts.push({ type: 'GenerationRequested', data: { cause: 'annotation' } });
    const members = await notes.members.since(state, set, applications);
    facts.push(...members.facts);
    if (members.isUnsure) this.lookLater(stream, 1_000);

    // A sealed spec is put back on the first look, in case the database was rebuilt without it.
    if (facts.length > 0 || (!notes.hasLooked && recorder.vault.hasSealed))
      await recorder.append(facts, { actor: ACTORS.watcher });
    Object.assign(notes, { hasLooked: true, isRefreshing: asksRefresh });
    if (facts.length === 0 && isDriven && watcher.serves(stream)) await notes.status.write(set, state, applications);
  }

  private async notesOn(stream: string, id: ApplicationId, set: KubeObject | undefined): Promise<Notes> {
    const { store, deps } = this.watcher;
    const known = this.notes.get(stream);
    const state = known?.state ?? (await loadSet(store, deps.documents, id));
    if (known) await new StreamFold(store, setDecider, stream).catchUp(state, () => deps.documents.open());
    const uid = set?.metadata.uid;
    if (known && known.uid === uid) return known;
    const notes = {
      uid,
      state,
      members: new MemberChanges(this.watcher),
      status: new SetStatusWriter(this.watcher),
      hasLooked: false,
      isRefreshing: false,
    };
    this.notes.set(stream, notes);
    return notes;
  }

  /** Argo CD's controller cannot be told to leave one set alone, and writes nothing while all is well. So it has to be stopped. */
  private controlOf(set: KubeObject, { state, hasLooked }: Notes): ControlVerdict {
    const { controlOptions } = this.watcher;
    const recorded = state.observed ?? undefined;
    if (!controlOptions.observe && this.argoControllers.all().some(isRunning))
      return {
        control: 'released',
        rival: recorded?.rival,
        leftAlone: `the Deployment ${ARGO_CD_SET_MANAGER} is running`,
      };
    return controlOf(set, controlOptions, {
      recorded,
      clusterIsSkipped: false,
      isFirstLook: !hasLooked,
      now: new Date().toISOString(),
    });
  }
}

function isRunning({ spec, status }: KubeObject): boolean {
  return valueAt(spec, 'replicas') !== 0 || Boolean(valueAt(status, 'replicas'));
}
