import type { Digest } from '../../../domain/documents.js';
import { type Json, listAt, sameJson } from '../../../lib/json.js';
import { validSources } from '../../../domain/operation/inputs.js';
import type { RequestDocument, SourceHolder } from '../../../domain/records.js';
import type { Source } from '../../../domain/spec/source.js';
import { conceal } from '../../store/conceal.js';
import { SourceError } from '../../../infra/sources/source-error.js';
import type { Job } from './job.js';

const NOT_KEPT = 'held credentials or Secret values, which are kept only for the current spec and a running sync';

export async function originalOf<T extends SourceHolder>(
  { recorder }: Pick<Job, 'recorder'>,
  digest: Digest<T>,
): Promise<T | undefined> {
  const recorded = recorder.documents.read(digest);
  return recorded.sealed ? (await recorder.vault.reveal([digest])).get(digest) : recorded;
}

function sourcesIn(holder: SourceHolder | undefined): Source[] {
  const sources = holder ? validSources(holder) : [];
  return 'problems' in sources ? [] : sources;
}

/** The sources that a blob holds, with what was sealed put back. A masked value is never handed to a tool in its place. */
export async function revealedSources(
  job: Job,
  holder: Digest<SourceHolder> = job.setup.application,
): Promise<Source[]> {
  const original = await originalOf(job, holder);
  if (original) return sourcesIn(original);

  // As in a rollback. The current spec can stand in where it differs only in its revision.
  const current = sourcesIn(await originalOf(job, job.setup.application));
  return sourcesIn(job.recorder.documents.read(holder)).map((masked) => {
    const { targetRevision } = masked;
    const twin = current.find((source) =>
      sameJson(conceal({ ...source, targetRevision } as Json, job.deps.keyring), masked),
    );
    if (!twin) throw new SourceError(`the source ${masked.repoURL} ${NOT_KEPT}`);
    return { ...twin, targetRevision };
  });
}

export async function revealedManifests(job: Job, request: Digest<RequestDocument>): Promise<string[]> {
  const original = await originalOf(job, request);
  if (!original) throw new SourceError(`the manifests of the request ${NOT_KEPT}`);
  return listAt(original.operation, 'sync', 'manifests').filter((text) => typeof text === 'string');
}
