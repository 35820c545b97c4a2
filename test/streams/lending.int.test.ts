import { afterEach, expect, it } from '@jest/globals';
import { Loans } from '../../src/infra/log/loans.js';
import type { Transport } from '../../src/infra/transport/transport.js';
import { Shutdown } from '../../src/lib/shutdown.js';
import { StreamDriver } from '../../src/streams/runner/stream-driver.js';
import { StreamRunner } from '../../src/streams/runner/stream-runner.js';
import { DocumentCache } from '../../src/streams/store/documents.js';
import { Recorders } from '../../src/streams/store/recorder.js';
import { event, logger, newStream, Resources } from '../log/fixtures.js';
import { freshDatabase } from '../support/servers.js';
import { eventually } from '../support/wait.js';

const resources = new Resources();
afterEach(() => resources.close());

const aggregate = {
  snapshotFormat: 1,
  initialState: () => ({ version: 0, Asked: 0, Answered: 0 }),
  foldedDocuments: () => [],
  evolve: (state, { type, version }) => void Object.assign(state, { version, [type]: state[type] + 1 }),
};

/** A worker with one slot, whose work on a stream ends when the test says so. */
async function startWorker(url: string, ownsAll: boolean) {
  const store = await resources.store({ url });
  const begun: { stream: string; finish: () => void }[] = [];
  const answer = async (claim) => {
    await new Promise<void>((finish) => begun.push({ stream: claim.recorder.stream, finish }));
    return claim.append([{ type: 'Answered', data: {} }], { actor: 'worker' });
  };
  const reconciler = (claim) => ({
    next: async () => ({
      work: claim.state.Asked > claim.state.Answered ? () => answer(claim) : undefined,
      wakeAt: null,
    }),
  });
  const kind: any = { prefix: 'application/', aggregate, isInScope: () => true, reconciler };
  const subscription = { owns: () => ownsAll, ready: () => true, isShared: () => true, lag: () => 0 };
  const transport: Transport = { subscribe: () => ({ ...subscription, stop: async () => undefined }) };
  const cache = new DocumentCache(store.blobs);
  const driver = new StreamDriver(store, new Recorders(store, cache), cache, new Shutdown(), logger);
  const runner = resources.running(new StreamRunner([kind], driver, store.log, 1, logger));
  runner.start(transport, new Loans(store.db));
  return { store, begun, runner, begins: (count: number) => eventually(() => begun[count - 1] ?? false) };
}

it('lets an idle worker drive what waits for a busy one, which leaves it alone meanwhile', async () => {
  const url = await freshDatabase();
  const [owner, idle] = [await startWorker(url, true), await startWorker(url, false)];
  const { log } = owner.store;
  const streams = [newStream(), newStream(), newStream()];
  for (const stream of streams) await log.append({ stream, events: [event('Asked')] });

  const own = await owner.begins(1);
  (await idle.begins(1)).finish();
  const lent = await idle.begins(2);
  own.finish();
  await eventually(async () => owner.runner.queued === 0 && (await log.dueStreams()).length === 1);
  lent.finish();

  await eventually(async () => (await log.dueStreams()).length === 0);
  expect([...owner.begun, ...idle.begun].map(({ stream }) => stream).sort()).toEqual(streams.toSorted());
  await log.append({ stream: lent.stream, events: [event('Asked')] });
  (await owner.begins(2)).finish();
});

it('lends a stream to one borrower, and takes it back once that one has gone silent', async () => {
  const { db } = await resources.store({ url: await freshDatabase() });
  const [lender, one, other] = [new Loans(db), new Loans(db), new Loans(db)];
  await lender.offer(['withdrawn', 'lent']);
  expect(await lender.reclaim('withdrawn')).toBe(true);

  expect((await Promise.all([one.borrow(5), other.borrow(5)])).flat()).toEqual(['lent']);
  await lender.offer(['lent']);
  await Promise.all([one.renew(), other.renew()]);
  expect([await lender.reclaim('lent'), await other.borrow(5)]).toEqual([false, []]);

  await db.query("UPDATE loans SET expires_at = '-infinity'");
  expect(await lender.reclaim('lent')).toBe(true);
});
