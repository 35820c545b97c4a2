import { createHash } from 'node:crypto';
import { API_FIELD_MANAGER } from '../../domain/application/caller-writes.js';
import type { Digest } from '../../domain/documents.js';
import { managerActor } from '../../domain/events/index.js';
import { differingPaths } from '../../lib/json.js';
import type { KubeObject } from '../../domain/resource.js';
import type { ApplicationDocument } from '../../domain/spec/application.js';
import { firstDifferences } from '../../streams/application/effects/job.js';
import { lastManager } from '../../streams/application/effects/managers.js';
import type { Recorder } from '../../streams/store/recorder.js';
import { editedBy } from './edited-by.js';
import type { WatchContext } from './watch-context.js';

interface Digests {
  before: Digest<ApplicationDocument> | undefined;
  after: Digest<ApplicationDocument>;
}

/** Which fields changed since the last observation, and who changed them: a caller of the API, or else a field manager. */
export async function describeChange(
  { store, deps, controlOptions }: WatchContext,
  recorder: Recorder,
  object: KubeObject,
  digests: Digests,
): Promise<{ changed: string[]; manager: string | null; actor: string }> {
  const { changed, manager } = await changeByManager(recorder, object, digests, controlOptions.statusManager);
  const isEdit = digests.before !== digests.after && !changed.includes('metadata.deletionTimestamp');
  // Whoever makes an object owns its spec, so most new ones need no search.
  const mayBeCallers = isEdit && (digests.before !== undefined || isManagedByApi(object));
  const caller = mayBeCallers
    ? await editedBy(store.db, deps.keyring, recorder.stream, object, digests.after)
    : undefined;
  return caller ? { changed, manager: null, actor: caller } : { changed, manager, actor: managerActor(manager) };
}

function isManagedByApi({ metadata }: KubeObject): boolean {
  return metadata.managedFields?.some(({ manager }) => manager === API_FIELD_MANAGER) ?? true;
}

async function changeByManager(
  { documents }: Recorder,
  object: KubeObject,
  digests: Digests,
  statusManager: string,
): Promise<{ changed: string[]; manager: string | null }> {
  await documents.load([digests.before]);
  const before = digests.before && documents.find(digests.before);
  const changed = before
    ? firstDifferences(differingPaths(withAnnotations(before), withAnnotations(documents.read(digests.after))))
    : [];
  // Kubernetes does not say who deletes an object, and a change of control is nobody's edit.
  if (before && (changed.length === 0 || changed.includes('metadata.deletionTimestamp')))
    return { changed, manager: null };
  const unlikely = [statusManager];
  const owner = lastManager(object, { fields: before ? changed : ['spec'], unlikely });
  return { changed, manager: owner ?? removerOf(object, changed, statusManager) };
}

/** So that the first annotation is named, like any other. */
function withAnnotations(document: ApplicationDocument): ApplicationDocument {
  return { ...document, metadata: { annotations: {}, ...document.metadata } };
}

/**
 * A field that was taken away has no owner. A manager that applies or edits whole objects is stamped with the time of
 * that write, which shows as the latest. Any other leaves no trace, and then nobody is named.
 */
function removerOf(object: KubeObject, changed: string[], statusManager: string): string | null {
  const RECENT_MS = 5_000;
  const managedFields = object.metadata.managedFields?.filter(
    ({ manager, time = '' }) =>
      manager !== statusManager &&
      Date.now() - Date.parse(time) < RECENT_MS &&
      time > (object.metadata.creationTimestamp ?? ''),
  );
  return changed.length > 0 ? lastManager({ ...object, metadata: { managedFields } }) : null;
}

/** An operation's id that any watcher would derive alike, so that one request is never two operations. */
export function derivedId(...parts: string[]): string {
  const hex = createHash('sha256').update(parts.join('\n')).digest('hex');
  return [hex.slice(0, 8), hex.slice(8, 12), `8${hex.slice(13, 16)}`, `8${hex.slice(17, 20)}`, hex.slice(20, 32)].join(
    '-',
  );
}
