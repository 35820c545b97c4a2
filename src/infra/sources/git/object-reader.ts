import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import type { Budget } from '../limits.js';
import { SourceError } from '../source-error.js';

export interface GitObject {
  id: string;
  content: Buffer;
}

interface Request {
  name: string;
  budget: Budget;
  resolve(object: GitObject | undefined): void;
  reject(error: unknown): void;
}

const IDLE_MS = 60_000;
const HEADER = /^([\da-f]+) \w+ (\d+)$/;

/** Reads a repository's objects through one long-lived `git cat-file --batch`, which answers in the order asked. */
export class ObjectReader {
  private child?: ChildProcessByStdio<Writable, Readable, null>;
  private requests: Request[] = [];
  private header = '';
  private body?: GitObject & { filled: number };
  private readonly idle = setTimeout(() => this.requests.length === 0 && this.stop(), IDLE_MS).unref();

  constructor(
    private readonly gitDir: string,
    private readonly env: Record<string, string>,
  ) {}

  /** Undefined if the name, which must be of one line, fits no object or several. */
  read(name: string, budget: Budget): Promise<GitObject | undefined> {
    this.idle.refresh();
    return new Promise((resolve, reject) => this.send({ name, budget, resolve, reject }));
  }

  close(): void {
    clearTimeout(this.idle);
    this.fail();
  }

  private send(request: Request): void {
    this.child ??= this.start();
    this.requests.push(request);
    const { stdin } = this.child;
    if (!stdin.writableCorked) {
      stdin.cork();
      process.nextTick(() => stdin.uncork());
    }
    stdin.write(`${request.name}\n`);
  }

  private start(): ChildProcessByStdio<Writable, Readable, null> {
    const child = spawn('git', ['--git-dir', this.gitDir, 'cat-file', '--batch'], {
      env: this.env,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    const onEnd = (): void => {
      if (this.child === child) this.fail();
    };
    child.on('error', onEnd).on('close', onEnd).stdin.on('error', onEnd);
    child.stdout.on('data', (chunk: Buffer) => {
      for (let at = 0; at < chunk.length && this.child === child;) {
        at = this.body ? this.takeBody(this.body, chunk, at) : this.takeHeader(chunk, at);
      }
    });
    return child;
  }

  private takeHeader(chunk: Buffer, at: number): number {
    const end = chunk.indexOf('\n', at);
    this.header += chunk.toString('latin1', at, end < 0 ? chunk.length : end);
    if (end < 0) return chunk.length;
    const [, id, size] = HEADER.exec(this.header) ?? [];
    this.header = '';
    if (id === undefined) this.requests.shift()?.resolve(undefined);
    else this.begin(id, Number(size));
    return end + 1;
  }

  private begin(id: string, size: number): void {
    try {
      this.requests[0]?.budget.charge(size);
      // Git ends each object with a line break.
      this.body = { id, content: Buffer.allocUnsafe(size + 1), filled: 0 };
    } catch (error) {
      // Starting again is quicker than waiting for gigabytes to pass.
      const [refused, ...waiting] = this.stop();
      refused?.reject(error);
      for (const request of waiting) this.send(request);
    }
  }

  private takeBody(body: GitObject & { filled: number }, chunk: Buffer, at: number): number {
    const copied = chunk.copy(body.content, body.filled, at);
    body.filled += copied;
    if (body.filled === body.content.length) {
      this.body = undefined;
      this.requests.shift()?.resolve({ id: body.id, content: body.content.subarray(0, -1) });
    }
    return at + copied;
  }

  private fail(): void {
    for (const request of this.stop()) request.reject(new DamagedClone());
  }

  /** Gives the requests that are left without an answer. */
  private stop(): Request[] {
    const { requests } = this;
    this.child?.kill('SIGKILL');
    [this.child, this.body, this.header, this.requests] = [undefined, undefined, '', []];
    return requests;
  }
}

export class DamagedClone extends SourceError {
  constructor() {
    super('the local copy of the repository cannot be read');
  }
}
