import { expect, it } from '@jest/globals';
import { listRepositories } from '../../src/infra/generators/scm/listings.js';
import { REGION, role, startAws, USER } from './aws-stand-in.js';
import { type Reply, standIn, useEnvironment } from './support.js';

const HOST = `git-codecommit.${REGION}.amazonaws.com/v1/repos`;
const TAGS: Record<string, Record<string, string>> = { shop: { team: 'red' }, docs: { team: 'blue' }, empty: {} };
const refusal = (__type: string): Reply => [400, { __type, message: 'hunter2' }];

/** One item on each page. */
function page(member: string, items: unknown[], token: string, input: any): Reply {
  const at = Number(input[token] ?? 0);
  return [200, { [member]: items.slice(at, at + 1), [token]: at + 1 < items.length ? String(at + 1) : undefined }];
}

const ACTIONS: Record<string, (input: any) => Reply> = {
  'CodeCommit_20150413.ListRepositories': (input) =>
    page(
      'repositories',
      Object.keys(TAGS).map((repositoryName) => ({ repositoryName })),
      'nextToken',
      input,
    ),
  'CodeCommit_20150413.GetRepository': ({ repositoryName: name }) => {
    const urls = { cloneUrlHttp: `https://${HOST}/${name}`, cloneUrlSsh: `ssh://${HOST}/${name}` };
    const defaultBranch = name === 'empty' ? undefined : 'main';
    return [
      200,
      { repositoryMetadata: { accountId: '111122223333', repositoryId: `id-${name}`, defaultBranch, ...urls } },
    ];
  },
  'CodeCommit_20150413.ListBranches': (input) => page('branches', ['main', 'next'], 'nextToken', input),
  'CodeCommit_20150413.GetFolder': ({ commitSpecifier, folderPath }) => {
    if (folderPath === '/locked') return refusal('EncryptionKeyAccessDeniedException');
    return commitSpecifier === 'next' && folderPath === '/k8s'
      ? [200, { files: [{ relativePath: 'app.yaml' }], subFolders: [] }]
      : refusal('FolderDoesNotExistException');
  },
  'ResourceGroupsTaggingAPI_20170126.GetResources': (input) => {
    const tagged = Object.keys(TAGS)
      .filter((name) => input.TagFilters.every(({ Key, Values }: any) => Values.includes(TAGS[name][Key])))
      .map((name) => ({ ResourceARN: `arn:aws:codecommit:${REGION}:111122223333:${name}` }));
    return page('ResourceTagMappingList', tagged, 'PaginationToken', input);
  },
};

const aws = await startAws();
const callers = new Set<string | undefined>();
const api = await standIn((asked) => {
  const action = String(asked.headers['x-amz-target']);
  const caller = aws.signer(asked, action.startsWith('CodeCommit') ? 'codecommit' : 'tagging');
  callers.add(caller);
  return caller ? ACTIONS[action](JSON.parse(asked.body)) : refusal('InvalidSignatureException');
});
useEnvironment({ ...USER, AWS_REGION: REGION, AWS_ENDPOINT_URL: api.url, AWS_ENDPOINT_URL_STS: aws.url });

function list(awsCodeCommit: object, options = {}, mayUseOwnIdentity = true) {
  callers.clear();
  return listRepositories({ awsCodeCommit, ...options } as any, { mayUseOwnIdentity } as any);
}

it('lists the default branch of each repository that has one', async () => {
  expect(await list({})).toEqual(
    ['docs', 'shop'].map((name) => ({
      organization: '111122223333',
      repository: name,
      repositoryId: `id-${name}`,
      url: `ssh://${HOST}/${name}`,
      branch: 'main',
      sha: '',
      labels: [],
    })),
  );
});

it('lists by tags and paths, as a role', async () => {
  const tagFilters = ['red', 'green'].map((value) => ({ key: 'team', value }));
  const options = { cloneProtocol: 'https-fips', filters: [{ pathsExist: ['k8s/app.yaml'] }] };

  expect(await list({ role: role('deployer'), allBranches: true, tagFilters }, options)).toMatchObject([
    { branch: 'next', url: `https://git-codecommit-fips.${REGION}.amazonaws.com/v1/repos/shop` },
  ]);
  expect([...callers]).toEqual([role('deployer')]);
});

it('takes no refusal for a missing path, and quotes none', async () => {
  await expect(list({}, { filters: [{ pathsExist: ['locked/a'] }] })).rejects.toThrow(
    /^AWS CODECOMMIT refused \(HTTP 400, EncryptionKeyAccessDeniedException\)$/,
  );
});

it("asks nothing for a tenant's set, or in a region that is none", async () => {
  await expect(list({}, {}, false)).rejects.toThrow('only for sets in the control namespace');
  await expect(list({ region: 'a.invalid/' })).rejects.toThrow('must be a region');
  expect(callers.size).toBe(0);
});
