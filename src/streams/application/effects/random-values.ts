import type { Digest } from '../../../domain/documents.js';
import { isSecret, type KubeObject, resourceKey, ResourceRef } from '../../../domain/resource.js';
import { childAt } from '../../../infra/cluster/ignore/selection.js';
import { isObject, type Json, type JsonObject, sameJson, textAt } from '../../../lib/json.js';
import type { Job } from './job.js';
import { wasEditedAfterUs } from './managers.js';

/**
 * A chart may draw a random password. Where the live one is from a render that the log does not have, as after a
 * restore, writing ours would lock out whoever uses it. Gives the manifest itself if there is nothing to keep.
 */
export async function withLiveRandomValues(
  job: Job,
  wanted: { resource: ResourceRef; manifest?: Digest<KubeObject> },
  manifest: KubeObject,
  live: KubeObject,
): Promise<KubeObject> {
  const { state, setup, recorder, deps } = job;
  const { resource } = wanted;
  const render = job.render ?? state.render;
  if (!render) return manifest;
  await recorder.documents.load([render.output]);
  const { unstableFields } = recorder.documents.read(render.output);
  const fields = unstableFields.find(({ kind, name }) => kind === resource.kind && name === resource.name)?.fields;
  if (!fields) return manifest;

  const tracked = state.clusters[setup.cluster.server]?.[resourceKey(resource)];
  const matched = state.secretsLost ? undefined : tracked?.matched;
  let keptFields = fields;
  if (matched) {
    const isAsWeLeftIt = (await deps.inspector.observe(live, setup.settings)).digest === matched.liveDigest;
    // A hand edit is drift like any other.
    if (!isAsWeLeftIt && wasEditedAfterUs(live, fields.map(storedPath))) return manifest;
    if (isAsWeLeftIt && matched.manifest !== wanted.manifest) {
      // A new render replaces values that we know. Those that we do not know stay, but for a checksum, which is there to restart pods.
      if (!tracked?.keepsLiveValues) return manifest;
      keptFields = fields.filter((field) => !field.includes('template.metadata.annotations.'));
    }
  }
  const kept = withValuesAt(
    new Set(keptFields),
    manifest,
    isSecret(resource) ? withStringData(live) : live,
  ) as KubeObject;
  return sameJson(kept, manifest) ? manifest : kept;
}

function storedPath(field: string): string {
  return field.replace(/^stringData\./, 'data.');
}

function withStringData(secret: KubeObject): KubeObject {
  const values = Object.keys(isObject(secret.data) ? secret.data : {}).map(
    (key) => [key, Buffer.from(textAt(secret.data, key) ?? '', 'base64').toString()] as const,
  );
  return { ...secret, stringData: Object.fromEntries(values) };
}

/** The paths are written as `differingPaths` writes them. */
function withValuesAt(paths: Set<string>, value: Json, live: Json | undefined, path = ''): Json {
  if (live === undefined) return value;
  if (paths.has(path)) return live;
  if (Array.isArray(value))
    return value.map((item, index) => withValuesAt(paths, item, childAt(live, index), `${path}[${index}]`));
  if (!isObject(value)) return value;
  const members = Object.entries(value).map(([key, member]) => [
    key,
    member === undefined ? member : withValuesAt(paths, member, childAt(live, key), path ? `${path}.${key}` : key),
  ]);
  return Object.fromEntries(members) as JsonObject;
}
