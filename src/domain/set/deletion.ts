import { canonicalJson } from '../../lib/json.js';
import { FINALIZERS } from '../annotations.js';
import type { Decided } from '../decision.js';
import type { ApplicationDocument } from '../spec/application.js';
import { needsApproval, type Plan } from './plan.js';
import type { SetSetup } from './spec.js';
import { type Member, ownedMembers, type SetState } from './state.js';
import { inBatches, type Write, writeTo } from './writes.js';

/**
 * Judged before anything is created, or the new Applications of a renamed folder would make the old ones look like
 * only half. Those that come back when the rename is reverted do not count either, since the new ones may have taken
 * over their resources. A deletion that waits goes on waiting however the numbers change. After a gap in the log
 * nobody knows which were waiting, so all do.
 */
export function decideHolds(state: SetState, { mayDelete, deletionThreshold }: SetSetup, plan: Plan): Decided[] {
  const alive = ownedMembers(state).filter(([, { live }]) => !live.deleting);
  const dropped = new Set(plan.dropped.map(([name]) => name));
  const isOff = deletionThreshold.percent === 100 && !state.gap;
  const withdrawn = alive.filter(([name, { held }]) => held && (isOff || !dropped.has(name))).map(([name]) => name);
  const withdrawals = inBatches(withdrawn).map((applications): Decided => ({
    type: 'DeletionWithdrawn',
    data: { applications },
  }));

  const isUnapproved = ([, { held }]: [string, Member]): boolean => held?.approval === undefined;
  const of = alive.filter(isUnapproved).filter(([name, { held }]) => !held || dropped.has(name)).length;
  const waits =
    state.gap !== undefined || needsApproval(plan.dropped.filter(isUnapproved).length, of, deletionThreshold);
  if (!mayDelete || !waits) return withdrawals;
  const added = plan.dropped.filter(([, { held }]) => !held).map(([name, { live }]) => ({ name, uid: live.uid }));
  const holds = inBatches(added).map((applications): Decided => ({ type: 'DeletionHeld', data: { applications, of } }));
  return [...withdrawals, ...holds];
}

function heldMembers(state: SetState): [name: string, member: Member][] {
  return ownedMembers(state).filter(([, { held, live }]) => held && held.approval === undefined && !live.deleting);
}

export function heldNames(state: SetState): string[] {
  return heldMembers(state).map(([name]) => name);
}

/** What an approval would delete. */
export function heldApplications(
  state: SetState,
  setup: SetSetup,
): { name: string; uid: string; withResources: boolean }[] {
  return (setup.mayDelete ? heldMembers(state) : []).map(([name, member]) => ({
    name,
    uid: member.live.uid,
    withResources: member.live.cascades === true && !mustPreserve(member, setup),
  }));
}

/** One that stays for now still goes with the set, so `preserveResourcesOnDeletion` has to reach it too. */
export function writesToDropped(setup: SetSetup, plan: Plan): Write[] {
  return plan.dropped.flatMap(([name, member]): Write[] => {
    const { held } = member;
    if (setup.mayDelete && !plan.isInDoubt && (!held || held.approval !== undefined))
      return [{ approval: held?.approval, ...deleteOf(name, member, setup) }];
    return setup.mayUpdate && mustPreserve(member, setup) ? [writeTo(name, member, 'preserve')] : [];
  });
}

function deleteOf(name: string, member: Member, setup: SetSetup): Write {
  return writeTo(name, member, mustPreserve(member, setup) ? 'preserve' : 'delete');
}

/** `preserveResourcesOnDeletion` may have come with the very change that drops an Application, which then still has its finalizer. */
function mustPreserve({ live }: Member, { spec }: SetSetup): boolean {
  const preserves = live.cascades === true && spec.syncPolicy?.preserveResourcesOnDeletion === true;
  return preserves && !canonicalJson(spec).includes(FINALIZERS.resources);
}

/**
 * What stands between a deleted set and the lifting of its finalizer. Without that finalizer, and once it is lifted,
 * Kubernetes itself deletes the Applications that the set owns.
 */
export function finalization(
  state: SetState,
  { metadata: { finalizers = [] } }: ApplicationDocument,
  setup: SetSetup,
): { writes: Write[]; isDone: boolean } {
  const members = ownedMembers(state);
  if (members.length === 0 || (setup.mayDelete && !setup.deletesInReverse)) return { writes: [], isDone: true };
  // With `--cascade=orphan`, Kubernetes is about to take the owner references away.
  if (finalizers.includes('orphan')) return { writes: [], isDone: false };

  const alive = members.filter(([, { live }]) => !live.deleting);
  // Any finalizer gives the time for this.
  if (!setup.mayDelete) {
    return { writes: alive.map(([name, member]) => writeTo(name, member, 'orphan')), isDone: alive.length === 0 };
  }
  if (!finalizers.includes(FINALIZERS.resources)) return { writes: [], isDone: false };
  // Those of no step go first. One whose step is not known yet holds up all.
  const order = ({ progress }: Member): number => (progress ? progress.step || setup.steps.length + 1 : NaN);
  const last = Math.max(...members.map(([, member]) => order(member)));
  const writes = alive.filter(([, member]) => order(member) === last).map((entry) => deleteOf(...entry, setup));
  return { writes, isDone: false };
}
