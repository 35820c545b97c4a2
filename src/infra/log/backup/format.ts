// A backup is JSON lines: a header, then for each table a line that names it and a line for each row, then a seal.
import { createHash } from 'node:crypto';
import { z } from 'zod';

export const FORMAT = 1;

export const Header = z.object({
  synclogBackup: z.int(),
  time: z.iso.datetime(),
  /** The last position in the log. */
  head: z.int(),
  /** The schema that the rows fit. */
  migrations: z.array(z.string()).min(1),
});
export type Header = z.infer<typeof Header>;

export const Table = z.strictObject({ table: z.string(), columns: z.array(z.string()).min(1) });
export type Table = z.infer<typeof Table>;

/** Each value as PostgreSQL writes it, which it reads back to the same bytes. */
export type Row = (string | null)[];

/** `sha256` covers every byte before its line. A server that cannot go on says why instead. */
const Ending = z.union([z.strictObject({ sha256: z.string() }), z.strictObject({ error: z.string() })]);

const NEWLINE = 0x0a;
/** The largest row is a blob of 64 MiB, in hex. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;

/** What is read is not a whole backup. The message follows the name of what was read. */
export class BadBackupError extends Error {}

export function line(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}

export async function* sealed(text: AsyncIterable<string>): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const part of text) {
    const bytes = Buffer.from(part);
    hash.update(bytes);
    yield bytes;
  }
  yield Buffer.from(line({ sha256: hash.digest('hex') }));
}

export type Entry = { header: Header } | { table: Table } | { row: Row; bytes: number };

/** Reads a backup piece by piece. Nothing that it has given may be kept unless `end` returns. */
export class BackupReader {
  private readonly hash = createHash('sha256');
  private partial: Buffer[] = [];
  private partialBytes = 0;
  private number = 0;
  private header: Header | undefined;
  private table: Table | undefined;
  private isSealed = false;

  *read(chunk: Buffer): Generator<Entry> {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start) + 1) > 0; start = end) {
      const whole = Buffer.concat([...this.partial, chunk.subarray(start, end)]);
      [this.partial, this.partialBytes] = [[], 0];
      const entry = this.take(whole);
      if (entry) yield entry;
    }
    this.partial.push(chunk.subarray(start));
    this.partialBytes += chunk.length - start;
    if (this.partialBytes > MAX_LINE_BYTES) throw this.damaged('a line does not end');
  }

  end(): Header {
    if (!this.header) throw new BadBackupError('is not a backup that synclog made');
    if (!this.isSealed) throw new BadBackupError(`is cut short, after line ${this.number}`);
    if (this.partialBytes > 0) throw this.damaged('it goes on after its end');
    return this.header;
  }

  private take(bytes: Buffer): Entry | undefined {
    this.number += 1;
    if (this.isSealed) throw this.damaged('it goes on after its end');
    const value = parsed(bytes);
    const ending = Array.isArray(value) ? undefined : Ending.safeParse(value).data;
    if (ending && 'error' in ending) throw new BadBackupError(`broke off: ${ending.error}`);
    if (ending && this.header) {
      if (ending.sha256 !== this.hash.digest('hex')) throw new BadBackupError('is damaged: its checksum differs');
      this.isSealed = true;
      return;
    }
    this.hash.update(bytes);
    if (!this.header) return { header: (this.header = headerOf(value)) };
    if (isRow(value) && value.length === this.table?.columns.length) return { row: value, bytes: bytes.length };
    this.table = Table.safeParse(value).data;
    if (!this.table) throw this.damaged('it is neither a table nor a row');
    return { table: this.table };
  }

  private damaged(why: string): Error {
    return new BadBackupError(`is damaged at line ${this.number}: ${why}`);
  }
}

function headerOf(value: unknown): Header {
  const format = Header.pick({ synclogBackup: true }).safeParse(value).data?.synclogBackup ?? 0;
  if (format > FORMAT) throw new BadBackupError(`was made by a newer synclog, in format ${format}`);
  const header = Header.safeParse(value).data;
  if (!header) throw new BadBackupError('is not a backup that synclog made');
  return header;
}

function isRow(value: unknown): value is Row {
  return Array.isArray(value) && value.every((one) => one === null || typeof one === 'string');
}

/** The parser's own error would quote the line. */
function parsed(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}
