import { isApplicationFinalizer, isHookFinalizer } from '../annotations.js';
import type { Render } from '../events/comparing.js';
import { managerActor } from '../events/index.js';
import { sameJson, valueAt } from '../../lib/json.js';
import { NO_MANIFESTS } from '../manifests.js';
import { readSetup, type Subject } from '../setup.js';
import { listSome } from '../../lib/text.js';
import { currentRender, type DecisionContext, type ApplicationDecided, startOwn } from './start.js';
import type { ApplicationState } from './state.js';

/** Whether a deleted Application's finalizers may go. Nothing is deleted in a cluster that we do not know. */
export function isFinalized({ cleanedUp, context, operation }: ApplicationState): boolean {
  return !operation && (cleanedUp || context?.clusterProblem?.unknown === true);
}

export function decideDeletion(context: DecisionContext): { decided: ApplicationDecided[]; error?: string } {
  const { state, subject, documents } = context;
  const { finalizers = [] } = documents.read(subject.application).metadata;
  const { operation } = state;
  if (operation) {
    const error =
      operation.started.trigger === 'deletion' ? operation.attempt.retry && operation.attempt.failure?.message : null;
    const isOutdated = !operation.superseded && isOutdatedByDeletion(context);
    const cause = operation.started.trigger === 'deletion' ? 'a change to' : 'the deletion of';
    const data = { message: `Operation superseded by ${cause} the Application` };
    const decided: ApplicationDecided[] = isOutdated ? [{ type: 'SyncSuperseded', data, operation: operation.id }] : [];
    return { decided, error: error ?? state.conditions.DeletionError?.message };
  }
  if (isFinalized(state) || !finalizers.some(isApplicationFinalizer)) return { decided: [] };

  const setup = readSetup(subject, documents);
  if ('problems' in setup) return { decided: [], error: listSome(setup.problems) };
  const origin = {
    trigger: 'deletion' as const,
    // Kubernetes does not record who deletes an object.
    actor: managerActor(null),
    request: { sync: { prune: true }, retry: { limit: -1 } },
  };
  // The source may be gone by now. Only delete hooks need it, and the last render has those.
  const render = currentRender(state) ?? (finalizers.some(isHookFinalizer) ? null : emptyRender(context));
  return { decided: startOwn(context, origin, { render }) };
}

function isOutdatedByDeletion({ state: { operation, render }, subject, documents }: DecisionContext): boolean {
  if (!operation) return false;
  const { started, context, attempt } = operation;
  if (started.trigger !== 'deletion') return started.target !== undefined || attempt.retry !== null;

  const reach = ({ application, context: { cluster } }: Pick<Subject, 'application' | 'context'>): unknown => {
    const { metadata, spec } = documents.read(application);
    return [
      cluster?.server,
      metadata.finalizers?.filter(isApplicationFinalizer),
      valueAt(spec, 'syncPolicy', 'syncOptions'),
    ];
  };
  if (!sameJson(reach(started), reach(subject))) return true;
  // A deletion retries for ever, so it starts anew after any edit or commit that may let it through.
  const isEdited = started.application !== subject.application || context.settings !== subject.context.settings;
  return attempt.retry !== null && (isEdited || (render !== null && render.manifests !== operation.render?.manifests));
}

function emptyRender({ documents }: DecisionContext): Render {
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
