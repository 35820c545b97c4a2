import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { mergePatch, mergeThreeWay, type Sides } from '../../src/infra/cluster/apply/merge.js';
import type { Shape } from '../../src/infra/cluster/apply/shapes.js';
import { canonicalJson, isObject } from '../../src/lib/json.js';

const shape: Shape = {
  fields: new Map<string, Shape>([
    ['labels', { isMap: true }],
    ['env', { keys: { name: null } }],
    ['ports', { keys: { port: null, protocol: 'TCP' } }],
    ['finalizers', { keys: {} }],
    ['strategy', { strategy: 'retainKeys' }],
    ['selector', { strategy: 'replace' }],
  ]),
};
const merge = (sides: Sides): any => mergeThreeWay(sides, { shape, nullIsValue: false });
const check = (property: fc.IProperty<any>) => fc.assert(property, { seed: 7386, numRuns: 300 });

const key = fc.constantFrom('a', 'b', 'c', '__proto__', 'constructor');
const scalar = fc.constantFrom<any>('', 'x', 0, 1, false, 2n ** 60n);
const mapOf = (value: fc.Arbitrary<any>) => fc.array(fc.tuple(key, value), { maxLength: 4 }).map(Object.fromEntries);
const json = mapOf(fc.oneof(scalar, fc.array(scalar), mapOf(fc.oneof(scalar, mapOf(scalar)))));
const variable = fc.record({ name: key, value: scalar });
const object = fc.record(
  { labels: mapOf(scalar), env: fc.array(variable, { maxLength: 5 }), finalizers: fc.uniqueArray(key), other: json },
  { requiredKeys: [] },
);
const sides = fc.record({ original: object, desired: object, live: object });

/** RFC 7386, section 2. */
function applyPatch(target: any, patch: any): any {
  if (!isObject(patch)) return patch;
  const result = new Map(isObject(target) ? Object.entries(target) : []);
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) result.delete(name);
    else result.set(name, applyPatch(result.get(name), value));
  }
  return Object.fromEntries(result);
}

describe('a merge patch', () => {
  it('turns any object into any other', () => {
    check(
      fc.property(
        json,
        json,
        (from, to) => canonicalJson(applyPatch(from, mergePatch(from, to))) === canonicalJson(to),
      ),
    );
  });

  it('is empty between equal objects', () => {
    check(fc.property(json, (value) => canonicalJson(mergePatch(value, structuredClone(value))) === '{}'));
  });
});

describe('the three-way merge', () => {
  it('changes nothing the second time, and never its inputs', () => {
    check(
      fc.property(sides, (given) => {
        const before = canonicalJson(given);
        const once = merge(given);
        expect(canonicalJson(merge({ original: given.desired, desired: given.desired, live: once }))).toBe(
          canonicalJson(once),
        );
        expect(canonicalJson(given)).toBe(before);
      }),
    );
  });

  it('keeps exactly the labels that are desired or were never ours', () => {
    check(
      fc.property(sides, (given) => {
        const foreign = Object.entries(given.live.labels ?? {}).filter(
          ([name]) => !Object.hasOwn(given.original.labels ?? {}, name),
        );
        expect(canonicalJson(merge(given).labels ?? {})).toBe(
          canonicalJson({ ...Object.fromEntries(foreign), ...given.desired.labels }),
        );
      }),
    );
  });

  it("gives a list's desired items in their order, and none that was dropped", () => {
    check(
      fc.property(sides, ({ original, desired, live }) => {
        const isIn =
          (list: any[] = []) =>
          (item: any) =>
            list.some(({ name }) => name === item.name);
        const env: any[] = merge({ original, desired, live }).env ?? [];
        expect(env.filter(isIn(desired.env))).toEqual(desired.env ?? []);
        expect(env.filter((item) => !isIn(desired.env)(item)).filter(isIn(original.env))).toEqual([]);
      }),
    );
  });

  it('removes no item that others added, as long as ours are all there', () => {
    check(
      fc.property(fc.array(variable), fc.array(variable), (before, after) => {
        const theirs = { name: 'theirs', value: 'x' };
        const live = { env: [...before, theirs] };
        expect(merge({ original: { env: before }, desired: { env: after }, live }).env).toContainEqual(theirs);
      }),
    );
  });

  it.each<[string, Sides, any]>([
    [
      'tells ports apart by protocol',
      {
        desired: { ports: [{ port: 53, protocol: 'UDP', name: 'u' }, { port: 53 }] },
        live: { ports: [{ port: 53, protocol: 'TCP', nodePort: 1 }] },
      },
      {
        ports: [
          { port: 53, protocol: 'UDP', name: 'u' },
          { port: 53, protocol: 'TCP', nodePort: 1 },
        ],
      },
    ],
    [
      'drops the alternatives to what is desired',
      { desired: { strategy: { type: 'Recreate' } }, live: { strategy: { rollingUpdate: {} } } },
      { strategy: { type: 'Recreate' } },
    ],
    [
      'replaces what is never merged',
      { desired: { selector: { a: 1 } }, live: { selector: { b: 1 } } },
      { selector: { a: 1 } },
    ],
    [
      'keeps what others claim',
      {
        original: { a: 1, b: { c: 1, d: 1 } },
        desired: {},
        live: { a: 5, b: { c: 1, d: 1 } },
        claimed: { a: 5, b: { d: 1 } },
      },
      { a: 5, b: { d: 1 } },
    ],
    [
      "takes null for a value's removal, but not for that of others' keys",
      { desired: { a: null, labels: null }, live: { a: 1, labels: { b: 1 } } },
      { labels: { b: 1 } },
    ],
  ])('%s', (_, given, expected) => {
    expect(merge(given)).toEqual(expected);
  });
});
