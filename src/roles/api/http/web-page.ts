import { fileURLToPath } from 'node:url';
import type { NestExpressApplication } from '@nestjs/platform-express';
import type { NextFunction, Request, Response } from 'express';
import helmet from 'helmet';
import { ApiError } from '../../../services/errors.js';

const WEB_ROOT = fileURLToPath(new URL('../../../../web', import.meta.url));
const SERVER_PATHS = /^\/(api|assets|healthz|readyz|metrics)(\/|$)/i;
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
      // This server speaks plain HTTP. Whether a host is only to be reached by TLS is for whoever provides that to say.
      strictTransportSecurity: false,
      xFrameOptions: { action: 'deny' },
    }),
  );
  app.use('/api', (_: Request, response: Response, next: NextFunction) => {
    response.setHeader('Cache-Control', 'no-store');
    next();
  });
}

export function serveWebPage(app: NestExpressApplication): void {
  // Their names change with their content.
  app.useStaticAssets(`${WEB_ROOT}/assets`, { prefix: '/assets', immutable: true, maxAge: '1y', index: false });
  const isForPage = ({ method, path }: Request): boolean =>
    ['GET', 'HEAD'].includes(method) && !SERVER_PATHS.test(path);
  app.use((request: Request, response: Response, next: NextFunction) => {
    if (!isForPage(request)) return next();
    // An application's name may have a dot, so only the top level can be told from the page's own paths.
    const file = /^\/[\w-]+\.\w+$/.test(request.path) ? request.path : '/index.html';
    response.sendFile(file, { root: WEB_ROOT }, (error?: Error) => {
      if (error) next(new ApiError('notFound', `this build of the web page has no ${file}`));
    });
  });
}
