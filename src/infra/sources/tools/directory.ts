import { isValidGlob, matchesGlob } from '../../../domain/policy/glob.js';
import { Budget, LIMITS } from '../limits.js';
import { MANIFEST_EXTENSION, type ManifestFile } from '../manifest-reader.js';
import { SourceError } from '../source-error.js';
import type { FileNode, Folder } from '../tree/nodes.js';
import { locate, type Located, readEach, Walk } from '../tree/paths.js';
import type { Plan, SourceContext } from './plan.js';

const JSONNET = /\.jsonnet$/i;
const OVERRIDES = /(?:^|\/)\.argocd-source(?:-[^/]*)?\.yaml$/;

export async function planDirectory(context: SourceContext): Promise<Plan> {
  const files = await selectFiles(context);
  const jsonnet = files.find(({ path }) => JSONNET.test(path));
  if (jsonnet) {
    throw new SourceError(`${jsonnet.path}: Jsonnet is not built in; render it with a plugin, or exclude the file`);
  }
  return {
    type: 'Directory',
    inputs: files.map(({ path, node }) => [path, node.id]),
    run: async () => {
      const manifests: ManifestFile[] = [];
      const budget = new Budget(LIMITS.manifestBytes, `the manifests in ${context.folder.path || '.'}`);
      await readEach(files, budget, ({ path }, bytes, index) => {
        manifests[index] = { name: path, bytes, found: true };
      });
      return context.parser.parse('manifests', manifests);
    },
  };
}

async function selectFiles({ root, folder, source }: SourceContext): Promise<Located<FileNode>[]> {
  const { recurse, include, exclude, disableExtensionFilter } = source.directory ?? {};
  for (const [field, pattern = ''] of Object.entries({ include, exclude })) {
    if (!isValidGlob(pattern)) throw new SourceError(`directory.${field} is not a valid pattern`);
  }
  const isWanted = (path: string): boolean =>
    (disableExtensionFilter === true || MANIFEST_EXTENSION.test(path) || JSONNET.test(path)) &&
    !OVERRIDES.test(path) &&
    (!include || matchesGlob(include, path)) &&
    !(exclude && matchesGlob(exclude, path));
  const prefixLength = folder.path ? folder.path.length + 1 : 0;
  const walk = new Walk();
  const files: Located<FileNode>[] = [];
  const visit = async (parent: Located<Folder>): Promise<void> => {
    for (const { path, node } of await walk.children(parent)) {
      if (node.kind === 'folder' && recurse) await visit({ path, node });
      const target = node.kind === 'link' ? (await locate(root, path))?.node : node;
      if (target?.kind === 'folder' || !isWanted(path.slice(prefixLength))) continue;
      // Passing over a manifest whose target has moved would prune its objects.
      if (!target) throw new SourceError(`${path}: a symlink to a file that does not exist`);
      files.push({ path, node: target });
    }
  };
  await visit(folder);
  return files;
}
