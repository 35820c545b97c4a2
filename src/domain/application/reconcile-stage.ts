import type { Digest, DocumentReader } from '../documents.js';
import type { HealthStatus, SyncStatus } from '../events/values.js';
import type { ManifestIndex } from '../manifests.js';
import { signatureVerdict } from '../policy/signatures.js';
import { readSetup, renderBasis, type Setup, type Subject } from '../setup.js';
import { type Target, targetOf } from '../target.js';
import { healthOf, namespaceDiffers, type ResourceRow, rowsOf, syncStatusOf } from './resource-status.js';
import { type ApplicationState, type Explained } from './state.js';

export type Lookup =
  /** An answer from before `since` will not do. Without it, that is the time of the latest refresh. */
  | { type: 'Resolve'; since?: string }
  | { type: 'Render'; hard: boolean }
  /** Whether a hard refresh would give other manifests. It is not asked twice after `since`. */
  | { type: 'CheckRender'; since: string }
  | { type: 'Compare'; keys: string[] }
  /** Finds the unstable fields of the current render, and keeps its manifests. */
  | { type: 'RenderAgain' };

interface StatusSummary {
  sync: SyncStatus;
  health: HealthStatus;
  revisions: string[];
}

export interface Compared extends StatusSummary {
  stage: 'compared';
  setup: Setup;
  index: ManifestIndex;
  rows: ResourceRow[];
  namespaceIsBehind: boolean;
  target: Target;
  rechecks: Lookup[];
}

/** How far the way from spec to comparison is known: resolve, render, compare. */
export type ReconcileStage =
  | ({ stage: 'invalid'; problems: string[] } & StatusSummary)
  | { stage: 'pending'; setup: Setup; lookup: Lookup }
  | ({ stage: 'failed'; setup: Setup; failure: Explained; rechecks: Lookup[] } & StatusSummary)
  | Compared;

export function subjectOf({ id, observed, context }: ApplicationState, controlNamespace: string): Subject | null {
  return observed && context && { id, controlNamespace, application: observed.application, context };
}

/** The blobs that `reconcileStageOf` reads, and the decisions and the status that follow from it. */
export function applicationDocuments({ observed, context, render, queue }: ApplicationState): Digest[] {
  const digests = [
    observed?.application,
    context?.settings,
    context?.project,
    render?.manifests,
    render?.output,
    queue[0]?.request.request,
  ];
  return digests.filter((digest) => typeof digest === 'string');
}

export function reconcileStageOf(state: ApplicationState, subject: Subject, documents: DocumentReader): ReconcileStage {
  const setup = readSetup(subject, documents);
  if ('problems' in setup)
    return { stage: 'invalid', problems: setup.problems, sync: 'Unknown', health: 'Unknown', revisions: [] };

  const { resolution, refresh, render, renderFailure } = state;
  if (!resolution || resolution.asOf < refresh.version) return { stage: 'pending', setup, lookup: { type: 'Resolve' } };
  const { revisions } = resolution;
  const failed = (failure: Explained, recheck: Lookup): ReconcileStage => {
    // Health goes on being followed for the resources of the last good render.
    const rows = render ? rowsOf(state, setup, documents.read(render.manifests)) : [];
    const health = !render || state.unreachable ? 'Unknown' : healthOf(rows, setup);
    return { stage: 'failed', setup, failure, rechecks: [recheck], sync: 'Unknown', health, revisions };
  };
  const unloadable = ({ message, output }: Explained): Explained => ({
    message: `Failed to load target state: ${message}`,
    output,
  });
  if (resolution.failure) return failed(unloadable(resolution.failure), { type: 'Resolve' });

  const basis = renderBasis(subject, revisions);
  const rendering: Lookup = { type: 'Render', hard: refresh.hard > state.hardRenderedAsOf };
  if (renderFailure?.basis === basis && renderFailure.asOf >= refresh.retry)
    return failed(unloadable(renderFailure), rendering);
  const unreachable = state.unreachable ? { message: `Failed to load live state: ${state.unreachable}` } : null;
  if (render?.basis !== basis || rendering.hard || renderFailure?.basis === basis) {
    return unreachable ? failed(unreachable, rendering) : { stage: 'pending', setup, lookup: rendering };
  }
  // A refresh resolves remote bases again too, and it takes a render to learn which there are.
  if (!unreachable && state.remoteBases && state.remoteBases.asOf < refresh.version)
    return { stage: 'pending', setup, lookup: rendering };

  const signed = signatureVerdict(setup.project.signatures, setup.sources, render.signatures);
  if ('refusal' in signed) return failed({ message: signed.refusal }, rendering);

  const index = documents.read(render.manifests);
  const rows = rowsOf(state, setup, index);
  const compare = (some: ResourceRow[]): Lookup => ({ type: 'Compare', keys: some.map(({ key }) => key) });
  const stale = rows.filter(({ verdict }) => !verdict);
  if (unreachable) return failed(unreachable, compare(stale.length > 0 ? stale : rows.slice(0, 1)));
  if (stale.length > 0) return { stage: 'pending', setup, lookup: compare(stale) };

  const unsettled = rows.filter(
    ({ verdict }) => verdict?.status === 'Unknown' || verdict?.failure?.permanent === false,
  );
  const namespaceIsBehind = namespaceDiffers(state, setup, index, revisions);
  return {
    stage: 'compared',
    setup,
    index,
    rows,
    namespaceIsBehind,
    revisions,
    sync: syncStatusOf(rows, namespaceIsBehind),
    health: healthOf(rows, setup),
    target: targetOf(setup, render, documents),
    // A kind that nothing defines yet may turn out to be cluster-scoped, which changes its objects' identity.
    rechecks: [
      ...(index.entries.some(({ unscoped }) => unscoped) ? [rendering] : []),
      ...(unsettled.length > 0 ? [compare(unsettled)] : []),
    ],
  };
}
