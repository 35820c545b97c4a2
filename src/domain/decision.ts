import type { Draft } from './events/index.js';

/** What a decider wants next. The events are appended first; only then are the effects performed. */
export interface Decision<Effect, Event = Draft> {
  events: Event[];
  effects: Effect[];
  /** Effects that ask again what has been asked before. They are performed when `wakeAt` comes, and record only what has changed. */
  rechecks: Effect[];
  wakeAt: string | null;
}

export function decision<Effect, Event = Draft>(parts: Partial<Decision<Effect, Event>> = {}): Decision<Effect, Event> {
  return { events: [], effects: [], rechecks: [], wakeAt: null, ...parts };
}

export function hasWork({ events, effects }: Decision<unknown, unknown>): boolean {
  return events.length > 0 || effects.length > 0;
}

/** A decider's event before it is told which version it was based on. */
export type Decided<D = Draft> = D extends { type: infer Type; data: infer Data }
  ? { type: Type; data: Omit<Data, 'basedOn'> }
  : never;

export function basedOnVersion(version: number, { type, data }: Decided): Draft {
  return { type, data: { ...data, basedOn: version } } as Draft;
}
