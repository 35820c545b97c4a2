import { afterAll, describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { DifferenceIgnorer } from '../../src/infra/cluster/ignore/ignore-differences.js';
import { canonicalJson } from '../../src/lib/json.js';

const ignorer = new DifferenceIgnorer();
afterAll(() => ignorer.close());

/** A text that starts with `/` is a pointer, one with `@` a manager, and any other a jq expression. */
const rules = (...texts: string[]) => ({
  jsonPointers: texts.filter((text) => text.startsWith('/')),
  managedFieldsManagers: texts.filter((text) => text.startsWith('@')).map((text) => text.slice(1)),
  jqPathExpressions: texts.filter((text) => !/^[/@]/.test(text)),
});
const widget = (spec: unknown, metadata = {}): any => ({
  apiVersion: 'a.io/v1',
  kind: 'Widget',
  metadata: { name: 'w', ...metadata },
  spec,
});
const owned = (owners: Record<string, object>) => ({
  managedFields: Object.entries(owners).map(([manager, fields]) => ({ manager, fieldsV1: { 'f:spec': fields } })),
});
const remainder = async (rule: string, spec: object) =>
  (await ignorer.withoutIgnored(rules(rule), widget(spec), widget(spec)))[0].spec;
const differs = async (rule: string, live: object, predicted: object, metadata = {}) => {
  const [a, b] = await ignorer.withoutIgnored(rules(rule), widget(live, metadata), widget(predicted, metadata));
  return canonicalJson(a) !== canonicalJson(b);
};
const applied = async (rule: string, desired: object, live: object, metadata = {}) =>
  (await ignorer.withLiveValues(rules(rule), widget(desired), widget(live, metadata))).spec;

describe('comparing', () => {
  it.each([
    ['/spec/a~1b~0', { 'a/b~': 1, c: 2 }, { c: 2 }],
    ['/spec/list/1', { list: [1, 2, 3] }, { list: [1, 3] }],
    ['/spec/0', { 0: 1, c: 2 }, { c: 2 }],
    ['/spec/missing/deep', { c: 2 }, { c: 2 }],
    ['/spec/c/deep', { c: 2 }, { c: 2 }],
    ['/spec/list/0/a', { list: [{ a: 1 }, null] }, { list: [{}, null] }],
    ['.spec.list[] | select(. > 1) # large', { list: [1, 2, 3] }, { list: [1] }],
    ['.spec.list[-1]', { list: [1, 2, 3] }, { list: [1, 2] }],
    ['.spec.list[1:]', { list: [1, 2, 3] }, { list: [1] }],
    ['.spec.list[1:][0]', { list: [1, 2, 3] }, { list: [1, 3] }],
    ['.spec.a, .spec.missing[]', { a: 1 }, { a: 1 }],
    ['.spec.a', { a: 1, big: 9007199254740993n }, { big: 9007199254740993n }],
  ])('removes what %j selects', async (rule, spec, expected) => {
    expect(await remainder(rule, spec)).toEqual(expected);
  });

  it('sees no difference in a map that only held what is ignored', async () => {
    expect(await differs('/spec/a/b/c', { x: 1, a: { b: { c: 1 } } }, { x: 1 })).toBe(false);
    expect(await differs('.spec.a[] | select(. == 1)', { x: 1, a: { b: 1 } }, { x: 1, a: {} })).toBe(false);
    expect(await differs('/spec/a/b', { a: { b: 1, c: 1 } }, { a: { b: 2, c: 2 } })).toBe(true);
  });

  it("keeps an object's identity under the widest rule", async () => {
    expect((await ignorer.withoutIgnored(rules('.'), widget({ a: 1 }), widget({})))[0]).toEqual(widget(undefined));
  });

  it('treats __proto__ as an ordinary key', async () => {
    const spec = JSON.parse('{"__proto__":{"a":1,"b":2}}');
    expect(canonicalJson(await remainder('/spec/__proto__/a', spec))).toBe('{"__proto__":{"b":2}}');
    expect(canonicalJson(await applied('/spec/__proto__/a', {}, spec))).toBe('{"__proto__":{"a":1}}');
  });

  it("ignores a manager's fields, and not its neighbours in the same item", async () => {
    const metadata = owned({ bot: { 'f:list': { 'k:{"name":"a"}': { '.': {}, 'f:name': {}, 'f:image': {} } } } });
    const live = { list: [{ name: 'a', image: 1, port: 1 }] };
    expect(await differs('@bot', live, { list: [{ name: 'a', image: 2, port: 1 }] }, metadata)).toBe(false);
    expect(await differs('@bot', live, { list: [{ name: 'a', image: 1, port: 2 }] }, metadata)).toBe(true);
    expect(await differs('@bot', live, { list: [] }, metadata)).toBe(false);
    expect(await differs('@other', live, { list: [{ name: 'a', image: 2, port: 1 }] }, metadata)).toBe(true);
  });

  it('does not give a manager the members of a map that it only created', async () => {
    const metadata = owned({ bot: { 'f:resources': {} }, us: { 'f:resources': { 'f:cpu': {} } } });
    expect(await differs('@bot', { resources: { cpu: 1 } }, { resources: { cpu: 2 } }, metadata)).toBe(true);
    expect(
      await differs('@bot', { resources: {} }, { resources: { cpu: 2 } }, owned({ bot: { 'f:resources': {} } })),
    ).toBe(true);
  });

  it.each([
    ['.spec[', 'does not compile'],
    ['until(false; .)', 'took longer than 1 s'],
    ['.spec.password | halt_error', 'stopped before its end'],
    ['("x" * 100000000 | [., . + "a", . + "b", . + "c"]) as $all | .spec', ''],
  ])('names the expression %j in its error, and goes on working', async (expression, fault) => {
    const error: any = await remainder(expression, { password: 'hunter2' }).catch((thrown) => thrown);
    expect(error.message).toContain(`${JSON.stringify(expression)} ${fault}`);
    expect(error.message).not.toContain('hunter2');
    expect(await remainder('.spec.a', { a: 1, b: 2 })).toEqual({ b: 2 });
  });
});

describe('respecting', () => {
  const [app, sidecar] = [
    { name: 'app', image: 'git' },
    { name: 'sidecar', image: 'injected' },
  ];
  const liveApp = { name: 'app', image: 'live' };

  it.each([
    ['a changed value', '/spec/replicas', { replicas: 1, a: 1 }, { replicas: 5, a: 2 }, { replicas: 5, a: 1 }],
    ['a value that is only live', '/spec/tls/ca', {}, { tls: { ca: 'x', b: 1 } }, { tls: { ca: 'x' } }],
    ['a value that is gone', '/spec/replicas', { replicas: 1, a: 1 }, {}, { a: 1 }],
    ['a reordered list', '.spec.list[].image', { list: [app] }, { list: [sidecar, liveApp] }, { list: [liveApp] }],
    [
      'a pointer into a reordered list',
      '/spec/list/0/image',
      { list: [app] },
      { list: [sidecar, liveApp] },
      { list: [liveApp] },
    ],
    ['a new item', '.spec.list[].image', { list: [sidecar, app] }, { list: [liveApp] }, { list: [sidecar, liveApp] }],
    [
      'an injected item',
      '.spec.list[] | select(.name == "sidecar")',
      { list: [app] },
      { list: [sidecar, liveApp] },
      { list: [sidecar, app] },
    ],
    ['a list that Git dropped', '.spec.list[].image', {}, { list: [liveApp] }, {}],
    [
      'an injected item with no name',
      '.spec.args[] | select(. == "-x")',
      { args: ['-a', '-b'] },
      { args: ['-a', '-x', '-c'] },
      { args: ['-a', '-x', '-b'] },
    ],
    [
      'an item by position',
      '/spec/args/1',
      { args: ['a', 'b', 'c'] },
      { args: ['x', 'y', 'z'] },
      { args: ['a', 'y', 'c'] },
    ],
    [
      'an ignored key',
      '.spec.ports[].port',
      { ports: [{ port: 1 }] },
      { ports: [{ port: 2 }] },
      { ports: [{ port: 2 }] },
    ],
    ['a large integer', '.spec.id', { id: 1 }, { id: 9007199254740993n }, { id: 9007199254740993n }],
  ])('handles %s', async (_title, rule, desired, live, expected) => {
    expect(await applied(rule, desired, live)).toEqual(expected);
  });

  it("takes a manager's values only for fields that the manifest sets", async () => {
    const metadata = owned({ bot: { 'f:replicas': {}, 'f:extra': {}, 'f:more': { 'f:a': {} } } });
    expect(await applied('@bot', { replicas: 1 }, { replicas: 5, extra: 1, more: { a: 1 } }, metadata)).toEqual({
      replicas: 5,
    });
  });

  it('never copies status, bookkeeping or the tracking mark', async () => {
    const mark = (owner: string) => ({ 'argocd.argoproj.io/tracking-id': owner });
    const annotations = { ...mark('theirs'), note: 'live', 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    const live = {
      ...widget({ a: 2 }, { uid: 'u', resourceVersion: '7', annotations, ...owned({}) }),
      status: { ok: true },
    };
    expect(await ignorer.withLiveValues(rules('.'), widget({ a: 1 }, { annotations: mark('ours') }), live)).toEqual(
      widget({ a: 2 }, { annotations: { ...mark('ours'), note: 'live' } }),
    );
  });

  it.each(['/data/password', '/stringData/password', '.stringData.password'])(
    "keeps a Secret's live value by %j",
    async (rule) => {
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' } };
      const desired = { ...secret, stringData: { password: 'new', user: 'me' } };
      const live = { ...secret, data: { password: btoa('old'), user: btoa('you') } };
      expect(await ignorer.withLiveValues(rules(rule), desired, live)).toEqual({
        ...secret,
        data: { password: btoa('old'), user: btoa('me') },
      });
    },
  );

  it('changes nothing but what is ignored, and leaves its arguments alone', async () => {
    const key = fc.constantFrom('a', 'b');
    const tree = fc.dictionary(key, fc.dictionary(key, fc.dictionary(key, fc.nat(2))));
    await fc.assert(
      fc.asyncProperty(tree, tree, fc.array(key, { minLength: 1, maxLength: 3 }), async (desired, live, path) => {
        const [pointer, before] = [`/spec/${path.join('/')}`, canonicalJson([desired, live])];
        const result: any = await applied(pointer, desired, live);
        const at = (root: any) => path.reduce((value, step) => value?.[step], root);
        expect(at(result)).toEqual(at(live));
        expect(await differs(pointer, result, desired)).toBe(false);
        expect(canonicalJson([desired, live])).toBe(before);
      }),
      { seed: 7, numRuns: 200 },
    );
  });
});
