import type { WriteMethod } from '../../../domain/events/values.js';
import type { KubeObject } from '../../../domain/resource.js';
import type { Refusal } from '../refusals.js';
import { isBuiltIn, lastAppliedOf, storedForm, withLastApplied, withoutNulls } from './manifest.js';
import { mergeThreeWay } from './merge.js';
import { type EntryTest, isClaim, isOurApply, isOursOrMigrated, ownedPart } from './ownership.js';
import { CUSTOM_RESOURCE, shapeOf } from './shapes.js';
import type { Assessment, DryRun, Trial } from './trial.js';

export interface MergePlan {
  method: WriteMethod;
  /** The manifest that was applied before. */
  history?: KubeObject;
  /** Entries of managedFields whose fields were applied before, too. */
  isAdopted: EntryTest;
  /** What last-applied is to be afterwards. */
  lastApplied?: string;
}

export async function assessClientSide(trial: Trial, lastApplied: string): Promise<Assessment> {
  return trial.conclude(await tryMerge(trial, { ...clientSidePlan(trial), lastApplied }));
}

/**
 * A replace drops all that others added, so it would always differ from an object that a controller annotates, and
 * always fail for a Job or a bound claim. Whether the object is in sync is therefore judged as for an apply.
 */
export async function assessReplacement(trial: Trial): Promise<Assessment> {
  const { manifest, live } = trial;
  const replacement = { ...withoutNulls(manifest), status: live.status };
  const replaced = await trial.conclude(await trial.dryRun(trial.replace(replacement)));
  const isSettled = replaced.outcome === 'failed' ? !replaced.failure.permanent : replaced.differences.length === 0;
  if (isSettled) return replaced;
  const merged = await trial.conclude(await tryMerge(trial, clientSidePlan(trial)));
  if (merged.outcome === 'failed' && !merged.failure.permanent) return merged;
  if (merged.outcome !== 'passed' || merged.differences.length > 0) return replaced;
  return { ...merged, write: replaced.outcome === 'failed' ? null : replaced.write };
}

/** After server-side apply or a replace there is no last-applied, or an old one. What we own tells the rest. */
function clientSidePlan({ live, options }: Trial): MergePlan {
  const history = lastAppliedOf(live);
  return {
    method: 'ClientSideApply',
    history,
    isAdopted: history ? isOurApply : isOursOrMigrated(options.migrateFrom),
  };
}

/**
 * Dry-runs the three-way merge. A hand edit can clash with the manifest in ways that no schema tells, such as a probe
 * of another type. So if the server finds the result invalid, the place that it names is taken whole from the
 * manifest, and then the place around that.
 */
export async function tryMerge(trial: Trial, plan: MergePlan): Promise<DryRun> {
  const first = await trial.dryRun(trial.patchTo(plan.method, await mergedFor(trial, plan)));
  if (first.ok || first.failure.reason !== 'Invalid') return first;
  for (const levels of [1, 2]) {
    const exactAt = placesAround(first.refusal, levels);
    if (exactAt.size === 0) break;
    const retried = await trial.dryRun(trial.patchTo(plan.method, await mergedFor(trial, plan, exactAt)));
    if (retried.ok || !retried.failure.permanent) return retried;
  }
  return first;
}

async function mergedFor(trial: Trial, plan: MergePlan, exactAt?: Set<string>): Promise<KubeObject> {
  const { manifest: desired, live } = trial;
  const builtIn = isBuiltIn(desired);
  const shape = builtIn ? await shapeOf(trial.cluster, trial.api) : CUSTOM_RESOURCE;
  const rules = { shape, nullIsValue: !builtIn, exactAt };
  const original = plan.history && storedForm(plan.history);
  let merged = mergeThreeWay({ original, desired, live, claimed: ownedPart(live, isClaim) }, rules);
  const owned = ownedPart(live, plan.isAdopted);
  if (owned) {
    const claimed = ownedPart(live, (entry) => !plan.isAdopted(entry));
    merged = mergeThreeWay({ original: owned, desired, live: merged, claimed }, rules);
  }
  return withLastApplied(merged as KubeObject, plan.lastApplied);
}

/** Never a top-level field such as `spec`, nor anything in the object's own metadata: those are full of others' keys. */
function placesAround({ causes }: Refusal, levels: number): Set<string> {
  const paths = causes.map(({ field }) =>
    field
      .replace(/\[\d+\]/g, '.*')
      .split('.')
      .slice(0, -levels),
  );
  return new Set(paths.filter((path) => path.length > 1 && path[0] !== 'metadata').map((path) => path.join('.')));
}
