import { cascadeOf, isApplicationFinalizer, isHookFinalizer } from '../annotations.js';
import type { DocumentReader } from '../documents.js';
import type { Render } from '../events/comparing.js';
import { managerActor } from '../events/index.js';
import { NO_MANIFESTS } from '../manifests.js';
import { readSetup } from '../setup.js';
import type { ApplicationDocument } from '../spec/application.js';
import { listSome } from '../text.js';
import { currentRender, type Occasion, type Ruling, startOwn } from './start.js';
import type { ApplicationState } from './state.js';

/** Whether a deleted Application's finalizers may go. Nothing is deleted in a cluster that we do not know. */
export function isFinalized({ cleanedUp, context, operation }: ApplicationState): boolean {
  return !operation && (cleanedUp || context?.clusterProblem?.unknown === true);
}

export function decideDeletion(occasion: Occasion): { rulings: Ruling[]; error?: string } {
  const { state, subject, documents } = occasion;
  const { finalizers = [] } = documents.read(subject.application).metadata;
  const { operation } = state;
  if (operation) {
    const error =
      operation.started.trigger === 'deletion' ? operation.attempt.retry && operation.attempt.failure?.message : null;
    const isOutdated = !operation.superseded && isOutdatedByDeletion(occasion, documents);
    const data = { message: 'Operation superseded by the deletion of the Application' };
    const rulings: Ruling[] = isOutdated ? [{ type: 'SyncSuperseded', data, operation: operation.id }] : [];
    return { rulings, error: error ?? state.conditions.DeletionError?.message };
  }
  if (isFinalized(state) || !finalizers.some(isApplicationFinalizer)) return { rulings: [] };

  const setup = readSetup(subject, documents);
  if ('problems' in setup) return { rulings: [], error: listSome(setup.problems) };
  const origin = {
    trigger: 'deletion' as const,
    // Kubernetes does not record who deletes an object.
    actor: managerActor(null),
    request: { sync: { prune: true }, retry: { limit: -1 } },
  };
  // The source may be gone by now. Only delete hooks need it, and the last render has those.
  const render = currentRender(state) ?? (finalizers.some(isHookFinalizer) ? null : emptyRender(occasion));
  return { rulings: startOwn(occasion, origin, { render }) };
}

function isOutdatedByDeletion({ state: { operation }, subject }: Occasion, documents: DocumentReader): boolean {
  if (!operation) return false;
  const { trigger, application } = operation.started;
  if (trigger !== 'deletion')
    return trigger === 'automated' || trigger === 'self-heal' || operation.attempt.retry !== null;
  // A deletion retries for ever, so it starts anew when the Application is edited to let it through, or to spare its resources.
  const cascades = ({ metadata }: ApplicationDocument): boolean => cascadeOf(metadata.finalizers) !== null;
  const isEdited = application !== subject.application || operation.context.settings !== subject.context.settings;
  return (
    isEdited &&
    (operation.attempt.retry !== null ||
      cascades(documents.read(application)) !== cascades(documents.read(subject.application)))
  );
}

function emptyRender({ documents }: Occasion): Render {
  return {
    revisions: [],
    commits: [],
    sourceTypes: [],
    inputs: '',
    placement: '',
    output: documents.write({ objects: [], sourceTypes: [], unstableFields: [] }),
    manifests: documents.write(NO_MANIFESTS),
  };
}
