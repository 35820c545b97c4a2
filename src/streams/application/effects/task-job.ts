import type { DataOf } from '../../../domain/events/index.js';
import type { Observation } from '../../../domain/events/values.js';
import type { OperationInputs } from '../../../domain/operation/inputs.js';
import { about, type OperationState } from '../../../domain/operation/state.js';
import type { TaskState } from '../../../domain/operation/task.js';
import type { KubeObject } from '../../../domain/resource.js';
import type { Manifests } from './desired.js';
import { clusterOf, type Job } from './job.js';

export interface OperationJob extends Job, OperationInputs {
  operation: OperationState;
}

export interface TaskJob extends OperationJob {
  task: TaskState;
  manifests: Manifests;
}

export function aboutTask({ operation, task }: TaskJob): Pick<DataOf<'ResourceRead'>, 'resource' | 'attempt' | 'task'> {
  return about(operation, task);
}

export function readObject(job: TaskJob): Promise<KubeObject | null> {
  return clusterOf(job).get(job.task.resource, { version: job.task.version });
}

export function observe({ deps, setup }: TaskJob, object: KubeObject | null): Promise<Observation | null> {
  return deps.inspector.observe(object, setup.settings);
}
