import { fingerprint, type JsonObject } from '../../lib/json.js';

/** As a TokenReview gives it. */
export interface KubernetesUser {
  username: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** Somebody whose rights the RBAC policy gives. */
export interface PolicyIdentity {
  kind: 'policy';
  via: 'oidc' | 'account' | 'project-token' | 'anonymous';
  /** What the policy calls them. Empty for anonymous. */
  subject: string;
  /** How the log names them. */
  name: string;
  /** The policy's `scopes` take the groups from these. */
  claims: JsonObject;
}

export const ANONYMOUS: PolicyIdentity = {
  kind: 'policy',
  via: 'anonymous',
  subject: '',
  name: 'anonymous',
  claims: {},
};

/** Who a request is proven to come from. */
export type Identity = { kind: 'admin-token' } | { kind: 'kubernetes'; user: KubernetesUser } | PolicyIdentity;

export type Caller = Identity & {
  /** How the log names them. */
  actor: string;
  /** The same for all callers whose rights are certainly the same. */
  key: string;
  /** Whether their credential still holds. An answer that stays open asks every few seconds. */
  isStillValid(): Promise<boolean>;
};

export type KubernetesCaller = Extract<Caller, { kind: 'kubernetes' }>;

export type PolicyCaller = Extract<Caller, { kind: 'policy' }>;

export function callerOf(identity: Identity, isStillValid: Caller['isStillValid']): Caller {
  return { actor: actorOf(identity), key: fingerprint(identity), isStillValid, ...identity };
}

export function actorOf(identity: Identity): string {
  if (identity.kind === 'policy') return identity.name;
  return identity.kind === 'admin-token' ? 'admin' : identity.user.username;
}
