import { randomUUID } from 'node:crypto';
import { archiverUrl } from '../../dev/postgres.js';
import { applicationStream } from '../../src/domain/streams.js';
import { openFreeing } from '../../src/infra/log/archive/freeing.js';
import type { Store } from '../../src/infra/log/store.js';
import { type Archived, archiveLog, type ArchiveRequest } from '../../src/services/archive/archiver.js';
import { event, logger, type Resources } from '../log/fixtures.js';
import { configMap, Story } from '../projections/story.js';
import { freshDatabase } from '../support/servers.js';

export const APPS = ['shop', 'blog', 'wiki'].map((name) => ({ namespace: 'argocd', name }));
export const STREAMS = APPS.map(applicationStream);
export const ALL = { namespaces: ['argocd'], streams: ['system'] };
export const ROUNDS = 4;
const START_MS = Date.now() - 30 * 86_400_000;

/** When a round of syncs begins. */
export const dayOf = (round: number): string => new Date(START_MS + round * 86_400_000).toISOString();
export const manifestOf = (name: string, round: number) => configMap('settings', `${name}-value-${round}`);

export interface Log {
  store: Store;
  url: string | undefined;
  folder: string;
  /** Oldest first. */
  operations: string[];
  archive(request?: Partial<ArchiveRequest>): Promise<Archived>;
}

/** Three applications that have each synced once a day. */
export async function oldLog(resources: Resources, { embedded = false } = {}): Promise<Log> {
  const url = embedded ? undefined : await freshDatabase();
  const store = await resources.store(url ? { url } : { inMemory: true });
  const origin = { log: randomUUID(), cluster: 'cluster', namespace: 'argocd', keys: store.keyring.ids };
  await store.log.append({ stream: 'system', events: [event('LogCreated', origin, { time: dayOf(-1) })] });
  const operations: string[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, id] of APPS.entries()) {
      const story = new Story(store, id, Date.parse(dayOf(round)) + index * 3_600_000);
      const spec = { destination: { namespace: id.name } };
      const attempts = [{ settings: round === 1 && index === 0 ? ('fail' as const) : ('change' as const) }];
      if (round === 0) story.appear(spec);
      story.status('Healthy', { spec, sync: 'OutOfSync' });
      operations.push(story.sync({ revision: `rev${round}`, objects: [manifestOf(id.name, round)], attempts }));
      story.status('Healthy', { spec, revisions: [`rev${round}`] });
      await story.append();
    }
  }
  const folder = resources.folder();
  return { store, url, folder, operations, archive: await archiverOf(store, url, folder) };
}

export async function archiverOf(store: Store, url: string | undefined, location: string): Promise<Log['archive']> {
  const free = await openFreeing(store.db, url && (await archiverUrl(url)), logger);
  const usual = { before: dayOf(ROUNDS), location, actor: 'tester', free };
  return (request) => archiveLog(store, { ...usual, eventsPerSegment: 25, ...request }, logger);
}
