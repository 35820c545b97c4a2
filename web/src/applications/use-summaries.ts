import { useEffect, useState } from 'react';
import { qualifiedName } from '../../../src/domain/streams.js';
import { follow } from '../api/stream.js';
import { credentials } from '../api/token.js';
import type { ApplicationSummary } from '../api/types.js';

const REDRAW_MS = 150;

interface Summaries {
  /** Undefined until the server has sent some, or has said that there are none. */
  summaries?: ApplicationSummary[];
  error?: Error;
}

/** Kept between visits, so that going back to the list shows it at once. */
const known = new Map<string, ApplicationSummary>();
credentials.subscribe(() => known.clear());

export function useSummaries(): Summaries {
  const [state, setState] = useState<Summaries>(() => (known.size > 0 ? { summaries: [...known.values()] } : {}));
  useEffect(() => {
    let unconfirmed = new Set<string>();
    let timer: number | undefined;
    const redraw = (): void => {
      timer = undefined;
      setState({ summaries: [...known.values()] });
    };
    const stop = follow(
      'streamSummaries',
      {},
      {
        onOpen: () => (unconfirmed = new Set(known.keys())),
        onMessage({ changed, removed, complete }) {
          for (const id of removed) known.delete(qualifiedName(id));
          for (const summary of changed) {
            known.set(qualifiedName(summary), summary);
            unconfirmed.delete(qualifiedName(summary));
          }
          if (complete) {
            // These were deleted while we were not connected.
            for (const key of unconfirmed) known.delete(key);
            unconfirmed.clear();
          }
          timer ??= window.setTimeout(redraw, REDRAW_MS);
        },
        onRefusal: (error) => setState({ error }),
      },
    );
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, []);
  return state;
}
