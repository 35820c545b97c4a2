import { pause } from './pause.js';

/** This many calls at once show a load under which gathering pays, for this many times the wait. */
const CROWD = 4;
const CROWD_MEMORY = 10;

/** Less than a request takes under load, and enough for a query to serve many callers. */
export const GATHER_MS = 10;

export interface BatchRules<Item> {
  maxItems: number;
  /** How long a batch waits for more items while calls overlap. A lone caller never waits. */
  gatherMs?: number;
  /** An item that is heavier than this goes alone. */
  maxBytes?: number;
  bytesOf?(item: Item): number;
  /** Whether an error proves that nothing was done, and may be the fault of one item. Each is then run alone. */
  mayBeOneItemsFault?(error: unknown): boolean;
}

interface Waiting<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Runs one batch at a time, in call order. What arrives in the same turn of the event loop, or while a batch runs, forms
 * the next: a lone call waits for nobody, and batches grow with the load.
 */
export class Batcher<Item, Result> {
  private readonly queue: Waiting<Item, Result>[] = [];
  private draining = false;
  private crowdedUntilMs = 0;

  constructor(
    /** Gives one result for each item, in order. */
    private readonly run: (items: Item[]) => Promise<Result[]>,
    private readonly rules: BatchRules<Item>,
  ) {}

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.queue.push({ item, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.queue.length > 0) {
      const { gatherMs = 0, maxItems } = this.rules;
      const isCrowded = performance.now() < this.crowdedUntilMs && this.queue.length < maxItems;
      await (isCrowded ? pause(gatherMs) : new Promise(setImmediate));
      const batch = this.take();
      await this.settle(batch);
      if (gatherMs > 0 && batch.length + this.queue.length >= CROWD)
        this.crowdedUntilMs = performance.now() + gatherMs * CROWD_MEMORY;
    }
    this.draining = false;
  }

  private take(): Waiting<Item, Result>[] {
    const { maxItems, maxBytes = Infinity } = this.rules;
    let count = 0;
    let bytes = 0;
    for (const { item } of this.queue) {
      bytes += this.rules.bytesOf?.(item) ?? 0;
      if (count === maxItems || (count > 0 && bytes > maxBytes)) break;
      count++;
    }
    return this.queue.splice(0, count);
  }

  private async settle(batch: Waiting<Item, Result>[]): Promise<void> {
    try {
      const results = await this.run(batch.map(({ item }) => item));
      batch.forEach((waiting, index) => waiting.resolve(results[index] as Result));
    } catch (error) {
      if (batch.length > 1 && this.rules.mayBeOneItemsFault?.(error)) {
        for (const waiting of batch) await this.settle([waiting]);
      } else {
        for (const waiting of batch) waiting.reject(error);
      }
    }
  }
}
