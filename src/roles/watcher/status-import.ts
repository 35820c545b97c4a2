// What another controller, or a synclog whose events this log lacks, has left in an Application's status.
import { z } from 'zod';
import type { Clusters } from '../../infra/cluster/clusters.js';
import type { ApplicationState } from '../../domain/application/state.js';
import { type Draft, managerActor, type Origin } from '../../domain/events/index.js';
import { synclogThatWrote } from '../../domain/gap/witness.js';
import { isObject, type Json, type JsonObject, listAt, sameJson, textAt, valueAt } from '../../lib/json.js';
import type { InventoryEntry } from '../../domain/records.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import type { KubeObject } from '../../domain/resource.js';
import { type ApplicationDocument, NamespaceMetadata, projectNameOf } from '../../domain/spec/application.js';
import { clip } from '../../lib/text.js';
import { isStorableTime } from '../../lib/time.js';
import type { Recorder } from '../../streams/store/recorder.js';
import { ARGO_CD_MANAGER } from './control.js';
import { derivedId } from './document.js';

const name = z.string().max(1024);
// Whoever may edit an Application can write its status, and the history's columns hold less than JSON does.
const time = z.iso
  .datetime({ offset: true })
  .transform((text) => new Date(text).toISOString())
  .refine(isStorableTime);
const count = z.int().min(0).max(1_000_000_000);
const revisions = { revision: name.optional(), revisions: z.array(name).max(100).optional() };
const initiatedBy = z.object({ username: name.optional(), automated: z.boolean().optional() }).optional();

const ListedResource = z.object({
  group: name.default(''),
  kind: name,
  namespace: name.default(''),
  name,
  version: name.default(''),
  syncWave: z.int().optional(),
  hook: z.boolean().optional(),
});
const HistoryItem = z.looseObject({
  ...revisions,
  id: count.default(0),
  deployStartedAt: time.optional(),
  deployedAt: time,
  initiatedBy,
});
const EndedOperation = z.object({
  phase: z.enum(['Succeeded', 'Failed', 'Error']),
  startedAt: time,
  finishedAt: time,
  retryCount: count.default(0),
  operation: z.object({ initiatedBy, sync: z.object({ dryRun: z.boolean().optional() }).optional() }).optional(),
  syncResult: z.looseObject(revisions).optional(),
});

interface ForeignSync extends Pick<z.infer<typeof EndedOperation>, 'phase' | 'startedAt' | 'finishedAt'> {
  /** What has its sources and revisions. */
  holder: Record<string, unknown> & { revision?: string };
  historyId: number | null;
  attempts: number;
  by: z.infer<typeof initiatedBy>;
}

function revisionsOf(holder: { revision?: string; revisions?: string[] } | undefined): string[] {
  return holder?.revisions?.length ? holder.revisions : holder?.revision ? [holder.revision] : [];
}

function sourcesIn(holder: unknown): JsonObject {
  const sources = listAt(holder, 'sources');
  return sources.length > 0 ? { sources } : { source: valueAt(holder, 'source') };
}

/** Argo CD writes a source back without its false and empty fields, and with an empty `directory.jsonnet`. */
function withoutZeros(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => withoutZeros(item) ?? null) : undefined;
  if (!isObject(value)) return value || undefined;
  const entries = Object.entries(value)
    .map(([key, member]) => [key, key === 'valuesObject' ? member : withoutZeros(member)] as const)
    .filter(([, member]) => member !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The cluster that the status is about, which is not the spec's if that has been edited since. */
function clusterOf(application: KubeObject, clusters: Clusters): string | null {
  const compared = valueAt(application, 'status', 'sync', 'comparedTo', 'destination');
  const destination =
    textAt(compared, 'server') || textAt(compared, 'name') ? compared : valueAt(application, 'spec', 'destination');
  const server = textAt(destination, 'server');
  const resolved = clusters.resolve({ server, name: textAt(destination, 'name') });
  return 'cluster' in resolved ? resolved.cluster.server : server ? clip(withoutCredentials(server), 500) : null;
}

export function importStatus(application: KubeObject, clusters: Clusters, { documents }: Recorder): Draft[] {
  const inventory = listAt(application, 'status', 'resources').flatMap((item): InventoryEntry[] => {
    const { data } = ListedResource.safeParse(item);
    if (!data) return [];
    const { version, syncWave, hook, ...resource } = data;
    return [{ resource, version, wave: syncWave || undefined, hook: hook || undefined }];
  });
  const cluster = clusterOf(application, clusters);
  if (inventory.length === 0 || cluster === null) return [];

  const last = EndedOperation.safeParse(valueAt(application, 'status', 'operationState')).data;
  const synced = last?.phase === 'Succeeded' && !last.operation?.sync?.dryRun ? last.syncResult : undefined;
  const isOfThisSpec = synced && sameJson(withoutZeros(sourcesIn(synced)), withoutZeros(sourcesIn(application.spec)));
  // Argo CD judges a namespace by its last result, however that ended. Where it is content, we must not start a sync.
  const isContent = textAt(application, 'status', 'sync', 'status') === 'Synced';
  const result = isContent ? valueAt(application, 'status', 'operationState', 'syncResult') : synced;
  const metadata = NamespaceMetadata.safeParse(valueAt(result, 'managedNamespaceMetadata')).data;
  const data = {
    cluster,
    inventory: documents.write(inventory),
    syncedRevisions: isOfThisSpec ? revisionsOf(synced) : null,
    namespaceMetadata: metadata ? { labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {} } : null,
  };
  return [{ type: 'StatusImported', data }];
}

interface Look {
  origin: 'imported' | 'observed';
  withLast: boolean;
  /** The log has lost events, so the history goes on from the last id that it has. */
  recovers: boolean;
  clusters: Clusters;
}

/** The other controller's new syncs. One that we saw end has changed its inventory and namespace, so those come again. */
export function foreignSyncs(
  application: KubeObject,
  state: ApplicationState | undefined,
  how: Look,
  recorder: Recorder,
): (Draft & Partial<Origin>)[] {
  const syncs = unrecordedSyncs(application, state, how, recorder);
  const hasMovedOn = how.origin === 'observed' && syncs.length > 0;
  return hasMovedOn ? [...syncs, ...importStatus(application, how.clusters, recorder)] : syncs;
}

/** The synclog that wrote this sync into the status. It also copies Argo CD's, which end with that one's last write. */
function synclogBehind(
  application: KubeObject,
  { historyId, finishedAt }: Pick<ForeignSync, 'historyId' | 'finishedAt'>,
): string | undefined {
  const wasArgoCdThere = application.metadata.managedFields?.some(
    ({ manager, time = '' }) => manager === ARGO_CD_MANAGER && Date.parse(time) >= Date.parse(finishedAt),
  );
  const path = historyId === null ? ['operationState', 'finishedAt'] : ['history'];
  return wasArgoCdThere ? undefined : synclogThatWrote(application, ...path);
}

/** The syncs in `status.history`, and when observing the last one however it ended, that are not on record yet. */
function unrecordedSyncs(
  application: KubeObject,
  state: ApplicationState | undefined,
  how: Look,
  { vault }: Recorder,
): (Draft & Partial<Origin>)[] {
  const history = listAt(application, 'status', 'history').flatMap((item) => HistoryItem.safeParse(item).data ?? []);
  const last = how.withLast
    ? EndedOperation.safeParse(valueAt(application, 'status', 'operationState')).data
    : undefined;
  const syncs = history.map((item): ForeignSync => ({
    holder: item,
    historyId: item.id,
    phase: 'Succeeded',
    attempts: item.deployStartedAt === last?.startedAt ? (last?.retryCount ?? 0) + 1 : 1,
    startedAt: item.deployStartedAt ?? item.deployedAt,
    finishedAt: item.deployedAt,
    by: item.initiatedBy,
  }));
  if (last && !last.operation?.sync?.dryRun && !syncs.some(({ startedAt }) => startedAt === last.startedAt)) {
    const { phase, startedAt, finishedAt, retryCount, syncResult = {}, operation } = last;
    syncs.push({
      holder: syncResult,
      historyId: null,
      phase,
      attempts: retryCount + 1,
      startedAt,
      finishedAt,
      by: operation?.initiatedBy,
    });
  }

  // A rollback reads the sources as a spec, which is not valid without this.
  const destination = valueAt(application, 'spec', 'destination');
  const known = [state?.foreignSyncsUntil ?? '', state?.lastOperation?.finishedAt ?? ''].sort().at(-1) ?? '';
  const isNew = ({ historyId, finishedAt }: ForeignSync): boolean =>
    how.recovers && historyId !== null ? historyId >= (state?.nextHistoryId ?? 0) : finishedAt > known;
  return syncs
    .filter(isNew)
    .sort((a, b) => a.finishedAt.localeCompare(b.finishedAt))
    .map(({ holder, by, ...sync }) => ({ holder, by, sync, synclog: synclogBehind(application, sync) }))
    .map(({ holder, by, sync, synclog }) => ({
      type: 'SyncObserved',
      operation: derivedId(application.metadata.uid ?? '', sync.startedAt, sync.finishedAt, String(sync.historyId)),
      actor: synclog ? managerActor(clip(synclog, 128)) : 'argo-cd',
      data: {
        ...sync,
        origin: how.origin,
        project: clip(projectNameOf({ project: textAt(application, 'spec', 'project') }), 253),
        cluster: clusterOf(application, how.clusters),
        revisions: revisionsOf(holder),
        sources: vault.storeDocument<ApplicationDocument>({
          metadata: {},
          spec: { destination, ...sourcesIn(holder) },
        }),
        automated: by?.automated ?? false,
        declaredBy: by?.username,
        // The other controller's own message may quote a Secret or a file, and an event cannot be redacted.
        message: `${sync.phase === 'Succeeded' ? 'synced' : 'failed'} ${synclog ? 'as the status tells; this log does not have its events' : 'under another controller'}`,
      },
    }));
}
