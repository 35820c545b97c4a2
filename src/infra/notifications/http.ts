import { unescape } from 'node:querystring';
import { LRUCache } from 'lru-cache';
import type { Dispatcher } from 'undici';
import { canonicalJson, type Json } from '../../lib/json.js';
import { isLoopback } from '../../lib/loopback.js';
import { certificatesOf, tlsOptions, withTimeLimit } from './network.js';
import { type Delivery, DeliveryError } from './service.js';

// A page of a hundred GitHub comments is the largest answer that is read.
const MAX_ANSWER_BYTES = 8 * 2 ** 20;
const MAX_REDIRECTS = 5;
const PERMANENT_STATUSES = [400, 413, 414, 422];

export type HttpDelivery = Delivery<{ insecureSkipVerify: boolean }>;

export interface HttpRequest {
  url: string;
  /** POST unless it is given. */
  method?: string;
  /** By names in lower case. */
  headers?: Record<string, string>;
  body?: string;
  /** A body to be sent as JSON. */
  json?: unknown;
  timeoutMs?: number;
}

export function isPermanentStatus(status: number): boolean {
  return PERMANENT_STATUSES.includes(status);
}

export class Answer {
  constructor(
    readonly status: number,
    readonly text: string,
    private readonly headers: Dispatcher.ResponseData['headers'],
    /** What of the request could be secret. */
    private readonly sent: string[],
  ) {}

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  /** Undefined if the body is not JSON. */
  json(): Json | undefined {
    try {
      return JSON.parse(this.text) as Json;
    } catch {
      return undefined;
    }
  }

  header(name: string): string | undefined {
    return [this.headers[name]].flat()[0];
  }

  /** The error for this answer. A service passes what it knows better than the status and `Retry-After` tell. */
  refusal({ code, permanent, retryAfterMs }: { code?: unknown } & DeliveryError['details'] = {}): DeliveryError {
    return new DeliveryError(`the receiver answered with status ${this.status}${this.shown(code)}`, {
      permanent: permanent ?? isPermanentStatus(this.status),
      retryAfterMs: retryAfterMs ?? this.retryAfterMs(),
    });
  }

  /** Receivers echo what they were sent, so a code is shown only if it looks like one and is no part of that. */
  private shown(code: unknown): string {
    const name = typeof code === 'string' || typeof code === 'number' ? String(code) : '';
    const isCode = /^(\d{3,5}|[a-z_.]{1,100}|[A-Z_]{1,40})$/.test(name);
    const secrets = this.sent.flatMap((part) => part.split(/[\s/?&=]/)).filter((part) => part.length >= 6);
    return isCode && !secrets.some((secret) => name.includes(secret)) ? ` (${name})` : '';
  }

  private retryAfterMs(): number | undefined {
    const value = this.header('retry-after')?.trim() ?? '';
    const date = /^[a-z]{3}/i.test(value) ? Date.parse(value) : NaN;
    return Number.isNaN(date) ? secondsAsMs(value) : Math.max(0, date - Date.now());
  }
}

export function secondsAsMs(seconds: unknown): number | undefined {
  return /^\d{1,10}(\.\d+)?$/.test(String(seconds)) ? Math.ceil(Number(seconds) * 1000) : undefined;
}

export function joinUrl(base: string, path: string): string {
  return `${base.replace(/\/+$/, '')}/${path.replace(/^\/+/, '')}`;
}

export function basicAuthorization({ username, password }: { username: string; password: string }): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

const dispatchers = new LRUCache<string, Dispatcher>({ max: 64, dispose: (dispatcher) => void dispatcher.close() });

async function dispatcherFor(delivery: HttpDelivery, { hostname }: URL): Promise<Dispatcher> {
  const { createDispatcher } = await import('../../lib/dispatcher.js');
  const direct = isLoopback(hostname);
  const certificates = certificatesOf(delivery, hostname);
  const { insecureSkipVerify } = delivery.settings;
  const key = JSON.stringify([direct, insecureSkipVerify, certificates]);
  let dispatcher = dispatchers.get(key);
  if (!dispatcher) {
    dispatcher = createDispatcher({ direct, tls: tlsOptions(certificates, insecureSkipVerify) });
    dispatchers.set(key, dispatcher);
  }
  return dispatcher;
}

/** The status has told whether the notice was taken, so a body that is too long or breaks off only counts as empty. */
async function readBody(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of body) {
      size += chunk.length;
      if (size > MAX_ANSWER_BYTES) return '';
      chunks.push(chunk);
    }
  } catch {
    return '';
  }
  return Buffer.concat(chunks).toString();
}

/** Any header, the URL and the body may hold a secret, so no redirect is followed to another origin. */
function redirectOf(answer: Answer, method: string, from: URL): URL | undefined {
  const location = answer.header('location');
  const keepsMethod = method === 'GET' ? [301, 302, 303, 307, 308] : [307, 308];
  if (!location || !keepsMethod.includes(answer.status) || !URL.canParse(location, from.href)) return undefined;
  const to = new URL(location, from);
  return to.origin === from.origin ? to : undefined;
}

/** Sends a request once, and gives the answer whatever its status. */
export function exchange(delivery: HttpDelivery, { method = 'POST', json, ...given }: HttpRequest): Promise<Answer> {
  const send = async (signal: AbortSignal): Promise<Answer> => {
    let url = new URL(given.url);
    const user = { username: unescape(url.username), password: unescape(url.password) };
    const headers = {
      'user-agent': 'synclog',
      ...(json !== undefined && { 'content-type': 'application/json' }),
      ...((user.username || user.password) && { authorization: basicAuthorization(user) }),
      ...given.headers,
    };
    const body = json === undefined ? given.body : canonicalJson(json);
    const sent = [url.search, headers.authorization ?? ''];
    const [{ request }, dispatcher] = await Promise.all([import('undici'), dispatcherFor(delivery, url)]);
    for (let redirects = 0; ; redirects += 1) {
      const response = await request(url, { method, headers, body, signal, dispatcher });
      const answer = new Answer(response.statusCode, await readBody(response.body), response.headers, sent);
      const next = redirects < MAX_REDIRECTS ? redirectOf(answer, method, url) : undefined;
      if (!next) return answer;
      url = next;
    }
  };
  return withTimeLimit(delivery, send, given.timeoutMs);
}
