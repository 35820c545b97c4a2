import type { Source } from '../../domain/spec/source.js';
import { FULL_SHA } from './git/refs.js';
import { highestMatch, isConstraint } from './versions.js';

export interface Push {
  provider: string;
  /** The repository's URLs, in all the forms that the provider gave. */
  repositories: string[];
  /** Full names, such as `refs/heads/main`. A registry's tag is given as `refs/tags/1.0.0`. */
  refs: string[];
  /** Not every provider tells it. */
  defaultBranch?: string;
}

/** Whether a push may have changed what a source's `targetRevision` resolves to. */
export function pushConcerns({ repositories, refs, defaultBranch }: Push, source: Source): boolean {
  const isPackage = !!source.chart || source.repoURL.startsWith('oci://');
  const pushed = repositories.filter((url) => url.startsWith('oci://') === isPackage).map(hostAndPath);
  const place = hostAndPath(source.repoURL);
  if (!pushed.includes(place) && !(source.chart && pushed.includes(`${place}/${source.chart}`))) return false;
  if (isPackage) return refs.some((ref) => tagConcerns(ref.slice('refs/tags/'.length), source));
  const revision = source.targetRevision?.trim() || 'HEAD';
  if (FULL_SHA.test(revision)) return false;
  const tags = `refs/tags/${source.tagPrefix ?? ''}`;
  return refs.some((ref) => {
    if (revision === 'HEAD')
      return defaultBranch ? ref === `refs/heads/${defaultBranch}` : ref.startsWith('refs/heads/');
    if (['', 'refs/', 'refs/heads/', 'refs/tags/'].some((prefix) => prefix + revision === ref)) return true;
    return (
      ref.startsWith(tags) && isConstraint(revision) && highestMatch([ref.slice(tags.length)], revision) !== undefined
    );
  });
}

function tagConcerns(tag: string, { chart, targetRevision = '' }: Source): boolean {
  const wanted = targetRevision.trim().replace(/^(?:HEAD)?$/, chart ? '*' : 'latest');
  return tag === wanted || highestMatch([tag.replace('_', '+')], wanted) !== undefined;
}

/** What the HTTP and SSH addresses of one repository share. Some providers have a second host name for SSH. */
function hostAndPath(url: string): string {
  return url
    .trim()
    .toLowerCase()
    .replace(/^(\w+:\/\/(?:[^/]*@)?[^/:]+)(?::\d+)?/, '$1')
    .replace(/^(?:\w+:\/\/)?(?:[^/]*@)?(?:(?:alt)?ssh\.)?([^/:]+)[:/]+/, '$1/')
    .replace(/^(?:dev\.azure\.com|vs-ssh\.visualstudio\.com)\/(?:v3\/)?/, 'dev.azure.com/')
    .replace(/^([^./]+)\.visualstudio\.com\/(?:defaultcollection\/)?/, 'dev.azure.com/$1/')
    .replace('/_git/', '/')
    .replace(/(?:\.git)?\/?$/, '');
}

/** A pull request was opened, changed or closed. */
export interface PullRequestChange {
  provider: string;
  /** What a generator may call the repository, in lower case. */
  names: string[];
}
