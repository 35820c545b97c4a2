import type { WaitReason } from '../../contract/index.js';
import { type ApplicationState, isDriven, resourcesOf } from '../../domain/application/state.js';
import { holdsDeletions } from '../../domain/gap/state.js';
import { isHeld } from '../../domain/guard-rails/rollback.js';
import { syncWindowVerdict } from '../../domain/policy/sync-windows.js';
import { formatRef } from '../../domain/resource.js';
import { type Problems, type Setup, windowSubjectOf } from '../../domain/setup.js';
import { automationOf } from '../../domain/spec/application.js';
import { sameJson } from '../../lib/json.js';
import { listSome } from '../../lib/text.js';

export interface Why {
  reason: WaitReason;
  message: string;
}

/** Why an application has not put in place what its target has. Of several causes, the one to remove first. */
export function whyWaiting(state: ApplicationState, setup: Setup | Problems, now: string): Why {
  const { operation, conditions, lastOperation, resolution, pause } = state;
  if (operation && !operation.started.dryRun) {
    const { waiting, retry } = operation.attempt;
    const message = (retry ?? waiting)?.message ?? 'it is running';
    if (waiting?.on?.reason === 'SyncWindow') return { reason: 'sync-window', message };
    return { reason: retry ? 'failed' : 'syncing', message: `operation ${operation.id}: ${message}` };
  }
  if ('problems' in setup) return { reason: 'error', message: setup.problems.join('; ') };
  if (!isDriven(state)) return { reason: 'other-controller', message: 'synclog does not sync it' };
  if (isHeld(state)) return { reason: 'rollback', message: conditions.RolledBack?.message ?? 'it was rolled back' };

  const automated = automationOf(setup.spec);
  if (pause && automated) return { reason: 'pause', message: `paused by ${pause.actor}: ${pause.reason}` };
  // A dry-run is no sync, and automated sync starts again after one that gave way.
  const counts = lastOperation?.id === state.lastRealOperation?.id && (!automated || state.tried?.failure);
  const hasFailed = counts && lastOperation && lastOperation.phase !== 'Succeeded';
  if (hasFailed && sameJson(lastOperation.revisions, resolution?.revisions))
    return {
      reason: 'failed',
      message: `operation ${lastOperation.id}, which may have applied a part: ${lastOperation.message}`,
    };
  const error = conditions.InvalidSpecError ?? conditions.ComparisonError;
  if (error) return { reason: 'error', message: error.message };
  if (!automated) return { reason: 'manual', message: 'automated sync is off, so it waits for someone to sync it' };
  const refusal = conditions.SyncError ?? conditions.SecretValuesLostError;
  if (refusal) return { reason: 'failed', message: refusal.message };
  if (conditions.DependencyNotReady) return { reason: 'dependencies', message: conditions.DependencyNotReady.message };
  const window = syncWindowVerdict(setup.project, windowSubjectOf(setup), { manual: false, now });
  if (!window.allowed)
    return { reason: 'sync-window', message: `a sync window holds it until ${window.recheckAt} at least` };
  // Automated sync tries a target once. What is left then is not its to do, such as a prune that is not allowed.
  if (state.tried && state.tried.desired === state.status?.target)
    return { reason: 'manual', message: 'automated sync has done its part, and the rest takes a sync by hand' };
  const leftovers = onlyLeftovers(state, (automated.prune ?? false) && !holdsDeletions(state));
  if (leftovers.length > 0)
    return { reason: 'manual', message: `automated sync does not prune ${listSome(leftovers, ', ')}` };
  return { reason: 'pending', message: 'nothing holds it, and its sync is about to start' };
}

/** All that differs, if it is nothing but objects that automated sync may not prune. No sync starts for those. */
function onlyLeftovers(state: ApplicationState, prunes: boolean): string[] {
  const differing = Object.values(resourcesOf(state)).filter(
    ({ verdict }) => verdict?.status === 'OutOfSync' && !verdict.leftover?.ignored,
  );
  const stays = differing.every(({ verdict }) => verdict?.manifest === null && (!prunes || verdict.leftover?.spared));
  return stays ? differing.map(({ resource }) => formatRef(resource)) : [];
}
