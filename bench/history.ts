// Times every kind of page on a large log.
//   npx tsx bench/history.ts [--events 1000000] [--database-url URL-of-an-empty-database]
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { startPostgres } from '../dev/postgres.js';
import { openDatabase } from '../src/infra/log/database.js';
import { createStore, type Store } from '../src/infra/log/store.js';
import { startProjections } from '../src/streams/projections/projections.js';
import { type HistoryFilter, Queries } from '../src/streams/projections/queries.js';
import { createLogger } from '../src/lib/logger.js';
import { generateKeys, Keyring } from '../src/infra/keys/keyring.js';
import { DocumentCache } from '../src/streams/store/documents.js';
import { ApplicationIndex } from '../src/streams/application/application-index.js';
import { outlineOf } from '../src/services/applications/outline.js';
import { blame } from '../src/services/investigating/blame.js';
import { GitAnswers } from '../src/services/investigating/git-answers.js';
import { restore } from '../src/services/investigating/restore.js';
import { where } from '../src/services/investigating/where.js';
import { whyWaiting } from '../src/services/investigating/why-waiting.js';
import { applicationStream } from '../src/domain/streams.js';
import { APPLICATIONS, fill, idOf, NAMESPACES, revisionOf, ROUND_MS, START_MS } from './large-log.js';

const RUNS = 15;
const PAGE = { limit: 100 };

const ALL = { namespaces: Array.from({ length: NAMESPACES }, (_, index) => `team-${index}`), streams: ['system'] };

async function questions(queries: Queries, head: number): Promise<Record<string, () => Promise<unknown>>> {
  const one = { namespaces: [], streams: ['application/team-7/app-7'] };
  const history = (filter: HistoryFilter) => () => queries.history(ALL, filter, PAGE);
  const early = { until: new Date(START_MS + ROUND_MS).toISOString() };
  const { next } = await queries.history(ALL, early, PAGE);
  const [failed] = (await queries.history(ALL, { phases: ['Failed'] }, PAGE)).items;
  const hour = { since: early.until, until: new Date(START_MS + ROUND_MS + 3_600_000).toISOString() };
  const fifty = Array.from({ length: 50 }, (_, index) => idOf(index));
  return {
    'history, first page': history({}),
    'history, one of the last pages': () => queries.history(ALL, {}, { ...PAGE, cursor: next ?? undefined }),
    'history of one application': history({ application: idOf(7) }),
    'history for a caller who sees one application': () => queries.history(one, {}, PAGE),
    'history --phase Failed': history({ phases: ['Failed'] }),
    'history --until': history(early),
    'history --actor': history({ actor: 'user-7' }),
    'history --actor automated': history({ actor: 'automated' }),
    'history --revision': history({ revision: revisionOf(7, 0).slice(0, 7) }),
    'history --revision, too short for the index': history({ revision: 'zz' }),
    'history --project': history({ project: 'project-7' }),
    'history --cluster': history({ cluster: 'in-cluster' }),
    'history --health': history({ health: ['Degraded'] }),
    'history --namespace, of five applications': history({ namespace: 'place-7' }),
    'history --namespace, which all write into': history({ namespace: 'shop' }),
    'history --search': history({ search: 'app-77' }),
    'history --resource': history({ resource: 'Deployment/web-7' }),
    'history --image': history({ image: 'web-7:1.0' }),
    'history, filters that exclude each other': history({
      actor: 'automated',
      resource: 'ConfigMap/settings-1',
      phases: ['Failed'],
    }),
    'last ten operations of fifty applications': () => queries.recentOperations(ALL, fifty, 10),
    explain: () => queries.explain(ALL, failed?.id.slice(0, 8) ?? ''),
    'events, from the middle': () => queries.events(ALL, { after: Math.floor(head / 2) }, PAGE),
    'events of one application': () => queries.events(ALL, { application: idOf(7), after: Math.floor(head / 2) }, PAGE),
    'events of one type': () => queries.events(ALL, { types: ['OperationFailed'] }, PAGE),
    'events for a caller who sees one application': () => queries.events(one, {}, PAGE),
    'events of a common type for that caller': () => queries.events(one, { types: ['ApplyStarted'] }, PAGE),
    'events --namespace --since': () => queries.events(ALL, { namespace: 'place-7', since: early.until }, PAGE),
    'events of a namespace that all write into': () => queries.events(ALL, { namespace: 'shop' }, PAGE),
    'timeline of an hour': () => queries.timeline(ALL, hour, PAGE),
    'timeline of all time': () => queries.timeline(ALL, {}, PAGE),
    'timeline --namespace --cluster': () =>
      queries.timeline(ALL, { namespace: 'place-7', cluster: 'in-cluster' }, PAGE),
    'timeline of a namespace that all write into': () => queries.timeline(ALL, { namespace: 'shop', ...hour }, PAGE),
    'timeline of a namespace that nothing touched': () => queries.timeline(ALL, { namespace: 'none' }, PAGE),
    'timeline for a caller who sees one application': () => queries.timeline(one, {}, PAGE),
    'version at a time': () => queries.versionAt(ALL, idOf(7), { time: early.until }),
    drift: () => queries.drift(ALL, {}, PAGE),
    'drift --resource': () => queries.drift(ALL, { resource: 'Deployment/web-7' }, PAGE),
    'stats of all time': () => queries.stats(ALL, {}),
    'stats of 30 days, by project': () =>
      queries.stats(ALL, { by: 'project', since: early.until, until: new Date(START_MS + 6 * ROUND_MS).toISOString() }),
  };
}

/** As the API asks them, of applications that it has in memory. The log tells all here, so Git is out of reach. */
async function investigations(store: Store, documents: DocumentCache): Promise<Record<string, () => Promise<unknown>>> {
  const scope = { controlNamespace: 'argocd', applicationNamespaces: ALL.namespaces };
  const index = new ApplicationIndex(store, documents, scope, logger);
  await index.catchUp();
  await index.stop();
  const candidates = await Promise.all(
    index.all().map(async (state) => ({
      state,
      stream: applicationStream(state.id),
      outline: outlineOf(await documents.find(state.observed!.application)),
      whyWaiting: async () => whyWaiting(state, { problems: [] }, new Date().toISOString()),
    })),
  );
  const record = { db: store.db, documents, visibility: ALL };
  const find = (ref: string, count: number) => async () => {
    const git = new GitAnswers(() => Promise.reject(new Error('There is no Git.')));
    const { items, notes } = await where(record, candidates, ref, git);
    if (items.length !== count || git.hasGivenUp) throw new Error(`${ref} gave ${items.length}. ${notes.join(' ')}`);
  };
  const { version } = index.get(idOf(7))!;
  return {
    blame: () => blame(record, idOf(7), { resource: 'Deployment/web-7' }),
    'blame of a field': () => blame(record, idOf(7), { resource: 'Deployment/web-7', field: 'image' }),
    'app restore': () => restore(record, idOf(7), version),
    'app restore --at': () => restore(record, idOf(7), version >> 1),
    'where, a commit of one application': find(revisionOf(7, 1).slice(0, 7), 1),
    'where, an early commit that half of them share': find(revisionOf(0, 1), APPLICATIONS / 2),
    'where, an image': find('shop/web-7', 1),
  };
}

async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

const { values } = parseArgs({
  options: { events: { type: 'string', default: '1000000' }, 'database-url': { type: 'string' } },
});
const postgres = values['database-url'] ? undefined : await startPostgres();
const logger = createLogger('warn');
const db = await openDatabase({ url: values['database-url'] ?? postgres?.url ?? '' }, logger);
try {
  const store = createStore(db, new Keyring(generateKeys()), logger);
  await fill(store, Number(values.events));
  const head = await store.log.head();
  const documents = new DocumentCache(store.blobs);
  const projections = startProjections({ store, documents, logger });
  const projectingMs = await milliseconds(() => projections.catchUp());
  await projections.stop();
  await db.query('VACUUM ANALYZE');
  const [size] = await db.query<{ count: number }>('SELECT count(*) FROM operations');
  console.log(`${head} events, ${size?.count} operations, on ${cpus().length} cores of ${cpus()[0]?.model}`);
  console.log(
    `Projected at ${Math.round(head / (projectingMs / 1000))} events/s. Pages of ${PAGE.limit}, ${RUNS} runs each.\n`,
  );

  console.log('median  slowest');
  const asked = {
    ...(await questions(new Queries(store, documents), head)),
    ...(await investigations(store, documents)),
  };
  for (const [name, ask] of Object.entries(asked)) {
    const times: number[] = [];
    for (let run = 0; run < RUNS; run++) times.push(await milliseconds(ask));
    times.sort((a, b) => a - b);
    const shown = [times[RUNS >> 1], times.at(-1)].map((ms) => `${ms?.toFixed(0)} ms`.padStart(6));
    console.log(`${shown.join('   ')}  ${name}`);
  }
} finally {
  await db.close();
  await postgres?.stop();
}
