import type { Event, Plan, Step } from '../api/types.js';
import { keyOf } from '../lib/text.js';
import { isTaskEvent, Track } from './track.js';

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

class AttemptBuilder {
  readonly attempt: Attempt;
  private tracks: Track[] = [];
  private byResource = new Map<string, Track[]>();

  constructor(number: number, start: Event) {
    this.attempt = { number, start, last: start, outcome: 'Running', waves: [] };
  }

  add(event: Event, plans: ReadonlyMap<string, Plan>): void {
    if (this.attempt.ended) return;
    this.attempt.last = event;
    if (isTaskEvent(event)) return this.tracks[event.data.task]?.record(event);
    switch (event.type) {
      case 'PlanCreated':
        return this.layOut(plans.get(event.data.plan), event);
      case 'WaveStarted': {
        const { phase, wave } = event.data;
        return this.turnTo(
          this.attempt.waves.find((step) => step.phase === phase && step.wave === wave),
          event,
        );
      }
      case 'ResourceChanged':
        return this.byResource
          .get(keyOf(event.data.resource))
          ?.forEach((track) => track.observe(event.data.live, event));
      case 'OperationSucceeded':
        return this.finish('Succeeded', event);
      case 'RetryScheduled':
      case 'OperationFailed':
        return this.finish('Failed', event);
    }
  }

  private layOut(plan: Plan | undefined, event: Event): void {
    this.tracks = plan?.tasks.map((task, index) => new Track(task, index)) ?? [];
    this.byResource = new Map();
    const waves: Wave[] = plan?.steps.map((step) => ({ ...step, tracks: [] })) ?? [];
    for (const track of this.tracks) {
      const key = keyOf(track.task.resource);
      this.byResource.set(key, [...(this.byResource.get(key) ?? []), track]);
      waves[track.task.step]?.tracks.push(track);
    }
    Object.assign(this.attempt, { planned: event, waves });
    this.turnTo(waves[0], event);
  }

  private turnTo(next: Wave | undefined, event: Event): void {
    for (const wave of this.attempt.waves.filter(({ start, end }) => start && !end)) {
      wave.end = event;
      for (const track of wave.tracks) track.stopWaiting(event);
    }
    if (next) next.start = event;
  }

  private finish(outcome: Attempt['outcome'], event: Event): void {
    this.turnTo(undefined, event);
    Object.assign(this.attempt, { outcome, ended: event });
  }
}

/** From an operation's events, with the changes to its resources between them, and its plans by digest. */
export function attemptsOf(events: Event[], plans: ReadonlyMap<string, Plan>): Attempt[] {
  const builders: AttemptBuilder[] = [];
  for (const event of events) {
    if (event.type === 'OperationStarted') builders.push(new AttemptBuilder(1, event));
    else if (event.type === 'AttemptStarted') builders.push(new AttemptBuilder(event.data.attempt, event));
    else builders.at(-1)?.add(event, plans);
  }
  return builders.map(({ attempt }) => attempt);
}

export function attemptAt(attempts: Attempt[], position: number): Attempt | undefined {
  return attempts.findLast(({ start }) => start.position <= position) ?? attempts[0];
}
