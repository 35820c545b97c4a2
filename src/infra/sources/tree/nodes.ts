import { sha256 } from '../../../lib/sha256.js';
import { type Budget, LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';

/** Equal ids mean equal content. */
export interface FileNode {
  kind: 'file';
  id: string;
  executable: boolean;
  read(budget: Budget): Promise<Buffer>;
}

export interface LinkNode {
  kind: 'link';
  target(): Promise<string>;
}

export interface Folder {
  kind: 'folder';
  id: string;
  /** In the order of their UTF-16 code units. */
  names(): Promise<readonly string[]>;
  child(name: string): Promise<TreeNode | undefined>;
}

/** A part of a commit, an archive or an upload. Trees never change, and are read without being written to disk. */
export type TreeNode = FileNode | LinkNode | Folder;

export function memoryFile(content: Uint8Array | string, executable = false): FileNode {
  const bytes = Buffer.from(content);
  const read = (budget: Budget): Promise<Buffer> =>
    new Promise((resolve) => {
      budget.charge(bytes.length);
      resolve(bytes);
    });
  return { kind: 'file', id: sha256(bytes), executable, read };
}

export function isPlainName(name: string): boolean {
  return name.length <= LIMITS.nameLength && !/^\.{0,2}$|[/\0]/.test(name);
}

class MemoryFolder implements Folder {
  readonly kind = 'folder';
  readonly children = new Map<string, TreeNode>();

  constructor(readonly id: string) {}

  names(): Promise<string[]> {
    return Promise.resolve([...this.children.keys()].sort());
  }

  child(name: string): Promise<TreeNode | undefined> {
    return Promise.resolve(this.children.get(name));
  }
}

/** A tree of nodes whose paths come from someone else. `origin` names them in errors. */
export function memoryTree(nodes: Iterable<[path: string, node: TreeNode]>, id: string, origin: string): Folder {
  const root = new MemoryFolder(id);
  for (const [path, node] of nodes) {
    const names = path.split('/').filter((name, index) => name !== '.' && (name !== '' || index === 0));
    const last = names.pop();
    if (last === undefined || ![...names, last].every(isPlainName)) {
      throw new SourceError(`${origin}: the entry ${path} leads outside it`);
    }
    let folder = root;
    for (const name of names) {
      const child = folder.children.get(name) ?? new MemoryFolder(sha256(`${folder.id}/${name}`));
      if (!(child instanceof MemoryFolder)) throw new SourceError(`${origin}: the entry ${path} is not in a folder`);
      folder.children.set(name, child);
      folder = child;
    }
    folder.children.set(last, node);
  }
  return root;
}

/** A tree like `base`, with `folder` in the place of whatever is at a path. */
export async function graft(base: TreeNode | undefined, [name, ...rest]: string[], folder: Folder): Promise<Folder> {
  if (name === undefined) return folder;
  const parent = base?.kind === 'folder' ? base : new MemoryFolder('');
  const replaced = await graft(await parent.child(name), rest, folder);
  return {
    kind: 'folder',
    id: sha256(`${parent.id} ${name} ${replaced.id}`),
    names: async () => [...new Set([...(await parent.names()), name])].sort(),
    child: (wanted) => (wanted === name ? Promise.resolve(replaced) : parent.child(wanted)),
  };
}
