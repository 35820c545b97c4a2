import { FINALIZERS } from '../../../domain/annotations.js';
import { seconds } from '../../../domain/application/status-parts.js';
import { isOlderVersion, type KubeObject, refOf } from '../../../domain/resource.js';
import { finalization } from '../../../domain/set/deletion.js';
import { ownerOf } from '../../../domain/set/live.js';
import { setDocuments, setupOf } from '../../../domain/set/plan.js';
import { SET_ANNOTATIONS } from '../../../domain/set/spec.js';
import { isOutdated, ownedMembers, type SetState } from '../../../domain/set/state.js';
import { type SetCondition, viewOfSet } from '../../../domain/set/status.js';
import { MERGE_PATCH } from '../../../infra/cluster/apply/write.js';
import { classify, RequestFailedError } from '../../../infra/cluster/failures.js';
import { fingerprint, type JsonObject, listAt, sameJson, textAt, valueAt } from '../../../lib/json.js';
import type { WatchContext } from '../watch-context.js';
import { succeeded } from '../../../infra/cluster/client.js';
import { ARGO_API } from '../../../infra/cluster/discovery.js';

/** Writes one set's status and finalizer, and removes its refresh annotation. */
export class SetStatusWriter {
  /** A CRD may drop members that it does not know, and the same status must then not be sent for ever. */
  private written: { status: string; resourceVersion: string | undefined } | undefined;

  constructor(private readonly watcher: WatchContext) {}

  async write(set: KubeObject, state: SetState, applications: KubeObject[]): Promise<void> {
    const documents = this.watcher.deps.documents.open();
    await documents.load(setDocuments(state));
    const { status, reconciling } = viewOfSet(state, documents);
    const read = setupOf(state, documents);
    if (!read || (await this.writeMetadata(set, state, read)) || reconciling || !status) return;

    const owned = applications.filter((application) => ownerOf(application)?.uid === set.metadata.uid);
    const wanted = {
      ...status,
      conditions: status.conditions.map((condition) => ({
        ...condition,
        lastTransitionTime: transitionTime(set, condition),
      })),
      applicationStatus: status.applicationStatus ?? null,
      resources: owned
        .map(resourceStatusOf)
        .sort((a, b) => (a.name < b.name ? -1 : 1))
        .slice(0, state.context?.settings.mostInStatus),
      resourcesCount: owned.length,
    } as unknown as JsonObject;
    const isShown = Object.entries(wanted).every(([key, value]) => sameJson(value, valueAt(set.status, key) ?? null));
    const name = fingerprint([status, wanted.resources]);
    const isOurLast =
      this.written?.status === name &&
      !isOlderVersion(this.written.resourceVersion ?? '', set.metadata.resourceVersion ?? '');
    if (isShown || isOurLast) return;
    const answer = await this.patch(set, '/status', { status: wanted });
    this.written = answer && { status: name, resourceVersion: answer.metadata.resourceVersion };
  }

  /** Tells whether there was anything to write. */
  private async writeMetadata(
    set: KubeObject,
    state: SetState,
    { document, setup }: NonNullable<ReturnType<typeof setupOf>>,
  ): Promise<boolean> {
    const { finalizers = [], annotations, deletionTimestamp } = set.metadata;
    const isValid = !('problems' in setup);
    const metadata: JsonObject = {};
    if (annotations?.[SET_ANNOTATIONS.refresh] !== undefined && !(isValid && isOutdated(state)))
      metadata.annotations = { [SET_ANNOTATIONS.refresh]: null };

    const hasFinalizer = finalizers.includes(FINALIZERS.resources);
    if (isValid && !deletionTimestamp && setup.deletesInReverse && !hasFinalizer)
      metadata.finalizers = [...finalizers, FINALIZERS.resources];
    const isDone = isValid ? finalization(state, document, setup).isDone : ownedMembers(state).length === 0;
    if (deletionTimestamp && hasFinalizer && isDone)
      metadata.finalizers = finalizers.filter((finalizer) => finalizer !== FINALIZERS.resources);

    if (Object.keys(metadata).length === 0) return false;
    await this.patch(set, '', { metadata });
    return true;
  }

  /** Undefined if the set has changed meanwhile. That change brings another look. */
  private async patch(
    { metadata: { namespace, name, resourceVersion } }: KubeObject,
    subresource: string,
    body: JsonObject,
  ): Promise<KubeObject | undefined> {
    const { deps, controlOptions } = this.watcher;
    const response = await deps.clusters.local.client.request({
      method: 'PATCH',
      path: `${ARGO_API}/namespaces/${namespace}/applicationsets/${name}${subresource}`,
      query: { fieldManager: controlOptions.statusManager },
      contentType: MERGE_PATCH,
      body: { ...body, metadata: { ...(body.metadata as JsonObject | undefined), resourceVersion } },
    });
    if (response.status === 409 || response.status === 404) return undefined;
    if (!succeeded(response)) throw new RequestFailedError(`ApplicationSet ${namespace}/${name}`, classify(response));
    return response.body as KubeObject;
  }
}

function transitionTime({ status }: KubeObject, condition: SetCondition): string {
  const same = listAt(status, 'conditions').find((one) =>
    Object.entries(condition).every(([key, value]) => textAt(one, key) === value),
  );
  return textAt(same, 'lastTransitionTime') ?? seconds(new Date().toISOString());
}

function resourceStatusOf(application: KubeObject): JsonObject & { name: string } {
  const health = textAt(application.status, 'health', 'status');
  return {
    version: 'v1alpha1',
    status: textAt(application.status, 'sync', 'status'),
    health: health ? { status: health } : undefined,
    ...refOf(application),
  };
}
