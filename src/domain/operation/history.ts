import { Render } from '../events/comparing.js';
import type { Event } from '../events/index.js';
import { type AttemptFailure, StopCause } from '../events/syncing.js';
import { resourceKey, ResourceRef } from '../resource.js';
import type { TaskState } from './task.js';

/** A retry without a limit would otherwise make the state grow for ever. */
const MOST_ATTEMPTS = 50;

export interface AttemptRecord {
  attempt: number;
  startedAt: string;
  finishedAt: string | null;
  phase: 'Running' | 'Succeeded' | 'Failed' | 'Error';
  message: string;
  cause?: StopCause;
  failures: AttemptFailure['failures'];
  retryAt: string | null;
}

export interface NetChange {
  resource: ResourceRef;
  action: 'created' | 'configured' | 'pruned';
  hook: boolean;
}

/** What outlasts each attempt. No decision depends on it: it is for the history, `explain` and the page. */
export interface OperationHistory {
  /** The latest, oldest first. */
  attempts: AttemptRecord[];
  /** By resource key, over all attempts. */
  changes: Map<string, NetChange>;
  failedOn: Map<string, ResourceRef>;
  /** The last one, also while a retry is about to render again. */
  render: Render | null;
}

export function newHistory(startedAt: string, render: Render | null): OperationHistory {
  return { attempts: [openAttempt(1, startedAt)], changes: new Map(), failedOn: new Map(), render };
}

function openAttempt(attempt: number, startedAt: string): AttemptRecord {
  return { attempt, startedAt, finishedAt: null, phase: 'Running', message: '', failures: [], retryAt: null };
}

export function noteAttempt({ attempts, failedOn }: OperationHistory, event: Event): void {
  const current = attempts.pop();
  if (current) attempts.push(afterEvent(current, event));
  if (event.type === 'AttemptStarted' && attempts.push(openAttempt(event.data.attempt, event.time)) > MOST_ATTEMPTS)
    attempts.shift();
  if (event.type === 'AttemptFailed')
    for (const { resource } of event.data.failures) failedOn.set(resourceKey(resource), resource);
}

function afterEvent(attempt: AttemptRecord, event: Event): AttemptRecord {
  if (event.type === 'RetryScheduled') return { ...attempt, retryAt: event.data.at };
  if (event.type === 'OperationSucceeded')
    return { ...attempt, phase: 'Succeeded', message: event.data.message, finishedAt: event.time };
  if (event.type !== 'AttemptFailed' && (event.type !== 'OperationFailed' || attempt.finishedAt !== null))
    return attempt;
  const { phase, message, cause, failures } = event.data;
  return { ...attempt, phase, message, cause, failures, finishedAt: event.time };
}

/** Keeps the net effect on each resource. Call it before the task evolves. */
export function noteWrite({ changes }: OperationHistory, task: TaskState, event: Event): void {
  const action = actionOf(task, event);
  const { resource } = task;
  const before = changes.get(resourceKey(resource))?.action;
  if (!action || (before === 'created' && action === 'configured')) return;
  const net = before === 'pruned' && action === 'created' ? 'configured' : action;
  changes.set(resourceKey(resource), { resource, action: net, hook: task.type === 'Hook' });
}

function actionOf({ stage }: TaskState, { type, data }: Event): NetChange['action'] | null {
  // The delete that makes way for a replacement counts, since the create that should follow may fail.
  if (type === 'PruneSucceeded') return !data.purpose || data.purpose === 'Replace' ? 'pruned' : null;
  if (type !== 'ApplySucceeded' && type !== 'NamespaceCreated' && type !== 'NamespaceUpdated') return null;
  if (data.purpose) return null;
  if (type === 'ApplySucceeded' ? data.created : type === 'NamespaceCreated') return 'created';
  return stage.name === 'ready' && stage.changes ? 'configured' : null;
}
