import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { canonicalJson, sameJson } from '../../src/lib/json.js';

it('writes any text as JSON.stringify does', () => {
  const texts = fc.oneof(fc.string({ unit: 'binary-ascii' }), fc.string({ unit: 'binary' }), fc.constant('\ud800'));
  fc.assert(
    fc.property(texts, (text) => {
      expect(canonicalJson({ [text]: text })).toBe(JSON.stringify({ [text]: text }));
    }),
    { seed: 3, numRuns: 1000 },
  );
});

it('orders keys by their code units, numbers too', () => {
  expect(canonicalJson({ b: 1, a: { 9: [], 10: {}, B: undefined }, '': 2n })).toBe('{"":2,"a":{"10":{},"9":[]},"b":1}');
});

it('takes two values for the same just when their canonical texts are', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom<unknown>(null, undefined, 1, 1n, '1'),
      fc.array(tie('value'), { maxLength: 1 }),
      fc.dictionary(fc.constantFrom('a', 'constructor'), tie('value')),
    ),
  }));
  fc.assert(
    fc.property(value, value, (a, b) => {
      expect(sameJson(a, b)).toBe(canonicalJson(a) === canonicalJson(b));
    }),
    { seed: 3, numRuns: 3000 },
  );
});
