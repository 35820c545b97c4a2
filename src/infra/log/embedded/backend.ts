import { execFile } from 'node:child_process';
import { closeSync, existsSync, fsyncSync, openSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, statfs } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { PGlite } from '@electric-sql/pglite';
import { messageOf } from '../../../lib/logger.js';
import { nodeArguments } from '../../../lib/node-arguments.js';
import { packageFile } from '../../../lib/package-root.js';
import type { Backend } from '../backend.js';
import { lockFolder } from './folder-lock.js';
import { pglitePool } from './pglite-socket.js';
import { scheduleVacuum } from './vacuum.js';

const SETTINGS = [
  // Of the ways to flush, only fsync() reaches the hook in `passOnFlushes`.
  'wal_sync_method=fsync',
  'shared_buffers=16MB',
  'max_wal_size=128MB',
  'min_wal_size=32MB',
];
/** PostgreSQL makes its write-ahead log in files of 16 MiB, and a new database takes about 40. */
const ROOM_BYTES = { toWrite: 16 * 1024 * 1024, toStart: 48 * 1024 * 1024 };

const WASI_EIO = 29;
const DRAFT = 'database-draft-';

/** A new database begins with the `migrations` of these names. */
export async function embeddedBackend(dataDir: string, migrations: string[]): Promise<Backend> {
  const folder = resolve(dataDir, 'database');
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(dirname(folder));
  const explain = async (what: string, error: unknown): Promise<Error> =>
    new Error(
      `The embedded database in ${folder} ${what}: ${(await diskProblem(dataDir, ROOM_BYTES.toStart)) ?? messageOf(error)}`,
      { cause: error },
    );
  const pglite = await start(folder, migrations).catch(async (error: unknown) => {
    await unlock();
    throw await explain('cannot start', error);
  });
  let onCrash: (error: unknown) => void = () => undefined;
  const crashed = new Promise((resolve) => (onCrash = resolve)).then((error) => explain('has stopped', error));
  let stopVacuum: (() => void) | undefined;
  return {
    embedded: true,
    description: `the embedded database in ${folder}`,
    pool: pglitePool(pglite, onCrash),
    async maintain(db, logger) {
      // With the folder locked, whoever held a lease is gone.
      await db.query("UPDATE leases SET expires_at = '-infinity', term = term + 1");
      stopVacuum = scheduleVacuum(db, logger);
    },
    listen: () => () => undefined,
    diskProblem: () => diskProblem(dataDir, ROOM_BYTES.toWrite),
    crashed,
    // Its one session is all there is of it: after a PANIC, as when its log has no room, it never answers again.
    sessionEnded: onCrash,
    async close() {
      stopVacuum?.();
      await pglite.close().finally(unlock);
    },
  };
}

async function diskProblem(folder: string, roomBytes: number): Promise<string | null> {
  const { bavail, bsize } = await statfs(folder);
  return bavail * bsize < roomBytes
    ? `its disk is full (${Math.floor((bavail * bsize) / 1024 / 1024)} MiB free)`
    : null;
}

async function start(folder: string, migrations: string[]): Promise<PGlite> {
  if (!existsSync(folder)) await create(folder, migrations);
  const withFlushes = PGlite.defaultStartParams.filter((parameter) => parameter !== '-F');
  const pglite = await PGlite.create(folder, {
    startParams: [...withFlushes, ...SETTINGS.flatMap((setting) => ['-c', setting])],
  });
  passOnFlushes(pglite);
  return pglite;
}

/**
 * A child process does it, since initdb and the migrations take hundreds of megabytes that would never be given back.
 * The folder gets its name last, so that a crash cannot leave half a database.
 */
async function create(folder: string, migrations: string[]): Promise<void> {
  const dataDir = dirname(folder);
  for (const name of await readdir(dataDir)) {
    // The child of a killed process may still be writing there; the draft is then left behind.
    if (name.startsWith(DRAFT)) await rm(join(dataDir, name), { recursive: true }).catch(() => undefined);
  }
  const draft = await mkdtemp(join(dataDir, DRAFT));
  const initdb = nodeArguments(new URL('./initdb-process.js', import.meta.url));
  await promisify(execFile)(process.execPath, ['--liftoff-only', ...initdb, draft, ...migrations], {
    cwd: packageFile(),
  });
  for (const name of ['.', ...(await readdir(draft, { recursive: true }))]) flush(join(draft, name));
  await rename(draft, folder);
  flush(dataDir);
}

interface NodeFileSystem {
  realPath(node: unknown): string;
  stream_ops: { fsync?: (stream: { nfd?: number; node: unknown }) => number };
}

/** Emscripten's file system ignores fsync(). This hook is internal to it, which is why PGlite's version is pinned. */
function passOnFlushes(pglite: PGlite): void {
  const files = (pglite.Module as unknown as { NODEFS: NodeFileSystem }).NODEFS;
  files.stream_ops.fsync = ({ nfd, node }) => {
    try {
      if (nfd === undefined) flush(files.realPath(node));
      else fsyncSync(nfd);
      return 0;
    } catch {
      // PGlite would swallow an exception, and the commit might then pass for done.
      return WASI_EIO;
    }
  };
}

export function flush(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
