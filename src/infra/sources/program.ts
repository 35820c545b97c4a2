import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { withoutCredentials } from '../../domain/repository-url.js';
import { treeMemoryBytes } from '../../lib/process-memory.js';
import { formatBytes, LIMITS } from './limits.js';
import { SourceError } from './source-error.js';

export interface Invocation {
  command: string;
  args: string[];
  /** What the program is doing, as the subject of an error message: `helm template`. */
  title: string;
  /** The program's whole environment: nothing is inherited. */
  env: Record<string, string>;
  cwd?: string;
  /** A promise lets the program start while its input is still on the way. It must not fail. */
  input?: Uint8Array | Promise<Uint8Array | undefined>;
  timeoutMs: number;
  maxOutputBytes: number;
  /** For the program and all that it starts, together. */
  maxMemoryBytes?: number;
  /** Aborting kills the program, and the call fails with the signal's reason. */
  signal: AbortSignal;
  /** Texts to replace in the program's messages: credentials, and paths that differ from run to run. */
  replacements?: [text: string, replacement: string][];
}

/** The program ran to its end and reported a failure. */
export class ProgramFailure extends SourceError {}

export class MemoryLimitError extends SourceError {}

export class TimeLimitError extends SourceError {}

const MEMORY_CHECK_MS = 50;

/** Those of our own variables that are set. */
export function inheritedVariables(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => (typeof process.env[name] === 'string' ? [[name, process.env[name]]] : [])),
  );
}

/** Runs a program without a shell, and gives its standard output. Nothing that it started outlives it. */
export async function runProgram(invocation: Invocation): Promise<Buffer> {
  const { title, signal, timeoutMs, maxOutputBytes } = invocation;
  signal.throwIfAborted();
  const child = await start(invocation);
  const stdout: Buffer[] = [];
  let outputBytes = 0;
  let stderr = Buffer.alloc(0);
  let stopped: Error | undefined;
  const stop = (reason: Error): void => {
    stopped ??= reason;
    killGroup(child);
    child.stdout.destroy();
    child.stderr.destroy();
  };
  const abort = (): void => stop(signal.reason as Error);
  const timer = setTimeout(
    () => stop(new TimeLimitError(`${title} did not finish within the time limit of ${timeoutMs / 1000} s`)),
    timeoutMs,
  );
  const memoryWatch = watchMemory(child, invocation, stop);
  signal.addEventListener('abort', abort);
  if (signal.aborted) abort();
  child.stdout.on('data', (chunk: Buffer) => {
    outputBytes += chunk.length;
    if (outputBytes <= maxOutputBytes) stdout.push(chunk);
    else stop(new SourceError(`${title} printed more than the limit of ${formatBytes(maxOutputBytes)}`));
  });
  child.stderr.on('data', (chunk: Buffer) => {
    // More is kept than is shown, so that a credential is whole when it is looked for.
    stderr = Buffer.concat([stderr, chunk]).subarray(-2 * LIMITS.toolMessageBytes);
  });
  child.on('exit', () => killGroup(child));
  // A program may end without reading its input; its exit status tells the rest.
  child.stdin.on('error', () => undefined);
  void Promise.resolve(invocation.input).then((input) => child.stdin.end(input));
  const status = await new Promise<number | null>((resolve) => child.on('close', resolve));
  clearTimeout(timer);
  clearInterval(memoryWatch);
  signal.removeEventListener('abort', abort);
  if (stopped) throw stopped;
  if (status !== 0) throw new ProgramFailure(`${title} failed`, scrub(stderr.toString(), invocation.replacements));
  return Buffer.concat(stdout);
}

/** A resource limit would hold for each process alone and count what it only reserves, and a pod may make no cgroup. */
function watchMemory(
  { pid }: ChildProcess,
  { title, maxMemoryBytes }: Invocation,
  stop: (reason: Error) => void,
): NodeJS.Timeout | undefined {
  if (maxMemoryBytes === undefined || pid === undefined) return undefined;
  return setInterval(() => {
    if (treeMemoryBytes(pid) <= maxMemoryBytes) return;
    stop(new MemoryLimitError(`${title} took more memory than the limit of ${formatBytes(maxMemoryBytes)}`));
  }, MEMORY_CHECK_MS);
}

async function start(invocation: Invocation): Promise<ChildProcessWithoutNullStreams> {
  const { command, args, cwd, env } = invocation;
  try {
    const child = spawn(command, args, { cwd, env, detached: true });
    await once(child, 'spawn');
    return child;
  } catch (error) {
    throw startFailure(invocation, (error as NodeJS.ErrnoException).code);
  }
}

export function startFailure({ command, title }: Invocation, code: string | undefined): SourceError {
  if (code === 'ENOENT') return new SourceError(`the program ${basename(command)} is not installed, or not on PATH`);
  if (code === 'E2BIG') return new SourceError(`${title} cannot start: its arguments are too long for this system`);
  if (code === 'ERR_INVALID_ARG_VALUE') return new SourceError(`${title} cannot start: a setting has a NUL character`);
  return new SourceError(`${title} cannot start (${code})`);
}

function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL');
  } catch {
    // The group has no process left.
  }
}

/** A tool's message without credentials, and without what differs between two runs that fail for one reason. */
export function scrub(message: string, replacements: Invocation['replacements'] = []): string {
  let text = message;
  for (const [from, to] of replacements) if (from) text = text.replaceAll(from, () => to);
  return withoutCredentials(text)
    .replace(/ after \d+ ms/g, '')
    .replace(/:\d+->/g, '->')
    .replace(/(kustomize-(?:helm-|plugin-config-)?)\d+/g, '$1*')
    .replace(/^\d{4}\/\d\d\/\d\d \d\d:\d\d:\d\d |^time=\S+ /gm, '')
    .trim()
    .slice(-LIMITS.toolMessageBytes)
    .toWellFormed();
}
