import { userInfo } from 'node:os';
import { openFreeing } from '../../infra/log/archive/freeing.js';
import { archiveLocation } from '../../infra/log/archive/location.js';
import { createLogger } from '../../lib/logger.js';
import { type Archived, archiveLog } from '../../services/archive/archiver.js';
import { type ExitCode, exitCodeOf } from '../exit.js';
import { count, present } from '../output/format.js';
import { note, print } from '../output/terminal.js';
import { archiverUrlOf, type StoreFlags, storeOptionsOf } from '../server-options.js';
import { readTime } from '../times.js';
import type { OutputFlags } from './applications.js';
import { openExistingStore } from '../existing-store.js';

export interface ArchiveFlags extends StoreFlags, Pick<OutputFlags, 'output'> {
  before: string;
  to: string;
  archiveDatabaseUrl?: string;
}

export async function archive(flags: ArchiveFlags): Promise<ExitCode> {
  const options = storeOptionsOf(flags);
  const before = await readTime('--before', flags.before, 'start');
  const location = archiveLocation('--to', flags.to);
  const archiverUrl = archiverUrlOf(flags);
  const logger = createLogger(options.logLevel);
  const store = await openExistingStore(options, logger);
  try {
    const free = await openFreeing(store.db, archiverUrl, logger);
    const archived = await archiveLog(store, { before, location, actor: `cli:${localUser()}`, free }, logger);
    await present<Archived>(flags.output, archived, () => printArchived(archived, before, location));
    return exitCodeOf(archived.skipped.length === 0);
  } finally {
    await store.db.close();
  }
}

/** A container's user may have a number and no name. */
function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    return String(process.getuid?.());
  }
}

function printArchived(archived: Archived, before: string, location: string): void {
  const { segments, events, blobs, position, heldBy, skipped } = archived;
  if (segments.length > 0) print(`Wrote ${count(segments.length, 'segment')} to ${location}, and read them back.`);
  if (segments.length + events + blobs === 0) print(`There is nothing to archive from before ${before}.`);
  else {
    const freed = `${count(events, 'event')} and ${count(blobs, 'blob')}`;
    print(`Freed the database of ${freed}. The archive reaches position ${position}.`);
  }
  if (heldBy) note(`Later events stay for now: the follower "${heldBy}" has yet to read them.`);
  for (const { stream, problem } of skipped) note(`Nothing of ${stream} was freed: ${problem}.`);
}
