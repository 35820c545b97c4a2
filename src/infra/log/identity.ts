import { randomUUID } from 'node:crypto';
import { SYSTEM_STREAM } from '../../domain/streams.js';
import { sameIds } from '../keys/generations.js';
import type { KeyIds } from '../keys/keyring.js';
import { type EventLog, FencedError } from './event-log.js';

export interface LogIdentity {
  log: string;
  cluster: string;
  namespace: string;
}

/** The data of `LogCreated`. */
export const LOG_IDENTITY = Symbol('log identity');

export interface LogOrigin extends LogIdentity {
  keys: KeyIds;
}

/** Null while the log is empty. */
export async function readLogIdentity(log: EventLog): Promise<LogOrigin | null> {
  const [first] = await log.readAll({ after: 0, limit: 1 });
  if (!first) return null;
  if (first.type !== 'LogCreated') throw new Error(`The log is damaged: it begins with ${first.type}, not LogCreated.`);
  return first.data as LogOrigin;
}

/**
 * Begins the log if it is empty, and refuses one that belongs to another cluster, namespace or set of keys.
 * It may have begun with any of the `known` keys.
 */
export async function openLogIdentity(
  log: EventLog,
  ours: Omit<LogOrigin, 'log'>,
  known: KeyIds[] = [],
): Promise<LogIdentity> {
  const origin = await readLogIdentity(log);
  if (!origin) {
    await create(log, { log: randomUUID(), cluster: ours.cluster, namespace: ours.namespace, keys: ours.keys });
    return openLogIdentity(log, ours, known);
  }
  if (origin.cluster !== ours.cluster) {
    throw new Error(
      `This database holds the log of another cluster (${origin.cluster}, not ${ours.cluster}). ` +
        'Check the kubeconfig, or use another --data-dir or --database-url.',
    );
  }
  if (origin.namespace !== ours.namespace) {
    throw new Error(
      `This database holds the log of namespace "${origin.namespace}", not "${ours.namespace}". ` +
        'Check --namespace, or use another --data-dir or --database-url.',
    );
  }
  if (!known.some((ids) => sameIds(ids, origin.keys))) checkKeys(origin, ours.keys);
  return { log: origin.log, cluster: origin.cluster, namespace: origin.namespace };
}

function checkKeys(origin: LogOrigin, keys: KeyIds): void {
  for (const use of ['digest', 'sealing', 'signing'] as const) {
    if (origin.keys[use] === keys[use]) continue;
    throw new Error(
      `This log was made with other keys (${use} key ${origin.keys[use]}, not ${keys[use]}). ` +
        'Restore its keys file, or the Secret synclog-keys, from your backup.',
    );
  }
}

async function create(log: EventLog, data: LogOrigin): Promise<void> {
  const time = new Date().toISOString();
  const events = [{ type: 'LogCreated', schema: 1, time, operation: null, actor: 'synclog', data }];
  try {
    await log.append({ stream: SYSTEM_STREAM, events, fence: { head: 0 } });
  } catch (error) {
    const rivalWasFirst = error instanceof FencedError && (await readLogIdentity(log)) !== null;
    if (!rivalWasFirst) throw error;
  }
}
