import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { pipeline } from 'node:stream';
import type { NextFunction, Request, RequestHandler, Response } from 'express';
import { ApiError } from '../../../services/errors.js';
import { SignInSetup } from '../../../services/sign-in/sign-in-setup.js';
import { ARGO_COOKIE, SESSION_COOKIE } from '../access/browser.js';

const SILENCE_MS = 60_000;

/** Passes `/api/dex` on to the Dex that `dex.config` is for. Dex has its own pages, so our headers do not apply. */
export function dexProxy(setup: SignInSetup): RequestHandler {
  return async (request: Request, response: Response, next: NextFunction) => {
    const provider = (await setup.settings()).dex?.provider;
    const { via, authorities, verifies } = provider?.connection ?? {};
    if (!provider || !via) return next();
    // Dex serves below the path of its issuer, which has our prefix in it.
    const path = new URL(provider.issuer).pathname + request.url;
    const { cookie = '', connection, ...headers } = request.headers;
    const foreign = cookie
      .split(/; */)
      .filter((pair) => pair && ![SESSION_COOKIE, ARGO_COOKIE].includes(pair.split('=')[0] ?? ''));
    const send = via.startsWith('https:') ? httpsRequest : httpRequest;
    const forwarded = send(via, {
      method: request.method,
      path,
      headers: { ...headers, host: new URL(via).host, ...(foreign.length > 0 && { cookie: foreign.join('; ') }) },
      ca: authorities,
      rejectUnauthorized: verifies,
      timeout: SILENCE_MS,
    });
    forwarded.on('timeout', () => forwarded.destroy());
    forwarded.on('error', () => next(new ApiError('unavailable', 'Dex does not answer')));
    forwarded.on('response', (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => undefined),
    );
    response.on('close', () => response.writableFinished || forwarded.destroy());
    request.pipe(forwarded);
  };
}
