import { applyMergePatch, type Json } from '../../lib/json.js';
import { Source } from '../../domain/spec/source.js';
import { SourceError } from './source-error.js';
import type { Folder } from './tree/nodes.js';
import { childPath } from './tree/paths.js';
import { readSettings } from './tree/settings-file.js';

/** The source with `.argocd-source.yaml` and then `.argocd-source-<instance>.yaml` of its folder laid over it. */
export async function withOverrides(source: Source, root: Folder, folder: string, instance: string): Promise<Source> {
  let result = source;
  for (const name of ['.argocd-source.yaml', `.argocd-source-${instance}.yaml`]) {
    const path = childPath(folder, name);
    const patch = await readSettings(root, path);
    if (!patch) continue;
    const { helm, kustomize, directory, plugin } = patch;
    const { data, error } = Source.safeParse(applyMergePatch(result as Json, { helm, kustomize, directory, plugin }));
    if (!data) throw new SourceError(`${path}: ${error.issues[0]?.path.slice(0, 2).join('.')} has the wrong type`);
    result = data;
  }
  return result;
}
