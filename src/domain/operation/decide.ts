import { basedOnVersion, type Decision, decision, hasWork } from '../decision.js';
import type { Digest, Documents } from '../documents.js';
import type { AttemptFailure } from '../events/syncing.js';
import type { Problems } from '../setup.js';
import { listSome } from '../../lib/text.js';
import { earliest, later } from '../../lib/time.js';
import { advance, failAttempt, runSyncFailHooks } from './attempt.js';
import { type NextStep, type OperationEffect, perform, record } from './effects.js';
import { failForGood } from './ending.js';
import { type OperationInputs, readInputs, retryOf } from './inputs.js';
import { retryDelayMs } from './retry.js';
import { unknownRules } from './rules.js';
import type { OperationState } from './state.js';
import { collectEvidence, failedWaits, cleanUp } from './cleanup.js';
import { runningHooks, underway } from './wave.js';

const UNREACHABLE_RECHECK_MS = 2_000;

interface Situation {
  operation: OperationState;
  inputs: OperationInputs | Problems;
  documents: Documents;
  now: string;
  /** The attempt has to stop, or its time is up. It starts nothing new, and waits for nothing. */
  isOver: boolean;
}

/** The blobs that `decideOperation` reads. */
export function operationDocuments({ started, context, latestProject, render, attempt }: OperationState): Digest[] {
  const head = attempt.targetCheck?.data;
  const { request, sources, application, inventory } = started;
  const digests = [
    request,
    sources,
    application,
    inventory,
    context.settings,
    context.project,
    latestProject,
    render?.manifests,
    started.agreed,
    head?.application,
    head?.context.settings,
    head?.context.project,
    head?.manifests,
  ];
  return digests.filter((digest) => typeof digest === 'string');
}

/** Drives one sync from its plan to its end. The same state and time always give the same decision. */
export function decideOperation(
  operation: OperationState,
  documents: Documents,
  now: string,
): Decision<OperationEffect> {
  if (operation.ended) return decision();
  const unknown = unknownRules(operation);
  if (unknown) throw new Error(unknown);
  const { timeoutMs } = operation.started;
  const deadline = timeoutMs > 0 ? later(operation.attempt.startedAt, timeoutMs) : null;
  const isOver = operation.stop !== null || givesWayAtOnce(operation) || (deadline !== null && now >= deadline);
  const situation = { operation, inputs: readInputs(operation, documents), documents, now, isOver };

  const move = whileUnreachable(situation, nextMove(situation));
  return {
    ...move,
    events: move.events.map((event) => basedOnVersion(operation.version, event)),
    wakeAt: earliest(move.wakeAt, isOver || operation.attempt.retry ? null : deadline),
  };
}

/** A superseded sync otherwise goes on until it would wait. A deletion that was called off must not, and one with no cluster cannot. */
function givesWayAtOnce(operation: OperationState): boolean {
  const { superseded, started, unreachable } = operation;
  return (
    superseded !== null &&
    (started.trigger === 'deletion' || unreachable !== null) &&
    runningHooks(operation).length === 0
  );
}

/** A cluster that does not answer costs no retry: the same requests are made again, quietly, until the attempt times out. */
function whileUnreachable({ operation, now, isOver }: Situation, move: NextStep): NextStep {
  if (!operation.unreachable || isOver || move.events.length > 0 || move.effects.length === 0) return move;
  return decision({ rechecks: move.effects, wakeAt: later(now, UNREACHABLE_RECHECK_MS) });
}

function nextMove(situation: Situation): NextStep {
  const { operation, inputs, isOver } = situation;
  const { tasks, failure, retry } = operation.attempt;

  // A worker decides only when its own requests are answered, so an open intent is one whose answer was lost.
  const open = tasks.filter(({ intent }) => intent);
  if (open.length > 0) return perform(open.map(({ index }) => ({ type: 'Recover', task: index, orGiveUp: isOver })));

  if (failure) return retry ? awaitRetry(situation, failure, retry.at) : windUp(situation, failure);
  if (isOver) return stopAttempt(situation);
  if ('problems' in inputs) return failAttempt(operation, { phase: 'Error', message: listSome(inputs.problems) });

  const move = advance({ ...situation, inputs });
  const wouldWait = !hasWork(move) || move.events[0]?.type === 'OperationWaiting';
  if (operation.superseded && wouldWait && runningHooks(operation).length === 0) {
    return failAttempt(operation, { phase: 'Failed', message: operation.superseded, cause: 'Superseded' });
  }
  return move;
}

function stopAttempt({ operation, inputs }: Situation): NextStep {
  const { stop, started, attempt, unreachable, superseded } = operation;
  if (stop) return failAttempt(operation, { phase: 'Failed', message: stop.message, cause: stop.cause });

  if (superseded && givesWayAtOnce(operation))
    return failAttempt(operation, { phase: 'Failed', message: superseded, cause: 'Superseded' });

  const awaited = attempt.waiting && 'setup' in inputs ? underway(operation, inputs) : [];
  const activity = unreachable ?? attempt.waiting?.message;
  const message = `Operation terminated: the attempt timed out after ${started.timeoutMs / 1000}s${activity ? ` (${activity})` : ''}`;
  return collectEvidence(awaited) ?? failAttempt(operation, { phase: 'Failed', message, cause: 'TimedOut' });
}

function windUp(situation: Situation, failure: AttemptFailure & { runsSyncFail: boolean }): NextStep {
  const { operation, inputs, documents, now, isOver } = situation;
  const runsHooks = failure.runsSyncFail && !isOver && 'setup' in inputs;
  const canTidy = !(isOver && operation.unreachable);
  const move =
    (runsHooks ? runSyncFailHooks({ ...situation, inputs }) : null) ??
    (canTidy ? (collectEvidence(failedWaits(operation)) ?? cleanUp(operation, 'HookFailed')) : null);
  if (move) return move;

  const { number } = operation.attempt;
  const delayMs = retryDelayMs(retryOf(operation, documents), number);
  // A retry would only run into the same limit of the agreement.
  const isBeyondAgreement =
    operation.started.agreed && failure.failures.some(({ reason }) => reason === 'NotPermitted');
  if (delayMs === null || failure.cause === 'Superseded' || isBeyondAgreement) return failForGood(situation, failure);
  const at = later(now, delayMs);
  const message = `${failure.message}. Retrying attempt #${number} at ${at}.`;
  return giveWay(situation, failure) ?? record({ type: 'RetryScheduled', data: { attempt: number + 1, at, message } });
}

function awaitRetry(situation: Situation, failure: AttemptFailure, at: string): NextStep {
  const { operation, documents, now } = situation;
  const ending = giveWay(situation, failure);
  if (ending) return ending;
  if (now < at) return decision({ wakeAt: at });
  const rendersAgain = retryOf(operation, documents).refresh ?? false;
  return record({ type: 'AttemptStarted', data: { attempt: operation.attempt.number + 1, rendersAgain } });
}

/** Ends an operation that has retries left, but is no longer wanted. The failure that led to the retry stays in its message. */
function giveWay(situation: Situation, failure: AttemptFailure): NextStep | null {
  const { stop, superseded } = situation.operation;
  const end = stop ?? (superseded ? { cause: 'Superseded' as const, message: superseded } : null);
  if (!end) return null;
  const message = failure.cause === end.cause ? failure.message : `${end.message}, after: ${failure.message}`;
  return failForGood(situation, { ...failure, phase: 'Failed', cause: end.cause, message });
}
