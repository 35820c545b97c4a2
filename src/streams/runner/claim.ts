import type { AttributedDraft, Versioned } from '../../domain/decider.js';
import type { Envelope } from '../../domain/events/envelope.js';
import type { Origin } from '../../domain/events/index.js';
import { canonicalJson } from '../../lib/json.js';
import type { Slot } from '../../lib/pool.js';
import { OvertakenError } from '../../infra/log/event-log.js';
import type { DocumentCache } from '../store/documents.js';
import type { StreamFold } from '../store/fold.js';
import type { Recorder, Unsent } from '../store/recorder.js';

/** Staged events wait no longer than this for a slow render or dry-run. */
const MOST_STAGED_MS = 1_000;

export type AppendOrigin = Omit<Origin, 'time'> & { time?: string };

export interface ClaimHooks {
  onAppended(events: Envelope[]): void;
  /** Whether staging is likely to pay, when this is the last version known to be on record. */
  mayStage(recordedVersion: number): boolean;
}

interface Staged extends Unsent {
  onCommitted?: () => void;
}

/** One worker's hold on one stream. Its appends fail once another worker has claimed the stream. */
export class Claim<State extends Versioned> {
  private staged: Staged[] = [];
  /** The last version on record, while `state` is ahead of it. */
  private stagedAfter: number | undefined;
  private timer: NodeJS.Timeout | undefined;
  /** The latest append. Once one has failed, `state` cannot be trusted, and so all later ones fail with it. */
  private sending: Promise<unknown> = Promise.resolve();

  constructor(
    /** It changes in place with each event that is appended or staged. */
    readonly state: State,
    readonly recorder: Recorder,
    readonly slot: Slot,
    private readonly fold: StreamFold<State>,
    private readonly cache: DocumentCache,
    private readonly hooks: ClaimHooks,
  ) {}

  get recordedVersion(): number {
    return this.stagedAfter ?? this.state.version;
  }

  /**
   * Commits the events, after all that are staged. Tells whether there were any. With none staged, facts that others
   * have appended meanwhile are folded in first, in their order.
   */
  async append(drafts: AttributedDraft[], origin: AppendOrigin): Promise<boolean> {
    const { state, recorder } = this;
    const unsent = recorder.prepare(drafts, origin);
    if (drafts.length === 0) return false;
    const recorded = await this.send([unsent]);
    if (recorded.at(-drafts.length)?.version === state.version + 1)
      await this.fold.apply(state, recorded, recorder.documents);
    else await this.catchUp();
    return true;
  }

  /**
   * Folds the events now, and leaves them for the next commit. That commit throws `OvertakenError` if anyone else has
   * appended by then. It is not for an intent, nor for an event whose fold reads its position.
   */
  async stage(drafts: AttributedDraft[], origin: AppendOrigin, onCommitted?: () => void): Promise<boolean> {
    await this.sending;
    if (drafts.length === 0 || !this.hooks.mayStage(this.recordedVersion)) {
      const appended = await this.append(drafts, origin);
      if (appended) onCommitted?.();
      return appended;
    }
    const { state, recorder } = this;
    const unsent = recorder.prepare(drafts, origin);
    const events = unsent.events.map(({ data, ...event }, index): Envelope => ({
      position: NaN,
      stream: recorder.stream,
      version: state.version + index + 1,
      previousHash: '',
      hash: '',
      // As every other reader will see it.
      data: JSON.parse(canonicalJson(data)),
      ...event,
    }));
    this.stagedAfter ??= state.version;
    this.staged.push({ onCommitted, ...unsent });
    this.timer ??= setTimeout(() => void this.commit().catch(() => undefined), MOST_STAGED_MS);
    await this.fold.apply(state, events, recorder.documents);
    return true;
  }

  /** Resolves once all that was staged is on record. */
  async commit(): Promise<void> {
    await (this.staged.length > 0 ? this.send([]) : this.sending);
  }

  async catchUp(): Promise<void> {
    await this.commit();
    await this.fold.catchUp(this.state, () => this.cache.open());
  }

  private send(more: Unsent[]): Promise<Envelope[]> {
    const { staged, stagedAfter } = this;
    this.staged = [];
    this.stagedAfter = undefined;
    clearTimeout(this.timer);
    this.timer = undefined;
    const sending = this.sending.then(async () => {
      const [first] = staged;
      if (!first) return this.record(more);
      try {
        return await this.record([...staged, ...more], stagedAfter);
      } catch (error) {
        // The first rests on recorded events alone, and may be the outcome of a write. The rest can be found again.
        if (error instanceof OvertakenError) await this.record([first]);
        throw error;
      }
    });
    this.sending = sending;
    return sending;
  }

  private async record(parts: Staged[], afterVersion?: number): Promise<Envelope[]> {
    const recorded = await this.recorder.send(parts, afterVersion);
    this.hooks.onAppended(recorded);
    for (const { onCommitted } of parts) onCommitted?.();
    return recorded;
  }
}
