import type { Whereabouts } from '../../contract/index.js';
import { FULL_SHA, SHORT_SHA } from '../../infra/sources/git/refs.js';
import { findStreamsAt } from '../../streams/projections/read/find-releases.js';
import { invalidInput } from '../errors.js';
import { Ancestry, repositoryKey, type SourceOutline } from './ancestry.js';
import { type Candidate, whereaboutsOf } from './candidate.js';
import type { GitAnswers } from './git-answers.js';
import type { RecordView } from './record-view.js';
import { pastsOf, type Status, statusesOf } from './revision-history.js';
import { repositoryOf, standingOf } from './standing.js';

const START_OF_DIGEST = /^(sha256:)?[\da-f]{4,}$/;

/** A revision, and the keys of the sources that it is one of. */
interface Found {
  revision: string;
  origins: Set<string>;
}

/** Null if no application has had the revision as its target, and no repository that `git` may ask has it. */
export async function whereIsRevision(
  record: RecordView,
  candidates: Candidate[],
  ref: string,
  git: GitAnswers,
): Promise<Whereabouts[] | null> {
  const found = (await findInLog(record, candidates, ref)) ?? (await findInGit(candidates, ref, git));
  if (!found) return null;
  const isOrigin = (source: SourceOutline): boolean => found.origins.has(originOf(source, found.revision));
  const concerned = candidates.filter(({ outline }) => outline.sources.some(isOrigin));
  const pasts = await pastsOf(record, concerned);
  const ancestry = new Ancestry(found.revision, git, candidates.length === 1);
  for (const { statuses } of pasts.values()) {
    for (const { outline, revisions, position } of statuses)
      outline.sources.forEach((source, index) => ancestry.saw(source, revisions[index] ?? '', position));
  }
  return Promise.all(
    concerned.map(async (candidate) => {
      const past = pasts.get(candidate.stream) ?? { statuses: [], releases: [] };
      const subjects = candidate.outline.sources
        .map((source, index) => ({ candidate, past, source, index }))
        .filter(({ source }) => isOrigin(source));
      return whereaboutsOf(candidate, await standingOf(subjects, ancestry, git));
    }),
  );
}

/** A commit is one of a whole repository, and a version is one of a single chart. */
function originOf(source: SourceOutline, revision: string): string {
  return START_OF_DIGEST.test(revision) ? repositoryKey(source) : `${repositoryKey(source)} ${source.path}`;
}

async function findInLog(record: RecordView, candidates: Candidate[], ref: string): Promise<Found | null> {
  const streams = new Set(await findStreamsAt(record.db, record.visibility, ref, START_OF_DIGEST.test(ref)));
  const isIt = (revision: string): boolean =>
    revision === ref || (START_OF_DIGEST.test(ref) && revision.startsWith(ref));
  // One application of each repository is enough to learn whose the revision is.
  const witnesses = new Map(
    candidates
      .filter(({ stream }) => streams.has(stream))
      .map(({ outline, state }) => [outline.sources.map((source) => originOf(source, ref)).join(), state.id]),
  );
  const seen: Pick<Status, 'outline' | 'revisions'>[] = [
    ...(await statusesOf(record, [...witnesses.values()])),
    ...candidates.flatMap(({ outline, state }) =>
      [state.resolution, state.lastOperation].flatMap((one) => (one ? { outline, revisions: one.revisions } : [])),
    ),
  ];
  const [revisions, origins] = [new Set<string>(), new Set<string>()];
  for (const { outline, revisions: own } of seen) {
    for (const [index, revision] of own.entries()) {
      const source = outline.sources[index];
      if (!source || !isIt(revision)) continue;
      revisions.add(revision);
      origins.add(originOf(source, revision));
    }
  }
  const [revision, another] = revisions;
  if (another) throw invalidInput([`query.ref: is the start of both ${revision} and ${another}`]);
  return revision ? { revision, origins } : null;
}

/** For a commit that was pushed just now, or together with later ones. */
async function findInGit(candidates: Candidate[], ref: string, git: GitAnswers): Promise<Found | null> {
  if (!FULL_SHA.test(ref) && !SHORT_SHA.test(ref)) return null;
  // To complete an abbreviation takes a repository's whole history, which is too much to fetch of each for a slip of the hand.
  const repositories = new Set(candidates.flatMap(({ outline }) => outline.sources.map(repositoryKey)));
  const searchesAll = FULL_SHA.test(ref) || repositories.size === 1;
  const answers = await Promise.all(
    candidates.flatMap((candidate) =>
      candidate.outline.sources.map(async (source, index) => {
        const repository = repositoryOf(candidate, source, index);
        if (!repository) return [];
        const known = candidate.state.status?.revisions[index] ?? '';
        const revision = searchesAll
          ? await git.find(repository, ref)
          : (await git.pushedSince(repository, known, source.targetRevision)).find((commit) => commit.startsWith(ref));
        return revision ? { revision, origin: repositoryKey(source) } : [];
      }),
    ),
  );
  const having = answers.flat();
  return having[0] ? { revision: having[0].revision, origins: new Set(having.map(({ origin }) => origin)) } : null;
}
