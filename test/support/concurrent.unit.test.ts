import { setImmediate } from 'node:timers/promises';
import { expect, it } from '@jest/globals';

let end: () => void;
const ended = new Promise<void>((resolve) => (end = resolve));

it.concurrent('a test may import a module after another has ended', async () => {
  await ended;
  await setImmediate();
  await expect(import('../../src/lib/sha256.js')).resolves.toHaveProperty('sha256');
});

it.concurrent('a test may import a module before any has ended', async () => {
  await expect(import('../../src/lib/json.js').finally(end)).resolves.toHaveProperty('sameJson');
});
