// What a stretch of time cost in requests, events and bytes.
import pg from 'pg';
import type { AuditEntry } from '../dev/cluster.js';
import type { Json } from '../dev/kube-api.js';
import type { Rig } from './rig.js';

export type Tally = Record<string, number>;

export interface Period {
  fromMs: number;
  untilMs: number;
}

const within = ({ fromMs, untilMs }: Period, time: string) => Date.parse(time) >= fromMs && Date.parse(time) < untilMs;

function tally(keys: string[]): Tally {
  const counts: Tally = {};
  for (const key of keys) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}

export const total = (counts: Tally): number => Object.values(counts).reduce((sum, count) => sum + count, 0);

export function growth(before: Tally, after: Tally): Tally {
  return Object.fromEntries(Object.entries(after).map(([key, value]) => [key, value - (before[key] ?? 0)]));
}

function describeRequest({ verb, objectRef, requestURI, responseStatus }: AuditEntry): string {
  const resource = objectRef ? [objectRef.resource, objectRef.subresource].filter(Boolean).join('/') : 'discovery';
  const code = responseStatus?.code ?? 0;
  return `${verb} ${resource}${requestURI.includes('dryRun=') ? ', dry-run' : ''}${code >= 400 ? `, ${code}` : ''}`;
}

/** synclog's requests in the API server's audit log, by verb and resource. */
export async function requestsIn(rig: Rig, period: Period): Promise<Tally> {
  const entries = await rig.cluster.auditEntries('"username":"synclog"');
  // A watch has an entry when it begins and another when it ends.
  const requests = new Map(entries.map((entry) => [entry.auditID, entry]));
  const inPeriod = [...requests.values()].filter((entry) => within(period, entry.requestReceivedTimestamp));
  return tally(inPeriod.map(describeRequest));
}

export async function allEvents(rig: Rig): Promise<Json[]> {
  const events: Json[] = [];
  let cursor = '';
  do {
    const page = await rig.ask(
      'GET',
      `/api/v1/events?${new URLSearchParams({ limit: '500', ...(cursor && { cursor }) })}`,
    );
    events.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return events;
}

export function eventsIn(events: Json[], period: Period): Tally {
  return tally(events.filter(({ time }) => within(period, time)).map(({ type }) => type));
}

/** Empty for the embedded database, which only its own process can open. */
export async function bytesStored({ databaseUrl }: Rig): Promise<Tally> {
  if (!databaseUrl) return {};
  const client = new pg.Client({ connectionString: databaseUrl });
  await client.connect();
  const sql = `
    SELECT (SELECT coalesce(sum(pg_column_size(events.*)), 0) FROM events)::float8 AS events,
           (SELECT coalesce(sum(pg_column_size(bytes)), 0) FROM blobs)::float8 AS blobs,
           pg_database_size(current_database())::float8 AS database`;
  const { rows } = await client.query(sql).finally(() => client.end());
  return rows[0];
}
