import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import type { Remote } from '../credentials.js';
import { connectThrough, proxyFor } from '../proxy.js';
import type { SourceError } from '../source-error.js';

const SSH_PORT = 22;

export interface SshTunnel {
  /** On loopback. */
  port: number;
  /** The name under which known_hosts has the server's key. */
  knownAs: string;
}

/**
 * OpenSSH reaches a proxy only through another program, which few images have. So where a remote has a proxy, a port on
 * loopback leads through it to that one server, for as long as `use` runs.
 */
export async function withSshTunnel<T>(remote: Remote, use: (tunnel?: SshTunnel) => Promise<T>): Promise<T> {
  if (remote.scheme !== 'ssh') return use();
  const target = new URL(remote.origin);
  const proxy = proxyFor(target, remote);
  if (!proxy) return use();

  const port = Number(target.port || SSH_PORT);
  let failure: SourceError | undefined;
  const server = createServer((local) => {
    local.on('error', () => undefined);
    connectThrough(proxy, target.hostname, port).then(
      (onward) => pipeline(local, onward, local, () => onward.destroy()),
      (error: SourceError) => {
        failure = error;
        local.destroy();
      },
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const knownAs = port === SSH_PORT ? target.hostname : `[${target.hostname}]:${port}`;
    return await use({ port: (server.address() as AddressInfo).port, knownAs });
  } catch (error) {
    throw failure ?? error;
  } finally {
    server.close();
  }
}
