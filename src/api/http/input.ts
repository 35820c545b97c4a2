import type { Request } from 'express';
import type { z } from 'zod';
import { clip } from '../../domain/text.js';
import { LIMITS, type Route } from '../contract/index.js';
import { ApiError, invalidInput } from './errors.js';

const MOST_PROBLEMS = 20;

export type Input<R extends Route> = {
  [Part in 'params' | 'query' | 'body']: R[Part] extends z.ZodType ? z.output<R[Part]> : undefined;
};

export async function readInput(route: Route, request: Request): Promise<Record<keyof Input<Route>, unknown>> {
  const params = route.params && validated(route.params, request.params, 'path');
  const query = route.query && validated(route.query, request.query, 'query');
  const bytes = route.body && (await readBody(request, route.maxBodyBytes ?? LIMITS.bodyBytes));
  return { params, query, body: bytes && route.body && validated(route.body, parseBody(bytes), 'body') };
}

export async function readBody(request: Request, maxBytes: number): Promise<Buffer> {
  const tooLarge = (): ApiError =>
    new ApiError('tooLarge', `the body is larger than the limit of ${maxBytes / 2 ** 20} MiB`);
  if (Number(request.headers['content-length']) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let bytes = 0;
  // The connection has to outlive a refusal, or the caller would not get it.
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Whatever its content type: a body that was passed over would turn a dry-run into a sync. */
function parseBody(bytes: Buffer): unknown {
  try {
    return bytes.length === 0 ? {} : JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    // The parser's own message quotes the text, which may hold a Secret.
    throw new ApiError('invalid', 'the body is not JSON');
  }
}

function validated(schema: z.ZodType, value: unknown, part: string): unknown {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const describe = ({ path, message }: z.core.$ZodIssue): string => clip(`${[part, ...path].join('.')}: ${message}`);
  throw invalidInput(error.issues.slice(0, MOST_PROBLEMS).map(describe));
}
