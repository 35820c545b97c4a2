import { isObject, type Json, sameJson, textAt, valueAt } from '../../../lib/json.js';
import type { KubeObject } from '../../../domain/resource.js';
import { entriesOf } from './manifest.js';

interface Versions<T> {
  manifest: T;
  live: T;
  /** After our write. */
  predicted: T;
  /** After a write that asks for nothing. */
  touched: T;
}

/**
 * The prediction without what admission changes on any write, such as a time stamp. Such a field gets its live value
 * back, unless the manifest sets it.
 */
export function withoutMutations(versions: Versions<KubeObject>): KubeObject {
  const { metadata, ...content } = restore(versions) as KubeObject;
  return { ...content, metadata: { ...metadata, managedFields: versions.predicted.metadata.managedFields } };
}

function restore({ manifest, live, predicted, touched }: Versions<Json | undefined>): Json | undefined {
  if (predicted === undefined || sameJson(live, predicted) || sameJson(live, touched)) return predicted;
  if (isObject(predicted)) {
    const members = entriesOf(predicted).flatMap(([key, value]): [string, Json][] => {
      const at = (version: Json | undefined): Json | undefined => valueAt(version, key);
      const kept = restore({ manifest: at(manifest), live: at(live), predicted: value, touched: at(touched) });
      return kept === undefined ? [] : [[key, kept]];
    });
    return members.length === 0 && live === undefined && manifest === undefined
      ? undefined
      : Object.fromEntries(members);
  }
  if (manifest === undefined) return live;
  if (!Array.isArray(predicted) || !Array.isArray(manifest) || !Array.isArray(live)) return predicted;
  return predicted.map((item, index) => {
    // Admission may have put items of its own among ours, and only a name tells those apart.
    const name = textAt(item, 'name');
    if (name === undefined && manifest.length !== predicted.length) return item;
    const twin = (list: Json | undefined): Json | undefined => {
      if (!Array.isArray(list)) return undefined;
      return name === undefined ? list[index] : list.find((other) => textAt(other, 'name') === name);
    };
    if (twin(live) === undefined) return item;
    return restore({ manifest: twin(manifest), live: twin(live), predicted: item, touched: twin(touched) }) ?? item;
  });
}
