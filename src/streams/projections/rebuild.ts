import { initialState } from '../../domain/application/state.js';
import { APPLICATION_STREAMS, applicationOf } from '../../domain/streams.js';
import type { Store } from '../../infra/log/store.js';
import { DocumentCache, MissingDocumentError } from '../store/documents.js';
import { applicationAggregate } from '../application/load-state.js';
import { StreamFold } from '../store/fold.js';
import { RunningOperations } from './write/operation-states.js';
import { projectNext } from './write/project-next.js';

export interface Rebuilt {
  position: number;
  /** How many had their snapshot made again. */
  applications: number;
  /** Streams that need a blob which is gone. Each keeps the snapshot that it had. */
  unfolded: { stream: string; problem: string }[];
}

/** Throws the read models and the snapshots away, and makes them again from the log. Servers may keep running. */
export async function rebuildProjections(store: Store): Promise<Rebuilt> {
  const documents = new DocumentCache(store.blobs);
  await store.db.query('SELECT reset_projections()');
  const head = await store.log.head();
  const running = new RunningOperations();
  let position = 0;
  while (position < head) position = await projectNext(store.db, documents, running, head);
  await store.db.query('ANALYZE operations, drift');
  return { position, ...(await rebuildSnapshots(store, documents)) };
}

async function rebuildSnapshots(store: Store, documents: DocumentCache): Promise<Omit<Rebuilt, 'position'>> {
  const streams = await store.log.streams(APPLICATION_STREAMS);
  const unfolded: Rebuilt['unfolded'] = [];
  for (const { stream } of streams) {
    const id = applicationOf(stream);
    if (!id) continue;
    try {
      const state = initialState(id);
      const fold = new StreamFold(store, applicationAggregate, stream);
      await fold.catchUp(state, () => documents.open());
      await store.snapshots.clear([stream]);
      if (!state.operation) await fold.saveSnapshot(state);
    } catch (error) {
      if (!(error instanceof MissingDocumentError)) throw error;
      unfolded.push({ stream, problem: error.message });
    }
  }
  return { applications: streams.length - unfolded.length, unfolded };
}
