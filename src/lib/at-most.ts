/** Bounds an `LRUCache` by its entries. Its own `max` would set aside room for all of them at once. */
export function atMost(entries: number): { maxSize: number; sizeCalculation: () => number } {
  return { maxSize: entries, sizeCalculation: () => 1 };
}
