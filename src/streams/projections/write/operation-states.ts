import { LRUCache } from 'lru-cache';
import type { Digest } from '../../../domain/documents.js';
import { asEvents, type Event } from '../../../domain/events/index.js';
import type { OptionalDocuments } from '../../../domain/application/status-parts.js';

import { isTaskEvent } from '../../../domain/operation/evolve-task.js';
import { evolveOperation } from '../../../domain/operation/evolve.js';
import type { Plan } from '../../../domain/operation/plan.js';
import { type OperationState, startOperation } from '../../../domain/operation/state.js';
import type { Queryable } from '../../../infra/log/database.js';
import { ENVELOPE_COLUMNS } from '../../../infra/log/read-events.js';
import { DocumentSet } from '../../store/documents.js';
import { queryEvents } from '../../../infra/log/archive/queries.js';

/** Counted in tasks, with ten more for each operation. */
const CACHE_SIZE = 30_000;

const OWN_EVENTS = `
  SELECT found.* FROM unnest($1::text[], $2::bigint[]) AS wanted(id, after),
  LATERAL (SELECT ${ENVELOPE_COLUMNS} FROM events WHERE operation = id COLLATE "C" AND position > after AND position <= $3) AS found
  ORDER BY position`;

/** The states of operations, by id. */
export type OperationStates = Map<string, OperationState>;

export function plansOf(events: Event[]): (Digest<Plan> | undefined)[] {
  return events.map((event) => (event.type === 'PlanCreated' ? event.data.plan : undefined));
}

/** The decider's own fold, on an operation's own events. Without its plan, an operation's tasks are passed over and the rest is still told. */
export function foldOwnEvent(
  states: OperationStates,
  event: Event,
  documents: OptionalDocuments,
): OperationState | undefined {
  if (event.operation === null) return undefined;
  if (event.type === 'OperationStarted') states.set(event.operation, startOperation(event));
  const state = states.get(event.operation);
  if (!state || state.ended || (isTaskEvent(event) && !state.attempt.tasks[event.data.task])) return state;
  return evolveOperation(state, event, { read: <T>(plan: Digest<T>) => documents.find(plan) ?? (NO_PLAN as T) });
}

const NO_PLAN: Plan = { steps: [], tasks: [], basis: '', propagation: 'Foreground', namespaceMetadata: null };

/** Spares each batch the reading of its running operations from their start. */
export class RunningOperations {
  private readonly cache = new LRUCache<string, { state: OperationState; position: number }>({ maxSize: CACHE_SIZE });

  /** As they stood at a position. They leave the cache, since the caller changes them. */
  async take(db: Queryable, documents: DocumentSet, ids: string[], position: number): Promise<OperationStates> {
    const states: OperationStates = new Map();
    const after = ids.map((id) => {
      const cached = this.cache.get(id);
      this.cache.delete(id);
      if (!cached || cached.position > position) return 0;
      states.set(id, cached.state);
      return cached.position;
    });
    if (after.every((known) => known === position)) return states;

    const reach = { operations: ids, after: after.reduce((a, b) => Math.min(a, b)), until: position };
    const events = asEvents(await queryEvents(db, reach, OWN_EVENTS, [ids, after, position]));
    await documents.load(plansOf(events));
    for (const event of events) foldOwnEvent(states, event, documents);
    return states;
  }

  keep(states: OperationStates, position: number): void {
    for (const [id, state] of states) {
      if (!state.ended) this.cache.set(id, { state, position }, { size: 10 + state.attempt.tasks.length });
    }
  }
}
