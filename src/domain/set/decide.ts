import { earliest, later } from '../../lib/time.js';
import type { Decider } from '../decider.js';
import { basedOnVersion, type Decided, type Decision, decision } from '../decision.js';
import type { DocumentReader } from '../documents.js';
import { idOfStream, SET_STREAMS } from '../streams.js';
import { decideHolds, finalization, writesToDropped } from './deletion.js';
import { evolveSet } from './evolve.js';
import { type Plan, planOf, setDocuments, setupOf, type Wanted } from './plan.js';
import { rolloutOf } from './rollout.js';
import { requeueSeconds, type SetSetup } from './spec.js';
import {
  initialSetState,
  isBlocked,
  isOutdated,
  named,
  SET_RULES,
  SET_SNAPSHOT_FORMAT,
  type SetState,
} from './state.js';
import { BATCH, intentOf, type Write, writeTo } from './writes.js';

export type SetEffect =
  | { type: 'Generate' }
  | { type: 'Compare'; applications: Wanted[] }
  /** Sends the writes of the open intents. */
  | { type: 'Write' }
  /** Closes the open intents, whose answers were lost, by reading the Applications. */
  | { type: 'Recover' }
  | { type: 'DryRun'; writes: Write[] };

const RETRY_MS = { least: 2_000, most: 180_000 };

/** What a set does next. It only ever deletes from the answer of generators that were asked after its last change. */
export function decideSet(state: SetState, documents: DocumentReader, now: string): Decision<SetEffect> {
  if (Object.keys(state.intents).length > 0) return decision({ effects: [{ type: 'Recover' }] });
  const control = state.observed?.control;
  const read = (control === 'driven' || control === 'observed') && setupOf(state, documents);
  if (!read || 'problems' in read.setup) return decision();
  const { document, setup } = read;
  const isDriven = control === 'driven' && !setup.settings.dryRun;
  if (document.metadata.deletionTimestamp) {
    return isDriven ? decideWrites(state, finalization(state, document, setup).writes, null, now) : decision();
  }

  if (isOutdated(state)) return decision({ effects: [{ type: 'Generate' }] });
  const plan = state.failure ? null : planOf(state, setup, documents);
  const wakeAt = nextGeneration(state, setup, now);
  const rechecks: SetEffect[] = wakeAt ? [{ type: 'Generate' }] : [];
  if (!plan) return decision({ rechecks, wakeAt });

  const holds = isDriven ? decideHolds(state, setup, plan) : [];
  if (holds.length > 0) return decision({ events: stamped(state, holds) });
  const writes = isDriven ? writesOf(state, setup, plan) : [];
  const next = decideWrites(state, writes, state.generation?.version ?? null, now);
  if (next.events.length > 0) return next;
  if (setup.mayUpdate && plan.uncompared.length > 0) {
    return decision({ effects: [{ type: 'Compare', applications: plan.uncompared.slice(0, BATCH) }] });
  }
  return decision({ rechecks: [...rechecks, ...next.rechecks], wakeAt: earliest(wakeAt, next.wakeAt) });
}

function writesOf(state: SetState, setup: SetSetup, plan: Plan): Write[] {
  const apply = ({ application: { name, manifest }, basis, member }: Wanted): Write =>
    member
      ? { manifest, basis, fields: member.comparison?.differences, ...writeTo(name, member, 'update') }
      : { name, manifest, basis, action: 'create', precondition: null };
  const pruning = new Set(plan.generated.filter(({ prunes }) => prunes).map(({ name }) => name));
  return [
    ...plan.missing.map(apply),
    ...(setup.mayUpdate ? plan.differing.map(apply) : []),
    ...writesToDropped(setup, plan),
    ...rolloutOf(state, setup, plan).next.map(([name, member]) => ({
      prune: pruning.has(name),
      ...writeTo(name, member, 'sync'),
    })),
  ];
}

/** A write that has failed is tried as a dry-run until that passes, so a failure that lasts appends nothing. */
function decideWrites(state: SetState, writes: Write[], generation: number | null, now: string): Decision<SetEffect> {
  const failureOf = ({ name }: Write): SetState['writeFailures'][string] | undefined =>
    named(state.writeFailures, name);
  const ready = writes.filter((write) => !isBlocked(failureOf(write))).slice(0, BATCH);
  if (ready.length > 0) {
    const intents = ready.map((write) => intentOf(state, write, generation));
    return decision({ events: stamped(state, intents), effects: [{ type: 'Write' }] });
  }
  const since = earliest(...writes.map((write) => failureOf(write)?.time));
  return since ? decision({ rechecks: [{ type: 'DryRun', writes }], wakeAt: nextTry(since, now) }) : decision();
}

/** On a grid, so that a stream which is woken all the time for other reasons still gets its turn. */
function nextGeneration({ generation, failure }: SetState, setup: SetSetup, now: string): string | null {
  const intervalMs = (requeueSeconds(setup) ?? 0) * 1000;
  const since = (failure ?? generation)?.time ?? now;
  const turns = Math.floor(Math.max(Date.parse(now) - Date.parse(since), 0) / intervalMs) + 1;
  return earliest(intervalMs > 0 ? later(since, turns * intervalMs) : null, failure && nextTry(failure.time, now));
}

/** Waits as long again as the failure has lasted. */
function nextTry(since: string, now: string): string {
  return later(now, Math.min(Math.max(Date.parse(now) - Date.parse(since), RETRY_MS.least), RETRY_MS.most));
}

function stamped({ version }: SetState, decided: Decided[]): Decision<SetEffect>['events'] {
  return decided.map((event) => basedOnVersion(version, event));
}

export const setDecider: Decider<SetState, SetEffect> = {
  snapshotFormat: SET_SNAPSHOT_FORMAT,
  initialState: (stream) => initialSetState(idOfStream(SET_STREAMS, stream)),
  foldedDocuments: () => [],
  evolve: evolveSet,
  documents: setDocuments,
  decide: decideSet,
  unknownRules: ({ observed }) =>
    observed && observed.rules > SET_RULES
      ? `The set follows version ${observed.rules} of the rules, which this synclog does not know`
      : null,
};
