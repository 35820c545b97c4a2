import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import type { Command } from 'commander';
import { writeKubeconfig } from '../../dev/cluster.js';
import { repositoryRoot } from '../../dev/paths.js';
import { temporaryFolder } from '../../dev/processes.js';
import { findServer } from '../../src/cli/client/find-server.js';
import { createProgram } from '../../src/cli/program.js';
import { serveOptionsOf } from '../../src/cli/server-options.js';

const commandsOf = (parent: Command): Command[] =>
  parent.commands.flatMap((command) => (command.commands.length > 0 ? commandsOf(command) : command));
const page = (name: string) => readFileSync(join(repositoryRoot, 'docs', name), 'utf8');

function serve(line: string) {
  const command = commandsOf(createProgram()).find((command) => command.name() === 'serve')!;
  command.configureOutput({ outputError: () => undefined }).parseOptions(line.split(' ').filter(Boolean));
  return serveOptionsOf(command.opts());
}

describe('the flags of serve', () => {
  it('run every role on an embedded store by default', () => {
    expect(serve('')).toMatchObject({
      roles: ['api', 'watcher', 'relay', 'worker'],
      scope: { controlNamespace: 'argocd', applicationNamespaces: [] },
      dataDir: resolve('.synclog'),
      cacheDir: resolve('.synclog/cache'),
      host: '127.0.0.1',
      port: 8080,
      syncTimeoutMs: 7_200_000,
      renderTimeoutMs: 90_000,
      concurrency: 32,
      pollIntervalMs: undefined,
      kafka: undefined,
    });
  });

  it('read lists, durations, sizes and Kafka settings', () => {
    const kafka =
      '--kafka-brokers a:1,[::1]:2 --kafka-tls --kafka-sasl-mechanism SCRAM-SHA-512 --kafka-sasl-username u --kafka-sasl-password p';
    expect(
      serve(`--roles worker --database-url postgres://db/x --poll-interval 1m30s --cache-limit 1.5Gi ${kafka}`),
    ).toMatchObject({
      roles: ['worker'],
      pollIntervalMs: 90_000,
      cacheLimitBytes: 1.5 * 2 ** 30,
      kafka: { brokers: ['a:1', '[::1]:2'], topicPrefix: 'synclog', tls: {}, sasl: { mechanism: 'scram-sha-512' } },
    });
  });

  it.each([
    ['30d', 30 * 86_400_000],
    ['1d12h', 36 * 3_600_000],
    ['forever', undefined],
  ])('read a retention of %s', (text, retentionMs) => {
    expect(serve(`--kafka-brokers a:1 --kafka-retention ${text}`).kafka).toMatchObject({ retentionMs });
  });

  it.each([
    ['--kafka-brokers a:1 --kafka-retention 30', 'a duration with a unit'],
    ['--kafka-retention 30d', 'need --kafka-brokers'],
    ['--roles cook', 'not one of api'],
    ['--roles relay --database-url postgres://db/x', 'needs --kafka-brokers'],
    ['--port 70000', 'from 0 to 65535'],
    ['--poll-interval soon', 'a duration'],
    ['--poll-interval 1000h', 'no longer than'],
    ['--cache-limit lots', 'a size'],
    ['--namespace Argo', 'name of a namespace'],
    ['--application-namespaces /(/', 'neither a glob nor'],
    ['--selector a=b --take-over', 'cannot be used together'],
    ['--selector a=(', '--selector:'],
    ['--kafka-tls', 'need --kafka-brokers'],
    ['--kafka-brokers a:1 --kafka-sasl-username u', 'go together'],
    ['--render-mounts no-such-file', '--render-mounts: no-such-file does not exist'],
    ['--render-mounts /', 'the sandbox has its own /'],
    ['--plugins-dir no-such-folder', 'cannot read no-such-folder'],
    ['--database-url mysql://u:hunter2@db/x', /^(?!.*hunter2).*must begin with postgres/],
  ])('refuse %s', (line, message) => {
    expect(() => serve(line)).toThrow(message);
  });
});

describe('finding the server', () => {
  const folder = temporaryFolder('cli');
  const KUBECONFIG = writeKubeconfig(join(folder, 'kubeconfig'), {
    server: 'https://127.0.0.1:1',
    token: 'kube',
    ca: '',
  });
  const withFile = (server: string) => {
    const SYNCLOG_DATA_DIR = join(folder, encodeURIComponent(server));
    mkdirSync(SYNCLOG_DATA_DIR, { recursive: true });
    writeFileSync(join(SYNCLOG_DATA_DIR, 'client.json'), JSON.stringify({ server, token: 'file' }));
    return { SYNCLOG_DATA_DIR, KUBECONFIG };
  };
  const local = withFile('http://127.0.0.1:7000');

  it('prefers flags to variables, and variables to the file', async () => {
    const env = { ...local, SYNCLOG_SERVER: 'env.example', SYNCLOG_TOKEN: 'env' };
    expect(await findServer({ server: 'localhost:9/', token: 'flag' }, env)).toMatchObject({
      server: 'http://localhost:9',
      token: 'flag',
    });
    expect(await findServer({}, env)).toMatchObject({ server: 'https://env.example', token: 'env' });
    expect(await findServer({}, local)).toMatchObject({ server: 'http://127.0.0.1:7000', token: 'file' });
  });

  it("keeps the file's token for the file's own server", async () => {
    expect(await findServer({ server: 'http://127.0.0.1:7000' }, local)).toMatchObject({ token: 'file' });
    expect(await findServer({ server: 'http://127.0.0.1:7001' }, local)).toMatchObject({ token: 'kube' });
  });

  it("does not let a file choose a remote server for the user's token", async () => {
    expect(await findServer({ token: 'mine' }, withFile('https://other.example'))).not.toMatchObject({
      server: 'https://other.example',
    });
  });

  it("keeps a kubeconfig's token from a server that was not named, and off plain HTTP", async () => {
    await expect(findServer({ kubeconfig: KUBECONFIG }, local)).rejects.toThrow('only to a server that you name');
    await expect(findServer({ server: 'http://synclog.example' }, local)).rejects.toThrow('never sent over plain HTTP');
  });
});

describe('the manual', () => {
  const commands = commandsOf(createProgram());
  const flagsOf = (command: Command) => command.options.map(({ long }) => long!);
  const nameOf = (command: Command): string =>
    `${command.parent?.parent ? `${nameOf(command.parent)} ` : ''}${command.name()}`;
  const mentions = (text: string, flag: string) => new RegExp(`${flag}(?![\\w-])`).test(text);
  const serveFlags = flagsOf(commands.find((command) => command.name() === 'serve')!);

  it('has a row for every flag of serve, and for no other', () => {
    const rows = [...page('configuration.md').matchAll(/^\| `(--[\w-]+)/gm)].map(([, flag]) => flag);
    expect(rows.toSorted()).toEqual(serveFlags.toSorted());
  });

  it('has every other command, with its flags', () => {
    const [common = '', ...sections] = page('cli.md').split(/^(?=### |## (?!What all|Finding))/m);
    const missing = commands.flatMap((command) => {
      const name = nameOf(command);
      const section = sections.find((text) => new RegExp(`^(### .*|\\| [^|]*)\`${name}[ \`]`, 'm').test(text));
      if (!section) return name;
      const own = flagsOf(command).filter((flag) => !(/^(serve|rebuild)$/.test(name) && serveFlags.includes(flag)));
      return own.filter((flag) => !mentions(common + section, flag)).map((flag) => `${name} ${flag}`);
    });
    expect(missing).toEqual([]);
  });
});
