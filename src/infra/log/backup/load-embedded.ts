import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Logger } from '../../../lib/logger.js';
import { flush } from '../embedded/backend.js';
import { lockFolder } from '../embedded/folder-lock.js';
import type { Entry } from './format.js';
import { load, type Loaded } from './load.js';

/** The new database is made beside the old one, and takes its name only when it is whole. The old one is never deleted. */
export async function loadEmbedded(
  entries: AsyncGenerator<Entry>,
  dataDir: string,
  { replace }: { replace: boolean },
  logger: Logger,
): Promise<Loaded & { movedTo?: string }> {
  const [folder, draft] = [resolve(dataDir, 'database'), resolve(dataDir, 'restore-draft')];
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const unlock = await lockFolder(resolve(dataDir));
  try {
    const isTaken = existsSync(folder);
    if (isTaken && !replace)
      throw new Error(
        `There is a database in ${dataDir} already. Give --replace to move it aside, or another --data-dir.`,
      );
    await rm(draft, { recursive: true, force: true });
    const loaded = await load(entries, { dataDir: draft }, logger);
    const movedTo = isTaken ? `${folder}-replaced-${new Date().toISOString().replaceAll(':', '')}` : undefined;
    if (movedTo) await rename(folder, movedTo);
    await rename(join(draft, 'database'), folder);
    flush(dataDir);
    return { movedTo, ...loaded };
  } finally {
    await rm(draft, { recursive: true, force: true }).finally(unlock);
  }
}
