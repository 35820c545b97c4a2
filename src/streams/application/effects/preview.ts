// What a sync would do, found out by dry-runs alone. Nothing here is written to the cluster or to the log.
import pLimit from 'p-limit';
import { judgeFindings } from '../../../domain/operation/verdict.js';
import { ClusterUnreachableError } from '../../../infra/cluster/client.js';
import { comparableForm } from '../../../infra/cluster/object-digest.js';
import { ANNOTATIONS } from '../../../domain/annotations.js';
import { applicationDocuments, subjectOf } from '../../../domain/application/reconcile-stage.js';
import { isVisible, rowsOf } from '../../../domain/application/resource-status.js';
import { type ApplicationState, initialState } from '../../../domain/application/state.js';
import type { Render } from '../../../domain/events/comparing.js';
import type { Envelope } from '../../../domain/events/envelope.js';
import { asEvents } from '../../../domain/events/index.js';
import type { Failure, SyncStatus } from '../../../domain/events/values.js';
import type { JsonObject } from '../../../lib/json.js';
import { operationDocuments } from '../../../domain/operation/decide.js';
import { unmetNeeds } from '../../../domain/operation/dry-runs.js';
import { evolveOperation } from '../../../domain/operation/evolve.js';
import { readInputs } from '../../../domain/operation/inputs.js';
import { startOperation } from '../../../domain/operation/state.js';
import type { TaskState } from '../../../domain/operation/task.js';
import { formatRef, isSecret, type KubeObject, refOf, type ResourceRef } from '../../../domain/resource.js';
import { readSetup } from '../../../domain/setup.js';
import { applicationStream } from '../../../domain/streams.js';
import { storedForm } from '../../../infra/cluster/apply/manifest.js';
import { describeEvent } from '../../../domain/events/describe.js';
import { evolveTask, type TaskEvent } from '../../../domain/operation/evolve-task.js';
import type { EffectDeps } from './deps.js';
import { conceal } from '../../store/conceal.js';
import { MissingDocumentError } from '../../store/documents.js';
import { compareRows } from './compare.js';
import { Manifests } from './desired.js';
import { checkTask, taskContextOf } from './dry-run.js';
import type { Job } from './job.js';
import { atRevisions, prepareSources, render, resolveRevisions, sourceFailure } from './render.js';
import { revealedSources } from './sealed-sources.js';

const PARALLEL_DRY_RUNS = 16;

/** Its message is for the caller. */
export class PreviewError extends Error {}

export interface ResourceDiff {
  resource: ResourceRef;
  status: SyncStatus;
  live: JsonObject | null;
  predicted: JsonObject | null;
  differences: string[];
  requiresPruning?: true;
  spared?: string;
  failure?: Failure;
}

export interface DiffOptions {
  revisions?: string[];
  localFiles?: Record<string, Uint8Array>;
}

async function forCaller<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const isForCaller = error instanceof ClusterUnreachableError || error instanceof MissingDocumentError;
    throw isForCaller ? new PreviewError(error.message) : error;
  }
}

/** Compares the cluster with the application's current render, or with a render of other revisions or of local files. */
export function previewDiff(
  deps: EffectDeps,
  live: ApplicationState,
  options: DiffOptions = {},
): Promise<{ revisions: string[]; resources: ResourceDiff[] }> {
  return forCaller(async () => {
    // The index goes on changing its states meanwhile.
    const state = structuredClone({ ...live, operation: null });
    const recorder = deps.recorders.open(applicationStream(state.id));
    await Promise.all([recorder.documents.load(applicationDocuments(state)), deps.config.synced]);
    const subject = subjectOf(state, deps.scope.controlNamespace);
    const setup = subject
      ? readSetup(subject, recorder.documents)
      : { problems: ['the application has not been read yet'] };
    if ('problems' in setup) throw new PreviewError(setup.problems.join('; '));

    const job = { deps, recorder, state, setup };
    const { manifests, revisions } = await renderToPreview(job, options);
    const index = recorder.documents.read(manifests);
    const rows = rowsOf(state, setup, index).filter(isVisible);
    const diffs = await compareRows(job, index, rows, ({ result, live: object, predicted }): ResourceDiff[] => {
      const { resource, status, differences = [], failure, leftover } = result;
      if (status === 'Untracked' || status === 'Hidden' || result.hook) return [];
      const [before, after] = [
        shown(deps, object),
        leftover ? null : shown(deps, status === 'Synced' ? object : (predicted ?? object)),
      ];
      const pruning = leftover && { requiresPruning: true as const, spared: leftover.spared };
      return [{ resource, status, live: before, predicted: after, differences, ...pruning, failure }];
    });
    return { revisions, resources: diffs.flat() };
  });
}

async function renderToPreview(job: Job, { revisions: asked = [], localFiles }: DiffOptions): Promise<Render> {
  try {
    const sources = await revealedSources(job);
    const revisions = await resolveRevisions(job, atRevisions(sources, asked), Date.now());
    return await render(job, await prepareSources(job, sources, revisions, { localFiles }), revisions, [
      job.state.render,
    ]);
  } catch (error) {
    const { message, output } = sourceFailure(job, error);
    throw new PreviewError(output ? `${message}: ${job.recorder.documents.read(output).text}` : message);
  }
}

function shown({ keyring }: EffectDeps, object: KubeObject | null | undefined): JsonObject | null {
  if (!object) return null;
  const form = comparableForm(isSecret(refOf(object)) ? storedForm(object) : object) as KubeObject;
  const {
    uid,
    creationTimestamp,
    annotations: { [ANNOTATIONS.lastApplied]: lastApplied, ...annotations } = {},
    ...metadata
  } = form.metadata;
  return conceal(
    { ...form, metadata: Object.keys(annotations).length > 0 ? { ...metadata, annotations } : metadata },
    keyring,
  );
}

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
        const outcome = judgeFindings(taskContextOf(taskJob), await checkTask(taskJob, false));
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
