import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from '@jest/globals';
import { create } from 'tar';
import { temporaryFolder } from '../../dev/processes.js';
import { LIMITS } from '../../src/infra/sources/limits.js';
import { chartUses } from '../../src/infra/sources/tools/helm-functions.js';
import { memoryFile } from '../../src/infra/sources/tree/nodes.js';

type Files = Record<string, string | Buffer>;

const TPL = { 'templates/a.yaml': '{{ tpl .Values.text . }}' };

async function isUnstable(files: Files, settings: string[] = []): Promise<boolean> {
  const entries = Object.entries(files).map(([path, text]) => [path, memoryFile(text)] as [string, any]);
  return (await chartUses(entries, settings)).isUnstable;
}

function archive(files: Files): Buffer {
  const cwd = temporaryFolder('chart');
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, 'sub', path)), { recursive: true });
    writeFileSync(join(cwd, 'sub', path), text);
  }
  return create({ cwd, gzip: true, sync: true }, ['sub']).read() as Buffer;
}

it.each([
  '{{ randAlphaNum 20 }}',
  '{{randInt 1 9}}',
  '{{ (genSelfSignedCertWithKey "a" nil nil 1 $key).Cert }}',
  '{{ htpasswd "a" "b" }}',
  '{{ uuidv4 }}',
  '{{now.Unix}}',
  '{{-\n  "" | date "2006" }}',
  '{{ keys .Values.map | first }}',
  '{{ printf "}}%s" now }}',
  '{{ printf `}}%s` now }}',
  '{{/* a */}}{{ now }}{{/* b */}}',
])('finds that %j may differ', async (template) => {
  expect(await isUnstable({ 'templates/_a.tpl': template })).toBe(true);
});

it.each([
  '# up to date for now\nvalues: {{ .Values.now }} {{ $date }}',
  '{{- /* the keys of the values */ -}}',
  '{{ include "a" (dict "values" .Values) | b64dec | sha256sum }}',
])('finds that %j is stable', async (template) => {
  expect(await isUnstable({ 'templates/a.yaml': template })).toBe(false);
});

it('looks into values and other files only where tpl may run them', async () => {
  const values = { 'values.yaml': 'text: "{{\\nnow }}"' };
  expect(await isUnstable({ ...values, 'templates/a.yaml': '{{ .Values.text }}' })).toBe(false);
  expect(await isUnstable({ ...TPL, 'values.yaml': 'text: "{{ .Release.Name }}"' })).toBe(false);
  expect(await isUnstable({ ...TPL, ...values })).toBe(true);
  expect(await isUnstable({ ...TPL, 'values.yaml': Buffer.from('a: "{{ now }}"', 'utf16le') })).toBe(true);
  expect(await isUnstable(TPL, ['--set=text={{ uuidv4 }}'])).toBe(true);
  expect(await isUnstable({ 'templates/a.yaml': '{{ tpl (b64dec .Values.text) . }}' })).toBe(true);
});

it('looks into packaged subcharts, at any depth', async () => {
  const nested = (files: Files) => ({ 'charts/a.tgz': archive({ 'charts/b.tgz': archive(files) }) });
  expect(await isUnstable(nested({ 'templates/a.yaml': 'a: 1', 'README.md': '{{ now }}' }))).toBe(false);
  expect(await isUnstable(nested({ 'templates/a.yaml': '{{ now }}' }))).toBe(true);
  expect(await isUnstable({ ...nested(TPL), 'values.yaml': 'text: "{{ now }}"' })).toBe(true);
});

it('doubts what it cannot look through', async () => {
  expect(await isUnstable({ 'charts/a.tgz': 'no archive' })).toBe(true);
  expect(await isUnstable({ 'templates/a.yaml': Buffer.alloc(LIMITS.scannedFileBytes + 1, '#') })).toBe(true);
});
