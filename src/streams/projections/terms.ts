import type { ResourceRef } from '../../domain/resource.js';
import { clip } from '../../lib/text.js';

type Subject = 'actor' | 'project' | 'cluster' | 'revision' | 'resource' | 'image' | 'plan';

/** An entry of a GIN index must fit in a third of a page. */
const LONGEST_VALUE = 500;

/** Revisions are indexed by this many of their first characters. */
export const REVISION_STEM = 4;

/** An entry of the `terms` column, through which one index serves most filters. */
export function term(subject: Subject, value: string): string {
  return `${subject}:${clip(value, LONGEST_VALUE)}`;
}

export function revisionTerm(revision: string): string {
  return term('revision', revision.slice(0, REVISION_STEM));
}

export function resourceTerm(kind: string, ...path: string[]): string {
  return term('resource', [kind.toLowerCase(), ...path].join('/'));
}

/** The first is the most exact. */
export function resourceTerms({ kind, namespace, name }: ResourceRef): string[] {
  return [...(namespace ? [resourceTerm(kind, namespace, name)] : []), resourceTerm(kind, name)];
}

/** `ghcr.io/acme/web:1.2` is found as that, as `acme/web` and as `web:1.2`, and a pinned image by its digest too. */
export function imageTerms(image: string): string[] {
  const [tagged = '', digest] = image.split('@');
  const repository = tagged.replace(/:[^:/]*$/, '');
  const tails = (name: string): string[] => name.split('/', 10).map((_, from) => name.split('/').slice(from).join('/'));
  const names = [image, tagged, repository].flatMap(tails);
  return [...names, ...(digest ? [digest] : [])].map((name) => term('image', name));
}
