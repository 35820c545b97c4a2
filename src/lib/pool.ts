/** Room beyond the limit for work that a person is waiting for, so that it never queues behind a rollout. */
const URGENT_ROOM = 4;

export interface Slot {
  /** Gives the slot up for good if `work` takes longer than this, so that one slow repository or cluster holds up nobody else. */
  leaveIfSlow<T>(work: Promise<T>, patienceMs: number): Promise<T>;
  readonly isLeft: boolean;
}

export interface Wake {
  urgent?: boolean;
  /** Its deadline has come. */
  due?: boolean;
}

/** Runs each key at most once at a time, and a bounded number of keys at once. */
export class Pool {
  private readonly waiting = { urgent: new Map<string, Wake>(), normal: new Map<string, Wake>() };
  private readonly running = new Map<string, { done: Promise<void>; again?: Wake }>();
  private taken = 0;
  private isClosed = false;

  constructor(
    private readonly size: number,
    private readonly run: (key: string, wake: Wake, slot: Slot) => Promise<void>,
  ) {}

  get queued(): number {
    return this.waiting.urgent.size + this.waiting.normal.size;
  }

  /** How many more keys would start at once. */
  get room(): number {
    return Math.max(this.size - this.taken, 0);
  }

  /** It waits its turn, and is not urgent. */
  isWaiting(key: string): boolean {
    return this.waiting.normal.has(key);
  }

  has(key: string): boolean {
    return this.running.has(key) || this.waiting.urgent.has(key) || this.waiting.normal.has(key);
  }

  /** A key that is running runs once more afterwards. */
  wake(key: string, wake: Wake = {}): void {
    const { urgent, normal } = this.waiting;
    const running = this.running.get(key);
    const earlier = running ? running.again : (urgent.get(key) ?? normal.get(key));
    const merged = { urgent: wake.urgent || earlier?.urgent, due: wake.due || earlier?.due };
    if (running) {
      running.again = merged;
      return;
    }
    if (merged.urgent) normal.delete(key);
    (merged.urgent ? urgent : normal).set(key, merged);
    this.fill();
  }

  /** Starts nothing more, and resolves when all that runs has ended. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  private fill(): void {
    const { urgent, normal } = this.waiting;
    for (const [queue, limit] of [
      [urgent, this.size + URGENT_ROOM],
      [normal, this.size],
    ] as const) {
      for (const [key, wake] of queue) {
        if (this.isClosed || this.taken >= limit) break;
        queue.delete(key);
        this.start(key, wake);
      }
    }
  }

  private start(key: string, wake: Wake): void {
    this.taken += 1;
    const leave = (): void => {
      if (slot.isLeft) return;
      slot.isLeft = true;
      this.taken -= 1;
      this.fill();
    };
    const slot = {
      isLeft: false,
      leaveIfSlow: <T>(work: Promise<T>, patienceMs: number): Promise<T> => {
        const timer = setTimeout(leave, patienceMs);
        return work.finally(() => clearTimeout(timer));
      },
    };
    const done = Promise.resolve()
      .then(() => this.run(key, wake, slot))
      .finally(() => {
        const again = this.running.get(key)?.again;
        this.running.delete(key);
        if (again) this.wake(key, again);
        leave();
      });
    this.running.set(key, { done });
  }
}
