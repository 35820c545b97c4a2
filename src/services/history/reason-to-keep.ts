import { foldedDocument } from '../../domain/application/evolve.js';
import { applicationDocuments } from '../../domain/application/reconcile-stage.js';
import type { ApplicationState } from '../../domain/application/state.js';
import type { Render } from '../../domain/events/comparing.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Event, type EventType } from '../../domain/events/index.js';
import { setDocuments } from '../../domain/set/plan.js';
import {
  type ApplicationId,
  applicationOf,
  idOfStream,
  qualifiedName,
  SET_STREAMS,
  SYSTEM_STREAM,
} from '../../domain/streams.js';
import { ENVELOPE_COLUMNS, readLatest } from '../../infra/log/read-events.js';
import type { Store } from '../../infra/log/store.js';
import type { ApplicationIndex } from '../../streams/application/application-index.js';
import { loadSet } from '../../streams/set/load-set.js';
import type { DocumentCache } from '../../streams/store/documents.js';
import { loadState } from '../../streams/application/load-state.js';

interface Parts {
  store: Store;
  documents: DocumentCache;
  applications: ApplicationIndex;
}

const INDEXING: EventType[] = [
  'PlanCreated',
  'ResourcesCompared',
  'StatusImported',
  'ManifestsRendered',
  'OperationStarted',
];

// A blob has the same role in all events of a type, so one of each is enough.
const EVENTS_NAMING = `
  SELECT DISTINCT ON (type) ${ENVELOPE_COLUMNS} FROM events
  WHERE stream = ANY($1) AND type = ANY($2) AND strpos(data::text, $3) > 0 ORDER BY type, position`;

/** Why a blob, which these streams name, must not be redacted. */
export async function reasonToKeep(parts: Parts, digest: string, streams: string[]): Promise<string | undefined> {
  if (await parts.store.blobs.isRedacted(digest)) return undefined;
  const naming = asEvents(await parts.store.db.query<Envelope>(EVENTS_NAMING, [streams, INDEXING, digest]));
  if (naming.some((event) => indexesOf(event).includes(digest))) {
    return 'it is a plan or an index, which holds names and digests, and without which the log cannot be read';
  }
  for (const stream of streams) {
    const id = applicationOf(stream);
    const isUsedByOther = stream.startsWith(SET_STREAMS) ? isUsedBySet : isLatestOf;
    const isCurrent = id ? await isUsedBy(parts, id, digest) : await isUsedByOther(parts, stream, digest);
    if (isCurrent)
      return `it is still current for ${id ? `application ${qualifiedName(id)}` : stream}; replace it first`;
  }
  return undefined;
}

function indexesOf(event: Event): (string | undefined)[] {
  if (event.type === 'ManifestsRendered') return [event.data.manifests, event.data.output];
  if (event.type !== 'OperationStarted') return [foldedDocument(event)];
  return [event.data.inventory, event.data.render?.manifests, event.data.render?.output];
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
    ...(present ? applicationDocuments(state) : []),
    ...queue.flatMap(({ request }) => [request.request, request.sources]),
    ...[started?.application, started?.request, started?.sources, started?.context.settings, started?.context.project],
    ...[operation?.context.project, operation?.latestProject],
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
