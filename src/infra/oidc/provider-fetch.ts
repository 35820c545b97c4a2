import { fetch, type RequestInit } from 'undici';
import type { ProviderSettings } from '../../domain/sign-in/provider.js';
import { createDispatcher } from '../../lib/dispatcher.js';
import { isLoopback } from '../../lib/loopback.js';
import { ProviderUnavailableError } from './errors.js';

const TIMEOUT_MS = 10_000;
const MAX_RESPONSE_BYTES = 4 * 2 ** 20;

export type Fetch = (url: string, init?: object) => Promise<Response>;

/** Reaches the provider with its own authorities, and through the environment's proxy unless it is Dex or local. */
export function providerFetch({ issuer, connection: { via, authorities, verifies } }: ProviderSettings): Fetch {
  const tls = { ca: authorities, rejectUnauthorized: verifies };
  const direct = via !== undefined || isLoopback(new URL(issuer).hostname);
  const dispatcher = createDispatcher({ direct, tls, maxResponseSize: MAX_RESPONSE_BYTES });

  return async (url, init) => {
    try {
      const { pathname, search } = new URL(url);
      const target = via ? new URL(via).origin + pathname + search : url;
      const signal = AbortSignal.timeout(TIMEOUT_MS);
      const response = await fetch(target, { ...(init as RequestInit), dispatcher, signal, redirect: 'manual' });
      const { status, headers } = response;
      const body = await response.arrayBuffer();
      if (status >= 500 || status === 429) throw new Error(`it answered with status ${status}`);
      return new Response(body.byteLength > 0 ? body : null, { status, headers: [...headers] });
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      throw new ProviderUnavailableError('the identity provider does not answer', { cause });
    }
  };
}
