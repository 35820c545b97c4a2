const USER_INFO = /\b([a-z][a-z0-9+.-]*:\/\/)([^\s/?#]*)@/gi;

/** Takes the credentials out of every URL in a text. An SSH user name is no secret, and stays. */
export function withoutCredentials(text: string): string {
  if (!text.includes('@')) return text;
  return text.replace(USER_INFO, (_match, scheme: string, userInfo: string) =>
    scheme.toLowerCase() === 'ssh://' ? `${scheme}${userInfo.split(':')[0]}@` : scheme,
  );
}

/** The form in which Argo CD compares repository URLs: lower case, without `.git`, and `git@host:path` as `git@host/path`. */
export function normalizeRepositoryUrl(url: string): string {
  const bare = withoutCredentials(url.trim())
    .toLowerCase()
    .replace(/\/$/, '')
    .replace(/\.git$/, '');
  return bare.includes('://') ? bare.replace(/^ssh:\/\//, '') : bare.replace(/^([^@/]+@[^:/]+):/, '$1/');
}
