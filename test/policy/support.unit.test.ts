import { readFileSync } from 'node:fs';
import { expect, it } from '@jest/globals';
import { z } from 'zod';
import { OPTIONS } from '../../src/domain/policy/options.js';
import { ProjectSpec } from '../../src/domain/policy/project-spec.js';
import { parseSettings } from '../../src/domain/policy/settings.js';
import {
  FOR_ACCESS,
  FOR_LIVE,
  settingWarnings,
  SUPPORT,
  TERMINAL_KEY,
  unsupportedAnnotations,
  type SupportEntry,
} from '../../src/domain/policy/support.js';
import { ApplicationSpec, Retry, SyncRequest } from '../../src/domain/spec/application.js';
import { Source } from '../../src/domain/spec/source.js';

const page = readFileSync(new URL('../../docs/argo-cd-support.md', import.meta.url), 'utf8');

function rowsUnder(heading: string) {
  const section = page.split(/^## /m).find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const rows = section.split('\n').filter((line) => line.startsWith('| `'));
  return rows.map((row) =>
    row
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim().replaceAll('`', '')),
  );
}

function fieldsOf(schema: any, path = ''): string[] {
  if (schema instanceof z.ZodObject) {
    return Object.entries(schema.shape).flatMap(([key, child]) => fieldsOf(child, path ? `${path}.${key}` : key));
  }
  return schema.unwrap ? fieldsOf(schema.unwrap(), path) : [path];
}

it.each([
  ['Application', SUPPORT.application],
  ['A source', SUPPORT.source],
  ['A retry', SUPPORT.retry],
  ['AppProject', SUPPORT.project],
  ['Annotations', SUPPORT.annotations],
  ['Short-lived credentials', SUPPORT.credentials],
  ['argocd-cm', SUPPORT.settings],
])('has the same table under "%s" in the docs as in the code', (heading, entries) => {
  expect(rowsUnder(heading)).toEqual(entries.map(({ name, support, note }) => [name, support, note]));
});

it('lists every option with its values in the docs', () => {
  expect(rowsUnder('Options').map((row) => row.slice(0, 2))).toEqual(
    [...OPTIONS].map(([name, { values }]) => [name, values.join(', ')]),
  );
});

it.each([
  ['Application', SUPPORT.application, [...fieldsOf(ApplicationSpec, 'spec'), ...fieldsOf(SyncRequest, 'operation')]],
  ['source', SUPPORT.source, fieldsOf(Source)],
  ['retry', SUPPORT.retry, fieldsOf(Retry)],
  ['AppProject', SUPPORT.project, fieldsOf(ProjectSpec, 'spec')],
])('has the same fields in the table as in the %s schema', (_name, entries, fields) => {
  const covers = ({ name }: SupportEntry, field: string) => `${field}.`.startsWith(`${name}.`);
  expect(fields.filter((field) => !entries.some((entry) => covers(entry, field)))).toEqual([]);
  const unread = entries.filter((entry) => !fields.some((field) => covers(entry, field)));
  expect(unread.filter(({ support }) => support !== 'unsupported')).toEqual([]);
});

it.each(SUPPORT.settings)('treats $name as $support', ({ name, support, note }) => {
  const key = name.replace('*', 'x');
  const settings = parseSettings({ [key]: key === 'helm.valuesFileSchemes' ? 'https' : 'anything' });
  const defaults = parseSettings({});
  expect(settings.unsupportedKeys).toEqual(support === 'unsupported' && key !== TERMINAL_KEY ? [key] : []);
  const hasEffect = JSON.stringify({ ...settings, unsupportedKeys: [] }) !== JSON.stringify(defaults);
  expect(hasEffect).toBe(support === 'supported' && ![FOR_ACCESS, FOR_LIVE].includes(note));
});

it('lists only the source hydrator and the terminal as missing', () => {
  const missing = Object.values(SUPPORT).flatMap((all) => all.filter(({ support }) => support === 'unsupported'));
  expect(missing.filter(({ note }) => !/hydrat|terminal/.test(note))).toEqual([]);
});

it('warns of a removed key and of the terminal, unless they ask for nothing', () => {
  expect(settingWarnings({ repositories: '[]', 'helm.repositories': '', 'exec.enabled': 'false' })).toEqual([]);
  expect(settingWarnings({ repositories: '- password: hunter2', 'exec.enabled': 'true' })).toEqual([
    'argocd-cm key repositories has no effect. It was removed in Argo CD 3.0. Use repository and repo-creds Secrets.',
    'argocd-cm key exec.enabled has no effect: there is no terminal',
  ]);
});

it('finds unsupported and misspelt annotations, and leaves those of other tools alone', () => {
  const keys = [
    'argocd.argoproj.io/sync-wave',
    'argocd.argoproj.io/syncwave',
    'notifications.argoproj.io/subscribe.a',
    'example.com/a',
  ];
  expect(unsupportedAnnotations(keys)).toEqual(['argocd.argoproj.io/syncwave']);
});
