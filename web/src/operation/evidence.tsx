import type { ReactNode } from 'react';
import type { ResourceEvidence } from '../api/types.js';
import { plural } from '../lib/text.js';
import { Few } from '../ui/few.js';
import { Fact } from '../ui/layout.js';

/** The warnings if there are any, with those that say the same thing counted as one. */
function telling(events: ResourceEvidence['events']): ResourceEvidence['events'] {
  const warnings = events.filter(({ type }) => type === 'Warning');
  const merged = new Map<string, (typeof events)[number]>();
  for (const event of warnings.length > 0 ? warnings : events) {
    const key = JSON.stringify([event.about, event.reason, event.message]);
    merged.set(key, { ...event, count: event.count + (merged.get(key)?.count ?? 0) });
  }
  return [...merged.values()];
}

/** Entries for a description list. */
export function Evidence({ evidence: { containers, events, gaps } }: { evidence: ResourceEvidence }): ReactNode {
  return (
    <>
      {containers.length > 0 && (
        <Fact name="Containers">
          <Few items={containers} first={5}>
            {(shown) =>
              shown.map(({ pod, container, state, reason, exitCode, restarts }) => (
                <p key={`${pod}/${container}`}>
                  <code>
                    {pod}/{container}
                  </code>{' '}
                  {exitCode === undefined ? `is ${state}` : <b>exited with {exitCode}</b>}
                  {reason && ` (${reason})`}
                  {restarts > 0 && `, after ${plural(restarts, 'restart')}`}
                </p>
              ))
            }
          </Few>
        </Fact>
      )}
      {events.length > 0 && (
        <Fact name="Events">
          <Few items={telling(events)} first={5}>
            {(shown) =>
              shown.map(({ about, reason, message, count }, index) => (
                <p key={index}>
                  <b>{reason}</b> {message}{' '}
                  <span className="muted">
                    · {about}
                    {count > 1 && `, ${count} times`}
                  </span>
                </p>
              ))
            }
          </Few>
        </Fact>
      )}
      {gaps.length > 0 && <Fact name="Not read">{gaps.join('; ')}</Fact>}
    </>
  );
}
