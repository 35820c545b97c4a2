import type { Event } from '../../domain/events/index.js';
import type { Queryable } from '../../infra/log/database.js';
import { readHead } from '../../infra/log/read-events.js';
import type { Store } from '../../infra/log/store.js';
import type { OperationRow } from '../../streams/projections/operation-row.js';
import { foldBatch, type Models } from '../../streams/projections/write/fold-batch.js';
import { driftColumns, operationColumns, withoutNul } from '../../streams/projections/write/models.js';
import { type OperationStates, plansOf } from '../../streams/projections/write/operation-states.js';
import { POSITIONS_PER_BATCH, readProjected } from '../../streams/projections/write/project-next.js';
import { DocumentCache } from '../../streams/store/documents.js';
import { Findings, MOST_PROBLEMS, type Problem } from './verdict.js';
import { archivedUntil } from '../../infra/log/archive/catalog.js';
import { queryLog } from '../../infra/log/archive/queries.js';

type Columns = Record<string, unknown>;

/** For each expected row, the columns in which the stored one differs. Null if it is not there. */
const differencesIn = (table: string, key: string): string => `
  SELECT expected.${key}::text AS key, CASE WHEN stored.${key} IS NOT NULL THEN ARRAY(
    SELECT key FROM jsonb_each(to_jsonb(expected)) WHERE value IS DISTINCT FROM to_jsonb(stored) -> key ORDER BY key
  ) END AS columns
  FROM jsonb_populate_recordset(NULL::${table}, $1) AS expected LEFT JOIN ${table} AS stored USING (${key})
  WHERE to_jsonb(stored) IS DISTINCT FROM to_jsonb(expected)`;

const opening = (position: string, id: string): string => `
  SELECT FROM events WHERE position = ${position} AND operation = ${id}
    AND type IN ('SyncRequested', 'OperationStarted', 'SyncObserved')`;

const STRAY_ROWS = `
  SELECT position, 'operation ' || id AS subject FROM operations AS stored
  WHERE position NOT BETWEEN 1 AND (SELECT coalesce(max(last_position), 0) FROM archive_segments)
    AND NOT EXISTS (${opening('stored.position', 'stored.id')})
  UNION ALL
  SELECT position, 'drift' FROM drift AS stored
  WHERE NOT EXISTS (SELECT FROM events WHERE position = stored.position AND type = 'DriftDetected')
  LIMIT 100`;

const ROWS_UNTIL = 'SELECT count(*) FROM operations WHERE position BETWEEN 1 AND $1';
const ROWS_AFTER = 'SELECT id, position FROM operations WHERE position > $1 AND position <= $2';
const OPENED = `
  SELECT id FROM unnest($1::text[], $2::bigint[]) AS given(id, place) WHERE EXISTS (${opening('place', 'id')})`;

interface Stray {
  position: number;
  subject: string;
}

const ADVICE = 'Run `synclog rebuild --full`.';

/** People read the history from tables that anyone with the database can edit. So they are made again, and compared. */
export async function verifyProjections({ db, blobs }: Store, findings: Findings): Promise<void> {
  const projected = async (): Promise<number> =>
    (await db.query<{ position: number }>('SELECT position FROM projection_progress'))[0]?.position ?? 0;
  const until = Math.min(await projected(), await readHead(db));
  const archived = await archivedUntil(db);
  let archivedRows = 0;
  const problems: Problem[] = [];
  const cache = new DocumentCache(blobs);
  const states: OperationStates = new Map();
  let models: Models = { operations: [], trends: new Map() };

  for (let after = 0; after < until; after += POSITIONS_PER_BATCH) {
    const reached = Math.min(after + POSITIONS_PER_BATCH, until);
    const events = await readProjected(db, after, reached);
    const documents = cache.open();
    await documents.load(plansOf(events));
    const { operations, trends } = foldBatch(models, states, events, documents);

    const awaited = new Set([...trends.values()].map(({ awaitingHealth }) => awaitingHealth));
    const isOpen = ({ id, finishedAt }: OperationRow): boolean =>
      finishedAt === null || (awaited.has(id) && reached < until);
    const closed = operations.filter((row) => !isOpen(row));
    const drift = events.filter((event) => event.type === 'DriftDetected');
    problems.push(...(await compareOperations(db, closed, states, awaited)), ...(await compareDrift(db, drift)));

    problems.splice(MOST_PROBLEMS);
    archivedRows += operations.filter(({ position }) => position > after && position <= archived).length;

    for (const { id } of closed) states.delete(id);
    models = { operations: operations.filter(isOpen), trends };
  }
  const [stored] = await db.query<{ count: number }>(ROWS_UNTIL, [archived]);
  const isExplained = stored?.count === archivedRows && problems.length === 0;
  const strays = [...(await db.query<Stray>(STRAY_ROWS)), ...(isExplained ? [] : await archivedStrays(db, archived))];
  for (const { position, subject } of strays) {
    problems.push({
      position,
      message: `The history has a row of ${subject}, and the log has no such event at position ${position}.`,
    });
  }

  // A rebuild that began meanwhile has emptied the tables, which is no edit.
  if ((await projected()) < until) return;
  for (const { position, message } of problems) findings.report(position, `${message} ${ADVICE}`);
}

/** It reads the archive once more, so it is asked only when the rows are not as many as they should be. */
async function archivedStrays(db: Queryable, archived: number): Promise<Stray[]> {
  const strays: Stray[] = [];
  for (let after = 0; after < archived && strays.length < MOST_PROBLEMS; after += POSITIONS_PER_BATCH) {
    const until = Math.min(after + POSITIONS_PER_BATCH, archived);
    const rows = await db.query<{ id: string; position: number }>(ROWS_AFTER, [after, until]);
    const columns = [rows.map(({ id }) => id), rows.map(({ position }) => position)];
    const opened = new Set((await queryLog<{ id: string }>(db, { after, until }, OPENED, columns)).map(({ id }) => id));
    for (const { id, position } of rows) if (!opened.has(id)) strays.push({ position, subject: `operation ${id}` });
  }
  return strays;
}

async function differences(
  db: Queryable,
  table: string,
  key: string,
  rows: Columns[],
): Promise<Map<string, string[] | null>> {
  if (rows.length === 0) return new Map();
  const found = await db.query<{ key: string; columns: string[] | null }>(differencesIn(table, key), [
    JSON.stringify(rows, withoutNul),
  ]);
  return new Map(found.map((row) => [row.key, row.columns]));
}

function sentence(subject: string, position: number, columns: string[] | null): Problem {
  const fault = columns ? `differs from the log in ${columns.join(', ')}` : 'is missing';
  return { position, message: `The history's row of ${subject}, at position ${position}, ${fault}.` };
}

async function compareOperations(
  db: Queryable,
  rows: OperationRow[],
  states: OperationStates,
  awaited: Set<string | undefined>,
): Promise<Problem[]> {
  const first = await differences(db, 'operations', 'id', rows.map(operationColumns));
  const suspects = rows.filter(({ id }) => first.has(id));
  // The first release counted hooks as changes, and its rows are no forgery.
  const withHooks = suspects.map((row) => {
    const changes = [...(states.get(row.id)?.history.changes.values() ?? [])].map(({ hook, ...change }) => change);
    return operationColumns({ ...row, changes });
  });
  const second = await differences(db, 'operations', 'id', withHooks);

  return suspects.flatMap(({ id, position }) => {
    // Health that has not settled may have moved on since the position that was read.
    const [now, before] = [first, second].map((found) =>
      found.get(id) === null ? null : (found.get(id) ?? []).filter((column) => column !== 'health' || !awaited.has(id)),
    );
    return now?.length === 0 || before?.length === 0 ? [] : sentence(`operation ${id}`, position, now ?? null);
  });
}

async function compareDrift(db: Queryable, events: Event<'DriftDetected'>[]): Promise<Problem[]> {
  const found = await differences(db, 'drift', 'position', events.map(driftColumns));
  return [...found].map(([position, columns]) => sentence('drift', Number(position), columns));
}
