import { clip, listSome } from '../../lib/text.js';
import { ANNOTATIONS } from '../annotations.js';
import type { DocumentReader } from '../documents.js';
import type { HealthStatus } from '../events/values.js';
import { heldNames } from './deletion.js';
import { type Plan, planOf, setupOf } from './plan.js';
import { rolloutOf } from './rollout.js';
import type { SetSetup } from './spec.js';
import { isBlocked, isOutdated, named, type RolloutStatus, type SetState } from './state.js';

export interface SetCondition {
  type: string;
  status: 'True' | 'False';
  reason: string;
  message: string;
}

export interface ApplicationRollout {
  application: string;
  status: RolloutStatus;
  message: string;
  step: string;
  targetRevisions: string[];
  lastTransitionTime: string;
}

/** Argo CD's `status`, but for `resources`, which repeats what the Applications say of themselves. */
export interface SetStatus {
  conditions: SetCondition[];
  health: { status: HealthStatus; message: string };
  applicationStatus?: ApplicationRollout[];
}

export interface SetView {
  /** Null until the generators have been asked. */
  status: SetStatus | null;
  /** A worker has more to do, so the status is about to change. */
  reconciling: boolean;
  plan: Plan | null;
}

type Fault = Pick<SetCondition, 'reason' | 'message'>;

const WRITE_ERRORS = { create: 'CreateApplicationError', delete: 'DeleteApplicationError' };

const ROLLOUT_MESSAGES: Record<RolloutStatus, string> = {
  Waiting: 'It has changes, and waits for its turn',
  Pending: 'A sync has been asked for',
  Progressing: 'It is not both synced and healthy yet',
  Healthy: 'It is synced and healthy',
};

export function viewOfSet(state: SetState, documents: DocumentReader): SetView {
  const read = setupOf(state, documents);
  if (!read) return { status: null, reconciling: true, plan: null };
  const { setup, document } = read;
  if ('problems' in setup) {
    const fault = { reason: 'ApplicationValidationError', message: listSome(setup.problems) };
    return { status: statusOf(conditionsOf(fault, false)), reconciling: false, plan: null };
  }

  const plan = planOf(state, setup, documents);
  const isLive = !document.metadata.deletionTimestamp;
  const reconciling =
    Object.keys(state.intents).length > 0 ||
    (isLive && (isOutdated(state) || (!state.failure && plan !== null && hasWork(state, setup, plan))));
  if (!state.failure && !plan) return { status: null, reconciling, plan };

  const held = setup.mayDelete ? heldNames(state) : [];
  const fault = state.failure ?? (plan && faultOf(state, plan)) ?? (held.length > 0 ? waiting(held, listSome) : null);
  const conditions = conditionsOf(fault, !state.failure);
  if (held.length > 0)
    conditions.push({ type: 'DeletionHeld', status: 'True', ...waiting(held, (all) => all.join(', ')) });
  if (!plan || setup.steps.length === 0) return { status: statusOf(conditions), reconciling, plan };

  conditions.push(rolloutCondition(rolloutOf(state, setup, plan).step));
  return { status: { ...statusOf(conditions), applicationStatus: rolloutsOf(state, plan) }, reconciling, plan };
}

function hasWork(state: SetState, setup: SetSetup, plan: Plan): boolean {
  if (setup.mayUpdate && plan.uncompared.length > 0) return true;
  if (state.observed?.control !== 'driven' || setup.settings.dryRun) return false;
  const mayDelete = setup.mayDelete && !plan.isInDoubt;
  return [
    ...[...plan.missing, ...(setup.mayUpdate ? plan.differing : [])].map(({ application }) => application.name),
    ...plan.dropped.filter(([, { held }]) => mayDelete && (!held || held.approval)).map(([name]) => name),
  ].some((name) => !isBlocked(named(state.writeFailures, name)));
}

function faultOf(state: SetState, { problems, isInDoubt, dropped }: Plan): Fault | null {
  if (problems.length > 0) {
    const kept = isInDoubt && dropped.length > 0 ? '. Nothing is deleted until that is mended' : '';
    const messages = [...new Set(problems.map(({ message }) => message))];
    return { reason: 'ApplicationValidationError', message: listSome(messages) + kept };
  }
  const failures = Object.entries(state.writeFailures)
    .filter(([, failure]) => isBlocked(failure))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  const [, first] = failures[0] ?? [];
  if (!first) return null;
  return {
    reason: named(WRITE_ERRORS, first.action) ?? 'UpdateApplicationError',
    message: listSome(
      failures.map(([name, { action, message }]) => clip(`Could not ${action} ${name}: ${message}`, 500)),
    ),
  };
}

function waiting(names: string[], list: (names: string[], separator: string) => string): Fault {
  return {
    reason: 'DeletionNeedsApproval',
    message:
      `The set no longer generates ${names.length} of its Applications: ${list(names, ', ')}. ` +
      `To delete them, set its annotation ${ANNOTATIONS.deletionApproved} to the present time`,
  };
}

function conditionsOf(fault: Fault | null, hasParameters: boolean): SetCondition[] {
  const fine = { reason: 'ApplicationSetUpToDate', message: 'All applications have been generated successfully' };
  const failed = fault && { reason: 'ErrorOccurred', message: fault.message };
  const generated = {
    reason: 'ParametersGenerated',
    message: 'Successfully generated parameters for all Applications',
  };
  const { reason, message } = fault ?? fine;
  return [
    { type: 'ErrorOccurred', status: fault ? 'True' : 'False', reason, message },
    {
      type: 'ParametersGenerated',
      status: hasParameters ? 'True' : 'False',
      ...((!hasParameters && failed) || generated),
    },
    { type: 'ResourcesUpToDate', status: fault ? 'False' : 'True', ...(failed ?? fine) },
  ];
}

function rolloutCondition(step: number | null): SetCondition {
  const type = 'RolloutProgressing';
  return step === null
    ? {
        type,
        status: 'False',
        reason: 'ApplicationSetRolloutComplete',
        message: 'ApplicationSet Rollout has completed',
      }
    : {
        type,
        status: 'True',
        reason: 'ApplicationSetModified',
        message: `ApplicationSet is performing rollout of step ${step}`,
      };
}

function statusOf(conditions: SetCondition[]): SetStatus {
  const healths = {
    ErrorOccurred: 'Degraded',
    RolloutProgressing: 'Progressing',
    ResourcesUpToDate: 'Healthy',
  } as const;
  const [health = { status: 'Unknown' as const, message: '' }] = Object.entries(healths).flatMap(([type, status]) =>
    conditions.filter((one) => one.type === type && one.status === 'True').map(({ message }) => ({ status, message })),
  );
  return { conditions, health };
}

function rolloutsOf(state: SetState, { generated }: Plan): ApplicationRollout[] {
  return generated.flatMap(({ name, step }) => {
    const { rollout, progress } = named(state.members, name) ?? {};
    if (!rollout) return [];
    return {
      application: name,
      status: rollout.status,
      message:
        step === 0 && rollout.status === 'Waiting'
          ? 'No step selects it: sync it by hand'
          : ROLLOUT_MESSAGES[rollout.status],
      step: String(step || -1),
      targetRevisions: progress?.revisions.map(({ revision }) => revision) ?? [],
      lastTransitionTime: `${rollout.since.slice(0, 19)}Z`,
    };
  });
}
