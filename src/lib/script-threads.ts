import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { ThreadTimeoutError, WorkerThread } from './worker-thread.js';

const SCRIPT_TIMEOUT_MS = 1000;
const SUSPECT_FOR_MS = 10 * 60_000;

/**
 * Runs users' scripts off the main thread. One that passes the time limit moves to a second thread, where it delays only
 * its like. It is tried once more there, since a busy machine can make a sound script late.
 */
export class ScriptThreads<Request, Reply> {
  private readonly queue = pLimit(1);
  private readonly suspects = new LRUCache<string, true>({ max: 256, ttl: SUSPECT_FOR_MS });
  private readonly usual: WorkerThread<Request, Reply>;
  private readonly slow: WorkerThread<Request, Reply>;

  constructor(entry: URL) {
    this.usual = new WorkerThread(entry, { timeoutMs: SCRIPT_TIMEOUT_MS });
    this.slow = new WorkerThread(entry, { timeoutMs: SCRIPT_TIMEOUT_MS });
  }

  async run(script: string, request: Request): Promise<Reply> {
    const answer = await this.queue(() => this.runUnlessSuspect(script, request));
    return answer ? answer.reply : this.slow.call(request);
  }

  async close(): Promise<void> {
    await Promise.all([this.usual.close(), this.slow.close()]);
  }

  private async runUnlessSuspect(script: string, request: Request): Promise<{ reply: Reply } | null> {
    if (this.suspects.has(script)) return null;
    try {
      return { reply: await this.usual.call(request) };
    } catch (error) {
      if (!(error instanceof ThreadTimeoutError)) throw error;
      this.suspects.set(script, true);
      return null;
    }
  }
}
