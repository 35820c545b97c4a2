import type { ApplicationState } from '../../domain/application/state.js';
import { APPLICATION_STREAMS, applicationOf } from '../../domain/streams.js';
import { eventsApart } from '../../infra/log/snapshots.js';
import type { Store } from '../../infra/log/store.js';
import { DocumentCache, MissingDocumentError } from '../store/documents.js';
import { applicationAggregate } from '../application/load-state.js';
import { StreamFold } from '../store/fold.js';
import { RunningOperations } from './write/operation-states.js';
import { projectNext } from './write/project-next.js';
import { lastSoundSnapshot, openAtSnapshot, rewindProjections } from './write/snapshots.js';
import { SegmentUnavailableError } from '../../infra/log/archive/archive.js';
import { checkArchive } from '../../infra/log/archive/queries.js';

export interface Rebuilt {
  /** The position of the snapshot that the read models started from; 0 for none. */
  from: number;
  position: number;
  /** How many had their snapshot made again. */
  applications: number;
  /** Streams that need a blob or a segment which is gone. Each keeps the snapshot that it had. */
  unfolded: { stream: string; problem: string }[];
}

/**
 * Makes the read models and the latest snapshots again from the log: from the nearest earlier snapshots or, with
 * `full`, from the first event. Servers may keep running.
 */
export async function rebuildProjections(store: Store, { full = false } = {}): Promise<Rebuilt> {
  const { db, log, blobs, snapshots } = store;
  const documents = new DocumentCache(blobs);
  const start = full ? 0 : await lastSoundSnapshot(db);
  // The history is not thrown away unless it can be made again.
  await checkArchive(db, { after: start }, { operations: await openAtSnapshot(db, start), until: start });
  const from = await rewindProjections(db, documents, start);
  const head = await log.head();
  const running = new RunningOperations();
  let position = from;
  while (position < head) position = await projectNext(db, documents, running, head);
  await db.query('ANALYZE operations, drift');

  const streams = (await log.streams(APPLICATION_STREAMS)).filter(({ stream }) => applicationOf(stream));
  const unfolded: Rebuilt['unfolded'] = [];
  for (const { stream } of streams) {
    await rebuildSnapshots(store, documents, stream, full).catch((error: unknown) => {
      if (!(error instanceof MissingDocumentError || error instanceof SegmentUnavailableError)) throw error;
      unfolded.push({ stream, problem: error.message });
    });
  }
  // A state may have been folded before a redaction, and saved after it.
  for (const { digest } of await blobs.redactions(head)) await snapshots.clear(await blobs.streamsNaming(digest));
  return { from, position, applications: streams.length - unfolded.length, unfolded };
}

async function rebuildSnapshots(store: Store, documents: DocumentCache, stream: string, full: boolean): Promise<void> {
  const { snapshots } = store;
  const start = full ? null : await snapshots.loadEarlier(stream, applicationAggregate.snapshotFormat);
  const state = (start?.state as ApplicationState | undefined) ?? applicationAggregate.initialState(stream);

  const made: string[] = [];
  let due = state.version + eventsApart();
  const evolve: typeof applicationAggregate.evolve = (...step) => {
    applicationAggregate.evolve(...step);
    if (state.version < due || state.operation) return;
    const text = JSON.stringify(state);
    made.push(text);
    due = state.version + eventsApart(text.length);
  };
  const fold = new StreamFold(store, { ...applicationAggregate, evolve }, stream);
  await fold.catchUp(state, () => documents.open());
  if (!state.operation) made.push(JSON.stringify(state));

  // Only now, since a stream that cannot be folded is better off with what it had.
  await (start ? snapshots.rewind(stream, start.version) : snapshots.clear([stream]));
  for (const text of made) await fold.saveSnapshot(JSON.parse(text) as ApplicationState);
}
