import { randomUUID } from 'node:crypto';
import { devNull } from 'node:os';
import { join } from 'node:path';
import type { Json } from './kube-api.js';
import { repositoryRoot } from './paths.js';
import { Daemon, freePort, run, type RunResult, temporaryFolder } from './processes.js';
import { pathWithTools } from './tools.js';

export interface SynclogOptions {
  kubeconfig: string;
  /** More flags for `serve`. Without a database or a data directory in these or in `env`, it gets a new directory. */
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** The admin token; a random one by default. */
  token?: string;
  /** What a start waits for. `/healthz` suits a process whose database or brokers are down. */
  waitFor?: '/readyz' | '/healthz';
  /** The program to run, in place of `$SYNCLOG_BIN` or this checkout's build. */
  bin?: string;
}

export interface CliOptions {
  env?: NodeJS.ProcessEnv;
  input?: string;
  cwd?: string;
  bin?: string;
}

export interface HttpResult {
  status: number;
  headers: Headers;
  /** Parsed if it is JSON, else text. */
  body: Json;
}

const defaultBin = (): string => process.env.SYNCLOG_BIN ?? join(repositoryRoot, 'dist/src/main.js');

/** Nothing of the developer's own reaches the program: no synclog setting, no kubeconfig, no home folder. */
function isolatedEnvironment(home: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(SYNCLOG|KUBERNETES|XDG)_/.test(name));
  return { ...Object.fromEntries(inherited), PATH: pathWithTools(), HOME: home, KUBECONFIG: devNull };
}

/** Runs a command of the built program that needs no server, or is given one in `env`. */
export function runSynclog(args: string[], { env, input, cwd, bin }: CliOptions = {}): Promise<RunResult> {
  const home = env?.HOME ?? temporaryFolder('home');
  const settings = { input, cwd: cwd ?? home, env: { ...isolatedEnvironment(home), ...env } };
  return run(process.execPath, [bin ?? defaultBin(), ...args], settings);
}

function namesAStore({ args = [], env = {} }: SynclogOptions): boolean {
  const byFlag = args.some((arg) => /^--(data-dir|database-url)(=|$)/.test(arg));
  return byFlag || env.SYNCLOG_DATA_DIR !== undefined || env.SYNCLOG_DATABASE_URL !== undefined;
}

/** A `synclog serve` process. It keeps its port, token and data across restarts. */
export class Synclog extends Daemon {
  readonly url: string;
  readonly token: string;
  /** Its home and working folder, which also holds its caches and the data directory that it was given. */
  readonly home: string;
  private readonly bin: string;

  constructor(options: SynclogOptions, port: number) {
    const { kubeconfig, args = [], token = randomUUID(), waitFor = '/readyz', bin = defaultBin() } = options;
    const home = temporaryFolder('home');
    const url = `http://127.0.0.1:${port}`;
    const store = namesAStore(options) ? [] : ['--data-dir', join(home, 'data')];
    const settings = { SYNCLOG_ADMIN_TOKEN: token, SYNCLOG_CACHE_DIR: join(home, 'cache'), ...options.env };
    super({
      command: process.execPath,
      args: [bin, 'serve', '--kubeconfig', kubeconfig, '--port', String(port), ...store, ...args],
      cwd: home,
      env: { ...isolatedEnvironment(home), ...settings },
      logFile: join(home, 'serve.log'),
      async isReady() {
        const response = await fetch(url + waitFor, { signal: AbortSignal.timeout(10_000) });
        const body = await response.text();
        if (!response.ok) throw new Error(`${waitFor} answered ${response.status}: ${body}`);
      },
    });
    this.url = url;
    this.token = token;
    this.home = home;
    this.bin = bin;
  }

  /** Runs a command against this server as its admin, whatever its exit code. */
  cli(args: string[], options: CliOptions = {}): Promise<RunResult> {
    const env = { HOME: this.home, SYNCLOG_SERVER: this.url, SYNCLOG_TOKEN: this.token, ...options.env };
    return runSynclog(args, { bin: this.bin, ...options, env });
  }

  /** Runs a command with `-o json`, and parses its output. It throws unless the command exits with 0. */
  async json(args: string[]): Promise<Json> {
    return JSON.parse(await this.jsonOutput(args));
  }

  /** The same for commands that print one value a line, as `events` does. */
  async jsonLines(args: string[]): Promise<Json[]> {
    const lines = (await this.jsonOutput(args)).split('\n').filter(Boolean);
    return lines.map((line) => JSON.parse(line));
  }

  /** One request, as the admin unless another token is given. A null token sends none. */
  async http(method: string, path: string, body?: Json, token: string | null = this.token): Promise<HttpResult> {
    const headers = new Headers();
    if (token !== null) headers.set('authorization', `Bearer ${token}`);
    if (body !== undefined) headers.set('content-type', 'application/json');
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    const isJson = text !== '' && /^application\/(.+\+)?json\b/.test(response.headers.get('content-type') ?? '');
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  /** Stops it if it runs, and starts it again. */
  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  private async jsonOutput(args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.cli([...args, '-o', 'json']);
    if (code !== 0) throw new Error(`synclog ${args.join(' ')} exited with ${code}:\n${stderr}${stdout}`);
    return stdout;
  }
}

export async function startSynclog(options: SynclogOptions): Promise<Synclog> {
  const synclog = new Synclog(options, await freePort());
  await synclog.start();
  return synclog;
}
