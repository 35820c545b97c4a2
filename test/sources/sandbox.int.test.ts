import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import { GitRepository } from '../../dev/git-repository.js';
import { startGitServer } from '../../dev/git-server.js';
import { temporaryFolder } from '../../dev/processes.js';
import { chart, configMap, openSources, serve } from './fixtures.js';
import { canRunSshd, startSshServer } from './ssh-server.js';

const server = await startGitServer();
afterAll(() => server.stop());
const repository = server.createRepository();
repository.commit({
  'app/a.yaml': configMap('plain'),
  ...chart('small', 'small'),
  ...chart('greedy', 'greedy', { 'templates/loop.yaml': '{{ range until 60000000 }}{{ end }}' }),
  'overlay/kustomization.yaml': 'resources: [a.yaml]\nhelmCharts: [{ name: inner, releaseName: r }]',
  'overlay/a.yaml': configMap('plain'),
  ...chart('overlay/charts/inner', 'inner', { 'values.yaml': '{}' }),
});
const at = (path: string) => ({ repoURL: repository.url, path });
const named = { ...at('app'), plugin: { name: 'test' } };
const shell = (script: string) => ({ command: ['sh', '-c', script] });
const sandbox = (settings = {}) => ({ sandbox: { mode: 'required', mounts: [], hidden: [], ...settings } }) as object;

function folderWith(files: Record<string, string>) {
  const folder = temporaryFolder('sandbox');
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text, { mode: 0o755 });
  }
  return folder;
}

function withPlugin(spec: object, options = {}, access = {}) {
  const plugin = { kind: 'ConfigManagementPlugin', metadata: { name: 'test' }, spec };
  return openSources({ pluginsDir: folderWith({ 'test.yaml': JSON.stringify(plugin) }), ...options }, access);
}

/** The words that a plugin's script prints. */
async function printed(script: string, options = {}): Promise<string> {
  const generate = shell(`printf 'apiVersion: v1\\nkind: A\\nmetadata: {name: a}\\ntext: "%s"' "$(echo $(${script}))"`);
  return (await withPlugin({ generate }, options).objects(named))[0].text;
}

async function withPath<T>(path: string, work: () => Promise<T>): Promise<T> {
  const before = process.env.PATH;
  process.env.PATH = path;
  try {
    return await work();
  } finally {
    process.env.PATH = before;
  }
}

describe('a tool in the sandbox', () => {
  it("sees neither our files nor other repositories' clones, as it does without one", async () => {
    const keys = join(folderWith({ keys: 'keys' }), 'keys');
    const script = `cat ${keys}; ls ../../.. | grep -qv ^render- && echo clones; test -e /proc/${process.pid} && echo us`;
    expect(await printed(script, sandbox({ mode: 'off' }))).toBe('keysclones us');
    expect(await printed(script)).toBe('');
  });

  it('writes only to its checkout and to temporary folders of its own', async () => {
    const mounted = folderWith({ file: 'before' });
    const script = `for place in . $HOME /tmp ${mounted} /; do touch $place/new && echo yes || echo no; done`;
    expect(await printed(script, sandbox({ mounts: [mounted] }))).toBe('yes yes yes no no');
    expect(() => readFileSync(join(mounted, 'new'))).toThrow('ENOENT');
  });

  it('reads mounts, also by a link, but not what is hidden within them', async () => {
    const folder = folderWith({ 'all/open': 'open', 'all/kubeconfig': 'token', 'all/data/keys': 'keys' });
    symlinkSync('all', join(folder, 'link'));
    const settings = { mounts: [`${folder}/link`], hidden: [`${folder}/all/kubeconfig`, `${folder}/link/data`] };
    const script = `cd ${folder}/link; cat open kubeconfig data/keys ../all/kubeconfig ../all/data/keys`;
    expect(await printed(script, sandbox(settings))).toBe('open');
  });

  it('keeps its checkout, and no more of the cache, when that lies within a mount', async () => {
    const folder = folderWith({ 'cache/other': 'other' });
    const options = { cacheDir: join(folder, 'cache'), ...sandbox({ mounts: [folder] }) };
    expect(await printed(`cat ${folder}/cache/other; touch new && echo written`, options)).toBe('written');
  });

  it('fails like any other when it leaves a pipe in the place of a file', async () => {
    const { failure } = withPlugin({ generate: shell('rm a.yaml; mkfifo a.yaml; exit 1') });
    expect((await failure(named)).message).toBe('the generate command of plugin test failed');
  });

  it("reads the file that an allowed variable names, and none that an application's variable does", async () => {
    const folder = folderWith({ allowed: 'allowed', other: 'other' });
    process.env.KEY_FILE = join(folder, 'allowed');
    const generate = shell('cat "$KEY_FILE" "$ARGOCD_ENV_FILE" >&2');
    const plugin = { name: 'test', env: [{ name: 'FILE', value: join(folder, 'other') }] };
    const { output } = await withPlugin({ generate }, { passEnv: ['KEY_FILE'] }).failure({ ...named, plugin });
    expect(output).toMatch(/^allowedcat: .*other: No such file/);
  });

  it('runs programs from PATH with their libraries, and scripts from the plugins folder', async () => {
    const prefix = folderWith({
      'bin/greet': '#!/bin/sh\ncat "${0%/*}/../lib/a.yaml"',
      'lib/a.yaml': configMap('lib'),
    });
    const pluginsDir = folderWith({ 'run.sh': 'greet' });
    const spec = { generate: { command: ['sh', join(pluginsDir, 'run.sh')] } };
    const plugin = { kind: 'ConfigManagementPlugin', metadata: { name: 'test' }, spec };
    writeFileSync(join(pluginsDir, 'test.yaml'), JSON.stringify(plugin));
    const { names } = openSources({ pluginsDir });
    expect(await withPath(`${prefix}/bin${delimiter}${process.env.PATH}`, () => names(named))).toEqual(['lib']);
  });

  it('may be Kustomize, which runs Helm', async () => {
    const request = { kustomize: { buildOptions: '--enable-helm', versions: {} } };
    expect((await openSources().names(at('overlay'), request)).sort()).toEqual(['plain', 'r-inner']);
  });

  (canRunSshd ? it : it.skip)('signs in over SSH with provideGitCreds', async () => {
    const sshd = await startSshServer();
    try {
      const url = `${sshd.url}/shop`;
      new GitRepository(url, join(sshd.folder, 'shop')).commit({ 'app/a.yaml': configMap('plain') });
      const generate = shell('git ls-remote "$ARGOCD_APP_SOURCE_REPO_URL" >&2 && cat a.yaml');
      const access = { repositories: [{ url, sshPrivateKey: sshd.privateKey, insecure: 'true' }] };
      const { names } = withPlugin({ generate, provideGitCreds: true }, {}, access);
      expect(await names({ ...named, repoURL: url })).toEqual(['plain']);
    } finally {
      await sshd.stop();
    }
  });

  it('is not taken to say no when it is a discovery command that cannot start', async () => {
    const { failure } = withPlugin({ discover: { find: { command: ['absent'] } }, generate: shell('true') });
    expect((await failure(at('app'))).message).toBe('the program absent is not installed, or not on PATH');
  });
});

describe('where the kernel refuses a sandbox', () => {
  const refusal = 'bwrap: No permissions to create a new namespace';
  const refused = <T>(work: () => Promise<T>) =>
    withPath(
      `${folderWith({ bwrap: `#!/bin/sh\necho '${refusal}' >&2; exit 1` })}${delimiter}${process.env.PATH}`,
      work,
    );

  it('tools run without one, and the reason is known', async () => {
    const { names, sources } = openSources(sandbox({ mode: 'auto' }));
    expect(await refused(() => names(at('small')))).toEqual(['shop-small']);
    expect(await sources.sandbox.problem()).toBe(refusal);
  });

  it('no tool runs if one is required', async () => {
    const { failure } = openSources();
    expect((await refused(() => failure(at('small')))).message).toMatch('--render-sandbox is required');
  });
});

describe('the memory limit', () => {
  const renderMemoryBytes = 150 * 2 ** 20;

  it.each(['required', 'off'])('ends Helm (sandbox %s)', async (mode) => {
    const { failure, names } = openSources({ renderMemoryBytes, ...sandbox({ mode }) });
    expect((await failure(at('greedy'))).message).toBe('helm template took more memory than the limit of 150 MiB');
    expect(await names(at('small'))).toEqual(['shop-small']);
  });

  it('holds for the processes of a plugin together, which then runs again only for a new hard refresh', async () => {
    const runs = await serve((_, response) => response.end());
    const holder = `${process.execPath} -e 'held = Buffer.alloc(80e6, 1); setInterval(() => {}, 1000)'`;
    const generate = shell(`git ls-remote ${runs.url}/run; ${holder} & ${holder} & wait`);
    const { failure } = withPlugin({ generate }, { renderMemoryBytes });
    const first = await failure(named);
    expect(first.message).toMatch('took more memory than the limit');
    const requestsOfOneRun = runs.requests.length;
    expect(requestsOfOneRun).toBeGreaterThan(0);

    expect([await failure(named), await failure(named, { hard: true, isRecheck: true })]).toEqual([first, first]);
    expect(runs.requests.length).toBe(requestsOfOneRun);
    expect(await failure(named, { hard: true })).toEqual(first);
    expect(runs.requests.length).toBe(2 * requestsOfOneRun);
  });
});

it('runs a plugin that ran out of time again only for a new hard refresh', async () => {
  const { prepare } = withPlugin({ generate: shell('sleep 600') }, { renderTimeoutMs: 1000 });
  const errorOf = async (request = {}) => (await prepare(named, request)).render().catch((error) => error);
  const first = await errorOf();
  expect(first.message).toMatch('did not finish within the time limit of 1 s');

  expect(await errorOf({ isRecheck: true })).toBe(first);
  expect(await errorOf({ hard: true })).not.toBe(first);
});
