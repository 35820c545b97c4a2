import { Inject, Injectable } from '@nestjs/common';
import type { Envelope } from '../../domain/events/envelope.js';
import { type Draft, type Origin, stamp } from '../../domain/events/index.js';
import type { Append } from '../../infra/log/event-log.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { Vault } from './vault.js';
import { DocumentCache, type DocumentSet } from './documents.js';

/** Far less than the time after which a silent worker is replaced. */
const FENCE_TRUST_MS = 2_000;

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

  /** An event's own `actor` and `operation` win over the common ones. The time is now, unless given. */
  async append(
    drafts: (Draft & Partial<Origin>)[],
    common: Omit<Origin, 'time'> & { time?: string },
  ): Promise<Envelope[]> {
    const { time = new Date().toISOString() } = common;
    const events = drafts.map((draft) =>
      stamp(draft, { time, actor: draft.actor ?? common.actor, operation: draft.operation ?? common.operation }),
    );
    const blobs = this.documents.takeBlobs();
    const { stream, fence } = this;
    const askedAtMs = performance.now();
    const recorded = await this.store.log.append({ stream, events, blobs, sealed: this.vault.takeSealed(), fence });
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

  /** Drops what was written for events that turned out to add nothing. */
  discard(): void {
    this.documents.takeBlobs();
    this.vault.takeSealed();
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
