import pg from 'pg';
import type { Logger } from '../../../lib/logger.js';
import type { Queryable } from '../database.js';

const INTERVAL_MS = 30_000;
const MAX_WAL_BYTES = 16 * 1024 * 1024;

// Autovacuum's own rule, with a higher floor: a share of the table has died, or has changed since it was sampled.
const TABLES_IN_NEED = `
  SELECT relname AS name FROM pg_stat_user_tables
  WHERE n_dead_tup > 200 + n_live_tup / 5 OR n_mod_since_analyze > 1000 + n_live_tup / 2`;

const WAL_SINCE_CHECKPOINT = 'SELECT (pg_current_wal_lsn() - redo_lsn)::bigint AS bytes FROM pg_control_checkpoint()';

/**
 * PGlite has no background processes, so nothing else reclaims dead rows or the write-ahead log.
 * Returns the function that ends it.
 */
export function scheduleVacuum(db: Queryable, logger: Logger): () => void {
  const timer = setInterval(() => {
    vacuum(db).catch((err: unknown) => logger.warn({ err }, 'Could not vacuum the embedded database'));
  }, INTERVAL_MS).unref();
  return () => clearInterval(timer);
}

export async function vacuum(db: Queryable): Promise<void> {
  await db.query('SELECT pg_stat_force_next_flush()');
  for (const { name } of await db.query<{ name: string }>(TABLES_IN_NEED)) {
    await db.query(`VACUUM (ANALYZE) ${pg.escapeIdentifier(name)}`);
  }
  const [wal] = await db.query<{ bytes: number }>(WAL_SINCE_CHECKPOINT);
  if (wal && wal.bytes > MAX_WAL_BYTES) await db.query('CHECKPOINT');
}
