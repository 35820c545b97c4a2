import type { TokenOwner } from '../events/access.js';
import type { ApplicationId } from '../streams.js';

/** Argo CD's actions, `redact` and `rotate`. Those with a slash are about one resource of an application. */
export type Action =
  | 'get'
  | 'create'
  | 'update'
  | 'delete'
  | 'sync'
  | 'rollback'
  | 'override'
  | 'invoke'
  | 'rotate'
  | 'redact'
  | `${'update' | 'delete' | 'action'}/${string}`;

const NAMESPACED = ['applications', 'applicationsets', 'logs', 'exec'] as const;

export interface NamespacedSubject extends ApplicationId {
  /** `logs` and `exec` are those of an application. A set's project is that of its template. */
  resource: (typeof NAMESPACED)[number];
  project: string;
}

/** What an action is done to. The resources are Argo CD's, but for `audit`, which is the log as a whole. */
export type Subject =
  | NamespacedSubject
  | { resource: 'clusters' | 'repositories' | 'write-repositories'; name: string; project?: string }
  | { resource: 'projects' | 'accounts' | 'certificates' | 'gpgkeys' | 'extensions'; name: string }
  | { resource: 'audit' };

/** What a line of the policy can be about. */
export type PolicySubject = Exclude<Subject, { resource: 'audit' }>;

export const WHOLE_LOG = { resource: 'audit' } as const;

export function isNamespaced(resource: string): resource is NamespacedSubject['resource'] {
  return NAMESPACED.some((one) => one === resource);
}

export function applicationSubject({ namespace, name }: ApplicationId, project: string): NamespacedSubject {
  return { resource: 'applications', project, namespace, name };
}

/** The project whose roles have a say about it. */
export function projectOfSubject(subject: PolicySubject): string | undefined {
  if (subject.resource === 'projects') return subject.name;
  return 'project' in subject ? subject.project : undefined;
}

/** What the policy and the log call the bearer of an owner's token. */
export function ownerName(owner: TokenOwner): string {
  return 'account' in owner ? owner.account : `proj:${owner.project}:${owner.role}`;
}
