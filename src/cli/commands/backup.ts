import { createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, pipeline, type Readable } from 'node:stream';
import { createGunzip, createGzip } from 'node:zlib';
import { dump } from '../../infra/log/backup/dump.js';
import { BackupReader, BadBackupError, type Entry, type Header } from '../../infra/log/backup/format.js';
import { load, type Loaded } from '../../infra/log/backup/load.js';
import { backupFromServer } from '../../infra/log/backup/server-socket.js';
import { openDatabase } from '../../infra/log/database.js';
import { createLogger, messageOf } from '../../lib/logger.js';
import { EXIT, type ExitCode } from '../exit.js';
import { saveFile } from '../files.js';
import { dateTime } from '../output/format.js';
import { note, print } from '../output/terminal.js';

export interface StoreChoice {
  dataDir: string;
  databaseUrl?: string;
}
export type BackupFlags = StoreChoice & { out: string };
export type RestoreFlags = StoreChoice & { replace?: true; check?: true };

/** Standard output may be the backup itself. */
const logger = createLogger('silent');
/** The error also reaches whoever reads the pipeline's last stream. */
const ignore = (): void => undefined;

const summary = ({ head, time }: Header): string => `the log up to position ${head}, as of ${dateTime(time)}`;

export async function backup({ out, dataDir, databaseUrl }: BackupFlags): Promise<void> {
  if (out === '-' && process.stdout.isTTY) throw new Error('A backup is not text. Give --out a file, or use a pipe.');
  if (!databaseUrl && !existsSync(join(dataDir, 'database')))
    throw new Error(`There is no database in ${dataDir}. Give the --data-dir or --database-url of \`serve\`.`);
  const fromServer = databaseUrl ? null : await backupFromServer(dataDir);
  // With no migration: a backup that is made before an upgrade must be of use to the version before.
  const db = fromServer ? undefined : await openDatabase(databaseUrl ? { url: databaseUrl } : { dataDir }, logger, []);
  const source = fromServer ?? new PassThrough();
  const dumped =
    db &&
    dump(db, source, { isShared: false }).then(
      () => source.end(),
      (error: Error) => source.destroy(error),
    );
  try {
    const reader = new BackupReader();
    await saveFile(out, pipeline(checked(source, reader), createGzip(), ignore), { mode: 0o600, flush: true });
    note(`Backed up ${summary(reader.end())}. The keys are not in it: keep a copy of them in another place.`);
  } finally {
    source.destroy();
    await dumped;
    await db?.close();
  }
}

/** Reads what is being saved as a restore would, so that a backup which broke off never looks whole. */
async function* checked(source: Readable, reader: BackupReader): AsyncGenerator<Buffer> {
  try {
    for await (const chunk of source as AsyncIterable<Buffer>) {
      for (const entry of reader.read(chunk)) void entry;
      yield chunk;
    }
    reader.end();
  } catch (error) {
    throw error instanceof BadBackupError ? new Error(`what the server sent ${error.message}`) : error;
  }
}

export async function restore(file: string, flags: RestoreFlags): Promise<ExitCode> {
  const { dataDir, databaseUrl, replace = false } = flags;
  if (databaseUrl && replace)
    throw new Error('--replace is for --data-dir. A PostgreSQL database is never overwritten: make an empty one.');
  const name = file === '-' ? 'Standard input' : file;
  const reader = new BackupReader();
  const entries = entriesOf(file, reader);
  try {
    if (flags.check) {
      for await (const entry of entries) void entry;
      print(`${name} is whole, and has ${summary(reader.end())}.`);
    } else if (databaseUrl) {
      report(await load(entries, { url: databaseUrl }, logger));
      note("It runs only with the log's keys: in the Secret synclog-keys, or by --keys-file.");
    } else {
      const { loadEmbedded } = await import('../../infra/log/backup/load-embedded.js');
      report(await loadEmbedded(entries, dataDir, { replace }, logger));
      const keys = join(dataDir, 'keys.json');
      if (!existsSync(keys)) note(`It runs only with the log's keys: copy them to ${keys}, or give --keys-file.`);
    }
    return EXIT.fine;
  } catch (error) {
    if (!(error instanceof BadBackupError)) throw error;
    if (!flags.check) throw new Error(`${name} ${error.message}. Nothing was restored.`, { cause: error });
    print(`${name} ${error.message}.`);
    return EXIT.failed;
  } finally {
    await entries.return(undefined);
  }
}

function report({ header, leftOut, movedTo }: Loaded & { movedTo?: string }): void {
  print(`Restored ${summary(header)}.`);
  if (movedTo) print(`The database that was there is now ${movedTo}.`);
  for (const table of leftOut) note(`Table ${table} is not one of synclog's, and was left out.`);
}

async function* entriesOf(file: string, reader: BackupReader): AsyncGenerator<Entry> {
  const text = pipeline(file === '-' ? process.stdin : createReadStream(file), createGunzip(), ignore);
  try {
    for await (const chunk of text as AsyncIterable<Buffer>) yield* reader.read(chunk);
  } catch (cause) {
    const { code = '' } = cause as NodeJS.ErrnoException;
    if (cause instanceof BadBackupError) throw cause;
    if (!code.startsWith('Z_')) throw new Error(`Cannot read ${file}: ${messageOf(cause)}`, { cause });
    if (code === 'Z_BUF_ERROR') throw new BadBackupError('is cut short');
    const isGzip = messageOf(cause) !== 'incorrect header check';
    throw new BadBackupError(isGzip ? `is damaged: ${messageOf(cause)}` : 'is not a backup that synclog made');
  }
  reader.end();
}
