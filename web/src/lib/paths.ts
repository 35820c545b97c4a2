import type { ApplicationId } from '../api/types.js';

/** A list repeats its parameter, and what is undefined or empty is left out. */
export function searchOf(query: object = {}): string {
  const search = new URLSearchParams();
  for (const [key, value] of Object.entries(query) as [string, string | number | string[] | undefined][]) {
    if (value === '') continue;
    for (const item of [value ?? []].flat()) search.append(key, String(item));
  }
  return search.size > 0 ? `?${search.toString()}` : '';
}

export function applicationPath({ namespace, name }: ApplicationId): string {
  return `/applications/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
}

export function operationPath(id: string): string {
  return `/operations/${encodeURIComponent(id)}`;
}

/** From `NAMESPACE/NAME`. */
export function idOf(application: string): ApplicationId {
  const [namespace = '', name = ''] = application.split('/');
  return { namespace, name };
}
