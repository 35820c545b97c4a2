import { Failure } from '../events/values.js';
import type { TaskState } from './task.js';

type Progress = 'done' | 'underway' | Failure;

/** Of a task that has been written, or needed no write: whether its object is healthy, complete or gone. */
export function progressOf({ type, live, placedUid }: TaskState): Progress {
  if (type === 'Prune') return live?.deleting ? 'underway' : 'done';
  const reason = type === 'Hook' ? 'HookFailed' : 'Degraded';
  const failure = (message: string): Failure => ({ reason, message, permanent: false });
  if (!live || (type === 'Hook' && live.uid !== placedUid))
    return failure('it was deleted while the sync waited for it');
  if (live.behind && !live.deleting) return 'underway';

  const { status = 'Healthy', message } = live.health ?? {};
  if (status === 'Healthy') return 'done';
  if (status === 'Degraded' || (status === 'Unknown' && type === 'Hook'))
    return failure(message || `its health is ${status}`);
  return type === 'Hook' && live.deleting ? failure('it was deleted before it finished') : 'underway';
}
