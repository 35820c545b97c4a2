import { evolve, foldedDocument } from '../../domain/application/evolve.js';
import { type ApplicationState, initialState, SNAPSHOT_FORMAT } from '../../domain/application/state.js';
import type { Aggregate } from '../../domain/decider.js';
import { APPLICATION_STREAMS, type ApplicationId, applicationStream, idOfStream } from '../../domain/streams.js';
import type { Store } from '../../infra/log/store.js';
import type { DocumentSet } from '../store/documents.js';
import { StreamFold } from '../store/fold.js';

export const applicationAggregate: Aggregate<ApplicationState> = {
  snapshotFormat: SNAPSHOT_FORMAT,
  initialState: (stream) => initialState(idOfStream(APPLICATION_STREAMS, stream)),
  foldedDocuments: (event) => [foldedDocument(event)],
  evolve,
};

/** An application as it is now, or as it was at a version of its stream. */
export function loadState(
  store: Pick<Store, 'log' | 'snapshots'>,
  id: ApplicationId,
  documents: () => DocumentSet,
  until?: number,
): Promise<ApplicationState> {
  return new StreamFold(store, applicationAggregate, applicationStream(id)).load(documents, until);
}
