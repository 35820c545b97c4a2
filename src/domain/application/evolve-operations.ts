import type { DocumentReader } from '../documents.js';
import type { Event } from '../events/index.js';
import { Request } from '../events/syncing.js';
import { takeEndForRollback } from '../guard-rails/state.js';
import { evolveOperation } from '../operation/evolve.js';
import { isTaskEvent } from '../operation/evolve-task.js';
import { type OperationState, startOperation } from '../operation/state.js';
import { resourceKey } from '../resource.js';
import { forgetVanished, takeTaskEvent } from './evolve-resources.js';
import { afterHeal } from './heals.js';
import type { ApplicationState, EndedOperation, HistoryEntry } from './state.js';

type End = Event<'OperationSucceeded' | 'OperationFailed'>;

/** Passes an event on to the running operation, and takes from it what outlasts that operation. */
export function evolveOperations(state: ApplicationState, event: Event, documents: DocumentReader): void {
  if (event.type === 'SyncRequested' && event.operation) {
    const { basedOn, ...request } = event.data;
    const { operation: id, actor, version, time } = event;
    state.queue.push({ id, actor, uid: state.observed?.uid ?? null, request, asked: { version, time } });
    state.lastClaim = request.claim ?? state.lastClaim;
  }
  if (event.type === 'OperationStarted') {
    state.queue = state.queue.filter(({ id }) => id !== event.operation);
    state.operation = startOperation(event);
    return;
  }
  const { operation } = state;
  if (!operation) return;

  const counts = event.operation === operation.id && isOfThisIncarnation(state, operation);
  if (counts && isTaskEvent(event)) {
    takeTaskEvent(state, operation, event);
    if (!('basedOn' in event.data)) state.unreachable = null;
  }
  evolveOperation(operation, event, documents);
  if (event.type !== 'OperationSucceeded' && event.type !== 'OperationFailed') return;
  state.operation = null;
  if (counts) takeEnd(state, operation, event);
}

export function isOfThisIncarnation(state: ApplicationState, operation: OperationState): boolean {
  return operation.started.uid === state.observed?.uid;
}

export function sourcesHolderOf({ started }: OperationState): EndedOperation['sources'] {
  return started.sources ?? (started.overrides.includes('source') ? started.request : started.application);
}

function takeEnd(state: ApplicationState, operation: OperationState, end: End): void {
  const { id, actor, started, startedAt } = operation;
  const { message, attempts, revisions, results, target } = end.data;
  const failure = end.type === 'OperationFailed' ? end.data : null;
  const ended: EndedOperation = {
    id,
    actor,
    request: Request.parse(started),
    sources: sourcesHolderOf(operation),
    phase: failure?.phase ?? 'Succeeded',
    message,
    output: failure?.output,
    startedAt,
    finishedAt: end.time,
    attempts,
    revisions,
    results,
  };
  state.lastOperation = ended;
  if (!started.dryRun) state.lastRealOperation = { id, finishedAt: end.time };
  if (started.trigger === 'deletion') state.deleteHooksDone = operation.deleteHooksDone;
  // A commit that reverts has the rule's manifests, and is still to be synced: with retries, and with its prunes.
  if (id === state.rollback.hold?.operation) state.tried = null;
  else if (target)
    state.tried = { desired: target.desired, failure: failure ? { rules: target.rules, message } : undefined };
  // One that gave way may have applied a part, so the target before it is no longer the one in place.
  else if (started.trigger === 'automated') state.tried = null;
  state.heals = started.trigger === 'self-heal' ? afterHeal(state.heals, healedKeys(operation), end.time) : {};
  forgetVanished(state);
  takeEndForRollback(state, operation, end, ended.sources);
  if (end.type === 'OperationSucceeded' && !started.dryRun) takeSuccess(state, operation, ended);
}

function healedKeys({ attempt }: OperationState): string[] {
  return attempt.tasks.flatMap(({ type, resource }) => (type === 'Namespace' ? [] : resourceKey(resource)));
}

function takeSuccess(
  state: ApplicationState,
  { started, context, attempt }: OperationState,
  { id, actor, revisions, sources, startedAt, finishedAt }: EndedOperation,
): void {
  if (started.trigger === 'deletion') {
    state.cleanedUp = true;
    return;
  }
  const { plan, planDigest } = attempt;
  const origin = plan?.namespaceMetadata && planDigest ? { plan: planDigest, redacted: plan.redacted } : {};
  state.namespace = { metadata: plan?.namespaceMetadata ?? null, contested: contestedNames(context), ...origin };
  if (started.selective || started.trigger === 'self-heal') return;
  const isAutomated = started.trigger === 'automated';
  if (!isAutomated) state.secretsLost = false;
  const initiatedBy = isAutomated ? { automated: true as const } : { username: actor };
  addToHistory(state, {
    id: state.nextHistoryId,
    operation: id,
    revisions,
    sources,
    startedAt,
    finishedAt,
    initiatedBy,
  });
}

export function contestedNames({ contestedKeys }: OperationState['context']): string[] {
  return contestedKeys.map(({ field, key }) => `${field}.${key}`);
}

export function addToHistory(state: ApplicationState, entry: HistoryEntry): void {
  state.history.push(entry);
  state.history.splice(0, state.history.length - (state.observed?.historyLimit ?? 0));
  state.nextHistoryId = Math.max(state.nextHistoryId, entry.id + 1);
}
