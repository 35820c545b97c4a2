// Only one process can open the embedded database, so a running server hands out backups itself. It does so on a socket
// in the data directory, which gives a backup to nobody who could not read the database's files anyway.
import { once } from 'node:events';
import { chmod, mkdir, rm } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { join, resolve } from 'node:path';
import { type Logger, messageOf } from '../../../lib/logger.js';
import type { Database } from '../database.js';
import { withShortPath } from '../embedded/folder-lock.js';
import { dump } from './dump.js';
import { line } from './format.js';

const FOLDER = 'backup';
const SOCKET = 'socket';
/** A reader that has stopped must not keep the copy on the disk for ever. */
const IDLE_LIMIT_MS = 600_000;

/** Call it with the data directory locked. Gives the function that ends it. */
export async function serveBackups(db: Database, dataDir: string, logger: Logger): Promise<() => void> {
  const folder = resolve(dataDir, FOLDER);
  await mkdir(folder, { recursive: true });
  await chmod(folder, 0o700);
  await rm(join(folder, SOCKET), { force: true });

  let reader: Socket | undefined;
  const server = createServer((socket) => {
    socket.on('error', () => undefined).setTimeout(IDLE_LIMIT_MS, () => socket.destroy());
    if (reader) return void socket.end(line({ error: 'another backup is being made' }));
    reader = socket;
    void dump(db, socket, { isShared: true })
      .then(
        () => logger.info('Handed out a backup'),
        (err: unknown) => {
          logger.warn({ err }, 'A backup broke off');
          socket.write(line({ error: messageOf(err) }));
        },
      )
      .finally(() => {
        reader = undefined;
        socket.end();
      });
  }).unref();
  await withShortPath(
    resolve(dataDir),
    async (path) => void (await once(server.listen(join(path, FOLDER, SOCKET)), 'listening')),
  );
  return () => {
    server.close();
    reader?.destroy();
  };
}

/** Null if no server is running on that directory. */
export async function backupFromServer(dataDir: string): Promise<Socket | null> {
  let socket: Socket | null = null;
  try {
    await withShortPath(resolve(dataDir), async (path) => {
      socket = connect(join(path, FOLDER, SOCKET));
      await once(socket, 'connect');
    });
    return socket;
  } catch (error) {
    if (/^(ENOENT|ECONNREFUSED)$/.test((error as NodeJS.ErrnoException).code ?? '')) return null;
    throw new Error(`Cannot reach the server that runs on ${dataDir}: ${messageOf(error)}`, { cause: error });
  }
}
