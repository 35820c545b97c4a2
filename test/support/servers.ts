import { type Cluster, connectCluster } from '../../dev/cluster.js';
import { createDatabase } from '../../dev/postgres.js';
import type { ServerAddresses, ServerName } from '../../dev/server-set.js';

export type { Cluster } from '../../dev/cluster.js';

async function addressOf<Name extends ServerName>(name: Name): Promise<ServerAddresses[Name]> {
  const response = await fetch(`${process.env.SYNCLOG_TEST_SERVERS}/${name}`);
  const body = await response.text();
  if (!response.ok) throw new Error(`The shared ${name} did not start: ${body}`);
  return JSON.parse(body);
}

let cluster: Promise<Cluster> | undefined;

/** A real API server with controllers. Other tests use it too: take unique names, and never stop it. */
export function sharedCluster(): Promise<Cluster> {
  return (cluster ??= addressOf('cluster').then(connectCluster));
}

/** The URL of a new, empty database on a real PostgreSQL. */
export async function freshDatabase(): Promise<string> {
  return createDatabase((await addressOf('postgres')).url);
}

/** Real brokers. Other tests use them too: take a unique topic prefix. */
export function sharedKafka(): Promise<{ brokers: string[] }> {
  return addressOf('kafka');
}
