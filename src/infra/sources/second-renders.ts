import { LRUCache } from 'lru-cache';
import type { Rendered, UnstableFields } from './render-request.js';

type Find = () => Promise<UnstableFields[]>;

/** Second renders that wait for the end of a sync, each holding its first. One that is lost here costs both runs again. */
export class SecondRenders {
  private readonly waiting = new LRUCache<string, { find: Find; found?: Promise<UnstableFields[]> }>({
    max: 300,
    maxSize: 16 * 1024 * 1024,
    ttl: 15 * 60_000,
    ttlAutopurge: true,
  });

  postpone(key: string, { objects, findUnstable: find }: Rendered): void {
    if (find) this.waiting.set(key, { find }, { size: JSON.stringify(objects).length });
  }

  /** All who ask share one answer, unless it is a failure. */
  fields(key: string, renderAfresh: () => Promise<Rendered>): Promise<UnstableFields[]> {
    let entry = this.waiting.get(key);
    if (!entry) {
      entry = { find: async () => (await renderAfresh()).findUnstable?.() ?? [] };
      this.waiting.set(key, entry, { size: 1 });
    }
    return (entry.found ??= entry.find().catch((error: unknown) => {
      this.forget(key);
      throw error;
    }));
  }

  forget(key: string): void {
    this.waiting.delete(key);
  }
}
