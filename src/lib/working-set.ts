import { LRUCache } from 'lru-cache';

interface Bounds {
  leastBytes: number;
  mostBytes: number;
  idleMs: number;
}

/**
 * A cache that grows only while all that it holds is in use. A new entry first takes the place of those that have lain
 * idle, so a steady flow of commits does not fill it with what they replaced, and a quiet time does not empty it.
 */
export class WorkingSet<Value> {
  private readonly entries: LRUCache<string, { value: Value; usedAtMs: number }>;

  constructor(
    private readonly bounds: Bounds,
    private readonly now = (): number => performance.now(),
  ) {
    this.entries = new LRUCache({ maxSize: bounds.mostBytes });
  }

  get(key: string): { value: Value } | undefined {
    const entry = this.entries.get(key);
    if (entry) entry.usedAtMs = this.now();
    return entry;
  }

  set(key: string, value: Value, bytes: number): void {
    const { entries, bounds } = this;
    const usedAtMs = this.now();
    const sizeToKeep = Math.max(entries.calculatedSize, bounds.leastBytes);
    entries.set(key, { value, usedAtMs }, { size: bytes });
    while (entries.calculatedSize > sizeToKeep) {
      const [oldest] = entries.rvalues();
      if (!oldest || usedAtMs - oldest.usedAtMs < bounds.idleMs) return;
      entries.pop();
    }
  }

  delete(key: string): void {
    this.entries.delete(key);
  }
}
