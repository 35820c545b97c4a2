import { normalizeRepositoryUrl } from '../../domain/repository-url.js';
import { FULL_SHA } from '../../infra/sources/git/refs.js';
import type { Outline } from '../applications/outline.js';
import type { GitAnswers, Repository } from './git-answers.js';

export type SourceOutline = Outline['sources'][number];

/** A range of versions moves from tag to tag, and those need not descend from each other. */
const IS_RANGE = /[*^~<>=| ]|\.x$/;

export function repositoryKey({ repoURL }: Pick<SourceOutline, 'repoURL'>): string {
  return normalizeRepositoryUrl(repoURL);
}

function branchKey(source: SourceOutline): string {
  return `${repositoryKey(source)} ${source.targetRevision}`;
}

/** Which revisions contain one revision. The log tells by the order in which a branch's heads were seen, and Git tells the rest. */
export class Ancestry {
  /** For each branch, the position at which each of its heads was first seen. */
  private readonly heads = new Map<string, Map<string, number>>();
  private readonly toldByGit = new Map<string, boolean>();

  constructor(
    readonly revision: string,
    private readonly git: GitAnswers,
    /** The log cannot see a force-push, so where it takes few questions, Git confirms what the log says. */
    private readonly confirms: boolean,
  ) {}

  saw(source: SourceOutline, head: string, position: number): void {
    if (IS_RANGE.test(source.targetRevision) || !FULL_SHA.test(head)) return;
    const key = branchKey(source);
    const heads = this.heads.get(key) ?? new Map<string, number>();
    this.heads.set(key, heads.set(head, Math.min(position, heads.get(head) ?? Infinity)));
  }

  wasHeadOf(source: SourceOutline): boolean {
    return this.heads.get(branchKey(source))?.has(this.revision) ?? false;
  }

  /** From what is known already. Undefined if that does not tell. */
  isIn(source: SourceOutline, other: string): boolean | undefined {
    if (other === this.revision) return true;
    // One version of a chart does not contain another.
    if (!FULL_SHA.test(this.revision)) return false;
    const heads = this.heads.get(branchKey(source));
    const [own, others] = [heads?.get(this.revision), heads?.get(other)];
    return this.toldByGit.get(other) ?? (own !== undefined && others !== undefined ? own < others : undefined);
  }

  async askIfIn(source: SourceOutline, repository: Repository, other: string): Promise<boolean | undefined> {
    const known = this.isIn(source, other);
    if (known && this.confirms && other !== this.revision && !this.toldByGit.has(other))
      return this.confirm(source, repository, other);
    if (known !== undefined || !FULL_SHA.test(other)) return known;
    for (const later of (await this.git.between(repository, this.revision, other)) ?? [])
      this.toldByGit.set(later, true);
    if (!this.toldByGit.has(other) && (await this.git.between(repository, other, this.revision))?.length)
      this.toldByGit.set(other, false);
    return this.toldByGit.get(other);
  }

  private async confirm(source: SourceOutline, repository: Repository, other: string): Promise<boolean> {
    const heads = [...(this.heads.get(branchKey(source))?.keys() ?? [])];
    const earlier = heads.filter((head) => this.isIn(source, head) === false);
    const told = await this.git.contains(repository, other, this.revision, earlier);
    if (told !== undefined) this.toldByGit.set(other, told);
    return told ?? true;
  }
}
