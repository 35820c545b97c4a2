import { Agent, type Dispatcher, EnvHttpProxyAgent } from 'undici';

interface Route {
  /** Otherwise requests go through the environment's proxy, if it names one. */
  direct: boolean;
  tls: { ca?: string | string[]; rejectUnauthorized: boolean };
  maxResponseSize?: number;
}

/** A pool of HTTP connections. */
export function createDispatcher({ direct, tls, maxResponseSize }: Route): Dispatcher {
  const options = { connect: tls, maxResponseSize };
  // Many proxies allow a tunnel only to port 443, so plain HTTP does not ask for one.
  return direct ? new Agent(options) : new EnvHttpProxyAgent({ requestTls: tls, proxyTunnel: false, ...options });
}
