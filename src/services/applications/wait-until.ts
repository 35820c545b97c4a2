import { type ApplicationId, applicationStream } from '../../domain/streams.js';
import { pause } from '../../lib/pause.js';
import type { ApplicationIndex } from '../../streams/application/application-index.js';

/** Asks now, and after each of an application's events. At the deadline it resolves all the same. */
export async function waitUntil(
  index: ApplicationIndex,
  id: ApplicationId,
  holds: () => boolean | Promise<boolean>,
  atMostMs: number,
): Promise<void> {
  const deadline = performance.now() + atMostMs;
  const stream = applicationStream(id);
  let changed = new AbortController();
  const unsubscribe = index.subscribe((events) => {
    if (events.some((event) => event.stream === stream)) changed.abort();
  });
  try {
    while (performance.now() < deadline) {
      changed = new AbortController();
      if (await holds()) return;
      await pause(deadline - performance.now(), changed.signal);
    }
  } finally {
    unsubscribe();
  }
}
