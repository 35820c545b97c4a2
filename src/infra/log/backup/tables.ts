import type { Queryable } from '../database.js';

export interface StoredTable {
  name: string;
  columns: { name: string; type: string; sequence: string | null }[];
}

// Unlogged tables hold work in progress. `migrations` is TypeORM's, and is filled by running them.
const TABLES = `
  SELECT relname::text AS name,
         json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod),
                                    'sequence', pg_get_serial_sequence(c.oid::regclass::text, attname)) ORDER BY attnum) AS columns
  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
  WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
    AND relkind = 'r' AND relpersistence = 'p' AND relname <> 'migrations'
  GROUP BY c.oid, relname ORDER BY c.oid`;

/** Asks the catalogue, so that a new table is in every backup without being listed. In the order of their making. */
export function storedTables(db: Queryable): Promise<StoredTable[]> {
  return db.query(TABLES);
}

export async function appliedMigrations(db: Queryable): Promise<string[]> {
  if (!(await exists(db, 'migrations'))) return [];
  return (await db.query<{ name: string }>('SELECT name FROM migrations ORDER BY id')).map(({ name }) => name);
}

/** 0 for a database that has no log, or not even its tables. */
export async function headOf(db: Queryable): Promise<number> {
  if (!(await exists(db, 'log_head'))) return 0;
  return (await db.query<{ position: number }>('SELECT position FROM log_head'))[0]?.position ?? 0;
}

async function exists(db: Queryable, table: string): Promise<boolean> {
  return (await db.query('SELECT 1 WHERE to_regclass($1) IS NOT NULL', [table])).length > 0;
}
