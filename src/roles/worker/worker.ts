import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { resourcesOf } from '../../domain/application/state.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { ACTORS } from '../../domain/events/index.js';
import { textAt, valueAt } from '../../lib/json.js';
import { isInScope } from '../../domain/policy/scope.js';
import { type ApplicationId, applicationOf } from '../../domain/streams.js';
import { FencedError } from '../../infra/log/event-log.js';
import { pause, waitAtMost } from '../../lib/pause.js';
import { Runtime } from '../../app/runtime.js';
import type { Subscription } from '../../infra/transport/transport.js';
import { Drive } from '../../streams/application/reconciler.js';
import { crashPointsFrom } from '../../streams/application/crash-points.js';
import {
  findLostSecrets,
  type Held,
  loadHeld,
  reportFault,
  cleanUpAtRest,
} from '../../streams/application/housekeeping.js';
import { WorkerMetrics } from '../../streams/application/sync-metrics.js';
import { Pool, type Slot, type Wake } from '../../lib/pool.js';

const SWEEP_MS = 1_000;
const HANDOVER_MS = 5_000;
/** A database that goes away fails one drive, and then the claim. A fault that comes again after a claim is the application's own. */
const FAULTS_BEFORE_REPORT = 3;
/** Counted in resources, with ten more for each application. */
const CACHED_STATE_SIZE = 30_000;

/** Drives the applications that the transport assigns to this process. */
@Injectable()
export class Worker implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly held = new LRUCache<string, Held>({ maxSize: CACHED_STATE_SIZE });
  /** For each stream that is queued or being driven, the highest version that a message has told of. */
  private readonly heard = new Map<string, number>();
  private readonly faultCounts = new Map<string, number>();
  private readonly stopping = new AbortController();
  private readonly faults = crashPointsFrom(process.env.SYNCLOG_TEST_FAULTS_DIR);
  private readonly pool: Pool;
  private readonly metrics: WorkerMetrics;
  private subscription: Subscription | undefined;

  constructor(private readonly runtime: Runtime) {
    this.pool = new Pool(runtime.options.concurrency, (stream, wake, slot) => this.take(stream, wake, slot));
    this.metrics = new WorkerMetrics(runtime, {
      queued: () => this.pool.queued,
      lag: () => this.subscription?.lag() ?? 0,
      inFlight: () =>
        [...this.held.entries()].filter(([stream, { state }]) => state.operation && this.owns(stream)).length,
    });
  }

  async onApplicationBootstrap(): Promise<void> {
    const { readiness, config, store } = this.runtime;
    readiness.add('worker', () => (this.subscription?.ready() ? null : 'it is not receiving events'));
    const transport = await this.runtime.transport();
    // Without the cluster and repository Secrets, every private source and remote cluster would seem to be broken.
    void config.synced.then(() => {
      if (this.stopping.signal.aborted) return;
      this.subscription = transport.subscribe({
        deliver: (events) => this.hear(events),
        assignmentChanged: () => void this.sweep(),
      });
      // What another role of this very process has appended need not go round by Kafka.
      store.log.onAppended((_, events) => this.hear(events.filter(({ stream }) => this.owns(stream))));
      return this.keepSweeping();
    });
  }

  /** The requests in flight get their outcomes on record first, so that the successor has no intent to guess about. */
  async onModuleDestroy(): Promise<void> {
    this.stopping.abort();
    await waitAtMost(HANDOVER_MS, this.pool.close());
    await this.subscription?.stop();
  }

  private owns(stream: string): boolean {
    return !this.stopping.signal.aborted && (this.subscription?.owns(stream) ?? false);
  }

  private idInScope(stream: string): ApplicationId | null {
    const id = applicationOf(stream);
    return id && isInScope(this.runtime.options.scope, id.namespace) ? id : null;
  }

  /** A message only wakes its stream. The events are read from the database, so write access to a topic gives no say over a cluster. */
  private hear(events: Envelope[]): void {
    for (const event of events) {
      const { stream, version } = event;
      if (version <= (this.held.peek(stream)?.state.version ?? 0) || !this.idInScope(stream)) continue;
      this.heard.set(stream, Math.max(version, this.heard.get(stream) ?? 0));
      this.pool.wake(stream, { urgent: isAwaitedByPerson(event) });
    }
  }

  /** Serves retries and timeouts, and whatever a lost message or a dead worker has left. */
  private async keepSweeping(): Promise<void> {
    while (!this.stopping.signal.aborted) {
      await this.sweep();
      await pause(SWEEP_MS, this.stopping.signal);
    }
  }

  private async sweep(): Promise<void> {
    try {
      for (const stream of await this.runtime.store.log.dueStreams()) {
        if (!this.pool.has(stream) && this.owns(stream) && this.idInScope(stream))
          this.pool.wake(stream, { due: true });
      }
    } catch (err) {
      this.runtime.logger.debug({ err }, 'Could not look for due applications');
    }
  }

  private async take(stream: string, { due = false, urgent }: Wake, slot: Slot): Promise<void> {
    const id = this.idInScope(stream);
    const heard = this.heard.get(stream) ?? Infinity;
    this.heard.delete(stream);
    // Messages about the last drive's own events come in while it runs.
    const isEcho = !due && heard <= (this.held.peek(stream)?.state.version ?? 0);
    if (!id || isEcho || !this.owns(stream)) return;
    try {
      const rests = await this.claimAndDrive(stream, id, due, slot);
      this.faultCounts.delete(stream);
      if (rests) return;
      this.heard.set(stream, Infinity);
      this.pool.wake(stream, { urgent });
    } catch (err) {
      // An append may or may not have been made, so what is held may be behind. The stream is still due.
      this.held.delete(stream);
      const { logger } = this.runtime;
      if (err instanceof FencedError) logger.info({ stream }, 'Another worker has taken over');
      else if (this.owns(stream))
        logger.warn({ err, stream }, 'Could not drive an application; it will be tried again');
    }
  }

  private async claimAndDrive(stream: string, id: ApplicationId, due: boolean, slot: Slot): Promise<boolean> {
    const { runtime, faults } = this;
    const { epoch, version } = await runtime.store.log.claim(stream);
    const held = this.held.get(stream) ?? (await loadHeld(runtime.store, id));
    const { state } = held;
    if (state.version > version) {
      const error = new Error(
        `The database has lost events of ${stream}, as after a restore or a failover to a replica that was behind.`,
      );
      runtime.abort(error);
      throw error;
    }
    const recorder = runtime.recorder(stream, { epoch });
    const drive = new Drive(state, recorder, {
      runtime,
      faults,
      slot,
      mayGoOn: () => this.owns(stream),
      hasHeardPast: (seen) => (this.heard.get(stream) ?? 0) > seen,
      onOperationEnded: (operation, phase) => this.metrics.countOperation(operation, phase),
    });
    this.hold(stream, held);

    try {
      if (state.version < version) await drive.readOn();
      await drive.append(await findLostSecrets(runtime.store, held, recorder), { actor: ACTORS.worker });
      const ending = await drive.run(due);
      if (!ending.rests) return false;
      await cleanUpAtRest(runtime.store, held, recorder);
      await runtime.store.log.rest(stream, { epoch, version: state.version, wakeAt: ending.wakeAt });
      this.hold(stream, held);
      return true;
    } catch (error) {
      if (error instanceof FencedError || !this.owns(stream)) throw error;
      const count = (this.faultCounts.get(stream) ?? 0) + 1;
      this.faultCounts.set(stream, count);
      if (count >= FAULTS_BEFORE_REPORT) await reportFault(runtime, state, epoch, error);
      throw error;
    }
  }

  private hold(stream: string, held: Held): void {
    const size = Math.min(10 + Object.keys(resourcesOf(held.state)).length, CACHED_STATE_SIZE);
    this.held.delete(stream);
    this.held.set(stream, held, { size });
  }
}

function isAwaitedByPerson({ type, data }: Envelope): boolean {
  if (type === 'RefreshRequested') return ['annotation', 'api'].includes(textAt(data, 'cause') ?? '');
  return type === 'TerminateRequested' || (type === 'SyncRequested' && valueAt(data, 'basedOn') === undefined);
}
