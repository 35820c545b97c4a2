import pLimit from 'p-limit';
import { APPLICATION_STREAMS, applicationOf } from '../../domain/streams.js';
import type { Store } from '../../infra/log/store.js';
import { differingPaths } from '../../lib/json.js';
import { applicationAggregate } from '../../streams/application/load-state.js';
import { DocumentCache, MissingDocumentError } from '../../streams/store/documents.js';
import { StreamFold } from '../../streams/store/fold.js';
import type { Findings } from './verdict.js';

const PARALLEL_FOLDS = 4;

/** Workers and `state --at` start from snapshots, which anyone with the database can edit. So they are folded again, and compared. */
export async function verifySnapshots(store: Store, findings: Findings): Promise<void> {
  const documents = new DocumentCache(store.blobs);
  const streams = (await store.log.streams(APPLICATION_STREAMS)).filter(({ stream }) => applicationOf(stream));
  await pLimit(PARALLEL_FOLDS).map(streams, async ({ stream }) => {
    // A stream that needs a redacted blob has nothing to be compared with.
    const problem = await firstDifference(store, documents, stream).catch((error: unknown) => {
      if (!(error instanceof MissingDocumentError)) throw error;
    });
    if (problem) findings.report(null, `The snapshot of ${stream} ${problem}. Run \`synclog rebuild --full\`.`);
  });
}

async function firstDifference(store: Store, documents: DocumentCache, stream: string): Promise<string | undefined> {
  const fold = new StreamFold(store, applicationAggregate, stream);
  const state = applicationAggregate.initialState(stream);
  for (;;) {
    const snapshots = await store.snapshots.loadNext(stream, applicationAggregate.snapshotFormat, state.version);
    if (snapshots.length === 0) return undefined;
    for (const { version, state: stored } of snapshots) {
      await fold.catchUp(state, () => documents.open(), version);
      const [path] = state.version === version ? differingPaths(stored, state) : ['version'];
      if (path !== undefined) return `at version ${version} differs from the log in ${path || 'all'}`;
    }
  }
}
