import type { Aggregate, AttributedDraft, Decider, Versioned } from '../../domain/decider.js';
import { hasWork } from '../../domain/decision.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { ACTORS } from '../../domain/events/index.js';
import type { Claim } from './claim.js';

/** What a decider wants next, bound to the effects that carry it out. */
export interface Step {
  /** Appends the decision, performs its effects and appends their outcomes. Tells whether anything was appended. */
  work?: () => Promise<boolean>;
  /** Asks again what has been asked before. It is called when `wakeAt` comes and there is no work. */
  recheck?: () => Promise<unknown>;
  wakeAt: string | null;
}

/** Serves one claim of one stream. */
export interface Reconciler {
  next(now: string): Promise<Step>;
  /** Called when nothing is left to do, before the claim is let go. */
  atRest?(): Promise<void>;
}

/** All that the runner needs to know to drive the streams under one prefix. */
export interface StreamKind<State extends Versioned = Versioned> {
  readonly prefix: string;
  readonly aggregate: Aggregate<State>;
  isInScope(stream: string): boolean;
  reconciler(claim: Claim<State>): Reconciler;
  /** Whether a person waits for what this event sets off, so that it must not queue behind a rollout. */
  isUrgent?(event: Envelope): boolean;
  /** Its weight in the runner's cache, where one resource of an application counts one. */
  sizeOf?(state: State): number;
  maySnapshot?(state: State): boolean;
  /** The events that show a lasting fault of ours to the stream's owner. */
  describeFault?(state: State, error: unknown): AttributedDraft[];
}

/** Answers with the outcomes. For a recheck it gives only those that add to the record. */
export type Perform<Effect> = (effects: Effect[], isRecheck: boolean) => Promise<AttributedDraft[]>;

/** The reconciler of a stream that has one decider. Intents are committed before their effects are performed. */
export function reconcileWith<State extends Versioned, Effect>(
  decider: Decider<State, Effect>,
  claim: Claim<State>,
  perform: Perform<Effect>,
): Reconciler {
  const actor = ACTORS.worker;
  const performAll = async (effects: Effect[], isRecheck: boolean): Promise<boolean> =>
    effects.length > 0 && claim.append(await perform(effects, isRecheck), { actor });
  return {
    async next(time) {
      const { documents } = claim.recorder;
      await documents.load(decider.documents(claim.state));
      const decided = decider.decide(claim.state, documents, time);
      const { events, effects, rechecks, wakeAt } = decided;
      const work = async (): Promise<boolean> => {
        const appended = await claim.append(events, { actor, time });
        return (await performAll(effects, false)) || appended;
      };
      return {
        work: hasWork(decided) ? work : undefined,
        recheck: rechecks.length > 0 ? () => performAll(rechecks, true) : undefined,
        wakeAt,
      };
    },
  };
}
