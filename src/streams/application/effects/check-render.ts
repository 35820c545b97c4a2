import type { ApplicationState } from '../../../domain/application/state.js';
import type { Draft } from '../../../domain/events/index.js';
import { SourceError } from '../../../infra/sources/source-error.js';
import { sameJson } from '../../../lib/json.js';
import type { Job } from './job.js';
import { prepareSources } from './render.js';
import { revealedSources } from './sealed-sources.js';

/** A check that finds nothing is not on record, and other rechecks may wake a stream many times in one interval. */
const checkedAt = new WeakMap<ApplicationState, string>();

/** Renders afresh, and asks for a hard refresh only if that would change something, so that an idle system stays quiet. */
export async function checkRender(job: Job, since: string): Promise<Draft[]> {
  const { state, recorder } = job;
  const { render, reconciledAt } = state;
  if (!render || (checkedAt.get(state) ?? reconciledAt ?? '') >= since) return [];
  checkedAt.set(state, since);
  try {
    const sources = await revealedSources(job);
    const prepared = await prepareSources(job, sources, render.revisions, { hard: true, isRecheck: true });
    const fresh = (await prepared.render()).objects.map((object) => recorder.vault.storeManifest(object));
    await recorder.documents.load([render.output]);
    if (sameJson(fresh, recorder.documents.read(render.output).objects)) return [];
  } catch (error) {
    // The refresh meets the same failure, and puts it on record.
    if (!(error instanceof SourceError)) throw error;
  }
  return [{ type: 'RefreshRequested', data: { hard: true, cause: 'poll' } }];
}
