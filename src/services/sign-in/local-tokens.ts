import { Inject, Injectable } from '@nestjs/common';
import { type JWTPayload, jwtVerify, SignJWT } from 'jose';
import { ownerName } from '../../domain/access/subject.js';
import type { TokenOwner } from '../../domain/events/access.js';
import type { Scope } from '../../domain/policy/scope.js';
import type { KubeObject } from '../../domain/resource.js';
import { type Capability, mayUse } from '../../domain/sign-in/accounts.js';
import {
  findListed,
  type ListedToken,
  listedTokens,
  LOCAL_ISSUER,
  readTokenSubject,
  tokenHolderOf,
  tokenSubjectOf,
} from '../../domain/sign-in/tokens.js';
import { Clusters } from '../../infra/cluster/clusters.js';
import { ControlConfig } from '../../infra/config/control-config.js';
import { SCOPE } from '../../infra/config/options.js';
import { catchUpKeys } from '../../infra/log/keys-in-use.js';
import { STORE, type Store } from '../../infra/log/store.js';
import { SignedOutTokens } from '../../infra/sessions/signed-out-tokens.js';
import type { PolicyIdentity } from '../access/caller.js';
import { PolicySource } from '../access/policy-source.js';
import { SignInSetup } from './sign-in-setup.js';

/** For a replica whose clock is behind the one that signed. A token's end gets no such grace. */
const CLOCK_SKEW_S = 60;
const KEY_NAME = 'server.secretkey';

/** The tokens of accounts and of projects' roles, in Argo CD's form. */
@Injectable()
export class LocalTokens {
  readonly signedOut: SignedOutTokens;

  constructor(
    private readonly setup: SignInSetup,
    private readonly config: ControlConfig,
    private readonly policy: PolicySource,
    private readonly clusters: Clusters,
    @Inject(STORE) private readonly store: Store,
    @Inject(SCOPE) private readonly scope: Scope,
  ) {
    this.signedOut = new SignedOutTokens(store.db);
  }

  async sign(owner: TokenOwner, capability: Capability, { id, iat, exp }: ListedToken): Promise<string> {
    const claims = { iss: LOCAL_ISSUER, sub: tokenSubjectOf(owner, capability), jti: id, iat, nbf: iat, exp };
    await catchUpKeys(this.store);
    return new SignJWT(claims).setProtectedHeader({ alg: 'HS256', typ: 'JWT' }).sign(await this.key());
  }

  /** Null unless the token holds. */
  async identityOf(token: string): Promise<PolicyIdentity | null> {
    const { payload, issuedBy = Infinity } = (await this.verify(token)) ?? {};
    const { sub, iat, jti, exp = Infinity } = payload ?? {};
    if (typeof sub !== 'string' || iat === undefined || iat > issuedBy || exp * 1000 <= Date.now()) return null;

    const { owner, capability } = readTokenSubject(sub);
    if ('account' in owner && !mayUse((await this.setup.settings()).accounts.get(owner.account), capability, iat))
      return null;
    // No list holds a sign-in, so a retired key could make new ones for ever.
    if (capability === 'login' && issuedBy * 1000 + (await this.setup.settings()).sessionMs < Date.now()) return null;
    const holds =
      capability === 'login' ? !(await this.signedOut.has(token)) : await this.isListed(owner, { jti, iat });
    return holds ? identityOfOwner(owner) : null;
  }

  /** As a watch last saw it. */
  async holderOf(owner: TokenOwner): Promise<KubeObject | undefined> {
    await this.setup.settings();
    return 'account' in owner ? this.config.argoSecretObject() : this.policy.project(owner.project);
  }

  async readHolder(owner: TokenOwner): Promise<KubeObject | undefined> {
    return (await this.clusters.local.get(tokenHolderOf(owner, this.scope.controlNamespace))) ?? undefined;
  }

  /** A retired key holds for the tokens that were `issuedBy` its rotation, in seconds. */
  private async verify(token: string): Promise<{ payload: JWTPayload; issuedBy?: number } | undefined> {
    const options = { issuer: LOCAL_ISSUER, algorithms: ['HS256', 'HS384', 'HS512'], clockTolerance: CLOCK_SKEW_S };
    const under = (key: Uint8Array): Promise<{ payload: JWTPayload } | undefined> =>
      jwtVerify(token, key, options).catch(() => undefined);
    const verified = await under(await this.key());
    if (verified || (await this.setup.settings()).secretKey) return verified;

    await catchUpKeys(this.store);
    for (const { mac, retiredAtMs } of this.store.keyring.retiredMacs(KEY_NAME)) {
      const earlier = await under(Buffer.from(mac));
      if (earlier) return { payload: earlier.payload, issuedBy: retiredAtMs / 1000 + CLOCK_SKEW_S };
    }
    return under(await this.key());
  }

  /** A token that has just been made may be ahead of the watch. */
  private async isListed(owner: TokenOwner, token: { jti?: string; iat: number }): Promise<boolean> {
    const isIn = (holder: KubeObject | undefined): boolean =>
      findListed(listedTokens(holder, owner), token) !== undefined;
    if (isIn(await this.holderOf(owner))) return true;
    return Date.now() / 1000 - token.iat < CLOCK_SKEW_S && isIn(await this.readHolder(owner));
  }

  /** An installation that never had Argo CD has no `server.secretkey`, and signs with a key that follows from the log's. */
  private async key(): Promise<Uint8Array> {
    return (await this.setup.settings()).secretKey ?? Buffer.from(this.store.keyring.authenticate(KEY_NAME));
  }
}

export function identityOfOwner(owner: TokenOwner): PolicyIdentity {
  const name = ownerName(owner);
  return { kind: 'policy', via: 'account' in owner ? 'account' : 'project-token', subject: name, name, claims: {} };
}
