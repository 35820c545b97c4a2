import { FileSet } from '../tree/file-set.js';
import { findPaths } from '../tree/paths.js';
import type { SourceContext } from './plan.js';

/** The inputs of a tool that may read any file or variable: the whole commit, or else `manifest-generate-paths`. */
export async function unknownInputs({ root, folder, revision, request }: SourceContext): Promise<string> {
  const patterns = (request.application.generatePaths ?? '').split(';').map((pattern) => pattern.trim());
  if (!patterns.some(Boolean)) return `${revision} ${root.id}`;
  const files = new FileSet();
  for (const pattern of patterns.filter(Boolean)) {
    const base = pattern.startsWith('/') ? '' : folder.path;
    const paths = await findPaths(root, base, pattern.replace(/^\/+/, ''), `manifest-generate-paths: ${pattern}`);
    for (const path of paths) await files.include('repository', root, path);
  }
  return files.digest();
}
