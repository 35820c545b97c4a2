import * as client from 'openid-client';
import type { ProviderSettings } from '../../domain/sign-in/provider.js';
import { isObject, type Json, type JsonObject, valueAt } from '../../lib/json.js';
import { clip } from '../../lib/text.js';
import { proofFields } from '../cloud/azure.js';
import { required, TokenError } from '../cloud/token.js';
import { ProviderRefusedError, ProviderUnavailableError } from './errors.js';
import { type Claims, IdTokens } from './id-tokens.js';
import { type Fetch, providerFetch } from './provider-fetch.js';

const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code';

/** Which of the two registrations at the provider asks. */
export type Party = 'page' | 'cli';

/** What has to be kept from an authorization request until its answer. */
export interface CodeRequest {
  redirectUri: string;
  state: string;
  nonce: string;
  verifier: string;
}

export interface Grant {
  claims: Claims;
  idToken: string;
  accessToken: string;
  refreshToken?: string;
}

/** One OpenID Connect provider. Its methods throw `ProviderRefusedError` or `ProviderUnavailableError`. */
export class Provider {
  readonly idTokens: IdTokens;
  /** Whether the client's secret goes in the form, and not in a header. */
  private postsSecret: boolean;

  private constructor(
    readonly settings: ProviderSettings,
    private readonly metadata: client.ServerMetadata,
    private readonly fetch: Fetch,
  ) {
    this.idTokens = new IdTokens(metadata.issuer, metadata.jwks_uri ?? '', fetch, settings);
    // Basic is the standard's default.
    this.postsSecret = metadata.token_endpoint_auth_methods_supported?.includes('client_secret_basic') === false;
  }

  static async discover(settings: ProviderSettings): Promise<Provider> {
    const fetch = providerFetch(settings);
    const execute = settings.issuer.startsWith('http:') ? [client.allowInsecureRequests] : [];
    try {
      const options = { execute, [client.customFetch]: fetch };
      const found = await client.discovery(new URL(settings.issuer), settings.clientId, undefined, undefined, options);
      return new Provider(settings, found.serverMetadata(), fetch);
    } catch (cause) {
      if (cause instanceof ProviderUnavailableError) throw cause;
      throw new ProviderUnavailableError(
        'the identity provider does not describe itself as the issuer in the settings',
        { cause },
      );
    }
  }

  async requestCode(party: Party, redirectUri: string): Promise<{ url: string; request: CodeRequest }> {
    const [state, nonce, verifier] = [client.randomState(), client.randomNonce(), client.randomPKCECodeVerifier()];
    const url = client.buildAuthorizationUrl(this.clientOf(party), {
      ...this.settings.parameters,
      // Google's way to ask for a refresh token.
      ...(party === 'cli' && { access_type: 'offline' }),
      redirect_uri: redirectUri,
      scope: this.scopeOf(party),
      state,
      nonce,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    });
    return { url: url.href, request: { redirectUri, state, nonce, verifier } };
  }

  /** `query` is what the provider sent the browser back with. */
  redeemCode(party: Party, { redirectUri, state, nonce, verifier }: CodeRequest, query: string): Promise<Grant> {
    const callback = Object.assign(new URL(redirectUri), { search: query });
    const checks = { expectedState: state, expectedNonce: nonce, pkceCodeVerifier: verifier };
    return this.granted(this.asClient(party, (us) => client.authorizationCodeGrant(us, callback, checks)));
  }

  async requestDeviceCode(): Promise<client.DeviceAuthorizationResponse> {
    if (!this.metadata.device_authorization_endpoint)
      throw new ProviderRefusedError('the identity provider offers no sign-in by device code');
    const parameters = { ...this.settings.parameters, scope: this.scopeOf('cli') };
    return this.asClient('cli', (us) => client.initiateDeviceAuthorization(us, parameters)).catch(rethrow);
  }

  async redeemDeviceCode(deviceCode: string): Promise<Grant | 'authorization_pending' | 'slow_down'> {
    try {
      return await this.granted(
        this.asClient('cli', (us) => client.genericGrantRequest(us, DEVICE_GRANT, { device_code: deviceCode })),
      );
    } catch (error) {
      const { cause } = error as Error;
      const code = cause instanceof client.ResponseBodyError ? cause.error : undefined;
      if (code === 'authorization_pending' || code === 'slow_down') return code;
      throw error;
    }
  }

  async refresh(party: Party, refreshToken: string): Promise<Grant> {
    const grant = await this.granted(this.asClient(party, (us) => client.refreshTokenGrant(us, refreshToken)));
    return { ...grant, refreshToken: grant.refreshToken ?? refreshToken };
  }

  async userInfo(url: string, accessToken: string, subject: string): Promise<JsonObject> {
    const response = await this.fetch(url, { headers: { authorization: `Bearer ${accessToken}` } });
    if (response.status === 401) throw new ProviderRefusedError('the identity provider has ended the session');
    const isSigned = response.headers.get('content-type')?.startsWith('application/jwt');
    const info = isSigned
      ? await this.idTokens.verifySignature(await response.text())
      : await response.json().catch(() => null);
    if (!response.ok || !isObject(info))
      throw new ProviderUnavailableError(`the user-info endpoint answered ${response.status}, and with no claims`);
    if (info.sub !== subject) throw new ProviderRefusedError('the user-info endpoint speaks of someone else');
    return info;
  }

  async memberGroups(graphUrl: string, accessToken: string): Promise<Json[]> {
    const response = await this.fetch(`${graphUrl}/me/getMemberGroups`, {
      method: 'POST',
      headers: { authorization: `Bearer ${accessToken}`, 'content-type': 'application/json' },
      body: JSON.stringify({ securityEnabledOnly: true }),
    });
    if (response.status === 401 || response.status === 403)
      throw new ProviderRefusedError('Microsoft Graph does not tell the groups: the application needs User.Read');
    const groups = valueAt(await response.json().catch(() => null), 'value');
    if (!response.ok || !Array.isArray(groups))
      throw new ProviderUnavailableError(`Microsoft Graph answered ${response.status}, and with no groups`);
    return groups;
  }

  private async granted(asking: Promise<client.TokenEndpointResponse>): Promise<Grant> {
    const { id_token: idToken, access_token: accessToken, refresh_token: refreshToken } = await asking.catch(rethrow);
    if (!idToken) throw new ProviderRefusedError('the identity provider sent no ID token');

    return { claims: await this.idTokens.verify(idToken), idToken, accessToken, refreshToken };
  }

  /** The command line always asks to stay signed in. The page does if `requestedScopes` says so. */
  private scopeOf(party: Party): string {
    const isOffered = this.metadata.scopes_supported?.includes('offline_access') ?? true;
    return [...new Set([...this.settings.scopes, ...(party === 'cli' && isOffered ? ['offline_access'] : [])])].join(
      ' ',
    );
  }

  /** A registration may allow only one of the ways that the provider offers to send a secret. Argo CD tries both too. */
  private async asClient<T>(party: Party, ask: (us: client.Configuration) => Promise<T>): Promise<T> {
    const { postsSecret } = this;
    try {
      return await ask(this.clientOf(party, postsSecret));
    } catch (error) {
      if (!this.secretOf(party) || !refusesClient(error)) throw error;
      const answer = await ask(this.clientOf(party, !postsSecret));
      this.postsSecret = !postsSecret;
      return answer;
    }
  }

  private secretOf(party: Party): string | undefined {
    const { clientSecret, usesWorkloadIdentity } = this.settings;
    return this.isPublic(party) || usesWorkloadIdentity ? undefined : clientSecret;
  }

  private isPublic(party: Party): boolean {
    return party === 'cli' && this.settings.cliClientId !== undefined;
  }

  private clientOf(party: Party, postsSecret = this.postsSecret): client.Configuration {
    const { clientId, cliClientId = clientId, issuer } = this.settings;
    const secret = this.secretOf(party);
    const withSecret = postsSecret ? client.ClientSecretPost : client.ClientSecretBasic;
    const withoutSecret =
      this.settings.usesWorkloadIdentity && !this.isPublic(party) ? byWorkloadIdentity : client.None();
    const configuration = new client.Configuration(
      this.metadata,
      party === 'cli' ? cliClientId : clientId,
      {},
      secret ? withSecret(secret) : withoutSecret,
    );
    configuration[client.customFetch] = this.fetch;
    if (issuer.startsWith('http:')) client.allowInsecureRequests(configuration);
    return configuration;
  }
}

async function byWorkloadIdentity(_server: unknown, us: client.ClientMetadata, body: URLSearchParams): Promise<void> {
  try {
    const proof = await proofFields({ tokenFile: required(process.env, 'AZURE_FEDERATED_TOKEN_FILE') });
    for (const [name, value] of Object.entries({ client_id: us.client_id, ...proof })) body.set(name, value);
  } catch (error) {
    // It is our own fault, and must end nobody's session.
    throw error instanceof TokenError ? new ProviderUnavailableError(`useWorkloadIdentity: ${error.message}`) : error;
  }
}

function refusesClient(error: unknown): boolean {
  if (error instanceof client.WWWAuthenticateChallengeError) return true;
  return error instanceof client.ResponseBodyError && (error.status === 401 || error.error === 'invalid_client');
}

/** openid-client wraps what our fetch throws, and tells an OAuth error by its members. */
function rethrow(cause: unknown): never {
  const inner = (cause as Error).cause;
  if (cause instanceof ProviderUnavailableError) throw cause;
  if (inner instanceof ProviderUnavailableError) throw inner;
  const said = cause instanceof client.ResponseBodyError || cause instanceof client.AuthorizationResponseError;
  const reason = said
    ? `the identity provider said ${[cause.error, cause.error_description].filter(Boolean).join(': ')}`
    : `the identity provider's answer is not valid: ${(inner instanceof Error ? inner : (cause as Error)).message}`;
  throw new ProviderRefusedError(clip(reason, 300), { cause });
}
