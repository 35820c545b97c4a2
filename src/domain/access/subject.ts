import type { ApplicationId } from '../streams.js';

/** Argo CD's actions, and `redact`. Those with a slash are about one resource of an application. */
export type Action =
  | 'get'
  | 'create'
  | 'update'
  | 'delete'
  | 'sync'
  | 'rollback'
  | 'override'
  | 'invoke'
  | 'redact'
  | `${'update' | 'delete' | 'action'}/${string}`;

export interface NamespacedSubject extends ApplicationId {
  /** `logs` and `exec` are those of an application. A set's project is that of its template. */
  resource: 'applications' | 'applicationsets' | 'logs' | 'exec';
  project: string;
}

/** What an action is done to. The resources are Argo CD's, but for `audit`, which is the log as a whole. */
export type Subject =
  | NamespacedSubject
  | { resource: 'clusters' | 'repositories' | 'write-repositories'; name: string; project?: string }
  | { resource: 'projects' | 'accounts' | 'certificates' | 'gpgkeys' | 'extensions'; name: string }
  | { resource: 'audit' };

export const WHOLE_LOG = { resource: 'audit' } as const;

export function applicationSubject({ namespace, name }: ApplicationId, project: string): NamespacedSubject {
  return { resource: 'applications', project, namespace, name };
}

/** As a line of the policy names it. */
export function objectOf(subject: Subject, controlNamespace: string): string {
  if (subject.resource === 'audit') return '*';
  if ('namespace' in subject) {
    const { project, namespace, name } = subject;
    return namespace === controlNamespace ? `${project}/${name}` : `${project}/${namespace}/${name}`;
  }
  return 'project' in subject && subject.project ? `${subject.project}/${subject.name}` : subject.name;
}

/** The project whose roles have a say about it. */
export function projectOf(subject: Subject): string | undefined {
  if (subject.resource === 'projects') return subject.name;
  return 'project' in subject && subject.resource !== 'write-repositories' ? subject.project : undefined;
}
