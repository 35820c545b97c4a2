import { posix } from 'node:path';
import { isValidGlob, matchesGlob } from '../../domain/policy/glob.js';
import type { GitQuery } from '../../domain/set/generators/clients.js';
import type { Json } from '../../lib/json.js';
import { Budget } from '../sources/limits.js';
import { SourceError } from '../sources/source-error.js';
import type { FileNode, Folder } from '../sources/tree/nodes.js';
import { findPaths, hasWildcard, locate, type Located, locateFile, readEach, Walk } from '../sources/tree/paths.js';
import { decodeText, YamlReader } from '../sources/yaml.js';

type Patterns = GitQuery['patterns'];

/** They are parsed on the event loop, a few at a time. */
const FILE_BYTES = { each: 2 ** 20, inAll: 16 * 2 ** 20 };

/** Go's `path.Match` and Git's pathspecs know no braces, and negate a class with `^` too. */
function asGlob(pattern: string): string {
  const glob = pattern.replace(/\\.|\{|\[\^/g, (part) => (part === '{' ? '\\{' : part === '[^' ? '[!' : part));
  if (!isValidGlob(glob)) throw new SourceError(`${pattern} is not a valid pattern`);
  return glob;
}

async function select(patterns: Patterns, find: (pattern: string) => Promise<string[]>): Promise<string[]> {
  const [included, excluded] = [new Set<string>(), new Set<string>()];
  for (const { path, exclude } of patterns)
    for (const found of await find(path)) (exclude ? excluded : included).add(found);
  return [...included].filter((path) => !excluded.has(path)).sort();
}

/** Each part of a pattern matches one name. Links and folders whose names start with a dot are passed over. */
export function findDirectories(root: Folder, patterns: Patterns): Promise<string[]> {
  return select(patterns, async (pattern) => {
    const walk = new Walk();
    let folders: Located<Folder>[] = [{ path: '', node: root }];
    for (const glob of pattern.split('/').map(asGlob)) {
      const matching: Located<Folder>[] = [];
      for (const folder of folders) {
        for (const { name, path, node } of await walk.children(folder)) {
          if (node.kind === 'folder' && !name.startsWith('.') && matchesGlob(glob, name)) matching.push({ path, node });
        }
      }
      folders = matching;
    }
    return folders.map(({ path }) => path);
  });
}

/** As `git ls-files` reads a pattern: `*` crosses folders, and a folder stands for all that is in it. */
async function findByPathspec(root: Folder, written: string): Promise<string[]> {
  const pattern = posix.normalize(written).replace(/^\.(\/|$)|\/$/g, '');
  const glob = asGlob(pattern);
  const names = pattern.split('/');
  const wildAt = names.findIndex(hasWildcard);
  const start = await locate(root, (wildAt < 0 ? names : names.slice(0, wildAt)).join('/'));
  if (start?.node.kind !== 'folder') return start && wildAt < 0 ? [pattern] : [];

  const walk = new Walk();
  const found: string[] = [];
  const visit = async (folder: Located<Folder>): Promise<void> => {
    for (const { path, node } of await walk.children(folder)) {
      if (node.kind === 'folder') await visit({ path, node });
      else if (wildAt < 0 || matchesGlob(glob, path)) found.push(path);
    }
  };
  await visit({ path: start.path, node: start.node });
  return found;
}

export async function readParameterFiles(
  root: Folder,
  patterns: Patterns,
  newGlobbing: boolean,
): Promise<{ path: string; content: Json }[]> {
  const paths = await select(patterns, (pattern) =>
    newGlobbing ? findPaths(root, '', pattern, pattern) : findByPathspec(root, pattern),
  );
  const files: Located<FileNode>[] = [];
  for (const path of paths) {
    const node = await locateFile(root, path);
    if (node) files.push({ path, node });
    else if (!(await locate(root, path))) throw new SourceError(`${path} is a link that leads nowhere`);
  }
  const yaml = new YamlReader();
  const contents = files.map(({ path }): { path: string; content: Json } => ({ path, content: null }));
  await readEach(files, new Budget(FILE_BYTES.inAll, 'the files that match'), ({ path }, bytes, index) => {
    new Budget(FILE_BYTES.each, path).charge(bytes.length);
    contents[index] = { path, content: yaml.read(decodeText(bytes, path), path)[0]?.value ?? null };
  });
  return contents;
}
