import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import type { Kafka } from '../../dev/kafka.js';
import type { Postgres } from '../../dev/postgres.js';
import { eventually } from '../support/wait.js';
import type { Pod } from './installation.js';
import type { Rig } from './rig.js';

interface World {
  rig: Rig;
  kafka: Kafka;
  postgres: Postgres;
}

/** Begins a fault, and gives the function that ends it. */
type Fault = (world: World) => Promise<() => unknown> | (() => unknown);

/** A process cannot start without its servers, so all that were killed are started last. */
const kill = (pod: Pod) => pod.kill().then(() => () => undefined);

function freeze(target: Pod | Kafka): () => void {
  target.freeze();
  return () => target.thaw();
}

const FAULTS = {
  'kill a worker': ({ rig }) => kill(rig.workers[0]),
  'kill the other worker': ({ rig }) => kill(rig.workers[1]),
  'kill the watcher': ({ rig }) => kill(rig.watcher),
  'kill the relay': ({ rig }) => kill(rig.relay),
  'kill the API': ({ rig }) => kill(rig.api),
  'freeze a worker': ({ rig }) => freeze(rig.workers[1]),
  'freeze the watcher': ({ rig }) => freeze(rig.watcher),
  'freeze the relay': ({ rig }) => freeze(rig.relay),
  'freeze Kafka': ({ kafka }) => freeze(kafka),
  'kill Kafka': ({ kafka }) => kafka.kill().then(() => () => kafka.start()),
  'crash PostgreSQL': ({ postgres }) => postgres.crash().then(() => () => postgres.start()),
  'kill the API server': ({ rig }) => rig.cluster.stopApiServer().then(() => () => rig.cluster.startApiServer()),
  'stop Git': ({ rig }) => rig.git.stop().then(() => () => rig.git.start()),
} satisfies Record<string, Fault>;

export interface Round {
  title: string;
  /** How far the rollout has come when the first fault begins. A whole one has more events than the most. */
  afterEvents: number;
  /** They overlap: each begins this long before the next, and all end together. */
  faults: { name: keyof typeof FAULTS; forMs: number }[];
}

/** One round of a fixed seed, unless `SYNCLOG_FAULT_ROUNDS` asks for more; those have a new seed, or `SYNCLOG_FAULT_SEED`. */
export function randomRounds(): { seed: number; rounds: Round[] } {
  const { SYNCLOG_FAULT_ROUNDS: count, SYNCLOG_FAULT_SEED: given } = process.env;
  const seed = Number(given ?? (count ? randomInt(2 ** 31) : 1));
  const fault = fc.record({
    name: fc.constantFrom(...(Object.keys(FAULTS) as (keyof typeof FAULTS)[])),
    // The longest outlasts a lease, and a session with Kafka.
    forMs: fc.constantFrom(0, 50, 300, 1_000, 3_000, 11_000),
  });
  const round = fc.record({
    afterEvents: fc.integer({ min: 1, max: 500 }),
    faults: fc.uniqueArray(fault, { minLength: 2, maxLength: 3, selector: ({ name }) => name }),
  });
  const rounds = fc.sample(round, { seed, numRuns: Number(count ?? 1), unbiased: true });
  return { seed, rounds: rounds.map((it) => ({ ...it, title: it.faults.map(({ name }) => name).join(', ') })) };
}

export async function suffer({ afterEvents, faults }: Round, world: World): Promise<void> {
  const { rig } = world;
  const before = await rig.head();
  rig.fleet.commit();
  await eventually(async () => (await rig.head()) >= before + afterEvents, { timeoutMs: 150_000 });

  const endings: (() => unknown)[] = [];
  for (const { name, forMs } of faults) {
    endings.push(await FAULTS[name](world));
    await sleep(forMs);
  }
  await Promise.all(endings.map(async (end) => await end()));
  await rig.startAll();
}
