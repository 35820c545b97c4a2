import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Customization } from '../../../domain/policy/settings.js';

/** Reads `<group>/<Kind>/health.lua` and, for the core group, `<Kind>/health.lua`. A `_` in a folder's name is a wildcard. */
export function readScriptLibrary(root: string): Customization[] {
  const folders = subfolders(root).flatMap((top) => [
    top,
    ...subfolders(join(root, top)).map((kind) => `${top}/${kind}`),
  ]);
  return folders.flatMap((folder) => {
    const file = join(root, folder, 'health.lua');
    if (!statSync(file, { throwIfNoEntry: false })) return [];
    return [{ target: folder.replaceAll('_', '*'), healthScript: readFileSync(file, 'utf8'), openLibs: true }];
  });
}

/** Links are followed and hidden names passed over, as a mounted ConfigMap needs. */
function subfolders(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.') && statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory())
    .sort();
}
