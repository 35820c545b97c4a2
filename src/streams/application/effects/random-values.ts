import type { Digest } from '../../../domain/documents.js';
import type { Render } from '../../../domain/events/comparing.js';
import { isSecret, type KubeObject, resourceKey, ResourceRef } from '../../../domain/resource.js';
import { RequestFailedError } from '../../../infra/cluster/failures.js';
import { childAt } from '../../../infra/cluster/ignore/selection.js';
import type { UnstableFields } from '../../../infra/sources/render-request.js';
import { SourceError } from '../../../infra/sources/source-error.js';
import { isObject, type Json, type JsonObject, sameJson, textAt } from '../../../lib/json.js';
import type { Job } from './job.js';
import { wasEditedAfterUs } from './managers.js';
import { renderSpecAt } from './render.js';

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
  const { unchecked, unstableFields } = recorder.documents.read(render.output);
  const fieldsIn = (all: UnstableFields[]): string[] | undefined =>
    all.find(({ kind, name }) => kind === resource.kind && name === resource.name)?.fields;
  if (!unchecked && !fieldsIn(unstableFields)) return manifest;

  const tracked = state.clusters[setup.cluster.server]?.[resourceKey(resource)];
  const matched = state.secretsLost ? undefined : tracked?.matched;
  const isAsWeLeftIt = matched && (await deps.inspector.observe(live, setup.settings)).digest === matched.liveDigest;
  const isNewRender = isAsWeLeftIt && matched.manifest !== wanted.manifest;
  // A new render replaces values that we know.
  if (isNewRender && !tracked?.keepsLiveValues) return manifest;
  const liveValues = isSecret(resource) ? withStringData(live) : live;
  if (unchecked && changesNothing(manifest, liveValues)) return manifest;

  const fields = fieldsIn(unchecked ? await findUnstableNow(job, render) : unstableFields);
  if (!fields) return manifest;
  // A hand edit is drift like any other.
  if (matched && !isAsWeLeftIt && wasEditedAfterUs(live, fields.map(storedPath))) return manifest;
  // Values that we do not know stay, but for a checksum, which is there to restart pods.
  const keptFields = fields.filter((field) => !(isNewRender && field.includes('template.metadata.annotations.')));
  const kept = withValuesAt(new Set(keptFields), manifest, liveValues) as KubeObject;
  return sameJson(kept, manifest) ? manifest : kept;
}

/** A live value is at stake, so the second render cannot wait. Without it, the object is not written. */
async function findUnstableNow(job: Job, render: Render): Promise<UnstableFields[]> {
  try {
    return await job.deps.sources.secondRenders.fields(render.inputs + render.output, () => renderSpecAt(job, render));
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    const message = `its random values cannot be told without a second render: ${error.message}`;
    throw new RequestFailedError('', { reason: 'ServerError', message, permanent: false });
  }
}

/** Whether the object already has every value that the manifest sets. */
function changesNothing(value: Json | undefined, live: Json | undefined): boolean {
  if (value === undefined || value === null) return live === undefined || live === null;
  if (Array.isArray(value))
    return (
      value.length === (Array.isArray(live) ? live.length : 0) &&
      value.every((item, index) => changesNothing(item, childAt(live, index)))
    );
  if (!isObject(value)) return value === live;
  return Object.entries(value).every(([key, member]) => changesNothing(member, childAt(live, key)));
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
