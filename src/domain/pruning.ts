import { directivesOf } from './directives.js';
import { sameJson } from '../lib/json.js';
import type { ManifestIndex } from './manifests.js';
import { createsNamespace } from './namespace-metadata.js';
import { optionValue } from './policy/options.js';
import { resourceViolation } from './policy/project.js';
import { isExcluded } from './policy/settings.js';
import { markOf } from './policy/tracking.js';
import type { Leftover } from './records.js';
import { isCrd, isNamespace, type KubeObject, refOf, type ResourceRef } from './resource.js';
import { type Setup, trackerOf } from './setup.js';

export interface Removal {
  /** `Prune` when a sync no longer renders the object, `Delete` when its Application is being deleted. */
  verb: 'Prune' | 'Delete';
  /** What the application goes on to hold. */
  rendered: ManifestIndex;
  /** For a Namespace: whether another application has resources in it or creates it. */
  isUsedByOthers?: boolean;
  /** For a Namespace: how this application's own objects in it are judged. Deleting it would delete them too. */
  members?: Leftover[];
}

/** Objects that the project forbids or the settings exclude are never read, and so never deleted. */
export function isHidden(setup: Setup, resource: ResourceRef): boolean {
  return (
    isExcluded(setup.settings, resource, setup.cluster.server) ||
    resourceViolation(setup.project, setup.cluster, resource) !== null
  );
}

/**
 * Judges a live object that is in the inventory and not rendered. Null means that it is not ours to delete, now or
 * later. Every delete of a managed resource has passed through here with the very version that it deletes.
 */
export function judgeLeftover(setup: Setup, live: KubeObject, removal: Removal): Leftover | null {
  const resource = refOf(live);
  if (markOf(live, trackerOf(setup)).owner !== 'ours' || isCrd(resource)) return null;
  if (live.metadata.ownerReferences?.length) return null;
  if (isNamespace(resource) && isCreatedDestination(setup, resource.name)) return null;

  const directives = directivesOf(live);
  // A request's own options may add a guard, and may never lift the spec's.
  const applicationValues = [setup.options, setup.spec.syncPolicy?.syncOptions ?? []].map((options) =>
    optionValue(options, removal.verb),
  );
  const own = optionValue(directives.options ?? [], removal.verb);
  const values = own === undefined ? applicationValues : [own];
  const isUnclear = (value: string | undefined): boolean => value !== undefined && !['true', 'confirm'].includes(value);

  const spared =
    (values.some(isUnclear) && `no ${removal.verb.toLowerCase()}`) ||
    (removal.verb === 'Delete' && directives.keep && 'helm.sh/resource-policy is keep') ||
    (removal.verb === 'Prune' && directives.hook && 'it is a hook') ||
    (mayBeRendered(resource, removal.rendered) && 'the scope of its kind is not known') ||
    (isNamespace(resource) && namespaceUse(resource.name, removal)) ||
    undefined;
  return {
    spared,
    needsConfirmation:
      values.includes('confirm') || removal.members?.some((member) => member.needsConfirmation) || undefined,
    ignored: directives.compareOptions?.includes('IgnoreExtraneous') || undefined,
  };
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

function namespaceUse(namespace: string, { rendered, isUsedByOthers, members = [] }: Removal): string | undefined {
  // The others go unnamed: whoever reads this application may have no right to know of them.
  if (isUsedByOthers) return 'another application uses the namespace';
  if (members.some(({ spared }) => spared)) return 'the namespace holds a resource that is kept';
  const inUse = rendered.entries.some(({ resource }) => resource.namespace === namespace);
  return inUse ? 'the namespace holds resources of this application' : undefined;
}
