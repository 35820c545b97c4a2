import { type ApplicationState, isApplying } from '../../domain/application/state.js';

const GATHER = { perSyncMs: 25, mostMs: 1_000 };
const BUSY = { leastMs: 2_000, perSyncMs: 250, perResourceMs: 3, mostMs: 15_000 };

/**
 * How soon a status follows the log. A status write costs the API server more than an apply does, so the more is being
 * synced at once, the more changes share one write. An application that syncs alone waits for nothing.
 */
export class StatusDebounce {
  private readonly applying = new Set<string>();

  note(stream: string, state: ApplicationState | undefined): void {
    if (state && isApplying(state)) this.applying.add(stream);
    else this.applying.delete(stream);
  }

  /** How long the events of an application at rest gather, such as a sync's end and the health that follows it. */
  get gatherMs(): number {
    return Math.min(this.applying.size * GATHER.perSyncMs, GATHER.mostMs);
  }

  /** How long a worker may be busy with an application before its status shows that. */
  busyMs(state: ApplicationState): number {
    const resources = state.operation?.attempt.tasks.length ?? 0;
    return Math.min(BUSY.leastMs + this.applying.size * BUSY.perSyncMs + resources * BUSY.perResourceMs, BUSY.mostMs);
  }
}
