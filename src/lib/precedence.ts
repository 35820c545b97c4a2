import { waitAtMost } from './pause.js';

/** Lets urgent work have the processor and the servers to itself for a moment. */
export class Precedence {
  private turn: Promise<void> | undefined;

  /** `mostMs` is the longest that other work waits at a time, so that it goes on however much is urgent. */
  constructor(private readonly mostMs: number) {}

  /** Others wait from now until this work ends. Work that is urgent meanwhile does not make them wait longer. */
  take(work: Promise<unknown>): void {
    this.turn ??= waitAtMost(this.mostMs, work).finally(() => (this.turn = undefined));
  }

  /** For other work, between two of its steps. */
  async giveWay(): Promise<void> {
    await this.turn;
  }
}
