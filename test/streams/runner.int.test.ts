import { afterEach, describe, expect, it } from '@jest/globals';
import { basedOnVersion, decision } from '../../src/domain/decision.js';
import type { Store } from '../../src/infra/log/store.js';
import { inProcessTransport } from '../../src/infra/transport/in-process.js';
import { Shutdown } from '../../src/lib/shutdown.js';
import { later } from '../../src/lib/time.js';
import { Cursors } from '../../src/streams/runner/cursor.js';
import { reconcileUntilRest } from '../../src/streams/runner/reconcile-loop.js';
import { StreamDriver } from '../../src/streams/runner/stream-driver.js';
import { reconcileWith } from '../../src/streams/runner/stream-kind.js';
import { StreamRunner } from '../../src/streams/runner/stream-runner.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { StreamFold } from '../../src/streams/store/fold.js';
import { Recorders } from '../../src/streams/store/recorder.js';
import { event, logger, newStream, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';
import { eventually } from '../support/wait.js';

const resources = new Resources();
afterEach(() => resources.close());
const newStore = async () => resources.store({ url: await freshDatabase() });

/** Nothing of an application: a moment after each request it announces an effect, and the effect answers. */
const timer: any = {
  snapshotFormat: 1,
  initialState: () => ({ version: 0, Asked: 0, Announced: 0, Answered: 0, dueAt: null }),
  foldedDocuments: () => [],
  documents: () => [],
  evolve(state, { type, version, time }) {
    Object.assign(state, { version, [type]: state[type] + 1 }, type === 'Asked' && { dueAt: later(time, 200) });
  },
  decide({ version, Asked, Announced, dueAt }, _documents, now) {
    if (Asked === Announced) return decision();
    if (now < dueAt) return decision({ wakeAt: dueAt });
    return decision({ events: [basedOnVersion(version, { type: 'Announced', data: {} } as any)], effects: ['ring'] });
  },
};

describe('a kind of stream that is no application', () => {
  it('is claimed, woken by events and deadlines, and snapshotted, with each intent before its effect', async () => {
    const store = await newStore();
    const stream = newStream();
    const seenByEffects: string[] = [];
    const perform = async () => {
      seenByEffects.push((await store.log.readStream(stream)).at(-1)!.type);
      return [{ type: 'Answered', data: {} }] as any;
    };
    const kind = {
      prefix: 'application/',
      aggregate: timer,
      isInScope: () => true,
      reconciler: (claim) => reconcileWith(timer, claim, perform),
    };
    const cache = new DocumentCache(store.blobs);
    const driver = new StreamDriver(store, new Recorders(store, cache), cache, new Shutdown(), logger);
    resources.running(new StreamRunner([kind], driver, store.log, 2, logger)).start(inProcessTransport(store, logger));

    await store.log.append({ stream, events: Array(10).fill(event('Asked', {}, { time: new Date().toISOString() })) });

    await eventually(async () =>
      expect(await store.snapshots.load(stream, 1)).toMatchObject({ version: 30, state: { Answered: 10 } }),
    );
    expect(seenByEffects).toEqual(Array(10).fill('Announced'));
  });

  it('is folded a page at a time when it has no snapshot', async () => {
    const store = await newStore();
    const stream = newStream();
    await store.log.append({ stream, events: Array(4500).fill(event('Asked')) });
    const cache = new DocumentCache(store.blobs);
    let pages = 0;

    const state = await new StreamFold<any>(store, timer, stream).load(() => (pages++, cache.open()));

    expect([state.Asked, pages]).toEqual([4500, 3]);
  });
});

describe('staged events', () => {
  const origin = { actor: 'worker' };
  const one = (type: string): any => [{ type, data: {} }];

  /** Drives a stream that has one request, and gives its events by commit. `step` is called until it is answered twice. */
  async function commitsOf(step: (claim: any, interfere: () => Promise<unknown>) => Promise<unknown>) {
    const store = await newStore();
    const stream = newStream();
    const commits: string[][] = [];
    await store.log.append({ stream, events: [event('Asked')] });
    store.log.onAppended((_, events) => commits.push(events.map(({ type }) => type)));
    const interfere = () => store.log.append({ stream, events: [event('Asked')] });
    const reconciler = (claim) => ({
      next: async () => ({
        work: claim.state.Answered < 2 ? () => step(claim, interfere).then(() => true) : undefined,
        wakeAt: null,
      }),
    });
    const kind: any = { aggregate: timer, reconciler };
    const cache = new DocumentCache(store.blobs);
    const driver = new StreamDriver(store, new Recorders(store, cache), cache, new Shutdown(), logger);
    const slot: any = { isLeft: false };
    const failure = await driver
      .drive({ kind, stream, due: false, slot, isOwned: () => true, announcedVersion: () => 0 })
      .then(() => undefined, String);
    if (!failure)
      expect(driver.cachedState(stream)).toEqual(await new StreamFold(store, timer, stream).load(() => cache.open()));
    return failure ? [...commits, failure] : commits;
  }

  it('share a commit with the next intent, and the last of them are committed before the stream rests', async () => {
    const commits = await commitsOf(async (claim) => {
      await claim.append(one('Announced'), origin);
      await claim.stage(one('Answered'), origin);
    });

    expect(commits).toEqual([['Announced'], ['Answered', 'Announced'], ['Answered']]);
  });

  it('keep the outcome and drop the intent when another writer has come between', async () => {
    const sent: number[] = [];
    const commits = await commitsOf(async (claim, interfere) => {
      await claim.append(one('Announced'), origin);
      sent.push(claim.state.Asked);
      await claim.stage(one('Answered'), origin);
      if (sent.length === 1) await interfere();
    });

    expect(commits).toEqual([['Announced'], ['Asked'], ['Answered'], ['Announced'], ['Answered']]);
    expect(sent).toEqual([1, 2]);
  });

  it('are committed while a slow effect goes on', async () => {
    const commits = await commitsOf(
      (claim) => new Promise<void>((committed) => void claim.stage(one('Answered'), origin, committed)),
    );

    expect(commits).toEqual([['Answered'], ['Answered']]);
  });

  it('are committed when the next step fails', async () => {
    const commits = await commitsOf(async (claim) => {
      await claim.stage(one('Answered'), origin);
      throw new Error('a fault');
    });

    expect(commits).toEqual([['Answered'], 'Error: a fault']);
  });
});

it('owes a recheck at its first deadline, however often new events would put it off', async () => {
  const control = { mayContinue: () => true, catchUp: async () => undefined };
  const deadline = { recheckAt: '2000-01-01T00:00:00.000Z' };
  let rechecks = 0;
  const reconciler = {
    next: async (now: string) => ({ recheck: async () => rechecks++, wakeAt: later(now, 3_600_000) }),
  };

  const first = await reconcileUntilRest(reconciler, control, deadline);
  const second = await reconcileUntilRest(reconciler, control, deadline);

  expect([rechecks, second]).toEqual([1, first]);
});

it('gives a named cursor every event once it is followed again, from where it was left', async () => {
  const store = await newStore();
  const append = (count: number) => store.log.append({ stream: 'system', events: Array(count).fill(event('A')) });
  const follow = (on: Store, seen: number[]) =>
    resources.running(
      new Cursors(on, logger).follow('mail', {
        startAt: 'beginning',
        open: () => (events) => void seen.push(...events.map(({ position }) => position)),
      }),
    );
  const [before, after]: number[][] = [[], []];
  await append(2);
  const first = follow(store, before);
  await eventually(() => before.length === 2);
  await first.stop();

  await append(3);
  follow(store, after);

  await eventually(() =>
    expect([before, after]).toEqual([
      [1, 2],
      [3, 4, 5],
    ]),
  );
});
