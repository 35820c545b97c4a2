import pg from 'pg';
import { DataSource, MigrationExecutor, QueryFailedError, type QueryRunner } from 'typeorm';
import { migrations } from '../../../migrations/index.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import { type Backend, serverBackend } from './backend.js';
import { DatabaseUnavailableError } from './unavailable.js';
import { waitAtMost } from '../../lib/pause.js';

export interface Queryable {
  /** A `bigint` column comes back as a number. */
  query<Row>(sql: string, parameters?: unknown[]): Promise<Row[]>;
}

export interface Database extends Queryable {
  readonly embedded: boolean;
  /** `work` must use only `tx`: the embedded store has one connection, and the transaction holds it. */
  transaction<T>(work: (tx: Queryable) => Promise<T>): Promise<T>;
  /** Hears other processes' notifications, some of which may be lost. Returns the function that ends it. */
  listen(channel: string, hear: (payload: string) => void): () => void;
  close(): Promise<void>;
}

export type DatabaseLocation = { url: string } | { dataDir: string };

/** A connection that stays silent this long is dropped: after a failover, its answer would never come. */
const QUERY_DEADLINE_MS = 60_000;
const CLOSE_DEADLINE_MS = 3000;
/** Frees the locks of a process that froze inside a transaction. */
const IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '20s'";
const MIGRATION_LOCK = "SELECT pg_advisory_xact_lock(hashtext('synclog migrations'))";

/** Connects, and brings the schema up to date. */
export async function openDatabase(location: DatabaseLocation, logger: Logger): Promise<Database> {
  const backend =
    'url' in location
      ? serverBackend(location.url, logger)
      : await (await import('./embedded/backend.js')).embeddedBackend(location.dataDir);
  const db = new PooledDatabase(backend, logger);
  try {
    await db.open();
    return db;
  } catch (error) {
    await db.close();
    throw new Error(`Cannot open ${backend.description}: ${reasonOf(error)}`, { cause: error });
  }
}

/** The server answered, and not that it is starting, stopping or full (SQLSTATE classes 08, 53 and 57P). */
function isAboutTheStatement(error: unknown): boolean {
  const cause = error instanceof QueryFailedError ? (error.driverError as unknown) : error;
  return cause instanceof pg.DatabaseError && !/^(08|53|57P)/.test(cause.code ?? '');
}

/** A refused connection to a name with several addresses has a code and no message. */
function reasonOf(error: unknown): string {
  return messageOf(error) || String((error as NodeJS.ErrnoException).code);
}

class PooledDatabase implements Database {
  private readonly source: DataSource;
  private readonly inFlight = new Set<Promise<unknown>>();
  private closed: Promise<void> | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly logger: Logger,
  ) {
    const types = new pg.TypeOverrides();
    types.setTypeParser(pg.types.builtins.INT8, Number);
    this.source = new DataSource({
      type: 'postgres',
      driver: pg,
      extra: { ...backend.pool, types },
      migrations,
      installExtensions: false,
      poolErrorHandler: (err: unknown) => logger.warn({ err }, 'Lost an idle database connection'),
    });
  }

  get embedded(): boolean {
    return this.backend.embedded;
  }

  async open(): Promise<void> {
    await this.source.initialize();
    await this.withRunner(async (runner) => {
      await runner.startTransaction();
      await runner.query(`${IDLE_LIMIT}; ${MIGRATION_LOCK}`);
      await new MigrationExecutor(this.source, runner).executePendingMigrations();
      await runner.commitTransaction();
    });
    await this.backend.maintain?.(this, this.logger);
  }

  query<Row>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return this.withRunner((runner) => this.run<Row>(runner, sql, parameters));
  }

  transaction<T>(work: (tx: Queryable) => Promise<T>): Promise<T> {
    return this.withRunner(async (runner) => {
      try {
        await this.run(runner, this.embedded ? 'BEGIN' : `BEGIN; ${IDLE_LIMIT}`);
        const result = await work({ query: (sql, parameters) => this.run(runner, sql, parameters) });
        await this.run(runner, 'COMMIT');
        return result;
      } catch (error) {
        // If this fails too, the connection is gone, and the transaction with it.
        await this.run(runner, 'ROLLBACK').catch(() => undefined);
        throw error;
      }
    });
  }

  listen(channel: string, hear: (payload: string) => void): () => void {
    return this.backend.listen(channel, hear);
  }

  close(): Promise<void> {
    this.closed ??= (async () => {
      // A pool that is ending would leave those who wait for a connection without an answer.
      await waitAtMost(CLOSE_DEADLINE_MS, Promise.allSettled(this.inFlight));
      if (this.source.isInitialized) await this.source.destroy();
      await this.backend.close();
    })();
    return this.closed;
  }

  private async withRunner<T>(use: (runner: QueryRunner) => Promise<T>): Promise<T> {
    if (this.closed) throw new Error('The database is closed.');
    const runner = this.source.createQueryRunner();
    const work = use(runner);
    this.inFlight.add(work);
    try {
      return await work;
    } finally {
      this.inFlight.delete(work);
      await runner.release();
    }
  }

  private async run<Row>(runner: QueryRunner, sql: string, parameters?: unknown[]): Promise<Row[]> {
    let deadline: NodeJS.Timeout | undefined;
    try {
      const client = (await runner.connect()) as pg.Client;
      if (!this.embedded) deadline = setTimeout(() => void client.end(), QUERY_DEADLINE_MS);
      return (await runner.query(sql, parameters, true)).records as Row[];
    } catch (error) {
      if (this.embedded || isAboutTheStatement(error)) throw error;
      throw new DatabaseUnavailableError(`Cannot reach ${this.backend.description}: ${reasonOf(error)}`);
    } finally {
      clearTimeout(deadline);
    }
  }
}
