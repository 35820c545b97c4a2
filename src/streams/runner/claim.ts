import type { AttributedDraft, Versioned } from '../../domain/decider.js';
import type { Envelope } from '../../domain/events/envelope.js';
import type { Origin } from '../../domain/events/index.js';
import type { Slot } from '../../lib/pool.js';
import type { DocumentCache } from '../store/documents.js';
import type { StreamFold } from '../store/fold.js';
import type { Recorder } from '../store/recorder.js';

export type AppendOrigin = Omit<Origin, 'time'> & { time?: string };

/** One worker's hold on one stream. Its appends fail once another worker has claimed the stream. */
export class Claim<State extends Versioned> {
  constructor(
    /** It changes in place with each append. */
    readonly state: State,
    readonly recorder: Recorder,
    readonly slot: Slot,
    private readonly fold: StreamFold<State>,
    private readonly cache: DocumentCache,
    private readonly onAppended: (events: Envelope[]) => void,
  ) {}

  /** Tells whether there was anything to append. Facts that others have appended meanwhile are folded in first, in their order. */
  async append(drafts: AttributedDraft[], origin: AppendOrigin): Promise<boolean> {
    const { state, recorder } = this;
    if (drafts.length === 0) {
      recorder.discard();
      return false;
    }
    const recorded = await recorder.append(drafts, origin);
    this.onAppended(recorded);
    if (recorded[0]?.version === state.version + 1) await this.fold.apply(state, recorded, recorder.documents);
    else await this.catchUp();
    return true;
  }

  catchUp(): Promise<void> {
    return this.fold.catchUp(this.state, () => this.cache.open());
  }
}
