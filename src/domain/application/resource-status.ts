import type { Digest } from '../documents.js';
import type { HealthStatus, SyncStatus } from '../events/values.js';
import { sameJson } from '../../lib/json.js';
import type { ManifestEntry, ManifestIndex } from '../manifests.js';
import { wantedNamespaceMetadata } from '../namespace-metadata.js';
import type { ComparedResource } from '../records.js';
import { isApplication, type KubeObject, type ResourceRef, resourceKey } from '../resource.js';
import { comparisonBasis, type Setup } from '../setup.js';
import { contestedNames } from './evolve-operations.js';
import { type ApplicationState, resourcesOf, type TrackedResource, type Verdict } from './state.js';

/** One resource of an application: rendered, or left over from an earlier render. */
export interface ResourceRow {
  key: string;
  resource: ResourceRef;
  version: string;
  /** Left out for a leftover. */
  entry?: ManifestEntry;
  tracked?: TrackedResource;
  /** Left out when it has to be compared. */
  verdict?: Verdict;
}

export function manifestOf({ entry }: ResourceRow): Digest<KubeObject> | null {
  return entry?.manifest ?? null;
}

/** Everything that counts towards the sync status. Hooks do not. */
export function rowsOf(state: ApplicationState, setup: Setup, index: ManifestIndex): ResourceRow[] {
  const resources = resourcesOf(state);
  const basis = comparisonBasis(setup);
  const rendered = new Set<string>();
  const rows: ResourceRow[] = [];
  for (const entry of index.entries) {
    const key = resourceKey(entry.resource);
    rendered.add(key);
    if (!entry.hook)
      rows.push({ key, resource: entry.resource, version: entry.version, entry, tracked: resources[key] });
  }
  for (const [key, tracked] of Object.entries(resources)) {
    if (!rendered.has(key) && !tracked.hook)
      rows.push({ key, resource: tracked.resource, version: tracked.version, tracked });
  }
  for (const row of rows) {
    const { verdict, live } = row.tracked ?? {};
    const holds =
      verdict?.basis === basis && verdict.manifest === manifestOf(row) && verdict.liveDigest === (live?.digest ?? null);
    if (holds) row.verdict = verdict;
  }
  return rows;
}

export function isVisible({ verdict }: ResourceRow): boolean {
  return verdict?.status !== 'Untracked' && verdict?.status !== 'Hidden';
}

export function differs({ verdict }: ResourceRow): boolean {
  return verdict?.status === 'OutOfSync' && !verdict.leftover?.ignored;
}

export function namespaceDiffers(
  state: ApplicationState,
  setup: Setup,
  index: ManifestIndex,
  revisions: string[],
): boolean {
  const wanted = wantedNamespaceMetadata(setup, index, revisions);
  // Only a past state has had its metadata redacted.
  if (!wanted || state.namespace.redacted) return false;
  // A key that we left to another application is ours to set again once that one has let go of it.
  const contested = contestedNames(setup.context);
  return (
    !sameJson(wanted, state.namespace.metadata) || state.namespace.contested.some((name) => !contested.includes(name))
  );
}

export function syncStatusOf(rows: ResourceRow[], namespaceIsBehind: boolean): SyncStatus {
  if (namespaceIsBehind || rows.some(differs)) return 'OutOfSync';
  return rows.some(({ verdict }) => verdict?.status === 'Unknown') ? 'Unknown' : 'Synced';
}

const BEST_TO_WORST: HealthStatus[] = ['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded', 'Unknown'];

export function healthOf(rows: ResourceRow[], { id }: Setup): HealthStatus {
  const counted = rows.filter((row) => isVisible(row) && !row.entry?.ignoreHealth);
  if (counted.some(({ entry }) => entry) && !counted.some(({ tracked }) => tracked?.live)) return 'Missing';
  let worst = 0;
  for (const { resource, tracked } of counted) {
    const status = tracked?.live?.health?.status ?? 'Healthy';
    const isSelf = resource.name === id.name && resource.namespace === id.namespace;
    if (isApplication(resource) && (isSelf || status === 'Missing' || status === 'Unknown')) continue;
    worst = Math.max(worst, BEST_TO_WORST.indexOf(status));
  }
  return BEST_TO_WORST[worst] ?? 'Unknown';
}

/** A refusal that came after we applied this very manifest, to an object that has not changed since, is a later policy and no difference. */
export function isLaterPolicy({ tracked, entry }: ResourceRow, liveDigest: string): boolean {
  return tracked?.matched?.manifest === entry?.manifest && tracked?.matched?.liveDigest === liveDigest;
}

/** The manifest that the object last matched, if the object has changed since and that is not on record yet. */
export function departedManifest(
  { tracked }: ResourceRow,
  basis: string,
  { live }: ComparedResource,
): Digest<KubeObject> | null {
  const { matched, verdict } = tracked ?? {};
  const liveDigest = live?.digest ?? null;
  const isKnown = verdict?.status === 'OutOfSync' && verdict.liveDigest === liveDigest;
  return live !== undefined && matched?.basis === basis && matched.liveDigest !== liveDigest && !isKnown
    ? matched.manifest
    : null;
}
