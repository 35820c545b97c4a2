import { type ChildProcess, spawn } from 'node:child_process';
import { nodeArguments } from '../../lib/node-arguments.js';
import { packageFile } from '../../lib/package-root.js';
import { type Invocation, MemoryLimitError, ProgramFailure, runProgram, TimeLimitError } from './program.js';
import { SourceError } from './source-error.js';

/** Each before the one that it extends. */
export const FAILURES = [ProgramFailure, MemoryLimitError, TimeLimitError, SourceError];

/** Without an invocation, it stops the run that has this id. */
export interface LaunchRequest {
  id: number;
  invocation?: Omit<Invocation, 'signal'>;
}

/** `kind` is a place in `FAILURES`, or -1. */
export type LaunchAnswer = { id: number } & ({ stdout: Buffer } | { kind: number; message: string; output?: string });

const NODE_ARGUMENTS = ['--max-semi-space-size=1', ...nodeArguments(new URL('./launcher-process.js', import.meta.url))];
const IDLE_MS = 2_000;

/**
 * Runs programs as `runProgram` does. Node starts one by a fork, which stops the event loop and costs more the more
 * memory we hold: about as much as a run of Kustomize. So while runs overlap, a small process starts them for us.
 */
export class Launcher {
  private child?: ChildProcess;
  private isReady = false;
  private running = 0;
  private lastId = 0;
  private readonly waiting = new Map<number, (answer?: LaunchAnswer) => void>();
  private readonly idle = setTimeout(() => this.running === 0 && this.stop(), IDLE_MS).unref();

  constructor(closing: AbortSignal) {
    closing.addEventListener('abort', () => this.running === 0 && this.stop());
  }

  async run(invocation: Invocation): Promise<Buffer> {
    invocation.signal.throwIfAborted();
    if (this.running > 0) this.child ??= this.start();
    this.running++;
    try {
      return await (this.child && this.isReady ? this.delegate(this.child, invocation) : runProgram(invocation));
    } finally {
      this.running--;
      this.idle.refresh();
      if (this.running === 0 && invocation.signal.aborted) this.stop();
    }
  }

  /** If we are killed instead, the process ends what it still runs, and then itself. */
  private stop(): void {
    if (this.child?.connected) this.child.disconnect();
    [this.child, this.isReady] = [undefined, false];
  }

  private async delegate(child: ChildProcess, { signal, ...invocation }: Invocation): Promise<Buffer> {
    const id = ++this.lastId;
    const abort = (): unknown => child.send({ id } satisfies LaunchRequest);
    signal.addEventListener('abort', abort);
    const answer = await new Promise<LaunchAnswer | undefined>((resolve) => {
      this.waiting.set(id, resolve);
      child.send({ id, invocation } satisfies LaunchRequest);
    });
    this.waiting.delete(id);
    signal.removeEventListener('abort', abort);
    signal.throwIfAborted();
    if (!answer) throw new SourceError(`${invocation.title} was interrupted`);
    if ('stdout' in answer) return answer.stdout;
    const Failure = FAILURES[answer.kind];
    throw Failure ? new Failure(answer.message, answer.output) : new Error(answer.message);
  }

  private start(): ChildProcess {
    // In a group of its own, a signal from our terminal does not end it before we have stopped.
    const child = spawn(process.execPath, NODE_ARGUMENTS, {
      cwd: packageFile(),
      env: {},
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      serialization: 'advanced',
    });
    const onEnd = (): void => {
      // One that never got ready is not tried again until the runs pause.
      if (this.child !== child || !this.isReady) return;
      this.stop();
      for (const answer of this.waiting.values()) answer();
    };
    child.on('error', onEnd).on('disconnect', onEnd);
    child.on('message', (message: LaunchAnswer | 'ready') => {
      if (message !== 'ready') this.waiting.get(message.id)?.(message);
      else if (this.child === child) this.isReady = true;
    });
    return child;
  }
}
