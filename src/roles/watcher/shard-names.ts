// What a shard covers never changes, so nothing passes between watchers but with its shard. That is why an application
// is in two: its Application by its name, and its objects by the cluster that they are in.
import { crc32 } from 'node:zlib';

/** Watchers of different versions run side by side, so neither this number nor the hash may change. */
const APPLICATION_SHARDS = Array.from({ length: 64 }, (_, index) => `applications/${index}`);

export const SHARD_KINDS = ['settings', 'applications', 'clusters'] as const;
export type ShardKind = (typeof SHARD_KINDS)[number];

/** Projects, settings and policy. */
export const SETTINGS_SHARD = 'settings';

/** For the stream of an Application or of a set. */
export function shardOfStream(stream: string): string {
  return APPLICATION_SHARDS[crc32(stream) % APPLICATION_SHARDS.length] ?? '';
}

export function shardOfCluster(server: string): string {
  return `clusters/${server}`;
}

export function isOfKind(kind: ShardKind, shard: string): boolean {
  return shard.startsWith(kind);
}

export function shardsByKind(servers: string[]): string[][] {
  return [[SETTINGS_SHARD], APPLICATION_SHARDS, servers.map(shardOfCluster).sort()];
}
