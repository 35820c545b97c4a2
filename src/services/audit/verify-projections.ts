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
import { Findings, type Problem } from './verdict.js';

type Columns = Record<string, unknown>;

/** For each expected row, the columns in which the stored one differs. Null if it is not there. */
const differencesIn = (table: string, key: string): string => `
  SELECT expected.${key}::text AS key, CASE WHEN stored.${key} IS NOT NULL THEN ARRAY(
    SELECT key FROM jsonb_each(to_jsonb(expected)) WHERE value IS DISTINCT FROM to_jsonb(stored) -> key ORDER BY key
  ) END AS columns
  FROM jsonb_populate_recordset(NULL::${table}, $1) AS expected LEFT JOIN ${table} AS stored USING (${key})
  WHERE to_jsonb(stored) IS DISTINCT FROM to_jsonb(expected)`;

const STRAY_ROWS = `
  SELECT position, 'operation ' || id AS subject FROM operations AS stored WHERE NOT EXISTS (
    SELECT FROM events WHERE position = stored.position AND operation = stored.id
      AND type IN ('SyncRequested', 'OperationStarted', 'SyncObserved'))
  UNION ALL
  SELECT position, 'drift' FROM drift AS stored
  WHERE NOT EXISTS (SELECT FROM events WHERE position = stored.position AND type = 'DriftDetected')
  LIMIT 100`;

const ADVICE = 'Run `synclog rebuild --full`.';

/** People read the history from tables that anyone with the database can edit. So they are made again, and compared. */
export async function verifyProjections({ db, blobs }: Store, findings: Findings): Promise<void> {
  const projected = async (): Promise<number> =>
    (await db.query<{ position: number }>('SELECT position FROM projection_progress'))[0]?.position ?? 0;
  const until = Math.min(await projected(), await readHead(db));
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

    for (const { id } of closed) states.delete(id);
    models = { operations: operations.filter(isOpen), trends };
  }
  for (const { position, subject } of await db.query<{ position: number; subject: string }>(STRAY_ROWS)) {
    problems.push({
      position,
      message: `The history has a row of ${subject}, and the log has no such event at position ${position}.`,
    });
  }

  // A rebuild that began meanwhile has emptied the tables, which is no edit.
  if ((await projected()) < until) return;
  for (const { position, message } of problems) findings.report(position, `${message} ${ADVICE}`);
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
