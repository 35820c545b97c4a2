import { z } from 'zod';
import { read } from '../../../domain/set/generators/common.js';
import { textAt, valueAt } from '../../../lib/json.js';
import { type Answer, at, checked, type Page, withQuery } from './http.js';
import {
  connect,
  exists,
  LOGIN_FIELDS,
  optionalFlag,
  optionalText,
  type Provider,
  type Repository,
  SecretRef,
  TLS_FIELDS,
} from './provider.js';

const Links = z.object({ clone: z.array(z.object({ name: z.string(), href: z.string() })) });

function urlsOf({ clone }: z.infer<typeof Links>): Repository['urls'] {
  const named = (pattern: RegExp): string | undefined => clone.find(({ name }) => pattern.test(name))?.href;
  return { ssh: named(/^ssh$/), https: named(/^https?$/) };
}

const CLOUD_API = 'https://api.bitbucket.org/2.0';
const CloudEnd = z.object({ branch: z.object({ name: z.string() }), commit: z.object({ hash: z.string() }).nullish() });
const CloudPull = z.object({
  id: z.int(),
  title: z.string(),
  source: CloudEnd,
  destination: CloudEnd,
  author: z.object({ nickname: optionalText }).nullish(),
});
const CloudRepository = z.object({
  uuid: z.string(),
  slug: z.string(),
  mainbranch: z.object({ name: z.string() }).nullish(),
  links: Links,
});
const CloudBranch = z.object({ name: z.string(), target: z.object({ hash: z.string() }) });

const byNextMember = ({ body }: Answer): Page => ({
  items: valueAt(body, 'values'),
  next: textAt(body, 'next'),
  total: valueAt(body, 'size'),
});

export const bitbucketCloud: Provider = {
  async pullRequests(written, access) {
    const fields = read(
      z.object({ owner: z.string(), repo: z.string(), api: optionalText, ...LOGIN_FIELDS }),
      written,
      'bitbucket',
    );
    const url = at(fields.api || CLOUD_API)`/repositories/${fields.owner}/${fields.repo}/pullrequests?pagelen=50`;
    const pulls = await access.http.list(url, await connect(fields, access), CloudPull, byNextMember);
    return pulls.map(({ id, title, source, destination, author }) => ({
      number: id,
      title,
      branch: source.branch.name,
      targetBranch: destination.branch.name,
      headSha: source.commit?.hash ?? '',
      labels: [],
      author: author?.nickname ?? '',
    }));
  },

  async repositories(written, access) {
    const Fields = z.object({
      owner: z.string(),
      user: z.string(),
      appPasswordRef: SecretRef,
      allBranches: optionalFlag,
    });
    const { owner, user, appPasswordRef, allBranches } = read(Fields, written, 'bitbucket');
    const [{ http }, url] = [access, at(CLOUD_API)];
    const connection = await connect({ basicAuth: { username: user, passwordRef: appPasswordRef } }, access);
    const listed = await http.list(
      url`/repositories/${owner}?role=member&pagelen=100`,
      connection,
      CloudRepository,
      byNextMember,
    );
    return listed.map(({ uuid, slug, mainbranch, links }) => ({
      organization: owner,
      repository: slug,
      repositoryId: uuid,
      labels: [],
      urls: urlsOf(links),
      defaultBranch: mainbranch?.name,
      async branches() {
        const found = allBranches
          ? await http.list(
              url`/repositories/${owner}/${slug}/refs/branches?pagelen=100`,
              connection,
              CloudBranch,
              byNextMember,
            )
          : [
              (await http.find(
                url`/repositories/${owner}/${slug}/refs/branches/${mainbranch?.name ?? ''}`,
                connection,
                CloudBranch,
              )) ?? [],
            ].flat();
        return found.map(({ name, target }) => ({ branch: name, sha: target.hash }));
      },
      hasPath: (path, { sha }) =>
        exists(http, url`/repositories/${owner}/${slug}/src/${sha}/${path.split('/')}?format=meta`, connection),
    }));
  },
};

const SERVER = { project: z.string(), api: z.string(), ...LOGIN_FIELDS, ...TLS_FIELDS };
const ServerRef = z.object({ displayId: z.string(), latestCommit: z.string() });
const ServerPull = z.object({
  id: z.int(),
  title: z.string(),
  fromRef: ServerRef,
  toRef: ServerRef,
  author: z.object({ user: z.object({ name: z.string() }) }).nullish(),
});
const ServerRepository = z.object({
  id: z.int(),
  slug: z.string(),
  name: z.string(),
  project: z.object({ key: z.string() }),
  links: Links,
});

const serverBase = (api: string): ReturnType<typeof at> => at(`${api.replace(/(\/rest)?\/*$/, '')}/rest/api/1.0`);

function byStart({ body }: Answer, url: URL): Page {
  const { isLastPage, nextPageStart } = checked(
    z.object({ isLastPage: z.boolean(), nextPageStart: z.int().nullish() }),
    body,
    url.href,
  );
  return {
    items: valueAt(body, 'values'),
    next: isLastPage ? undefined : withQuery(url, { start: nextPageStart ?? 0 }),
  };
}

export const bitbucketServer: Provider = {
  async pullRequests(written, access) {
    const fields = read(z.object({ repo: z.string(), ...SERVER }), written, 'bitbucketServer');
    const url = serverBase(fields.api)`/projects/${fields.project}/repos/${fields.repo}/pull-requests?limit=100`;
    const pulls = await access.http.list(url, await connect(fields, access), ServerPull, byStart);
    return pulls.map(({ id, title, fromRef, toRef, author }) => ({
      number: id,
      title,
      branch: fromRef.displayId,
      targetBranch: toRef.displayId,
      headSha: fromRef.latestCommit,
      labels: [],
      author: author?.user.name ?? '',
    }));
  },

  async repositories(written, access) {
    const fields = read(z.object({ allBranches: optionalFlag, ...SERVER }), written, 'bitbucketServer');
    const [{ http }, url, connection] = [access, serverBase(fields.api), await connect(fields, access)];
    const repositories: Repository[] = [];
    for (const {
      id,
      slug,
      name,
      project: { key },
      links,
    } of await http.list(url`/projects/${fields.project}/repos?limit=100`, connection, ServerRepository, byStart)) {
      const main = await http.find(url`/projects/${key}/repos/${slug}/branches/default`, connection, ServerRef);
      repositories.push({
        organization: key,
        repository: name,
        repositoryId: id,
        labels: [],
        urls: urlsOf(links),
        defaultBranch: main?.displayId,
        async branches() {
          const found = fields.allBranches
            ? await http.list(url`/projects/${key}/repos/${slug}/branches?limit=100`, connection, ServerRef, byStart)
            : [main ?? []].flat();
          return found.map(({ displayId, latestCommit }) => ({ branch: displayId, sha: latestCommit }));
        },
        hasPath: (path, { branch }) =>
          exists(
            http,
            url`/projects/${key}/repos/${slug}/browse/${path.split('/')}?at=${branch}&type=true`,
            connection,
          ),
      });
    }
    return repositories;
  },
};
