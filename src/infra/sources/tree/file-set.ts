import { mkdirSync, writeFileSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { Budget, LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import { type FileNode, type Folder } from './nodes.js';
import { sha256 } from '../../../lib/sha256.js';
import { childPath, locate, type Located, readEach, Walk } from './paths.js';

/**
 * The files that a tool gets to see, by their paths in its scratch folder. Since the tool sees nothing else of the
 * repository, the set's digest changes exactly when something that the tool can read does.
 */
export class FileSet {
  private readonly files = new Map<string, FileNode>();
  private readonly folders = new Set<string>();
  /** Each leads, through no other link, to a path in the set. */
  private readonly links = new Map<string, string>();
  private readonly walk = new Walk();

  put(path: string, file: FileNode): void {
    this.links.delete(path);
    this.files.set(path, file);
  }

  /** Adds what is at a path of a tree, in its place below `mount`, with its links and all that they lead to. */
  async include(mount: string, root: Folder, path: string): Promise<Located | undefined> {
    const passed: string[] = [];
    const found = await locate(root, path, (link) => passed.push(link));
    if (!found) return undefined;
    for (const link of passed) {
      const target = await locate(root, link);
      const place = childPath(mount, link);
      if (target && !this.files.has(place)) this.links.set(place, posix.join(mount, target.path));
    }
    await this.includeNode(mount, root, found);
    return found;
  }

  /** Copies a folder of a tree to `destination`, with files and folders in the place of its links. */
  async copy(destination: string, root: Folder, folder: Located<Folder>): Promise<void> {
    if (destination.split('/').length > LIMITS.folderDepth) {
      throw new SourceError(`${folder.path || '.'}: symlinks lead in a circle, or folders are nested too deeply`);
    }
    for (const { name, path, node } of await this.walk.children(folder)) {
      const found = node.kind === 'link' ? await locate(root, path) : { path, node };
      if (!found) throw new SourceError(`${path}: a symlink to a file that does not exist`);
      if (found.node.kind === 'file') this.put(childPath(destination, name), found.node);
      else await this.copy(childPath(destination, name), root, { path: found.path, node: found.node });
    }
  }

  paths(): string[] {
    return [...this.files.keys()];
  }

  entries(): [path: string, file: FileNode][] {
    return [...this.files];
  }

  /** Of all files, or else of those that are given. */
  digest(entries = this.entries()): string {
    const files = entries.map(([path, { id, executable }]) => [path, id, executable]);
    return sha256(JSON.stringify([files, [...this.links]]));
  }

  /** Links are made last, so nothing is written through one. */
  async writeTo(scratch: string): Promise<void> {
    const parents = [...this.files.keys(), ...this.links.keys()].map((path) => posix.dirname(path));
    const folders = new Set([...this.folders, ...parents]);
    const isFew = folders.size + this.files.size <= LIMITS.inlineFiles;
    for (const folder of folders) await (isFew ? mkdirSync : mkdir)(join(scratch, folder), { recursive: true });
    let writtenBytes = 0;
    await readEach(
      [...this.files].map(([path, node]) => ({ path, node })),
      new Budget(LIMITS.checkoutBytes, 'the files of the source'),
      ({ path, node }, bytes) => {
        const write = isFew && (writtenBytes += bytes.length) <= LIMITS.inlineFileBytes ? writeFileSync : writeFile;
        return write(join(scratch, path), bytes, { mode: node.executable ? 0o755 : 0o644 });
      },
    );
    for (const [path, target] of this.links) {
      await symlink(posix.relative(`/${dirname(path)}`, `/${target}`) || '.', join(scratch, path));
    }
  }

  private async includeNode(mount: string, root: Folder, { path, node }: Located): Promise<void> {
    const place = posix.join(mount, path);
    if (this.files.has(place) || this.folders.has(place)) return;
    if (node.kind === 'file') return this.put(place, node);
    this.folders.add(place);
    for (const child of await this.walk.children({ path, node })) {
      if (child.node.kind === 'link') await this.include(mount, root, child.path);
      else await this.includeNode(mount, root, { path: child.path, node: child.node });
    }
  }
}
