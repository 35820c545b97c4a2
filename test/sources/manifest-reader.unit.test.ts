import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { canonicalJson } from '../../src/lib/json.js';
import { LIMITS } from '../../src/infra/sources/limits.js';
import { parseYaml, readManifestFiles, readManifests } from '../../src/infra/sources/manifest-reader.js';
import { SourceError } from '../../src/infra/sources/source-error.js';

const head = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n';
const read = (content: string | Buffer) => readManifests(Buffer.from(content), 'a.yaml');
const found = (name: string, text: string) => readManifestFiles([{ name, bytes: Buffer.from(text), found: true }]);
const runs = { seed: 8, numRuns: 200 };

const savedAs: Record<string, (text: string) => Buffer> = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with a mark': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
};

describe('reading a manifest', () => {
  it.each(Object.keys(savedAs))('gives back any object that was written as YAML or JSON, in %s', (encoding) => {
    const key = fc.oneof(fc.string(), fc.constantFrom('__proto__', 'constructor', 'no', '0440', '<<'));
    const text = fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('y', '0o14', '1e3', '~', 'a\nb\n'));
    const scalar = fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null));
    const spec = fc.dictionary(key, fc.oneof(scalar, fc.array(scalar), fc.dictionary(key, scalar)));
    fc.assert(
      fc.property(spec, fc.boolean(), (value, asJson) => {
        const object = { apiVersion: 'v1', kind: 'Thing', metadata: { name: 'a' }, spec: value };
        const written = asJson ? JSON.stringify(object, null, '\t') : dump(object, { forceQuotes: true });
        expect(canonicalJson(read(savedAs[encoding](written)))).toBe(canonicalJson([object]));
      }),
      { ...runs, numRuns: 60 },
    );
  });

  it('either reads a damaged file or names it, and never quotes it', () => {
    const secret = `${head}stringData:\n  password: hunter2\n  other: &hunter2 [hunter2, {hunter2: "hunter2"}]\n`;
    const damage = fc.constantFrom(...'*&!%@`:{}[]"\'\t\n\0|>?,-', '!!', '<<: ', '\n---\n', '\n%TAG ');
    fc.assert(
      fc.property(fc.array(fc.tuple(fc.nat(secret.length), damage), { minLength: 1, maxLength: 3 }), (edits) => {
        try {
          read(edits.reduce((text, [at, piece]) => text.slice(0, at) + piece + text.slice(at), secret));
        } catch (error) {
          expect(error).toBeInstanceOf(SourceError);
          expect((error as Error).message).toMatch(/^a\.yaml:\d+: (?!.*unter)/);
        }
      }),
      { ...runs, numRuns: 2000 },
    );
  });

  it('keeps 64-bit integers exact, and reads YAML 1.1 scalars', () => {
    expect(parseYaml('[9223372036854775807, 0440, no, 12:30, 2024-01-02]', 'f')).toEqual([
      [9223372036854775807n, 288, false, '12:30', '2024-01-02'],
    ]);
  });

  it('skips empty documents and flattens Lists, typed and nested', () => {
    const typed = { apiVersion: 'v1', kind: 'SecretList', items: [{ metadata: { name: 'b' } }] };
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [typed] });
    const objects = read(`---\n# nothing\n---\n${head}---\n${list}\n---\nkind: List\nitems: null\n---\n`);
    expect(objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).toEqual(['ConfigMap/a', 'Secret/b']);
  });

  it('reads JSON objects that follow one another', () => {
    expect(parseYaml('{"a":"}\\""}\n{"b":{}}{"c":1}', 'f')).toEqual([{ a: '}"' }, { b: {} }, { c: 1 }]);
  });

  it('gives each use of an anchor its own copy', () => {
    const [{ a, b }] = parseYaml('a: &x {k: 1}\nb: *x', 'f') as any[];
    expect(b).toEqual(a);
    expect(b).not.toBe(a);
  });

  it.each([
    [`${head}data:\n  a: 1\n b: 2\n`, 'a.yaml:7: not valid YAML or JSON (bad indentation of a mapping entry)'],
    [`${head}data:\n  a: *hunter2\n`, /^a\.yaml:6: not valid YAML or JSON$/],
    [`${head}data:\n  a: {{ .Values.a }}\n`, 'a.yaml:6: a mapping is used as a key'],
    [`${head}data:\n  a: .inf\n`, 'a.yaml:6: .inf and .nan'],
    [`${head}---\n\napiVersion: v1\nmetadata: {name: b}\n`, 'a.yaml:7: kind is missing'],
    [head.replace('name: a', 'name: 12'), 'a.yaml:1: metadata.name must be a string'],
    [`${head}  namespace: no\n`, 'a.yaml:1: metadata.namespace must be a string'],
    ['kind: List\nitems: [{kind: A, apiVersion: v1}]', 'a.yaml:1: items[0]: metadata.name is missing'],
    [Buffer.from(`${head}data: {a: café}`, 'latin1'), 'a.yaml: not UTF-8'],
    [Buffer.from(head, 'utf16le'), 'a.yaml:1: not valid YAML'],
  ])('names the place of fault %#', (content, message) => {
    expect(() => read(content)).toThrow(message);
  });
});

describe('a file that was found in a folder', () => {
  it.each([
    ['values.yaml', 'replicas: 2\nkind: DaemonSet\n'],
    ['values-prod.yaml', 'image: {{ .Values.image }}\n'],
    ['Chart.yaml', 'apiVersion: v2\nname: a\nversion: 1.0.0\n'],
    ['patch.json', '[{"op": "remove", "path": "/a"}]'],
    ['empty.yaml', '# later\n'],
    ['README', 'Read: this: first'],
    ['skipped.yaml', `# +argocd:skip-file-rendering\n${head}: {{`],
  ])('is passed over if it is like %s', (name, text) => {
    expect(found(name, text)).toEqual([]);
  });

  it.each([
    ['garbage', '{{{ not yaml'],
    ['a merge conflict', `<<<<<<< HEAD\n${head}=======\n${head}>>>>>>> main\n`],
    ['a misspelt kind', head.replace('kind', 'Kind')],
    ['cut short', 'apiVersion: v1\n'],
    ['without its header', 'metadata: {name: a}\nspec: {}\n'],
    ['a Git LFS pointer', 'version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n'],
    ['a list of manifests', '- {apiVersion: v1, kind: A, metadata: {name: a}}'],
    ['settings before a manifest', `replicas: 2\n---\n${head}`],
  ])('is an error if it is %s', (_what, text) => {
    expect(() => found('a.yaml', text)).toThrow(/^a\.yaml:\d+: /);
  });

  it('is read if it is a manifest, whatever its name', () => {
    expect(found('helm-values.yaml', head)).toHaveLength(1);
    expect(() => found('values.yaml', `${head} : {`)).toThrow('values.yaml:');
  });
});

describe('limits', () => {
  const nested = (levels: number) => '['.repeat(levels) + '1' + ']'.repeat(levels);
  const laughs = (levels: number) =>
    Array.from({ length: levels }, (_, n) => `a${n}: &a${n} [${Array(10).fill(n ? `*a${n - 1}` : 'lol')}]`).join('\n');

  it('allows nesting up to the limit, and no further', () => {
    expect(parseYaml(nested(LIMITS.nesting), 'f')).toHaveLength(1);
    for (const text of [nested(LIMITS.nesting + 1), '['.repeat(100_000), '&a [*a]']) {
      expect(() => parseYaml(text, 'f')).toThrow('f:1: nested deeper than the limit of 200 levels');
    }
  });

  it('refuses aliases that expand too far, in one file or over many', () => {
    expect(() => parseYaml(laughs(12), 'f')).toThrow('aliases expand past the limit of 4 MiB');
    const file = { name: 'f.yaml', bytes: Buffer.from(laughs(5)), found: true };
    expect(readManifestFiles([file])).toEqual([]);
    expect(() => readManifestFiles(Array(20).fill(file))).toThrow('aliases expand past the limit');
  });

  it('refuses too many values', () => {
    const thousand = `&a [${Array(1000).fill(0)}]`;
    expect(() => parseYaml(`[${thousand}${',*a'.repeat(2000)}]`, 'f')).toThrow('more values than the limit of 2000000');
  });

  it('refuses too many resources, and too large a file', () => {
    const list = `kind: List\nitems: [&a {apiVersion: v1, kind: A, metadata: {name: a}}${',*a'.repeat(LIMITS.resources)}]`;
    expect(() => read(list)).toThrow('more resources than the limit of 20000');
    expect(() => readManifests(Buffer.alloc(LIMITS.manifestBytes + 1), 'f')).toThrow('the limit of 64 MiB');
  });
});

describe('a slip that the parser blames on something else', () => {
  const json = '{"apiVersion": "v1",\n"kind": "ConfigMap",\n"metadata": {"name": "a", "x": "https://a // b"}}';

  it.each([
    [head.replace('kind: ', 'kind:\u00a0'), 'a.yaml:2: a no-break space'],
    [head.replace('apiVersion: ', 'apiVersion:\u00a0'), 'a.yaml:1: a no-break space'],
    [head.replace('name: ', 'name:\u00a0'), 'a.yaml:4: a no-break space'],
    [`# a\u00a0b\n${head.replace('  name', '\u00a0\u00a0name')}# c\u00a0d`, 'a.yaml:5: a no-break space'],
    [head.replace('kind', '\u200bkind'), 'a.yaml:2: an invisible character'],
    [`// The shop\n${json}`, 'a.yaml:1: a comment with //'],
    [`/* The\nshop */\n${json}`, 'a.yaml:1: a comment with //'],
    [json.replace('\n', '\n// The kind\n'), 'a.yaml:2: a comment with //'],
  ])('is named in %j', (text, message) => {
    expect(() => found('a.yaml', text)).toThrow(message);
  });

  it('is not blamed for another fault, and is kept in a value', () => {
    expect(() => read(`${head}data: { a: b\u00a0c`)).toThrow('not valid YAML');
    expect(read(`${head}data: { a: b\u00a0c // d }`)[0].data).toEqual({ a: 'b\u00a0c // d' });
  });
});
