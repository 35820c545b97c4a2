import { ANNOTATIONS } from '../../../domain/annotations.js';
import { isObject, valueAt, type Json } from '../../../lib/json.js';
import type { IgnoreRules } from '../../../domain/policy/settings.js';
import { INSTALLATION_ID, TRACKING_ID } from '../../../domain/policy/tracking.js';
import { isSecret, refOf, type KubeObject } from '../../../domain/resource.js';
import { JqPaths } from './jq-paths.js';
import { overlay } from './live-values.js';
import { managedPaths } from './managed-paths.js';
import { pointerPaths, selectionOf, without, type Path, type Selection } from './selection.js';

export { JqExpressionError } from './jq-paths.js';

const IDENTITY = selectionOf([['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']]);

/** What a write never takes from the live object, however wide a rule is. */
const NEVER_COPIED = selectionOf([
  ['apiVersion'],
  ['kind'],
  ['status'],
  ...['name', 'namespace', 'uid', 'resourceVersion', 'generation', 'managedFields'].map((key) => ['metadata', key]),
  ...['creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds'].map((key) => ['metadata', key]),
  ...[TRACKING_ID, INSTALLATION_ID, ANNOTATIONS.lastApplied].map((key) => ['metadata', 'annotations', key]),
]);

/** Applies `ignoreDifferences`. Arguments are never changed, and results may share parts with them. */
export class DifferenceIgnorer {
  private readonly jq = new JqPaths();

  /** `live` needs its `managedFields` for rules that name managers. */
  async withoutIgnored(rules: IgnoreRules, live: KubeObject, predicted: KubeObject): Promise<[KubeObject, KubeObject]> {
    const managed = managedPaths(rules.managedFieldsManagers, live, predicted);
    const inLive = selectionOf([...(await this.namedPaths(rules, live)), ...managed.inLive]);
    const inPredicted = selectionOf([...(await this.namedPaths(rules, predicted)), ...managed.inOther]);
    return [
      restore(without(live, inLive, inPredicted), live, IDENTITY),
      restore(without(predicted, inPredicted, inLive), predicted, IDENTITY),
    ];
  }

  /** The manifest to apply under `RespectIgnoreDifferences`. A Secret comes back with `stringData` folded into `data`. */
  async withLiveValues(rules: IgnoreRules, desired: KubeObject, live: KubeObject): Promise<KubeObject> {
    const manifest = isSecret(refOf(desired)) ? withStringDataFolded(desired) : desired;
    // Copying all that a manager owns would make us an owner of it too.
    const managed = managedPaths(rules.managedFieldsManagers, live, live).inLive;
    const merged = overlay(
      { value: manifest, ignored: selectionOf(await this.namedPaths(rules, manifest)) },
      { value: live, ignored: selectionOf(await this.namedPaths(rules, live), managed) },
    );
    return restore(merged, manifest, NEVER_COPIED);
  }

  close(): Promise<void> {
    return this.jq.close();
  }

  private async namedPaths(rules: IgnoreRules, object: KubeObject): Promise<Path[]> {
    let paths = rules.jsonPointers.flatMap((pointer) => pointerPaths(pointer, object));
    for (const expression of rules.jqPathExpressions) paths = paths.concat(await this.jq.select(expression, object));
    if (!isSecret(refOf(object))) return paths;
    return paths.map((path) => (path[0] === 'stringData' ? ['data', ...path.slice(1)] : path));
  }
}

function restore(changed: Json | undefined, original: KubeObject, kept: Selection): KubeObject {
  return overlay({ value: changed, ignored: kept }, { value: original, ignored: kept }) as KubeObject;
}

/** A value of the wrong type leaves the Secret as it is, for the server to refuse. */
function withStringDataFolded(secret: KubeObject): KubeObject {
  const { stringData, ...rest } = secret;
  const data = valueAt(secret, 'data') ?? {};
  if (!isObject(stringData) || !isObject(data)) return secret;
  const encoded: [string, string][] = [];
  for (const [key, value] of Object.entries(stringData)) {
    const text = value ?? '';
    if (typeof text !== 'string') return secret;
    encoded.push([key, Buffer.from(text).toString('base64')]);
  }
  return { ...rest, data: { ...data, ...Object.fromEntries(encoded) } };
}
