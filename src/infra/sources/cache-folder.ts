import { lstatSync, readdirSync, rmdirSync, unlinkSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, realpath, rm, stat, utimes } from 'node:fs/promises';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Logger } from '../../lib/logger.js';
import { LIMITS } from './limits.js';

const PREFIX = 'process-';
const HEARTBEAT_MS = 60_000;
const ABANDONED_MS = 10 * HEARTBEAT_MS;

/**
 * This process's part of the cache folder. Processes that share the folder share no file, so they need no locks that
 * a frozen or killed one could leave behind. Each touches its part every minute, and removes those that nobody touches.
 */
export class CacheFolder {
  private readonly own: string;
  private readonly heartbeat = setInterval(() => void this.sweep(), HEARTBEAT_MS).unref();

  constructor(
    private readonly shared: string,
    private readonly logger: Logger,
  ) {
    this.own = join(shared, PREFIX + randomUUID());
    void this.sweep();
  }

  /** A new, empty folder that only we can read. The path holds no symbolic link, so tools print it as it is. */
  async create(purpose: string): Promise<string> {
    await mkdir(this.own, { recursive: true, mode: 0o700 });
    return realpath(await mkdtemp(join(this.own, `${purpose}-`)));
  }

  async remove(folder: string): Promise<void> {
    if (removeIfSmall(folder)) return;
    await rm(folder, { recursive: true, force: true, maxRetries: 3 }).catch((error: unknown) =>
      this.logger.warn({ err: error, folder }, 'Could not remove a folder from the source cache'),
    );
  }

  async close(): Promise<void> {
    clearInterval(this.heartbeat);
    await this.remove(this.own);
  }

  /** Any of these folders may not exist yet, or be removed by another process meanwhile. */
  private async sweep(): Promise<void> {
    await utimes(this.own, new Date(), new Date()).catch(() => undefined);
    for (const name of await readdir(this.shared).catch(() => [])) {
      const folder = join(this.shared, name);
      const status = name.startsWith(PREFIX) ? await stat(folder).catch(() => undefined) : undefined;
      if (status && Date.now() - status.mtimeMs > ABANDONED_MS) await this.remove(folder);
    }
  }
}

/** A trip to the thread pool costs several times what one of these calls does. It stops where it finds more, or fails. */
function removeIfSmall(folder: string): boolean {
  const left = { files: LIMITS.inlineFiles, bytes: LIMITS.inlineFileBytes };
  const remove = (path: string): boolean => {
    const status = lstatSync(path);
    if (--left.files < 0 || (left.bytes -= status.size) < 0) return false;
    if (!status.isDirectory()) unlinkSync(path);
    else if (readdirSync(path).every((name) => remove(join(path, name)))) rmdirSync(path);
    else return false;
    return true;
  };
  try {
    return remove(folder);
  } catch {
    return false;
  }
}

/** Files may come and go while they are counted. */
export async function folderBytes(folder: string): Promise<number> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const sizes = await Promise.all(
    entries.map(async (entry) => {
      const path = join(folder, entry.name);
      return entry.isDirectory() ? folderBytes(path) : ((await stat(path).catch(() => undefined))?.size ?? 0);
    }),
  );
  return sizes.reduce((sum, size) => sum + size, 0);
}
