import { revisionBeyond } from '../agreement.js';
import type { AttemptFailure } from '../events/syncing.js';
import { resourceViolation } from '../policy/project.js';
import { signatureVerdict } from '../policy/signatures.js';
import { syncWindowVerdict } from '../policy/sync-windows.js';
import { formatRef, selects } from '../resource.js';
import { windowSubjectOf } from '../setup.js';
import { targetOf } from '../target.js';
import { clip, listSome } from '../../lib/text.js';
import { deferrals, nextDryRuns } from './dry-runs.js';
import { type NextStep, perform, record, waitWith } from './effects.js';
import { succeed } from './ending.js';
import type { StepContext } from './inputs.js';
import { type Plan, planDeletion, planSync, type PlanSource } from './plan.js';
import { failureOf } from './results.js';
import { pruneLimitOf } from './prune-limit.js';
import { follows } from './rules.js';
import { withSettledTasks } from './settle.js';
import { followsTheStart, type OperationState } from './state.js';
import { isBlocking, isIn, taskFailure, type TaskState } from './task.js';
import { collectEvidence, failedWaits, releaseFinishedHooks, cleanUp } from './cleanup.js';
import { awaitPrunesBriefly, awaitWave, currentWave, nextWrites, runningHooks, verdictsOn } from './wave.js';

export function failAttempt(
  { attempt }: OperationState,
  failure: Omit<AttemptFailure, 'failures'> & Partial<AttemptFailure>,
  runsSyncFail = false,
): NextStep {
  return record({ type: 'AttemptFailed', data: { failures: [], ...failure, attempt: attempt.number, runsSyncFail } });
}

/** Takes an attempt that has neither failed nor been stopped one move further. */
export function advance(context: StepContext): NextStep {
  const { operation } = context;
  const { plan, renderFailure } = operation.attempt;
  if (renderFailure) return failAttempt(operation, { phase: 'Error', ...renderFailure });
  if (!operation.render) return awaitWindow(context) ?? perform([{ type: 'RenderForOperation' }]);
  if (!plan) return awaitWindow(context) ?? createPlan(context);
  return runPlan(context, plan);
}

function awaitWindow({ operation, inputs, documents, now }: StepContext): NextStep | null {
  const { trigger, dryRun } = operation.started;
  if (trigger === 'deletion' || dryRun) return null;
  const project = operation.latestProject ? documents.read(operation.latestProject) : inputs.setup.project;
  const verdict = syncWindowVerdict(project, windowSubjectOf(inputs.setup), {
    manual: trigger === 'manual' || trigger === 'rollback',
    now,
    startedAt: operation.attempt.plan || operation.attempt.number > 1 ? operation.startedAt : undefined,
  });
  return verdict.allowed ? null : waitWith(operation, { reason: 'SyncWindow' }, { wakeAt: verdict.recheckAt });
}

function createPlan({ operation, inputs, documents }: StepContext): NextStep {
  const { started, render, revisions, attempt } = operation;
  if (!render) throw new Error('there is no render to plan from');
  // A retry that has rendered another target must not carry it out: automated sync has yet to judge that one, as for allowEmpty.
  if (started.target && targetOf(inputs.setup, render, documents).desired !== started.target.desired) {
    const message = `Operation superseded by revision ${revisions.join(', ')}`;
    return failAttempt(operation, { phase: 'Failed', message, cause: 'Superseded' });
  }
  const changed = revisionBeyond(inputs.agreed, revisions);
  if (changed)
    return failAttempt(operation, { phase: 'Failed', message: `Operation refused: ${changed}`, cause: 'Superseded' });

  const source: PlanSource = {
    inputs,
    deletesFollowNeeds: follows(operation, 'deletesFollowNeeds'),
    pruneLimit: pruneLimitOf({ operation, inputs, documents }),
    index: documents.read(render.manifests),
    inventory: documents.read(started.inventory),
    revisions,
    startedAt: attempt.startedAt,
  };
  const whole = started.trigger === 'deletion' ? planDeletion(source, operation.deleteHooksDone) : planSync(source);
  if (whole.namespaceMetadata && follows(operation, 'metadataPlansAreUnshared')) whole.operation = operation.id;
  const isFresh = followsTheStart(attempt) && !attempt.changedBeforePlan;
  const plan = isFresh ? withSettledTasks(whole, source.inventory, inputs.setup.options) : whole;

  // A deletion takes nothing from the source but its hooks.
  const usesSource = started.trigger !== 'deletion' || plan.tasks.some(({ type }) => type === 'Hook');
  const rules = usesSource ? inputs.setup.project.signatures : undefined;
  const signed = signatureVerdict(
    rules,
    inputs.setup.sources,
    render.signatures,
    Boolean(inputs.sync.manifests?.length),
  );
  if ('refusal' in signed) return failAttempt(operation, { phase: 'Error', message: clip(signed.refusal) });

  const unmatched = (inputs.sync.resources ?? []).filter(
    (selector) => !plan.tasks.some(({ resource }) => selects(selector, resource)),
  );
  if (unmatched.length > 0 && started.trigger !== 'self-heal') {
    const names = unmatched.map(({ group = '', namespace = '', ...rest }) => formatRef({ group, namespace, ...rest }));
    return failAttempt(operation, {
      phase: 'Error',
      message: `the application has no resource ${listSome(names, ', ')}`,
    });
  }
  const forbidden = plan.tasks.flatMap(({ type, resource }) => {
    // The destination namespace needs the project's leave only if it turns out to need a write.
    const isRendered = type === 'Apply' || type === 'Hook';
    const message = isRendered && resourceViolation(inputs.setup.project, inputs.setup.cluster, resource);
    return message ? { resource, reason: 'NotPermitted' as const, message, permanent: true } : [];
  });
  if (forbidden.length > 0) {
    return failAttempt(operation, {
      phase: 'Failed',
      ...failureOf('one or more synchronization tasks are not valid', forbidden),
    });
  }
  const data = { attempt: attempt.number, plan: documents.write(plan), tasks: plan.tasks.length, revisions };
  return record({ type: 'PlanCreated', data: signed.signedBy.length > 0 ? { ...data, ...signed } : data });
}

function runPlan(context: StepContext, plan: Plan): NextStep {
  const { operation } = context;
  const { tasks, step, number } = operation.attempt;
  const hasFailure = tasks.some(taskFailure);

  // After a failed dry-run the others are still made, so that one attempt reports every invalid resource.
  const move = nextDryRuns(context, tasks) ?? (tasks.some(isBlocking) ? null : writeWave(context));
  if (move) return move;
  if (hasFailure) return settleHooks(context) ?? failOnTasks(operation, plan);
  if (operation.started.dryRun) return succeed(context);

  const next = plan.steps[step + 1];
  const isLast = !next || next.phase === 'SyncFail';
  const isAwaited =
    !isLast || operation.started.trigger === 'deletion' || currentWave(operation).some(({ type }) => type === 'Hook');
  const wait =
    releaseFinishedHooks(operation) ??
    (isAwaited ? awaitWave : awaitPrunesBriefly)(operation, context.inputs, context.now);
  if (wait) return wait;
  if (isLast) return cleanUp(operation, 'HookSucceeded') ?? succeed(context);
  return awaitWindow(context) ?? record({ type: 'WaveStarted', data: { attempt: number, ...next } });
}

function writeWave(context: StepContext): NextStep | null {
  const { operation } = context;
  const deferred = deferrals(operation, operation.attempt.tasks);
  const move = operation.started.dryRun ? null : nextWrites(context);
  if (deferred.length === 0) return move;
  return { ...(move ?? record()), events: [...deferred, ...(move?.events ?? [])] };
}

/** A failure never cuts short a hook that is running, and nothing is tidied up before its evidence is saved. */
function settleHooks({ operation, inputs, now }: StepContext): NextStep | null {
  const evidence = collectEvidence(failedWaits(operation));
  if (evidence) return evidence;
  const running = runningHooks(operation);
  const verdicts = verdictsOn(operation, running);
  if (verdicts.length > 0) return record(...verdicts);
  return running.length > 0 ? awaitWave(operation, inputs, now) : null;
}

function failOnTasks(operation: OperationState, plan: Plan): NextStep {
  const { tasks } = operation.attempt;
  const failed = tasks.filter(taskFailure);
  const inDryRun = failed.every((task) => isBlocking(task) && task.type !== 'Prune');
  const summary =
    failedWaits(operation).length > 0
      ? 'one or more synchronization tasks completed unsuccessfully, reason'
      : `one or more objects failed to apply${inDryRun ? ' (dry run)' : ''}, reason`;
  const failures = failed.flatMap(({ resource, stage }) =>
    stage.name === 'failed' ? { resource, ...stage.failure } : [],
  );
  // As in Argo CD, SyncFail hooks answer a sync that went wrong, not one that was refused before it began.
  const hasBegun = !inDryRun || tasks.some((task) => task.type !== 'Namespace' && hasChangedAnything(task));
  const runsSyncFail = hasBegun && !operation.started.dryRun && plan.steps.at(-1)?.phase === 'SyncFail';
  return failAttempt(operation, { phase: 'Failed', ...failureOf(summary, failures) }, runsSyncFail);
}

function hasChangedAnything(task: TaskState): boolean {
  return task.stage.name === 'written' ? task.stage.action !== 'unchanged' : isIn(task, 'finished');
}

/** Runs the SyncFail hooks of a failed attempt to their end, whatever that is. Null once they have got there. */
export function runSyncFailHooks(context: StepContext): NextStep | null {
  return nextDryRuns(context, currentWave(context.operation)) ?? nextWrites(context) ?? settleHooks(context);
}
