import type { Event, Observation, Task } from '../api/types.js';

type TaskEvent = Extract<Event, { data: { task: number } }>;

export function isTaskEvent(event: Event): event is TaskEvent {
  return 'task' in event.data;
}

export type TaskState =
  | 'pending'
  | 'deferred'
  | 'checked'
  | 'writing'
  | 'deleting'
  | 'waiting'
  | 'created'
  | 'configured'
  | 'unchanged'
  | 'completed'
  | 'pruned'
  | 'skipped'
  | 'failed';

export interface Moment {
  position: number;
  state: TaskState;
  /** The event that brought it about, if that was about this resource. */
  cause?: Event;
}

/** Something to draw. The log has only the answer to a dry-run, so that has no length. */
export interface Mark {
  kind: 'dry-run' | 'deferred' | 'write' | 'delete' | 'wait';
  /** Of the event that began it. */
  position: number;
  fromMs: number;
  /** Null while it lasts. */
  toMs: number | null;
  failed?: boolean;
  /** A write that changes nothing of the manifest, such as lifting a hook's finalizer. */
  isChore?: boolean;
}

/** What one attempt did with one task of its plan. */
export class Track {
  readonly moments: Moment[] = [];
  readonly marks: Mark[] = [];
  private write?: Mark;
  private wait?: Mark;
  private differs = true;
  /** What it will have come to once it is no longer waited for. */
  private outcome: TaskState = 'created';

  constructor(
    readonly task: Task,
    readonly index: number,
  ) {}

  at(position: number): Moment {
    const latest = this.moments.findLast((moment) => moment.position <= position);
    return latest ?? { position, state: this.task.settled ? 'unchanged' : 'pending' };
  }

  record(event: TaskEvent): void {
    switch (event.type) {
      case 'DryRunPassed':
        this.point('dry-run', event);
        this.differs = event.data.live === null || event.data.differences.length > 0;
        return this.become(event.data.next ? 'checked' : 'unchanged', event);
      case 'DryRunDeferred':
        this.point('deferred', event);
        return this.become('deferred', event);
      case 'DryRunFailed':
        this.point('dry-run', event).failed = true;
        return this.become('failed', event);
      case 'NamespaceApplyStarted':
      case 'ApplyStarted':
      case 'PruneStarted': {
        const deletes = event.type === 'PruneStarted';
        this.write = this.begin(deletes ? 'delete' : 'write', event);
        this.write.isChore = !deletes && event.data.purpose !== undefined;
        // A write with a purpose prepares for the task or tidies up after it, and is not its result.
        if (!event.data.purpose) this.become(deletes ? 'deleting' : 'writing', event);
        return;
      }
      case 'NamespaceCreated':
      case 'NamespaceUpdated':
      case 'ApplySucceeded':
      case 'PruneSucceeded':
        end(this.write, event);
        if (!event.data.purpose) this.settle(this.outcomeOf(event), event.data.live, event);
        return;
      case 'NamespaceApplyFailed':
      case 'ApplyFailed':
      case 'PruneFailed':
        end(this.write, event, { failed: true });
        if (!['ReleaseHook', 'HookCleanup', 'Fence'].includes(event.data.purpose ?? '')) this.become('failed', event);
        return;
      case 'PruneSkipped':
        return this.become('skipped', event);
      case 'ResourceRead':
        if (!event.data.failure) this.observe(event.data.live, event);
        return;
      case 'HookSucceeded':
        end(this.wait, event);
        return this.become('completed', event);
      case 'WaitFailed':
        end(this.isWaiting ? this.wait : this.begin('wait', event), event, { failed: true });
        return this.become('failed', event);
      case 'EvidenceRecorded':
        return;
    }
  }

  observe(live: Observation | null, event: Event): void {
    if (!this.isWaiting) return;
    const isReady = this.isReady(live);
    if (isReady) end(this.wait, event);
    this.become(isReady ? this.outcome : 'waiting', event);
  }

  /** The operation has moved on: it does not wait for the health of its last wave, nor after a failure. */
  stopWaiting(event: Event): void {
    if (!this.isWaiting) return;
    end(this.wait, event);
    this.moments.push({ position: event.position, state: this.outcome });
  }

  private get isWaiting(): boolean {
    return this.wait?.toMs === null;
  }

  private outcomeOf(event: TaskEvent): TaskState {
    if (event.type === 'PruneSucceeded') return 'pruned';
    if (event.type === 'NamespaceCreated' || (event.type === 'ApplySucceeded' && event.data.created)) return 'created';
    return this.differs ? 'configured' : 'unchanged';
  }

  private settle(outcome: TaskState, live: Observation | null, event: Event): void {
    this.outcome = outcome;
    if (!this.isReady(live)) this.wait = this.begin('wait', event);
    this.become(this.isWaiting ? 'waiting' : outcome, event);
  }

  private isReady(live: Observation | null): boolean {
    if (this.task.type === 'Namespace') return true;
    if (this.task.type === 'Prune') return !live?.deleting;
    // A hook's end is an event of its own.
    if (this.task.type === 'Hook') return false;
    return live !== null && !live.behind && (live.health?.status ?? 'Healthy') === 'Healthy';
  }

  private become(state: TaskState, cause: Event): void {
    this.moments.push({ position: cause.position, state, cause });
  }

  private begin(kind: Mark['kind'], { position, time }: Event): Mark {
    const mark: Mark = { kind, position, fromMs: Date.parse(time), toMs: null };
    this.marks.push(mark);
    return mark;
  }

  private point(kind: Mark['kind'], event: Event): Mark {
    const mark = this.begin(kind, event);
    end(mark, event);
    return mark;
  }
}

function end(mark: Mark | undefined, { time }: Event, how: Pick<Mark, 'failed'> = {}): void {
  // Events are stamped by different processes, whose clocks may disagree.
  if (mark?.toMs === null) Object.assign(mark, { toMs: Math.max(mark.fromMs, Date.parse(time)), ...how });
}
