import { expect } from '@jest/globals';
import type { Cluster } from '../../dev/cluster.js';
import type { Json } from '../../dev/kube-api.js';
import type { Synclog } from '../../dev/synclog.js';
import { allPages, getJson } from '../support/record.js';
import { eventually } from '../support/wait.js';
import { atRest, type Story } from './story.js';

const SETTLED = ['shop', 'manual', 'retried', 'invalid', 'chart'];
const ABOUT_SYNCS = /^(SyncRequested|SyncSuperseded|Operation(Started|Failed)|\w*ApplyStarted|PruneStarted|Drift)/;

export interface Upgrade {
  cluster: Cluster;
  story: Story;
  /** Its name in the audit log. */
  user: string;
  /** Of the last event that the release recorded. */
  position: number;
  /** Starts this version on what the release left. */
  start(): Promise<Synclog>;
}

async function writesOf({ cluster, user }: Upgrade): Promise<string[]> {
  return (await cluster.auditEntries(user))
    .filter((entry) => entry.user.username === user && !['get', 'list', 'watch'].includes(entry.verb))
    .filter(({ requestURI }) => !/dryRun=All|reviews\b/.test(requestURI))
    .filter(({ verb, objectRef }) => !(verb === 'patch' && objectRef?.resource === 'applications'))
    .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
}

/** An edit of each Application has this version work out every digest anew. Those of the settings it has on starting. */
async function lookAgain({ cluster: { api }, story }: Upgrade, synclog: Synclog): Promise<void> {
  const { position } = await getJson(synclog, '/api/v1/checkpoint');

  for (const name of SETTLED) await api.patch(story.address(name), { metadata: { labels: { upgraded: 'yes' } } });
  await eventually(async () => {
    const events = (await allPages(synclog, '/api/v1/events')).slice(position);
    for (const name of SETTLED) {
      const types = events.filter(({ stream }) => stream.endsWith(`/${name}`)).map(({ type }) => type);
      expect(types).toContain('ManifestsRendered');
    }
  });
  await atRest(synclog);
}

/** Holds an upgrade to its promises, then lets the sync that was waiting end. */
export async function expectQuietUpgrade(upgrade: Upgrade): Promise<Synclog> {
  const { story, position } = upgrade;
  const [password, writes] = await Promise.all([story.password(), writesOf(upgrade)]);

  const synclog = await upgrade.start();
  await lookAgain(upgrade, synclog);

  const events = await allPages(synclog, '/api/v1/events');
  const [before, after] = [events.slice(0, position), events.slice(position)];
  expect(after.filter(({ type }) => ABOUT_SYNCS.test(type))).toEqual([]);
  expect(await writesOf(upgrade)).toEqual(writes);
  expect(await story.password()).toBe(password);
  const rendered = ({ stream, data: { inputs, output, manifests } }: Json) => ({ stream, inputs, output, manifests });
  for (const event of after.filter(({ type }) => type === 'ManifestsRendered')) {
    const last = before.findLast(({ type, stream }) => type === event.type && stream === event.stream);
    expect(rendered(event)).toEqual(rendered(last));
  }

  await story.finishWaitingHook();
  await eventually(async () => {
    const { status } = await upgrade.cluster.api.get(story.address('waiting'));
    expect(status).toMatchObject({ sync: { status: 'Synced' }, operationState: { phase: 'Succeeded' } });
  });
  expect(await allPages(synclog, '/api/v1/operations', { application: 'waiting' })).toHaveLength(1);
  return synclog;
}
