import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { checkServerIdentity, createSecureContext, type SecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { messageOf } from '../../../lib/logger.js';
import type { Credentials, Endpoint } from './endpoint.js';

const CONNECT_TIMEOUT_MS = 10_000;
/** Below the idle limits of the API server (90 s) and of common load balancers, so that we close first. */
const IDLE_SOCKET_MS = 25_000;

export interface Exchange {
  method: string;
  /** With its query. */
  path: string;
  headers: OutgoingHttpHeaders;
  body?: string;
  signal?: AbortSignal;
  /** The longest that the server may say nothing. */
  silenceMs: number;
  /** A watch has a socket of its own, outside the pool. */
  isWatch?: boolean;
}

/** `connect`: the server cannot be reached at all. `reuse`: a kept socket had been closed. `answer`: anything later. */
export class ConnectionError extends Error {
  constructor(
    message: string,
    readonly stage: 'connect' | 'reuse' | 'answer',
  ) {
    super(message);
  }
}

interface Session {
  credentials: Credentials;
  secureContext: SecureContext;
  pool: http.Agent;
  watches: http.Agent;
}

/** Kept-alive sockets and current credentials for one endpoint. */
export class Connection {
  private readonly target: RequestOptions;
  private readonly basePath: string;
  private readonly transport: typeof http | typeof https;
  private readonly watching = new Set<http.ClientRequest>();
  private session?: Session;
  private expiresAtMs = 0;
  private renewal?: Promise<Session>;

  constructor(private readonly endpoint: Endpoint) {
    const url = new URL(endpoint.server);
    const { protocol, hostname, port } = urlToHttpOptions(url);
    this.target = { protocol, hostname, port, rejectUnauthorized: !endpoint.insecure };
    if (endpoint.serverName) this.target.servername = endpoint.serverName;
    if (endpoint.proxyUrl) {
      // The proxy agent does not tell TLS an IP address, which would then check the certificate against "localhost".
      const expected = endpoint.serverName || (hostname ?? '');
      this.target.checkServerIdentity = (_, certificate) => checkServerIdentity(expected, certificate);
    }
    this.basePath = url.pathname.replace(/\/$/, '');
    this.transport = protocol === 'https:' ? https : http;
  }

  /** Resolves when the headers of the answer have come. */
  async open(exchange: Exchange): Promise<IncomingMessage> {
    const session = this.session && Date.now() < this.expiresAtMs ? this.session : await this.renew();
    const request = this.transport.request(this.optionsFor(exchange, session));
    if (exchange.isWatch) {
      this.watching.add(request);
      request.once('close', () => this.watching.delete(request));
    }
    const response = await answerTo(request, exchange);
    if (response.statusCode === 401 && session === this.session) this.expiresAtMs = 0;
    return response;
  }

  /** Ends the watches. Requests under way finish, since cutting off a write would leave its result unknown. */
  retire(): void {
    for (const request of this.watching) request.destroy();
    this.dropIdleSockets();
  }

  close(): void {
    this.retire();
    this.session?.pool.destroy();
  }

  /** When one kept socket turns out to be dead, so are its neighbours. */
  dropIdleSockets(): void {
    for (const socket of Object.values(this.session?.pool.freeSockets ?? {}).flat()) socket?.destroy();
  }

  private optionsFor(exchange: Exchange, session: Session): RequestOptions & { secureContext: SecureContext } {
    const { actAs } = this.endpoint;
    const { authorization } = session.credentials;
    const headers = { ...exchange.headers };
    if (authorization) headers.authorization = authorization;
    if (actAs && !headers['impersonate-user']) {
      headers['impersonate-user'] = actAs.user;
      headers['impersonate-group'] = actAs.groups;
    }
    return {
      method: exchange.method,
      path: this.basePath + exchange.path,
      headers,
      signal: exchange.signal,
      agent: exchange.isWatch ? session.watches : session.pool,
      secureContext: session.secureContext,
      ...this.target,
    };
  }

  private renew(): Promise<Session> {
    this.renewal ??= this.startSession()
      .catch((error: unknown) => {
        throw new ConnectionError(`no usable credentials: ${messageOf(error)}`, 'connect');
      })
      .finally(() => (this.renewal = undefined));
    return this.renewal;
  }

  private async startSession(): Promise<Session> {
    const credentials = await this.endpoint.credentials();
    if (credentials.authorization) http.validateHeaderValue('Authorization', credentials.authorization);
    // A socket is bound to the certificate that it was opened with, but not to a token.
    const sockets =
      this.session && this.session.credentials.certificate === credentials.certificate
        ? this.session
        : await this.socketsFor(credentials);
    this.session = { ...sockets, credentials };
    this.expiresAtMs = credentials.expiresAtMs ?? Infinity;
    return this.session;
  }

  private async socketsFor({ certificate, key }: Credentials): Promise<Omit<Session, 'credentials'>> {
    return {
      secureContext: createSecureContext({
        ca: this.endpoint.authority,
        allowPartialTrustChain: true,
        cert: certificate,
        key,
      }),
      pool: await this.agent({ keepAlive: true, timeout: IDLE_SOCKET_MS }),
      watches: await this.agent({ keepAlive: false }),
    };
  }

  private async agent(options: http.AgentOptions): Promise<http.Agent> {
    if (!this.endpoint.proxyUrl) return new this.transport.Agent(options);
    const { HttpsProxyAgent } = await import('https-proxy-agent');
    return new HttpsProxyAgent(this.endpoint.proxyUrl, options);
  }
}

function answerTo(request: http.ClientRequest, exchange: Exchange): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    let connected = false;
    let response: IncomingMessage | undefined;
    const giveUp = (): void => {
      const error = new ConnectionError('timed out', 'connect');
      reject(error);
      (response ?? request).destroy(error);
    };
    const connecting = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
    const onConnected = (): void => {
      connected = true;
      clearTimeout(connecting);
      request.setTimeout(exchange.silenceMs, giveUp);
    };
    request.once('socket', (socket) => {
      if (request.reusedSocket) onConnected();
      else if ('encrypted' in socket) socket.once('secureConnect', onConnected);
      else if (socket.connecting) socket.once('connect', onConnected);
      else onConnected();
    });
    request.once('response', (message) => resolve((response = message)));
    request.on('error', (error) => {
      clearTimeout(connecting);
      reject(
        new ConnectionError(describeFault(error), request.reusedSocket ? 'reuse' : connected ? 'answer' : 'connect'),
      );
    });
    request.end(exchange.body);
  });
}

const FAULTS = new Map([
  ['ECONNREFUSED', 'connection refused'],
  ['ECONNRESET', 'connection reset'],
  ['EPIPE', 'connection reset'],
  ['ETIMEDOUT', 'timed out'],
  ['ENOTFOUND', 'no such host'],
  ['EAI_AGAIN', 'no such host'],
]);

/** The same fault always reads the same, without addresses or ports: a changing message would be a new event each time. */
export function describeFault(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  if (!code) return messageOf(error);
  return FAULTS.get(code) ?? (/CERT|SIGNATURE/.test(code) ? `a certificate was not accepted (${code})` : code);
}
