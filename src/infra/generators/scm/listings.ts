import pLimit from 'p-limit';
import { RE2JS } from 're2js';
import { z } from 'zod';
import type { PullRequestAnswer, RepositoryAnswer } from '../../../domain/set/generators/clients.js';
import { read } from '../../../domain/set/generators/common.js';
import { GenerationError } from '../../../domain/set/templating.js';
import type { JsonObject } from '../../../lib/json.js';
import { azureDevOps } from './azure-devops.js';
import { bitbucketCloud, bitbucketServer } from './bitbucket.js';
import { awsCodeCommit } from './codecommit.js';
import { NotFoundError } from './http.js';
import {
  optionalFlag,
  optionalText,
  optionalTexts,
  PARALLEL_REPOSITORIES,
  type Provider,
  type Repository,
  type ScmAccess,
} from './provider.js';
import { gitea, github } from './github.js';
import { gitlab } from './gitlab.js';

const SHARED = { github, gitlab, gitea, bitbucket: bitbucketCloud, bitbucketServer };
const PULL_PROVIDERS = new Map(Object.entries({ ...SHARED, azuredevops: azureDevOps }));
const REPOSITORY_PROVIDERS = new Map(Object.entries({ ...SHARED, azureDevOps, awsCodeCommit }));

const PullOptions = z.object({
  filters: z
    .array(z.object({ branchMatch: optionalText, targetBranchMatch: optionalText, titleMatch: optionalText }))
    .optional(),
  continueOnRepoNotFoundError: optionalFlag,
  requeueAfterSeconds: z.int().optional(),
});

const RepositoryFilter = z.object({
  repositoryMatch: optionalText,
  labelMatch: optionalText,
  branchMatch: optionalText,
  pathsExist: optionalTexts,
  pathsDoNotExist: optionalTexts,
});
type RepositoryFilter = z.infer<typeof RepositoryFilter>;
const RepositoryOptions = z.object({
  filters: z.array(RepositoryFilter).optional(),
  cloneProtocol: z.enum(['', 'ssh', 'https', 'https-fips']).optional(),
  requeueAfterSeconds: z.int().optional(),
});

function providerOf<T extends Partial<Provider>>(
  generator: JsonObject,
  providers: Map<string, T>,
  type: string,
): { provider: T; fields: unknown; options: JsonObject } {
  const [[name, provider] = [], another] = [...providers].filter(([key]) => generator[key]);
  if (!name || !provider || another)
    throw new GenerationError(`${type} needs one of ${[...providers.keys()].join(', ')}`);
  const { [name]: fields, ...options } = generator;
  return { provider, fields, options };
}

function matches(pattern: string | undefined, ...texts: string[]): boolean {
  if (pattern === undefined) return true;
  try {
    const expression = RE2JS.compile(pattern);
    return texts.some((text) => expression.matcher(text).find());
  } catch {
    throw new GenerationError(`the filter ${pattern} is not a valid regular expression`);
  }
}

export async function listPullRequests(generator: JsonObject, access: ScmAccess): Promise<PullRequestAnswer[]> {
  const { provider, fields, options } = providerOf(generator, PULL_PROVIDERS, 'pullRequest');
  const { filters = [], continueOnRepoNotFoundError } = read(PullOptions, options, 'pullRequest');
  const pulls = await provider.pullRequests(fields, access).catch((error: unknown) => {
    if (continueOnRepoNotFoundError && error instanceof NotFoundError) return [];
    throw error;
  });
  const passes = ({ branch, targetBranch, title }: PullRequestAnswer): boolean =>
    filters.some(
      (filter) =>
        matches(filter.branchMatch, branch) &&
        matches(filter.targetBranchMatch, targetBranch) &&
        matches(filter.titleMatch, title),
    );
  return pulls
    .filter((pull) => filters.length === 0 || passes(pull))
    .sort((a, b) => Number(a.number) - Number(b.number));
}

/** As in Argo CD, a repository must pass one of the filters that are only about repositories, and its branch one of the others. */
export async function listRepositories(generator: JsonObject, access: ScmAccess): Promise<RepositoryAnswer[]> {
  const { provider, fields, options } = providerOf(generator, REPOSITORY_PROVIDERS, 'scmProvider');
  const { filters = [], cloneProtocol } = read(RepositoryOptions, options, 'scmProvider');
  const isAboutBranch = (filter: RepositoryFilter): boolean =>
    (filter.branchMatch ?? filter.pathsExist ?? filter.pathsDoNotExist) !== undefined;
  const ofBranches = filters.filter(isAboutBranch);
  const ofRepositories = filters.filter((filter) => !isAboutBranch(filter) && Object.keys(filter).length > 0);
  if (cloneProtocol === 'https-fips' && provider !== awsCodeCommit)
    throw new GenerationError('the cloneProtocol https-fips is only for awsCodeCommit');

  const listed = (await provider.repositories(fields, access)).filter(
    (one) =>
      one.defaultBranch !== undefined &&
      (ofRepositories.length === 0 || ofRepositories.some((filter) => selectsRepository(filter, one))),
  );
  const answers = await pLimit(PARALLEL_REPOSITORIES).map(listed, async (one) => {
    const { organization, repository, repositoryId, labels, urls } = one;
    const url = urls[cloneProtocol || 'ssh'] ?? '';
    const kept: RepositoryAnswer[] = [];
    for (const head of await one.branches()) {
      let passes = ofBranches.length === 0;
      for (const filter of ofBranches) passes ||= await selectsBranch(filter, one, head);
      if (passes) kept.push({ organization, repository, repositoryId, labels, url, ...head });
    }
    return kept;
  });
  const keyOf = ({ organization, repository, branch }: RepositoryAnswer): string =>
    `${organization}/${repository} ${branch}`;
  return answers.flat().sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

function selectsRepository(
  { repositoryMatch, labelMatch }: RepositoryFilter,
  { repository, labels }: Repository,
): boolean {
  return matches(repositoryMatch, repository) && matches(labelMatch, ...labels);
}

async function selectsBranch(
  filter: RepositoryFilter,
  repository: Repository,
  head: { branch: string; sha: string },
): Promise<boolean> {
  if (!selectsRepository(filter, repository) || !matches(filter.branchMatch, head.branch)) return false;
  for (const [paths = [], mustExist] of [
    [filter.pathsExist, true],
    [filter.pathsDoNotExist, false],
  ] as const) {
    for (const path of paths)
      if ((await repository.hasPath(path.replace(/\/+$/, ''), head)) !== mustExist) return false;
  }
  return true;
}
