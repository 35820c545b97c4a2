import { createRemoteJWKSet, customFetch, errors, type JWTPayload, jwtVerify } from 'jose';
import { isAddressedTo, type ProviderSettings } from '../../domain/sign-in/provider.js';
import type { JsonObject } from '../../lib/json.js';
import { pause } from '../../lib/pause.js';
import { ProviderRefusedError, ProviderUnavailableError } from './errors.js';
import type { Fetch } from './provider-fetch.js';

/** No HMAC: its key would be the client's secret or, worse, the issuer's public key. */
const ALGORITHMS = ['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits)).concat('EdDSA');
/** Anyone can send a token with an unknown key, so the issuer is asked for its keys no more often than this. */
const RELOAD_INTERVAL_MS = 1000;
/** For a provider whose clock is ahead. A token's end gets no such grace. */
const CLOCK_SKEW_S = 60;

export type Claims = JsonObject & { sub: string; exp: number };

/** Checks ID tokens against the issuer's keys, and follows it to new ones. */
export class IdTokens {
  private readonly keys: ReturnType<typeof createRemoteJWKSet>;
  private reloading: Promise<void> | undefined;
  private reloadedAtMs = -Infinity;

  constructor(
    private readonly issuer: string,
    keysUrl: string,
    fetch: Fetch,
    private readonly settings: ProviderSettings,
  ) {
    this.keys = createRemoteJWKSet(new URL(keysUrl), { cooldownDuration: Infinity, [customFetch]: fetch });
  }

  async verify(token: string): Promise<Claims> {
    const claims = await this.verifySignature(token);
    const { exp = 0, sub } = claims;
    if (exp * 1000 <= Date.now()) throw new ProviderRefusedError('the ID token has expired');
    if (typeof sub !== 'string' || sub === '') throw new ProviderRefusedError('the ID token names nobody');
    if (!isAddressedTo(this.settings, claims as Claims))
      throw new ProviderRefusedError('the ID token is for another audience');
    return claims as Claims;
  }

  /** Enough for a signed answer of the user-info endpoint, which need have no audience and no end. */
  async verifySignature(token: string): Promise<JWTPayload> {
    if (!this.keys.fresh) await this.reload();
    return this.signed(token)
      .catch(async (error: unknown) => {
        // A new key may come under a new id or under the old one.
        if (!(error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed))
          throw error;
        await this.reload();
        return this.signed(token);
      })
      .catch((cause: unknown) => {
        if (cause instanceof ProviderUnavailableError) throw cause;
        const problem = cause instanceof errors.JWTExpired ? 'has expired' : 'is not valid';
        throw new ProviderRefusedError(`the ID token ${problem}`, { cause });
      });
  }

  private async signed(token: string): Promise<JWTPayload> {
    const options = { issuer: this.issuer, algorithms: ALGORITHMS, clockTolerance: CLOCK_SKEW_S };
    try {
      return (await jwtVerify(token, this.keys, options)).payload;
    } catch (error) {
      if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
      for await (const key of error) {
        const verified = await jwtVerify(token, key, options).catch(() => undefined);
        if (verified) return verified.payload;
      }
      throw new errors.JWSSignatureVerificationFailed();
    }
  }

  private reload(): Promise<void> {
    return (this.reloading ??= pause(Math.max(0, this.reloadedAtMs + RELOAD_INTERVAL_MS - performance.now()))
      .then(() => this.keys.reload())
      .catch((cause: unknown) => {
        if (cause instanceof ProviderUnavailableError) throw cause;
        throw new ProviderUnavailableError("the identity provider's keys cannot be read", { cause });
      })
      .finally(() => {
        this.reloadedAtMs = performance.now();
        this.reloading = undefined;
      }));
  }
}
