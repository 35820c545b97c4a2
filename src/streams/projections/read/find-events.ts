import type { Envelope } from '../../../domain/events/envelope.js';
import { type ApplicationId, applicationStream } from '../../../domain/streams.js';
import type { Queryable } from '../../../infra/log/database.js';
import { ENVELOPE_COLUMNS, readHead } from '../../../infra/log/read-events.js';
import type { Destined, EventFilter, Moment, Paging, Visibility } from '../filters.js';
import { isoTime } from '../operation-row.js';
import type { Page } from '../../../contract/records.js';
import { checkedTime, Conditions, NAMESPACE, operationsWritingInto, pageOf, readCursor } from './conditions.js';
import { findSegments, type Reach } from '../../../infra/log/archive/catalog.js';
import { queryEvents, queryLog } from '../../../infra/log/archive/queries.js';

/** A page across applications looks at no more events than this, however few of them the caller may see. */
const LOOKED_AT_PER_PAGE = 10_000;

interface Range {
  after: number;
  /** Inclusive. */
  until: number;
}

/**
 * The version that a stream had at a position, by bisection: an index for it would slow down every append.
 * Where events have been archived, it is that of the last one which is there.
 */
function versionAtPosition(stream: string, position: string): string {
  return `(
    WITH RECURSIVE bounds(low, high) AS (
      SELECT min(version) - 1, max(version) FROM events WHERE stream = ${stream}
      UNION ALL
      SELECT CASE WHEN position <= ${position} THEN version ELSE low END,
             CASE WHEN position <= ${position} THEN high ELSE (low + high + 1) / 2 - 1 END
      FROM bounds, LATERAL (
        SELECT position, version FROM events WHERE stream = ${stream} AND version >= (low + high + 1) / 2 ORDER BY version LIMIT 1
      ) AS middle
      WHERE low < high
    )
    SELECT max(low) FROM bounds)`;
}

/** An operation that wrote into a namespace counts as a whole, since its other events say who and why. */
export function eventConditions(visibility: Visibility, filter: EventFilter & Destined): Conditions {
  const where = new Conditions(visibility, NAMESPACE);
  where.narrow(
    filter,
    (namespace) => `starts_with(stream, 'application/') AND
      (operation IN (${operationsWritingInto(namespace)}) OR namespace_touched(data) = ${namespace})`,
  );
  where.during('events.time', filter);
  return where;
}

function reachOf({ application, operation, types, since, until }: EventFilter): Reach {
  return {
    streams: application && [{ stream: applicationStream(application) }],
    operations: operation === undefined ? undefined : [operation],
    types: types?.length ? types : undefined,
    period: { since: since && checkedTime(since), until: until && checkedTime(until) },
  };
}

/** The streams that have an event which matches. */
export async function findStreams(
  db: Queryable,
  visibility: Visibility,
  filter: EventFilter & Destined,
): Promise<string[]> {
  const where = eventConditions(visibility, filter);
  const rows = await queryLog<{ stream: string }>(
    db,
    reachOf(filter),
    `SELECT DISTINCT stream FROM events WHERE ${where.sql}`,
    where.parameters,
  );
  return [...new Set(rows.map(({ stream }) => stream))].sort();
}

export async function findEvents(
  db: Queryable,
  visibility: Visibility,
  filter: EventFilter & Destined,
  { limit, cursor }: Paging,
): Promise<Page<Envelope>> {
  const { application, operation, newestFirst = false } = filter;
  const types = filter.types?.length ? filter.types : undefined;
  const { after, until, next } = await rangeOf(db, filter, readCursor(cursor, 1)[0]);

  const where = eventConditions(visibility, filter);
  where.when(operation, (id) => `operation = ${id}`);
  where.when(types, (list) => `type = ANY(${list})`);
  const byVersion = application && operation === undefined;
  const key = byVersion ? 'version' : 'position';
  const bound = (position: number): string =>
    byVersion
      ? versionAtPosition(where.value(applicationStream(application)), where.value(position))
      : where.value(position);
  where.add(`${key} > ${bound(after)} AND ${key} <= ${bound(until)}`);

  const rows = await queryEvents(
    db,
    { after, until, newestFirst, limit: limit + 1, ...reachOf(filter) },
    `SELECT ${ENVELOPE_COLUMNS} FROM events
     WHERE ${where.sql} ORDER BY ${key} ${newestFirst ? 'DESC' : 'ASC'} LIMIT ${where.value(limit + 1)}`,
    where.parameters,
  );
  const page = pageOf(rows, limit, ({ position }) => [position]);
  return { items: page.items, next: page.next ?? next };
}

/** The positions that one page covers, and the cursor that leads past them if they are not all. */
async function rangeOf(
  db: Queryable,
  filter: EventFilter,
  given: number | undefined,
): Promise<Range & { next: string | null }> {
  const { application, operation, types = [], after: first = 0, newestFirst = false } = filter;
  const head = await readHead(db);
  const cursor = given ?? (await edgeOfPeriod(db, filter, head));
  const after = newestFirst ? first : Math.max(first, cursor ?? 0);
  const until = newestFirst && cursor !== undefined ? Math.min(cursor - 1, head) : head;
  const isNarrow = application !== undefined || operation !== undefined || until - after <= LOOKED_AT_PER_PAGE;
  const range = { after, until };
  const edge = isNarrow
    ? null
    : nearest(newestFirst, await lastLookedAt(db, range, types, newestFirst), await endOfSegment(db, filter, range));
  if (edge === null) return { after, until, next: null };
  return newestFirst ? { after: edge - 1, until, next: String(edge) } : { after, until: edge, next: String(edge) };
}

/** Of the positions that are given, the first that a reader comes to. */
function nearest(newestFirst: boolean, ...positions: (number | null | undefined)[]): number | null {
  const given = positions.filter((position) => typeof position === 'number');
  return given.length === 0 ? null : (newestFirst ? Math.max : Math.min)(...given);
}

/** A page across applications reads no more than one segment of the archive. */
async function endOfSegment(db: Queryable, filter: EventFilter, range: Range): Promise<number | undefined> {
  const segments = await findSegments(db, { ...range, ...reachOf(filter) });
  if (segments.length < 2) return undefined;
  return filter.newestFirst ? segments.at(-1)?.first : segments[0]?.last;
}

/** A cursor just outside the period, so that the first page begins where that does. */
async function edgeOfPeriod(db: Queryable, filter: EventFilter, head: number): Promise<number | undefined> {
  const { newestFirst, since, until, application, operation } = filter;
  const time = newestFirst ? until : since;
  if (!time || application || operation) return undefined;
  // `+ 0` keeps the planner to the index by time.
  const edge = newestFirst ? 'coalesce(max(position + 0), 0) + 1' : `coalesce(min(position + 0) - 1, ${head})`;
  const [row] = await db.query<{ edge: number }>(
    `SELECT ${edge} AS edge FROM events WHERE time ${newestFirst ? '<=' : '>='} $1`,
    [checkedTime(time)],
  );
  const segments = await findSegments(db, reachOf(filter));
  const archived = segments.map(({ first, last }) => (newestFirst ? last + 1 : first - 1)).at(newestFirst ? -1 : 0);
  return nearest(newestFirst ?? false, row?.edge, archived) ?? undefined;
}

/** Null if a page may look at all of the range. */
async function lastLookedAt(
  db: Queryable,
  { after, until }: Range,
  types: string[],
  newestFirst: boolean,
): Promise<number | null> {
  if (types.length === 0) return newestFirst ? until - LOOKED_AT_PER_PAGE + 1 : after + LOOKED_AT_PER_PAGE;
  const order = `ORDER BY position ${newestFirst ? 'DESC' : 'ASC'}`;
  const [edge] = await db.query<{ position: number }>(
    `SELECT position FROM unnest($1::text[]) AS wanted(name), LATERAL (
       SELECT position FROM events WHERE type = name AND position > $2 AND position <= $3 ${order} OFFSET $4 LIMIT 1
     ) AS edges ${order} LIMIT 1`,
    [types, after, until, Math.floor(LOOKED_AT_PER_PAGE / types.length)],
  );
  return edge?.position ?? null;
}

export async function findVersion(
  db: Queryable,
  visibility: Visibility,
  application: ApplicationId,
  moment: Moment,
): Promise<Pick<Envelope, 'version' | 'position' | 'time'> | null> {
  const where = new Conditions(visibility, NAMESPACE);
  where.ofApplication(application);
  // Times come from the clocks of several processes, so they cannot be bisected.
  where.add(
    'time' in moment
      ? `events.time <= ${where.value(checkedTime(moment.time))}`
      : `version = ${versionAtPosition(where.value(applicationStream(application)), where.value(moment.position))}`,
  );
  const bound = 'time' in moment ? { period: { until: checkedTime(moment.time) } } : { until: moment.position };
  const [last] = await queryEvents<Pick<Envelope, 'version' | 'position' | 'time'>>(
    db,
    { streams: [{ stream: applicationStream(application) }], newestFirst: true, limit: 1, ...bound },
    `SELECT version, position, ${isoTime('time')} AS time FROM events WHERE ${where.sql} ORDER BY version DESC LIMIT 1`,
    where.parameters,
  );
  return last ?? null;
}
