import { LRUCache } from 'lru-cache';

const WINDOW_MS = 600_000;
const EVERYONE = '';

/** Counts appends over ten minutes. The log cannot be trimmed, so nobody gets to fill it who may change nothing. */
export class Budget {
  private readonly spent: LRUCache<string, number>;

  constructor(private readonly most: { perCaller: number; inAll: number }) {
    this.spent = new LRUCache({ max: most.inAll + 1, ttl: WINDOW_MS, noUpdateTTL: true });
  }

  /** False once it is used up. */
  spend(username: string): boolean {
    const [own = 0, all = 0] = [this.spent.get(username), this.spent.get(EVERYONE)];
    if (own >= this.most.perCaller || all >= this.most.inAll) return false;
    this.spent.set(username, own + 1).set(EVERYONE, all + 1);
    return true;
  }
}
