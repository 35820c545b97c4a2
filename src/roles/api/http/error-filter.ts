import { type ArgumentsHost, Catch, type ExceptionFilter, HttpException } from '@nestjs/common';
import type { Request, Response } from 'express';
import { ClusterUnreachableError } from '../../../infra/cluster/client.js';
import { RequestFailedError } from '../../../infra/cluster/failures.js';
import { StaleKeysError } from '../../../infra/keys/keyring.js';
import { SegmentUnavailableError } from '../../../infra/log/archive/archive.js';
import { DamagedLogError } from '../../../infra/log/checkpoints.js';
import { PreviewError } from '../../../streams/application/effects/preview.js';
import { DatabaseNotWritableError, DatabaseUnavailableError } from '../../../infra/log/unavailable.js';
import { QueryError } from '../../../streams/projections/filters.js';
import type { Logger } from '../../../lib/logger.js';
import { ApiError } from '../../../services/errors.js';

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
    const failure = known ?? unexpectedFailure();
    if (failure.kind === 'unauthenticated') response.setHeader('WWW-Authenticate', 'Bearer');
    response.removeHeader('Content-Disposition');
    response.status(failure.status).type('json').json(failure.body);
  }
}

export function unexpectedFailure(): ApiError {
  return new ApiError('internal', "the request failed; the server's output says why");
}

export function forCaller(error: unknown): ApiError | undefined {
  if (error instanceof ApiError) return error;
  if (error instanceof DatabaseNotWritableError)
    return new ApiError('unavailable', `the database cannot be written to: ${error.why}`);
  if (error instanceof DatabaseUnavailableError) return new ApiError('unavailable', 'the database cannot be reached');
  if (error instanceof StaleKeysError) return new ApiError('unavailable', error.message);
  if (error instanceof QueryError) return new ApiError('invalid', error.message);
  if (error instanceof PreviewError || error instanceof DamagedLogError)
    return new ApiError('precondition', error.message);
  if (
    error instanceof ClusterUnreachableError ||
    error instanceof RequestFailedError ||
    error instanceof SegmentUnavailableError
  ) {
    return new ApiError('unavailable', error.message);
  }
  if (error instanceof HttpException && error.getStatus() === 404) return new ApiError('notFound', 'no such route');
  const isMalformed = error instanceof URIError || (error instanceof HttpException && error.getStatus() < 500);
  return isMalformed ? new ApiError('invalid', 'the request is malformed') : undefined;
}
