import type { Event } from '../../../src/domain/events/index.js';
import { isTaskEvent } from '../../../src/domain/operation/evolve-task.js';
import type { OperationState } from '../../../src/domain/operation/state.js';
import { progressOf } from '../../../src/domain/operation/task-progress.js';
import type { TaskState } from '../../../src/domain/operation/task.js';

export type TaskLabel =
  | 'pending'
  | 'deferred'
  | 'checked'
  | 'writing'
  | 'deleting'
  | 'waiting'
  | 'unfinished'
  | 'created'
  | 'configured'
  | 'unchanged'
  | 'completed'
  | 'pruned'
  | 'skipped'
  | 'failed';

export interface Moment {
  position: number;
  state: TaskLabel;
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

/** Where the operation's own fold has the task, in a word. */
function labelOf(task: TaskState, { attempt, ended }: OperationState): TaskLabel {
  const { stage, intent, type } = task;
  // A write with a purpose prepares for the task or tidies up after it, and is not its result.
  if (intent && !intent.data.purpose) return intent.type === 'PruneStarted' ? 'deleting' : 'writing';
  switch (stage.name) {
    case 'unchecked':
    case 'checked':
      return task.deferral === null ? 'pending' : 'deferred';
    case 'postponed':
    case 'vacating':
      return 'deferred';
    case 'settled':
      return 'unchanged';
    case 'ready':
      return !stage.next ? 'unchanged' : stage.next.purpose ? 'deferred' : 'checked';
    case 'written': {
      const isDone = type === 'Namespace' || (type !== 'Hook' && progressOf(task) === 'done');
      const hasMovedOn = ended?.type === 'OperationSucceeded' || (task.step < attempt.step && !attempt.failure);
      if (isDone || hasMovedOn) return stage.action;
      return ended || attempt.retry || task.step < attempt.step ? 'unfinished' : 'waiting';
    }
    case 'finished':
      return 'completed';
    default:
      return stage.name;
  }
}

/** What one attempt did with one task of its plan, over time. */
export class Track {
  readonly moments: Moment[] = [];
  readonly marks: Mark[] = [];
  private write?: Mark;
  private wait?: Mark;

  constructor(
    readonly task: TaskState,
    readonly index: number,
  ) {}

  at(position: number): Moment {
    const latest = this.moments.findLast((moment) => moment.position <= position);
    return latest ?? { position, state: this.task.settled ? 'unchanged' : 'pending' };
  }

  /** Takes note of the task as it stands after an event. `isCause` if that was about this resource. */
  sample(operation: OperationState, event: Event, isCause: boolean): void {
    const before = this.at(event.position).state;
    // A wave that has passed was healthy then, whatever becomes of its objects later.
    const isFinal =
      !isTaskEvent(event) && ['created', 'configured', 'unchanged', 'pruned'].includes(before) && this.write;
    const state = isFinal ? before : labelOf(this.task, operation);
    if (isCause) this.draw(event);
    if (state === 'waiting' && before !== 'waiting') this.wait = this.begin('wait', event);
    if (state !== 'waiting') end(this.wait, event, { failed: state === 'failed' || undefined });
    if (state !== before || (isCause && state === 'waiting'))
      this.moments.push({ position: event.position, state, cause: isCause ? event : undefined });
  }

  private draw(event: Event): void {
    const { type, data } = event;
    if (type === 'DryRunPassed' || type === 'DryRunFailed')
      end(this.begin('dry-run', event), event, { failed: type === 'DryRunFailed' || undefined });
    else if (type === 'DryRunDeferred') end(this.begin('deferred', event), event);
    else if (type === 'WaitFailed' && this.wait?.toMs !== null) this.wait = this.begin('wait', event);
    else if (this.task.intent === event) {
      this.write = this.begin(type === 'PruneStarted' ? 'delete' : 'write', event);
      this.write.isChore = type !== 'PruneStarted' && this.task.intent.data.purpose !== undefined;
    } else if ('auditId' in data) end(this.write, event, { failed: 'reason' in data || undefined });
  }

  private begin(kind: Mark['kind'], { position, time }: Event): Mark {
    const mark: Mark = { kind, position, fromMs: Date.parse(time), toMs: null };
    this.marks.push(mark);
    return mark;
  }
}

function end(mark: Mark | undefined, { time }: Event, how: Pick<Mark, 'failed'> = {}): void {
  // Events are stamped by different processes, whose clocks may disagree.
  if (mark?.toMs === null) Object.assign(mark, { toMs: Math.max(mark.fromMs, Date.parse(time)), ...how });
}
