import { isApplicationFinalizer, isHookFinalizer } from '../annotations.js';
import type { Render } from '../events/comparing.js';
import { describeEvent } from '../events/describe.js';
import { managerActor } from '../events/index.js';
import { describeGap } from '../gap/state.js';
import { sameJson, valueAt } from '../../lib/json.js';
import { NO_MANIFESTS } from '../manifests.js';
import type { OperationState } from '../operation/state.js';
import { readSetup, type Subject } from '../setup.js';
import { listSome } from '../../lib/text.js';
import { later } from '../../lib/time.js';
import { currentRender, type DecisionContext, type ApplicationDecided, startOwn } from './start.js';
import type { ApplicationState } from './state.js';
import { editSinceStart, supersede } from './supersede.js';

const PATIENCE_MS = 10_000;

/** Whether a deleted Application's finalizers may go. Nothing is deleted in a cluster that we do not know. */
export function isFinalized({ cleanedUp, context, operation }: ApplicationState): boolean {
  return !operation && (cleanedUp || context?.clusterProblem?.unknown === true);
}

interface DeletionMove {
  decided: ApplicationDecided[];
  /** What keeps the deletion from ending. */
  error?: string;
  wakeAt?: string;
}

export function decideDeletion(context: DecisionContext): DeletionMove {
  const { state, subject, documents } = context;
  const { finalizers = [] } = documents.read(subject.application).metadata;
  const { operation, prunedBy, deletedBy } = state;
  if (operation) {
    const reason = operation.superseded ? null : reasonToStartAnew(context, operation);
    return reason
      ? { decided: [supersede(operation, reason)], error: state.conditions.DeletionError?.message }
      : awaitOperation(context, operation);
  }
  if (isFinalized(state) || !finalizers.some(isApplicationFinalizer)) {
    const others = finalizers.filter((finalizer) => !isApplicationFinalizer(finalizer));
    if (others.length === 0) return { decided: [] };
    const message = `waiting for another controller to remove the finalizer ${listSome(others, ', ')}`;
    return waitSince(context, state.lastOperation?.finishedAt, message);
  }

  const [gap] = describeGap(state);
  if (gap) return { decided: [], error: gap };
  const setup = readSetup(subject, documents);
  if ('problems' in setup) return { decided: [], error: listSome(setup.problems) };
  const origin = {
    trigger: 'deletion' as const,
    // Kubernetes does not record who deletes an object, so only our own deletes have a name.
    actor: prunedBy?.actor ?? deletedBy?.actor ?? managerActor(null),
    reason: prunedBy ? describeEvent({ type: 'ApplicationPruned', data: prunedBy }) : deletedBy?.reason,
    request: { sync: { prune: true }, retry: { limit: -1 } },
  };
  // Only delete hooks need the source, which may be gone by now. The last render has them.
  const hasHooks = finalizers.some(isHookFinalizer);
  const last = currentRender(state) ?? (hasHooks ? null : emptyRender(context));
  const render = wasDeployed(state) ? last : emptyRender(context);
  return { decided: startOwn(context, origin, { render }) };
}

/** A delete hook has nothing to act on otherwise, and lacks its namespace and all else that a sync would have made. */
function wasDeployed({ nextHistoryId, clusters }: ApplicationState): boolean {
  return nextHistoryId > 0 || Object.values(clusters).some((all) => Object.values(all).some(({ owned }) => owned));
}

function awaitOperation(context: DecisionContext, operation: OperationState): DeletionMove {
  const { id, started, attempt, unreachable } = operation;
  const isDeletion = started.trigger === 'deletion';
  if (isDeletion && attempt.retry) return { decided: [], error: attempt.failure?.message };
  const activity = unreachable ?? attempt.waiting?.message;
  const message = activity && (isDeletion ? activity : `waiting for operation ${id} to end: ${activity}`);
  const move = message ? waitSince(context, attempt.waitedSince, message) : { decided: [] };
  // The last attempt's failure stands until there is something newer to say.
  return attempt.number > 1 ? { ...move, error: move.error ?? context.state.conditions.DeletionError?.message } : move;
}

/** Most deletions wait for a moment, and that is no error. */
function waitSince(
  { subject, documents, environment }: DecisionContext,
  since: string | null | undefined,
  error: string,
): DeletionMove {
  const { deletionTimestamp = environment.now } = documents.read(subject.application).metadata;
  const wakeAt = later(since && since > deletionTimestamp ? since : deletionTimestamp, PATIENCE_MS);
  return environment.now < wakeAt ? { decided: [], wakeAt } : { decided: [], error };
}

function reasonToStartAnew({ state, subject, documents }: DecisionContext, operation: OperationState): string | null {
  const { started, attempt } = operation;
  if (started.trigger !== 'deletion') return 'the deletion of the Application';

  const reach = ({ application }: Pick<Subject, 'application'>): unknown => {
    const { metadata, spec } = documents.read(application);
    return [metadata.finalizers?.filter(isApplicationFinalizer), valueAt(spec, 'syncPolicy', 'syncOptions')];
  };
  if (!sameJson(reach(started), reach(subject))) return 'a change to the Application';
  const edit = editSinceStart(operation, subject, documents);
  if (started.context.cluster?.server !== subject.context.cluster?.server) return edit;
  if (!attempt.retry) return null;
  // A deletion retries for ever, so it starts anew after any edit or commit that may let it through.
  if (started.application !== subject.application) return 'a change to the Application';
  if (started.context.settings !== subject.context.settings) return 'a change to the settings';
  const { render } = state;
  const usesSource = operation.render?.revisions.length !== 0;
  const differs =
    render?.manifests !== operation.render?.manifests || !sameJson(render?.signatures, operation.render?.signatures);
  return render && usesSource && differs ? `revision ${render.revisions.join(', ')}` : null;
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
