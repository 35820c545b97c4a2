import type { ArchiveSchedule } from '../../infra/config/options.js';
import { openFreeing } from '../../infra/log/archive/freeing.js';
import type { Store } from '../../infra/log/store.js';
import type { Logger } from '../../lib/logger.js';
import { pause } from '../../lib/pause.js';
import { archiveLog } from './archiver.js';

const RETRY_MS = 3_600_000;

/** Archives now and then at each interval. Wrong credentials fail the start. Gives the function that ends it. */
export async function scheduleArchiving(
  store: Store,
  { location, afterMs, everyMs, databaseUrl }: ArchiveSchedule,
  logger: Logger,
): Promise<() => Promise<void>> {
  const free = await openFreeing(store.db, databaseUrl, logger);
  const stopping = new AbortController();
  const { signal } = stopping;
  const run = async (): Promise<number> => {
    try {
      const before = new Date(Date.now() - afterMs).toISOString();
      const request = { before, location, actor: 'synclog/archiver', free, signal };
      const { segments, events, blobs, position, heldBy, skipped } = await archiveLog(store, request, logger);
      if (events + blobs > 0) logger.info({ segments: segments.length, events, blobs, position, heldBy }, 'Archived');
      for (const { stream, problem } of skipped) logger.warn({ stream }, `Nothing of it was freed: ${problem}`);
      return everyMs;
    } catch (err) {
      if (!signal.aborted) logger.error({ err }, 'Could not archive');
      return Math.min(everyMs, RETRY_MS);
    }
  };
  const running = (async () => {
    while (!signal.aborted) await pause(await run(), signal);
  })();
  return () => (stopping.abort(), running);
}
