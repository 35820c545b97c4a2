import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { loadAll } from 'js-yaml';
import { freePort, temporaryFolder } from '../../dev/processes.js';
import { runSynclog } from '../../dev/synclog.js';
import { configMap, deployment, widget, yaml } from '../support/manifests.js';

describe('a command that cannot do its job', () => {
  it.each([
    ['serve --roles api', {}, 'needs --database-url'],
    ['serve', { SYNCLOG_PORT: 'tcp://10.0.0.1:80' }, "from env 'SYNCLOG_PORT'"],
    ['serve', { SYNCLOG_OBSERVE: 'perhaps' }, 'must be true or false'],
    ['serve --take-over', { SYNCLOG_OBSERVE: '1' }, 'cannot be used together'],
    ['serve --take-over --roles api', { SYNCLOG_OBSERVE: 'false', SYNCLOG_DATABASE_URL: '' }, 'needs --database-url'],
    ['history --since 01/02/2026', {}, 'is ambiguous'],
    ['history', {}, 'No server is known'],
    ['app get a/b/c --server localhost:1 --token t', {}, 'NAME or NAMESPACE/NAME'],
    ['histroy', {}, 'Did you mean history?'],
  ])('exits 2 on "%s" with %j', async (line, env, message) => {
    expect(await runSynclog(line.split(' '), { env })).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });

  it('names a server that does not answer', async () => {
    const server = `http://127.0.0.1:${await freePort()}`;
    const result = await runSynclog(['app', 'list', '--server', server, '--token', 't']);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining(`No answer from ${server}`) });
  });

  it('leaves no new store behind when rebuild is pointed at the wrong folder', async () => {
    const dataDir = join(temporaryFolder('cli'), 'typo');
    expect((await runSynclog(['rebuild', '--data-dir', dataDir])).code).toBe(2);
    expect(existsSync(dataDir)).toBe(false);
  });
});

it('prints the CRDs', async () => {
  expect(loadAll((await runSynclog(['crds'])).stdout)).toMatchObject([
    { metadata: { name: 'applications.argoproj.io' } },
    { metadata: { name: 'applicationsets.argoproj.io' } },
    { metadata: { name: 'appprojects.argoproj.io' } },
  ]);
});

it('assesses saved objects by the built-in rules, a folder of scripts and a saved argocd-cm', async () => {
  const folder = temporaryFolder('cli');
  mkdirSync(join(folder, 'a.example/Widget'), { recursive: true });
  writeFileSync(join(folder, 'a.example/Widget/health.lua'), 'return { status = "Suspended" }');
  const scripts = { 'resource.customizations.health.b.example_Widget': 'error("boom")' };
  writeFileSync(join(folder, 'cm.yaml'), yaml(configMap('argocd-cm', scripts)));
  const input = yaml(
    deployment('web', { replicas: 1 }),
    configMap('plain'),
    widget('a.example', 'a'),
    widget('b.example', 'b'),
  );

  const args = ['health', '-', '--health-scripts', folder, '--argocd-cm', join(folder, 'cm.yaml'), '-o', 'json'];
  const { code, stdout } = await runSynclog(args, { input });
  expect(JSON.parse(stdout)).toMatchObject([
    { status: 'Progressing' },
    { status: null },
    { status: 'Suspended' },
    { scriptFailed: true },
  ]);
  expect(code).toBe(1);
});
