import { ANNOTATIONS } from '../../../domain/annotations.js';
import type { Failure } from '../../../domain/events/values.js';
import { canonicalJson, isObject, type Json, type JsonObject, textAt, valueAt } from '../../../lib/json.js';
import { isSecret, type KubeObject, refOf, splitApiVersion } from '../../../domain/resource.js';
import { isPathSegment } from '../discovery.js';
import { parseLastApplied, withoutBookkeeping } from '../object-digest.js';

/** In an Application's Helm values, null takes a chart's default away. So it has to be stored, though kubectl drops it. */
export const HELM_VALUES = 'valuesObject';

const MAX_ANNOTATION_BYTES = 256 * 1024;
const SET_BY_SERVER = new Set([
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
]);
const METADATA_FIELDS = new Set([
  ...SET_BY_SERVER,
  'name',
  'generateName',
  'namespace',
  'labels',
  'annotations',
  'finalizers',
  'ownerReferences',
]);
const SECRET_FIELDS = new Set(['apiVersion', 'kind', 'metadata', 'type', 'immutable', 'data', 'stringData', 'status']);

export function invalid(field: string, problem: string): Failure {
  return {
    reason: 'Invalid',
    message: `${field}: ${problem}`.toWellFormed(),
    field: field.toWellFormed(),
    permanent: true,
  };
}

/** Faults that the server would report without their key, or only by quoting a Secret. */
export function findFault(desired: KubeObject, validate: boolean): Failure | undefined {
  if (!isPathSegment(desired.metadata.name)) {
    return invalid('metadata.name', 'must be a string other than "", "." and "..", without "/" or "%"');
  }
  const secret = isSecret(refOf(desired));
  const maps = [['metadata', 'labels'], ['metadata', 'annotations'], ...(secret ? [['data'], ['stringData']] : [])];
  const fault = maps.map((path) => findNonString(valueAt(desired, ...path), path.join('.'))).find(Boolean);
  return fault ?? (secret ? findSecretFault(desired, validate) : undefined);
}

function findNonString(map: Json | undefined, path: string): Failure | undefined {
  if (map === undefined || map === null) return undefined;
  if (!isObject(map)) return invalid(path, 'must be a map of strings');
  const [key, value] = Object.entries(map).find(([, item]) => typeof (item ?? '') !== 'string') ?? [];
  return key === undefined ? undefined : invalid(`${path}[${key}]`, mustBeString(value));
}

export function mustBeString(value: Json | undefined): string {
  if (typeof value === 'object') return `must be a string, not a ${Array.isArray(value) ? 'list' : 'map'}`;
  return `must be a string, not a ${typeof value === 'boolean' ? 'boolean' : 'number'}; put it in quotes`;
}

function findSecretFault(secret: KubeObject, validate: boolean): Failure | undefined {
  const [unknown] = [
    ...Object.keys(secret).filter((key) => !SECRET_FIELDS.has(key)),
    ...Object.keys(secret.metadata)
      .filter((key) => !METADATA_FIELDS.has(key))
      .map((key) => `metadata.${key}`),
  ];
  if (validate && unknown !== undefined) return invalid(unknown, 'unknown field');
  if (typeof (secret.type ?? '') !== 'string') return invalid('type', mustBeString(secret.type));
  if (typeof (secret.immutable ?? false) !== 'boolean') return invalid('immutable', 'must be true or false');
  const [key] = entriesOf(secret.data).find(([, value]) => typeof value === 'string' && !isBase64(value)) ?? [];
  return key === undefined
    ? undefined
    : invalid(`data[${key}]`, 'not valid base64; plain text belongs under stringData');
}

/** As Go reads it: padded, with line breaks allowed. */
function isBase64(text: string): boolean {
  const bare = text.replace(/[\r\n]/g, '');
  return bare.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(bare.replace(/={1,2}$/, ''));
}

export function entriesOf(value: Json | undefined): [string, Json][] {
  return isObject(value) ? (Object.entries(value).filter(([, item]) => item !== undefined) as [string, Json][]) : [];
}

/** Kubernetes' own groups, and a few of CRDs (such as the Gateway API's) for which it makes no difference. */
export function isBuiltIn({ apiVersion }: KubeObject): boolean {
  const { group } = splitApiVersion(apiVersion);
  return !group.includes('.') || group.endsWith('.k8s.io');
}

/** A manifest without what only a cluster can say, as an exported one has. This is what last-applied records. */
export function declaredPart(manifest: KubeObject): KubeObject {
  const { status, ...content } = manifest;
  const metadata = entriesOf(manifest.metadata).filter(([key, value]) => !SET_BY_SERVER.has(key) && value !== null);
  return withAnnotations(
    { ...content, metadata: Object.fromEntries(metadata) },
    withoutBookkeeping(manifest.metadata.annotations ?? {}).filter(([key]) => key !== ANNOTATIONS.lastApplied),
  );
}

/** The same manifest in terms of the fields that the server stores, and that we can own. */
export function storedForm(declared: KubeObject): KubeObject {
  if (declared.kind === 'ClusterRole' && isBuiltIn(declared) && declared.aggregationRule) {
    // The aggregation controller owns the rules. Writing them would take away permissions until it has put them back.
    const { rules, ...role } = declared;
    return role;
  }
  if (!isSecret(refOf(declared)) || declared.stringData === undefined) return declared;
  // The server moves stringData into data and forgets it, so a key dropped from stringData would never go.
  const { stringData, ...secret } = declared;
  const encoded = entriesOf(stringData).map(([key, value]): [string, Json] => [
    key,
    typeof value === 'string' ? Buffer.from(value).toString('base64') : null,
  ]);
  const data = [...encoded, ...entriesOf(secret.data), ...encoded.filter(([, value]) => value !== null)];
  return data.length > 0 ? { ...secret, data: Object.fromEntries(data) } : secret;
}

/**
 * In a built-in kind, null means "not set", but the server would store a null in a map as "". A key that `live`
 * already has as "" stays so. In a custom resource null can be a value, so only its metadata is touched.
 */
export function withoutNulls(manifest: KubeObject, live?: KubeObject): KubeObject {
  if (isBuiltIn(manifest)) return dropNulls(manifest, live) as KubeObject;
  return { ...manifest, metadata: dropNulls(manifest.metadata, live?.metadata) as JsonObject };
}

export function dropNulls(value: Json, live?: Json): Json {
  if (Array.isArray(value))
    return value.map((item, index) => dropNulls(item, Array.isArray(live) ? live[index] : null));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    entriesOf(value).flatMap(([key, item]): [string, Json][] => {
      if (key === HELM_VALUES && isObject(item)) return [[key, item]];
      if (item !== null) return [[key, dropNulls(item, valueAt(live, key))]];
      return valueAt(live, key) === '' ? [[key, '']] : [];
    }),
  );
}

export function withoutNullsAt(value: Json, paths: Set<string>, path = ''): Json {
  if (Array.isArray(value)) return value.map((item, index) => withoutNullsAt(item, paths, `${path}[${index}]`));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    entriesOf(value).flatMap(([key, item]): [string, Json][] => {
      const inner = path ? `${path}.${key}` : key;
      return item === null && paths.has(inner) ? [] : [[key, withoutNullsAt(item, paths, inner)]];
    }),
  );
}

/** What the last client-side apply declared, whoever made it. */
export function lastAppliedOf(live: KubeObject): KubeObject | undefined {
  const recorded = parseLastApplied(live.metadata.annotations?.[ANNOTATIONS.lastApplied]);
  if (!recorded) return undefined;
  const { apiVersion, kind } = live;
  return declaredPart({
    ...recorded,
    apiVersion,
    kind,
    metadata: isObject(recorded.metadata) ? recorded.metadata : {},
  });
}

/** The text for last-applied, or undefined if it would not fit. A text that already says the same is kept. */
export function lastAppliedText(declared: KubeObject, live: KubeObject | null): string | undefined {
  const write = (manifest: KubeObject): string =>
    `${canonicalJson({ ...manifest, metadata: { annotations: {}, ...manifest.metadata } })}\n`;
  const fresh = write(declared);
  const recorded = live && lastAppliedOf(live);
  const text =
    (recorded && write(recorded) === fresh && textAt(live.metadata, 'annotations', ANNOTATIONS.lastApplied)) || fresh;
  const annotations = {
    ...live?.metadata.annotations,
    ...declared.metadata.annotations,
    [ANNOTATIONS.lastApplied]: text,
  };
  const bytes = Object.entries(annotations).reduce((sum, entry) => sum + Buffer.byteLength(entry.join('')), 0);
  // Controllers add annotations of their own, and must not find the room used up.
  return bytes <= MAX_ANNOTATION_BYTES - (recorded ? 0 : 256) ? text : undefined;
}

export function withLastApplied(object: KubeObject, text: string | undefined): KubeObject {
  const others = entriesOf(object.metadata.annotations).filter(([key]) => key !== ANNOTATIONS.lastApplied);
  return withAnnotations(object, text === undefined ? others : [...others, [ANNOTATIONS.lastApplied, text]]);
}

function withAnnotations(object: KubeObject, entries: [string, Json][]): KubeObject {
  const { annotations, ...metadata } = object.metadata;
  if (entries.length === 0) return { ...object, metadata };
  return { ...object, metadata: { ...metadata, annotations: Object.fromEntries(entries) as Record<string, string> } };
}
