import type { Envelope } from '../../domain/events/envelope.js';
import { eventHash, ZERO_HASH } from '../../infra/log/hash.js';
import type { Findings } from './verdict.js';

export interface Tip {
  position: number;
  version: number;
  hash: string;
}

const BEGINNING: Tip = { position: 0, version: 0, hash: ZERO_HASH };

/** Checks each event against its own hash, and against the event before it in its stream. */
export class Chains {
  readonly tips = new Map<string, Tip>();

  constructor(
    private readonly findings: Findings,
    /** Whether streams must be seen from their first event on. */
    private readonly whole: boolean,
  ) {}

  add(event: Envelope): void {
    const { position, stream, version, hash } = event;
    const tip = this.tips.get(stream) ?? (this.whole || version === 1 ? BEGINNING : undefined);
    this.tips.set(stream, { position, version, hash });
    this.findings.events++;

    const subject = `The event at position ${position} (${stream}, version ${version})`;
    if (eventHash(event) !== hash) {
      this.findings.report(position, `${subject} does not match its hash: it was edited, moved or put in.`);
    } else if (tip && version !== tip.version + 1) {
      this.findings.report(position, `${subject} should be version ${tip.version + 1}: its stream has been changed.`);
    } else if (tip && event.previousHash !== tip.hash) {
      const before = tip === BEGINNING ? 'the beginning' : `the event at position ${tip.position}`;
      this.findings.report(tip.position || position, `${subject} does not follow ${before}: one of them was replaced.`);
    }
  }
}
