import type { PartitionAssigner, PartitionerArgs, PartitionMetadata } from 'kafkajs';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { atMost } from '../../lib/at-most.js';
import { parseAs } from '../log/envelope-schema.js';
import { kafkajs } from './kafkajs.js';

export const EVENT_PARTITIONS = 64;

const eventPartitions = Array.from({ length: EVENT_PARTITIONS }, (_, partitionId): PartitionMetadata => ({
  partitionId,
  partitionErrorCode: 0,
  leader: 0,
  replicas: [],
  isr: [],
}));

/** Places a message by its key, as Java's producer does, but keeps all that is about one blob together. */
export function partitioner(): (message: PartitionerArgs) => number {
  const byKey = kafkajs().Partitioners.DefaultPartitioner();
  // kafkajs hashes slowly, and the same streams come again and again.
  const placed = new LRUCache<string, number>(atMost(20_000));
  return (given) => {
    const whole = String(given.message.key);
    const key = whole.startsWith('sha256:') ? whole.split('/')[0] : whole;
    const name = `${given.partitionMetadata.length} ${key}`;
    const partition = placed.get(name) ?? byKey({ ...given, message: { key, value: null } });
    placed.set(name, partition);
    return partition;
  };
}

let place: ReturnType<typeof partitioner> | undefined;

export function partitionOf(stream: string): number {
  place ??= partitioner();
  return place({ topic: '', partitionMetadata: eventPartitions, message: { key: stream, value: null } });
}

/** Shares differ by one at most, and as few partitions move as that allows: each move makes a worker load streams. */
export function spread(partitions: number[], held: Map<string, number[]>): Map<string, number[]> {
  const free = new Set(partitions);
  const members = [...held].sort(([, a], [, b]) => b.length - a.length);
  const shares = members.map(([member, before], rank) => {
    const size = Math.ceil((partitions.length - rank) / members.length);
    const kept: number[] = [];
    for (const partition of before) if (kept.length < size && free.delete(partition)) kept.push(partition);
    return { member, size, kept };
  });
  const rest = [...free];
  return new Map(shares.map(({ member, size, kept }) => [member, [...kept, ...rest.splice(0, size - kept.length)]]));
}

const Held = z.array(z.int());

/** Each member tells the group's leader which partitions it holds. */
export function stickyAssigner(topic: string, held: () => number[]): PartitionAssigner {
  const { MemberMetadata, MemberAssignment } = kafkajs().AssignerProtocol;
  const [name, version] = ['SynclogSticky', 0];
  const heldBy = (metadata: Buffer): number[] =>
    parseAs(Held, MemberMetadata.decode(metadata)?.userData.toString() ?? '') ?? [];
  return () => ({
    name,
    version,
    protocol: ({ topics }) => ({
      name,
      metadata: MemberMetadata.encode({ version, topics, userData: Buffer.from(JSON.stringify(held())) }),
    }),
    assign({ members }) {
      const shares = spread(
        eventPartitions.map(({ partitionId }) => partitionId),
        new Map(members.map(({ memberId, memberMetadata }) => [memberId, heldBy(memberMetadata)])),
      );
      return Promise.resolve(
        [...shares].map(([memberId, partitions]) => ({
          memberId,
          memberAssignment: MemberAssignment.encode({
            version,
            assignment: { [topic]: partitions },
            userData: Buffer.alloc(0),
          }),
        })),
      );
    },
  });
}
