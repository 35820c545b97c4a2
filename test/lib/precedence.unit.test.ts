import { expect, it } from '@jest/globals';
import { Precedence } from '../../src/lib/precedence.js';

const never = new Promise(() => undefined);

it('holds other work until the urgent work has ended, even badly', async () => {
  const precedence = new Precedence(3_600_000);
  const order: string[] = [];
  precedence.take(
    new Promise(setImmediate).then(() => {
      order.push('urgent');
      throw new Error('failed');
    }),
  );
  precedence.take(never);

  await precedence.giveWay();
  order.push('other');

  expect(order).toEqual(['urgent', 'other']);
});

it('lets other work go on when the urgent work does not end', async () => {
  const precedence = new Precedence(1);
  precedence.take(never);

  await expect(precedence.giveWay()).resolves.toBeUndefined();
});
