import { expect, it } from '@jest/globals';
import { Pool, type Slot } from '../../src/lib/pool.js';
import { eventually } from '../support/wait.js';

function heldPool(size: number) {
  const started: string[] = [];
  const running = new Map<string, { end: () => void; slot: Slot }>();
  const pool = new Pool(
    size,
    (key, _wake, slot) => new Promise((end) => started.push(key) && running.set(key, { end, slot })),
  );
  return {
    pool,
    started,
    running,
    reaches: (keys: string[]) => eventually(() => expect(started).toEqual(keys), { intervalMs: 1 }),
  };
}

it('runs a key once more if it is woken while it runs, however often', async () => {
  const { pool, running, reaches } = heldPool(1);
  for (const key of ['a', 'a', 'a', 'b']) pool.wake(key);
  await reaches(['a']);

  for (const key of ['a', 'b']) {
    await eventually(() => running.has(key), { intervalMs: 1 });
    running.get(key)!.end();
  }

  await reaches(['a', 'b', 'a']);
});

it('starts urgent work although every slot is taken', async () => {
  const { pool, reaches } = heldPool(1);
  for (const key of ['a', 'b', 'c']) pool.wake(key);

  pool.wake('c', { urgent: true });

  await reaches(['a', 'c']);
});

it('gives the slot of slow work to the next', async () => {
  const { pool, running, reaches } = heldPool(1);
  for (const key of ['a', 'b']) pool.wake(key);
  await reaches(['a']);

  void running.get('a')!.slot.leaveIfSlow(new Promise(() => undefined), 0);

  await reaches(['a', 'b']);
});
