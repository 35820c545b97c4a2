import { applyMergePatch, isObject, type Json, type JsonObject, sameJson, valueAt } from '../../../lib/json.js';
import type { KubeObject } from '../../../domain/resource.js';
import type { KubeRequest } from '../client.js';
import { declaredPart, entriesOf, lastAppliedOf, storedForm } from './manifest.js';
import { contains, mergeThreeWay } from './merge.js';
import { isOurApply, ownedPart } from './ownership.js';
import { CUSTOM_RESOURCE } from './shapes.js';
import { JSON_PATCH, MERGE_PATCH } from './write.js';

/** What a write would leave, as far as can be told with no server: without its defaults, admission or validation. */
export function predictLocally(request: KubeRequest, live: KubeObject | null, previous?: KubeObject): KubeObject {
  if (!live) return request.body as KubeObject;
  const applied = lastAppliedOf(live) ?? (previous && declaredPart(previous));
  const history = applied && storedForm(applied);
  return withLiveLists(afterWrite(request, live, history), live, history) as KubeObject;
}

function afterWrite({ method, contentType, body }: KubeRequest, live: KubeObject, history?: KubeObject): Json {
  if (contentType === MERGE_PATCH) return applyMergePatch(live, body as Json);
  if (contentType === JSON_PATCH) {
    const members = (body as { path: string; value?: Json }[]).map(({ path, value }) => [path.slice(1), value]);
    return { ...live, ...(Object.fromEntries(members) as JsonObject) };
  }
  const desired = body as KubeObject;
  if (method === 'PUT') return { ...desired, metadata: { ...live.metadata, ...desired.metadata } };
  const original = history ?? ownedPart(live, isOurApply);
  return mergeThreeWay({ original, desired, live }, { shape: CUSTOM_RESOURCE, nullIsValue: false });
}

/** A list is written whole. If it is as it was applied, what the live one has besides is taken for the server's defaults. */
function withLiveLists(predicted: Json, live: Json | undefined, history: Json | undefined): Json {
  if (Array.isArray(predicted) && Array.isArray(live)) {
    return sameJson(predicted, history) && live.length === predicted.length && contains(live, predicted)
      ? live
      : predicted;
  }
  if (!isObject(predicted)) return predicted;
  return Object.fromEntries(
    entriesOf(predicted).map(([key, value]) => [key, withLiveLists(value, valueAt(live, key), valueAt(history, key))]),
  );
}
