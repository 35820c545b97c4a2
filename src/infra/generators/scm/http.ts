import { LRUCache } from 'lru-cache';
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { GenerationError } from '../../../domain/set/templating.js';
import { fingerprint } from '../../../lib/json.js';
import { displayUrl, type HttpResponse } from '../../sources/http-client.js';
import { Sources } from '../../sources/sources.js';

export const MOST_PAGES = 500;
const ANSWER_BYTES = 32 * 2 ** 20;
/** A longer wait is left to the set's next try. */
const SHORT_WAIT_MS = 5_000;
const LONGEST_WAIT_MS = 3_600_000;

export interface Connection {
  authorization?: string;
  insecure?: boolean;
  ca?: string;
}

export interface Answer {
  body: unknown;
  headers: HttpResponse['headers'];
}

export class NotFoundError extends GenerationError {}

/** One page of a listing. `total` is what the server says that the whole has. */
export interface Page {
  items: unknown;
  next?: string;
  total?: unknown;
}

/** Talks to Git hosts' APIs, with conditional requests and within their rate limits. Nothing that a host says is quoted in an error. */
export class ScmHttp {
  private readonly answers = new LRUCache<string, HttpResponse>({
    maxSize: 64 * 2 ** 20,
    sizeCalculation: ({ body }) => body.length + 1000,
  });
  private readonly limitedUntil = new LRUCache<string, number>({ max: 1000 });

  constructor(private readonly sources: Pick<Sources, 'request'>) {}

  async request(url: string, connection: Connection, method: 'GET' | 'POST' = 'GET'): Promise<Answer> {
    const { status, body, headers } = await this.withinLimit(url, connection, method);
    if (status === 404) throw new NotFoundError(`${displayUrl(url)} was not found (HTTP 404)`);
    // Azure DevOps answers a bad token with 203 and its sign-in page.
    if ([203, 401, 403].includes(status))
      throw new GenerationError(`${displayUrl(url)} refused the credentials (HTTP ${status})`);
    if (status >= 300) throw new GenerationError(`${displayUrl(url)} answered HTTP ${status}`);
    try {
      return { body: body.length > 0 ? JSON.parse(body.toString()) : null, headers };
    } catch {
      throw new GenerationError(`${displayUrl(url)} did not answer with JSON`);
    }
  }

  /** Undefined if there is no such thing. */
  async find<T>(url: string, connection: Connection, schema: z.ZodType<T>): Promise<T | undefined> {
    try {
      const { body } = await this.request(url, connection);
      return body === null ? undefined : checked(schema, body, url);
    } catch (error) {
      if (error instanceof NotFoundError) return undefined;
      throw error;
    }
  }

  /** All of a listing, or an error. One that ends early would read as if the rest had been removed. */
  async list<T>(
    first: string,
    connection: Connection,
    item: z.ZodType<T>,
    pageOf: (answer: Answer, url: URL) => Page,
  ): Promise<T[]> {
    const read = async (url: URL, isFirst: boolean): Promise<Page & { items: T[] }> => {
      const answer = await this.request(url.href, connection).catch((error: unknown) => {
        throw !isFirst && error instanceof NotFoundError ? new GenerationError(error.message) : error;
      });
      const page = pageOf(answer, url);
      return { ...page, items: checked(item.array(), page.items, first) };
    };
    const shifted = (): Error => new GenerationError(`${displayUrl(first)} changed while it was being listed`);
    const all: T[] = [];
    const seen = new Set<string>();
    const earlier: { url: URL; items: T[] }[] = [];
    for (let url = new URL(first), pages = 1; pages <= MOST_PAGES; pages++) {
      const { items, next, total } = await read(url, pages === 1);
      for (const one of items) {
        // When the listing shifts between two pages, one item comes twice and another may not come at all.
        if (seen.has(fingerprint(one))) throw shifted();
        seen.add(fingerprint(one));
        all.push(one);
      }
      if (!next && all.length < Number(total))
        throw new GenerationError(`${displayUrl(first)} listed fewer than it says that it has`);
      if (!next) {
        // When an item leaves, the first of the next page moves up unseen, and only the pages before show that.
        for (const page of earlier)
          if (fingerprint((await read(page.url, false)).items) !== fingerprint(page.items)) throw shifted();
        return all;
      }
      earlier.push({ url, items });
      // Only the query is taken over: a host behind a proxy may name itself otherwise, and the token must stay with this one.
      url = new URL(new URL(next, url).search, url);
    }
    throw new GenerationError(`${displayUrl(first)} has more pages than the limit of ${MOST_PAGES}`);
  }

  private async withinLimit(url: string, connection: Connection, method: 'GET' | 'POST'): Promise<HttpResponse> {
    const { origin } = new URL(url);
    const [key, caller] = [url, origin].map((place) => fingerprint([place, connection])) as [string, string];
    for (let tries = 0; tries < 3; tries++) {
      const waitMs = (this.limitedUntil.get(caller) ?? 0) - Date.now();
      if (waitMs > SHORT_WAIT_MS) break;
      if (waitMs > 0) await sleep(waitMs);

      const known = method === 'GET' ? this.answers.get(key) : undefined;
      const options = { method, accept: 'application/json', etag: known?.headers.etag, maxBytes: ANSWER_BYTES };
      const response = await this.sources.request(url, { ...options, ...connection });
      const until = limitEnd(response);
      if (until !== undefined) this.limitedUntil.set(caller, Math.min(until, Date.now() + LONGEST_WAIT_MS));
      if (until !== undefined && (response.status === 429 || response.status === 403)) continue;
      // A page that has not changed may have gained a successor, so the new headers count.
      if (response.status === 304 && known) return { ...known, headers: { ...known.headers, ...response.headers } };
      if (response.status === 200 && response.headers.etag) this.answers.set(key, response);
      return response;
    }
    throw new GenerationError(`the rate limit of ${origin} is used up`);
  }
}

/** Until when the host wants no more requests, if it says so. */
function limitEnd({ status, headers }: HttpResponse): number | undefined {
  const header = (name: string): string | undefined =>
    (headers[`x-ratelimit-${name}`] ?? headers[`ratelimit-${name}`])?.toString();
  const after = headers['retry-after'];
  if (after) return /^\d+$/.test(after) ? Date.now() + Number(after) * 1000 : Date.parse(after) || undefined;
  if (header('remaining') === '0' && Number(header('reset')) > 0) return Number(header('reset')) * 1000;
  return status === 429 ? Date.now() + 60_000 : undefined;
}

export function checked<T>(schema: z.ZodType<T>, body: unknown, url: string): T {
  const { data, error } = schema.safeParse(body);
  if (error)
    throw new GenerationError(
      `${displayUrl(url)} gave an answer of another shape, at ${error.issues[0]?.path.join('.') || 'its top'}`,
    );
  return data;
}

export function withQuery(url: URL | string, query: Record<string, string | number | boolean | undefined>): string {
  const changed = new URL(url);
  for (const [key, value] of Object.entries(query))
    if (value !== undefined) changed.searchParams.set(key, String(value));
  return changed.href;
}

/** The paging of GitHub, GitLab and Gitea. */
export function byLinkHeader({ body, headers }: Answer): Page {
  const next = /<([^>]*)>;\s*rel="next"/.exec(String(headers.link ?? ''))?.[1];
  return { items: body, next, total: headers['x-total-count'] ?? headers['x-total'] };
}

/** A tag for addresses. What is filled in stays one part of the path, and a list is several. */
export function at(base: string): (parts: TemplateStringsArray, ...values: (string | number | string[])[]) => string {
  if (!/^https?:\/\/[^/]/.test(base) || !URL.canParse(base))
    throw new GenerationError('api must be an http:// or https:// URL');
  const encoded = (value: string | number | string[] = ''): string => [value].flat().map(encodeURIComponent).join('/');
  return (parts, ...values) =>
    base.replace(/\/+$/, '') + parts.map((part, index) => part + encoded(values[index])).join('');
}
