import type { Plan } from './plan.js';
import type { SetSetup, Step } from './spec.js';
import { type Member, named, type SetState } from './state.js';

export interface Rollout {
  /** The first step that is not complete, from 1; null when all are. */
  step: number | null;
  /** The Applications whose turn it is to be synced. */
  next: [name: string, member: Member][];
}

export function rolloutOf(state: SetState, { steps, mayUpdate }: SetSetup, plan: Plan): Rollout {
  const unsettled = new Set(
    (mayUpdate ? [...plan.uncompared, ...plan.differing] : []).map(({ application }) => application.name),
  );
  const settled = (name: string): Member | undefined => {
    const member = named(state.members, name);
    return member?.live.owned && !member.live.deleting && member.progress && !unsettled.has(name) ? member : undefined;
  };

  // Applications notice a commit one by one. One that has noticed must not pass an earlier step that has yet to.
  const reached = new Map<string, Set<string>>();
  const isLevel = ({ progress }: Member): boolean =>
    progress?.revisions.every(({ source, revision }) =>
      [...(reached.get(source) ?? [])].every((one) => one === revision),
    ) ?? false;

  for (const [index, step] of steps.entries()) {
    const names = plan.generated.filter((application) => application.step === index + 1).map(({ name }) => name);
    const members = names.flatMap((name): Rollout['next'] => {
      const member = settled(name);
      return member ? [[name, member]] : [];
    });
    if (members.length < names.length || members.some(([, { rollout }]) => rollout?.status !== 'Healthy')) {
      const underway = names.filter((name) => isUnderway(named(state.members, name))).length;
      const waiting = members.filter(([, member]) => isWaiting(member) && isLevel(member));
      return { step: index + 1, next: waiting.slice(0, Math.max(mostAtOnce(step, names.length) - underway, 0)) };
    }
    for (const { source, revision } of members.flatMap(([, { progress }]) => progress?.revisions ?? [])) {
      reached.set(source, (reached.get(source) ?? new Set<string>()).add(revision));
    }
  }
  return { step: null, next: [] };
}

/** One whose source cannot be rendered is not synced, and so holds up its step. */
function isWaiting({ rollout, progress }: Member): boolean {
  return rollout?.status === 'Waiting' && progress?.sync === 'OutOfSync' && !progress.busy;
}

function isUnderway(member: Member | undefined): boolean {
  const status = member?.rollout?.status;
  return status === 'Pending' || status === 'Progressing' || (status === 'Waiting' && member?.progress?.busy === true);
}

/** A percentage is rounded down, but one above zero always lets one through. */
function mostAtOnce({ maxUpdate }: Step, size: number): number {
  if (maxUpdate === undefined) return size;
  const number = parseInt(String(maxUpdate));
  return String(maxUpdate).endsWith('%') && number > 0 ? Math.max(Math.floor((size * number) / 100), 1) : number;
}
