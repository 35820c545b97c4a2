import type { z } from 'zod';
import { comparingEvents } from './comparing.js';
import type { Envelope, UnrecordedEvent } from './envelope.js';
import { syncingEvents } from './syncing.js';
import { systemEvents } from './system.js';
import { watchingEvents } from './watching.js';

/** The schema of each type's `data`. */
export const eventSchemas = { ...systemEvents, ...watchingEvents, ...comparingEvents, ...syncingEvents };

/** The version of every schema above. To change a released one, give it the next number, and upcast in `asEvents`. */
export const SCHEMA_VERSION = 1;

export type EventType = keyof typeof eventSchemas;
export type DataOf<Type extends EventType> = z.infer<(typeof eventSchemas)[Type]>;

export type Event<Type extends EventType = EventType> = { [T in Type]: Envelope<T, DataOf<T>> }[Type];

/** An event before it has a time and an actor. */
export type Draft<Type extends EventType = EventType> = { [T in Type]: { type: T; data: DataOf<T> } }[Type];

export interface Origin {
  time: string;
  actor: string;
  operation?: string | null;
}

export function stamp({ type, data }: Draft, { time, actor, operation = null }: Origin): UnrecordedEvent {
  return { type, schema: SCHEMA_VERSION, time, operation, actor, data };
}

/** Stored envelopes in today's shapes. Every reader passes through here. */
export function asEvents(envelopes: Envelope[]): Event[] {
  const newer = envelopes.find(({ schema }) => schema > SCHEMA_VERSION);
  if (newer) throw new Error(`the event at position ${newer.position} was written by a newer synclog`);
  return envelopes as Event[];
}

export const ACTORS = { watcher: 'synclog/watcher', worker: 'synclog/worker', automated: 'automated' } as const;

/** The actor for a change made through Kubernetes, where all that we can know is the field manager. */
export function managerActor(manager: string | null): string {
  return `manager:${manager ?? 'unknown'}`;
}
