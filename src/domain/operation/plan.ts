import { cascadeOf, FINALIZERS } from '../annotations.js';
import type { DeletePolicy } from '../directives.js';
import type { Digest } from '../documents.js';
import { DeletePhase, SyncPhase } from '../events/values.js';
import { kindKey, type ManifestEntry, type ManifestIndex } from '../manifests.js';
import { managesNamespace, wantedNamespaceMetadata } from '../namespace-metadata.js';
import { optionValue } from '../policy/options.js';
import type { InventoryEntry, ResourceResult } from '../records.js';
import { holdsOthers, type KubeObject, namespaceRef, resourceKey, type ResourceRef, selects } from '../resource.js';
import { comparisonBasis, type Setup } from '../setup.js';
import type { NamespaceMetadata } from '../spec/application.js';
import { deleteAfterApplications, deleteAfterHooks, deleteOwnProjectLast } from './delete-order.js';
import type { OperationInputs } from './inputs.js';
import { kindRank } from './kind-order.js';

export interface Step {
  phase: SyncPhase;
  wave: number;
}

export interface Task {
  type: ResourceResult['task'];
  resource: ResourceRef;
  version: string;
  /** Index into the plan's steps. */
  step: number;
  /** Tasks whose changes this one's dry-run depends on. */
  needs?: number[];
  manifest?: Digest<KubeObject>;
  sealed?: true;
  options?: string[];
  deletePolicies?: DeletePolicy[];
  images?: string[];
  /** The record shows that there is nothing to write, so it is checked only if that comes into doubt. */
  settled?: true;
  /** Its object can only go once this operation has ended. */
  unawaited?: true;
}

export interface Plan {
  steps: Step[];
  tasks: Task[];
  /** The comparison basis under which this plan's dry-runs and applies count as comparisons. */
  basis: string;
  propagation: 'Foreground' | 'Background' | 'Orphan';
  namespaceMetadata: NamespaceMetadata | null;
  /** The id of its operation, if it has namespace metadata. */
  operation?: string;
  /** It is the copy that a redaction has left. */
  redacted?: true;
}

export interface PlanSource {
  inputs: OperationInputs;
  index: ManifestIndex;
  inventory: InventoryEntry[];
  revisions: string[];
  startedAt: string;
  /** Whether the operation follows that rule. */
  deletesFollowNeeds: boolean;
  pruneLimit: number;
}

export type Unplaced = Omit<Task, 'step' | 'needs'> & Step & { entry?: ManifestEntry };

const PHASES_WITH_WAVES: SyncPhase[] = ['PreSync', 'Sync', 'PostSync'];
const SYNC_PHASES: SyncPhase[] = [...PHASES_WITH_WAVES, 'SyncFail'];
const LONGEST_HOOK_NAME = 63;

export function planSync(source: PlanSource): Plan {
  const { inputs, index, inventory, revisions } = source;
  const { setup, sync } = inputs;
  const selected = ({ resource }: { resource: ResourceRef }): boolean =>
    !sync.resources?.length || sync.resources.some((selector) => selects(selector, resource));
  const runsHooks = !sync.resources?.length && !sync.syncStrategy?.apply;

  const applies = index.entries
    .filter((entry) => !entry.hook && selected(entry))
    .map((entry) => taskFor(entry, 'Apply', { phase: 'Sync', wave: entry.wave ?? 0 }));
  const hooks = runsHooks ? hookTasks(source, SYNC_PHASES) : [];
  const rendered = new Set(index.entries.map(({ resource }) => resourceKey(resource)));
  const leftovers = inventory.filter(
    (item) => !item.hook && !rendered.has(resourceKey(item.resource)) && selected(item),
  );
  const prunes = pruneTasks(leftovers, setup, [...applies, ...hooks]);

  if (prunes.length > source.pruneLimit) moveBehind(prunes, applies);
  if (source.deletesFollowNeeds) deleteAfterApplications(prunes, setup);
  const policy = optionValue(setup.options, 'PrunePropagationPolicy');
  return {
    ...arrange([...applies, ...hooks, ...prunes], managesNamespace(setup, index) ? setup.destinationNamespace : null),
    basis: comparisonBasis(setup),
    propagation: policy === 'orphan' ? 'Orphan' : policy === 'background' ? 'Background' : 'Foreground',
    namespaceMetadata: wantedNamespaceMetadata(setup, index, revisions),
  };
}

/** Each part runs only while its finalizer is there. Between the delete hooks, the resources go, highest wave first. */
export function planDeletion(source: PlanSource, hooksDone: DeletePhase[]): Plan {
  const { setup } = source.inputs;
  const { finalizers = [] } = setup.document.metadata;
  const cascade = cascadeOf(finalizers);
  const hooks = [
    ...(finalizers.includes(FINALIZERS.preDelete) && !hooksDone.includes('PreDelete')
      ? hookTasks(source, ['PreDelete'])
      : []),
    ...(finalizers.includes(FINALIZERS.postDelete) && !hooksDone.includes('PostDelete')
      ? hookTasks(source, ['PostDelete'])
      : []),
  ];
  const hookKeys = new Set(hooks.map(({ resource }) => resourceKey(resource)));
  const deletes = (cascade ? source.inventory : [])
    .filter(({ resource }) => !hookKeys.has(resourceKey(resource)))
    .map((item) => pruneTask(item, 0 - (item.wave ?? 0)));
  if (source.deletesFollowNeeds) {
    deleteAfterApplications(deletes, setup);
    deleteAfterHooks(deletes, hooks);
    deleteOwnProjectLast(deletes, hooks, setup);
  }
  return {
    ...arrange([...hooks, ...deletes], null),
    basis: comparisonBasis(setup),
    propagation: cascade ?? 'Foreground',
    namespaceMetadata: null,
  };
}

function taskFor(entry: ManifestEntry, type: Task['type'], step: Step): Unplaced {
  const { resource, version, manifest, sealed, options, images } = entry;
  return { type, resource, version, manifest, sealed, options, images, entry, ...step };
}

function pruneTask({ resource, version }: InventoryEntry, wave: number): Unplaced {
  return { type: 'Prune', resource, version, phase: 'Sync', wave };
}

function hookTasks({ index, revisions, startedAt, deletesFollowNeeds }: PlanSource, phases: SyncPhase[]): Unplaced[] {
  const hasWaves = (phase: SyncPhase): boolean =>
    deletesFollowNeeds ? phase !== 'SyncFail' : PHASES_WITH_WAVES.includes(phase);
  const revision = (revisions[0] ?? '')
    .toLowerCase()
    .replace(/^sha256:|[^a-z0-9]/g, '')
    .slice(0, 7);
  const seconds = Math.floor(Date.parse(startedAt) / 1000);
  const uses = new Map<string, number>();
  const generatedName = ({ generateName = '', resource }: ManifestEntry, phase: SyncPhase): string => {
    const suffix = [revision, phase.toLowerCase(), seconds].filter((part) => part !== '').join('-');
    // Room is left for a counter, which tells apart hooks whose names would be the same.
    const name = generateName.slice(0, LONGEST_HOOK_NAME - suffix.length - 3) + suffix;
    const key = resourceKey({ ...resource, name });
    const count = (uses.get(key) ?? 0) + 1;
    uses.set(key, count);
    return count === 1 ? name : `${name}-${count}`;
  };
  return index.entries.flatMap((entry) =>
    phases
      .filter((phase) => entry.hook?.phases.includes(phase))
      .map((phase) => ({
        ...taskFor(entry, 'Hook', { phase, wave: hasWaves(phase) ? (entry.wave ?? 0) : 0 }),
        resource: { ...entry.resource, name: entry.resource.name || generatedName(entry, phase) },
        deletePolicies: entry.hook?.deletePolicies,
      })),
  );
}

/** Prunes swap waves among themselves, so that what was made last goes first. */
function pruneTasks(leftovers: InventoryEntry[], setup: Setup, others: Unplaced[]): Unplaced[] {
  const waves = [...new Set(leftovers.map(({ wave = 0 }) => wave))].sort((a, b) => a - b);
  const mirrored = new Map(waves.map((wave, rank) => [wave, waves.at(-1 - rank) ?? wave]));
  const syncWaves = [...waves, ...others.filter(({ phase }) => phase === 'Sync').map(({ wave }) => wave)];
  const finalWave = syncWaves.reduce((highest, wave) => Math.max(highest, wave), 0) + 1;
  const allLast = setup.options.includes('PruneLast=true');
  return leftovers.map((item) =>
    pruneTask(item, allLast || item.pruneLast ? finalWave : (mirrored.get(item.wave ?? 0) ?? 0)),
  );
}

/** Prunes that may have to wait for approval begin with the last wave of applies, and keep their order. */
function moveBehind(prunes: Unplaced[], applies: Unplaced[]): void {
  const last = applies.reduce((highest, { wave }) => Math.max(highest, wave), -Infinity);
  const first = prunes.reduce((lowest, { wave }) => Math.min(lowest, wave), Infinity);
  for (const prune of prunes) prune.wave += Math.max(last - first, 0);
}

function compareSteps(a: Step, b: Step): number {
  return SyncPhase.options.indexOf(a.phase) - SyncPhase.options.indexOf(b.phase) || a.wave - b.wave;
}

function compareTasks(a: Unplaced, b: Unplaced): number {
  const keyOf = ({ resource }: Unplaced): string => `${resource.kind} ${resource.name} ${resourceKey(resource)}`;
  return (
    compareSteps(a, b) ||
    Number(b.type === 'Prune') - Number(a.type === 'Prune') ||
    kindRank(a.resource.kind) - kindRank(b.resource.kind) ||
    (keyOf(a) < keyOf(b) ? -1 : 1)
  );
}

/** Orders the tasks, groups them into steps, and links each to those that its dry-run depends on. */
function arrange(unordered: Unplaced[], createdNamespace: string | null): Pick<Plan, 'steps' | 'tasks'> {
  const providersOf = providerFinder(unordered);
  // A Namespace or CRD that would come after something that needs it moves into that one's step.
  for (const task of unordered.toSorted(compareTasks)) {
    for (const provider of providersOf(task)) {
      const movable = holdsOthers(provider.resource);
      if (!movable || compareSteps(provider, task) <= 0) continue;
      provider.phase = task.phase;
      provider.wave = task.wave;
    }
  }
  const ordered = unordered.toSorted(compareTasks);
  const first = ordered[0] && ordered[0].phase !== 'SyncFail' ? ordered[0] : { phase: 'Sync' as const, wave: 0 };
  const steps: Step[] = [{ phase: first.phase, wave: first.wave }];
  if (createdNamespace !== null) {
    ordered.unshift({
      type: 'Namespace',
      resource: namespaceRef(createdNamespace),
      version: 'v1',
      phase: first.phase,
      wave: first.wave,
    });
  }

  const positions = new Map(ordered.map((task, position) => [task, position]));
  const neededBy = providerFinder(ordered);
  const tasks = ordered.map((unplaced): Task => {
    const { phase, wave, entry, ...task } = unplaced;
    if (compareSteps(unplaced, steps.at(-1) ?? unplaced) > 0) steps.push({ phase, wave });
    const needs = neededBy(unplaced)
      .filter((provider) => compareSteps(provider, unplaced) <= 0)
      .flatMap((provider) => positions.get(provider) ?? []);
    return { step: steps.length - 1, needs: needs.length > 0 ? needs : undefined, ...task };
  });
  return { steps, tasks };
}

function providerFinder(tasks: Unplaced[]): (task: Unplaced) => Unplaced[] {
  const providers = new Map<string, Unplaced>();
  for (const task of tasks
    .filter(({ type }) => type !== 'Prune')
    .toSorted(compareSteps)
    .reverse()) {
    providers.set(resourceKey(task.resource), task);
    if (task.entry?.defines) providers.set(kindKey(task.entry.defines), task);
  }
  return (task) => {
    if (task.type === 'Prune') return [];
    const objects = [namespaceRef(task.resource.namespace), ...(task.entry?.needs ?? [])];
    const keys = new Set([kindKey(task.resource), ...objects.map(resourceKey)]);
    // A CRD that claims to define CRDs or Namespaces must not end up waiting for itself.
    if (holdsOthers(task.resource)) keys.clear();
    return [...keys].flatMap((key) => providers.get(key) ?? []);
  };
}
