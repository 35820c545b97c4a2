import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readdir, rm, symlink } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const LOCK_NAME = /^lock-[0-9a-f]{8}$/;
/** A socket's whole path may have 103 bytes on macOS, and 107 on Linux. */
const MAX_FOLDER_BYTES = 88;

/**
 * The lock is a listening socket in the folder. The kernel ends it with its process, even after kill -9, whereas a
 * process id can be reused and a timestamp must be waited out. Each starter listens before it looks for others, so two
 * that race cannot both win. Returns the function that unlocks.
 */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const own = `lock-${randomBytes(4).toString('hex')}`;
  const server = createServer((socket) => socket.destroy()).unref();
  const unlock = async (): Promise<void> => {
    server.close();
    await rm(join(folder, own), { force: true });
  };
  try {
    await withShortPath(folder, async (path) => {
      await once(server.listen(join(path, own)), 'listening');
      for (const name of await readdir(path)) {
        if (name === own || !LOCK_NAME.test(name)) continue;
        if (await isListening(join(path, name))) {
          throw new Error(
            `Another synclog process is using ${folder}. Stop it, choose another --data-dir, or share a --database-url.`,
          );
        }
        await rm(join(path, name), { force: true });
      }
    });
  } catch (error) {
    await unlock();
    throw error;
  }
  return unlock;
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code !== 'ECONNREFUSED' && code !== 'ENOENT';
  } finally {
    socket.destroy();
  }
}

export async function withShortPath(folder: string, use: (path: string) => Promise<void>): Promise<void> {
  if (Buffer.byteLength(folder) <= MAX_FOLDER_BYTES) return use(folder);
  const scratch = await mkdtemp(join(tmpdir(), 'synclog-'));
  try {
    await symlink(folder, join(scratch, 'data'));
    await use(join(scratch, 'data'));
  } finally {
    await rm(scratch, { recursive: true });
  }
}
