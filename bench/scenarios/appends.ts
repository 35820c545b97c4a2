import { randomBytes, randomUUID } from 'node:crypto';
import { temporaryFolder } from '../../dev/processes.js';
import { startPostgres } from '../../dev/postgres.js';
import { generateKeys, Keyring } from '../../src/infra/keys/keyring.js';
import { openDatabase } from '../../src/infra/log/database.js';
import { createStore, type Store } from '../../src/infra/log/store.js';
import { createLogger } from '../../src/lib/logger.js';
import type { BenchOptions } from '../options.js';
import { figure, printTable, seconds } from '../report.js';
import { MODES } from '../rig.js';
import { cpuSeconds, startedHere } from '../usage.js';

const WRITERS = [1, 32, 512];
const DURATION_MS = 5_000;

/** As large as the average append of a first sync: three events and a blob. */
async function appendUntil(store: Store, endMs: number): Promise<number> {
  const stream = `application/argocd/${randomUUID()}`;
  const { epoch } = await store.log.claim(stream);
  let count = 0;
  for (; performance.now() < endMs; count++) {
    const common = { type: 'Filler', schema: 1, time: new Date().toISOString(), operation: stream, actor: 'automated' };
    const events = [0, 1, 2].map(() => ({ data: { text: randomBytes(145).toString('hex') }, ...common }));
    await store.log.append({ stream, events, blobs: [store.blobs.make(randomBytes(600))], fence: { epoch } });
  }
  return count;
}

export async function appends({ modes = ['embedded', 'postgres'] }: BenchOptions): Promise<void> {
  const logger = createLogger('warn');
  const rows = [['', 'Streams at once', 'Appends a second', 'CPU of the server for each']];
  for (const mode of modes) {
    const postgres = mode === 'embedded' ? undefined : await startPostgres();
    const db = await openDatabase(postgres ? { url: postgres.url } : { dataDir: temporaryFolder('data') }, logger);
    const store = createStore(db, new Keyring(generateKeys()), logger);
    for (const writers of WRITERS) {
      const [cpuBefore, endMs] = [cpuSeconds(startedHere('postgres')), performance.now() + DURATION_MS];
      let count = 0;
      const write = (): Promise<unknown> => appendUntil(store, endMs).then((made) => (count += made));
      const elapsed = await seconds(() => Promise.all(Array.from({ length: writers }, write)));
      const cpuMs = ((cpuSeconds(startedHere('postgres')) - cpuBefore) * 1000) / count;
      rows.push([MODES[mode], String(writers), figure(count / elapsed), postgres ? `${figure(cpuMs)} ms` : '']);
    }
    await db.close();
    await postgres?.stop();
  }
  printTable('Appends of three events and a blob, from one process', rows);
}
