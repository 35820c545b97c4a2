// A status is written only from events that are committed, and its times are theirs. So the cluster, which a restore
// of the database does not take back, can tell of events that the log has lost. That costs no write of its own.
import { listAt, textAt, valueAt } from '../../lib/json.js';
import { isStorableTime } from '../../lib/time.js';
import type { ApplicationState } from '../application/state.js';
import type { EventType } from '../events/index.js';
import type { KubeObject } from '../resource.js';

const MANAGER_PREFIX = 'synclog/';
const HOLDS = ['Paused', 'RolledBack'] as const;

/** The field manager under which an installation writes statuses. */
export function statusManagerOf(controlNamespace: string): string {
  return MANAGER_PREFIX + controlNamespace;
}

/** The synclog, ours or another, that last changed this part of the status. */
export function synclogThatWrote({ metadata }: KubeObject, ...path: string[]): string | undefined {
  const keys = ['status', ...path].map((key) => `f:${key}`);
  return metadata.managedFields?.find(
    ({ manager, fieldsV1 }) => manager?.startsWith(MANAGER_PREFIX) && valueAt(fieldsV1, ...keys) !== undefined,
  )?.manager;
}

export const TRACE_EVENTS = {
  reconciled: ['RevisionObserved', 'RevisionFailed'],
  started: ['OperationStarted'],
  ended: ['OperationSucceeded', 'OperationFailed'],
  held: ['ConditionSet'],
} satisfies Record<string, EventType[]>;

/** A time in a status, to the second. The stream has an event of this kind in that second, unless it is lost. */
export interface Trace {
  kind: keyof typeof TRACE_EVENTS;
  time: string;
}

/** The conditions that say why nothing is synced automatically. */
export function holdsShown(
  application: KubeObject,
): { type: (typeof HOLDS)[number]; message: string; time?: string }[] {
  return listAt(application, 'status', 'conditions').flatMap((condition) => {
    const type = HOLDS.find((hold) => hold === textAt(condition, 'type'));
    return type
      ? { type, message: textAt(condition, 'message') ?? '', time: textAt(condition, 'lastTransitionTime') }
      : [];
  });
}

/** Only what we wrote counts, and nothing from before the object was made: that came with a copy of another. */
export function tracesIn(application: KubeObject, statusManager: string): Trace[] {
  const isOurs = (...path: string[]): boolean => synclogThatWrote(application, ...path) === statusManager;
  const ours = (...path: string[]): string | undefined =>
    isOurs(...path) ? textAt(application.status, ...path) : undefined;
  // While an operation waits to retry, `finishedAt` is the end of its attempt.
  const hasEnded = /^(Succeeded|Failed|Error)$/.test(textAt(application.status, 'operationState', 'phase') ?? '');
  const found: [Trace['kind'], string | undefined][] = [
    ['reconciled', ours('reconciledAt')],
    hasEnded ? ['ended', ours('operationState', 'finishedAt')] : ['started', ours('operationState', 'startedAt')],
  ];
  if (isOurs('conditions')) for (const { time } of holdsShown(application)) found.push(['held', time]);

  const createdMs = Date.parse(application.metadata.creationTimestamp ?? '');
  return found.flatMap(([kind, text = '']) => {
    const time = Date.parse(text) >= createdMs && new Date(text).toISOString();
    return time && isStorableTime(time) ? { kind, time } : [];
  });
}

/** Whether the state has not come as far. Events may have been archived, so their absence alone proves nothing. */
export function isAhead({ kind, time }: Trace, state: ApplicationState): boolean {
  const { reconciledAt, operation, lastOperation, conditions, gap } = state;
  const reached = {
    reconciled: [reconciledAt],
    started: [operation?.startedAt, lastOperation?.startedAt],
    ended: [lastOperation?.finishedAt],
    held: [reconciledAt, ...HOLDS.map((type) => conditions[type]?.since)],
  }[kind];
  return [...reached, gap?.until].every((known) => !known || known < time);
}
