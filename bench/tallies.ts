// What a stretch of time cost in requests, events and bytes.
import pg from 'pg';
import type { Json } from '../dev/kube-api.js';
import type { Rig } from './rig.js';

export type Tally = Record<string, number>;

export interface Period {
  fromMs: number;
  untilMs: number;
}

const within = ({ fromMs, untilMs }: Period, time: string) => Date.parse(time) >= fromMs && Date.parse(time) < untilMs;

function tally(amounts: [key: string, amount: number][]): Tally {
  const counts: Tally = {};
  for (const [key, amount] of amounts) counts[key] = (counts[key] ?? 0) + amount;
  return counts;
}

export const total = (counts: Tally): number => Object.values(counts).reduce((sum, count) => sum + count, 0);

export function growth(before: Tally, after: Tally): Tally {
  return Object.fromEntries(Object.entries(after).map(([key, value]) => [key, value - (before[key] ?? 0)]));
}

/** The API server's own bookkeeping, and the benchmark's creates. */
const NOT_SYNCLOGS = /^(\w+ (leases|ipaddresses|\/readyz)|POST applications)\b/;

/** The requests that the API server has answered since it started, by its own metrics. */
export async function requestsAnswered(rig: Rig): Promise<Tally> {
  const { body } = await rig.cluster.api.request('GET', '/metrics');
  const samples = [...String(body).matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)];
  const amounts = samples.map(([, labels = '', value]): [string, number] => {
    const label = (name: string) => new RegExp(`\\b${name}="([^"]*)"`).exec(labels)?.[1] ?? '';
    const resource = [label('resource'), label('subresource')].filter(Boolean).join('/');
    const notes = [label('dry_run') && 'dry-run', Number(label('code')) >= 400 && label('code')].filter(Boolean);
    return [[`${label('verb')} ${resource}`, ...notes].join(', '), Number(value)];
  });
  return tally(amounts.filter(([request]) => !NOT_SYNCLOGS.test(request)));
}

async function counted(rig: Rig, metric: string): Promise<number> {
  const metrics = await (await fetch(`${rig.synclog.url}/metrics`)).text();
  return Number(new RegExp(`^${metric} (\\S+)$`, 'm').exec(metrics)?.[1]);
}

/** The appends that synclog has made since it started. */
export const appendsMade = (rig: Rig): Promise<number> => counted(rig, 'synclog_append_duration_seconds_count');

export const toolRuns = (rig: Rig): Promise<number> => counted(rig, 'synclog_render_runs_total');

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
  return tally(events.filter(({ time }) => within(period, time)).map(({ type }) => [type, 1]));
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
