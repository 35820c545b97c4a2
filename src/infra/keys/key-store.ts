import { randomUUID } from 'node:crypto';
import {
  chmod,
  chown,
  link,
  mkdir,
  open,
  readdir,
  readFile,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { KubeObject } from '../../domain/resource.js';

/** Sends each write to a cluster after its intent. A write that a rival has overtaken does nothing. */
export interface AnnouncedWrites {
  create(object: KubeObject): Promise<void>;
  delete(live: KubeObject): Promise<void>;
}

export interface KeyStore {
  /** Where the keys are, for a message. */
  readonly place: string;
  read(): Promise<string | null>;
  /** Does nothing if there are keys already. */
  createIfAbsent(text: string): Promise<void>;
  /**
   * Stores `wanted`, which has all the keys of `read`, unless a rival has stored others since or is doing so. A kill
   * leaves either of them whole, and the next call tidies up. Read again to learn what is there.
   */
  replace(read: string, wanted: string, writes: AnnouncedWrites): Promise<void>;
}

export function fileKeyStore(path: string): KeyStore {
  return {
    place: path,
    read: () => readFile(path, 'utf8').catch(nullOn('ENOENT')),
    async createIfAbsent(text) {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      // A link appears whole or not at all and, unlike a rename, never replaces a rival's keys.
      const draft = `${path}.${randomUUID()}`;
      try {
        await writeFile(draft, text, { mode: 0o600, flush: true });
        await link(draft, path).catch(nullOn('EEXIST'));
      } finally {
        await rm(draft, { force: true });
      }
      await flushFolderOf(path);
    },
    async replace(read, wanted) {
      const file = await realpath(path);
      if (wanted !== read) await replaceFile(file, read, wanted);
      await flushFolderOf(file);
    },
  };
}

/**
 * Each writer makes its draft, removes all others, and only then compares. So of two rivals, one finds its draft gone or
 * the file changed, however long it was frozen.
 */
async function replaceFile(file: string, read: string, wanted: string): Promise<void> {
  const prefix = `${basename(file)}.rotating-`;
  const draft = join(dirname(file), `${prefix}${randomUUID()}`);
  try {
    await writeFile(draft, wanted, { mode: 0o600, flush: true });
    // Other processes may read it as its owner, or through its group.
    const { mode, uid, gid } = await stat(file);
    await chown(draft, process.getuid?.() === 0 ? uid : -1, gid)
      .then(() => chmod(draft, mode))
      .catch(nullOn('EPERM', 'ENOENT'));
    const rivals = (await readdir(dirname(file))).filter((name) => name.startsWith(prefix) && name !== basename(draft));
    for (const name of rivals) await rm(join(dirname(file), name), { force: true });
    if ((await readFile(file, 'utf8')) === read) await rename(draft, file).catch(nullOn('ENOENT'));
  } finally {
    await rm(draft, { force: true });
  }
}

async function flushFolderOf(file: string): Promise<void> {
  const folder = await open(dirname(file));
  await folder.sync().finally(() => folder.close());
}

function nullOn(...codes: string[]): (error: NodeJS.ErrnoException) => null {
  return (error) => {
    if (!codes.includes(error.code ?? '')) throw error;
    return null;
  };
}
