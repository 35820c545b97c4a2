import { posix } from 'node:path';
import pLimit from 'p-limit';
import { z } from 'zod';
import { read } from '../../../domain/set/generators/common.js';
import { GenerationError } from '../../../domain/set/templating.js';
import { listAt, textAt } from '../../../lib/json.js';
import { type AwsCredentials, AwsRefusal, awsService, callAwsAction } from '../../cloud/aws-api.js';
import { awsCredentials } from '../../cloud/aws.js';
import { checked, MOST_PAGES } from './http.js';
import { optionalFlag, optionalText, PARALLEL_REPOSITORIES, type Provider, type Repository } from './provider.js';

const REGION = /^[a-z]{2,4}(?:-[a-z]+){1,2}-\d$/;

const Fields = z.object({
  // It becomes part of a host's name.
  region: z
    .string()
    .refine((text) => text === '' || REGION.test(text), 'must be a region such as us-east-1')
    .optional(),
  role: optionalText,
  allBranches: optionalFlag,
  tagFilters: z.array(z.object({ key: z.string(), value: optionalText })).optional(),
});
type TagFilters = z.infer<typeof Fields>['tagFilters'];

const Described = z.object({
  repositoryMetadata: z.object({
    accountId: z.string(),
    repositoryId: z.string(),
    defaultBranch: optionalText,
    cloneUrlHttp: z.string(),
    cloneUrlSsh: z.string(),
  }),
});

const SERVICES = {
  codecommit: { prefix: 'CodeCommit_20150413', token: 'nextToken' },
  tagging: { prefix: 'ResourceGroupsTaggingAPI_20170126', token: 'PaginationToken' },
};
type ServiceName = keyof typeof SERVICES;

class Account {
  constructor(
    private readonly region: string,
    private readonly credentials: AwsCredentials,
  ) {}

  call(name: ServiceName, action: string, input: object): Promise<unknown> {
    const service = awsService(name, this.region, process.env);
    return callAwsAction(service, `${SERVICES[name].prefix}.${action}`, input, this.credentials);
  }

  /** All of a listing, or an error. */
  async list<T>(name: ServiceName, action: string, input: object, member: string, item: z.ZodType<T>): Promise<T[]> {
    const { token } = SERVICES[name];
    const Page = z.object({ [member]: item.array() });
    const { href } = awsService(name, this.region, process.env).url;
    const all: T[] = [];
    for (let pages = 0, next: string | undefined; pages < MOST_PAGES; pages++) {
      const page = await this.call(name, action, { [token]: next, ...input });
      all.push(...(checked(Page, page, href)[member] ?? []));
      next = textAt(page, token);
      if (!next) return all;
    }
    throw new GenerationError(`${action} of AWS has more pages than the limit of ${MOST_PAGES}`);
  }

  async describe(repositoryName: string): Promise<z.infer<typeof Described>['repositoryMetadata']> {
    const answer = await this.call('codecommit', 'GetRepository', { repositoryName });
    return checked(Described, answer, awsService('codecommit', this.region, process.env).url.href).repositoryMetadata;
  }
}

export const awsCodeCommit: Pick<Provider, 'repositories'> = {
  async repositories(written, access) {
    const { role, allBranches, tagFilters, ...fields } = read(Fields, written, 'awsCodeCommit');
    const { env } = process;
    if (!access.mayUseOwnIdentity) throw new GenerationError('awsCodeCommit is only for sets in the control namespace');
    const region = fields.region || env.AWS_REGION || env.AWS_DEFAULT_REGION;
    if (!region) throw new GenerationError('awsCodeCommit needs a region, since AWS_REGION is not set');
    const account = new Account(region, await awsCredentials(awsService('sts', region, env), env, { roleARN: role }));
    const names = new Set(await namesIn(account, tagFilters));
    return pLimit(PARALLEL_REPOSITORIES).map(names, (name) => repositoryOf(account, name, allBranches));
  },
};

/** A repository must have each key, with one of the values that are given for it. */
async function namesIn(account: Account, filters: TagFilters = []): Promise<string[]> {
  if (filters.length === 0) {
    const Named = z.object({ repositoryName: z.string() });
    const listed = await account.list('codecommit', 'ListRepositories', {}, 'repositories', Named);
    return listed.map(({ repositoryName }) => repositoryName);
  }
  const TagFilters = [...new Set(filters.map(({ key }) => key))].map((Key) => ({
    Key,
    Values: filters.flatMap(({ key, value }) => (key === Key && value ? value : [])),
  }));
  const input = { ResourceTypeFilters: ['codecommit:repository'], TagFilters };
  const Tagged = z.object({ ResourceARN: z.string() });
  const tagged = await account.list('tagging', 'GetResources', input, 'ResourceTagMappingList', Tagged);
  return tagged.map(({ ResourceARN }) => ResourceARN.slice(ResourceARN.lastIndexOf(':') + 1));
}

async function repositoryOf(account: Account, repositoryName: string, allBranches = false): Promise<Repository> {
  const { accountId, repositoryId, defaultBranch, cloneUrlHttp, cloneUrlSsh } = await account.describe(repositoryName);
  return {
    organization: accountId,
    repository: repositoryName,
    repositoryId,
    labels: [],
    urls: {
      ssh: cloneUrlSsh,
      https: cloneUrlHttp,
      'https-fips': cloneUrlHttp.replace('//git-codecommit.', '//git-codecommit-fips.'),
    },
    defaultBranch: defaultBranch || undefined,
    async branches() {
      const names = allBranches
        ? await account.list('codecommit', 'ListBranches', { repositoryName }, 'branches', z.string())
        : [defaultBranch ?? ''];
      return names.map((branch) => ({ branch, sha: '' }));
    },
    async hasPath(path, { branch }) {
      const { dir: folderPath, base } = posix.parse(posix.join('/', path));
      if (!base) return true;
      // Only the folder above tells of every kind of entry, and it downloads no file.
      const folder = await account
        .call('codecommit', 'GetFolder', { repositoryName, commitSpecifier: branch, folderPath })
        .catch((error: unknown) => {
          if (!(error instanceof AwsRefusal && error.code === 'FolderDoesNotExistException')) throw error;
        });
      return ['files', 'subFolders', 'symbolicLinks', 'subModules']
        .flatMap((kind) => listAt(folder, kind))
        .some((entry) => textAt(entry, 'relativePath') === base);
    },
  };
}
