import { directivesOf } from './directives.js';
import type { Member, ObjectFacts, PruneFacts } from './events/prune-facts.js';
import { canonicalJson, sameJson } from '../lib/json.js';
import type { ManifestIndex } from './manifests.js';
import { createsNamespace } from './namespace-metadata.js';
import { optionValue } from './policy/options.js';
import { isMadeByKubernetes, resourceViolation } from './policy/project.js';
import { isExcluded } from './policy/settings.js';
import { markOf } from './policy/tracking.js';
import type { PruneVerdict } from './records.js';
import {
  formatRef,
  isApplication,
  isCrd,
  isNamespace,
  type KubeObject,
  LOCAL_CLUSTER,
  type ResourceRef,
} from './resource.js';
import { type Setup, trackerOf } from './setup.js';

export interface Removal {
  /** `Prune` when a sync no longer renders the object, `Delete` when its Application is being deleted. */
  verb: 'Prune' | 'Delete';
  /** What the application goes on to hold. */
  rendered: ManifestIndex;
}

/** Objects that the project forbids or the settings exclude are never read, and so never deleted. */
export function isHidden(setup: Setup, resource: ResourceRef): boolean {
  return (
    isExcluded(setup.settings, resource, setup.cluster.server) ||
    resourceViolation(setup.project, setup.cluster, resource) !== null
  );
}

export function factsOf(setup: Setup, live: KubeObject): ObjectFacts {
  const { options = [], compareOptions, keep, hook } = directivesOf(live);
  return {
    marked: markOf(live, trackerOf(setup)).owner === 'ours',
    controlled: live.metadata.ownerReferences?.some(({ controller }) => controller === true) || undefined,
    Prune: guardIn(options, 'Prune'),
    Delete: guardIn(options, 'Delete'),
    keep,
    hook: hook && true,
    ignored: compareOptions?.includes('IgnoreExtraneous') || undefined,
  };
}

/** Members that the guards cannot tell apart need only one of them on record, however large the namespace is. */
export function distinctMembers(members: Member[]): Member[] {
  const distinct = new Map<string, Member>();
  for (const member of members) {
    const { resource, facts } = member;
    const key = canonicalJson([facts, isMadeByKubernetes(resource)]);
    if (!distinct.has(key)) distinct.set(key, member);
  }
  return [...distinct.values()];
}

function guardIn(options: string[], verb: Removal['verb']): ObjectFacts['Prune'] {
  const value = optionValue(options, verb);
  return value === undefined || value === 'true' || value === 'confirm' ? value : 'false';
}

/**
 * Judges a live object that is in the inventory and not rendered. Null means that it is not ours to delete, now or
 * later. Every delete of a managed resource has passed through here with the very version that it deletes.
 */
export function judgeLeftover(
  setup: Setup,
  resource: ResourceRef,
  facts: PruneFacts,
  removal: Removal,
): PruneVerdict | null {
  const { verb } = removal;
  if (!facts.marked || facts.controlled || isCrd(resource)) return null;
  if (isNamespace(resource) && isCreatedDestination(setup, resource.name)) return null;
  // It is going already, and cannot be gone before this very deletion has ended.
  if (verb === 'Delete' && isOwnApplication(setup, resource)) return null;

  // A request's own options may add a guard, and may never lift the spec's.
  const guards = facts[verb]
    ? [facts[verb]]
    : [setup.options, setup.spec.syncPolicy?.syncOptions ?? []].map((options) => guardIn(options, verb));
  const members = (facts.members ?? []).map((member) => ({ ...member, ...judgeMember(setup, member, removal) }));

  const spared =
    (guards.includes('false') && `no ${verb.toLowerCase()}`) ||
    (facts.keep && 'helm.sh/resource-policy is keep') ||
    (verb === 'Prune' && facts.hook && 'it is a hook') ||
    (mayBeRendered(resource, removal.rendered) && 'the scope of its kind is not known') ||
    (isNamespace(resource) && namespaceUse(setup, resource.name, { ...facts, members }, removal)) ||
    undefined;
  return {
    spared,
    needsConfirmation: guards.includes('confirm') || members.some((member) => member.needsConfirmation) || undefined,
    ignored: facts.ignored,
  };
}

/** Deleting a Namespace deletes all that is in it, so whatever would spare a member spares the Namespace. */
function judgeMember(setup: Setup, { resource, facts }: Member, removal: Removal): PruneVerdict | null {
  if (!facts) return { spared: 'it may not be read' };
  const isSomeoneElses = !facts.marked && !facts.controlled && !isMadeByKubernetes(resource);
  return isSomeoneElses ? { spared: 'it is no longer ours' } : judgeLeftover(setup, resource, facts, removal);
}

function isOwnApplication({ id, cluster }: Setup, resource: ResourceRef): boolean {
  const isNamesake = isApplication(resource) && resource.namespace === id.namespace && resource.name === id.name;
  return isNamesake && cluster.server === LOCAL_CLUSTER.server;
}

/** While a kind's scope is a guess, the same object may be rendered with a namespace and in the inventory without one. */
function mayBeRendered(resource: ResourceRef, { entries }: ManifestIndex): boolean {
  return (
    resource.namespace === '' &&
    entries.some((entry) => entry.unscoped && sameJson({ ...entry.resource, namespace: '' }, resource))
  );
}

function isCreatedDestination({ destinationNamespace, options, spec }: Setup, namespace: string): boolean {
  return (
    namespace === destinationNamespace && (createsNamespace(options) || createsNamespace(spec.syncPolicy?.syncOptions))
  );
}

function namespaceUse(
  { id, cluster, controlNamespace }: Setup,
  namespace: string,
  { usedByOthers, members }: Pick<PruneFacts, 'usedByOthers'> & { members: (Member & PruneVerdict)[] },
  { rendered }: Removal,
): string | undefined {
  // The others go unnamed: whoever reads this application may have no right to know of them.
  if (usedByOthers) return 'another application uses the namespace';
  if (cluster.server === LOCAL_CLUSTER.server && [id.namespace, controlNamespace].includes(namespace))
    return 'the namespace holds this Application, or its project';
  const kept = members.find(({ spared }) => spared);
  if (kept) return `the namespace holds a resource that is kept: ${formatRef(kept.resource)}, ${kept.spared}`;
  const inUse = rendered.entries.some(({ resource }) => resource.namespace === namespace);
  return inUse ? 'the namespace holds resources of this application' : undefined;
}
