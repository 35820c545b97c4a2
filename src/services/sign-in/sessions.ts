import { createHash, randomBytes } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import { hasGroupOverage, isAddressedTo, personOf } from '../../domain/sign-in/provider.js';
import { type Store, STORE } from '../../infra/log/store.js';
import { ProviderRefusedError } from '../../infra/oidc/errors.js';
import type { Grant, Party, Provider } from '../../infra/oidc/provider.js';
import { SessionStore, type StoredSession } from '../../infra/sessions/session-store.js';
import { canonicalJson, type Json, type JsonObject } from '../../lib/json.js';
import { pause } from '../../lib/pause.js';
import type { PolicyIdentity } from '../access/caller.js';
import { ApiError } from '../errors.js';
import { SignInSetup } from './sign-in-setup.js';

export const SESSION_PREFIX = 'synclog_';
/** How long a session that can be refreshed outlives its last refresh. */
export const IDLE_SESSION_MS = 30 * 86_400_000;
const REFRESH_PATIENCE_MS = 15_000;

interface State extends Grant {
  party: Party;
  /** From the user-info endpoint, or Microsoft Graph. */
  groups?: Json;
  /** When the provider is to be asked again. */
  dueAtMs: number;
}

/** The sessions of people who signed in through the provider. Their bearers hold a random token, and never the provider's. */
@Injectable()
export class Sessions {
  private readonly stored: SessionStore<State>;

  constructor(
    private readonly setup: SignInSetup,
    @Inject(STORE) store: Store,
  ) {
    this.stored = new SessionStore(store.db, store.keyring);
  }

  async begin(provider: Provider, party: Party, grant: Grant): Promise<{ token: string; identity: PolicyIdentity }> {
    const token = SESSION_PREFIX + randomBytes(32).toString('base64url');
    const state = await stateOf(provider, party, grant);
    await this.stored.create(idOf(token), personKey(grant.claims), state, endOf(state));
    return { token, identity: identityOfClaims(grant.claims, state.groups) };
  }

  async identityOf(token: string): Promise<PolicyIdentity | null> {
    const state = await this.current(await this.stored.get(idOf(token)));
    return state ? identityOfClaims(state.claims, state.groups) : null;
  }

  /** An ID token comes without the access token that the user-info endpoint wants, so the person's last session tells. */
  async groupsOf(claims: JsonObject): Promise<Json | undefined> {
    return (await this.current(await this.stored.latestOf(personKey(claims))))?.groups;
  }

  /** Gives the ID token that the session had. */
  async end(token: string): Promise<string | undefined> {
    const session = await this.stored.get(idOf(token));
    await this.stored.delete(idOf(token));
    return session?.state.idToken;
  }

  private async current(first: StoredSession<State> | undefined): Promise<State | undefined> {
    const { provider } = await this.setup.settings();
    const untilMs = Date.now() + REFRESH_PATIENCE_MS;
    for (let session = first; session && provider && isAddressedTo(provider, session.state.claims);) {
      const { id, state } = session;
      if (Date.now() < state.dueAtMs) return state;
      if (await this.stored.claimRefresh(session)) return this.renew(session);
      if (!hasExpired(state)) return state;
      if (Date.now() > untilMs) throw new ApiError('unavailable', 'the session is being refreshed');
      await pause(50);
      session = await this.stored.get(id);
    }
    return undefined;
  }

  /** An outage of the provider ends no session, and lets none outlive its ID token. */
  private async renew({ id, state }: StoredSession<State>): Promise<State | undefined> {
    let grant: Grant = state;
    try {
      const renewed = await this.setup.withProvider(async (provider) => {
        if (state.refreshToken) grant = await provider.refresh(state.party, state.refreshToken);
        if (grant.claims.sub !== state.claims.sub)
          throw new ProviderRefusedError('the new ID token is of someone else');
        return stateOf(provider, state.party, grant);
      });
      await this.stored.update(id, renewed, endOf(renewed));
      return renewed;
    } catch (error) {
      if (error instanceof ApiError && error.kind === 'unauthenticated') return void (await this.stored.delete(id));
      // The refresh token may have been replaced before the user-info endpoint failed.
      const kept = { ...state, refreshToken: grant.refreshToken };
      await this.stored.update(id, kept, endOf(kept));
      if (hasExpired(state)) throw error;
      return state;
    }
  }
}

export async function stateOf(provider: Provider, party: Party, grant: Grant): Promise<State> {
  const { userInfo, refreshEarlyMs } = provider.settings;
  const { accessToken, claims, refreshToken } = grant;
  const graph = hasGroupOverage(claims) ? provider.settings.graph : undefined;
  const info = userInfo && (await provider.userInfo(userInfo.url, accessToken, claims.sub));
  const groups = graph ? await provider.memberGroups(graph.url, accessToken) : info?.groups;
  const leftMs = claims.exp * 1000 - Date.now();
  const dueMs = Math.min(
    leftMs - (refreshToken ? Math.min(refreshEarlyMs, leftMs / 2) : 0),
    (graph ?? userInfo)?.cacheMs ?? Infinity,
  );
  return { ...grant, party, groups, dueAtMs: Date.now() + dueMs };
}

export function identityOfClaims(claims: JsonObject, groups: Json | undefined): PolicyIdentity {
  return { kind: 'policy', via: 'oidc', ...personOf(groups === undefined ? claims : { ...claims, groups }) };
}

const hasExpired = ({ claims }: State): boolean => claims.exp * 1000 <= Date.now();
const endOf = ({ refreshToken, claims }: State): number =>
  refreshToken ? Date.now() + IDLE_SESSION_MS : claims.exp * 1000;
const idOf = (token: string): string => createHash('sha256').update(token).digest('hex');
const personKey = ({ iss, sub }: JsonObject): string => idOf(canonicalJson([iss, sub]));
