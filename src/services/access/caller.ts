import { fingerprint, type JsonObject } from '../../lib/json.js';

/** As a TokenReview gives it. */
export interface KubernetesUser {
  username: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** Who a request is proven to come from. Kubernetes judges a `kubernetes` user, and Argo CD's policy the last four. */
export type Identity =
  | { kind: 'admin-token' }
  | { kind: 'kubernetes'; user: KubernetesUser }
  | {
      kind: 'oidc';
      issuer: string;
      /** What the policy matches: `sub`, or behind Dex `federated_claims.user_id`. */
      subject: string;
      email?: string;
      /** With those of the user-info endpoint merged in. The policy's `scopes` say which of them are groups. */
      claims: JsonObject;
    }
  /** A local account of argocd-cm, `admin` among them. */
  | { kind: 'account'; account: string; tokenId?: string }
  | { kind: 'project-role'; project: string; role: string; tokenId?: string }
  | { kind: 'anonymous' };

export type Caller = Identity & {
  /** How the log names them. */
  actor: string;
  /** The same for all callers whose rights are certainly the same. */
  key: string;
  /** Whether their credential still holds. An answer that stays open asks every few seconds. */
  isStillValid(): Promise<boolean>;
};

export type KubernetesCaller = Extract<Caller, { kind: 'kubernetes' }>;

export function callerOf(identity: Identity, isStillValid: Caller['isStillValid']): Caller {
  return { actor: actorOf(identity), key: fingerprint(identity), isStillValid, ...identity };
}

export function actorOf(identity: Identity): string {
  switch (identity.kind) {
    case 'admin-token':
      return 'admin';
    case 'kubernetes':
      return identity.user.username;
    case 'oidc':
      // Without an @, a claim that a person can edit could pass for the name of an account.
      return identity.email?.includes('@') ? identity.email : `oidc:${identity.subject}`;
    case 'account':
      return identity.account;
    case 'project-role':
      return `proj:${identity.project}:${identity.role}`;
    case 'anonymous':
      return 'anonymous';
  }
}
