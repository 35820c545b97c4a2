import { randomUUID } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryRoot } from '../../dev/paths.js';
import { archiverUrl, startPostgres } from '../../dev/postgres.js';
import { runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { stamp } from '../../src/domain/events/index.js';
import { generateKeys, Keyring } from '../../src/infra/keys/keyring.js';
import { openFreeing } from '../../src/infra/log/archive/freeing.js';
import { openDatabase } from '../../src/infra/log/database.js';
import { createStore } from '../../src/infra/log/store.js';
import { createLogger } from '../../src/lib/logger.js';
import { archiveLog } from '../../src/services/archive/archiver.js';
import { startProjections } from '../../src/streams/projections/projections.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { fill, START_MS } from '../large-log.js';
import type { BenchOptions } from '../options.js';
import { figure, printTable, progress, seconds } from '../report.js';
import type { Verified } from '../verify-process.js';

/** Far less than the events would take, so a verifier that held them would fail. */
const HEAP_MIB = 192;

const mib = (bytes: number): string => `${figure(bytes / 2 ** 20)} MiB`;

export async function verify({ events = 1_000_000 }: BenchOptions): Promise<void> {
  const postgres = await startPostgres();
  const { url } = postgres;
  const [keys, logger] = [generateKeys(), createLogger('warn')];
  const store = createStore(await openDatabase({ url }, logger), new Keyring(keys), logger);
  const rows = [['Log', 'Events', 'Time', 'Live memory, at most', 'Resident, at most', 'Database']];

  const measure = async (name: string): Promise<void> => {
    progress(`Verifying: ${name}`);
    await store.db.query('VACUUM ANALYZE');
    const node = ['--import', 'tsx', '--expose-gc', `--max-old-space-size=${HEAP_MIB}`, 'bench/verify-process.ts'];
    const output = await runOrThrow(process.execPath, node, {
      cwd: repositoryRoot,
      input: JSON.stringify({ url, keys }),
    });
    const { events: count, seconds: time, liveBytes, residentBytes } = JSON.parse(output) as Verified;
    const [size] = await store.db.query<{ bytes: number }>('SELECT pg_database_size(current_database()) AS bytes');
    rows.push([name, String(count), `${figure(time)} s`, mib(liveBytes), mib(residentBytes), mib(size?.bytes ?? NaN)]);
  };

  try {
    const data = { log: randomUUID(), cluster: 'bench', namespace: 'argocd', keys: store.keyring.ids };
    const first = stamp({ type: 'LogCreated', data }, { time: new Date(START_MS).toISOString(), actor: 'synclog' });
    await store.log.append({ stream: 'system', events: [first] });
    let round = 0;
    for (const [name, share] of Object.entries({ 'A quarter': 0.25, Half: 0.5, Whole: 1 })) {
      round = await fill(store, events * share, round);
      const projections = startProjections({ store, documents: new DocumentCache(store.blobs), logger });
      await projections.catchUp().finally(() => projections.stop());
      await measure(name);
    }

    progress('Archiving');
    const location = temporaryFolder('archive');
    const free = await openFreeing(store.db, await archiverUrl(url), logger);
    const time = await seconds(() =>
      archiveLog(store, { before: new Date().toISOString(), location, actor: 'bench', free }, logger),
    );
    await store.db.query('VACUUM FULL');
    await measure('Whole, archived');

    printTable(`Verifying, in a heap of ${HEAP_MIB} MiB`, rows);
    const sizes = readdirSync(location).map((name) => statSync(join(location, name)).size);
    const bytes = sizes.reduce((sum, size) => sum + size, 0);
    console.log(`\nArchiving took ${figure(time)} s, and wrote ${mib(bytes)} in ${sizes.length} segments.`);
  } finally {
    await store.db.close();
    await postgres.stop();
  }
}
