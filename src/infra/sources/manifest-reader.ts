import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { isObject, type Json, type JsonObject } from '../../lib/json.js';
import type { KubeObject } from '../../domain/resource.js';
import { namingCause } from './likely-cause.js';
import { Budget, LIMITS } from './limits.js';
import { SourceError } from './source-error.js';
import { decodeText, YamlReader } from './yaml.js';

export interface ManifestFile {
  name: string;
  bytes: Uint8Array;
  /** It was found in a folder, where settings such as a `values.yaml` may lie beside the manifests. */
  found?: boolean;
}

export const MANIFEST_EXTENSION = /\.(?:ya?ml|json)$/i;
const VALUES_FILE = /(?:^|[/._-])values(?:[._-][^/]*)?$/i;
const SKIP_MARK = '+argocd:skip-file-rendering';
const IDENTITY_KEYS = new Set(['apiversion', 'kind', 'metadata']);
const CONTENT_KEYS = new Set(['spec', 'data', 'stringdata', 'items']);

/** The objects of one YAML or JSON file, in order and with Lists flattened. Any other document is an error. */
export function readManifests(bytes: Uint8Array, fileName: string): KubeObject[] {
  new Budget(LIMITS.manifestBytes, fileName).charge(bytes.length);
  return readManifestFiles([{ name: fileName, bytes }]);
}

/** The documents of a YAML or JSON text that are not empty, as kubectl reads them. */
export function parseYaml(text: string, fileName: string): Json[] {
  return namingCause(text, fileName, (each) => new YamlReader().read(each, fileName)).map(({ value }) => value);
}

export function readManifestFiles(files: ManifestFile[], yaml = new YamlReader()): KubeObject[] {
  const objects: KubeObject[] = [];
  for (const file of files) {
    if (file.found && isUnrelated(file)) continue;
    const text = decodeText(file.bytes, file.name);
    if (file.found && text.includes(SKIP_MARK)) continue;
    const read = (each: string): KubeObject[] => objectsIn(each, file, each === text ? yaml : new YamlReader());
    assertResourceCount(objects.push(...namingCause(text, file.name, read)));
  }
  return objects;
}

function objectsIn(text: string, { name, found }: ManifestFile, yaml: YamlReader): KubeObject[] {
  const objects: KubeObject[] = [];
  const documents = yaml.read(text, name);
  if (found && documents.every(({ value }) => isSettings(value))) return objects;
  for (const { value, line } of documents) addObjects(objects, value, `${name}:${line}`);
  return objects;
}

/**
 * A file that cannot be read is an error, since passing over a broken manifest would prune its objects. The exception
 * is a file whose name says that it is something else, and that has no word of a manifest: it may be a template.
 */
function isUnrelated({ name, bytes }: ManifestFile): boolean {
  if (MANIFEST_EXTENSION.test(name) && !VALUES_FILE.test(name)) return false;
  return !/apiVersion|metadata/.test(new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8').decode(bytes));
}

/** Whether a document is clearly not meant as a manifest. One with a misspelt or missing `kind` still is. */
function isSettings(value: Json): boolean {
  if (Array.isArray(value)) return value.every((item) => !isObject(item) || isSettings(item));
  if (!isObject(value)) return false;
  const keys = Object.keys(value).map((key) => key.toLowerCase());
  const identity = keys.filter((key) => IDENTITY_KEYS.has(key)).length;
  if (identity !== 1) return identity === 0;
  return keys.length > 1 && !keys.some((key) => CONTENT_KEYS.has(key));
}

function addObjects(objects: KubeObject[], value: Json, place: string): void {
  if (!isObject(value)) throw new SourceError(`${place}: not a Kubernetes object`);
  const listed = typeof value.kind === 'string' ? /^(.*)List$/.exec(value.kind)?.[1] : undefined;
  if (Array.isArray(value.items)) {
    value.items.forEach((item, index) => {
      if (item === null) return;
      // The API server leaves the type out of the items of a typed list, such as a ConfigMapList.
      const untyped = listed && isObject(item) && !item.kind && !item.apiVersion;
      const object = untyped ? { ...item, apiVersion: value.apiVersion, kind: listed } : item;
      addObjects(objects, object, `${place}: items[${index}]`);
    });
  } else if (listed === undefined || value.items !== null) {
    assertIdentified(value, place);
    assertResourceCount(objects.push(value));
  }
}

export function assertResourceCount(count: number): void {
  if (count > LIMITS.resources) throw new SourceError(`more resources than the limit of ${LIMITS.resources}`);
}

function assertIdentified(object: JsonObject, place: string): asserts object is KubeObject {
  const metadata = isObject(object.metadata) ? object.metadata : {};
  const fields = {
    apiVersion: object.apiVersion,
    kind: object.kind,
    'metadata.name': metadata.name,
    'metadata.generateName': metadata.generateName,
    'metadata.namespace': metadata.namespace,
  };
  for (const [field, value] of Object.entries(fields)) {
    if (typeof (value ?? '') !== 'string') throw new SourceError(`${place}: ${field} must be a string; quote it`);
  }
  if (!object.apiVersion) throw new SourceError(`${place}: apiVersion is missing`);
  if (!object.kind) throw new SourceError(`${place}: kind is missing`);
  if (!metadata.name && !metadata.generateName) throw new SourceError(`${place}: metadata.name is missing`);
  for (const key of ['name', 'generateName', 'namespace']) if (metadata[key] === null) delete metadata[key];
}
