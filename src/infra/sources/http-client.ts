import { Agent as HttpAgent, type IncomingHttpHeaders, type IncomingMessage, request as httpRequest } from 'node:http';
import { Agent as HttpsAgent, request as httpsRequest, type RequestOptions } from 'node:https';
import { createSecureContext, type SecureContext } from 'node:tls';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { LRUCache } from 'lru-cache';
import { fingerprint } from '../../lib/json.js';
import { environmentAuthorities } from './authorities.js';
import { certificatesFor, type Remote } from './credentials.js';
import { KeyedLimit } from '../../lib/keyed-limit.js';
import { Budget, LIMITS } from './limits.js';
import { proxyFor } from './proxy.js';
import { RepositoryTokens } from './repository-tokens.js';
import { SourceError } from './source-error.js';

export interface HttpResponse {
  /** Where the redirects ended. */
  url: string;
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface HttpOptions {
  method?: 'GET' | 'HEAD' | 'POST';
  /** Of an earlier answer, which is then not sent again. */
  etag?: string;
  accept?: string;
  /** Sent in place of the remote's own, and to the origin of the requested URL, whichever that is. */
  authorization?: string;
  userAgent?: string;
  /** A request for a token or a pack, with headers of its own. It follows no redirect, since its body may hold a secret. */
  grant?: { headers?: Record<string, string>; body?: string };
  maxBytes?: number;
  timeoutMs?: number;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** A URL without its credentials and its query, which may be signed. */
export function displayUrl(url: string): string {
  const parsed = URL.parse(url);
  return parsed ? `${parsed.protocol}//${parsed.host}${parsed.pathname}` : 'a URL that is not valid';
}

export function bodyOf({ status, body }: HttpResponse, subject: string): Buffer {
  if (status === 200) return body;
  if (status === 401 || status === 403) throw new SourceError(`${subject}: authentication failed (HTTP ${status})`);
  throw new SourceError(`${subject}: ${status === 404 ? 'not found' : 'the server refused'} (HTTP ${status})`);
}

/** Downloads on behalf of a remote, whose credentials go only to its own origin. */
export class HttpClient {
  private readonly agents = { http: new HttpAgent(), https: new HttpsAgent() };
  private readonly perHost = new KeyedLimit(LIMITS.requestsPerHost);
  /** Reading a few hundred authorities takes longer than a request. */
  private readonly contexts = new LRUCache<string, SecureContext>({ max: 20 });
  private readonly tokens = new RepositoryTokens(async ({ url, method, ...grant }, remote) => {
    const limits = { maxBytes: LIMITS.settingsFileBytes, timeoutMs: LIMITS.listingTimeoutMs };
    const { status, body } = await this.get(url, remote, { method, grant, ...limits });
    return { status, text: body.toString() };
  });

  constructor(private readonly signal: AbortSignal) {}

  /** For whoever reads a remote's `authorization`. Most remotes come back as they are. */
  signIn(remote: Remote): Promise<Remote> {
    return this.tokens.signIn(remote);
  }

  async get(url: string, given: Remote, options: HttpOptions = {}): Promise<HttpResponse> {
    const remote = await this.signIn(given);
    return this.perHost.run(remote.origin, async () => {
      this.signal.throwIfAborted();
      const deadline = new AbortController();
      const abort = (): void => deadline.abort();
      const { timeoutMs = LIMITS.downloadTimeoutMs } = options;
      const timer = setTimeout(abort, timeoutMs);
      this.signal.addEventListener('abort', abort);
      try {
        return await this.follow(new URL(url), remote, options, deadline.signal);
      } catch (error) {
        this.signal.throwIfAborted();
        if (error instanceof SourceError) throw error;
        const cause = deadline.signal.aborted
          ? `not done within the time limit of ${timeoutMs / 1000} s`
          : `the request failed (${(error as NodeJS.ErrnoException).code ?? 'no answer'})`;
        throw new SourceError(`${displayUrl(url)}: ${cause}`);
      } finally {
        clearTimeout(timer);
        this.signal.removeEventListener('abort', abort);
      }
    });
  }

  private async follow(first: URL, remote: Remote, options: HttpOptions, signal: AbortSignal): Promise<HttpResponse> {
    const subject = displayUrl(first.href);
    let url = first;
    for (let redirects = 0; redirects <= LIMITS.redirects; redirects++) {
      const stored = url.origin === remote.origin ? remote.credentials.authorization : undefined;
      const authorization = (url.origin === first.origin ? options.authorization : undefined) ?? stored;
      const headers = {
        'user-agent': options.userAgent ?? 'synclog',
        accept: options.accept ?? '*/*',
        ...(authorization && { authorization }),
        ...(options.etag && { 'if-none-match': options.etag }),
        ...options.grant?.headers,
      };
      const response = await this.send(url, remote, { method: options.method, headers, signal }, options.grant?.body);
      const { statusCode: status = 0, headers: answered } = response;
      if (!REDIRECTS.has(status) || !answered.location || options.grant) {
        const body = await readBody(response, new Budget(options.maxBytes ?? LIMITS.downloadBytes, subject));
        return { url: url.href, status, headers: answered, body };
      }
      response.destroy();
      url = new URL(answered.location, url);
    }
    throw new SourceError(`${subject}: more redirects than the limit of ${LIMITS.redirects}`);
  }

  private send(url: URL, remote: Remote, options: RequestOptions, body?: string): Promise<IncomingMessage> {
    const secure = url.protocol === 'https:';
    const own = url.origin === remote.origin;
    const proxy = proxyFor(url, remote);
    const tls = { ca: certificatesFor(url.hostname, remote), ...(own && remote.credentials.clientCertificate) };
    const settings: RequestOptions & { secureContext?: SecureContext } = {
      ...options,
      agent: proxy ? new HttpsProxyAgent(proxy) : this.agents[secure ? 'https' : 'http'],
      secureContext: secure ? this.contextFor(tls) : undefined,
      rejectUnauthorized: !(remote.insecure && url.hostname === remote.hostname),
      // The agent tells by these which TLS sessions it may resume.
      ...tls,
    };
    return new Promise((resolve, reject) => {
      (secure ? httpsRequest : httpRequest)(url, settings, resolve).on('error', reject).end(body);
    });
  }

  private contextFor(tls: { ca?: string; cert?: string; key?: string }): SecureContext {
    const name = fingerprint(tls);
    // Like Go, we take a trusted intermediate for the end of a chain.
    const context =
      this.contexts.get(name) ??
      createSecureContext({ ...tls, ca: tls.ca ?? environmentAuthorities(), allowPartialTrustChain: true });
    this.contexts.set(name, context);
    return context;
  }
}

async function readBody(response: IncomingMessage, budget: Budget): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of response as AsyncIterable<Buffer>) {
    budget.charge(chunk.length);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
