import { Inject, Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { SignInMethods } from '../../contract/access.js';
import type { ResponseOf } from '../../contract/routes.js';
import { hasPasswordLogin } from '../../domain/sign-in/accounts.js';
import { unseal } from '../../infra/log/keys-in-use.js';
import { STORE, type Store } from '../../infra/log/store.js';
import type { CodeRequest, Grant, Party, Provider } from '../../infra/oidc/provider.js';
import { ApiError } from '../errors.js';
import { Credentials } from './credentials.js';
import { Sessions } from './sessions.js';
import { SignInRecord } from './sign-in-record.js';
import { SignInSetup } from './sign-in-setup.js';

export const SIGN_IN_MS = 10 * 60_000;
/** Anyone can have us ask the provider. */
const PARALLEL_REQUESTS = 16;
const MOST_WAITING = 200;

/** What the browser or the program keeps for us between the two steps, sealed, so that any replica can go on. */
interface Pending extends CodeRequest {
  returnUrl: string;
  untilMs: number;
}

/** Signs people in through the identity provider, and anyone out. */
@Injectable()
export class SignInService {
  private readonly limit = pLimit(PARALLEL_REQUESTS);

  constructor(
    private readonly setup: SignInSetup,
    private readonly sessions: Sessions,
    private readonly credentials: Credentials,
    private readonly record: SignInRecord,
    @Inject(STORE) private readonly store: Store,
  ) {}

  async methods(): Promise<SignInMethods> {
    const { provider, accounts, allowsAnonymous } = await this.setup.settings();
    return {
      provider: provider?.name ?? null,
      password: [...accounts.values()].some(hasPasswordLogin),
      anonymous: allowsAnonymous,
    };
  }

  authorize(party: Party, redirectUri: string, returnUrl = ''): Promise<ResponseOf<'authorize'>> {
    return this.ask(async (provider) => {
      const { url, request } = await provider.requestCode(party, redirectUri);
      const pending: Pending = { ...request, returnUrl, untilMs: Date.now() + SIGN_IN_MS };
      const sealed = this.store.keyring.seal(Buffer.from(JSON.stringify(pending)), `sign-in ${party}`);
      return { url, request: Buffer.from(sealed).toString('base64url') };
    });
  }

  async redeemCode(party: Party, request: string, query: string): Promise<{ token: string; returnUrl: string }> {
    const pending = await this.unseal(party, request);
    if (!pending || pending.untilMs < Date.now())
      throw new ApiError('unauthenticated', 'this sign-in began elsewhere, or more than ten minutes ago; begin again');
    return this.ask(async (provider) => {
      const grant = await provider.redeemCode(party, pending, query);
      return {
        token: await this.begin(provider, grant, party === 'page' ? 'page' : 'browser'),
        returnUrl: pending.returnUrl,
      };
    });
  }

  authorizeDevice(): Promise<ResponseOf<'authorizeDevice'>> {
    return this.ask(async (provider) => {
      const answer = await provider.requestDeviceCode();
      return {
        deviceCode: answer.device_code,
        userCode: answer.user_code,
        url: answer.verification_uri_complete ?? answer.verification_uri,
        intervalSeconds: answer.interval ?? 5,
        expiresInSeconds: answer.expires_in,
      };
    });
  }

  redeemDeviceCode(deviceCode: string): Promise<ResponseOf<'redeemDeviceCode'>> {
    return this.ask(async (provider) => {
      const grant = await provider.redeemDeviceCode(deviceCode);
      return typeof grant === 'string' ? { pending: grant } : { token: await this.begin(provider, grant, 'device') };
    });
  }

  /** `home` is where the provider is to send the browser afterwards. */
  async signOut(token: string, home: string): Promise<ResponseOf<'deleteSession'>> {
    const idToken = await this.credentials.end(token);
    const template = idToken && (await this.setup.settings()).provider?.logoutUrl;
    return template
      ? {
          logoutUrl: template
            .replaceAll('{{token}}', idToken)
            .replaceAll('{{logoutRedirectURL}}', encodeURIComponent(home)),
        }
      : {};
  }

  private ask<T>(use: (provider: Provider) => Promise<T>): Promise<T> {
    if (this.limit.pendingCount >= MOST_WAITING)
      throw new ApiError('busy', 'too many sign-ins are waiting for the provider');
    return this.limit(() => this.setup.withProvider(use));
  }

  private async begin(provider: Provider, grant: Grant, method: 'page' | 'browser' | 'device'): Promise<string> {
    const { token, identity } = await this.sessions.begin(provider, method === 'page' ? 'page' : 'cli', grant);
    await this.record.signedIn(identity, method);
    return token;
  }

  private async unseal(party: Party, request: string): Promise<Pending | undefined> {
    try {
      return JSON.parse(
        Buffer.from(await unseal(this.store, Buffer.from(request, 'base64url'), `sign-in ${party}`)).toString(),
      ) as Pending;
    } catch {
      return undefined;
    }
  }
}
