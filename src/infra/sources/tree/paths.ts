import { posix } from 'node:path';
import { escapeGlob, isValidGlob, matchesGlob } from '../../../domain/policy/glob.js';
import { type Budget, LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import type { FileNode, Folder, TreeNode } from './nodes.js';

export interface Located<Node = FileNode | Folder> {
  /** From the root, through no link. The root's own path is ''. */
  path: string;
  node: Node;
}

export function childPath(folder: string, name: string): string {
  return folder ? `${folder}/${name}` : name;
}

/** A path from the root for one that is written relative to a folder. It is refused if it leaves the repository. */
export function confine(folder: string, written: string, subject: string): string {
  const path = posix.join(folder || '.', written).replace(/\/$/, '');
  if (written.startsWith('/') || path === '..' || path.startsWith('../')) {
    throw new SourceError(`${subject} leads outside the repository`);
  }
  return path === '.' ? '' : path;
}

/** Follows a path as a file system would, through links, but never out of the tree. `onLink` is told each link's path. */
export async function locate(
  root: Folder,
  path: string,
  onLink?: (path: string) => void,
): Promise<Located | undefined> {
  const trail: Located[] = [];
  const pending = path.split('/').reverse();
  let [link, hops] = [path, 0];
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    const here = trail.at(-1) ?? { path: '', node: root };
    if (name === '' || name === '.') continue;
    if (here.node.kind !== 'folder') return undefined;
    if (name === '..') {
      if (!trail.pop()) throw outOfBounds(link);
      continue;
    }
    const node = await here.node.child(name);
    if (!node) return undefined;
    if (node.kind !== 'link') {
      trail.push({ path: childPath(here.path, name), node });
      continue;
    }
    link = childPath(here.path, name);
    if (++hops > LIMITS.linkHops) throw new SourceError(`${path}: more than ${LIMITS.linkHops} symlinks in a row`);
    const target = await node.target();
    if (target.startsWith('/')) throw outOfBounds(link);
    onLink?.(link);
    pending.push(...target.split('/').reverse());
  }
  return trail.at(-1) ?? { path: '', node: root };
}

function outOfBounds(link: string): SourceError {
  return new SourceError(`repository contains out-of-bounds symlinks: ${link}`);
}

export async function locateFile(root: Folder, path: string): Promise<FileNode | undefined> {
  const node = (await locate(root, path))?.node;
  return node?.kind === 'file' ? node : undefined;
}

/** Counts what walks visit. A few Git objects can describe a tree of billions of files. */
export class Walk {
  private visited = 0;

  async children(folder: Located<Folder>): Promise<(Located<TreeNode> & { name: string })[]> {
    const names = await folder.node.names();
    this.visited += names.length + 1;
    if (this.visited > LIMITS.files) throw new SourceError(`more files and folders than the limit of ${LIMITS.files}`);
    if (folder.path.split('/').length > LIMITS.folderDepth) {
      throw new SourceError(`folders are nested deeper than the limit of ${LIMITS.folderDepth} levels`);
    }
    const children = [];
    for (const name of names) {
      const node = await folder.node.child(name);
      if (node) children.push({ name, path: childPath(folder.path, name), node });
    }
    return children;
  }
}

export function hasWildcard(pattern: string): boolean {
  return /[*?[{\\]/.test(pattern);
}

/** The paths that match a pattern relative to a folder, sorted. `*` stays within one name, and `**` is any folders. */
export async function findPaths(root: Folder, folder: string, pattern: string, subject: string): Promise<string[]> {
  const segments = confine(escapeGlob(folder), pattern, subject).split('/').filter(Boolean);
  if (!segments.every(isValidGlob)) throw new SourceError(`${subject} is not a valid pattern`);
  const walk = new Walk();
  const found = new Set<string>();
  const visit = async (path: string, [segment, ...rest]: string[]): Promise<void> => {
    const node = (await locate(root, path))?.node;
    if (node && segment === undefined) found.add(path);
    if (node?.kind !== 'folder' || segment === undefined) return;
    if (!hasWildcard(segment)) return visit(childPath(path, segment), rest);
    if (segment === '**') await visit(path, rest.length > 0 ? rest : ['*']);
    for (const child of await walk.children({ path, node })) {
      if (segment !== '**' && matchesGlob(segment, child.name)) await visit(child.path, rest);
      if (segment === '**' && child.node.kind === 'folder') await visit(child.path, [segment, ...rest]);
    }
  };
  await visit('', segments);
  return [...found].sort();
}

const READS_AT_ONCE = 32;

/** Reads files a few at a time, and stops at the first that cannot be read. */
export async function readEach(
  files: Located<FileNode>[],
  budget: Budget,
  use: (file: Located<FileNode>, bytes: Buffer, index: number) => unknown,
): Promise<void> {
  for (let start = 0; start < files.length; start += READS_AT_ONCE) {
    const outcomes = await Promise.allSettled(
      files
        .slice(start, start + READS_AT_ONCE)
        .map(async (file, offset) => use(file, await file.node.read(budget), start + offset)),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }
}
