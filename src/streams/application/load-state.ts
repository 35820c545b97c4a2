import { evolve, foldedDocument } from '../../domain/application/evolve.js';
import { type ApplicationState, initialState, SNAPSHOT_FORMAT } from '../../domain/application/state.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents } from '../../domain/events/index.js';
import { type ApplicationId, applicationStream } from '../../domain/streams.js';
import type { Store } from '../../infra/log/store.js';
import type { DocumentSet } from '../store/documents.js';

const PAGE = 2000;

/** Folds in those of the events that come next. Repeats are passed over, and so is all that follows a gap. */
export async function fold(state: ApplicationState, envelopes: Envelope[], documents: DocumentSet): Promise<void> {
  const events = asEvents(envelopes);
  await documents.load(events.map((event) => (event.version > state.version ? foldedDocument(event) : undefined)));
  for (const event of events) if (event.version === state.version + 1) evolve(state, event, documents);
}

/** Reads the stream from where the state stands, to its end or to a version. */
export async function foldFromLog(
  store: Store,
  state: ApplicationState,
  documents: () => DocumentSet,
  until?: number,
): Promise<void> {
  for (;;) {
    const page = await store.log.readStream(applicationStream(state.id), { after: state.version, until, limit: PAGE });
    await fold(state, page, documents());
    if (page.length < PAGE) return;
  }
}

/** The latest snapshot, unless that is past `until`; otherwise the state before the first event. */
export async function startingState(store: Store, id: ApplicationId, until = Infinity): Promise<ApplicationState> {
  const snapshot = await store.snapshots.load(applicationStream(id), SNAPSHOT_FORMAT);
  return snapshot && snapshot.version <= until ? (snapshot.state as ApplicationState) : initialState(id);
}

/** An application as it is now, or as it was at a version of its stream. */
export async function loadState(
  store: Store,
  id: ApplicationId,
  documents: () => DocumentSet,
  until?: number,
): Promise<ApplicationState> {
  const state = await startingState(store, id, until);
  await foldFromLog(store, state, documents, until);
  return state;
}

/** Only a state at rest is saved: a running operation is rebuilt from its own events. */
export async function saveSnapshot(store: Store, state: ApplicationState): Promise<void> {
  if (!state.operation) await store.snapshots.save(applicationStream(state.id), SNAPSHOT_FORMAT, state.version, state);
}
