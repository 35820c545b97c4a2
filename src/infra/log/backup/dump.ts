import { randomBytes } from 'node:crypto';
import type { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import type { Database, Queryable } from '../database.js';
import { FORMAT, type Header, line, sealed, type Table } from './format.js';
import { appliedMigrations, headOf, type StoredTable, storedTables } from './tables.js';

/** A cursor has an empty row for each such part of a long one, so that a page has a limit in bytes as well. */
const PART_BYTES = 4096;
const PAGE_ROWS = 512;

// Values are copied as text, which must not depend on the server's settings. The reader sets the pace.
const SETTINGS = `
  SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
  SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL bytea_output = hex;
  SET LOCAL extra_float_digits = 3; SET LOCAL idle_in_transaction_session_timeout = 0`;

interface Snapshot {
  header: Header;
  cursors: (Table & { cursor: string })[];
}

/**
 * Writes every table as it was at one moment, and leaves `out` open. The embedded database has a single session, which
 * a server cannot spare for long. With `isShared`, PostgreSQL therefore copies the rows to temporary files in one go,
 * and they are read from there between the server's own queries.
 */
export async function dump(db: Database, out: Writable, { isShared }: { isShared: boolean }): Promise<void> {
  const write = (from: Queryable, snapshot: Snapshot): Promise<void> =>
    pipeline(sealed(contentOf(from, snapshot)), out, { end: false });
  if (!isShared) return db.transaction(async (tx) => write(tx, await takeSnapshot(tx, 'WITHOUT HOLD')));

  const snapshot = await db.transaction((tx) => takeSnapshot(tx, 'WITH HOLD'));
  try {
    await write(db, snapshot);
  } finally {
    await db.query(snapshot.cursors.map(({ cursor }) => `CLOSE ${cursor}`).join(';'));
  }
}

async function takeSnapshot(tx: Queryable, hold: 'WITH HOLD' | 'WITHOUT HOLD'): Promise<Snapshot> {
  await tx.query(SETTINGS);
  const head = await headOf(tx);
  if (head === 0) throw new Error('The database holds no log.');
  const header = {
    synclogBackup: FORMAT,
    time: new Date().toISOString(),
    head,
    migrations: await appliedMigrations(tx),
  };
  const cursors: Snapshot['cursors'] = [];
  for (const table of await storedTables(tx)) {
    const cursor = `backup_${randomBytes(8).toString('hex')}`;
    await tx.query(`DECLARE ${cursor} NO SCROLL CURSOR ${hold} FOR ${linesOf(table)}`);
    cursors.push({ cursor, table: table.name, columns: table.columns.map(({ name }) => name) });
  }
  return { header, cursors };
}

function linesOf({ name, columns }: StoredTable): string {
  const values = columns.map((column) => `${pg.escapeIdentifier(column.name)}::text COLLATE "C"`).join();
  return `
    SELECT CASE WHEN generate_series = 0 THEN line END AS line FROM (
      SELECT line, generate_series(0, octet_length(line) / ${PART_BYTES})
      FROM (SELECT to_json(ARRAY[${values}])::text AS line FROM ONLY ${pg.escapeIdentifier(name)} OFFSET 0) AS lines
    ) AS parts`;
}

async function* contentOf(db: Queryable, { header, cursors }: Snapshot): AsyncGenerator<string> {
  yield line(header);
  for (const { cursor, ...table } of cursors) {
    yield line(table);
    for (let count = PAGE_ROWS; count === PAGE_ROWS;) {
      const page = await db.query<{ line: string | null }>(`FETCH ${PAGE_ROWS} FROM ${cursor}`);
      count = page.length;
      yield page.map((row) => (row.line === null ? '' : `${row.line}\n`)).join('');
    }
  }
}
