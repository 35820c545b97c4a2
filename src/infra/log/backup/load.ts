import pg from 'pg';
import { migrations } from '../../../../migrations/index.js';
import { type Logger, messageOf } from '../../../lib/logger.js';
import { type DatabaseLocation, openDatabase, type Queryable } from '../database.js';
import { BadBackupError, type Entry, type Header, type Row, type Table } from './format.js';
import { appliedMigrations, headOf, type StoredTable, storedTables } from './tables.js';

const BATCH = { rows: 2_000, bytes: 2 * 1024 * 1024 };
/** The embedded database frees its write-ahead log only when it is told to. */
const BYTES_PER_CHECKPOINT = 64 * 1024 * 1024;

export interface Loaded {
  header: Header;
  /** Tables that shared the schema of the database that was backed up, and are not synclog's. */
  leftOut: string[];
}

/**
 * Fills a database that has no log, in one transaction, which commits only once the last entry has been read. It gets
 * the schema that the backup had, and the next start migrates it.
 */
export async function load(
  entries: AsyncGenerator<Entry>,
  location: DatabaseLocation,
  logger: Logger,
): Promise<Loaded> {
  const first = await entries.next();
  if (first.done || !('header' in first.value)) throw new BadBackupError('is not a backup that synclog made');
  const { header } = first.value;
  const wanted = migrations.filter(({ name }) => header.migrations.includes(name));
  if (wanted.length < header.migrations.length) throw new BadBackupError('was made by a newer synclog');

  // Not even a migration may touch a database that is then refused.
  if ('url' in location) {
    const untouched = await openDatabase(location, logger, []);
    await refuseUnlessEmpty(untouched, header).finally(() => untouched.close());
  }
  const db = await openDatabase(location, logger, wanted);
  try {
    const leftOut = await db.transaction(async (tx) => {
      await tx.query('SET LOCAL idle_in_transaction_session_timeout = 0; LOCK log_head');
      await refuseUnlessEmpty(tx, header);
      const unknown = await fill(tx, entries, db.embedded);
      // Their holders are gone, and those of an embedded database would never expire.
      await tx.query("UPDATE leases SET expires_at = '-infinity', term = term + 1");
      return unknown;
    });
    for (const { name } of await storedTables(db)) await db.query(`ANALYZE ${pg.escapeIdentifier(name)}`);
    return { header, leftOut };
  } finally {
    await db.close();
  }
}

async function refuseUnlessEmpty(db: Queryable, header: Header): Promise<void> {
  const head = await headOf(db);
  const advice = 'A PostgreSQL database is never overwritten: make an empty one.';
  if (head > 0) throw new Error(`The database already holds a log, up to position ${head}. ${advice}`);
  if ((await appliedMigrations(db)).some((name) => !header.migrations.includes(name)))
    throw new Error(`The database already has the tables of a later version than the backup's. ${advice}`);
}

/** Gives the names of the tables that it left out. */
async function fill(tx: Queryable, entries: AsyncGenerator<Entry>, checkpoints: boolean): Promise<string[]> {
  const tables = new Map((await storedTables(tx)).map((table) => [table.name, table]));
  const leftOut: string[] = [];
  let writer: TableWriter | undefined;
  let unflushedBytes = 0;
  for await (const entry of entries) {
    if ('row' in entry) {
      await writer?.add(entry.row, entry.bytes);
      unflushedBytes += entry.bytes;
      if (!checkpoints || unflushedBytes < BYTES_PER_CHECKPOINT) continue;
      await tx.query('CHECKPOINT');
      unflushedBytes = 0;
    } else if ('table' in entry) {
      await writer?.finish();
      const stored = tables.get(entry.table.table);
      if (!stored) leftOut.push(entry.table.table);
      writer = stored && new TableWriter(tx, stored, entry.table);
      await writer?.begin();
    }
  }
  await writer?.finish();
  return leftOut;
}

class TableWriter {
  private readonly name: string;
  private readonly insert: string;
  private rows: Row[] = [];
  private bytes = 0;

  constructor(
    private readonly tx: Queryable,
    private readonly stored: StoredTable,
    private readonly table: Table,
  ) {
    this.name = pg.escapeIdentifier(stored.name);
    const values = table.columns.map((name, index) => {
      const column = stored.columns.find((one) => one.name === name);
      if (!column) throw new BadBackupError(`does not fit this version: table ${stored.name} has no column ${name}`);
      return `(fields->>${index})::${column.type}`;
    });
    this.insert = `
      INSERT INTO ${this.name} (${table.columns.map(pg.escapeIdentifier).join()}) OVERRIDING SYSTEM VALUE
      SELECT ${values.join()} FROM jsonb_array_elements($1::jsonb) AS fields`;
  }

  /** A migration may have put first rows in. An append-only table refuses a DELETE even while it is empty. */
  async begin(): Promise<void> {
    const rows = await this.tx.query(`SELECT 1 FROM ONLY ${this.name} LIMIT 1`);
    if (rows.length > 0) await this.tx.query(`DELETE FROM ONLY ${this.name}`);
  }

  async add(row: Row, bytes: number): Promise<void> {
    this.rows.push(row);
    this.bytes += bytes;
    if (this.rows.length >= BATCH.rows || this.bytes >= BATCH.bytes) await this.flush();
  }

  async finish(): Promise<void> {
    await this.flush();
    for (const { name, sequence } of this.stored.columns) {
      if (sequence)
        await this.tx.query(`SELECT setval($1, max(${pg.escapeIdentifier(name)})) FROM ${this.name}`, [sequence]);
    }
  }

  private async flush(): Promise<void> {
    if (this.rows.length === 0) return;
    const batch = JSON.stringify(this.rows);
    [this.rows, this.bytes] = [[], 0];
    await this.tx.query(this.insert, [batch]).catch((error: unknown) => {
      // SQLSTATE classes 22 and 23 are about the data. Damage shows here before the checksum is reached.
      if (!/^2[23]/.test((error as { code?: string }).code ?? '')) throw error;
      throw new BadBackupError(`is damaged: table ${this.table.table} refuses a row (${messageOf(error)})`);
    });
  }
}
