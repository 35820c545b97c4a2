import { readFile } from 'node:fs/promises';
import type { NestExpressApplication } from '@nestjs/platform-express';
import type { NextFunction, Request, Response } from 'express';
import helmet from 'helmet';
import { packageFile } from '../../../lib/package-root.js';
import { ApiError } from '../../../services/errors.js';
import { SignInSetup } from '../../../services/sign-in/sign-in-setup.js';

const WEB_ROOT = packageFile('dist/web');
const SERVER_PATHS = /^\/(api|auth|assets|healthz|readyz|metrics)(\/|$)/i;
const SELF = ["'self'"];
const NONE = ["'none'"];

export function protectBrowsers(app: NestExpressApplication): void {
  app.use(
    helmet({
      contentSecurityPolicy: {
        useDefaults: false,
        directives: {
          defaultSrc: NONE,
          scriptSrc: SELF,
          styleSrc: SELF,
          fontSrc: SELF,
          connectSrc: SELF,
          imgSrc: [...SELF, 'data:'],
          baseUri: NONE,
          formAction: NONE,
          frameAncestors: NONE,
        },
      },
      // That binds every port of the host for a long time, and so is for a proxy in front to say.
      strictTransportSecurity: false,
      xFrameOptions: { action: 'deny' },
    }),
  );
  app.use('/api', (_: Request, response: Response, next: NextFunction) => {
    response.setHeader('Cache-Control', 'no-store');
    next();
  });
}

export function serveWebPage(app: NestExpressApplication, setup: SignInSetup): void {
  // Their names change with their content.
  app.useStaticAssets(`${WEB_ROOT}/assets`, { prefix: '/assets', immutable: true, maxAge: '1y', index: false });
  const isForPage = ({ method, path }: Request): boolean =>
    ['GET', 'HEAD'].includes(method) && !SERVER_PATHS.test(path);
  app.use(async (request: Request, response: Response, next: NextFunction) => {
    if (!isForPage(request)) return next();
    // An application's name may have a dot, so only the top level can be told from the page's own paths.
    const file = /^\/[\w-]+\.\w+$/.test(request.path) ? request.path : '/index.html';
    const missing = (): void => next(new ApiError('notFound', `this build of the web page has no ${file}`));
    if (file !== '/index.html')
      return response.sendFile(file, { root: WEB_ROOT }, (error?: Error) => error && missing());
    const html = await readFile(WEB_ROOT + file, 'utf8').catch(missing);
    // The build names its files relative to the top, which this path may be far below.
    if (html)
      response
        .set('Cache-Control', 'no-cache')
        .type('html')
        .send(html.replaceAll('="./', `="${setup.known?.rootPath ?? ''}/`));
  });
}
