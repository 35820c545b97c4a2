import { once } from 'node:events';
import { type IncomingMessage, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { isLoopback } from '../../lib/loopback.js';
import type { Remote } from './credentials.js';
import { LIMITS } from './limits.js';
import { SourceError } from './source-error.js';

const SOCKS_PORT = 1080;

/** The proxy of the remote's Secret or, but for SSH and loopback, that of the environment. */
export function proxyFor({ protocol, hostname, host }: URL, remote: Remote): string | undefined {
  const variable = (name: string): string | undefined => process.env[name] || process.env[name.toUpperCase()];
  const isDirect = protocol === 'ssh:' || isLoopback(hostname);
  const proxy = remote.proxy ?? (isDirect ? undefined : variable(`${protocol.slice(0, -1)}_proxy`));
  const exempt = ((remote.proxy ? remote.noProxy : variable('no_proxy')) ?? '').toLowerCase().split(/[\s,]+/);
  const isExempt = exempt
    .map((entry) => entry.replace(/^\*?\./, ''))
    .some((entry) => entry === '*' || entry === host || (entry !== '' && `.${hostname}`.endsWith(`.${entry}`)));
  if (isExempt || !proxy) return undefined;
  // Git and Go take `proxy.example.com:3128` for an HTTP proxy.
  return proxy.includes('://') ? proxy.trim() : `http://${proxy.trim()}`;
}

/** A connection to a host through a SOCKS5 or an HTTP proxy. */
export async function connectThrough(proxy: string, host: string, port: number): Promise<Socket> {
  const url = URL.parse(proxy);
  if (!url || !/^(?:socks5h?|https?):$/.test(url.protocol)) {
    throw new SourceError('the proxy of a repository must be a socks5, http or https URL');
  }
  try {
    return await (url.protocol.startsWith('socks') ? connectBySocks : connectByHttp)(url, host, port);
  } catch {
    throw new SourceError(`the proxy ${url.host} gave no connection to ${host}:${port}`);
  }
}

async function connectBySocks(proxy: URL, host: string, port: number): Promise<Socket> {
  const { SocksClient } = await import('socks');
  const login = { userId: unescape(proxy.username), password: unescape(proxy.password) };
  const { socket } = await SocksClient.createConnection({
    command: 'connect',
    proxy: { type: 5, host: proxy.hostname, port: Number(proxy.port || SOCKS_PORT), ...login },
    destination: { host, port },
    timeout: LIMITS.listingTimeoutMs,
  });
  return socket;
}

async function connectByHttp(proxy: URL, host: string, port: number): Promise<Socket> {
  const path = `${host}:${port}`;
  const login = Buffer.from(`${unescape(proxy.username)}:${unescape(proxy.password)}`).toString('base64');
  const headers = { host: path, ...(proxy.username && { 'proxy-authorization': `Basic ${login}` }) };
  const send = proxy.protocol === 'https:' ? httpsRequest : httpRequest;
  const request = send(proxy.origin, { method: 'CONNECT', path, headers, agent: false, servername: proxy.hostname });
  request.setTimeout(LIMITS.listingTimeoutMs, () => request.destroy());
  const [{ statusCode }, socket, head] = (await once(request.end(), 'connect')) as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`HTTP ${statusCode}`);
  }
  // An SSH server speaks first, so its greeting may come with the proxy's answer.
  socket.setTimeout(0).unshift(head);
  return socket;
}
