import { describe, expect, it } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { secret, yaml } from '../support/manifests.js';
import { freshDatabase } from '../support/servers.js';
import { type ApplicationOptions, Stage, useStage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';
import { chart, PASSWORD_TEMPLATE } from './charts.js';
import { readable } from './readable.js';

const stage = useStage();
const VALUE = 'hunter2Xq7';

describe("a tool's error", () => {
  const cases: Record<string, [files: Record<string, string>, useful: string]> = {
    'a literal without a key': [
      { 'kustomization.yaml': `secretGenerator:\n- name: login\n  literals: [p=${VALUE}, ${VALUE}]\n` },
      'invalid literal source …',
    ],
    'a failing tpl': [
      chart('.', { config: `password: ${VALUE} {{ oops` }, 'text: {{ tpl .Values.config . }}'),
      'templates/main.yaml:1',
    ],
    'a password that starts with a star': [
      { ...chart('.', {}), 'values.yaml': `password: *${VALUE}\n` },
      'unknown anchor …',
    ],
  };

  it.concurrent.each(Object.keys(cases))('about %s quotes its input only to those who may sync', async (name) => {
    const [files, useful] = cases[name];
    const app = await stage.application({ files });

    expect(await app.condition('ComparisonError')).toContain(useful);
    expect(await readable(stage, app)).not.toContain(VALUE);
    expect((await stage.synclog.cli(['app', 'tool-output', app.qualifiedName])).stdout).toContain(VALUE);
  });

  it.concurrent("keeps the words of a chart's own check", async () => {
    const app = await stage.application({
      files: chart('.', {}, '{{ required "Give the Postgres hostname" .Values.host }}'),
    });

    expect(await app.condition('ComparisonError')).toContain('templates/main.yaml:1:3): Give the Postgres hostname');
  });
});

describe('a Secret inside a string', () => {
  const login = secret('login', { password: VALUE });
  const extra = (template: string) => chart('.', {}, template);
  const base = {
    'kustomization.yaml': 'resources: [login.yaml]',
    'login.yaml': yaml(secret('login', { password: '' })),
  };
  const jsonPatch = JSON.stringify([{ op: 'add', path: '/stringData/password', value: VALUE }]);
  const cases: Record<string, ApplicationOptions> = {
    'helm.values': { files: extra('{{ toYaml .Values.extra }}'), source: { helm: { values: yaml({ extra: login }) } } },
    valuesObject: { files: extra('{{ .Values.extra }}'), source: { helm: { valuesObject: { extra: yaml(login) } } } },
    'a quoted text in helm.values': {
      files: extra('{{ .Values.extra }}'),
      source: { helm: { values: JSON.stringify({ extra: yaml(login) }) } },
    },
    'a patch for any kind': {
      files: base,
      source: { kustomize: { patches: [{ target: { name: 'login' }, patch: jsonPatch }] } },
    },
    'a merge patch': { files: base, source: { kustomize: { patches: [{ patch: yaml(login) }] } } },
    'a JSON patch': {
      files: base,
      source: { kustomize: { patches: [{ target: { kind: 'Secret' }, patch: jsonPatch }] } },
    },
  };

  it.concurrent.each(Object.keys(cases))('in %s is deployed, and is not on record', async (name) => {
    const app = await stage.application(cases[name]);
    await app.synced();

    expect(atob((await app.find(login)).data.password)).toBe(VALUE);
    expect(await readable(stage, app)).not.toContain(VALUE);
  });
});

it("keeps a chart's live password on an empty database, says so, and still heals a hand edit of its own", async () => {
  const own = new Stage();
  await own.prepare();
  const first = await own.launch();
  const app = await own.application({ files: chart('.', {}, PASSWORD_TEMPLATE), name: uniqueName('chart') });
  await app.synced();
  const login = app.at(secret('login', {}));
  const password = async (): Promise<Json> => (await own.api.get(login)).data.password;
  const before = await password();
  await own.api.patch(login, { data: { password: btoa('by hand') } });
  await eventually(async () => (await password()) === before);
  await app.synced();
  await first.stop();

  own.databaseUrl = await freshDatabase();
  own.synclog = await own.launch();
  await eventually(async () =>
    expect(await app.condition('UnstableRenderWarning')).toContain('the live ones are kept'),
  );
  expect(await app.sync()).toMatchObject({ phase: 'Succeeded' });

  await app.push({ 'values.yaml': 'changed: true' });
  await app.synced();
  expect(await password()).toBe(before);

  await app.refresh('hard');
  await eventually(async () => (await password()) !== before);
  await own.synclog.stop();
  await own.git.stop();
});
