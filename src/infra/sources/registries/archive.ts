import { posix } from 'node:path';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Parser, type ReadEntry } from 'tar';
import { formatBytes, LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import { type Folder, memoryFile, memoryTree, type TreeNode } from '../tree/nodes.js';
import { sha256 } from '../../../lib/sha256.js';

export interface Unpacked {
  root: Folder;
  bytes: number;
}

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
const TAR_MAGIC_AT = 257;

/** Reads a tar archive, gzipped or not, into memory. No entry is ever written to disk under the name that it gives. */
export async function unpack(archive: Buffer, origin: string): Promise<Unpacked> {
  const tar = archive.subarray(0, 2).equals(GZIP_MAGIC) ? await decompress(archive, origin) : archive;
  // Otherwise the parser would look for another layer of compression, and undo it without a limit.
  if (!tar.toString('latin1', TAR_MAGIC_AT, TAR_MAGIC_AT + 5).startsWith('ustar')) throw unreadable(origin);
  const entries = await readEntries(tar, origin);
  const nodes = new Map<string, TreeNode>();
  for (const { entry, chunks } of entries) {
    const { path, type, linkpath = '', mode = 0 } = entry;
    if (type === 'Directory') continue;
    const node: TreeNode | undefined = /^(?:Old|Contiguous)?File$/.test(type)
      ? memoryFile(Buffer.concat(chunks), (mode & 0o100) !== 0)
      : type === 'SymbolicLink'
        ? { kind: 'link', target: () => Promise.resolve(linkpath) }
        : nodes.get(posix.normalize(linkpath));
    if (!node) throw new SourceError(`${origin}: the entry ${path} is not a file, a folder or a link within it`);
    nodes.set(posix.normalize(path), node);
  }
  return { root: memoryTree(nodes, sha256(archive), origin), bytes: tar.length };
}

/** A packaged chart has one folder, with the chart in it. */
export async function chartFolder(root: Folder, origin: string): Promise<Folder> {
  for (const name of await root.names()) {
    const node = await root.child(name);
    if (node?.kind === 'folder' && (await node.child('Chart.yaml'))) return node;
  }
  throw new SourceError(`${origin}: the archive has no Chart.yaml`);
}

function unreadable(origin: string): SourceError {
  return new SourceError(`${origin}: not a readable tar archive`);
}

async function decompress(archive: Buffer, origin: string): Promise<Buffer> {
  try {
    return await promisify(gunzip)(archive, { maxOutputLength: LIMITS.unpackedBytes });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') throw unreadable(origin);
    throw new SourceError(`${origin}: unpacks to more than the limit of ${formatBytes(LIMITS.unpackedBytes)}`);
  }
}

function readEntries(tar: Buffer, origin: string): Promise<{ entry: ReadEntry; chunks: Buffer[] }[]> {
  return new Promise((resolve, reject) => {
    const entries: { entry: ReadEntry; chunks: Buffer[] }[] = [];
    const parser = new Parser({ strict: true, brotli: false, zstd: false });
    parser.on('entry', (entry: ReadEntry) => {
      const chunks: Buffer[] = [];
      entry.on('data', (chunk) => chunks.push(chunk));
      if (entries.push({ entry, chunks }) <= LIMITS.files) return;
      reject(new SourceError(`${origin}: more entries than the limit of ${LIMITS.files}`));
      parser.abort(new Error('too many entries'));
    });
    parser.on('error', () => reject(unreadable(origin)));
    parser.on('end', () => resolve(entries));
    parser.end(tar);
  });
}
