// Helm runs the same language with the same library, so it is the judge.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { run, temporaryFolder } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import { fromJson, GoTemplates, TemplateError } from '../../src/lib/go-template/index.js';

const VALUES = {
  name: 'Web shop_v2',
  empty: '',
  count: 3,
  large: 12_000_000,
  ratio: 0.25,
  on: true,
  off: false,
  list: ['b', 'a', 'c', 'a'],
  mixed: [1, 'x', null, { k: 'v' }],
  map: { b: 'two', a: 'one', 10: 'ten', 9: 'nine', inner: { deep: '<&>' } },
};

/** Null for an error. Helm runs with `missingkey=zero`, and drops "<no value>". */
function ours(text: string): string | null {
  try {
    return new GoTemplates().render(text, fromJson(VALUES), { missingKey: 'zero' }).replaceAll('<no value>', '');
  } catch (error) {
    if (error instanceof TemplateError) return null;
    throw error;
  }
}

async function helms(texts: string[]): Promise<(string | null)[]> {
  const chart = temporaryFolder('chart');
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: cases\nversion: 1.0.0');
  writeFileSync(join(chart, 'values.yaml'), JSON.stringify({ data: JSON.stringify(VALUES) }));
  texts.forEach((text, at) => writeFileSync(join(chart, `templates/_${at}.tpl`), text));
  const lines = texts.map((_, at) => `- "{{ include "cases/templates/_${at}.tpl" (fromJson .Values.data) | b64enc }}"`);
  writeFileSync(join(chart, 'templates/all.yaml'), `results:\n${lines.join('\n')}`);
  const { code, stdout } = await run(toolPath('helm'), ['template', chart]);
  if (code === 0)
    return [...stdout.matchAll(/^- "(.*)"$/gm)].map(([, text]) =>
      Buffer.from(text, 'base64').toString().replaceAll('<no value>', ''),
    );
  const half = texts.length >> 1;
  return half === 0 ? [null] : [...(await helms(texts.slice(0, half))), ...(await helms(texts.slice(half)))];
}

/** One failure fails a whole render, so those that we expect to fail get a render each. */
async function differences(texts: string[], mostFailures = Infinity): Promise<unknown[]> {
  const [passing, failing] = [
    texts.filter((text) => ours(text) !== null),
    texts.filter((text) => ours(text) === null).slice(0, mostFailures),
  ];
  const theirs = await helms(passing);
  for (const text of failing) theirs.push(...(await helms([text])));
  return [...passing, ...failing].flatMap((text, at) =>
    ours(text) === theirs[at] ? [] : { text, ours: ours(text), helm: theirs[at] },
  );
}

const STATEMENTS = String.raw`
a {{- " b " -}} c {{/* note */}} d {{- /* note */ -}} e {{-3}} {{ 0x1F }} {{ 010 }} {{ 1_000 }} {{ 1e3 }} {{ 1.5e-7 }} {{ 'a' }}
{{ "a\tb\u00e9\x41\"}}" }} {{ .large }} {{ .ratio }} {{ .mixed }} {{ .map }} {{ .absent }} {{ (.absent).more }} {{ $.count }}
{{ .absent.more }}
{{ .name.more }}
{{ if .off }}a{{ else if .empty }}b{{ else if .list }}c{{ else }}d{{ end }}
{{ with .empty }}a{{ else with .map }}{{ .a }}{{ $.name }}{{ end }}
{{ range $i, $v := .list }}{{ if eq $v "c" }}{{ break }}{{ end }}{{ if $i }}{{ continue }}{{ end }}{{ $i }}{{ . }}{{ end }}
{{ range $k, $v := .map }}{{ $k }}={{ $v }};{{ end }}{{ range .absent }}a{{ else }}none{{ end }}{{ range 3 }}{{ . }}{{ end }}
{{ $a := 1 }}{{ range .list }}{{ $a = add $a 1 }}{{ $b := . }}{{ end }}{{ if true }}{{ $a := 9 }}{{ end }}{{ $a }}
{{ define "own" }}[{{ . }}]{{ end }}{{ template "own" .name }}{{ template "own" }}{{ block "other" 1 }}{{ . }}{{ end }}
{{ or .name (fail "no") }} {{ and .empty (fail "no") }} {{ .count | or 0 }}
{{ $undefined }}
{{ nosuch 1 }}
{{ if .on }}
{{ end }}
{{ break }}
{{ (1 }}
{{ .name 1 }}
{{ range .name }}{{ end }}
{{ }}
{{ printf "%5s|%-5s|%05d|%+d|%x|%q|%.2f|%v|%t|%%|%.3s|%d" "a" "b" 42 7 255 "q\n" .ratio .list true .name .count }}
{{ printf "%[2]s %[1]s" "a" "b" }} {{ printf "%s %s" "a" }} {{ printf "%s" "a" 1 }} {{ printf "%s|%q" .mixed .list }} {{ printf "%s" .absent }}
{{ $m := dict "a" 1 "b" (dict "c" 2) }}{{ $_ := set $m "z" .list }}{{ $_ := unset $m "a" }}{{ toPrettyJson $m }}
{{ merge (dict "a" 1 "b" "" "c" (dict "x" 1)) (dict "a" 2 "b" 3 "c" (dict "x" 2 "y" 3) "d" false) }}
{{ mergeOverwrite (dict "a" 1 "b" "x" "c" (dict "x" 1)) (dict "a" 2 "b" "" "c" (dict "y" 3)) }}
{{ dig "inner" "deep" "none" .map }} {{ dig "x" "y" "none" .map }} {{ pick .map "a" "z" }} {{ omit .map "a" "inner" }} {{ pluck "a" .map .map }}
{{ keys .map | sortAlpha }} {{ (split "/" "a/b")._1 }} {{ splitn "/" 2 "a/b/c" }} {{ chunk 3 .list }} {{ slice .list 1 3 }}
{{ regexReplaceAll "a(x*)b" "-ab-axxb-" "$1W|${'$'}{1}W|$$" }} {{ regexReplaceAllLiteral "a*" "baac" "$1" }} {{ regexSplit "z+" "pizza" -1 }}
{{ regexFindAll "[2468]" "123456789" 2 }} {{ regexFind "(?i)W.b" .name }} {{ regexMatch "^\\w+$" .name }} {{ regexQuoteMeta "1.2+" }}
{{ range list "FirstName" "HTTPServer" "no-https" "go_path two" "web" }}{{ snakecase . }} {{ kebabcase . }} {{ end }}{{ camelcase "http_server-name" }}
{{ range list ">=1.2, <2" "^1.2.0" "~1.3" "1.x || 3" "!=1.2.3" ">= 1.0.0-0" }}{{ semverCompare . "v1.2.3" }} {{ semverCompare . "1.3" }} {{ end }}
{{ (semver "1.2.3-rc.1").Minor }} {{ urlParse "https://a:b@host:80/x%20y?q=1#f" }} {{ b32enc .name }} {{ b32enc .name | b32dec }} {{ adler32sum .name }}
{{ date "Mon Jan _2 15:04:05 2006 03PM 01/02/06 January" 1700000000 | len }} {{ seq 3 }} {{ seq 0 2 7 }} {{ seq 2 -2 }} {{ untilStep 3 9 2 }}
{{ addf 0.1 0.2 }} {{ divf 10 4 }} {{ round 123.555 2 }} {{ ceil 1.2 }} {{ toDecimal "0777" }} {{ mustToJson .map }} {{ mustFromJson "[1]" }}
`
  .trim()
  .split('\n');

it('agrees with Helm on each statement', async () => {
  expect(await differences(STATEMENTS)).toEqual([]);
});

const SIGNATURES: Record<string, Record<string, string>> = {
  text: {
    text: 'trim upper lower title untitle nospace base dir ext clean b64enc sha1sum sha256sum initials',
    'text text': 'trimAll trimPrefix trimSuffix',
    'text text text': 'replace',
    'int text': 'trunc abbrev indent nindent repeat',
    'int int text': 'substr',
    any: 'toString toJson toRawJson quote squote kindOf urlquery html js',
    'any any': 'print cat println',
    'text list': 'join',
  },
  int: { any: 'int len add1', 'any any': 'add sub mul div mod max min', text: 'atoi' },
  bool: {
    any: 'not empty',
    'any any': 'eq ne lt ge all any',
    'text text': 'contains hasPrefix hasSuffix',
    'any list': 'has',
  },
  list: {
    list: 'rest initial reverse uniq compact sortAlpha toStrings',
    'any any': 'list',
    'list any': 'append prepend without',
    'text text': 'splitList',
  },
  any: {
    'any any': 'default coalesce and or',
    list: 'first last',
    'any any bool': 'ternary',
    'list int': 'index',
    any: 'float64',
  },
};
const LEAVES: Record<string, string[]> = {
  text: ['.name', '.empty', '.map.inner.deep', '" a/b.c/ "', '"a"', '"/"', '"12"', '"x\\ny"'],
  int: ['0', '1', '2', '5', '-1'],
  bool: ['.on', 'false'],
  list: ['.list', '.mixed', '(list)'],
  any: ['.absent', '.count', '.ratio', '.map'],
};

/** We have one type for Go's int and int64, and so accept a few calls that it refuses. `int` makes them alike. */
function expression(type: string, depth: number): fc.Arbitrary<string> {
  const types = type === 'any' ? Object.keys(LEAVES) : [type];
  return fc
    .constantFrom(...types)
    .chain((chosen) => call(chosen, depth).map((text) => (chosen === 'int' ? `(int ${text})` : text)));
}

function call(chosen: string, depth: number): fc.Arbitrary<string> {
  if (depth === 0) return fc.constantFrom(...LEAVES[chosen]);
  const calls = Object.entries(SIGNATURES[chosen]).flatMap(([args, names]) =>
    names.split(' ').map((name) => [name, ...args.split(' ')]),
  );
  return fc
    .tuple(fc.constantFrom(...calls), fc.boolean(), fc.nat(depth - 1))
    .chain(([[name, ...args], isPiped, inner]) =>
      fc
        .tuple(...args.map((arg) => expression(arg, inner)))
        .map((all) =>
          isPiped ? `(${all.at(-1)} | ${[name, ...all.slice(0, -1)].join(' ')})` : `(${name} ${all.join(' ')})`,
        ),
    );
}

it('agrees with Helm on generated expressions', async () => {
  const texts = fc
    .sample(expression('any', 3), { numRuns: 3000, seed: Number(process.env.SYNCLOG_TEST_SEED ?? 1) })
    .map((text) => `{{ ${text} }}`);

  expect(await differences([...new Set(texts)], 60)).toEqual([]);
});
