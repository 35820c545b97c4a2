import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { SNAPSHOT_FORMAT } from '../../src/domain/application/state.js';
import { redactBlob } from '../../src/infra/log/redact.js';
import type { Store } from '../../src/infra/log/store.js';
import { Findings } from '../../src/services/audit/verdict.js';
import { verifySnapshots } from '../../src/services/audit/verify-snapshots.js';
import { applicationAggregate, loadState } from '../../src/streams/application/load-state.js';
import { rebuildProjections } from '../../src/streams/projections/rebuild.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { StreamFold } from '../../src/streams/store/fold.js';
import { event, newStream, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';
import { deployment, Story } from './story.js';

const resources = new Resources();
let store: Store;

beforeAll(async () => {
  store = await resources.store({ url: await freshDatabase() });
});
afterAll(() => resources.close());

const keptOf = async (stream: string) =>
  (
    await store.db.query<{ version: number }>('SELECT version FROM earlier_snapshots WHERE stream = $1 ORDER BY 1', [
      stream,
    ])
  ).map(({ version }) => version);

describe('earlier snapshots', () => {
  it('are none for a young stream, and further apart for a larger state', async () => {
    const [small, large] = [newStream(), newStream()];
    for (const version of [30, 499, 510, 900, 1010, 1300, 2600]) {
      await store.snapshots.save(small, 1, version, { version });
      await store.snapshots.save(large, 1, version, { version, text: 'x'.repeat(48_000) });
    }
    expect([await keptOf(small), await keptOf(large)]).toEqual([
      [510, 1010, 2600],
      [1300, 2600],
    ]);
    const nearest = async (until: number) => (await store.snapshots.load(small, 1, until))?.version;
    expect(await Promise.all([509, 510, 2599, 9000].map(nearest))).toEqual([undefined, 510, 1010, 2600]);
  });

  it('are thrown away with a new format', async () => {
    const stream = newStream();
    await store.snapshots.save(stream, 1, 600, 'old');
    expect(await store.snapshots.load(stream, 2, 700)).toBeNull();
    await store.snapshots.save(stream, 2, 800, 'new');
    expect(await keptOf(stream)).toEqual([800]);
  });
});

describe('a long history', () => {
  const WEB = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web' };
  let shop: Story, running: Story, firstSync: string, runningSync: string;
  const readModels = () =>
    Promise.all(
      ['operations', 'drift', 'application_trends'].map((table) => store.db.query(`SELECT * FROM ${table} ORDER BY 1`)),
    );
  const syncs = (count: number) =>
    Array.from({ length: count }, (_, n) => {
      shop.drift(WEB, ['spec']);
      return shop.sync({ revision: `r${n}`, objects: [deployment('web', `web:${n}`)], attempts: [{ web: 'change' }] });
    });

  beforeAll(async () => {
    [shop, running] = ['shop', 'running'].map((name) => new Story(store, { namespace: 'argocd', name }));
    shop.appear({});
    [firstSync] = syncs(150);
    runningSync = running.sync({ objects: [deployment('web', 'running:1')], unfinished: true });
    await Promise.all([shop.append(), running.append()]);
    await store.log.append({ stream: 'system', events: Array(11_000).fill(event('Filler')) });
    // These settle the health of a sync, and end another, from before the snapshot.
    shop.status('Healthy');
    syncs(2);
    const ending = { basedOn: 0, attempts: 1, revisions: [], results: running.document([]), target: null };
    running.add('OperationSucceeded', { ...ending, message: 'successfully synced' }, runningSync);
    await Promise.all([shop.append(), running.append()]);
    expect(await rebuildProjections(store)).toMatchObject({ from: 0, unfolded: [] });
  });

  it('gives a past state from the nearest snapshot, the same as from the first event', async () => {
    const cache = new DocumentCache(store.blobs);
    const [, second] = await keptOf(shop.stream);
    const whole = applicationAggregate.initialState(shop.stream);
    await new StreamFold(store, applicationAggregate, shop.stream).catchUp(whole, () => cache.open(), second + 20);
    const reads = jest.spyOn(store.log, 'readStream');

    expect(await loadState(store, shop.id, () => cache.open(), second + 20)).toEqual(whole);

    expect(reads.mock.calls.map(([, range]) => range?.after)).toEqual([second]);
    reads.mockRestore();
  });

  it('is rebuilt from its snapshots to the same rows, which mends what came after them', async () => {
    const before = await readModels();
    const latest = await store.snapshots.load(shop.stream, SNAPSHOT_FORMAT);
    await store.db.query("UPDATE operations SET actor = 'mallory' WHERE id = $1 OR position > 12000", [runningSync]);
    await store.db.query("UPDATE application_trends SET trend = '{}'");
    await store.snapshots.save(shop.stream, SNAPSHOT_FORMAT, latest!.version + 1, 'wrong');

    expect(await rebuildProjections(store)).toMatchObject({ from: 12_000 });

    expect(await readModels()).toEqual(before);
    expect(await store.snapshots.load(shop.stream, SNAPSHOT_FORMAT)).toEqual(latest);
    expect(JSON.stringify(await store.db.query('SELECT * FROM projection_snapshots'))).not.toContain('running:1');
  });

  it.each([
    "UPDATE operations SET phase = 'Failed' WHERE position < 100",
    'DELETE FROM drift WHERE position < 100',
    'UPDATE projection_snapshots SET format = 0',
  ])('is rebuilt from further back after: %s', async (damage) => {
    const before = await readModels();
    await store.db.query(damage);
    expect(await rebuildProjections(store)).toMatchObject({ from: 0 });
    expect(await readModels()).toEqual(before);
  });

  const snapshotProblems = async () => {
    const findings = new Findings();
    await verifySnapshots(store, findings);
    return findings.verdict().problems.map(({ message }) => message);
  };

  it('is rebuilt in full whatever its snapshots hold', async () => {
    const [before, kept] = [await readModels(), await store.db.query('SELECT * FROM earlier_snapshots ORDER BY 1, 3')];
    await store.db.query("UPDATE projection_snapshots SET trends = '{}'");
    await store.db.query("UPDATE earlier_snapshots SET state = '{}' WHERE stream = $1", [shop.stream]);
    expect(await snapshotProblems()).toEqual([expect.stringContaining(`The snapshot of ${shop.stream} at version`)]);

    expect(await rebuildProjections(store, { full: true })).toMatchObject({ from: 0 });

    expect(await snapshotProblems()).toEqual([]);
    expect(await readModels()).toEqual(before);
    const ofShop = (rows: any[]) => rows.filter(({ stream }) => stream === shop.stream);
    expect(ofShop(await store.db.query('SELECT * FROM earlier_snapshots ORDER BY 1, 3'))).toEqual(ofShop(kept));
  });

  it('loses the snapshots of a stream to a redaction of one of its blobs', async () => {
    const [{ manifests }] = await store.db.query<any>('SELECT manifests FROM operations WHERE id = $1', [firstSync]);
    expect(await keptOf(shop.stream)).toHaveLength(2);
    await redactBlob(store, { digest: manifests, reason: 'a password', actor: 'admin' });
    expect(await keptOf(shop.stream)).toEqual([]);
  });
});
