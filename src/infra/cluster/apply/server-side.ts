import { ANNOTATIONS } from '../../../domain/annotations.js';
import { isObject, type Json, sameJson, valueAt } from '../../../lib/json.js';
import { type KubeObject, type ManagedFieldsEntry, splitApiVersion } from '../../../domain/resource.js';
import { tryMerge } from './client-side.js';
import { declaredPart, entriesOf, isBuiltIn, lastAppliedOf, storedForm, withoutNulls } from './manifest.js';
import { adoptedEntries, hasOwnerlessLastApplied, inServedVersions, isOursOrMigrated } from './ownership.js';
import { type Assessment, contentDifferences, type DryRun, type Passed, type Trial } from './trial.js';
import type { PreparedWrite } from './write.js';

const UNKNOWN_VERSION = /request to convert CR (to|from) an invalid group\/version|unknown conversion/;

/**
 * One dry-run of the apply is the whole answer, unless the object's managedFields or a hand edit stand in its way.
 * Then a dry-run of the three-way merge tells what the apply will leave once that is repaired.
 */
export async function assessServerSide(trial: Trial): Promise<Assessment> {
  const applied = await trial.dryRunApply(withoutNulls(trial.manifest, trial.live));
  const hasUnknownVersion = !applied.ok && UNKNOWN_VERSION.test(applied.refusal.message);
  const clashes = !applied.ok && applied.failure.reason === 'Invalid' && applied.failure.code === 422;
  if (!applied.ok && !hasUnknownVersion && !clashes) return trial.conclude(applied);

  if (hasUnknownVersion) await trial.cluster.discovery.refresh();
  const entries = repairedEntries(trial, hasUnknownVersion);
  if (!entries && !clashes && !(applied.ok && mayLeaveSomething(trial, applied))) return trial.conclude(applied);

  const merged = await tryMerge(trial, {
    method: 'Patch',
    history: historyOf(trial),
    isAdopted: isOursOrMigrated(trial.options.migrateFrom),
    lastApplied: ownerlessLastApplied(trial) ? undefined : trial.live.metadata.annotations?.[ANNOTATIONS.lastApplied],
  });
  if (!merged.ok) {
    const applyKnowsBetter = merged.failure.permanent && (clashes || (applied.ok && !entries));
    return trial.conclude(applyKnowsBetter ? applied : merged);
  }
  if (entries) {
    const write = trial.patch('Patch', { metadata: { managedFields: entries } });
    return needsRepair(trial, { ...write, note: 'managedFields put in order for server-side apply' }, merged, applied);
  }
  const differsFrom = (object: KubeObject): boolean => contentDifferences(object, merged.predicted).length > 0;
  if (!differsFrom(trial.live) || (applied.ok && !differsFrom(applied.predicted))) return trial.conclude(applied);
  const note = 'merged client-side first, to remove what server-side apply would leave';
  return needsRepair(trial, { ...merged.write, note }, merged, applied);
}

async function needsRepair(trial: Trial, write: PreparedWrite, merged: Passed, applied: DryRun): Promise<Assessment> {
  const differences = new Set([
    ...(await trial.differencesFrom(merged.predicted)),
    ...(applied.ok ? await trial.differencesFrom(applied.predicted) : []),
  ]);
  const { predicted } = merged;
  return { outcome: 'needs-repair', write: { ...write, purpose: 'Repair' }, differences: [...differences], predicted };
}

function repairedEntries(
  { cluster, api, live, options }: Trial,
  ofOthersToo: boolean,
): ManagedFieldsEntry[] | undefined {
  const isServed = (apiVersion = ''): boolean => {
    const { group, version } = splitApiVersion(apiVersion);
    return group === api.group && cluster.discovery.known(group, api.kind, version) !== null;
  };
  const entries = live.metadata.managedFields ?? [];
  const adopted = adoptedEntries(live, isOursOrMigrated(options.migrateFrom), isServed);
  if (adopted || !ofOthersToo || entries.every((entry) => isServed(entry.apiVersion))) return adopted;
  return inServedVersions(live, entries, isServed);
}

function ownerlessLastApplied({ live, options }: Trial): KubeObject | undefined {
  return options.migrateFrom !== null && hasOwnerlessLastApplied(live) ? lastAppliedOf(live) : undefined;
}

function historyOf(trial: Trial): KubeObject | undefined {
  const { previous } = trial.options;
  return previous ? declaredPart(previous) : ownerlessLastApplied(trial);
}

/** A cheap look for what only an earlier manifest shows to be ours, so that the ordinary case stays one request. */
function mayLeaveSomething(trial: Trial, { predicted }: Passed): boolean {
  const history = historyOf(trial);
  if (!history) return false;
  const sides = { history: storedForm(history), desired: trial.manifest, live: trial.live, predicted };
  // The merge takes a custom resource's lists whole, and would drop the items that others have applied to them.
  if (!isBuiltIn(trial.manifest) && sharesLists({ ...trial.manifest, metadata: {} }, predicted)) return false;
  return hasLeftovers(sides);
}

function hasLeftovers(sides: Record<'history' | 'desired' | 'live' | 'predicted', Json | undefined>): boolean {
  const { history, desired, live, predicted } = sides;
  if (history === undefined || history === null || predicted === undefined) return false;
  if (desired === undefined) return true;
  const at = (key: string | number): typeof sides => ({
    history: memberOf(history, key),
    desired: memberOf(desired, key),
    live: memberOf(live, key),
    predicted: memberOf(predicted, key),
  });
  if (isObject(history)) return entriesOf(history).some(([key]) => hasLeftovers(at(key)));
  if (!Array.isArray(history) || !Array.isArray(desired) || !Array.isArray(predicted)) return false;
  if (predicted.length > desired.length) return !sameJson(history, desired) || !sameJson(live, predicted);
  return history.some((_, index) => hasLeftovers(at(index)));
}

function sharesLists(desired: Json | undefined, predicted: Json | undefined): boolean {
  if (Array.isArray(desired)) return !sameJson(desired, predicted);
  return entriesOf(desired).some(([key, value]) => sharesLists(value, valueAt(predicted, key)));
}

function memberOf(value: Json | undefined, key: string | number): Json | undefined {
  return Array.isArray(value) ? value[Number(key)] : valueAt(value, String(key));
}
