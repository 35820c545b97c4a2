import type { Digest } from '../../../src/domain/documents.js';
import { isTaskEvent } from '../../../src/domain/operation/evolve-task.js';
import { evolveOperation } from '../../../src/domain/operation/evolve.js';
import { type OperationState, startOperation } from '../../../src/domain/operation/state.js';
import { resourceKey } from '../../../src/domain/resource.js';
import type { Event, Plan, Step } from '../api/types.js';
import { Track } from './track.js';

export interface Wave extends Step {
  tracks: Track[];
  /** The event at which it began, and the one at which it was over. */
  start?: Event;
  end?: Event;
}

export interface Attempt {
  number: number;
  start: Event;
  /** Its last event so far. */
  last: Event;
  planned?: Event;
  ended?: Event;
  outcome: 'Running' | 'Succeeded' | 'Failed';
  waves: Wave[];
}

/** Lays an attempt out in time. What each task has come to is for the operation's own fold to say. */
class AttemptBuilder {
  readonly attempt: Attempt;
  private tracks: Track[] = [];

  constructor(number: number, start: Event) {
    this.attempt = { number, start, last: start, outcome: 'Running', waves: [] };
  }

  /** `operation` has the event folded in already. */
  add(operation: OperationState, event: Event): void {
    if (this.attempt.ended) return;
    this.attempt.last = event;
    const { tasksByKey, step, retry } = operation.attempt;
    if (isTaskEvent(event)) return this.tracks[event.data.task]?.sample(operation, event, true);
    if (event.type === 'ResourceChanged') {
      for (const { index } of tasksByKey.get(resourceKey(event.data.resource)) ?? [])
        this.tracks[index]?.sample(operation, event, true);
      return;
    }

    if (event.type === 'PlanCreated') this.layOut(operation, event);
    const isOver = operation.ended !== null || retry !== null;
    if (isOver) {
      this.attempt.ended = event;
      this.attempt.outcome = operation.ended?.type === 'OperationSucceeded' ? 'Succeeded' : 'Failed';
    }
    this.attempt.waves.forEach((wave, index) => {
      if (index === step && !isOver) wave.start ??= event;
      else if (wave.start && !wave.end) {
        wave.end = event;
        for (const track of wave.tracks) track.sample(operation, event, false);
      }
    });
  }

  private layOut({ attempt: { plan, tasks } }: OperationState, event: Event): void {
    this.tracks = tasks.map((task) => new Track(task, task.index));
    this.attempt.planned = event;
    this.attempt.waves = plan?.steps.map((step) => ({ ...step, tracks: [] })) ?? [];
    for (const track of this.tracks) this.attempt.waves[track.task.step]?.tracks.push(track);
  }
}

/** From an operation's events, with the changes to its resources between them, and its plans by digest. */
export function attemptsOf(events: Event[], plans: ReadonlyMap<string, Plan>): Attempt[] {
  const start = events.find((event) => event.type === 'OperationStarted');
  if (!start) return [];
  const operation = startOperation(start);
  const documents = { read: <T>(digest: Digest<T>) => plans.get(digest) as T };
  const builders = [new AttemptBuilder(1, start)];
  for (const event of events.slice(events.indexOf(start) + 1)) {
    evolveOperation(operation, event, documents);
    if (event.type === 'AttemptStarted') builders.push(new AttemptBuilder(event.data.attempt, event));
    else builders.at(-1)?.add(operation, event);
  }
  return builders.map(({ attempt }) => attempt);
}

export function attemptAt(attempts: Attempt[], position: number): Attempt | undefined {
  return attempts.findLast(({ start }) => start.position <= position) ?? attempts[0];
}
