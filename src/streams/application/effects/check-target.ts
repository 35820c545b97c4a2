import { subjectOf } from '../../../domain/application/reconcile-stage.js';
import type { DataOf, Draft } from '../../../domain/events/index.js';
import { readSetup, type Subject } from '../../../domain/setup.js';
import { RequestFailedError } from '../../../infra/cluster/failures.js';
import { sameJson } from '../../../lib/json.js';
import { prepareSources, render, resolveRevisions, sourceFailure } from './render.js';
import { originalOf, revealedSources } from './sealed-sources.js';
import type { OperationJob } from './task-job.js';

interface Found {
  head: Pick<DataOf<'TargetChecked'>, 'revisions' | 'manifests' | 'failure'>;
  /** Tells the application's decider of a new head, so that its sync follows without waiting for a poll. */
  found: Draft[];
}

/** Finds out what the Application asks for by now, so that nothing is pruned that a later commit has put back. */
export async function checkTarget(job: OperationJob): Promise<Draft[]> {
  const { state, operation, recorder, deps } = job;
  const asOf = state.version;
  const subject = subjectOf(state, deps.scope.controlNamespace) ?? job.setup;
  const setup = readSetup(subject, recorder.documents);
  const { overrides, trigger } = operation.started;
  // A rollback, or a sync of some other revision, is meant to depart from the target.
  const followsTarget =
    'sources' in setup && overrides.length === 0 && trigger !== 'rollback' && trigger !== 'deletion';
  const { revisions } = operation;
  let result: Found = { head: { revisions }, found: [] };
  if (!(await isOnRecord(job, subject)))
    result.head.failure = { message: 'the Application has changed, and that is not on record yet' };
  else if (followsTarget) result = await findHead({ ...job, setup });
  const { head, found } = result;

  const { number: attempt, targetCheck } = operation.attempt;
  if (head.failure && targetCheck?.data.failure) return [];
  const { application, context } = subject;

  return [...found, { type: 'TargetChecked', data: { asOf, attempt, application, context, ...head } }];
}

/** After a restore, or while no watcher runs, the log may be any distance behind the Application. */
async function isOnRecord(job: OperationJob, { id, application }: Subject): Promise<boolean> {
  try {
    const [live, recorded] = await Promise.all([
      job.deps.clusters.local.get({ group: 'argoproj.io', kind: 'Application', ...id }),
      originalOf(job, application),
    ]);
    return live?.metadata.uid === job.operation.started.uid && sameJson(live.spec ?? {}, recorded?.spec);
  } catch (error) {
    if (error instanceof RequestFailedError) return false;
    throw error;
  }
}

async function findHead(job: OperationJob): Promise<Found> {
  const { state, setup, operation } = job;
  const asOf = state.version;
  let revisions: string[] = [];
  try {
    const sources = await revealedSources(job);
    revisions = await resolveRevisions(job, sources, Date.now());
    const found: Draft[] = sameJson(revisions, state.resolution?.revisions)
      ? []
      : [{ type: 'RevisionObserved', data: { asOf, revisions } }];
    if (setup.application === operation.started.application && sameJson(revisions, operation.revisions))
      return { head: { revisions }, found };
    const prepared = await prepareSources(job, sources, revisions);
    const { manifests } = await render(job, prepared, revisions, [operation.render, state.render], { postpones: true });
    return { head: { revisions, manifests }, found };
  } catch (error) {
    return { head: { revisions, failure: sourceFailure(job, error) }, found: [] };
  }
}
