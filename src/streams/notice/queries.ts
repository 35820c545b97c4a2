import type { NoticeEntry, NoticeStatus } from '../../contract/notices.js';
import { WAITING_LIMITS } from '../../contract/waiting.js';
import type { Envelope } from '../../domain/events/envelope.js';
import { asEvents, type Event, type EventType } from '../../domain/events/index.js';
import { idOfStream, qualifiedName, SET_STREAMS, applicationOf } from '../../domain/streams.js';
import type { Queryable } from '../../infra/log/database.js';
import type { EventLog } from '../../infra/log/event-log.js';
import { ENVELOPE_COLUMNS, PAGE_SIZE } from '../../infra/log/read-events.js';
import { textAt } from '../../lib/json.js';
import { queryEvents } from '../../infra/log/archive/queries.js';

/** As the index `events_by_notice` has them. */
const OF_OUTBOX = "starts_with(stream, 'outbox/')";
const NOTICE = `(data ->> 'notice') COLLATE "C"`;
/** More than the events of any one decision. */
const LOOK_BACK = 32;

/** A stream's latest events of some types before a position, newest first. */
export async function eventsBefore<Type extends EventType>(
  db: Queryable,
  stream: string,
  types: Type[],
  position: number,
): Promise<Event<Type>[]> {
  return asEvents(
    await db.query<Envelope>(
      `SELECT ${ENVELOPE_COLUMNS} FROM events WHERE stream = $1 AND type || '' = ANY($2) AND position + 0 < $3
       ORDER BY version DESC LIMIT ${LOOK_BACK}`,
      [stream, types, position],
    ),
  ) as Event<Type>[];
}

/** A page of the log may end in the middle of a decision, and only a full one does. */
export async function eventAfter(log: EventLog, page: Event[]): Promise<Event | undefined> {
  const last = page.at(-1);
  if (!last || page.length < PAGE_SIZE) return undefined;
  return asEvents(await log.readAll({ after: last.position, limit: 1 }))[0];
}

export async function readOperationEvents(db: Queryable, operation: string): Promise<Event[]> {
  const sql = `SELECT ${ENVELOPE_COLUMNS} FROM events WHERE operation = $1 ORDER BY position`;
  return asEvents(await queryEvents(db, { operations: [operation] }, sql, [operation]));
}

export async function noticesOnRecord(db: Queryable, notices: { notice: string }[]): Promise<Set<string>> {
  if (notices.length === 0) return new Set();
  const rows = await db.query<{ notice: string }>(
    `SELECT ${NOTICE} AS notice FROM events WHERE ${OF_OUTBOX} AND ${NOTICE} = ANY($1)`,
    [notices.map(({ notice }) => notice)],
  );
  return new Set(rows.map(({ notice }) => notice));
}

export async function firstPositionSince(db: Queryable, time: string): Promise<number | undefined> {
  const [first] = await queryEvents<{ position: number }>(
    db,
    { period: { since: time }, limit: 1 },
    'SELECT min(position + 0) AS position FROM events WHERE time >= $1::timestamptz HAVING count(*) > 0',
    [time],
  );
  return first?.position;
}

export interface NoticeFilter {
  /** The beginning of an id. */
  id?: string;
  stream?: string;
  since?: string;
  until?: string;
  before?: number;
  /** Only those that failed or were given up, and have neither arrived nor been resent. */
  undelivered?: boolean;
}

/** Every open page asks this, so it starts from the latest failures, and looks up their notices by the index. */
const UNDELIVERED = `
  ${NOTICE} = ANY(ARRAY(
    SELECT DISTINCT ${NOTICE} FROM (
      SELECT data FROM events WHERE type IN ('DeliveryFailed', 'NoticeGivenUp') AND time >= $2::timestamptz
      ORDER BY position + 0 DESC LIMIT ${WAITING_LIMITS.failures}) AS failures))
  AND ${OF_OUTBOX}
  AND NOT EXISTS (
    SELECT FROM events AS later
    WHERE starts_with(later.stream, 'outbox/') AND later.type = 'DeliverySucceeded'
      AND (later.data ->> 'notice') COLLATE "C" = events.data ->> 'notice')
  AND NOT EXISTS (
    SELECT FROM events AS again
    WHERE again.type = 'NoticeQueued' AND again.position > events.position
      AND (again.data -> 'cause' ->> 'stream') = (events.data -> 'cause' ->> 'stream')
      AND again.data ->> 'resendOf' = events.data ->> 'notice')`;

export type FoundNotice = { queued: Event<'NoticeQueued'>; entry: NoticeEntry };

/** Newest first, each with what has become of it. */
export async function findNotices(db: Queryable, filter: NoticeFilter, limit: number): Promise<FoundNotice[]> {
  const { id, stream, since = '-infinity', until = 'infinity', before = Number.MAX_SAFE_INTEGER } = filter;
  const narrowing = id
    ? `${OF_OUTBOX} AND ${NOTICE} BETWEEN $5 AND $5 || 'g'`
    : stream
      ? "(data -> 'cause' ->> 'stream') = $5"
      : '$5::text IS NULL';
  const queued = (await db.query<Envelope>(
    `SELECT ${ENVELOPE_COLUMNS} FROM events
     WHERE type = 'NoticeQueued' AND position < $1 AND events.time BETWEEN $2::timestamptz AND $3::timestamptz
       AND ${narrowing} AND ${filter.undelivered ? UNDELIVERED : 'true'} ORDER BY position DESC LIMIT $4`,
    [before, since, until, limit, id ?? stream ?? null],
  )) as Event<'NoticeQueued'>[];
  const later = await db.query<Envelope>(
    `SELECT DISTINCT ON (${NOTICE}, type) ${ENVELOPE_COLUMNS} FROM events
     WHERE ${OF_OUTBOX} AND ${NOTICE} = ANY($1) ORDER BY ${NOTICE}, type, position DESC`,
    [queued.map(({ data }) => data.notice)],
  );
  const entries = new Map(queued.map((event) => [event.data.notice, entryOf(event)]));
  for (const event of asEvents(later).sort((a, b) => a.position - b.position)) {
    const entry = entries.get(textAt(event.data, 'notice') ?? '');
    if (entry) Object.assign(entry, progressOf(event));
  }
  return queued.map((event) => ({ queued: event, entry: entries.get(event.data.notice) ?? entryOf(event) }));
}

export function subjectName(stream: string): string {
  return qualifiedName(applicationOf(stream) ?? idOfStream(SET_STREAMS, stream));
}

function entryOf({
  data: { notice, cause, trigger, receiver, expiresAt, resendOf },
  time,
}: Event<'NoticeQueued'>): NoticeEntry {
  return {
    id: notice,
    time,
    kind: applicationOf(cause.stream) ? 'Application' : 'ApplicationSet',
    application: subjectName(cause.stream),
    operation: cause.operation,
    trigger,
    receiver,
    status: 'Waiting',
    attempts: 0,
    endedAt: null,
    expiresAt,
    resendOf,
  };
}

function progressOf({ type, data, time }: Event): Partial<NoticeEntry> {
  const ended = (status: NoticeStatus, message?: string): Partial<NoticeEntry> => ({ status, message, endedAt: time });
  if (type === 'DeliveryStarted') return { attempts: data.attempt };
  if (type === 'DeliveryFailed') return { message: data.message };
  if (type === 'DeliverySucceeded') return ended('Delivered');
  return type === 'NoticeGivenUp' ? ended('GivenUp', data.message) : {};
}
