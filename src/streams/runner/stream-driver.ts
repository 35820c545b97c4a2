import { Inject, Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import type { Versioned } from '../../domain/decider.js';
import { describeEvent } from '../../domain/events/describe.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { ACTORS, asEvents, type EventType } from '../../domain/events/index.js';
import { FencedError, OvertakenError } from '../../infra/log/event-log.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { LOGGER, type Logger } from '../../lib/logger.js';
import type { Slot } from '../../lib/pool.js';
import { Shutdown } from '../../lib/shutdown.js';
import { later } from '../../lib/time.js';
import { DocumentCache } from '../store/documents.js';
import { StreamFold } from '../store/fold.js';
import { Recorders } from '../store/recorder.js';
import { Claim } from './claim.js';
import { type RecheckDeadline, reconcileUntilRest } from './reconcile-loop.js';
import type { StreamKind } from './stream-kind.js';

const EVENTS_PER_SNAPSHOT = 24;
/** A database that goes away fails one run, and then the claim. A fault that comes again after a claim is the stream's own. */
const FAULTS_BEFORE_REPORT = 3;
const AFTER_FAULT_MS = 15_000;
/** Counted in resources, with ten more for each stream. */
const CACHE_SIZE = 30_000;
/** A larger stream has large batches anyway, and is costly to fold again when it has been overtaken. */
const MOST_STAGED_SIZE = 200;
/** The events that also get a line in our output. */
const MILESTONES = new Set<string>([
  'OperationStarted',
  'RetryScheduled',
  'OperationSucceeded',
  'OperationFailed',
  'ConditionSet',
] satisfies EventType[]);

/** What is kept of a stream between two claims. All of it can be had again from the database. */
interface CachedStream extends RecheckDeadline {
  state: Versioned;
  snapshotVersion: number;
  /** It was overtaken, and stages nothing until its present work is done. */
  isContended?: boolean;
}

export interface Assignment {
  kind: StreamKind;
  stream: string;
  /** The stream's deadline has come. */
  due: boolean;
  slot: Slot;
  isOwned(): boolean;
  /** The highest version that a message has told of since the claim. */
  announcedVersion(): number;
  /** Awaited before each step. */
  giveWay?(): Promise<void>;
}

/** Claims a stream, folds it, lets its kind reconcile it, and records when it is next due. */
@Injectable()
export class StreamDriver {
  private readonly cache = new LRUCache<string, CachedStream>({ maxSize: CACHE_SIZE });
  private readonly faultCounts = new Map<string, number>();

  constructor(
    @Inject(STORE) private readonly store: Pick<Store, 'log' | 'snapshots'>,
    private readonly recorders: Recorders,
    private readonly documents: DocumentCache,
    private readonly shutdown: Shutdown,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {
    documents.onRedacted((streams) => streams.forEach((stream) => this.cache.delete(stream)));
  }

  cachedState(stream: string): Versioned | undefined {
    return this.cache.peek(stream)?.state;
  }

  forget(stream: string): void {
    this.cache.delete(stream);
  }

  cachedStreams(): string[] {
    return [...this.cache.keys()];
  }

  /** Tells whether the stream came to rest. If not, it is still due. */
  async drive(assignment: Assignment): Promise<boolean> {
    const { stream } = assignment;
    try {
      const rests = await this.claimAndReconcile(assignment).catch((error: unknown) => {
        if (!(error instanceof OvertakenError)) throw error;
        return this.claimAndReconcile(assignment, true);
      });
      this.faultCounts.delete(stream);
      return rests;
    } catch (error) {
      // An append may or may not have been made, so the cached state may be behind.
      this.cache.delete(stream);
      throw error;
    }
  }

  private async claimAndReconcile(assignment: Assignment, wasOvertaken = false): Promise<boolean> {
    const { kind, stream, slot } = assignment;
    const { epoch, version } = await this.store.log.claim(stream);
    const fold = new StreamFold(this.store, kind.aggregate, stream);
    // An overtaken state holds events that never reached the log.
    if (wasOvertaken) this.cache.delete(stream);
    const cached = this.cache.get(stream) ?? (await startFrom(fold, assignment.due));
    cached.isContended ||= wasOvertaken;
    const { state } = cached;
    if (state.version > version) this.abortOnLostEvents(stream);
    this.keep(kind, stream, cached);

    const recorder = this.recorders.open(stream, { epoch });
    const claim = new Claim(state, recorder, slot, fold, this.documents, {
      onAppended: (events) => this.logMilestones(events),
      mayStage: (recorded) =>
        !cached.isContended &&
        assignment.announcedVersion() <= recorded &&
        (kind.sizeOf?.(state) ?? 0) <= MOST_STAGED_SIZE,
    });
    try {
      if (state.version < version) await claim.catchUp();
      const reconciler = kind.reconciler(claim);
      const control = {
        mayContinue: (): boolean => assignment.isOwned() && !slot.isLeft,
        catchUp: async (): Promise<void> => {
          await assignment.giveWay?.();
          if (assignment.announcedVersion() > claim.recordedVersion) await claim.catchUp();
        },
      };
      const rest = await reconcileUntilRest(reconciler, control, cached).finally(() => claim.commit());
      if (!rest) return false;

      await reconciler.atRest?.();
      const isDone = kind.maySnapshot?.(state) ?? true;
      if (isDone) cached.isContended = false;
      if (isDone && state.version - cached.snapshotVersion >= EVENTS_PER_SNAPSHOT) {
        cached.snapshotVersion = state.version;
        await fold.saveSnapshot(state);
      }
      await this.store.log.rest(stream, { epoch, version: state.version, wakeAt: rest.wakeAt });
      this.keep(kind, stream, cached);
      return true;
    } catch (error) {
      if (!(error instanceof FencedError) && assignment.isOwned())
        await this.countFault(assignment, state, epoch, error);
      throw error;
    }
  }

  /** Shows a lasting fault to the stream's owner, and slows its retries. */
  private async countFault(
    { kind, stream }: Assignment,
    state: Versioned,
    epoch: number,
    error: unknown,
  ): Promise<void> {
    const count = (this.faultCounts.get(stream) ?? 0) + 1;
    this.faultCounts.set(stream, count);
    if (count < FAULTS_BEFORE_REPORT) return;
    const events = kind.describeFault?.(state, error) ?? [];
    const recorded = await this.recorders.open(stream, { epoch }).append(events, { actor: ACTORS.worker });
    const wakeAt = later(new Date().toISOString(), AFTER_FAULT_MS);
    await this.store.log.rest(stream, { epoch, version: recorded.at(-1)?.version ?? state.version, wakeAt });
  }

  private abortOnLostEvents(stream: string): never {
    const error = new Error(
      `The database has lost events of ${stream}, as after a restore or a failover to a replica that was behind.`,
    );
    this.shutdown.abort(error);
    throw error;
  }

  private keep(kind: StreamKind, stream: string, cached: CachedStream): void {
    // The cache weighs an entry only when it is added.
    this.cache.delete(stream);
    this.cache.set(stream, cached, { size: Math.min(10 + (kind.sizeOf?.(cached.state) ?? 0), CACHE_SIZE) });
  }

  private logMilestones(recorded: Envelope[]): void {
    for (const event of asEvents(recorded.filter(({ type }) => MILESTONES.has(type)))) {
      const { stream, operation, type } = event;
      this.logger.info({ stream, operation, event: type }, describeEvent(event));
    }
  }
}

/** A stream that is due when it is loaded may be due for a recheck, so it gets one. */
async function startFrom(fold: StreamFold<Versioned>, due: boolean): Promise<CachedStream> {
  const state = await fold.loadSnapshot();
  return { state, snapshotVersion: state.version, recheckAt: due ? new Date().toISOString() : null };
}
