import { type ApplicationId, applicationStream } from '../../../domain/streams.js';
import type { Queryable } from '../../../infra/log/database.js';
import { type Destined, type HistoryFilter, type Paging, QueryError, type Visibility } from '../filters.js';
import { ENTRY_FIELDS, selectFields } from '../operation-row.js';
import type { HistoryEntry, OperationDetail, Page, RecentOperation } from '../../../contract/records.js';
import { REVISION_STEM, revisionTerm, term } from '../terms.js';
import {
  APPLICATION,
  checkedTime,
  Conditions,
  operationsWritingInto,
  pageOf,
  readCursor,
  resourceFilterTerm,
} from './conditions.js';
import { lastVersionOf } from '../../../infra/log/archive/catalog.js';

const REVISION = `coalesce(revisions[1], '') AS revision`;
export const ENTRY = `${APPLICATION} AS application, ${REVISION}, ${selectFields(ENTRY_FIELDS)}, changed`;
const RECENT = `${REVISION}, ${selectFields(['id', 'phase', 'trigger', 'dryRun', 'selective', 'startedAt', 'finishedAt'])}`;
const NEWEST_FIRST = 'ORDER BY started_at DESC, position DESC';

export function historyConditions(visibility: Visibility, filter: HistoryFilter & Destined): Conditions {
  const { phases, health, dryRun, actor, revision, project, cluster, resource, image } = filter;
  const where = new Conditions(visibility);
  // An operation knows its own cluster, which it keeps when the destination changes under it.
  where.narrow({ ...filter, toCluster: undefined }, (namespace) => `id IN (${operationsWritingInto(namespace)})`);
  where.when(health?.length ? health : undefined, (list) => `health = ANY(${list})`);
  where.when(dryRun, (is) => `dry_run = ${is}`);
  where.during('started_at', filter);
  where.when(phases?.length ? phases : undefined, (list) => `phase = ANY(${list})`);
  const terms = [
    actor && term('actor', actor),
    project && term('project', project),
    cluster && term('cluster', cluster),
    image && term('image', image),
    resource && resourceFilterTerm(resource),
    revision && revision.length >= REVISION_STEM && revisionTerm(revision),
  ].filter(Boolean);
  where.when(terms.length > 0 ? terms : undefined, (list) => `terms @> ${list}`);
  where.when(
    revision,
    (prefix) => `(starts_with(revisions[1], ${prefix}) OR (cardinality(revisions) > 1 AND ${prefix} = ANY(
      SELECT left(other, length(${prefix})) FROM unnest(revisions) AS other)))`,
  );
  return where;
}

export async function findHistory(
  db: Queryable,
  visibility: Visibility,
  filter: HistoryFilter & Destined,
  { limit, cursor }: Paging,
): Promise<Page<HistoryEntry>> {
  const where = historyConditions(visibility, filter);
  const [startedMs, position] = readCursor(cursor, 2);
  if (startedMs !== undefined) {
    const startedAt = where.value(checkedTime(new Date(startedMs).toISOString()));
    where.add(`(started_at, position) < (${startedAt}, ${where.value(position)})`);
  }
  const rows = await db.query<HistoryEntry & { position: number }>(
    `SELECT ${ENTRY}, first_changes AS changes, position FROM operations
     WHERE ${where.sql} ${NEWEST_FIRST} LIMIT ${where.value(limit + 1)}`,
    where.parameters,
  );
  const { items, next } = pageOf(rows, limit, (row) => [Date.parse(row.startedAt), row.position]);
  return { items: items.map(({ position, ...entry }) => entry), next };
}

export async function findRecent(
  db: Queryable,
  visibility: Visibility,
  applications: ApplicationId[],
  each: number,
): Promise<Record<string, RecentOperation[]>> {
  const where = new Conditions(visibility, `split_part(stream, '/', 2)`);
  const rows = await db.query<RecentOperation & { application: string }>(
    `SELECT ${APPLICATION} AS application, ${RECENT}
     FROM unnest(${where.value([...new Set(applications.map(applicationStream))])}::text[]) AS wanted(stream),
     LATERAL (
       SELECT id, revisions, phase, trigger, dry_run, selective, started_at, finished_at, position FROM operations
       WHERE operations.stream = wanted.stream ${NEWEST_FIRST} LIMIT ${where.value(each)}
     ) AS latest
     WHERE ${where.sql} ${NEWEST_FIRST}`,
    where.parameters,
  );
  const recent: Record<string, RecentOperation[]> = {};
  for (const { application, ...operation } of rows) (recent[application] ??= []).push(operation);
  return recent;
}

export async function findOperation(
  db: Queryable,
  visibility: Visibility,
  prefix: string,
): Promise<OperationDetail | null> {
  if (prefix === '') return null;
  const where = new Conditions(visibility);
  where.add(`id >= ${where.value(prefix)} AND id < ${where.value(`${prefix}\u{10FFFF}`)}`);
  const [first, second] = await db.query<OperationDetail>(
    `SELECT ${ENTRY}, ${selectFields(['changes', 'stream', 'firstVersion', 'sources', 'manifests'])},
       ${lastVersionOf('operations.id')} AS "lastVersion"
     FROM operations WHERE ${where.sql} ORDER BY id LIMIT 2`,
    where.parameters,
  );
  if (first && second && first.id !== prefix) {
    throw new QueryError(`More than one operation begins with "${prefix}", such as ${first.id} and ${second.id}.`);
  }
  return first ?? null;
}

export async function findVisible(db: Queryable, visibility: Visibility, ids: string[]): Promise<string[]> {
  const where = new Conditions(visibility);
  where.add(`id = ANY(${where.value(ids)})`);
  const rows = await db.query<{ id: string }>(`SELECT id FROM operations WHERE ${where.sql}`, where.parameters);
  return rows.map(({ id }) => id);
}

/** The last sync before this one that put all of its manifests in place. */
export async function findLastGood(
  db: Queryable,
  visibility: Visibility,
  { id }: OperationDetail,
): Promise<{ operation: RecentOperation; manifests: string | null } | null> {
  const where = new Conditions(visibility);
  const [lastGood] = await db.query<RecentOperation & Pick<OperationDetail, 'manifests'>>(
    `SELECT good.* FROM operations AS this, LATERAL (
       SELECT ${RECENT}, manifests FROM operations
       WHERE stream = this.stream AND (started_at, position) < (this.started_at, this.position)
         AND phase = 'Succeeded' AND NOT dry_run AND NOT selective AND trigger NOT IN ('deletion', 'self-heal') AND ${where.sql}
       ${NEWEST_FIRST} LIMIT 1
     ) AS good WHERE this.id = ${where.value(id)}`,
    where.parameters,
  );
  if (!lastGood) return null;
  const { manifests, ...operation } = lastGood;
  return { operation, manifests };
}
