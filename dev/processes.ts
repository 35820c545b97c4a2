import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { repositoryRoot } from './paths.js';
import { eventually } from './wait.js';

let reaper: ChildProcess | undefined;

function tellReaper(message: object): void {
  if (!reaper) {
    const script = join(repositoryRoot, 'dev/reaper.js');
    reaper = spawn(process.execPath, [script], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    reaper.unref();
    (reaper.stdin as Socket).unref();
  }
  reaper.stdin?.write(`${JSON.stringify(message)}\n`);
}

/** A new folder that is removed when this process ends, however it ends. */
export function temporaryFolder(purpose: string): string {
  const folder = mkdtempSync(join(tmpdir(), `synclog-${purpose}-`));
  tellReaper({ folder });
  return folder;
}

const portsGivenOut = new Set<number>();

/** Below the kernel's own range, so that no outgoing connection takes the port while its server is down. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(11_000, 32_000);
    if (portsGivenOut.has(port)) continue;
    portsGivenOut.add(port);
    const isFree = await new Promise<boolean>((resolve) => {
      const probe = createServer().once('error', () => resolve(false));
      probe.listen(port, '127.0.0.1', () => probe.close(() => resolve(true)));
    });
    if (isFree) return port;
  }
}

export interface SpawnSettings {
  cwd?: string;
  /** The whole environment; this process's own by default. */
  env?: NodeJS.ProcessEnv;
  uid?: number;
  gid?: number;
}

/** Each child leads a process group, so that a signal also reaches what it started. */
function reapAtExit(child: ChildProcess, signal: NodeJS.Signals): void {
  if (child.pid === undefined) return;
  tellReaper({ started: child.pid, signal });
  child.once('exit', () => tellReaper({ ended: child.pid }));
}

export interface RunResult {
  /** Null if a signal ended the program. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export type RunSettings = SpawnSettings & { input?: string | Buffer };

/** Runs a program to its end, whatever its exit code. */
export async function run(
  command: string,
  args: string[],
  { input, ...settings }: RunSettings = {},
): Promise<RunResult> {
  const child = spawn(command, args, { env: process.env, ...settings, detached: true });
  reapAtExit(child, 'SIGKILL');
  // A program may end without reading its input; its exit code then tells the story.
  child.stdin.on('error', () => undefined).end(input);
  const ended = new Promise<number | null>((resolve, reject) => child.once('close', resolve).once('error', reject));
  const [code, stdout, stderr] = await Promise.all([ended, text(child.stdout), text(child.stderr)]);
  return { code, stdout, stderr };
}

/** Runs a program and gives its output, or throws with what it printed. */
export async function runOrThrow(command: string, args: string[], settings?: RunSettings): Promise<string> {
  const { code, stdout, stderr } = await run(command, args, settings);
  if (code !== 0) throw new Error(`${basename(command)} ${args.join(' ')} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}

export interface DaemonSettings extends SpawnSettings {
  command: string;
  args: string[];
  logFile: string;
  /** Called until it neither throws nor gives false. */
  isReady: () => unknown;
  /** How to end it at once. SIGKILL by default. */
  killSignal?: NodeJS.Signals;
}

/** A server that can be stopped and started again. It ends with this process, and does not keep it alive. */
export class Daemon {
  private child?: ChildProcess;
  private ended: Promise<number | null> = Promise.resolve(null);
  private readonly killSignal: NodeJS.Signals;

  constructor(private readonly settings: DaemonSettings) {
    this.killSignal = settings.killSignal ?? 'SIGKILL';
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  get running(): boolean {
    return this.child !== undefined;
  }

  /** All that it has printed, over all its starts. */
  output(): string {
    return readFileSync(this.settings.logFile, 'utf8');
  }

  /** Starts it unless it runs, and waits until it is ready. */
  async start(): Promise<void> {
    await this.launch();
    try {
      await eventually(() => !this.running || this.settings.isReady(), { timeoutMs: 110_000 });
      if (!this.running) throw new Error(`it exited with ${await this.ended}`);
    } catch (error) {
      await this.kill();
      const reason = `${String(error)}\n${this.output().slice(-4000)}`;
      throw new Error(`${basename(this.settings.command)} did not become ready: ${reason}`, { cause: error });
    }
  }

  /** Starts it unless it runs, without waiting for it to be ready. */
  async launch(): Promise<void> {
    if (this.running) return;
    const { command, args, logFile, cwd, env = process.env, uid, gid } = this.settings;
    const log = openSync(logFile, 'a');
    const child = spawn(command, args, { cwd, env, uid, gid, detached: true, stdio: ['ignore', log, log] });
    closeSync(log);
    reapAtExit(child, this.killSignal);
    await new Promise((resolve, reject) => child.once('spawn', resolve).once('error', reject));
    child.unref();
    this.child = child;
    this.ended = new Promise((resolve) =>
      child.once('exit', (code) => {
        this.child = undefined;
        resolve(code);
      }),
    );
  }

  /** Waits for it to end, and gives its exit code, or null if a signal ended it. */
  exited(): Promise<number | null> {
    this.child?.ref();
    return this.ended;
  }

  /** Asks it to end, as Kubernetes does: SIGTERM, then SIGKILL after 30 seconds. */
  async stop(): Promise<number | null> {
    this.child?.kill('SIGTERM');
    this.thaw();
    const deadline = setTimeout(() => this.signalGroup('SIGKILL'), 30_000);
    return this.exited().finally(() => clearTimeout(deadline));
  }

  async kill(): Promise<void> {
    this.signalGroup(this.killSignal);
    this.thaw();
    await this.exited();
  }

  freeze(): void {
    this.signalGroup('SIGSTOP');
  }

  thaw(): void {
    this.signalGroup('SIGCONT');
  }

  private signalGroup(signal: NodeJS.Signals): void {
    if (this.pid === undefined) return;
    try {
      process.kill(-this.pid, signal);
    } catch (error) {
      // It has ended, and we have not heard yet. macOS says so with EPERM.
      if (!['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
  }
}
