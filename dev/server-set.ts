import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ClusterAddress } from './cluster.js';
import { toolsDir } from './paths.js';

export interface ServerAddresses {
  cluster: ClusterAddress;
  postgres: { url: string };
  kafka: { brokers: string[] };
}

export type ServerName = keyof ServerAddresses;

/** One of each server, started when it is first asked for. */
export class ServerSet {
  private readonly addresses = new Map<ServerName, Promise<unknown>>();
  private readonly started: { stop(): Promise<void> }[] = [];

  // Imported on demand: a run of unit tests loads no database or Kafka client.
  private readonly starters: { [Name in ServerName]: () => Promise<ServerAddresses[Name]> } = {
    cluster: async () => this.keep(await (await import('./control-plane.js')).startControlPlane()).address,
    postgres: async () => ({ url: this.keep(await (await import('./postgres.js')).startPostgres()).url }),
    kafka: async () => ({
      brokers:
        process.env.SYNCLOG_TEST_KAFKA_BROKERS?.split(',') ??
        this.keep(await (await import('./kafka.js')).startKafka()).brokers,
    }),
  };

  address<Name extends ServerName>(name: Name): Promise<ServerAddresses[Name]> {
    if (!this.addresses.has(name)) this.addresses.set(name, this.starters[name]());
    return this.addresses.get(name) as Promise<ServerAddresses[Name]>;
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.addresses.values());
    await Promise.all(this.started.map((server) => server.stop()));
  }

  private keep<Server extends { stop(): Promise<void> }>(server: Server): Server {
    this.started.push(server);
    return server;
  }
}

export const standingServersFile = join(toolsDir, 'servers.json');

/** The servers of a `dev/servers.ts` that is still running. */
export function standingServers(): (ServerAddresses & { pid: number }) | undefined {
  if (!existsSync(standingServersFile)) return undefined;
  const servers = JSON.parse(readFileSync(standingServersFile, 'utf8')) as ServerAddresses & { pid: number };
  try {
    process.kill(servers.pid, 0);
  } catch {
    return undefined;
  }
  // A process id can be reused, but the servers' folders go when they do.
  return existsSync(servers.cluster.kubeconfig) ? servers : undefined;
}
