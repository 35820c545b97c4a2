import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { expect, it } from '@jest/globals';
import { installCrds } from '../../dev/crds.js';
import { GitRepository } from '../../dev/git-repository.js';
import { repositoryRoot } from '../../dev/paths.js';
import { runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { startSynclog } from '../../dev/synclog.js';
import { sharedCluster } from '../support/servers.js';
import { uniqueName } from '../support/wait.js';

const installTimeoutMs = 600_000;

/** Installs as `npm install --global` does, but into a new folder, and gives the executable. */
async function install(args: string[], prefix = temporaryFolder('install')): Promise<string> {
  const flags = ['--global', `--prefix=${prefix}`, '--prefer-offline', '--no-audit', '--no-fund'];
  // What `npm test` puts into the environment would change what npm passes on to its scripts.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_.*prefix$/i.test(name)));
  await runOrThrow('npm', ['install', ...flags, ...args], { cwd: prefix, env });
  return join(prefix, 'bin/synclog');
}

const gitUrl = (folder: string) => `git+${pathToFileURL(folder).href}`;

async function expectToWork(bin: string) {
  expect(await runOrThrow(bin, ['crds'])).toContain('name: applications.argoproj.io');

  const cluster = await sharedCluster();
  await installCrds(cluster.api);
  const namespace = await cluster.api.createNamespace(uniqueName('installed'));
  const synclog = await startSynclog({ bin, kubeconfig: cluster.synclogKubeconfig, args: ['--namespace', namespace] });
  try {
    expect(await synclog.json(['app', 'list'])).toEqual([]);
    expect((await synclog.http('GET', '/')).body).toContain('<script type="module"');
    const { headers } = await fetch(`${synclog.url}/application.ApplicationService/List`, {
      method: 'POST',
      headers: { 'content-type': 'application/grpc-web' },
    });
    expect(headers.get('grpc-message')).toBe('a bearer token is needed');
  } finally {
    await synclog.stop();
  }
}

it(
  'serves when installed from the tarball of npm pack',
  async () => {
    const folder = temporaryFolder('pack');
    // `npm test` has built dist/, and other tests are running from it.
    const pack = ['pack', '--ignore-scripts', '--silent', `--pack-destination=${folder}`];
    const tarball = (await runOrThrow('npm', pack, { cwd: repositoryRoot })).trim();
    const bin = await install([join(folder, tarball)]);
    await expectToWork(bin);

    const program = dirname(realpathSync(bin));
    const files = readdirSync(join(program, '../..'), { recursive: true, encoding: 'utf8' });
    expect(files.filter((file) => /node_modules|\.(ts|map)$/.test(file))).toEqual([]);
    const bytes = files.reduce((sum, file) => sum + statSync(join(program, '../..', file)).size, 0);
    expect(bytes).toBeLessThan(45 * 2 ** 20);
    expect(readFileSync(join(program, 'LICENSES.txt'), 'utf8')).toMatch(
      /^== typeorm [\d.]+, MIT.*\n\nThe MIT License/m,
    );

    // A thread says that it is ready once it has loaded its WebAssembly.
    const threads = readdirSync(program).filter((name) => name.endsWith('.worker.js'));
    expect(threads).toEqual(expect.arrayContaining(['jq.worker.js', 'lua.worker.js']));
    for (const name of threads) {
      const thread = new Worker(join(program, name), { execArgv: [] });
      expect(await once(thread, 'message').finally(() => thread.terminate())).toEqual(['ready']);
    }
  },
  installTimeoutMs,
);

it(
  'serves when installed from a Git URL, which builds the last commit',
  async () => expectToWork(await install([gitUrl(repositoryRoot)])),
  installTimeoutMs,
);

it(
  'installs from a Git URL with --install-links, and again over that without it',
  async () => {
    // With the build committed beside its inputs, npm takes the same steps and nothing is built again.
    const repository = new GitRepository('', temporaryFolder('built'));
    const inputs = ['package.json', 'package-lock.json', '.swcrc', 'dev', 'k8s', 'migrations', 'src', 'web'];
    const filter = (path: string) => !/\.(wasm|data)$/.test(path);
    for (const path of [...inputs, 'dist/.inputs', 'dist/src']) {
      cpSync(join(repositoryRoot, path), join(repository.dir, path), { recursive: true, filter });
    }
    repository.commit({});

    const prefix = temporaryFolder('install');
    for (const flags of [['--install-links'], []]) {
      const bin = await install([...flags, gitUrl(repository.dir)], prefix);
      expect(await runOrThrow(bin, ['crds'])).toContain('name: applications.argoproj.io');
    }
  },
  installTimeoutMs,
);

it('has no dependency for npm to install, since the build bundles them all', () => {
  expect(JSON.parse(readFileSync(join(repositoryRoot, 'package.json'), 'utf8')).dependencies).toBeUndefined();
});
