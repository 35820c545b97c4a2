import { fingerprint } from '../../lib/json.js';
import type { Decided } from '../decision.js';
import type { WriteAction } from '../events/sets.js';
import type { ResourceRef } from '../resource.js';
import type { Intent, Member, SetState } from './state.js';

/** How many writes are announced together, and how many Applications are compared at a time. */
export const BATCH = 500;
/** So many fit in one event, however long their names are. */
const PER_EVENT = 100;

export type Write = { name: string } & Omit<Intent, 'basedOn' | 'auditId' | 'resource' | 'generation'>;

export function writeTo(name: string, { live: { uid, digest } }: Member, action: WriteAction): Write {
  return { name, action, precondition: { uid, digest } };
}

export function applicationRef(namespace: string, name: string): ResourceRef {
  return { group: 'argoproj.io', kind: 'Application', namespace, name };
}

/** The id follows from the set's uid and the stream's version, so a replay arrives at the same one. */
export function intentOf(
  state: SetState,
  { name, ...write }: Write,
  generation: number | null,
): Extract<Decided, { type: 'ApplicationWriteStarted' }> {
  const hex = fingerprint([state.observed?.uid, state.observed?.set, state.generation?.time, state.version, name]);
  const auditId = hex.replace(/^(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-8$3-8$4-');
  return {
    type: 'ApplicationWriteStarted',
    data: { auditId, generation, resource: applicationRef(state.id.namespace, name), ...write },
  };
}

export function inBatches<T>(items: T[]): T[][] {
  const length = Math.ceil(items.length / PER_EVENT);
  return Array.from({ length }, (_, at) => items.slice(at * PER_EVENT, (at + 1) * PER_EVENT));
}
