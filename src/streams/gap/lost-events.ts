import type { ApplicationState } from '../../domain/application/state.js';
import { isAhead, type Trace, TRACE_EVENTS } from '../../domain/gap/witness.js';
import type { Queryable } from '../../infra/log/database.js';

export type StreamTrace = Trace & { stream: string };

// A trace is of one of its stream's latest events, so the search goes backwards and ends soon.
const UNMATCHED = `
  SELECT number FROM unnest($1::text[], $2::text[], $3::timestamptz[]) WITH ORDINALITY AS trace(stream, types, time, number)
  WHERE (
    SELECT version FROM events
    WHERE stream = trace.stream COLLATE "C" AND strpos(trace.types, ',' || type || ',') > 0
      AND date_trunc('second', time) = trace.time
    ORDER BY version DESC LIMIT 1
  ) IS NULL`;

/** The traces whose events the database does not have. No clock is compared with another, so skew raises no alarm. */
export async function unmatched(db: Queryable, traces: StreamTrace[]): Promise<StreamTrace[]> {
  if (traces.length === 0) return [];
  const rows = await db.query<{ number: number }>(UNMATCHED, [
    traces.map(({ stream }) => stream),
    traces.map(({ kind }) => `,${TRACE_EVENTS[kind].join()},`),
    traces.map(({ time }) => time),
  ]);
  return rows.flatMap(({ number }) => traces[number - 1] ?? []);
}

/** The latest moment that these unmatched traces show to be lost; undefined if they show none. */
export function lostUntil(traces: Trace[], state: ApplicationState | undefined): string | undefined {
  return traces
    .flatMap((trace) => (!state || isAhead(trace, state) ? trace.time : []))
    .sort()
    .at(-1);
}
