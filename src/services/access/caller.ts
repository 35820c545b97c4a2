import { fingerprint } from '../../lib/json.js';

/** As a TokenReview gives it. */
export interface KubernetesUser {
  username: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** Who a request is proven to come from. */
export type Identity = { kind: 'admin-token' } | { kind: 'kubernetes'; user: KubernetesUser };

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
  return identity.kind === 'admin-token' ? 'admin' : identity.user.username;
}
