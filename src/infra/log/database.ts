import pg from 'pg';
import { migrations } from '../../../migrations/index.js';
import { type Logger, messageOf } from '../../lib/logger.js';
import { type Backend, serverBackend } from './backend.js';
import { appliedMigrations } from './backup/tables.js';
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
export const IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '20s'";

const READ_ONLY = 'it is read-only';
/** By SQLSTATE. */
const WRITE_PROBLEMS: Record<string, string> = { '25006': READ_ONLY, '53100': 'its disk is full' };
/** A small write may still fit on a disk that has just refused a large one. */
const WRITE_PROBLEM_LASTS_MS = 5_000;
/** Making a table takes a new page of the disk. It also leaves rows in the catalogue, so it is done seldom. */
const DISK_PROBE = { sql: 'CREATE TEMP TABLE disk_probe ON COMMIT DROP AS SELECT 1', everyMs: 30_000 };

/** Connects, and brings the schema up to date, or only as far as `wanted` goes. */
export async function openDatabase(location: DatabaseLocation, logger: Logger, wanted = migrations): Promise<Database> {
  const backend = await backendAt(location, logger, wanted);
  const db = new PooledDatabase(backend, logger, wanted);
  try {
    await db.open();
    return db;
  } catch (error) {
    await db.close();
    throw new Error(`Cannot open ${backend.description}: ${reasonOf(error)}`, { cause: error });
  }
}

async function backendAt(location: DatabaseLocation, logger: Logger, wanted: typeof migrations): Promise<Backend> {
  const names = wanted.map(({ name }) => name);
  if ('url' in location) return serverBackend(location.url, logger);
  if ('dataDir' in location) return (await import('./embedded/backend.js')).embeddedBackend(location.dataDir, names);
  return (await import('./embedded/memory-backend.js')).memoryBackend();
}

/** The server answered, and not that it is starting, stopping or full (SQLSTATE classes 08, 53 and 57P). */
function isAboutTheStatement(error: unknown): boolean {
  return !/^(08|53|57P|$)/.test(sqlStateOf(error));
}

function answerIn(error: unknown): pg.DatabaseError | undefined {
  return error instanceof pg.DatabaseError ? error : undefined;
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
  private readonly pool: pg.Pool;
  private readonly inFlight = new Set<Promise<unknown>>();
  private closed: Promise<void> | undefined;
  private readonly connectedAtMs = new WeakMap<pg.PoolClient, number>();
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
    this.pool = new pg.Pool({ ...backend.pool, types });
    this.pool.on('error', (err) => logger.warn({ err }, 'Lost an idle database connection'));
    // A connection that is lost while in use also fails its query, and that is where it is reported.
    this.pool.on('connect', (client) => client.on('error', () => undefined));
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
    const applied = await appliedMigrations(this);
    if (this.wanted.length === 0) return;
    if (this.wanted.some(({ name }) => !applied.includes(name)))
      await (await import('./migrate.js')).migrate(this.pool, this.wanted);
    await this.backend.maintain?.(this, this.logger);
  }

  query<Row>(sql: string, parameters?: unknown[]): Promise<Row[]> {
    return this.withClient((client) => this.run<Row>(client, sql, parameters));
  }

  transaction<T>(work: (tx: Queryable) => Promise<T>): Promise<T> {
    return this.withClient(async (client) => {
      try {
        await this.run(client, this.embedded ? 'BEGIN' : `BEGIN; ${IDLE_LIMIT}`);
        const result = await work({ query: (sql, parameters) => this.run(client, sql, parameters) });
        await this.run(client, 'COMMIT');
        return result;
      } catch (error) {
        // If this fails too, the connection is gone, and the transaction with it.
        await this.run(client, 'ROLLBACK').catch(() => undefined);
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
      await waitAtMost(CLOSE_DEADLINE_MS, this.pool.end());
      await this.backend.close();
    })();
    return this.closed;
  }

  private async withClient<T>(use: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    if (this.closed) throw new Error('The database is closed.');
    const work = this.connect().then((client) => use(client).finally(() => client.release()));
    this.inFlight.add(work);
    try {
      return await work;
    } finally {
      this.inFlight.delete(work);
    }
  }

  /** After a failover, connections to the old primary still answer reads. Once one has refused a write, all its elders are dropped. */
  private async connect(): Promise<pg.PoolClient> {
    for (;;) {
      const client = await this.pool.connect().catch((error: unknown) => Promise.reject(this.explained(error)));
      const connectedAtMs = this.connectedAtMs.get(client) ?? performance.now();
      this.connectedAtMs.set(client, connectedAtMs);
      if (this.embedded || connectedAtMs >= this.readOnlyAtMs) return client;
      client.release(true);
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

  private async run<Row>(client: pg.PoolClient, sql: string, parameters?: unknown[]): Promise<Row[]> {
    const deadline = this.embedded ? undefined : setTimeout(() => void client.end(), QUERY_DEADLINE_MS);
    try {
      // Several statements give a list of results, which has no rows of its own.
      return ((await client.query(sql, parameters)).rows ?? []) as Row[];
    } catch (error) {
      throw this.explained(error);
    } finally {
      clearTimeout(deadline);
    }
  }
}
