import pg from 'pg';
import { type Logger, messageOf } from '../../../lib/logger.js';
import { serverBackend } from '../backend.js';
import type { Database } from '../database.js';

/** The one role that the database lets delete events. */
export const ARCHIVER_ROLE = 'synclog_archiver';

const WHERE_AM_I = `
  SELECT session_user AS role, current_schema() AS schema,
         current_database() || ' ' || extract(epoch FROM pg_postmaster_start_time()) AS place`;

interface Session {
  role: string;
  schema: string;
  place: string;
}

/** Calls one of the database's functions that free it, and gives the number of rows that went. */
export type Free = (name: 'free_events' | 'free_blobs', segment: number, ...values: unknown[]) => Promise<number>;

/** `url` has the archiver's credentials. The embedded database needs none: whoever can open it has its files. */
export async function openFreeing(db: Database, url: string | undefined, logger: Logger): Promise<Free> {
  const [own] = await db.query<Session>(WHERE_AM_I);
  const call = db.embedded ? await asEmbeddedArchiver(db) : await asArchiver(url ?? '', own?.place, logger);
  return async (name, segment, ...values) => {
    const places = [segment, ...values].map((_, index) => `$${index + 1}`).join(', ');
    const sql = `SELECT ${pg.escapeIdentifier(own?.schema ?? 'public')}.${name}(${places}) AS freed`;
    const [row] = await call<{ freed: number | string }>(sql, [segment, ...values.map((one) => JSON.stringify(one))]);
    return Number(row?.freed);
  };
}

async function asEmbeddedArchiver(db: Database): Promise<Database['query']> {
  const known = await db.query('SELECT FROM pg_roles WHERE rolname = $1', [ARCHIVER_ROLE]);
  if (known.length === 0) await db.query(`CREATE ROLE ${ARCHIVER_ROLE}`);
  const [{ role } = { role: '' }] = await db.query<Session>(WHERE_AM_I);
  return (sql, parameters) =>
    db.transaction(async (tx) => {
      await tx.query(`SET SESSION AUTHORIZATION ${ARCHIVER_ROLE}`);
      const rows = await tx.query<never>(sql, parameters);
      await tx.query(`SET SESSION AUTHORIZATION ${pg.escapeIdentifier(role)}`);
      return rows;
    });
}

/** Each call has a connection of its own, so that none with this right stays open. */
async function asArchiver(url: string, place: string | undefined, logger: Logger): Promise<Database['query']> {
  const { pool, description } = serverBackend(url, logger);
  const query = async <Row>(sql: string, parameters?: unknown[]): Promise<Row[]> => {
    const client = new pg.Client({ ...pool, query_timeout: 60_000 }).on('error', () => undefined);
    try {
      await client.connect();
      return (await client.query(sql, parameters)).rows as Row[];
    } catch (cause) {
      throw new Error(`Cannot free ${description} as ${ARCHIVER_ROLE}: ${messageOf(cause)}`, { cause });
    } finally {
      await client.end();
    }
  };
  const [session] = await query<Session>(WHERE_AM_I);
  if (session?.role !== ARCHIVER_ROLE) throw new Error(`--archive-database-url must sign in as ${ARCHIVER_ROLE}.`);
  if (session.place !== place) throw new Error('--archive-database-url must name the database of --database-url.');
  return query;
}
