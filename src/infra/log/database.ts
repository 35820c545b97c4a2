import pg from 'pg';
import { DataSource, MigrationExecutor, QueryFailedError, type QueryRunner } from 'typeorm';
import { migrations } from '../../../migrations/index.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import { type Backend, serverBackend } from './backend.js';
import { DatabaseNotWritableError, DatabaseUnavailableError } from './unavailable.js';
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
  /** Why a write would fail just now; null if it would not. Throws if there is no answer. */
  writeProblem(): Promise<string | null>;
  /** Resolves if the embedded database stops for good. */
  readonly crashed: Promise<Error> | undefined;
  close(): Promise<void>;
}

export type DatabaseLocation = { url: string } | { dataDir: string } | { inMemory: true };

/** A connection that stays silent this long is dropped: after a failover, its answer would never come. */
const QUERY_DEADLINE_MS = 60_000;
const CLOSE_DEADLINE_MS = 3000;
/** Frees the locks of a process that froze inside a transaction. */
const IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '20s'";
const MIGRATION_LOCK = "SELECT pg_advisory_xact_lock(hashtext('synclog migrations'))";

const READ_ONLY = 'it is read-only';
/** By SQLSTATE. */
const WRITE_PROBLEMS: Record<string, string> = { '25006': READ_ONLY, '53100': 'its disk is full' };
/** A small write may still fit on a disk that has just refused a large one. */
const WRITE_PROBLEM_LASTS_MS = 5_000;
/** Making a table takes a new page of the disk. It also leaves rows in the catalogue, so it is done seldom. */
const DISK_PROBE = { sql: 'CREATE TEMP TABLE disk_probe ON COMMIT DROP AS SELECT 1', everyMs: 30_000 };

/** Connects, and brings the schema up to date, or only as far as `wanted` goes. */
export async function openDatabase(location: DatabaseLocation, logger: Logger, wanted = migrations): Promise<Database> {
  const backend = await backendAt(location, logger);
  const db = new PooledDatabase(backend, logger, wanted);
  try {
    await db.open();
    return db;
  } catch (error) {
    await db.close();
    throw new Error(`Cannot open ${backend.description}: ${reasonOf(error)}`, { cause: error });
  }
}

async function backendAt(location: DatabaseLocation, logger: Logger): Promise<Backend> {
  if ('url' in location) return serverBackend(location.url, logger);
  if ('dataDir' in location) return (await import('./embedded/backend.js')).embeddedBackend(location.dataDir);
  return (await import('./embedded/memory-backend.js')).memoryBackend();
}

/** The server answered, and not that it is starting, stopping or full (SQLSTATE classes 08, 53 and 57P). */
function isAboutTheStatement(error: unknown): boolean {
  return !/^(08|53|57P|$)/.test(sqlStateOf(error));
}

function answerIn(error: unknown): pg.DatabaseError | undefined {
  const cause = error instanceof QueryFailedError ? (error.driverError as unknown) : error;
  return cause instanceof pg.DatabaseError ? cause : undefined;
}

/** Empty if the server did not answer. */
function sqlStateOf(error: unknown): string {
  return answerIn(error)?.code ?? '';
}

/** A refused connection to a name with several addresses has a code and no message. */
function reasonOf(error: unknown): string {
  return messageOf(error) || String((error as NodeJS.ErrnoException).code);
}

class PooledDatabase implements Database {
  private readonly source: DataSource;
  private readonly inFlight = new Set<Promise<unknown>>();
  private closed: Promise<void> | undefined;
  private readonly connectedAtMs = new WeakMap<pg.Client, number>();
  private readOnlyAtMs = -Infinity;
  private refusedWrite: { why: string; atMs: number } | undefined;
  private diskProbedAtMs = -Infinity;

  constructor(
    private readonly backend: Backend,
    private readonly logger: Logger,
    private readonly wanted: typeof migrations,
  ) {
    const types = new pg.TypeOverrides();
    types.setTypeParser(pg.types.builtins.INT8, Number);
    this.source = new DataSource({
      type: 'postgres',
      driver: pg,
      extra: { ...backend.pool, types },
      migrations: wanted,
      installExtensions: false,
      poolErrorHandler: (err: unknown) => logger.warn({ err }, 'Lost an idle database connection'),
    });
  }

  get embedded(): boolean {
    return this.backend.embedded;
  }

  get crashed(): Promise<Error> | undefined {
    return this.backend.crashed;
  }

  async writeProblem(): Promise<string | null> {
    const probesDisk =
      !this.embedded && (this.refusedWrite || performance.now() - this.diskProbedAtMs > DISK_PROBE.everyMs);
    try {
      await this.query('UPDATE leases SET term = term WHERE false');
      if (probesDisk) {
        this.diskProbedAtMs = performance.now();
        await this.query(DISK_PROBE.sql);
      }
    } catch (error) {
      if (error instanceof DatabaseNotWritableError) return error.why;
      // A role may lack the right to make temporary tables, and needs it for nothing else.
      if (sqlStateOf(error) !== '42501') throw error;
    }
    const { why, atMs = -Infinity } = this.refusedWrite ?? {};
    if (why && why !== READ_ONLY && performance.now() - atMs < WRITE_PROBLEM_LASTS_MS) return why;
    this.refusedWrite = undefined;
    return (await this.backend.diskProblem?.()) ?? null;
  }

  async open(): Promise<void> {
    await this.source.initialize();
    if (this.wanted.length === 0) return;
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
    const work = this.connect().then((runner) => use(runner).finally(() => runner.release()));
    this.inFlight.add(work);
    try {
      return await work;
    } finally {
      this.inFlight.delete(work);
    }
  }

  /** After a failover, connections to the old primary still answer reads. Once one has refused a write, all its elders are dropped. */
  private async connect(): Promise<QueryRunner> {
    for (;;) {
      const runner = this.source.createQueryRunner();
      const client = (await runner
        .connect()
        .catch((error: unknown) => Promise.reject(this.explained(error)))) as pg.Client;
      const connectedAtMs = this.connectedAtMs.get(client) ?? performance.now();
      this.connectedAtMs.set(client, connectedAtMs);
      if (this.embedded || connectedAtMs >= this.readOnlyAtMs) return runner;
      client.end().catch(() => undefined);
      await runner.release();
    }
  }

  private explained(error: unknown): Error {
    if (/^(FATAL|PANIC)$/.test(answerIn(error)?.severity ?? '')) this.backend.sessionEnded?.(error);
    const why = WRITE_PROBLEMS[sqlStateOf(error)];
    if (why) {
      this.refusedWrite = { why, atMs: performance.now() };
      if (why === READ_ONLY) this.readOnlyAtMs = performance.now();
      return new DatabaseNotWritableError(this.backend.description, why);
    }
    if (this.embedded || isAboutTheStatement(error)) return error as Error;
    return new DatabaseUnavailableError(`Cannot reach ${this.backend.description}: ${reasonOf(error)}`);
  }

  private async run<Row>(runner: QueryRunner, sql: string, parameters?: unknown[]): Promise<Row[]> {
    let deadline: NodeJS.Timeout | undefined;
    try {
      const client = (await runner.connect()) as pg.Client;
      if (!this.embedded) deadline = setTimeout(() => void client.end(), QUERY_DEADLINE_MS);
      return (await runner.query(sql, parameters, true)).records as Row[];
    } catch (error) {
      throw this.explained(error);
    } finally {
      clearTimeout(deadline);
    }
  }
}
