import { earliest, later } from '../../lib/time.js';
import type { Reconciler } from './stream-kind.js';

const STALLED_RETRY_MS = 2_000;

export interface LoopControl {
  /** False once the stream is another worker's, has given up its slot, or this worker is shutting down. */
  mayContinue(): boolean;
  /** Folds in the events that the transport has told of. */
  catchUp(): Promise<void>;
}

/** When a stream's rechecks are next owed. It outlives a claim, or each new event would put them off again. */
export interface RecheckDeadline {
  recheckAt: string | null;
}

/** Decides and performs until nothing is left, and gives the time at which the stream is next due. Undefined if it was cut short. */
export async function reconcileUntilRest(
  reconciler: Reconciler,
  control: LoopControl,
  deadline: RecheckDeadline,
): Promise<{ wakeAt: string | null } | undefined> {
  let hasRechecked = false;
  while (control.mayContinue()) {
    await control.catchUp();
    const now = new Date().toISOString();
    const { work, recheck, wakeAt } = await reconciler.next(now);
    if (work) {
      if (!(await work())) return { wakeAt: later(now, STALLED_RETRY_MS) };
    } else if (recheck && !hasRechecked && deadline.recheckAt !== null && deadline.recheckAt <= now) {
      hasRechecked = true;
      deadline.recheckAt = null;
      await recheck();
    } else {
      deadline.recheckAt = recheck ? earliest(deadline.recheckAt, wakeAt) : null;
      return { wakeAt: earliest(deadline.recheckAt, wakeAt) };
    }
  }
  return undefined;
}
