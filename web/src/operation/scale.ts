const SECOND = 1000;
const MOST_TICKS = 5;
const STEPS_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600].map((seconds) => seconds * SECOND),
);

/** Places the moments of one attempt along the width of the waterfall. */
export class TimeScale {
  private readonly spanMs: number;
  /** Round times since the start. */
  readonly ticks: number[];

  constructor(
    readonly fromMs: number,
    readonly toMs: number,
  ) {
    this.spanMs = Math.max(toMs - fromMs, 1);
    const step = STEPS_MS.find((ms) => this.spanMs / ms < MOST_TICKS) ?? Math.ceil(this.spanMs / 4 / 864e5) * 864e5;
    this.ticks = Array.from({ length: Math.floor(this.spanMs / step) + 1 }, (_, index) => index * step);
  }

  /** Null is the end. */
  x(ms: number | null): string {
    const share = ((ms ?? this.toMs) - this.fromMs) / this.spanMs;
    return `${(Math.min(Math.max(share, 0), 1) * 100).toFixed(2)}%`;
  }
}
