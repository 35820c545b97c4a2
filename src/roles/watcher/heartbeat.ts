import { ACTORS } from '../../domain/events/index.js';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import type { WatchContext } from './watch-context.js';

/** A row among the snapshots, since it can be thrown away. Keeping it in the log would fill an idle one. */
const MARK = { name: 'watcher', format: 1 };
const MARK_EVERY_MS = 2_000;

/** Puts on record the times in which nothing was watching. */
export class Heartbeat {
  private isWatching = false;
  private markedAtMs = 0;

  constructor(private readonly watcher: Pick<WatchContext, 'store' | 'recorder'>) {}

  async note(isWatching: boolean): Promise<void> {
    if (isWatching && !this.isWatching) {
      const data = { unwatchedSince: await this.lastWatchedAt() };
      await this.watcher.recorder(SYSTEM_STREAM).append([{ type: 'WatchStarted', data }], { actor: ACTORS.watcher });
    }
    this.isWatching = isWatching;
    if (!isWatching || Date.now() - this.markedAtMs < MARK_EVERY_MS) return;
    this.markedAtMs = Date.now();
    await this.watcher.store.snapshots.save(MARK.name, MARK.format, 0, new Date().toISOString());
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
