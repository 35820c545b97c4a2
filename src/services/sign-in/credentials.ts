import { Injectable } from '@nestjs/common';
import { decodeJwt } from 'jose';
import { hasGroupOverage, isAddressedTo } from '../../domain/sign-in/provider.js';
import { LOCAL_ISSUER, readTokenSubject } from '../../domain/sign-in/tokens.js';
import type { JsonObject } from '../../lib/json.js';
import type { PolicyIdentity } from '../access/caller.js';
import { ApiError } from '../errors.js';
import { LocalTokens } from './local-tokens.js';
import { identityOfClaims, SESSION_PREFIX, Sessions } from './sessions.js';
import { SignInRecord } from './sign-in-record.js';
import { SignInSetup } from './sign-in-setup.js';

type Kind = 'session' | 'local' | 'id-token';

/** The tokens whose bearers' rights the policy gives. */
@Injectable()
export class Credentials {
  constructor(
    private readonly setup: SignInSetup,
    private readonly sessions: Sessions,
    private readonly local: LocalTokens,
    private readonly record: SignInRecord,
  ) {}

  /** By what it says of itself. Undefined for any other, which may be one of Kubernetes'. */
  async kindOf(token: string): Promise<Kind | undefined> {
    if (token.startsWith(SESSION_PREFIX)) return 'session';
    const claims = unverifiedClaims(token);
    if (claims?.iss === LOCAL_ISSUER) return 'local';
    const provider = claims && !claims['kubernetes.io'] && (await this.setup.settings()).provider;
    return provider && isAddressedTo(provider, claims) ? 'id-token' : undefined;
  }

  /** Null unless it holds. */
  identityOf(token: string, kind: Kind): Promise<PolicyIdentity | null> {
    if (kind === 'session') return this.sessions.identityOf(token);
    return kind === 'local' ? this.local.identityOf(token) : this.bearerOf(token);
  }

  /** A token that is on a list stays valid until it is revoked. Gives the ID token that stood behind it. */
  async end(token: string): Promise<string | undefined> {
    const kind = await this.kindOf(token);
    if (!kind) return undefined;
    const identity = await this.identityOf(token, kind).catch((error: unknown) => {
      // A session must end even while the provider is away. Any other token would stay valid, so its bearer has to know.
      if (kind === 'session' || (error instanceof ApiError && error.kind === 'unauthenticated')) return null;
      throw error;
    });
    const { sub, exp } = unverifiedClaims(token) ?? {};
    if (kind === 'local' && !(typeof sub === 'string' && readTokenSubject(sub).capability === 'login'))
      return undefined;
    if (kind !== 'session' && identity)
      await this.local.signedOut.add(token, typeof exp === 'number' ? exp : undefined);
    const idToken = kind === 'session' ? await this.sessions.end(token) : undefined;
    if (identity) await this.record.signedOut(identity);
    return idToken;
  }

  private async bearerOf(token: string): Promise<PolicyIdentity | null> {
    const [claims, { userInfo, graph }] = await this.setup.withProvider(
      async ({ idTokens, settings }) => [await idTokens.verify(token), settings] as const,
    );
    if (await this.local.signedOut.has(token)) return null;
    const hasGroupsElsewhere = userInfo ?? (graph && hasGroupOverage(claims));
    const identity = identityOfClaims(claims, hasGroupsElsewhere ? await this.sessions.groupsOf(claims) : undefined);
    await this.record.seenWithIdToken(identity);
    return identity;
  }
}

function unverifiedClaims(token: string): JsonObject | undefined {
  try {
    return decodeJwt<JsonObject>(token);
  } catch {
    return undefined;
  }
}
