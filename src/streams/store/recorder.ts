import { Inject, Injectable } from '@nestjs/common';
import type { Envelope } from '../../domain/events/envelope.js';
import { type Draft, type Origin, stamp } from '../../domain/events/index.js';
import type { Append } from '../../infra/log/event-log.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { Vault } from './vault.js';
import { DocumentCache, type DocumentSet } from './documents.js';

/** Far less than the time after which a silent worker is replaced. */
const FENCE_TRUST_MS = 2_000;

/** Events with all that must be committed along with them. */
export type Unsent = Required<Pick<Append, 'events' | 'blobs' | 'sealed'>>;

type CommonOrigin = Omit<Origin, 'time'> & { time?: string };

/** Appends to one stream, along with the blobs and sealed values that were written for those events. */
export class Recorder {
  readonly documents: DocumentSet;
  readonly vault: Vault;
  /** When the last append that passed the fence was asked for. */
  private fencedAtMs = -Infinity;
  private confirming: Promise<unknown> | undefined;

  constructor(
    private readonly store: Store,
    cache: DocumentCache,
    readonly stream: string,
    private readonly fence?: Append['fence'],
  ) {
    this.documents = cache.open();
    this.vault = new Vault(store, stream, this.documents);
  }

  append(drafts: (Draft & Partial<Origin>)[], common: CommonOrigin): Promise<Envelope[]> {
    return this.send([this.prepare(drafts, common)]);
  }

  /**
   * Takes the blobs and sealed values that were written since the last call. An event's own `actor` and `operation` win
   * over the common ones. The time is now, unless given.
   */
  prepare(drafts: (Draft & Partial<Origin>)[], common: CommonOrigin): Unsent {
    const { time = new Date().toISOString() } = common;
    const events = drafts.map((draft) =>
      stamp(draft, { time, actor: draft.actor ?? common.actor, operation: draft.operation ?? common.operation }),
    );
    return { events, blobs: this.documents.takeBlobs(), sealed: this.vault.takeSealed() };
  }

  /** One append for all the parts. Given a version, it holds only while that is the stream's last. */
  async send(parts: Unsent[], version?: number): Promise<Envelope[]> {
    const blobs = parts.flatMap((part) => part.blobs);
    const askedAtMs = performance.now();
    const recorded = await this.store.log.append({
      stream: this.stream,
      events: parts.flatMap((part) => part.events),
      blobs,
      sealed: parts.flatMap((part) => part.sealed),
      fence: version === undefined ? this.fence : { version, ...this.fence },
    });
    this.fencedAtMs = askedAtMs;
    this.documents.share(blobs);
    return recorded;
  }

  /** Throws `FencedError` if this writer has been replaced. It asks only after a pause, such as that of a frozen process. */
  async confirmFence(): Promise<void> {
    const askedAtMs = performance.now();
    if (askedAtMs - this.fencedAtMs <= FENCE_TRUST_MS) return;
    this.confirming ??= this.store.log
      .append({ stream: this.stream, events: [], fence: this.fence })
      .then(() => (this.fencedAtMs = askedAtMs))
      .finally(() => (this.confirming = undefined));
    await this.confirming;
  }
}

@Injectable()
export class Recorders {
  constructor(
    @Inject(STORE) private readonly store: Store,
    private readonly cache: DocumentCache,
  ) {}

  open(stream: string, fence?: Append['fence']): Recorder {
    return new Recorder(this.store, this.cache, stream, fence);
  }
}
