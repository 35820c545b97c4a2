import type { Lookup } from '../../../domain/application/reconcile-stage.js';
import { rowsOf } from '../../../domain/application/resource-status.js';
import type { Draft } from '../../../domain/events/index.js';
import { comparisonBasis, renderBasis } from '../../../domain/setup.js';
import { checkRender } from './check-render.js';
import { compareRows } from './compare.js';
import { driftOf } from './drift.js';
import type { Job } from './job.js';
import {
  basesForRecord,
  checkedOutput,
  prepareSources,
  render,
  renderSpecAt,
  resolveRevisions,
  signaturesOf,
  sourceFailure,
} from './render.js';
import { revealedSources } from './sealed-sources.js';

/** The applications of a repository that is down share one try in this time. */
const SHARED_RECHECK_MS = 2_000;

/** Performs an effect of the application's decider. */
export function lookUp(job: Job, lookup: Lookup, isRecheck: boolean): Promise<Draft[]> {
  switch (lookup.type) {
    case 'Resolve':
      return resolve(
        job,
        isRecheck ? Date.now() - SHARED_RECHECK_MS : Date.parse(lookup.since ?? job.state.refresh.time),
      );
    case 'Render':
      return renderTarget(job, lookup.hard, isRecheck);
    case 'CheckRender':
      return checkRender(job, lookup.since);
    case 'RenderAgain':
      return renderAgain(job);
    case 'Compare':
      return compare(job, new Set(lookup.keys));
  }
}

async function resolve(job: Job, notBefore: number): Promise<Draft[]> {
  const asOf = job.state.version;
  try {
    const revisions = await resolveRevisions(job, await revealedSources(job), Math.min(notBefore, Date.now()));
    return [{ type: 'RevisionObserved', data: { asOf, revisions } }];
  } catch (error) {
    return [{ type: 'RevisionFailed', data: { asOf, ...sourceFailure(job, error) } }];
  }
}

async function renderTarget(job: Job, hard: boolean, isRecheck: boolean): Promise<Draft[]> {
  const { version: asOf, resolution, render: last, renderFailure, secretsLost } = job.state;
  const revisions = resolution?.revisions ?? [];
  const basis = renderBasis(job.setup, revisions);
  try {
    const sources = await revealedSources(job);
    const prepared = await prepareSources(job, sources, revisions, { hard, isRecheck });
    const signed = await signaturesOf(job, sources, revisions);
    // If the second render is what failed, the failure lasts until that passes too.
    const postpones = renderFailure?.basis !== basis;
    const rendered = await render(job, prepared, revisions, hard || secretsLost ? [] : [last], { postpones });
    return [
      { type: 'ManifestsRendered', data: { ...rendered, ...signed, asOf, basis, hard, ...basesForRecord(prepared) } },
    ];
  } catch (error) {
    return [{ type: 'RenderFailed', data: { asOf, basis, revisions, ...sourceFailure(job, error) } }];
  }
}

async function renderAgain(job: Job): Promise<Draft[]> {
  const { version: asOf, render: current, remoteBases } = job.state;
  if (!current) throw new Error('there is no render to check');
  const { basis, revisions } = current;
  try {
    const output = await checkedOutput(job, current, () => renderSpecAt(job, current));
    const bases = remoteBases && { remoteBases: remoteBases.bases };
    return [{ type: 'ManifestsRendered', data: { ...current, ...bases, output, asOf, hard: false } }];
  } catch (error) {
    return [{ type: 'RenderFailed', data: { asOf, basis, revisions, ...sourceFailure(job, error) } }];
  }
}

async function compare(job: Job, keys: Set<string>): Promise<Draft[]> {
  const { state, setup, recorder } = job;
  if (!state.render) throw new Error('there is no render to compare');
  const index = recorder.documents.read(state.render.manifests);
  const basis = comparisonBasis(setup);
  const rows = rowsOf(state, setup, index).filter(({ key }) => keys.has(key));

  const drift: Draft[] = [];
  const results = await compareRows(job, index, rows, async (comparison, row) => {
    drift.push(...(await driftOf(job, row, comparison)));
    return comparison.result;
  });
  const data = {
    asOf: state.version,
    cluster: setup.cluster.server,
    basis,
    results: recorder.documents.write(results),
  };
  return [...drift, { type: 'ResourcesCompared', data }];
}
