import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { stamp } from '../../src/domain/events/index.js';
import type { Store } from '../../src/infra/log/store.js';
import { type Projections, rebuildProjections, startProjections } from '../../src/streams/projections/projections.js';
import { type HistoryFilter, Queries, QueryError, type Visibility } from '../../src/streams/projections/queries.js';
import { DriftEntry, Explanation, HistoryEntry, Stats } from '../../src/contract/records.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { logger, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';
import { configMap, deployment, Story } from './story.js';

const ALL = { limit: 1000 };
const WEB = { group: 'apps', kind: 'Deployment', namespace: 'shop', name: 'web' };
const SETTINGS = { group: '', kind: 'ConfigMap', namespace: 'shop', name: 'settings' };

describe.each(['PostgreSQL', 'PGlite'])('the read models on %s', (backend) => {
  const resources = new Resources();
  let store: Store;
  let projections: Projections;
  let queries: Queries;

  beforeAll(async () => {
    store = await resources.store(
      backend === 'PGlite' ? { dataDir: resources.folder() } : { url: await freshDatabase() },
    );
    const documents = new DocumentCache(store.blobs);
    projections = resources.running(startProjections({ store, documents, logger }));
    queries = new Queries(store, documents);
  });
  afterAll(() => resources.close());

  /** Two applications in a namespace of their own, and a caller who sees just that. */
  function team() {
    const namespace = uniqueName('team');
    const [shop, blog] = [new Story(store, { namespace, name: 'shop' }), new Story(store, { namespace, name: 'blog' })];
    const seen: Visibility = { namespaces: [namespace], streams: [] };
    const commit = async () => {
      await Promise.all([shop.append(), blog.append()]);
      await projections.catchUp();
    };
    const history = async (filter: HistoryFilter = {}) => (await queries.history(seen, filter, ALL)).items;
    const ids = async (filter: HistoryFilter) => (await history(filter)).map(({ id }) => id);
    return { shop, blog, seen, commit, history, ids };
  }

  async function redact(digest: string) {
    const event = stamp(
      { type: 'BlobRedacted', data: { digest, reason: 'a password' } },
      { time: new Date().toISOString(), actor: 'admin' },
    );
    await store.log.append({ stream: 'system', events: [event], erase: digest });
    await projections.catchUp();
  }

  it('tells what changed over all attempts, and counts a write without a difference as no change', async () => {
    const { shop, commit, history } = team();
    const id = shop.sync({
      objects: [deployment('web', 'nginx:1.27'), configMap('settings'), configMap('flags')],
      attempts: [
        { settings: 'create', web: 'fail' },
        { settings: 'change', flags: 'rewrite', web: 'change' },
      ],
      actor: 'dana',
      trigger: 'manual',
      reason: 'release day',
    });
    await commit();
    const [entry] = await history();
    expect(HistoryEntry.strict().parse(entry)).toMatchObject({
      id,
      application: `${shop.id.namespace}/shop`,
      revision: 'a1b2c3d4',
      phase: 'Succeeded',
      attempts: 2,
      actor: 'dana',
      startedAt: '2026-01-05T10:00:01.000Z',
      commit: { author: 'Dana', subject: 'Change it' },
      reason: 'release day',
      changed: { created: 1, configured: 1, pruned: 0 },
      changes: [
        { resource: SETTINGS, action: 'created' },
        { resource: WEB, action: 'configured' },
      ],
      images: ['nginx:1.27'],
    });
  });

  it('filters by each of phase, time, actor, revision, project, cluster, resource and image', async () => {
    const { shop, blog, commit, ids } = team();
    const first = shop.sync({
      revision: 'aaaa1111',
      objects: [deployment('web', 'ghcr.io/acme/web:1.0')],
      attempts: [{ web: 'create' }],
    });
    const failed = shop.sync({
      revision: 'aaaa2222',
      objects: [deployment('web', 'ghcr.io/acme/web:1.01')],
      attempts: [{ web: 'fail' }],
    });
    blog.nowMs += 3_600_000;
    const running = blog.sync({ revision: 'bbbb', actor: 'dana', project: 'press', unfinished: true });
    await commit();

    expect(await ids({})).toEqual([running, failed, first]);
    expect(await ids({ application: shop.id })).toEqual([failed, first]);
    expect(await ids({ phases: ['Failed', 'Running'] })).toEqual([running, failed]);
    expect(await ids({ since: '2026-01-05T11:30:00+01:00' })).toEqual([running]);
    expect(await ids({ until: '2026-01-05T10:00:01Z' })).toEqual([first]);
    expect(await ids({ actor: 'dana' })).toEqual([running]);
    expect(await ids({ revision: 'aaaa2' })).toEqual([failed]);
    expect(await ids({ revision: 'a' })).toEqual([failed, first]);
    expect(await ids({ revision: '%' })).toEqual([]);
    expect(await ids({ project: 'press' })).toEqual([running]);
    expect(await ids({ cluster: 'in-cluster', project: 'default' })).toEqual([failed, first]);
    expect(await ids({ cluster: 'elsewhere' })).toEqual([]);
    expect(await ids({ resource: 'deployment/web' })).toEqual([failed, first]);
    expect(await ids({ resource: 'Deployment/other/web' })).toEqual([]);
    expect(await ids({ image: 'acme/web' })).toEqual([failed, first]);
    expect(await ids({ image: 'web:1.0' })).toEqual([first]);
  });

  it('pages through operations that started in the same millisecond, each once', async () => {
    const { shop, blog, seen, commit, ids } = team();
    for (let round = 0; round < 4; round++) [shop, blog].forEach((story) => story.sync());
    await commit();
    const paged: string[] = [];
    for (let cursor: string | null | undefined; cursor !== null;) {
      const page = await queries.history(seen, {}, { limit: 3, cursor });
      paged.push(...page.items.map(({ id }) => id));
      cursor = page.next;
    }
    expect(paged).toHaveLength(8);
    expect(paged).toEqual(await ids({}));
  });

  it('shows a caller nothing of the applications that they may not see, in any query', async () => {
    const { shop, blog, commit } = team();
    const [hidden, visible] = [shop.sync(), blog.sync()];
    shop.drift(WEB, ['spec.replicas']);
    await commit();
    const seen = { namespaces: ['elsewhere'], streams: [blog.stream] };

    expect((await queries.history(seen, {}, ALL)).items.map(({ id }) => id)).toEqual([visible]);
    expect(await queries.operation(seen, hidden)).toBeNull();
    expect(await queries.explain(seen, hidden)).toBeNull();
    expect(Object.keys(await queries.recentOperations(seen, [shop.id, blog.id], 5))).toEqual([
      `${blog.id.namespace}/blog`,
    ]);
    expect(new Set((await queries.events(seen, {}, ALL)).items.map(({ stream }) => stream))).toEqual(
      new Set([blog.stream]),
    );
    expect((await queries.events(seen, { operation: hidden }, ALL)).items).toEqual([]);
    expect((await queries.drift(seen, {}, ALL)).items).toEqual([]);
    expect((await queries.stats(seen, {})).total.syncs).toBe(1);
    expect(await queries.versionAt(seen, shop.id, { position: 1e9 })).toBeNull();
  });

  it("does not count a project's stream as part of its namespace", async () => {
    const { shop, seen } = team();
    const removed = stamp(
      { type: 'ProjectRemoved', data: { uid: 'uid' } },
      { time: new Date().toISOString(), actor: 'x' },
    );
    await store.log.append({ stream: `project/${shop.id.namespace}/default`, events: [removed] });
    expect((await queries.events(seen, {}, ALL)).items).toEqual([]);
  });

  it('refuses a bad cursor, resource, time or NUL, and a prefix that several operations have', async () => {
    const { shop, seen, commit, history } = team();
    const made = Array.from({ length: 17 }, () => shop.sync());
    await commit();
    const shared = made.map((id) => id[0]).find((digit, index, all) => all.indexOf(digit) !== index) ?? '';
    await expect(queries.operation(seen, shared)).rejects.toThrow(/More than one operation/);
    expect(await queries.operation(seen, made[1]!.slice(0, 12))).toMatchObject({
      id: made[1],
      firstVersion: 6,
      lastVersion: 10,
    });
    for (const cursor of ['x', '1', '999999999999999.1']) {
      await expect(queries.history(seen, {}, { limit: 1, cursor })).rejects.toThrow(QueryError);
    }
    for (const filter of [{ resource: 'web' }, { since: '0000-01-01T00:00:00Z' }, { actor: 'a\0' }]) {
      await expect(history(filter)).rejects.toThrow(QueryError);
    }
  });

  it('keeps the health that followed a sync, and not what happened to the application later', async () => {
    const { shop, commit, history } = team();
    shop.sync({ attempts: [{ settings: 'create' }] });
    shop.status('Progressing');
    await commit();
    expect((await history())[0]?.health).toBe('Progressing');
    shop.status('Healthy');
    shop.status('Degraded');
    shop.status('Healthy');
    shop.sync({ attempts: [{ settings: 'change' }] });
    await commit();
    shop.status('Progressing');
    shop.status('Degraded');
    shop.sync({ dryRun: true });
    shop.status('Healthy');
    shop.sync({ attempts: [{ settings: 'change' }] });
    shop.nowMs += 86_400_000;
    shop.status('Degraded');
    await commit();
    expect((await history()).map(({ health }) => health).reverse()).toEqual(['Healthy', 'Degraded', null, 'Healthy']);
  });

  it("marks another controller's syncs, and keeps the history of a deleted application", async () => {
    const { shop, commit, history } = team();
    const times = { startedAt: '2025-03-01T08:00:00Z', finishedAt: '2025-03-01T08:00:09Z' };
    const sources = shop.document({ metadata: {}, spec: {} });
    const sync = {
      historyId: 4,
      project: 'default',
      cluster: null,
      revisions: ['0ld'],
      sources,
      attempts: 1,
      message: '',
    };
    const by = { automated: false, declaredBy: 'lee' };
    shop.add(
      'SyncObserved',
      { ...sync, ...times, ...by, origin: 'imported', phase: 'Succeeded' },
      uniqueName('op'),
      'argo-cd',
    );
    shop.add('ApplicationRemoved', { uid: 'uid' });
    await commit();
    expect(await history()).toMatchObject([
      {
        origin: 'imported',
        trigger: 'manual',
        declaredBy: 'lee',
        revision: '0ld',
        startedAt: '2025-03-01T08:00:00.000Z',
      },
    ]);
  });

  it('explains a failure against the last full sync that succeeded', async () => {
    const { shop, seen, commit } = team();
    const good = shop.sync({ objects: [deployment('web', 'nginx:1'), configMap('old'), configMap('same')] });
    shop.sync({ objects: [deployment('web', 'nginx:7')], dryRun: true });
    const objects = [deployment('web', 'nginx:2'), configMap('settings'), configMap('same')];
    const id = shop.sync({ objects, attempts: [{ settings: 'create', web: 'fail' }, { web: 'fail' }] });
    await commit();

    const explanation = Explanation.parse(await queries.explain(seen, id));
    expect(explanation).toMatchObject({
      attempts: [
        { attempt: 1, phase: 'Failed', retryAt: expect.any(String) },
        { attempt: 2, retryAt: null },
      ],
      failures: [{ resource: WEB, field: 'spec.replicas' }],
      operation: { changes: [{ resource: SETTINGS, action: 'created' }] },
      lastGood: { id: good },
      redacted: [],
    });
    expect(explanation.diffs?.map(({ resource, change }) => `${resource.name} ${change}`)).toEqual([
      'web changed',
      'old removed',
      'settings added',
    ]);
    expect(explanation.diffs?.[0]?.diff).toContain('-        - image: nginx:1\n+        - image: nginx:2\n');
  });

  it('drops what it copied from a redacted blob, and says what an explanation lacks', async () => {
    const { shop, seen, commit, ids } = team();
    const object = deployment('web', uniqueName('hunter2'));
    const id = shop.sync({ objects: [object] });
    await commit();
    expect(JSON.stringify(await queries.explain(seen, id))).toContain('hunter2');

    const [planned] = (await queries.events(seen, { types: ['PlanCreated'] }, ALL)).items;
    await redact((planned?.data as { plan: string }).plan);
    await redact(shop.document(object));
    const explanation = await queries.explain(seen, id);
    expect(explanation).toMatchObject({
      diffs: [{ diff: null, omitted: 'redacted' }],
      redacted: [(planned?.data as { plan: string }).plan, shop.document(object)],
    });
    expect(JSON.stringify(await store.db.query('SELECT * FROM operations'))).not.toContain('hunter2');
    expect(await ids({})).toEqual([id]);
  });

  it('lists drift with the operation that undid it', async () => {
    const { shop, seen, commit } = team();
    shop.drift(WEB, ['spec.replicas']);
    const healed = shop.sync({
      trigger: 'self-heal',
      objects: [deployment('web', 'nginx')],
      attempts: [{ web: 'change' }],
    });
    shop.drift(SETTINGS, ['data.value'], 'helm');
    await commit();
    const drift = async (filter = {}) =>
      (await queries.drift(seen, filter, ALL)).items.map((entry) => DriftEntry.parse(entry));
    expect(await drift()).toMatchObject([
      { resource: SETTINGS, manager: 'helm', undoneBy: null },
      { resource: WEB, fields: ['spec.replicas'], manager: 'kubectl-edit', undoneBy: healed },
    ]);
    expect(await drift({ resource: 'Deployment/web' })).toHaveLength(1);
    expect(await drift({ manager: 'helm' })).toHaveLength(1);

    const { position } = (await drift()).at(-1)!;
    const { stream } = (await queries.operation(seen, healed))!;
    const beforeAMove = { namespaces: [], streams: [], spans: [{ stream, from: 0, until: position + 1 }] };
    expect((await queries.drift(beforeAMove, {}, ALL)).items).toMatchObject([{ resource: WEB, undoneBy: null }]);
  });

  it('works out the delivery figures, and a series without holes', async () => {
    const { shop, blog, seen, commit } = team();
    shop.sync({ revision: 'one', attempts: [{ settings: 'create' }] });
    shop.sync({ revision: 'two', attempts: [{ settings: 'fail' }] });
    shop.nowMs += 2 * 86_400_000;
    shop.sync({ revision: 'three', objects: [configMap('settings', '3')], attempts: [{ settings: 'change' }] });
    shop.sync({ revision: 'three', trigger: 'self-heal' });
    blog.sync({ dryRun: true });
    blog.sync({ unfinished: true });
    await commit();
    const stats = Stats.parse(
      await queries.stats(seen, { since: '2026-01-05T00:00:00Z', until: '2026-01-09T00:00:00Z' }),
    );
    const figures = {
      syncs: 4,
      deployments: 2,
      failures: 1,
      selfHeals: 1,
      degraded: 0,
      deploymentsPerDay: 0.5,
      failureRate: 0.25,
    };
    expect(stats.total).toEqual({ ...figures, leadTimeSeconds: 66, recoverySeconds: 2 * 86_400 + 11 });
    expect(stats.groups).toEqual([{ name: `${shop.id.namespace}/shop`, ...stats.total }]);
    expect(stats.series).toHaveLength(97);
    expect(stats.series.filter(({ syncs }) => syncs > 0)).toEqual([
      { time: '2026-01-05T10:00:00.000Z', syncs: 2, failures: 1 },
      { time: '2026-01-07T10:00:00.000Z', syncs: 2, failures: 0 },
    ]);
    expect((await queries.stats(seen, { by: 'project' })).groups.map(({ name }) => name)).toEqual(['default']);
    expect((await queries.stats(seen, { project: 'none' })).total).toMatchObject({ syncs: 0, failureRate: null });
  });

  it("finds an application's events and versions around every position of the log", async () => {
    const { shop, blog, seen, commit } = team();
    for (let round = 0; round < 5; round++) {
      [shop, blog].forEach((story) => story.status('Healthy'));
      await commit();
    }
    const events = await store.log.readStream(shop.stream);
    for (let position = events[0]!.position - 1; position <= events.at(-1)!.position + 1; position++) {
      const later = events.filter((event) => event.position > position);
      expect((await queries.events(seen, { application: shop.id, after: position }, ALL)).items).toEqual(later);
      expect((await queries.versionAt(seen, shop.id, { position }))?.version ?? 0).toBe(events.length - later.length);
    }
    expect(await queries.versionAt(seen, shop.id, { time: '2026-01-05T10:00:02.500Z' })).toMatchObject({ version: 3 });
    const newest = await queries.events(seen, { application: shop.id, newestFirst: true }, { limit: 3 });
    const rest = await queries.events(
      seen,
      { application: shop.id, newestFirst: true },
      { limit: 3, cursor: newest.next! },
    );
    expect([...newest.items, ...rest.items]).toEqual(events.toReversed());
    expect(rest.next).toBeNull();
  });

  it('takes text that PostgreSQL cannot hold or index, and every view still answers', async () => {
    const { shop, commit, history } = team();
    const long = Array.from({ length: 900 }, () => uniqueName('x')).join('');
    shop.sync({ subject: 'nul \0 and \\u0000', objects: [deployment('web', long)] });
    shop.status('Healthy');
    await commit();
    expect((await history({ image: long }))[0]?.commit?.subject).toBe('nul \uFFFD and \\u0000');

    const views = await store.db.query<{ viewname: string }>(
      "SELECT viewname FROM pg_views WHERE viewname LIKE 'report%'",
    );
    expect(views).toHaveLength(7);
    for (const { viewname } of views) await store.db.query(`SELECT * FROM ${viewname}`);
    const subjects = await store.db.query(
      `SELECT data#>>'{render,commits,0,subject}' AS subject FROM report_events WHERE stream = $1 AND type = 'OperationStarted'`,
      [shop.stream],
    );
    expect(subjects).toEqual([{ subject: 'nul \uFFFD and \\u0000' }]);
  });

  it('has the columns that the manual lists, and runs its examples', async () => {
    const manual = readFileSync(new URL('../../docs/sql.md', import.meta.url), 'utf8');
    for (const [row, view] of manual.matchAll(/^\| `(report_\w+)`.*/gm)) {
      const columns = await store.db.query<{ name: string }>(
        'SELECT column_name AS name FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position',
        [view],
      );
      expect(row).toContain(`| ${columns.map(({ name }) => `\`${name}\``).join(', ')} `);
    }
    const examples = [...manual.matchAll(/```sql\n(SELECT[^`]+)/g)];
    expect(examples).toHaveLength(3);
    for (const [, sql] of examples) await store.db.query(sql!);
  });

  it('follows the log without being asked', async () => {
    const { shop, ids } = team();
    const id = shop.sync();
    await shop.append();
    await eventually(async () => expect(await ids({})).toEqual([id]));
  });

  it('comes to the same rows when they are all made again in one go', async () => {
    const rows = () =>
      Promise.all(['operations', 'drift'].map((table) => store.db.query(`SELECT * FROM ${table} ORDER BY position`)));
    await projections.catchUp();
    const before = await rows();
    await store.db.query("UPDATE operations SET phase = 'Error'");
    const { unfolded } = await rebuildProjections(store);
    expect(unfolded).toEqual([{ stream: expect.any(String), problem: expect.stringContaining('redacted') }]);
    expect(await rows()).toEqual(before);
  });
});

describe('a caller who sees little of a long log', () => {
  const resources = new Resources();
  afterAll(() => resources.close());

  it('gets short pages, and through them every event once, in either order', async () => {
    const store = await resources.store({ url: await freshDatabase() });
    const [seen, unseen] = ['seen', 'unseen'].map((namespace) => new Story(store, { namespace, name: 'shop' }));
    // The visible ones lie on both sides of the places where pages end.
    for (const hidden of [0, 9994, 0]) {
      for (let index = 0; index < hidden; index++) unseen!.add('ApplicationRemoved', { uid: 'uid' });
      await unseen!.append();
      for (let index = 0; index < 4; index++) seen!.add('ApplicationRemoved', { uid: 'uid' });
      await seen!.append();
    }
    const all = await store.log.readStream(seen!.stream);
    const queries = new Queries(store, new DocumentCache(store.blobs));
    for (const types of [[], ['ApplicationRemoved'], ['ApplicationRemoved', 'StatusChanged']]) {
      for (const newestFirst of [false, true]) {
        const pages = [];
        for (let cursor: string | null | undefined; cursor !== null;) {
          const page = await queries.events(
            { namespaces: ['seen'], streams: [] },
            { types, newestFirst },
            { ...ALL, cursor },
          );
          pages.push(page.items);
          cursor = page.next;
        }
        expect(pages.length).toBeGreaterThan(1);
        expect(pages.flat()).toEqual(newestFirst ? all.toReversed() : all);
      }
    }
  });
});

describe('several replicas', () => {
  const resources = new Resources();
  afterAll(() => resources.close());

  it('write each batch once between them, also while the read models are rebuilt', async () => {
    const url = await freshDatabase();
    const stores = [await resources.store({ url }), await resources.store({ url }), await resources.store({ url })];
    const replicas = stores.map((store) =>
      resources.running(startProjections({ store, documents: new DocumentCache(store.blobs), logger })),
    );
    const store = stores[0]!;
    const shop = new Story(store, { namespace: 'argocd', name: 'shop' });
    for (let round = 0; round < 20; round++) {
      shop.drift(WEB, ['spec']);
      shop.sync({ revision: `r${round}`, attempts: [{ settings: 'change' }] });
      await shop.append();
      await Promise.all([
        ...replicas.map((replica) => replica.catchUp()),
        round % 5 === 0 && rebuildProjections(store),
      ]);
    }
    const counts =
      'SELECT count(*) AS syncs, count(lead_ms) AS delivered, (SELECT count(*) FROM drift) AS drift FROM operations';
    expect(await store.db.query(counts)).toEqual([{ syncs: 20, delivered: 20, drift: 20 }]);
  });
});
