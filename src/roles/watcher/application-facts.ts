import { notifiedKeys } from '../../domain/notice/notified.js';
import { ANNOTATIONS } from '../../domain/annotations.js';
import type { ApplicationState } from '../../domain/application/state.js';
import { seconds } from '../../domain/application/status-parts.js';
import { type Draft, managerActor, type Origin } from '../../domain/events/index.js';
import type { Context } from '../../domain/events/watching.js';
import { sameJson, textAt, valueAt } from '../../lib/json.js';
import { documentOf } from '../../domain/recorded-document.js';
import type { KubeObject } from '../../domain/resource.js';
import { lastManager } from '../../streams/application/effects/managers.js';
import type { Recorder } from '../../streams/store/recorder.js';
import type { ControlVerdict } from './control.js';
import { describeChange } from './document.js';
import { eventsLostOf, lostHolds } from './gap-facts.js';
import { prunedBy } from './pruned-by.js';
import type { WatchContext } from './watch-context.js';
import { foreignSyncs, importStatus } from './status-import.js';

export type Fact = Draft & Partial<Origin>;

const HISTORY = { usual: 10, most: 1_000 };

export interface ObservedApplication {
  application: KubeObject;
  /** What is on record for this uid. */
  state: ApplicationState | undefined;
  verdict: ControlVerdict;
  context: Context;
}

/** How the Application, its context and what another controller has done differ from the record. */
export async function differencesFromRecord(
  watcher: WatchContext,
  { application, state, verdict, context }: ObservedApplication,
  recorder: Recorder,
): Promise<Fact[]> {
  const { control, rival, begins } = verdict;
  const { clusters } = watcher.deps;
  const facts: Fact[] = [];
  // Before the first wait, so that these are the blobs of the snapshot that the context was taken from.
  const isNewContext = !sameJson(context, state?.context);
  const isAfterGap = state?.gap?.isUnseen === true;
  if (isNewContext || begins || isAfterGap) watcher.snapshot().attach(application, recorder);

  const recorded = state?.observed;
  const digest = recorder.vault.storeDocument(documentOf(application));
  if (digest !== recorded?.application || control !== recorded.control || !sameJson(rival, recorded.rival)) {
    const { actor, ...change } = await describeChange(watcher, recorder, application, {
      before: recorded?.application,
      after: digest,
    });
    const data = {
      uid: application.metadata.uid ?? '',
      application: digest,
      ...change,
      control,
      rival,
      ...inlineFields(application),
    };
    const isEdit = digest !== recorded?.application;
    const isDeletion = change.changed.includes('metadata.deletionTimestamp');
    if (isDeletion) facts.push(...(await prunedBy(watcher.store.db, data.uid)));
    const editor = (isDeletion && state?.deletedBy?.actor) || actor;
    facts.push({ type: 'ApplicationObserved', data, actor: isEdit ? editor : undefined });
  }
  const lost = begins ? await eventsLostOf(watcher, application, state) : [];
  const recovers = isAfterGap || lost.length > 0;
  facts.push(...lost);
  if (isNewContext || recovers) facts.push({ type: 'ContextObserved', data: context });
  if (recovers) facts.push(...lostHolds(application, state));
  const imported = begins || recovers ? importStatus(application, clusters, recorder) : [];
  const notified = control === 'driven' ? notifiedKeys(application.metadata.annotations) : [];
  // With no resources to import, only this event tells the notifier that the Application is not new.
  const hasPast = begins && imported.length === 0 && textAt(application, 'status', 'sync', 'status');
  if (hasPast || notified.some((key) => !state?.notified?.includes(key)))
    facts.push({ type: 'NotifiedObserved', data: { keys: notified } });
  facts.push(...imported);
  if (begins || recovers || control === 'observed') {
    const origin = begins || recovers ? 'imported' : 'observed';
    const how = { origin, withLast: recovers || control === 'observed', recovers, clusters } as const;
    facts.push(...foreignSyncs(application, state, how, recorder));
  }
  return facts;
}

/** What folding needs of the Application. It is in the event, since the blob may be redacted one day. */
export function inlineFields(application: KubeObject): { deletionApprovedAt?: string; historyLimit: number } {
  const approved = application.metadata.annotations?.[ANNOTATIONS.deletionApproved] ?? '';
  const approvedMs = /^\d{4}-\d\d-\d\dT/.test(approved) ? Date.parse(approved) : NaN;
  const limit = valueAt(application, 'spec', 'revisionHistoryLimit');
  return {
    deletionApprovedAt: Number.isNaN(approvedMs) ? undefined : new Date(approvedMs).toISOString(),
    historyLimit:
      typeof limit === 'number' && Number.isInteger(limit) && limit >= 0
        ? Math.min(limit, HISTORY.most)
        : HISTORY.usual,
  };
}

/** Tells one request for a refresh from the next, as far as the annotations do. */
export function refreshToken({ metadata: { annotations } }: KubeObject): string | undefined {
  const kind = annotations?.[ANNOTATIONS.refresh];
  return kind === undefined ? undefined : `${kind} ${annotations?.[ANNOTATIONS.refreshTimestamp] ?? ''}`;
}

export function refreshRequest(application: KubeObject): Fact {
  const hard = application.metadata.annotations?.[ANNOTATIONS.refresh] === 'hard';
  const manager = lastManager(application, { fields: [`metadata.annotations.${ANNOTATIONS.refresh}`] });
  return { type: 'RefreshRequested', data: { hard, cause: 'annotation' }, actor: managerActor(manager) };
}

export function terminateRequest(application: KubeObject, { operation }: ApplicationState): Fact[] {
  const shown = valueAt(application, 'status', 'operationState');
  const isAsked =
    textAt(shown, 'phase') === 'Terminating' && textAt(shown, 'startedAt') === seconds(operation?.startedAt);
  if (!isAsked || !operation || operation.stop || operation.started.trigger === 'deletion') return [];
  const manager = lastManager(application, { fields: ['status.operationState.phase'] });
  return [{ type: 'TerminateRequested', data: {}, operation: operation.id, actor: managerActor(manager) }];
}
