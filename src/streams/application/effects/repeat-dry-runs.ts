import pLimit from 'p-limit';
import { initialState } from '../../../domain/application/state.js';
import { describeEvent } from '../../../domain/events/describe.js';
import type { Envelope } from '../../../domain/events/envelope.js';
import type { Findings } from '../../../domain/events/findings.js';
import { asEvents } from '../../../domain/events/index.js';
import { operationDocuments } from '../../../domain/operation/decide.js';
import { unmetNeeds } from '../../../domain/operation/dry-runs.js';
import { evolveTask, type TaskEvent } from '../../../domain/operation/evolve-task.js';
import { evolveOperation } from '../../../domain/operation/evolve.js';
import { readInputs } from '../../../domain/operation/inputs.js';
import { startOperation } from '../../../domain/operation/state.js';
import type { TaskState } from '../../../domain/operation/task.js';
import { judgeFindings } from '../../../domain/operation/verdict.js';
import { resourceViolation } from '../../../domain/policy/project.js';
import { formatRef, ResourceRef } from '../../../domain/resource.js';
import { EffectDeps } from './deps.js';
import { Manifests } from './desired.js';
import { checkTask, taskContextOf } from './dry-run.js';
import { forCaller, PreviewError } from './preview.js';

const PARALLEL_DRY_RUNS = 16;

export interface RepeatedDryRun {
  resource: ResourceRef;
  result: 'passed' | 'failed' | 'deferred';
  message: string;
}

/** Makes the dry-runs of an operation's last plan again, against the cluster as it is now. */
export function repeatDryRuns(deps: EffectDeps, envelopes: Envelope[]): Promise<RepeatedDryRun[]> {
  return forCaller(async () => {
    const events = asEvents(envelopes);
    const start = events.find((event) => event.type === 'OperationStarted');
    const own = events.filter(({ operation }) => operation === start?.operation);
    const planned = own.findLast((event) => event.type === 'PlanCreated');
    if (!start || !planned) throw new PreviewError('the operation made no plan, so it has no dry-runs to repeat');

    const recorder = deps.recorders.open(start.stream);
    const { documents } = recorder;
    const operation = startOperation(start);
    const rendered = own.findLast((event) => event.type === 'ManifestsRendered' && event.version < planned.version);
    // The project that holds now says what may be tried now.
    operation.context = {
      ...operation.context,
      project: deps.applications.get(operation.application)?.context?.project ?? operation.context.project,
    };
    await documents.load([planned.data.plan]);
    for (const event of [rendered, planned]) if (event) evolveOperation(operation, event, documents);
    await Promise.all([documents.load(operationDocuments(operation)), deps.config.synced]);
    const inputs = readInputs(operation, documents);
    if ('problems' in inputs) throw new PreviewError(inputs.problems.join('; '));

    const job = { deps, recorder, state: initialState(operation.application), operation, ...inputs };
    const { tasks } = operation.attempt;
    const manifests = await Manifests.load(job, tasks);
    const results = new Map<TaskState, RepeatedDryRun>();
    const isDue = (task: TaskState): boolean => !results.has(task) && unmetNeeds(operation, task).length === 0;
    for (let due = tasks.filter(isDue); due.length > 0; due = tasks.filter(isDue)) {
      await pLimit(PARALLEL_DRY_RUNS).map(due, async (task) => {
        const taskJob = { ...job, task, manifests };
        const violation =
          task.type !== 'Namespace' && resourceViolation(inputs.setup.project, inputs.setup.cluster, task.resource);
        const findings: Findings = violation
          ? { refusal: { reason: 'NotPermitted', message: violation, permanent: true } }
          : await checkTask(taskJob, false);
        const outcome = judgeFindings(taskContextOf(taskJob), findings);
        evolveTask(task, outcome as TaskEvent);
        const isLost = outcome.type === 'DryRunFailed' && outcome.data.reason === 'SecretLost';
        const result =
          isLost || outcome.type === 'DryRunDeferred'
            ? 'deferred'
            : outcome.type === 'DryRunFailed'
              ? 'failed'
              : 'passed';
        const message = isLost
          ? 'its secret values are no longer kept'
          : describeEvent(outcome).slice(formatRef(task.resource).length).replace(/^:? /, '');
        results.set(task, { resource: task.resource, result, message });
      });
    }
    const unchecked = (task: TaskState): string =>
      `a sync first has to write ${unmetNeeds(operation, task)
        .map(({ resource }) => formatRef(resource))
        .join(' and ')}`;
    return tasks.map(
      (task) => results.get(task) ?? { resource: task.resource, result: 'deferred', message: unchecked(task) },
    );
  });
}
