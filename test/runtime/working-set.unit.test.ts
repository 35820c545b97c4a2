import { expect, it } from '@jest/globals';
import { WorkingSet } from '../../src/lib/working-set.js';

function cacheWithClock() {
  const clock = { now: 0 };
  const cache = new WorkingSet<number>({ leastBytes: 2, mostBytes: 50, idleMs: 10 }, () => clock.now);
  const held = () => Array.from({ length: 100 }, (_, key) => cache.get(String(key))?.value ?? []).flat();
  return { clock, cache, held };
}

it('holds what a steady flow has used lately, and no more', () => {
  const { clock, cache, held } = cacheWithClock();
  for (; clock.now < 100; clock.now++) {
    cache.set(String(clock.now), clock.now, 1);
    cache.get('0');
  }

  expect(held()).toEqual([0, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99]);
});

it('grows to its bound in a burst, and after a quiet time gives up only the room that is needed', () => {
  const { clock, cache, held } = cacheWithClock();
  for (let key = 0; key < 99; key++) cache.set(String(key), key, 1);
  clock.now = 1000;
  cache.set('99', 99, 1);

  expect(held()).toHaveLength(50);
});
