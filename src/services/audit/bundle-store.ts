import { asRows, rowsIn } from '../../infra/log/archive/queries.js';
import { generateKeys, Keyring } from '../../infra/keys/keyring.js';
import { openDatabase, type Queryable } from '../../infra/log/database.js';
import { createStore } from '../../infra/log/store.js';
import { batchesOf } from '../../lib/batches.js';
import type { Logger } from '../../lib/logger.js';
import { applicationOf } from '../../domain/streams.js';
import { Destinations } from '../../streams/projections/destinations.js';
import { Queries, type Visibility } from '../../streams/projections/queries.js';
import { RunningOperations } from '../../streams/projections/write/operation-states.js';
import { projectNext } from '../../streams/projections/write/project-next.js';
import { DocumentCache } from '../../streams/store/documents.js';
import type { Bundle } from './bundle-read.js';

const EVENTS_PER_INSERT = 2000;
const BLOBS_PER_INSERT = 100;

const INSERT_EVENTS = `INSERT INTO events ${rowsIn('$1')}`;

const INSERT_BLOBS = `
  INSERT INTO blobs SELECT digest, length(bytes), salt, bytes
  FROM unnest($1::text[], $2::bytea[], $3::bytea[]) AS given(digest, salt, bytes)`;

export interface BundleStore {
  queries: Queries;
  /** All that it holds. */
  visibility: Visibility;
  close(): Promise<void>;
}

/** Loads a bundle into a database in memory and makes its history, so that a server's own queries can read it. */
export async function openBundleStore(bundle: Bundle, logger: Logger): Promise<BundleStore> {
  const db = await openDatabase({ inMemory: true }, logger);
  try {
    const head = await load(db, bundle);
    // Nothing is written or signed, so any keys will do.
    const store = createStore(db, new Keyring(generateKeys()), logger);
    const [documents, running] = [new DocumentCache(store.blobs), new RunningOperations()];
    for (let position = 0; position < head;) position = await projectNext(db, documents, running, head);
    await db.query('ANALYZE');
    const streams = [...new Set(bundle.events.map(({ stream }) => stream))];
    const namespaces = [...new Set(streams.flatMap((stream) => applicationOf(stream)?.namespace ?? []))];
    return {
      queries: new Queries(store, documents, new Destinations(db, documents, false)),
      visibility: { namespaces, streams: streams.filter((stream) => !applicationOf(stream)) },
      close: () => db.close(),
    };
  } catch (error) {
    await db.close();
    throw error;
  }
}

async function load(db: Queryable, { events, blobs }: Bundle): Promise<number> {
  for (const batch of batchesOf(events, EVENTS_PER_INSERT)) await db.query(INSERT_EVENTS, [asRows(batch)]);
  for (const batch of batchesOf([...blobs.values()], BLOBS_PER_INSERT))
    await db.query(
      INSERT_BLOBS,
      (['digest', 'salt', 'bytes'] as const).map((key) => batch.map((blob) => blob[key])),
    );
  const head = events.at(-1)?.position ?? 0;
  await db.query('UPDATE log_head SET position = $1', [head]);
  return head;
}
