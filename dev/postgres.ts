import { randomBytes } from 'node:crypto';
import { chownSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { toolsDir } from './paths.js';
import { Daemon, freePort, runOrThrow, temporaryFolder } from './processes.js';
import { installInto, toolPath } from './tools.js';

export interface Postgres {
  /** The superuser's URL, for the `postgres` database. */
  url: string;
  /** Makes an empty database, and gives its URL. */
  createDatabase(): Promise<string>;
  /** Ends every server process without a checkpoint, so that the next start must recover. */
  crash(): Promise<void>;
  /** Starts it again, on the same port with the same data. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

export async function query(url: string, sql: string): Promise<void> {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  await client.query(sql).finally(() => client.end());
}

export async function createDatabase(serverUrl: string): Promise<string> {
  const name = `test_${randomBytes(6).toString('hex')}`;
  await query(serverUrl, `CREATE DATABASE ${name}`);
  return new URL(name, serverUrl).href;
}

/** PostgreSQL refuses to run as root. */
const account = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

function everyoneCanEnter(folder: string): boolean {
  return (statSync(folder).mode & 0o001) !== 0 && (folder === dirname(folder) || everyoneCanEnter(dirname(folder)));
}

/** The other account cannot run programs from a checkout in root's home, and they cannot be moved once installed. */
function programFolder(scratch: string): string {
  const programs = dirname(realpathSync(toolPath('postgres')));
  if (!account || !programs.startsWith(toolsDir) || everyoneCanEnter(programs)) return programs;
  installInto(join(scratch, 'installation'), 'postgres');
  return join(scratch, 'installation/bin');
}

export async function startPostgres(): Promise<Postgres> {
  const folder = temporaryFolder('postgres');
  if (account) chownSync(folder, account.uid, account.gid);
  const programs = programFolder(folder);
  const [port, password] = [await freePort(), randomBytes(12).toString('hex')];
  const url = `postgres://postgres:${password}@127.0.0.1:${port}/postgres`;
  const where = { cwd: folder, ...account };

  writeFileSync(join(folder, 'password'), password);
  const login = ['--username=postgres', '--pwfile=password', '--auth=scram-sha-256'];
  await runOrThrow(join(programs, 'initdb'), ['-D', 'data', '-E', 'UTF8', '--locale=C', '--no-sync', ...login], where);

  const settings = [`port=${port}`, 'listen_addresses=127.0.0.1', 'unix_socket_directories=', 'max_connections=400'];
  const server = new Daemon({
    ...where,
    command: join(programs, 'postgres'),
    args: ['-D', 'data', ...settings.flatMap((setting) => ['-c', setting])],
    logFile: join(folder, 'postgres.log'),
    isReady: () => query(url, 'SELECT 1'),
    // Its immediate shutdown. SIGKILL would leave backends and shared memory behind.
    killSignal: 'SIGQUIT',
  });
  await server.start();
  return {
    url,
    createDatabase: () => createDatabase(url),
    crash: () => server.kill(),
    start: () => server.start(),
    stop: () => server.kill(),
  };
}

/** The same database, as the role that may free it. That role is the server's, and is made if it is not there. */
export async function archiverUrl(superuserUrl: string): Promise<string> {
  const url = new URL(superuserUrl);
  url.username = 'synclog_archiver';
  await query(superuserUrl, `CREATE ROLE ${url.username} LOGIN PASSWORD ${pg.escapeLiteral(url.password)}`).catch(
    (error: pg.DatabaseError) => {
      // It exists, or another test is making it just now.
      if (error.code !== '42710' && error.code !== '23505') throw error;
    },
  );
  return url.href;
}
