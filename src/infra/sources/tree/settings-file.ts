import { isObject, type JsonObject } from '../../../lib/json.js';
import { Budget, LIMITS } from '../limits.js';
import { parseYaml } from '../manifest-reader.js';
import { SourceError } from '../source-error.js';
import { decodeText } from '../yaml.js';
import type { FileNode, Folder } from './nodes.js';
import { locateFile } from './paths.js';

export async function readSmallText(file: FileNode, path: string): Promise<string> {
  return decodeText(await file.read(new Budget(LIMITS.settingsFileBytes, path)), path);
}

/** The mapping in a small YAML file such as a `Chart.yaml`, or undefined if there is no such file. */
export async function readSettings(root: Folder, path: string): Promise<JsonObject | undefined> {
  const file = await locateFile(root, path);
  if (!file) return undefined;
  const [settings = {}] = parseYaml(await readSmallText(file, path), path);
  if (!isObject(settings)) throw new SourceError(`${path}: must hold a mapping`);
  return settings;
}
