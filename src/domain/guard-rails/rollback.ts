import { later } from '../../lib/time.js';
import { ANNOTATIONS } from '../annotations.js';
import { type ApplicationDecided, type DecisionContext, startRequested } from '../application/start.js';
import { type ApplicationState, inventoryOf } from '../application/state.js';
import type { RollbackCause } from '../events/guard-rails.js';
import { holdsDeletions } from '../gap/state.js';
import { syncWindowVerdict } from '../policy/sync-windows.js';
import { holdsOthers, resourceKey, type ResourceRef } from '../resource.js';
import { type Setup, windowSubjectOf } from '../setup.js';
import { shortRevisions } from '../revisions.js';
import { guardRailsOf } from './settings.js';

export const ROLLBACK_ACTOR = `rule:${ANNOTATIONS.rollbackOn}`;

/** Kubernetes gives a rollout ten minutes by default, and so gives it up just after a window of that length. */
const ROLLOUT_GRACE_MS = 60_000;

const CAUSES: Record<RollbackCause, string> = { 'sync-failed': 'failed to sync', degraded: 'turned Degraded' };

/** An Application is here because deleting it may delete all that it holds. */
const DATA_KINDS = [
  '/PersistentVolumeClaim',
  '/PersistentVolume',
  'snapshot.storage.k8s.io/VolumeSnapshot',
  'snapshot.storage.k8s.io/VolumeSnapshotContent',
  'argoproj.io/Application',
  'argoproj.io/ApplicationSet',
];

const holdsData = (resource: ResourceRef): boolean =>
  holdsOthers(resource) || DATA_KINDS.includes(`${resource.group}/${resource.kind}`);

/** Why the last sync is to be undone now, if it is. */
function causeToRollBack(
  { rollback, status, healthSince }: ApplicationState,
  setup: Setup,
  now: string,
): RollbackCause | null {
  const { watched, fallback, healthy } = rollback;
  if (!watched || !fallback || fallback.manifests === watched.manifests) return null;
  const { rollbackOn, rollbackWindowMs } = guardRailsOf(setup);
  if (now > later(watched.finishedAt, rollbackWindowMs + (healthy ? 0 : ROLLOUT_GRACE_MS))) return null;
  if (watched.hasFailed && rollbackOn.includes('sync-failed')) return 'sync-failed';
  // What was Degraded before the sync is not the sync's doing. It may be its fix.
  const hasDegraded = status?.health === 'Degraded' && healthSince !== null && healthSince >= watched.startedAt;
  return hasDegraded && rollbackOn.includes('degraded') ? 'degraded' : null;
}

export function decideRollback(
  context: DecisionContext,
  setup: Setup,
): { events: ApplicationDecided[]; wakeAt?: string } | null {
  const { state, documents, environment } = context;
  const { watched, fallback, added } = state.rollback;
  const mustWait = state.pause !== null || state.secretsLost || holdsDeletions(state);
  const cause = mustWait ? null : causeToRollBack(state, setup, environment.now);
  if (!cause || !watched || !fallback) return null;
  const window = syncWindowVerdict(setup.project, windowSubjectOf(setup), { manual: false, now: environment.now });
  if (!window.allowed) return { events: [], wakeAt: window.recheckAt };

  const { revisions: to, sources } = fallback;
  const { id: after, revisions: from, manifests } = watched;
  const sync = { ...(to.length > 1 ? { revisions: to } : { revision: to[0] }), prune: true };
  const request = {
    trigger: 'rollback' as const,
    request: documents.write({ operation: { sync, initiatedBy: { automated: true }, retry: { limit: 0 } } }),
    sources,
    reason: `${shortRevisions(from)} ${CAUSES[cause]}, and ${shortRevisions(to)} was the last that was healthy`,
  };
  const origin = { operation: environment.newId, actor: ROLLBACK_ACTOR };
  const queued = { id: environment.newId, actor: ROLLBACK_ACTOR, uid: state.observed?.uid ?? null, request };
  const mayGo = new Set(added);
  const inventory = inventoryOf(state).filter(
    ({ resource }) => mayGo.has(resourceKey(resource)) && !holdsData(resource),
  );
  return {
    events: [
      { type: 'RollbackTriggered', data: { cause, after, from, to, manifests }, ...origin },
      { type: 'SyncRequested', data: request, ...origin },
      startRequested(context, queued, { render: null, inventory }),
    ],
  };
}

/** Whether the target is still what was rolled back from. A commit that changes no manifest does not end that. */
export function isHeld({ rollback, render }: ApplicationState): boolean {
  return rollback.hold !== null && rollback.hold.manifests === render?.manifests;
}

export function describeHold({ rollback: { hold }, operation }: ApplicationState): string[] {
  if (!hold) return [];
  const [from, to] = [shortRevisions(hold.from), shortRevisions(hold.to)];
  const done = operation?.id === hold.operation ? `is being rolled back to ${to}` : `was rolled back to ${to}`;
  const result = hold.failure === undefined ? done : `the rollback to ${to} failed (${hold.failure})`;
  return [
    `${from} ${CAUSES[hold.cause]}, and ${result}. It is not synced again; a commit that changes a manifest will be`,
  ];
}
