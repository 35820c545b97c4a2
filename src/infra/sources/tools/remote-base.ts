export interface RemoteBase {
  url: string;
  path: string;
  revision: string;
  /** Nothing in it says Git, so it may also be the URL of one file. */
  ambiguous: boolean;
}

const HOST = /^(?:[a-z][a-z+]*:\/\/[^/]*(?:\/|$)|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i;
const REPOSITORY_END = [/^(.*?_git\/[^/]+)(?:\/+(.*))?$/, /^(.*?)\/\/(.*)$/, /^(.*?\.git)(?:\/(.*))?$/];

export function isRemote(reference: string): boolean {
  return HOST.test(reference.replace(/^git::/i, ''));
}

/** Reads a remote reference in Kustomize's forms, such as `https://host/org/repo//path?ref=v1`. Null for a file's URL. */
export function parseRemoteBase(reference: string): RemoteBase | null {
  const [address = '', query = ''] = reference.replace(/^git::/i, '').split('?', 2);
  const host = HOST.exec(address)?.[0] ?? '';
  const rest = address.slice(host.length);
  const isHttp = /^https?:/i.test(host);
  if (isHttp && /\.(?:ya?ml|json)$/i.test(rest)) return null;
  const marked = REPOSITORY_END.map((pattern) => pattern.exec(rest)).find(Boolean);
  const unmarked = host.startsWith('file:') ? [] : /^([^/]+\/[^/]+)\/(.*)$/.exec(rest);
  const [, repository = rest, path = ''] = marked ?? unmarked ?? [];
  // A `+` is part of a tag such as v1.2.3+k3s1, and no space.
  const parameters = new URLSearchParams(query.replaceAll('+', '%2B'));
  const revision = parameters.get('ref') ?? parameters.get('version') ?? '';
  const prefix = host.replace(/^github\.com[:/]/i, 'https://github.com/').replace(/^([\w.-]+@[\w.-]+)\/$/, '$1:');
  return { url: prefix + repository, path, revision, ambiguous: isHttp && !marked && !revision };
}
