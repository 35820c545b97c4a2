import type { DataOf } from '../events/index.js';
import type { LiveApplication, Progress, WriteAction } from '../events/sets.js';
import type { Failure } from '../events/values.js';
import type { ApplicationId } from '../streams.js';

/** Raise it when what the decider decides changes. The old rules stay, for the streams that name them. */
export const SET_RULES = 1;
/** Raise it when the shape or meaning of `SetState` changes. */
export const SET_SNAPSHOT_FORMAT = 1;

export type RolloutStatus = 'Waiting' | 'Pending' | 'Progressing' | 'Healthy';

/** A live Application that the set owns, or that has a name which the set wants. */
export interface Member {
  live: LiveApplication;
  /** Holds for as long as `live.digest` does. */
  comparison?: { basis: string; differences: string[]; problem?: string };
  /** Absent from a change of the Application until it has been compared with its source again. */
  progress?: Progress;
  rollout?: { status: RolloutStatus; since: string; target: string };
  /** Its deletion waits, until `approval` names the version of the event that approved it. */
  held?: { since: string; approval?: number };
}

export interface WriteFailure extends Pick<Failure, 'reason' | 'message'> {
  action: WriteAction;
  count: number;
  time: string;
}

export type Intent = DataOf<'ApplicationWriteStarted'>;
type Recorded<Data> = Data & { version: number; time: string };

/** The records are by an Application's name: read them with `named`. */
export interface SetState {
  id: ApplicationId;
  version: number;
  /** Null unless the set exists. */
  observed: DataOf<'ApplicationSetObserved'> | null;
  context: DataOf<'ApplicationSetContextObserved'> | null;
  /** The version of the last event after which the generators have to be asked again. */
  outdatedAt: number;
  /** The last one that worked. */
  generation: Recorded<DataOf<'ApplicationsGenerated'>> | null;
  /** Set while the last one did not. Its time is that of the first failure since the set last changed. */
  failure: Recorded<DataOf<'GenerationFailed'>> | null;
  /** From `EventsLost` until the generators give a second answer. `generated` is their first. */
  gap?: { generated?: string };
  members: Record<string, Member>;
  intents: Record<string, Intent>;
  writeFailures: Record<string, WriteFailure>;
}

export function initialSetState(id: ApplicationId): SetState {
  return {
    id,
    version: 0,
    observed: null,
    context: null,
    outdatedAt: 0,
    generation: null,
    failure: null,
    gap: undefined,
    members: {},
    intents: {},
    writeFailures: {},
  };
}

/** An Application may be called `constructor`. */
export function named<T>(record: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

export function isOutdated({ generation, failure, outdatedAt }: SetState): boolean {
  return ((failure ?? generation)?.asOf ?? -1) < outdatedAt;
}

/** In the order of their names, which does not depend on whether the state came from a snapshot. */
export function ownedMembers({ members }: SetState): [name: string, member: Member][] {
  return Object.entries(members)
    .filter(([, { live }]) => live.owned)
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

const QUICK_TRIES = 3;

/** A write that met another change is tried again at once, a few times. Any other waits until its dry-run passes. */
export function isBlocked(failure: WriteFailure | undefined): failure is WriteFailure {
  return failure !== undefined && (failure.count >= QUICK_TRIES || !['Conflict', 'Unknown'].includes(failure.reason));
}
