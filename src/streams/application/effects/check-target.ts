import { subjectOf } from '../../../domain/application/reconcile-stage.js';
import type { DataOf, Draft } from '../../../domain/events/index.js';
import { readSetup } from '../../../domain/setup.js';
import { sameJson } from '../../../lib/json.js';
import { prepareSources, render, resolveRevisions, sourceFailure } from './render.js';
import { revealedSources } from './sealed-sources.js';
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
  const followsTarget = 'sources' in setup && overrides.length === 0 && trigger !== 'rollback';
  const { head, found }: Found = followsTarget
    ? await findHead({ ...job, setup })
    : { head: { revisions: operation.revisions }, found: [] };

  const { number: attempt, targetCheck } = operation.attempt;
  if (head.failure && targetCheck?.data.failure) return [];
  const { application, context } = subject;

  return [...found, { type: 'TargetChecked', data: { asOf, attempt, application, context, ...head } }];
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
    const { manifests } = await render(job, await prepareSources(job, sources, revisions), revisions, [
      operation.render,
      state.render,
    ]);
    return { head: { revisions, manifests }, found };
  } catch (error) {
    return { head: { revisions, failure: sourceFailure(job, error) }, found: [] };
  }
}
