import { z } from 'zod';
import { read } from '../../../domain/set/generators/common.js';
import { at, byLinkHeader, withQuery } from './http.js';
import {
  connect,
  exists,
  optionalFlag,
  optionalText,
  optionalTexts,
  type Provider,
  SecretRef,
  TLS_FIELDS,
} from './provider.js';

const COMMON = { api: optionalText, tokenRef: SecretRef.optional(), ...TLS_FIELDS };
const PullFields = z.object({ project: z.string(), labels: optionalTexts, pullRequestState: optionalText, ...COMMON });
const RepositoryFields = z.object({
  group: z.string(),
  topic: optionalText,
  allBranches: optionalFlag,
  includeSubgroups: optionalFlag,
  includeSharedProjects: optionalFlag,
  includeArchivedRepos: optionalFlag,
  ...COMMON,
});

const MergeRequest = z.object({
  iid: z.int(),
  title: z.string(),
  source_branch: z.string(),
  target_branch: z.string(),
  sha: z.string().nullish(),
  labels: z.array(z.string()),
  author: z.object({ username: z.string() }).nullish(),
});
const Project = z.object({
  id: z.int(),
  path: z.string(),
  namespace: z.object({ full_path: z.string() }),
  default_branch: z.string().nullish(),
  topics: optionalTexts,
  tag_list: optionalTexts,
  ssh_url_to_repo: z.string(),
  http_url_to_repo: z.string(),
});
const Branch = z.object({ name: z.string(), commit: z.object({ id: z.string() }) });

const base = (api = ''): ReturnType<typeof at> =>
  at(`${(api || 'https://gitlab.com').replace(/(\/api\/v4)?\/*$/, '')}/api/v4`);

export const gitlab: Provider = {
  async pullRequests(written, access) {
    const fields = read(PullFields, written, 'gitlab');
    const query = {
      per_page: 100,
      labels: fields.labels?.join(',') || undefined,
      state: fields.pullRequestState || undefined,
    };
    const url = withQuery(base(fields.api)`/projects/${fields.project}/merge_requests`, query);
    const requests = await access.http.list(url, await connect(fields, access), MergeRequest, byLinkHeader);
    return requests.map(({ iid, title, source_branch, target_branch, sha, labels, author }) => ({
      number: iid,
      title,
      branch: source_branch,
      targetBranch: target_branch,
      headSha: sha ?? '',
      labels,
      author: author?.username ?? '',
    }));
  },

  async repositories(written, access) {
    const fields = read(RepositoryFields, written, 'gitlab');
    const [{ http }, url, connection] = [access, base(fields.api), await connect(fields, access)];
    const query = {
      per_page: 100,
      include_subgroups: fields.includeSubgroups ?? false,
      with_shared: fields.includeSharedProjects ?? true,
      topic: fields.topic || undefined,
      archived: fields.includeArchivedRepos || undefined,
    };
    const projects = await http.list(
      withQuery(url`/groups/${fields.group}/projects`, query),
      connection,
      Project,
      byLinkHeader,
    );
    return projects.map(({ id, path, namespace, default_branch: defaultBranch, ...project }) => ({
      organization: namespace.full_path,
      repository: path,
      repositoryId: id,
      labels: project.topics?.length ? project.topics : (project.tag_list ?? []),
      urls: { ssh: project.ssh_url_to_repo, https: project.http_url_to_repo },
      defaultBranch: defaultBranch ?? undefined,
      async branches() {
        const found = fields.allBranches
          ? await http.list(url`/projects/${id}/repository/branches?per_page=100`, connection, Branch, byLinkHeader)
          : [
              (await http.find(url`/projects/${id}/repository/branches/${defaultBranch ?? ''}`, connection, Branch)) ??
                [],
            ].flat();
        return found.map(({ name, commit }) => ({ branch: name, sha: commit.id }));
      },
      async hasPath(file, { branch }) {
        if (await exists(http, url`/projects/${id}/repository/files/${file}?ref=${branch}`, connection)) return true;
        // Before version 17.7, a folder that does not exist is an empty list.
        const entries = await http.find(
          url`/projects/${id}/repository/tree?path=${file}&ref=${branch}`,
          connection,
          z.array(z.unknown()),
        );
        return Boolean(entries?.length);
      },
    }));
  },
};
