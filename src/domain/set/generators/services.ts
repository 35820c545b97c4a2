// The generators that ask a service: a plugin, or a Git host's API.
import { z } from 'zod';
import { flatten } from '../templating.js';
import { AnyMap, COMMON_FIELDS, type Generator, normalized, read, slug, withValues } from './common.js';

const PluginFields = z.object({
  configMapRef: z.object({ name: z.string() }),
  input: z.object({ parameters: AnyMap.optional() }).optional(),
  ...COMMON_FIELDS,
});

export const plugin: Generator = async (fields, { clients, templating }) => {
  const { configMapRef, input: { parameters = {} } = {}, values } = read(PluginFields, fields, 'plugin');
  return (await clients.plugin(configMapRef.name, parameters)).map((answer) => {
    const all = { ...answer, generator: { input: { parameters } } };
    return withValues(templating.isGo ? all : flatten(all), values, templating);
  });
};

export const pullRequest: Generator = async (fields, { clients, templating }) => {
  const values = read(COMMON_FIELDS.values, fields.values, 'pullRequest.values');
  return (await clients.pullRequests(fields)).map(
    ({ number, title, branch, targetBranch, headSha, labels, author }) => {
      const parameters = {
        number: String(number),
        title,
        branch,
        branch_slug: slug(branch),
        target_branch: targetBranch,
        target_branch_slug: slug(targetBranch),
        head_sha: headSha,
        head_short_sha: headSha.slice(0, 8),
        head_short_sha_7: headSha.slice(0, 7),
        author,
        ...(templating.isGo && { labels }),
      };
      return withValues(parameters, values, templating);
    },
  );
};

export const scmProvider: Generator = async (fields, { clients, templating }) => {
  const values = read(COMMON_FIELDS.values, fields.values, 'scmProvider.values');
  return (await clients.repositories(fields)).map(
    ({ organization, repository, repositoryId, url, branch, sha, labels }) => {
      const parameters = {
        organization,
        repository,
        repository_id: String(repositoryId),
        url,
        branch,
        branchNormalized: normalized(branch),
        sha,
        short_sha: sha.slice(0, 8),
        short_sha_7: sha.slice(0, 7),
        labels: labels.join(','),
      };
      return withValues(parameters, values, templating);
    },
  );
};
