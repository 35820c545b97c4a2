import { type ApplicationState, isApplying } from '../../domain/application/state.js';
import { ACTORS, type Event } from '../../domain/events/index.js';
import { createsNamespace, expandedNamespaceMetadata } from '../../domain/namespace-metadata.js';
import { readApplicationSpec } from '../../domain/policy/read-spec.js';
import { ownerOf } from '../../domain/set/live.js';
import { valueAt } from '../../lib/json.js';
import type { KubeObject } from '../../domain/resource.js';
import { projectNameOf } from '../../domain/spec/application.js';
import {
  type ApplicationId,
  applicationOf,
  applicationStream,
  instanceName,
  qualifiedName,
  APPLICATION_STREAMS,
} from '../../domain/streams.js';
import { messageOf } from '../../lib/logger.js';
import { Pool, type Wake } from '../../lib/pool.js';
import type { Recorder } from '../../streams/store/recorder.js';
import {
  differencesFromRecord,
  type Fact,
  refreshRequest,
  refreshToken,
  terminateRequest,
} from './application-facts.js';
import { controlOf, type ControlVerdict } from './control.js';
import { type NamespaceClaim, NamespaceClaims } from './namespace-claims.js';
import { readOperationField, requestedByField } from './operation-field.js';
import { prunedBy } from './pruned-by.js';
import { Arrivals } from './sets/arrivals.js';
import { StatusDebounce } from './status-debounce.js';
import { idOf, type WatchContext } from './watch-context.js';
import { StatusWriter } from './status-writer.js';

const PARALLEL = 32;
const AFTER_FAULT_MS = 3_000;

/** What is remembered of an Application between two looks. A successor does without it. */
interface Notes {
  uid: string | undefined;
  hasLooked: boolean;
  /** The refresh annotation that is on record and not yet removed. */
  refresh?: string;
  /** The last line about it in our output, which is not repeated. */
  said?: string;
  /** For the look that writes the status even if a worker is busy. */
  timer?: { at: number; handle: NodeJS.Timeout };
  gathering?: NodeJS.Timeout;
}

/** Keeps each Application and its stream in step, both ways: its spec and requests go into the log, and its status comes out. */
export class Applications {
  private readonly pool = new Pool(PARALLEL, (stream, wake) => this.look(stream, wake));
  private readonly notes = new Map<string, Notes>();
  private readonly claims = new NamespaceClaims();
  private readonly debounce = new StatusDebounce();
  private readonly arrivals = new Arrivals((stream) => this.pool.wake(stream));
  private readonly writer: StatusWriter;

  constructor(
    private readonly watcher: WatchContext,
    private readonly onRefreshed: (id: ApplicationId) => void,
  ) {
    this.writer = new StatusWriter(watcher);
    // A conflict that is only half known would be recorded as over, and then one application would overwrite the other.
    for (const application of watcher.applications()) {
      const state = watcher.deps.applications.get(idOf(application));
      if (state?.observed?.control === 'driven')
        this.claims.set(qualifiedName(state.id), this.claimOf(application, state));
    }
    this.lookAtAll();
  }

  lookAtAll(): void {
    for (const id of this.allIds()) this.changed(id);
  }

  /** Another watcher has had these, or has them now, so what is remembered of them does not hold. */
  moved(hasMoved: (stream: string) => boolean): void {
    for (const stream of this.notes.keys()) if (hasMoved(stream)) this.notes.delete(stream);
    for (const id of this.allIds()) if (hasMoved(applicationStream(id))) this.changed(id);
  }

  changed(id: ApplicationId): void {
    const application = this.watcher.application(id);
    // A request must not queue behind a look at a whole fleet.
    const urgent = application && (refreshToken(application) !== undefined || application.operation !== undefined);
    this.pool.wake(applicationStream(id), { urgent });
  }

  watched(application: KubeObject, deleted: boolean): void {
    const id = idOf(application);
    const stream = applicationStream(id);
    if (!deleted && !this.notes.has(stream) && ownerOf(application) && this.watcher.serves(stream))
      this.arrivals.add(stream);
    else if (deleted || !this.writer.takeEcho(stream, application)) this.changed(id);
  }

  logged(events: Event[]): void {
    if (events.some(({ type }) => type === 'BlobRedacted')) this.lookAtAll();
    for (const stream of new Set(
      events.filter(({ type }) => type !== 'RefreshRequested').map((event) => event.stream),
    )) {
      const id = applicationOf(stream);
      const state = id && this.watcher.deps.applications.get(id);
      this.debounce.note(stream, state ?? undefined);
      if (id && !this.watcher.serves(stream)) this.changed(id);
      else if (state && isApplying(state)) this.lookLater(stream, this.debounce.busyMs(state));
      else if (state) this.lookSoon(stream);
    }
  }

  async stop(): Promise<void> {
    await this.pool.close();
    for (const { timer, gathering } of this.notes.values()) [timer?.handle, gathering].forEach(clearTimeout);
  }

  private allIds(): ApplicationId[] {
    return [...this.watcher.applications().map(idOf), ...this.watcher.deps.applications.all().map(({ id }) => id)];
  }

  /** One of another watcher's shard may contest a namespace's metadata with one of ours. */
  private followClaim(id: ApplicationId): void {
    const application = this.watcher.application(id);
    const known = this.watcher.deps.applications.get(id);
    const claim = application && this.claimOf(application, known);
    if (!claim) return this.claim(id, null);
    const { control } = controlOf(application, this.watcher.controlOptions, {
      recorded: known?.observed ?? undefined,
      clusterIsSkipped: this.watcher.snapshot().contextOf(application).cluster?.skipReconcile ?? false,
      isFirstLook: false,
      now: new Date().toISOString(),
    });
    this.claim(id, control === 'driven' ? claim : null);
  }

  private lookSoon(stream: string): void {
    const notes = this.notes.get(stream);
    const { gatherMs } = this.debounce;
    if (!notes || gatherMs === 0) return this.pool.wake(stream);
    notes.gathering ??= setTimeout(() => {
      notes.gathering = undefined;
      this.pool.wake(stream);
    }, gatherMs).unref();
  }

  private lookLater(stream: string, delayMs: number): void {
    const notes = this.notes.get(stream);
    const at = Date.now() + delayMs;
    if (!notes || (notes.timer && notes.timer.at <= at)) return;
    clearTimeout(notes.timer?.handle);
    const fire = (): void => {
      notes.timer = undefined;
      this.pool.wake(stream, { due: true });
    };
    notes.timer = { at, handle: setTimeout(fire, delayMs).unref() };
  }

  private async look(stream: string, { due = false, urgent }: Wake): Promise<void> {
    if (!urgent && !this.notes.has(stream)) await this.watcher.deps.precedence.giveWay();
    const id = applicationOf(stream);
    if (!id || this.watcher.ended.aborted) return;
    try {
      if (this.watcher.serves(stream)) await this.watcher.deps.applications.catchUp();
      if (!this.watcher.serves(stream)) {
        this.writer.latest(stream, undefined);
        return this.followClaim(id);
      }
      const application = this.writer.latest(stream, this.watcher.application(id));
      await (application
        ? this.keepInStep(stream, application, this.notesOn(stream, application), due)
        : this.forget(stream, id));
    } catch (error) {
      if (!this.watcher.serves(stream)) return;
      const notes = this.notes.get(stream) ?? this.notesOn(stream, undefined);
      this.say(stream, notes, 'warn', `Could not keep an Application in step: ${messageOf(error)}`);
      this.lookLater(stream, AFTER_FAULT_MS);
    }
  }

  private notesOn(stream: string, application: KubeObject | undefined): Notes {
    const uid = application?.metadata.uid;
    const known = this.notes.get(stream);
    const notes = known && known.uid === uid ? known : { uid, hasLooked: false };
    this.notes.set(stream, notes);
    return notes;
  }

  private say(stream: string, notes: Notes, level: 'info' | 'warn', message: string): void {
    if (notes.said !== message) this.watcher.logger[level]({ stream }, message);
    notes.said = message;
  }

  private async forget(stream: string, id: ApplicationId): Promise<void> {
    const state = this.watcher.deps.applications.get(id);
    const uid = state?.observed?.uid;
    if (uid) {
      const cause = state.prunedBy ? [] : await prunedBy(this.watcher.store.db, uid);
      await this.watcher
        .recorder(stream)
        .append([...cause, { type: 'ApplicationRemoved', data: { uid }, actor: state.deletedBy?.actor }], {
          actor: ACTORS.watcher,
        });
    }
    this.claim(id, null);
    this.notes.delete(stream);
  }

  private async keepInStep(stream: string, application: KubeObject, notes: Notes, due: boolean): Promise<void> {
    const { watcher } = this;
    const id = idOf(application);
    const known = watcher.deps.applications.get(id);
    if (known && known.observed?.uid !== application.metadata.uid) {
      await this.forget(stream, id);
      return this.changed(id);
    }
    const context = watcher.snapshot().contextOf(application);
    const verdict = controlOf(application, watcher.controlOptions, {
      recorded: known?.observed ?? undefined,
      clusterIsSkipped: context.cluster?.skipReconcile ?? false,
      isFirstLook: !notes.hasLooked,
      now: new Date().toISOString(),
    });
    this.announce(stream, notes, verdict, id);
    if (verdict.leftAlone && !known) return;
    this.claim(id, verdict.control === 'driven' ? this.claimOf(application, known) : null);

    const recorder = watcher.recorder(stream);
    const seen = {
      application,
      state: known,
      verdict,
      context: { ...context, contestedKeys: this.claims.contested(qualifiedName(id)) },
    };
    const refresh = verdict.control === 'driven' ? refreshToken(application) : undefined;
    const facts = await differencesFromRecord(watcher, seen, recorder);
    if (refresh !== undefined && refresh !== notes.refresh) facts.push(refreshRequest(application));
    if (known && verdict.control === 'driven') facts.push(...this.requestsIn(application, known, recorder));

    // A sealed spec is put back on the first look, in case the database was rebuilt without it.
    if (facts.length > 0 || (!notes.hasLooked && recorder.vault.hasSealed))
      await recorder.append(facts, { actor: ACTORS.watcher });
    Object.assign(notes, { hasLooked: true, refresh });
    if (facts.length > 0 || !known) return this.changed(id);

    const written = await this.writer.write(stream, application, known, { evenIfBusy: due });
    if (written.isPutOff) this.lookLater(stream, this.debounce.busyMs(known));
    if (!written.removedRefresh) return;
    notes.refresh = undefined;
    this.onRefreshed(id);
  }

  private announce(
    stream: string,
    notes: Notes,
    { leftAlone, recheckAt, rival }: ControlVerdict,
    id: ApplicationId,
  ): void {
    if (leftAlone) this.say(stream, notes, 'info', `Leaving Application ${qualifiedName(id)} alone: ${leftAlone}`);
    if (!recheckAt) return;
    this.say(
      stream,
      notes,
      'warn',
      `Not syncing Application ${qualifiedName(id)}: ${rival?.manager} writes its status too`,
    );
    if (Date.parse(recheckAt) > Date.now()) this.lookLater(stream, Date.parse(recheckAt) - Date.now());
  }

  private requestsIn(application: KubeObject, state: ApplicationState, recorder: Recorder): Fact[] {
    const field = readOperationField(application, state, this.watcher.deps.keyring);
    return [
      ...terminateRequest(application, state),
      ...(field.stage === 'claimed' ? [requestedByField(application, field, recorder)] : []),
    ];
  }

  private claim(id: ApplicationId, claim: NamespaceClaim | null): void {
    for (const other of this.claims.set(qualifiedName(id), claim)) this.pool.wake(APPLICATION_STREAMS + other);
  }

  private claimOf(application: KubeObject, state: ApplicationState | undefined): NamespaceClaim | null {
    if (
      !valueAt(application, 'spec', 'syncPolicy', 'managedNamespaceMetadata') ||
      application.metadata.deletionTimestamp
    )
      return null;
    const reading = readApplicationSpec(application.spec ?? null);
    const { cluster } = this.watcher.snapshot().contextOf(application);
    if ('problems' in reading || !cluster || !createsNamespace(reading.spec.syncPolicy?.syncOptions)) return null;
    // One that its project does not allow will never write, and must not hold up one that is allowed.
    if (state?.conditions.InvalidSpecError) return null;
    const { spec } = reading;
    const { namespace: destinationNamespace = '' } = spec.destination;
    const instance = instanceName(idOf(application), this.watcher.deps.scope.controlNamespace);
    const metadata = expandedNamespaceMetadata(
      spec,
      { instance, project: projectNameOf(spec), destinationNamespace },
      state?.render?.revisions[0] ?? '',
    );
    return metadata && { place: `${cluster.server} ${destinationNamespace}`, metadata };
  }
}
