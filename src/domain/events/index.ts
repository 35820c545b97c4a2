import type { z } from 'zod';
import type { JsonObject } from '../../lib/json.js';
import { type Change, NewerVersionError, upcast, versionFor } from '../versions/change.js';
import { EVENT_CHANGES } from '../versions/event-changes.js';
import { accessEvents } from './access.js';
import { archiveEvents } from './archive.js';
import { causeEvents } from './causes.js';
import { comparingEvents } from './comparing.js';
import type { Envelope, UnrecordedEvent } from './envelope.js';
import { gapEvents } from './gaps.js';
import { guardRailEvents } from './guard-rails.js';
import { keyEvents } from './keys.js';
import { noticeEvents } from './notices.js';
import { setEvents } from './sets.js';
import { syncingEvents } from './syncing.js';
import { systemEvents } from './system.js';
import { watchingEvents } from './watching.js';
import { writeEvents } from './writes.js';

/** The schema of each type's `data`. A change to a released one needs an entry in `EVENT_CHANGES`. */
export const eventSchemas = {
  ...systemEvents,
  ...keyEvents,
  ...archiveEvents,
  ...watchingEvents,
  ...causeEvents,
  ...comparingEvents,
  ...syncingEvents,
  ...setEvents,
  ...accessEvents,
  ...noticeEvents,
  ...guardRailEvents,
  ...gapEvents,
  ...writeEvents,
};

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

function changesOf(type: string): Change[] {
  return Object.hasOwn(EVENT_CHANGES, type) ? (EVENT_CHANGES[type as EventType] ?? []) : [];
}

/** The latest `schema` of a type that this program can read. */
export function schemaVersion(type: string): number {
  return changesOf(type).length + 1;
}

export function stamp({ type, data }: Draft, { time, actor, operation = null }: Origin): UnrecordedEvent {
  return { type, schema: versionFor(changesOf(type), data as JsonObject), time, operation, actor, data };
}

/** Stored envelopes in today's shapes. Every reader passes through here. A hash holds for the stored envelope only. */
export function asEvents(envelopes: Envelope[]): Event[] {
  return envelopes.map(asEvent) as Event[];
}

function asEvent(envelope: Envelope): Envelope {
  const { type, schema, position } = envelope;
  const latest = schemaVersion(type);
  if (schema === latest) return envelope;
  if (schema > latest) {
    throw new NewerVersionError(
      `the event at position ${position} was written by a newer synclog: ${type} has schema ${schema}, and this version reads up to ${latest}`,
    );
  }
  const data = upcast(changesOf(type), schema, envelope.data as JsonObject);
  return data === envelope.data ? envelope : { ...envelope, schema: latest, data };
}

export const ACTORS = {
  synclog: 'synclog',
  watcher: 'synclog/watcher',
  worker: 'synclog/worker',
  notifier: 'synclog/notifier',
  automated: 'automated',
} as const;

/** The actor for a change made through Kubernetes, where all that we can know is the field manager. */
export function managerActor(manager: string | null): string {
  return `manager:${manager ?? 'unknown'}`;
}
