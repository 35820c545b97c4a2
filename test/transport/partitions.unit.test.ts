import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { spread } from '../../src/infra/transport/partitions.js';

const partitions = Array.from({ length: 64 }, (_, index) => index);

it('gives each partition to one member, in even shares, whatever they claim to hold', () => {
  const claims = fc.array(fc.array(fc.integer({ min: -1, max: 70 }), { maxLength: 70 }), {
    minLength: 1,
    maxLength: 70,
  });
  fc.assert(
    fc.property(claims, (held) => {
      const shares = [...spread(partitions, new Map(held.map((own, member) => [`m${member}`, own]))).values()];
      expect(shares.flat().sort((a, b) => a - b)).toEqual(partitions);
      const sizes = shares.map(({ length }) => length);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    }),
    { seed: 1 },
  );
});

it('moves only what a new member takes', () => {
  const before = spread(partitions, new Map(Object.entries({ a: [], b: [] })));
  const after = spread(partitions, new Map([...before, ['c', []]]));
  for (const member of ['a', 'b']) expect(before.get(member)).toEqual(expect.arrayContaining(after.get(member)!));
  expect(after.get('c')).toHaveLength(21);
});
