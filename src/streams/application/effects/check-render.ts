import type { ApplicationState } from '../../../domain/application/state.js';
import type { Draft } from '../../../domain/events/index.js';
import type { RenderOutput } from '../../../domain/manifests.js';
import type { KubeObject } from '../../../domain/resource.js';
import { SourceError } from '../../../infra/sources/source-error.js';
import { findUnstableFields } from '../../../infra/sources/unstable-fields.js';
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
  await recorder.documents.load([render.output]);
  const output = recorder.documents.read(render.output);
  // Until the second render, nobody knows which of its values are random.
  if (output.unchecked) return [];
  checkedAt.set(state, since);
  try {
    const sources = await revealedSources(job);
    const prepared = await prepareSources(job, sources, render.revisions, { hard: true, isRecheck: true });
    const { objects } = await prepared.render();
    if (await isAsOnRecord(job, objects, output)) return [];
  } catch (error) {
    // The refresh meets the same failure, and puts it on record.
    if (!(error instanceof SourceError)) throw error;
  }
  return [{ type: 'RefreshRequested', data: { hard: true, cause: 'poll' } }];
}

/** Random values do not count, or a chart's passwords would roll in every interval. */
async function isAsOnRecord({ recorder }: Job, fresh: KubeObject[], output: RenderOutput): Promise<boolean> {
  const { documents, vault } = recorder;
  const digests = output.objects.map(({ manifest }) => manifest);
  await documents.load(digests);
  const originals = await vault.reveal(output.objects.flatMap(({ manifest, sealed }) => (sealed ? [manifest] : [])));
  const recorded = digests.map((digest) => originals.get(digest) ?? documents.read(digest));
  const isRandom = (kind: string, name: string, field: string): boolean =>
    output.unstableFields.some((known) => known.kind === kind && known.name === name && known.fields.includes(field));
  return (
    recorded.length === fresh.length &&
    findUnstableFields(recorded, fresh).every(({ kind, name, fields }) =>
      fields.every((field) => isRandom(kind, name, field)),
    )
  );
}
