// What another controller has left in an Application's status.
import { z } from 'zod';
import type { Clusters } from '../cluster/clusters.js';
import type { ApplicationState } from '../domain/application/state.js';
import type { Draft, Origin } from '../domain/events/index.js';
import { type Json, listAt, sameJson, textAt, valueAt } from '../domain/json.js';
import type { InventoryEntry } from '../domain/records.js';
import { withoutCredentials } from '../domain/repository-url.js';
import type { KubeObject } from '../domain/resource.js';
import { type ApplicationDocument, NamespaceMetadata, projectNameOf } from '../domain/spec/application.js';
import { clip } from '../domain/text.js';
import type { Recorder } from '../state/recorder.js';
import { derivedId } from './document.js';

const name = z.string().max(1024);
const time = z.iso.datetime({ offset: true }).transform((text) => new Date(text).toISOString());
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
  id: z.int().default(0),
  deployStartedAt: time.optional(),
  deployedAt: time,
  initiatedBy,
});
const EndedOperation = z.object({
  phase: z.enum(['Succeeded', 'Failed', 'Error']),
  startedAt: time,
  finishedAt: time,
  retryCount: z.int().default(0),
  operation: z.object({ initiatedBy, sync: z.object({ dryRun: z.boolean().optional() }).optional() }).optional(),
  syncResult: z.looseObject(revisions).optional(),
});

function revisionsOf(holder: { revision?: string; revisions?: string[] } | undefined): string[] {
  return holder?.revisions?.length ? holder.revisions : holder?.revision ? [holder.revision] : [];
}

function sourcesIn(holder: unknown): Json {
  const sources = listAt(holder, 'sources');
  return sources.length > 0 ? { sources } : { source: valueAt(holder, 'source') };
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
  const isOfThisSpec = synced && sameJson(sourcesIn(synced), sourcesIn(application.spec));
  const metadata = NamespaceMetadata.safeParse(synced?.managedNamespaceMetadata).data;
  const data = {
    cluster,
    inventory: documents.write(inventory),
    syncedRevisions: isOfThisSpec ? revisionsOf(synced) : null,
    namespaceMetadata: metadata ? { labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {} } : null,
  };
  return [{ type: 'StatusImported', data }];
}

/** The syncs in `status.history`, and when observing the last one however it ended, that are not on record yet. */
export function foreignSyncs(
  application: KubeObject,
  state: ApplicationState | undefined,
  how: { origin: 'imported' | 'observed'; withLast: boolean; clusters: Clusters },
  { vault }: Recorder,
): (Draft & Partial<Origin>)[] {
  const history = listAt(application, 'status', 'history').flatMap((item) => HistoryItem.safeParse(item).data ?? []);
  const last = how.withLast
    ? EndedOperation.safeParse(valueAt(application, 'status', 'operationState')).data
    : undefined;
  const syncs = history.map((item) => ({
    holder: item as Record<string, unknown> & { revision?: string },
    historyId: item.id as number | null,
    phase: 'Succeeded' as z.infer<typeof EndedOperation>['phase'],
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

  const known = [state?.foreignSyncsUntil ?? '', state?.lastOperation?.finishedAt ?? ''].sort().at(-1) ?? '';
  return syncs
    .filter(({ finishedAt }) => finishedAt > known)
    .sort((a, b) => a.finishedAt.localeCompare(b.finishedAt))
    .map(({ holder, by, ...sync }) => ({
      type: 'SyncObserved',
      operation: derivedId(application.metadata.uid ?? '', sync.startedAt, sync.finishedAt, String(sync.historyId)),
      actor: 'argo-cd',
      data: {
        ...sync,
        origin: how.origin,
        project: clip(projectNameOf({ project: textAt(application, 'spec', 'project') }), 253),
        cluster: clusterOf(application, how.clusters),
        revisions: revisionsOf(holder),
        sources: vault.storeDocument<ApplicationDocument>({ metadata: {}, spec: sourcesIn(holder) }),
        automated: by?.automated ?? false,
        declaredBy: by?.username,
        // The other controller's own message may quote a Secret or a file, and an event cannot be redacted.
        message: `${sync.phase === 'Succeeded' ? 'synced' : 'failed'} under another controller`,
      },
    }));
}
