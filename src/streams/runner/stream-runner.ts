import type { Envelope } from '../../domain/events/envelope.js';
import { type EventLog, FencedError } from '../../infra/log/event-log.js';
import type { Loans } from '../../infra/log/loans.js';
import type { Subscription, Transport } from '../../infra/transport/transport.js';
import type { Logger } from '../../lib/logger.js';
import { pause, waitAtMost } from '../../lib/pause.js';
import { Pool, type Slot, type Wake } from '../../lib/pool.js';
import { Precedence } from '../../lib/precedence.js';
import { Lending } from './lending.js';
import type { StreamDriver } from './stream-driver.js';
import type { StreamKind } from './stream-kind.js';

const SWEEP_MS = 1_000;
const HANDOVER_MS = 5_000;
/** Long enough for a small sync that has the cluster to itself. */
const PRECEDENCE_MS = 400;

/** Wakes the streams that the transport assigns to this process, on their events and their deadlines. */
export class StreamRunner {
  /** For each stream that is queued or being driven, the highest version that a message has told of. */
  private readonly announced = new Map<string, number>();
  private readonly stopping = new AbortController();
  private readonly precedence = new Precedence(PRECEDENCE_MS);
  private readonly pool: Pool;
  private subscription: Subscription | undefined;
  private lending: Lending | undefined;

  constructor(
    private readonly kinds: StreamKind[],
    private readonly driver: StreamDriver,
    private readonly log: EventLog,
    concurrency: number,
    private readonly logger: Logger,
    /** For other work in this process that gives way to urgent streams. */
    private readonly overOthers?: Precedence,
  ) {
    this.pool = new Pool(concurrency, (stream, wake, slot) => this.run(stream, wake, slot));
  }

  get queued(): number {
    return this.pool.queued;
  }

  get lag(): number {
    return this.subscription?.lag() ?? 0;
  }

  get isReceiving(): boolean {
    return this.subscription?.ready() ?? false;
  }

  start(transport: Transport, loans?: Loans): void {
    const { signal } = this.stopping;
    if (signal.aborted) return;
    const hasPeers = (): boolean => !signal.aborted && (this.subscription?.isShared?.() ?? false);
    this.lending =
      loans && new Lending(loans, this.pool, { owns: (stream) => this.owns(stream), hasPeers }, this.logger);
    this.subscription = transport.subscribe({
      deliver: (events) => this.wake(events),
      assignmentChanged: () => {
        this.lending?.assignmentChanged();
        void this.sweep();
      },
    });
    // What another role of this very process has appended need not go round by Kafka.
    this.log.onAppended((_, events) => this.wake(events.filter(({ stream }) => this.owns(stream))));
    void this.keepSweeping();
  }

  /** The requests in flight get their outcomes on record first, so that the successor has no intent to guess about. */
  async stop(): Promise<void> {
    this.stopping.abort();
    await waitAtMost(HANDOVER_MS, this.pool.close());
    await this.subscription?.stop();
  }

  owns(stream: string): boolean {
    return !this.stopping.signal.aborted && (this.subscription?.owns(stream) ?? false);
  }

  /** Those that it owns, and those that it has borrowed. */
  drives(stream: string): boolean {
    return this.owns(stream) || (this.lending?.hasBorrowed(stream) ?? false);
  }

  private kindOf(stream: string): StreamKind | undefined {
    return this.kinds.find((kind) => stream.startsWith(kind.prefix) && kind.isInScope(stream));
  }

  private hasFolded(stream: string, version: number): boolean {
    return version <= (this.driver.cachedState(stream)?.version ?? 0);
  }

  /** A message only wakes its stream. The events are read from the database, so write access to a topic gives no say over a cluster. */
  private wake(events: Envelope[]): void {
    for (const event of events) {
      const { stream, version } = event;
      const kind = this.hasFolded(stream, version) ? undefined : this.kindOf(stream);
      if (!kind) continue;
      this.announced.set(stream, Math.max(version, this.announced.get(stream) ?? 0));
      this.pool.wake(stream, { urgent: kind.isUrgent?.(event) });
    }
  }

  /** Serves retries and timeouts, and whatever a lost message or a dead worker has left. */
  private async keepSweeping(): Promise<void> {
    while (!this.stopping.signal.aborted) {
      const due = await this.sweep();
      await this.lending?.swept(due).catch((err: unknown) => this.logger.debug({ err }, 'Could not lend streams'));
      await pause(SWEEP_MS, this.stopping.signal);
    }
  }

  private async sweep(): Promise<string[]> {
    try {
      const due = await this.log.dueStreams();
      for (const stream of due) {
        if (!this.pool.has(stream) && this.owns(stream) && this.kindOf(stream)) this.pool.wake(stream, { due: true });
      }
      return due;
    } catch (err) {
      this.logger.debug({ err }, 'Could not look for due streams');
      return [];
    }
  }

  private async run(stream: string, wake: Wake, slot: Slot): Promise<void> {
    if (await this.driveOnce(stream, wake, slot)) return this.lending?.ended(stream);
    this.announced.set(stream, Infinity);
    this.pool.wake(stream, { urgent: wake.urgent });
  }

  /** False if the stream was cut short, and has to go on in another run. */
  private async driveOnce(stream: string, { due = false, urgent }: Wake, slot: Slot): Promise<boolean> {
    const kind = this.kindOf(stream);
    // Messages about the last run's own events come in while it goes on.
    const isEcho = !due && this.hasFolded(stream, this.announced.get(stream) ?? Infinity);
    this.announced.delete(stream);
    if (!kind || isEcho || !this.drives(stream)) return true;
    try {
      if (this.lending && !(await this.lending.mayDrive(stream))) {
        // The borrower may end its operation, which would else count as in flight here until the next event.
        this.driver.forget(stream);
        return true;
      }
      const isOwned = (): boolean => this.drives(stream);
      const announcedVersion = (): number => this.announced.get(stream) ?? 0;
      const giveWay = urgent ? undefined : (): Promise<void> => this.precedence.giveWay();
      const driving = this.driver.drive({ kind, stream, due, slot, isOwned, announcedVersion, giveWay });
      if (urgent) for (const precedence of [this.precedence, this.overOthers]) precedence?.take(driving);
      return (await driving) || !isOwned();
    } catch (err) {
      if (err instanceof FencedError) this.logger.info({ stream }, 'Another worker has taken over');
      else if (this.drives(stream))
        this.logger.warn({ err, stream }, 'Could not drive a stream; it will be tried again');
      return true;
    }
  }
}
