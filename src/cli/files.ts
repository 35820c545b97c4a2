import { randomUUID } from 'node:crypto';
import { createWriteStream, readFileSync, statSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';

/** `-` is standard input. */
export function readTextFile(path: string): string {
  try {
    const bytes = readFileSync(path === '-' ? 0 : path);
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`Cannot read ${path}: ${(cause as Error).message}`, { cause });
  }
}

/** A file gets its name only once it is whole. `-` is standard output. */
export async function saveFile(
  path: string,
  content: AsyncIterable<Uint8Array> | string[],
  options: { mode?: number; flush?: boolean } = {},
): Promise<void> {
  if (path === '-') return pipeline(content, process.stdout, { end: false });
  const isSpecial = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
  const draft = isSpecial ? path : `${path}.${randomUUID()}.part`;
  try {
    await pipeline(content, createWriteStream(draft, isSpecial ? {} : options));
    if (!isSpecial) await rename(draft, path);
  } catch (cause) {
    if (!isSpecial) await rm(draft, { force: true });
    throw new Error(`${path} was not written: ${(cause as Error).message.replace(draft, path)}`, { cause });
  }
}
