import pg from 'pg';
import { DataSource, MigrationExecutor } from 'typeorm';
import type { migrations } from '../../../migrations/index.js';
import { messageOf } from '../../lib/logger.js';
import { IDLE_LIMIT } from './database.js';

const INSUFFICIENT_PRIVILEGE = '42501';
const MIGRATION_LOCK = "SELECT pg_advisory_xact_lock(hashtext('synclog migrations'))";

/** Runs those that are pending, in one transaction. Only this needs TypeORM, so most starts never load it. */
export async function migrate(pool: pg.Pool, wanted: typeof migrations): Promise<void> {
  // The embedded database has room for one connection, so TypeORM borrows our pool, and is never told to end it.
  function Pool(): pg.Pool {
    return pool;
  }
  const source = new DataSource({
    type: 'postgres',
    driver: { ...pg, Pool },
    migrations: wanted,
    installExtensions: false,
    poolErrorHandler: () => undefined,
  });
  const runner = (await source.initialize()).createQueryRunner();
  try {
    await runner.startTransaction();
    await runner.query(`${IDLE_LIMIT}; ${MIGRATION_LOCK}`);
    await new MigrationExecutor(source, runner).executePendingMigrations();
    await runner.commitTransaction();
  } catch (cause) {
    if ((cause as pg.DatabaseError).code !== INSUFFICIENT_PRIVILEGE) throw cause;
    const advice = 'Run `synclog migrate` as the owner of the tables.';
    throw new Error(`its schema is behind, and this role may not change it: ${messageOf(cause)}. ${advice}`, { cause });
  } finally {
    await runner.release();
  }
}
