import pLimit from 'p-limit';
import type { Source } from '../../domain/spec/source.js';
import { SourceError } from '../../infra/sources/source-error.js';
import type { Sources } from '../../infra/sources/sources.js';
import { canonicalJson } from '../../lib/json.js';
import { withDeadline } from '../../lib/pause.js';

const MOST_QUESTIONS = 60;
const PARALLEL_QUESTIONS = 4;
const DEADLINE_MS = 10_000;

/** A repository, and the project whose credentials reach it. */
export interface Repository {
  repoURL: string;
  project: string;
}

/** What one request asks Git where the log cannot tell. Each answer is undefined if it could not be had. */
export class GitAnswers {
  /** Whether a question went unanswered for want of time, or because there were too many. */
  hasGivenUp = false;
  private readonly answers = new Map<string, Promise<unknown>>();
  private readonly limit = pLimit(PARALLEL_QUESTIONS);
  private readonly startedMs = Date.now();

  constructor(private readonly sources: () => Promise<Pick<Sources, 'resolve' | 'answer' | 'contains'>>) {}

  resolve({ repoURL, project }: Repository, targetRevision: string): Promise<string | undefined> {
    return this.ask(['resolve', repoURL, project, targetRevision], async () =>
      (await this.sources()).resolve({ repoURL, targetRevision }, { project, notBefore: this.startedMs }),
    );
  }

  /** The whole SHA, if the repository has the commit. */
  async find(repository: Repository, start: string): Promise<string | undefined> {
    const { repoURL, project } = repository;
    const revision = await this.resolve(repository, start);
    if (!revision?.startsWith(start)) return undefined;
    const source: Source = { repoURL };
    const commit = await this.ask(['commit', repoURL, project, revision], async () =>
      (await this.sources()).answer({ type: 'commit', source, project, revision }),
    );
    return commit && revision;
  }

  /** The commits that lead from `since` up to `revision`. None if `since` is not among its last twenty. */
  async between({ repoURL, project }: Repository, since: string, revision: string): Promise<string[] | undefined> {
    const commits = await this.ask(['commits', repoURL, project, since, revision], async () =>
      (await this.sources()).answer({ type: 'commits', source: { repoURL }, project, revision, since }),
    );
    return Array.isArray(commits) ? commits.map((commit) => commit.revision) : undefined;
  }

  contains(
    repository: Repository,
    revision: string,
    ancestor: string,
    knownWithout: string[],
  ): Promise<boolean | undefined> {
    return this.ask(['contains', repository.repoURL, repository.project, revision, ancestor], async () =>
      (await this.sources()).contains(repository, revision, ancestor, knownWithout),
    );
  }

  /** The head of a branch, and the commits that lead up to it from one that is known. */
  async pushedSince(repository: Repository, known: string, targetRevision: string): Promise<string[]> {
    const head = await this.resolve(repository, targetRevision);
    return !head || head === known ? [] : [head, ...((await this.between(repository, known, head)) ?? [])];
  }

  private ask<T>(question: string[], work: () => Promise<T>): Promise<T | undefined> {
    const key = canonicalJson(question);
    if (!this.answers.has(key)) this.answers.set(key, this.answer(work));
    return this.answers.get(key) as Promise<T | undefined>;
  }

  private async answer<T>(work: () => Promise<T>): Promise<T | undefined> {
    const giveUp = (): undefined => void (this.hasGivenUp = true);
    if (this.answers.size >= MOST_QUESTIONS) return giveUp();
    return this.limit(() => {
      const leftMs = this.startedMs + DEADLINE_MS - Date.now();
      if (leftMs <= 0) return giveUp();
      return withDeadline(leftMs, work()).catch((error: unknown) =>
        error instanceof SourceError ? undefined : giveUp(),
      );
    });
  }
}
