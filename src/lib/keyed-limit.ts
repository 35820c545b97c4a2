import pLimit, { type LimitFunction } from 'p-limit';

/** Bounds the tasks that run at once for each key, so that one slow host or repository delays only itself. */
export class KeyedLimit {
  private readonly queues = new Map<string, { limit: LimitFunction; tasks: number }>();

  constructor(private readonly concurrency: number) {}

  async run<T>(key: string, task: () => Promise<T>): Promise<T> {
    const queue = this.queues.get(key) ?? { limit: pLimit(this.concurrency), tasks: 0 };
    this.queues.set(key, queue);
    queue.tasks++;
    try {
      return await queue.limit(task);
    } finally {
      if (--queue.tasks === 0) this.queues.delete(key);
    }
  }
}
