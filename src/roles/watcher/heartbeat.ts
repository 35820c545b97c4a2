import { ACTORS } from '../../domain/events/index.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import type { LeaseGrant } from '../../infra/log/leases.js';
import { earliest } from '../../lib/time.js';
import type { WatchContext } from './watch-context.js';

/** A row among the snapshots, since it can be thrown away. Keeping it in the log would fill an idle one. */
const MARK = { name: 'watcher', format: 1 };
const MARK_EVERY_MS = 2_000;

/** Puts on record the times in which nothing was watching, or nothing watched some of the shards. */
export class Heartbeat {
  /** The start of a time that is not on record yet. */
  private gapSince: string | null = null;
  private watchedAt: string | null = null;
  private isMarking = false;
  private markedAtMs = 0;

  constructor(
    private readonly watcher: Pick<WatchContext, 'store' | 'deps'>,
    private readonly lease: LeaseGrant,
  ) {}

  noteGap(since: string | null): void {
    this.gapSince = earliest(this.gapSince, since);
  }

  /** The watcher that `leads` keeps the mark, by which its successor knows when it was last there. */
  async note(isWatching: boolean, leads: boolean): Promise<void> {
    if (!isWatching) return this.noteGap(this.watchedAt);
    const [gapSince, beginsToLead] = [this.gapSince, leads && !this.isMarking];
    if (gapSince || beginsToLead) {
      const data = { unwatchedSince: earliest(gapSince, beginsToLead ? await this.lastWatchedAt() : null) };
      const recorder = this.watcher.deps.recorders.open(SYSTEM_STREAM, { lease: this.lease });
      await recorder.append([{ type: 'WatchStarted', data }], { actor: ACTORS.watcher });
      if (this.gapSince === gapSince) this.gapSince = null;
    }
    [this.isMarking, this.watchedAt] = [leads, new Date().toISOString()];
    if (!leads || Date.now() - this.markedAtMs < MARK_EVERY_MS) return;
    this.markedAtMs = Date.now();
    await this.watcher.store.snapshots.save(MARK.name, MARK.format, 0, this.watchedAt);
  }

  /** Without the mark, the last event of an earlier watcher is the last moment that one is known to have watched. */
  private async lastWatchedAt(): Promise<string | null> {
    const { snapshots, db } = this.watcher.store;
    const mark = await snapshots.load(MARK.name, MARK.format);
    if (typeof mark?.state === 'string') return mark.state;
    const [row] = await db.query<{ time: string | Date }>(
      "SELECT time FROM events WHERE type = 'WatchStarted' ORDER BY position DESC LIMIT 1",
    );
    return row ? new Date(row.time).toISOString() : null;
  }
}
