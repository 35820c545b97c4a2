import type { NextFunction, Request, RequestHandler, Response } from 'express';
import { SignInSetup } from '../../../services/sign-in/sign-in-setup.js';

const PROBES = /^\/(healthz|readyz|metrics)$/;

/** Serves below the prefix and without it alike, since some proxies take it off and some do not. */
export function withoutRootPath(setup: SignInSetup): RequestHandler {
  return async (request: Request, _: Response, next: NextFunction) => {
    // Probes and the admin token work while Kubernetes is away, so only what may bear a prefix waits for the settings.
    const isOurs = PROBES.test(request.path) || request.path.startsWith('/api/v1/');
    const { rootPath = '' } = setup.known ?? (isOurs ? undefined : await setup.settings().catch(() => undefined)) ?? {};
    if (rootPath && `${request.path}/`.startsWith(`${rootPath}/`))
      request.url = request.url.slice(rootPath.length).replace(/^\/?/, '/');
    next();
  };
}

export function redirectToTls(request: Request, response: Response, next: NextFunction): void {
  if (request.secure || PROBES.test(request.path)) return next();
  response.redirect(307, `https://${request.get('host')}${request.originalUrl}`);
}
