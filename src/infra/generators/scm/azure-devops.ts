import { z } from 'zod';
import { read } from '../../../domain/set/generators/common.js';
import { listAt, valueAt } from '../../../lib/json.js';
import { type Answer, at, type Connection, type Page, withQuery } from './http.js';
import {
  connect,
  exists,
  optionalFlag,
  optionalText,
  optionalTexts,
  type Provider,
  type ScmAccess,
  SecretRef,
  withLabels,
} from './provider.js';

const PAGE_SIZE = 100;
const VERSION = { 'api-version': '6.0' };
const COMMON = { organization: z.string(), api: optionalText };

const Pull = z.object({
  pullRequestId: z.int(),
  title: z.string(),
  sourceRefName: z.string(),
  targetRefName: z.string(),
  lastMergeSourceCommit: z.object({ commitId: z.string() }).optional(),
  labels: z.array(z.object({ name: z.string() })).optional(),
  createdBy: z.object({ uniqueName: optionalText }).optional(),
});
const Listed = z.object({
  id: z.string(),
  name: z.string(),
  defaultBranch: optionalText,
  remoteUrl: optionalText,
  isDisabled: optionalFlag,
});
const Ref = z.object({ name: z.string(), objectId: z.string() });

const base = (api = ''): ReturnType<typeof at> => at(api || 'https://dev.azure.com');
const branchOf = (ref: string): string => ref.replace(/^refs\/heads\//, '');

/** A personal access token is the password of a user with no name. */
const withToken = (passwordRef: z.infer<typeof SecretRef> | undefined, access: ScmAccess): Promise<Connection> =>
  connect({ basicAuth: passwordRef && { username: '', passwordRef } }, access);

function bySkip({ body }: Answer, url: URL): Page {
  const skip = Number(url.searchParams.get('$skip')) + PAGE_SIZE;
  return {
    items: valueAt(body, 'value'),
    next: listAt(body, 'value').length < PAGE_SIZE ? undefined : withQuery(url, { $skip: skip }),
  };
}

function byContinuation({ body, headers }: Answer, url: URL): Page {
  const continuationToken = headers['x-ms-continuationtoken']?.toString();
  return { items: valueAt(body, 'value'), next: continuationToken && withQuery(url, { continuationToken }) };
}

export const azureDevOps: Provider = {
  async pullRequests(written, access) {
    const Fields = z.object({
      project: z.string(),
      repo: z.string(),
      tokenRef: SecretRef.optional(),
      labels: optionalTexts,
      ...COMMON,
    });
    const { api, organization, project, repo, tokenRef, labels } = read(Fields, written, 'azuredevops');
    const url = withQuery(base(api)`/${organization}/${project}/_apis/git/repositories/${repo}/pullrequests`, {
      $top: PAGE_SIZE,
      ...VERSION,
    });
    const pulls = await access.http.list(url, await withToken(tokenRef, access), Pull, bySkip);
    const answers = pulls.flatMap(({ lastMergeSourceCommit: commit, ...pull }) =>
      commit
        ? {
            number: pull.pullRequestId,
            title: pull.title,
            branch: branchOf(pull.sourceRefName),
            targetBranch: branchOf(pull.targetRefName),
            headSha: commit.commitId,
            labels: pull.labels?.map(({ name }) => name) ?? [],
            author: pull.createdBy?.uniqueName?.split('@')[0] ?? '',
          }
        : [],
    );
    return withLabels(answers, labels);
  },

  async repositories(written, access) {
    const Fields = z.object({
      teamProject: z.string(),
      accessTokenRef: SecretRef,
      allBranches: optionalFlag,
      ...COMMON,
    });
    const { api, organization, teamProject, accessTokenRef, allBranches } = read(Fields, written, 'azureDevOps');
    const [{ http }, connection] = [access, await withToken(accessTokenRef, access)];
    const url = at(base(api)`/${organization}/${teamProject}/_apis/git/repositories`);
    const listed = await http.list(withQuery(url``, VERSION), connection, Listed, byContinuation);
    return listed.map(({ id, name, defaultBranch, remoteUrl, isDisabled }) => ({
      organization,
      repository: name,
      repositoryId: id,
      labels: [],
      // Argo CD gives the HTTPS address whatever `cloneProtocol` says.
      urls: { ssh: remoteUrl, https: remoteUrl },
      defaultBranch: isDisabled ? undefined : defaultBranch && branchOf(defaultBranch),
      async branches() {
        const filter = allBranches ? 'heads/' : defaultBranch?.slice('refs/'.length);
        const refs = await http.list(
          withQuery(url`/${id}/refs`, { filter, ...VERSION }),
          connection,
          Ref,
          byContinuation,
        );
        return refs
          .filter((ref) => allBranches || ref.name === defaultBranch)
          .map((ref) => ({ branch: branchOf(ref.name), sha: ref.objectId }));
      },
      hasPath: (path, { branch }) =>
        exists(
          http,
          withQuery(url`/${id}/items`, { path, 'versionDescriptor.version': branch, $format: 'json', ...VERSION }),
          connection,
        ),
    }));
  },
};
