import type { Signer } from '../../infra/log/signing.js';

export const MOST_PROBLEMS = 100;

export interface Problem {
  /** Of the event at fault, where there is one. */
  position: number | null;
  /** A whole sentence, which names the position too. */
  message: string;
}

export interface Verdict {
  ok: boolean;
  events: number;
  blobs: number;
  /** The first hundred. */
  problems: Problem[];
  /** Of the checkpoint or bundle. Null if there was none, or its signature is bad. */
  signer: Signer | null;
  /** The blobs that a bundle lacks because they were redacted, if there are any. */
  redacted?: string[];
}

export class Findings {
  events = 0;
  blobs = 0;
  signer: Signer | null = null;
  private readonly problems: Problem[] = [];

  report(position: number | null, message: string): void {
    if (this.problems.length < MOST_PROBLEMS) this.problems.push({ position, message });
  }

  verdict(): Verdict {
    const { events, blobs, signer } = this;
    const last = Number.MAX_SAFE_INTEGER;
    const problems = this.problems.toSorted((a, b) => (a.position ?? last) - (b.position ?? last));
    return { ok: problems.length === 0, events, blobs, problems, signer };
  }
}
