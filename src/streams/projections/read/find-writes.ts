import type { HistoryEntry } from '../../../contract/records.js';
import { asEvents, type Event } from '../../../domain/events/index.js';
import { type ApplicationId, applicationStream } from '../../../domain/streams.js';
import type { Queryable } from '../../../infra/log/database.js';
import { ENVELOPE_COLUMNS } from '../../../infra/log/read-events.js';
import type { Visibility } from '../filters.js';
import { selectFields } from '../operation-row.js';
import { Conditions, NAMESPACE } from './conditions.js';
import { queryEvents } from '../../../infra/log/archive/queries.js';

const TYPES = ['ApplyStarted', 'ApplySucceeded', 'PruneSucceeded', 'ResourceEdited', 'DriftDetected'] as const;

export type Write = Event<(typeof TYPES)[number]>;
export type Cause = Pick<HistoryEntry, 'id' | 'trigger' | 'revisions' | 'commit'>;

/** The latest events that changed an application's objects of one kind and name, oldest first. */
export async function findWrites(
  db: Queryable,
  visibility: Visibility,
  application: ApplicationId,
  { kind, name }: { kind: string; name: string },
  limit: number,
): Promise<Write[]> {
  const where = new Conditions(visibility, NAMESPACE);
  where.ofApplication(application);
  // `|| ''` keeps the planner to the stream.
  where.add(`type || '' = ANY(${where.value(TYPES)})`);
  where.add(`strpos(data::text, ${where.value(`"name":${JSON.stringify(name)},"namespace":`)}) > 0`);
  where.add(`lower(text_member(data, 'kind')) = ${where.value(kind.toLowerCase())}`);
  where.add(`(type <> 'DriftDetected' OR strpos(data::text, '"deleted":true') > 0)`);
  const newestFirst = await queryEvents(
    db,
    { streams: [{ stream: applicationStream(application) }], types: TYPES, newestFirst: true, limit },
    `SELECT ${ENVELOPE_COLUMNS} FROM events WHERE ${where.sql} ORDER BY version DESC LIMIT ${where.value(limit)}`,
    where.parameters,
  );
  return asEvents(newestFirst.reverse()) as Write[];
}

export function findCauses(db: Queryable, visibility: Visibility, ids: string[]): Promise<Cause[]> {
  const where = new Conditions(visibility);
  where.add(`id = ANY(${where.value(ids)})`);
  const fields = selectFields(['id', 'trigger', 'revisions', 'commit']);
  return db.query<Cause>(`SELECT ${fields} FROM operations WHERE ${where.sql}`, where.parameters);
}
