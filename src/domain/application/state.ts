import type { Digest } from '../documents.js';
import type { Render, ResolvedBase } from '../events/comparing.js';
import type { DataOf } from '../events/index.js';
import type { Request } from '../events/syncing.js';
import { type ConditionType, DeletePhase, type Observation } from '../events/values.js';
import type { Context } from '../events/watching.js';
import type { Gap } from '../gap/state.js';
import { newRollbackState, type Pause, type RollbackState } from '../guard-rails/state.js';
import type { OperationState } from '../operation/state.js';
import type { ComparedResource, InventoryEntry, ResourceResult, SourceHolder, ToolOutput } from '../records.js';
import { type KubeObject, namespaceRef, resourceKey } from '../resource.js';
import type { NamespaceMetadata } from '../spec/application.js';
import type { ApplicationId } from '../streams.js';
import type { Heals } from './heals.js';

/** Raise this with any change to the state's shape or meaning. Snapshots in another format are passed over. */
export const SNAPSHOT_FORMAT = 7;

/** A comparison's result, which holds for as long as the manifest, the basis and the live object are the same. */
export interface Verdict extends Pick<ComparedResource, 'manifest' | 'status' | 'sharedWith' | 'failure' | 'leftover'> {
  basis: string;
  liveDigest: string | null;
  /** A sync has found nothing to write, or has written it. Being Synced says less: ignored fields or ownership may differ. */
  leavesNothingToWrite?: true;
}

export interface TrackedResource extends InventoryEntry {
  /** It is in the inventory, and so may be pruned. */
  owned: boolean;
  /** A worker that was given up for dead may still create it, so it never leaves the inventory for being absent. */
  doubtful?: true;
  /** A write of ours is on its way, and what the watcher sees may be its echo. */
  writing?: true;
  /** Null if it is absent, and left out if it has not been read. */
  live?: Observation | null;
  /** The version of the stream at which `live` was recorded. */
  liveAt: number;
  changedBy?: string | null;
  /** When the watcher last recorded a change to it. */
  changedAt?: string;
  verdict?: Verdict;
  /** The last `CausesObserved`, and its version in the stream. */
  diagnosis?: Pick<DataOf<'CausesObserved'>, 'uid' | 'digest' | 'health' | 'causes'> & { version: number };
  /** The last manifest and live object that were known to match. */
  matched?: { manifest: Digest<KubeObject>; liveDigest: string; basis: string };
  /** Its random fields have values that no render on record has. They stay until a hard refresh. */
  keepsLiveValues?: true;
  /** The drift that is on record since it last matched: for each field, who changed it. */
  drifted?: Record<string, string | null>;
  /** What callers of the API have written to it since it last matched, each with the object that they had read. */
  callerWrites?: {
    auditId: string;
    actor: string;
    uid: string;
    resourceVersion: string;
    deletes: boolean;
    fields: string[];
  }[];
  /** For a Namespace: what has left the inventory from inside it. Someone else may have taken that, or made it again. */
  formerMembers?: Record<string, Pick<InventoryEntry, 'resource' | 'version'>>;
}

export type Resources = Record<string, TrackedResource>;

export interface Explained {
  message: string;
  output?: Digest<ToolOutput>;
}

export interface QueuedRequest {
  id: string;
  actor: string;
  uid: string | null;
  request: Request;
  /** The version and the time of its `SyncRequested`. */
  asked: { version: number; time: string };
}

export interface EndedOperation extends Explained {
  id: string;
  actor: string;
  request: Request;
  sources: Digest<SourceHolder>;
  phase: 'Succeeded' | 'Failed' | 'Error';
  startedAt: string;
  finishedAt: string;
  attempts: number;
  revisions: string[];
  results: Digest<ResourceResult[]>;
}

export interface HistoryEntry {
  id: number;
  operation: string;
  revisions: string[];
  sources: Digest<SourceHolder>;
  startedAt: string;
  finishedAt: string;
  initiatedBy: { username?: string; automated?: true };
}

/** All that belongs to one uid. An Application made again under the same name starts from a new one of these. */
export interface Incarnation {
  /** The version of the stream at which this uid was first seen. */
  firstVersion: number;
  /** The same, unless it was removed and came back, as after a restore of etcd. */
  presentSince: number;
  context: Context | null;
  /** The latest reason to resolve the revision again. `retry` and `hard` are the versions of the latest of their kind. */
  refresh: { version: number; position: number; time: string; retry: number; hard: number };
  resolution: { asOf: number; revisions: string[]; failure?: Explained } | null;
  /** The position in the log at which the target came to resolve to these revisions. */
  resolvedSince: number;
  dependencies: DataOf<'DependenciesObserved'> | null;
  rollback: RollbackState;
  /** The last render that succeeded. */
  render: (Render & { basis: string }) | null;
  /** Those of `render`, and the version at which they were resolved. */
  remoteBases: { asOf: number; bases: ResolvedBase[] } | null;
  renderFailure: (Explained & { basis: string; asOf: number }) | null;
  hardRenderedAsOf: number;
  secretsLost: boolean;
  gap?: Gap;
  unreachable: string | null;
  /** By cluster, so that a change of destination never deletes in the wrong one. */
  clusters: Record<string, Resources>;
  imported: { syncedRevisions: string[] | null } | null;
  /** The target that automated sync has reached, or has failed to. */
  tried: { desired: string; failure?: { rules: string; message: string } } | null;
  heals: Heals;
  /** `plan` is where `metadata` was copied from. If that has been `redacted`, what was applied is no longer known. */
  namespace: { metadata: NamespaceMetadata | null; contested: string[]; plan?: Digest; redacted?: true };
  lastOperation: EndedOperation | null;
  /** The last that was no dry run. */
  lastRealOperation: Pick<EndedOperation, 'id' | 'finishedAt'> | null;
  history: HistoryEntry[];
  nextHistoryId: number;
  lastClaim: string | null;
  /** When the latest sync that another controller ran, and that is on record, ended. */
  foreignSyncsUntil: string | null;
  status: Omit<DataOf<'StatusChanged'>, 'basedOn'> | null;
  healthSince: string | null;
  reconciledAt: string | null;
  conditions: Partial<Record<ConditionType, Explained & { since: string }>>;
  orphans: DataOf<'OrphansObserved'> | null;
  /** What Argo CD has sent about it. */
  notified?: string[];
  /** The operation of another application that deleted it. */
  prunedBy: (DataOf<'ApplicationPruned'> & { actor: string }) | null;
  /** The caller of the API who deleted it. */
  deletedBy: { auditId: string; actor: string; reason?: string } | null;
  /** The delete hooks that its deletion has run so far. */
  deleteHooksDone: DeletePhase[];
  /** Its resources and delete hooks have been dealt with, so its finalizers may go. */
  cleanedUp: boolean;
}

export interface ApplicationState extends Incarnation {
  id: ApplicationId;
  version: number;
  /** The latest observation. It outlives the Application's removal, as `present` does not. */
  observed: DataOf<'ApplicationObserved'> | null;
  present: boolean;
  /** It outlives the Application too, so that making that again does not end it. */
  pause: Pause | null;
  queue: QueuedRequest[];
  operation: OperationState | null;
}

export function newIncarnation(): Incarnation {
  return {
    firstVersion: 0,
    presentSince: 0,
    context: null,
    refresh: { version: 0, position: 0, time: '1970-01-01T00:00:00.000Z', retry: 0, hard: 0 },
    resolution: null,
    resolvedSince: 0,
    dependencies: null,
    rollback: newRollbackState(),
    render: null,
    remoteBases: null,
    renderFailure: null,
    hardRenderedAsOf: 0,
    secretsLost: false,
    gap: undefined,
    unreachable: null,
    clusters: {},
    imported: null,
    tried: null,
    heals: {},
    namespace: { metadata: null, contested: [] },
    lastOperation: null,
    lastRealOperation: null,
    history: [],
    nextHistoryId: 0,
    lastClaim: null,
    foreignSyncsUntil: null,
    status: null,
    healthSince: null,
    reconciledAt: null,
    conditions: {},
    orphans: null,
    notified: undefined,
    prunedBy: null,
    deletedBy: null,
    deleteHooksDone: [],
    cleanedUp: false,
  };
}

export function initialState(id: ApplicationId): ApplicationState {
  return {
    id,
    version: 0,
    observed: null,
    present: false,
    pause: null,
    queue: [],
    operation: null,
    ...newIncarnation(),
  };
}

/** The resources at the current destination. */
export function resourcesOf({ context, clusters }: ApplicationState): Resources {
  return (context?.cluster && clusters[context.cluster.server]) ?? {};
}

export function inventoryOf(state: ApplicationState): InventoryEntry[] {
  return Object.values(resourcesOf(state))
    .filter(({ owned }) => owned)
    .map(({ resource, version, hook, live, wave, pruneLast }) => ({
      resource,
      version,
      hook,
      ...(live ? { wave: live.wave, pruneLast: live.pruneLast } : { wave, pruneLast }),
    }));
}

/** What is in the inventory in a namespace, or has left it since a sync last ended with the Namespace rendered. */
export function namespaceMembers(
  resources: Resources,
  namespace: string,
): Pick<InventoryEntry, 'resource' | 'version'>[] {
  const present = Object.entries(resources).filter(
    ([, { resource, owned, hook }]) => owned && !hook && resource.namespace === namespace,
  );
  return Object.values({
    ...resources[resourceKey(namespaceRef(namespace))]?.formerMembers,
    ...Object.fromEntries(present),
  });
}

/** Whether we compare it with the cluster, be it to sync it or only to watch. */
export function isFollowed({ present, observed }: ApplicationState): boolean {
  return present && observed?.control !== 'released';
}

export function isDriven({ present, observed }: ApplicationState): boolean {
  return present && observed?.control === 'driven';
}

/** Whether it has an operation that is neither waiting nor about to retry. */
export function isApplying({ operation }: ApplicationState): boolean {
  return operation !== null && !operation.attempt.waiting && !operation.attempt.retry;
}
