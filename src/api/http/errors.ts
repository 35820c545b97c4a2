import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { Request, Response } from 'express';
import { ClusterUnreachableError } from '../../cluster/client.js';
import { RequestFailedError } from '../../cluster/failures.js';
import { PreviewError } from '../../effects/preview.js';
import { QueryError } from '../../projections/filters.js';
import type { Logger } from '../../runtime/logger.js';
import type { ErrorBody } from '../contract/index.js';

/** The HTTP status and the gRPC code of each kind of failure, paired as Argo CD's gateway pairs them. */
const KINDS = {
  invalid: [400, 3],
  precondition: [400, 9],
  unauthenticated: [401, 16],
  forbidden: [403, 7],
  notFound: [404, 5],
  gone: [410, 5],
  tooLarge: [413, 8],
  busy: [429, 8],
  internal: [500, 13],
  unavailable: [503, 14],
} as const;

/** Its message is for the caller. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: number;

  constructor(
    readonly kind: keyof typeof KINDS,
    message: string,
    readonly problems?: string[],
  ) {
    super(message);
    [this.status, this.code] = KINDS[kind];
  }

  get body(): ErrorBody {
    return { error: this.message, code: this.code, message: this.message, problems: this.problems };
  }
}

export function invalidInput(problems: string[]): ApiError {
  return new ApiError('invalid', problems.join('; '), problems);
}

@Catch()
export class ErrorFilter implements ExceptionFilter {
  constructor(private readonly logger: Logger) {}

  catch(error: unknown, host: ArgumentsHost): void {
    const request = host.switchToHttp().getRequest<Request>();
    const response = host.switchToHttp().getResponse<Response>();
    if (response.destroyed) return;
    const known = forCaller(error);
    if (!known) this.logger.error({ err: error, method: request.method, path: request.path }, 'A request failed');
    if (response.headersSent) {
      // An answer that ended properly would pass for a whole one.
      response.destroy();
      return;
    }
    const failure = known ?? new ApiError('internal', "the request failed; the server's output says why");
    if (failure.kind === 'unauthenticated') response.setHeader('WWW-Authenticate', 'Bearer');
    response.removeHeader('Content-Disposition');
    response.status(failure.status).type('json').json(failure.body);
  }
}

function forCaller(error: unknown): ApiError | undefined {
  if (error instanceof ApiError) return error;
  if (error instanceof QueryError) return new ApiError('invalid', error.message);
  if (error instanceof PreviewError) return new ApiError('precondition', error.message);
  if (error instanceof ClusterUnreachableError || error instanceof RequestFailedError) {
    return new ApiError('unavailable', error.message);
  }
  if (error instanceof HttpException && error.getStatus() === 404) return new ApiError('notFound', 'no such route');
  const isMalformed = error instanceof URIError || (error instanceof HttpException && error.getStatus() < 500);
  return isMalformed ? new ApiError('invalid', 'the request is malformed') : undefined;
}
