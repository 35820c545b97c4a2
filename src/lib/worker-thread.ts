import { once } from 'node:events';
import { parentPort, Worker, type ResourceLimits } from 'node:worker_threads';
import pLimit from 'p-limit';

export interface ThreadOptions {
  /** For one call, from the moment the thread is handed it. Starting the thread and queueing do not count. */
  timeoutMs: number;
  resourceLimits?: ResourceLimits;
}

type Answer<Reply> = { reply: Reply } | { error: string };

const IDLE_MS = 60_000;

export class ThreadTimeoutError extends Error {
  constructor(readonly timeoutMs: number) {
    super(`took longer than ${timeoutMs / 1000} s`);
  }
}

/** The handler threw. Only the message crosses the thread's boundary. */
export class ThreadCallError extends Error {}

/**
 * Runs calls one at a time on a thread whose entry file calls `serveCalls`. The thread starts with the first call,
 * is replaced after a timeout or a crash, and ends when it has been idle for a minute.
 */
export class WorkerThread<Request, Reply> {
  private readonly queue = pLimit(1);
  private worker?: Worker;
  private idleTimer?: NodeJS.Timeout;
  private closed = false;

  /** @param entry The compiled name, as in an import: `new URL('./parse.worker.js', import.meta.url)`. */
  constructor(
    private readonly entry: URL,
    private readonly options: ThreadOptions,
  ) {}

  call(request: Request): Promise<Reply> {
    return this.queue(async () => {
      const answer = await this.exchange(request);
      if ('error' in answer) throw new ThreadCallError(answer.error);
      return answer.reply;
    });
  }

  /** Calls that are running or queued are rejected. */
  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.idleTimer);
    await this.stop();
  }

  private async exchange(request: Request): Promise<Answer<Reply>> {
    if (this.closed) throw new Error('the worker thread is closed');
    clearTimeout(this.idleTimer);
    try {
      const worker = this.worker ?? (await this.start());
      worker.ref();
      worker.postMessage(request);
      const answer = await nextMessage<Answer<Reply>>(worker, this.options.timeoutMs);
      worker.unref();
      this.idleTimer = setTimeout(() => void this.stop(), IDLE_MS).unref();
      return answer;
    } catch (error) {
      await this.stop();
      throw error;
    }
  }

  private async start(): Promise<Worker> {
    const worker = spawn(this.entry, this.options.resourceLimits);
    const forget = (): void => {
      if (this.worker === worker) this.worker = undefined;
    };
    this.worker = worker.on('error', forget).on('exit', forget);
    await nextMessage(worker);
    return worker;
  }

  private async stop(): Promise<void> {
    const worker = this.worker;
    this.worker = undefined;
    await worker?.terminate();
  }
}

/** For a thread's entry file, once it has loaded all that it needs. */
export function serveCalls<Request, Reply>(handle: (request: Request) => Reply | Promise<Reply>): void {
  const port = parentPort;
  if (!port) throw new Error('serveCalls runs only on a worker thread');
  const answer = async (request: Request): Promise<void> => {
    try {
      port.postMessage({ reply: await handle(request) });
    } catch (error) {
      port.postMessage({ error: error instanceof Error ? error.message : String(error) });
    }
  };
  port.on('message', (request: Request) => void answer(request));
  port.postMessage('ready');
}

function spawn(entry: URL, resourceLimits?: ResourceLimits): Worker {
  if (!import.meta.url.endsWith('.ts')) return new Worker(entry, { resourceLimits });
  // Run from source, as in tests: a new thread inherits no TypeScript loader.
  const source = JSON.stringify(entry.href.replace(/\.js$/, '.ts'));
  const loader = `import('tsx/esm/api').then((tsx) => tsx.register()).then(() => import(${source}));`;
  return new Worker(loader, { eval: true, execArgv: [], resourceLimits });
}

async function nextMessage<Message>(worker: Worker, timeoutMs?: number): Promise<Message> {
  const done = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_resolve, reject) => {
    // After a stall of this thread, timers run before messages that arrived in time: give those their turn.
    if (timeoutMs) timer = setTimeout(() => setImmediate(reject, new ThreadTimeoutError(timeoutMs)), timeoutMs);
  });
  const ended = once(worker, 'exit', { signal: done.signal }).then(() => {
    throw new Error('the worker thread ended before it answered');
  });
  try {
    const [message] = (await Promise.race([once(worker, 'message', { signal: done.signal }), ended, late])) as [
      Message,
    ];
    return message;
  } finally {
    clearTimeout(timer);
    done.abort();
  }
}
