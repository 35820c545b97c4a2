import { holdsDeletions } from '../gap/state.js';
import { unmetDependencies } from '../guard-rails/dependencies.js';
import { isHeld } from '../guard-rails/rollback.js';
import { syncWindowVerdict } from '../policy/sync-windows.js';
import { windowSubjectOf } from '../setup.js';
import { automationOf, type SyncRequest } from '../spec/application.js';
import { later } from '../../lib/time.js';
import { isRecentHeal, NO_RESOURCE } from './heals.js';
import type { Compared } from './reconcile-stage.js';
import { differs, type ResourceRow } from './resource-status.js';
import type { ApplicationState } from './state.js';

export type AutoSync =
  | { do: 'nothing' }
  | { do: 'refuse'; message: string }
  | { do: 'wait'; until: string }
  | { do: 'await-dependencies' }
  | { do: 'start'; trigger: 'automated' | 'self-heal'; request: SyncRequest; reason?: string };

const NOTHING: AutoSync = { do: 'nothing' };
const DEFAULT_RETRY_LIMIT = 5;
const HEAL_DELAYS_MS = [0, 2_000, 6_000, 18_000, 54_000, 162_000, 300_000];

export function decideAutoSync(state: ApplicationState, compared: Compared, now: string): AutoSync {
  const { setup, rows, target, revisions, namespaceIsBehind } = compared;
  const automated = automationOf(setup.spec);
  if (!automated || state.secretsLost || state.pause || isHeld(state)) return NOTHING;
  const prune = (automated.prune ?? false) && !holdsDeletions(state);
  const fixable = rows.filter((row) => differs(row) && (row.entry || (prune && isPrunable(row))));
  if (fixable.length === 0 && !namespaceIsBehind) return NOTHING;

  const revision = `[${revisions.join(', ')}]`;
  const tried = state.tried?.desired === target.desired ? state.tried : null;
  if (tried?.failure?.rules === target.rules) {
    return { do: 'refuse', message: `Failed last sync attempt to ${revision}: ${tried.failure.message}` };
  }
  const isHeal = tried !== null && !tried.failure;
  if (isHeal && !automated.selfHeal) return NOTHING;
  const wipesOut = prune && !rows.some(({ entry }) => entry) && rows.some(({ verdict }) => verdict?.leftover);
  if (wipesOut && !automated.allowEmpty) {
    return { do: 'refuse', message: `Skipping sync attempt to ${revision}: auto-sync will wipe out all resources` };
  }
  // A heal only puts back what its dependencies were ready for.
  if (!isHeal && unmetDependencies(state, setup, revisions)) return { do: 'await-dependencies' };
  const window = syncWindowVerdict(setup.project, windowSubjectOf(setup), { manual: false, now });
  if (!window.allowed) return { do: 'wait', until: window.recheckAt };

  const request: SyncRequest = {
    sync: {
      ...(setup.spec.sources?.length ? { revisions } : { revision: revisions[0] }),
      prune,
      syncOptions: setup.spec.syncPolicy?.syncOptions,
    },
    initiatedBy: { automated: true },
    retry: setup.spec.syncPolicy?.retry ?? { limit: DEFAULT_RETRY_LIMIT },
  };
  if (isHeal) return heal(state, request, fixable, now);
  const waited = state.conditions.DependencyNotReady;
  const reason = waited && `it had waited for its dependencies: ${waited.message}`;
  return { do: 'start', trigger: 'automated', request, reason };
}

function isPrunable({ verdict, tracked }: ResourceRow): boolean {
  return !verdict?.leftover?.spared && !tracked?.live?.deleting;
}

/** Waits as long as the most fought-over of the objects calls for. Others that drift meanwhile are healed with it. */
function heal({ heals }: ApplicationState, request: SyncRequest, rows: ResourceRow[], now: string): AutoSync {
  let [count, until] = [0, now];
  for (const key of [NO_RESOURCE, ...rows.map((row) => row.key)]) {
    const last = heals[key];
    if (!last || !isRecentHeal(last, now)) continue;
    const due = later(last.finishedAt, HEAL_DELAYS_MS[Math.min(last.count, HEAL_DELAYS_MS.length - 1)] ?? 0);
    count = Math.max(count, last.count);
    if (due > until) until = due;
  }
  if (now < until) return { do: 'wait', until };
  const sync = { ...request.sync, resources: rows.map(({ resource }) => resource), autoHealAttemptsCount: count + 1 };
  return { do: 'start', trigger: 'self-heal', request: { ...request, sync } };
}
