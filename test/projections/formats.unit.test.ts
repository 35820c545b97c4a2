import { describe, expect, it } from '@jest/globals';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { csv } from '../../src/streams/projections/csv.js';
import { toYaml, yamlDiff } from '../../src/lib/yaml-diff.js';

describe('CSV', () => {
  it.each(['=1+1', '+1', '-1', '@SUM(A1)', '  =1', '\t1', '\r=1', '＝1'])(
    'keeps %j from becoming a formula',
    (text) => {
      expect(csv([[text]])).toMatch(/^"?'/);
    },
  );

  it('quotes what could start a new cell or row, and leaves the rest alone', () => {
    expect(csv([['a;=1', 'b,"c"', 'd\n=1', 'plain', -1, false, null]])).toBe(
      '"a;=1","b,""c""","d\n=1",plain,-1,false,\r\n',
    );
  });
});

describe('a YAML diff', () => {
  it('is a patch that turns the one object into the other', () => {
    const object = fc.dictionary(fc.constantFrom(...'abcdefghijk'), fc.oneof(fc.integer(), fc.array(fc.string())));
    const yaml = (value: unknown) => toYaml(value, { sortKeys: true });
    fc.assert(
      fc.property(object, object, (before, after) => {
        expect(applyPatch(yaml(before), yamlDiff(before, after))).toBe(yaml(after));
      }),
      { seed: 1 },
    );
  });

  it('shows an object that comes or goes as a whole, and never rounds an integer', () => {
    expect(yamlDiff(null, { size: 9007199254740993n })).toBe('@@ -0,0 +1,1 @@\n+size: 9007199254740993\n');
    expect(yamlDiff({ on: 'no' }, null)).toBe("@@ -1,1 +0,0 @@\n-'on': 'no'\n");
  });
});
