import { applicationDocuments } from '../../domain/application/reconcile-stage.js';
import type { ApplicationState } from '../../domain/application/state.js';
import type { Render } from '../../domain/events/comparing.js';
import { isListOfNames, isRedactedCopy } from '../../domain/redaction.js';
import { setDocuments } from '../../domain/set/plan.js';
import {
  type ApplicationId,
  applicationOf,
  idOfStream,
  qualifiedName,
  SET_STREAMS,
  SYSTEM_STREAM,
} from '../../domain/streams.js';
import { readLatest } from '../../infra/log/read-events.js';
import type { Store } from '../../infra/log/store.js';
import type { ApplicationIndex } from '../../streams/application/application-index.js';
import { loadSet } from '../../streams/set/load-set.js';
import type { DocumentCache } from '../../streams/store/documents.js';
import { loadState } from '../../streams/application/load-state.js';

export interface Parts {
  store: Store;
  documents: DocumentCache;
  applications: ApplicationIndex;
}

/** Why a blob, which these streams name, must not be redacted. */
export async function reasonToKeep(parts: Parts, digest: string, streams: string[]): Promise<string | undefined> {
  if (await parts.store.blobs.isRedacted(digest)) return undefined;
  const value = await parts.documents.find(digest);
  if (isListOfNames(value) || isRedactedCopy(value))
    return 'it lists resources and digests, and the log cannot be read without it';
  for (const stream of streams) {
    const id = applicationOf(stream);
    const isUsedByOther = stream.startsWith(SET_STREAMS) ? isUsedBySet : isLatestOf;
    const isCurrent = id ? await isUsedBy(parts, id, digest) : await isUsedByOther(parts, stream, digest);
    if (isCurrent)
      return `it is still current for ${id ? `application ${qualifiedName(id)}` : stream}; replace it first`;
  }
  return undefined;
}

export async function isUsedBy(
  { store, documents, applications }: Parts,
  id: ApplicationId,
  digest: string,
): Promise<boolean> {
  // A deleted application is not in the index, and its operation may still be running.
  const state = applications.get(id) ?? (await loadState(store, id, () => documents.open()));
  if (documentsInUse(state).includes(digest)) return true;
  const renders = [state.present ? state.render : null, state.operation?.render];
  const holds = async (render: Render | null | undefined): Promise<boolean> =>
    !!render && ((await documents.find(render.output))?.objects.some(({ manifest }) => manifest === digest) ?? false);
  return (await Promise.all(renders.map(holds))).includes(true);
}

function documentsInUse(state: ApplicationState): (string | null | undefined)[] {
  const { present, queue, operation } = state;
  const started = operation?.started;
  return [
    ...(present ? [...applicationDocuments(state), state.namespace.plan] : []),
    ...queue.flatMap(({ request }) => [request.request, request.sources]),
    ...[started?.application, started?.request, started?.sources, started?.context.settings, started?.context.project],
    ...[operation?.context.project, operation?.latestProject],
    ...[operation?.render?.manifests, operation?.attempt.planDigest],
  ];
}

async function isUsedBySet({ store, documents }: Parts, stream: string, digest: string): Promise<boolean> {
  const state = await loadSet(store, documents, idOfStream(SET_STREAMS, stream));
  const generated = (state.generation && (await documents.find(state.generation.applications))) ?? [];
  const manifests = [...generated, ...Object.values(state.intents)].map(({ manifest }) => manifest);
  return [...setDocuments(state), state.generation?.parameters, ...manifests].includes(digest);
}

async function isLatestOf({ store: { db } }: Parts, stream: string, digest: string): Promise<boolean> {
  if (stream === SYSTEM_STREAM) {
    const [settings, policy] = await Promise.all([
      readLatest(db, stream, ['SettingsObserved']),
      readLatest(db, stream, ['PolicyObserved']),
    ]);
    return [settings?.data.settings, policy?.data.policy].includes(digest);
  }
  const last = await readLatest(db, stream, ['ProjectObserved', 'ProjectRemoved']);
  return last?.type === 'ProjectObserved' && last.data.project === digest;
}
