const QUIET_MS = 250;
const LONGEST_MS = 5_000;

/**
 * Gathers the Applications that sets are making until no more come. Their first comparisons would otherwise take the
 * processor from the creates of the rest.
 */
export class Arrivals {
  private readonly streams = new Set<string>();
  private timers: { quiet: NodeJS.Timeout; longest: NodeJS.Timeout } | undefined;

  constructor(private readonly look: (stream: string) => void) {}

  add(stream: string): void {
    this.streams.add(stream);
    const after = (ms: number): NodeJS.Timeout => setTimeout(() => this.release(), ms).unref();
    this.timers ??= { quiet: after(QUIET_MS), longest: after(LONGEST_MS) };
    this.timers.quiet.refresh();
  }

  private release(): void {
    Object.values(this.timers ?? {}).forEach(clearTimeout);
    this.timers = undefined;
    for (const stream of this.streams) this.look(stream);
    this.streams.clear();
  }
}
