import { setTimeout as sleep } from 'node:timers/promises';
import { FINALIZERS, skipsDryRun } from '../../../domain/annotations.js';
import { directivesOf } from '../../../domain/directives.js';
import type { DryRunRefusal, LiveFacts } from '../../../domain/events/findings.js';
import type { Draft } from '../../../domain/events/index.js';
import { Failure } from '../../../domain/events/values.js';
import { follows } from '../../../domain/operation/rules.js';
import { followsTheStart } from '../../../domain/operation/state.js';
import { isLastCheck, type TaskState } from '../../../domain/operation/task.js';
import {
  isPlainAnswer,
  isRefusedUpdate,
  judgeFindings,
  judgeOccupant,
  type TaskContext,
} from '../../../domain/operation/verdict.js';
import { isOn } from '../../../domain/policy/options.js';
import { markOf } from '../../../domain/policy/tracking.js';
import { factsOf, isHidden } from '../../../domain/pruning.js';
import { isCrd, isNamespace, type KubeObject } from '../../../domain/resource.js';
import { trackerOf } from '../../../domain/setup.js';
import { assessCreation } from '../../../infra/cluster/apply/assess.js';
import { type Assessment, NO_DRY_RUN_NOTE } from '../../../infra/cluster/apply/trial.js';
import { deleteObject, type PreparedWrite } from '../../../infra/cluster/apply/write.js';
import { isDryRunUnsupported } from '../../../infra/cluster/dry-run-support.js';
import type { Findings } from '../../../domain/events/findings.js';
import { assessTask, desiredFor, isThisRun } from './assess-task.js';
import type { CachedComparison } from './comparison-cache.js';
import { clusterOf, failureOf, firstDifferences, forRecord } from './job.js';
import { readPruneFacts } from './prune-guards.js';
import { aboutTask, observe, readObject, type TaskJob } from './task-job.js';

/** The API server takes a moment to honour a new Role, schema or webhook, and a busy one far longer to serve a large new CRD. */
const SETTLING_MS = { leastPause: 100, usual: 5_000, newKind: 90_000 };

/** The request that each passed dry-run stands for. A successor has none, and works it out again. */
export const preparedWrites = new WeakMap<TaskState, PreparedWrite>();

export function taskContextOf(job: TaskJob): TaskContext {
  return { operation: job.operation, inputs: job, documents: job.recorder.documents, task: job.task };
}

export async function dryRunTask(job: TaskJob, settling: boolean): Promise<Draft> {
  const context = taskContextOf(job);
  const findings = await checkTask(job, settling);
  if (follows(job.operation, 'checksAreJudged') && !isPlainAnswer(context, findings))
    return { type: 'ResourceChecked', data: { ...findings, ...aboutTask(job) } };
  return judgeFindings(context, findings);
}

/** Reads the object and dry-runs its write. It asks the judge only to learn which requests a verdict has to rest on. */
export async function checkTask(job: TaskJob, settling: boolean): Promise<Findings> {
  const startedAt = performance.now();
  for (;;) {
    const findings = await (job.task.type === 'Prune' ? checkPrune(job) : checkWrite(job)).catch(
      (error: unknown): Findings => ({ refusal: failureOf(error) }),
    );
    const refusal = findings.refusal ?? findings.creationRefusal;
    const waitedMs = performance.now() - startedAt;
    if (!settling || !refusal || waitedMs >= patienceMs(job, refusal)) return findings;
    if (judgeFindings(taskContextOf(job), findings).type !== 'DryRunFailed' && !isSettlingNeed(job, refusal))
      return findings;
    await sleep(SETTLING_MS.leastPause + waitedMs / 10);
  }
}

function neededTasks({ task, operation }: TaskJob): TaskState[] {
  return (task.needs ?? []).flatMap((index) => operation.attempt.tasks[index] ?? []);
}

function wasWritten({ stage }: TaskState, action: 'created' | 'configured'): boolean {
  return stage.name === 'written' ? stage.action === action : stage.name === 'finished' && action === 'created';
}

/** The task's own CRD is about to be served, so there is no call to postpone it. */
function isSettlingNeed(job: TaskJob, { reason }: Failure): boolean {
  const { group, kind } = job.task.resource;
  const isDefinedHere = neededTasks(job).some(({ resource }) => isCrd(resource));
  return reason === 'KindMissing' && isDefinedHere && !clusterOf(job).discovery.known(group, kind);
}

function patienceMs(job: TaskJob, refusal: DryRunRefusal): number {
  if (isSettlingNeed(job, refusal)) return SETTLING_MS.newKind;
  return maySettle(job, refusal) ? SETTLING_MS.usual : 0;
}

function maySettle(job: TaskJob, { reason, taken }: DryRunRefusal): boolean {
  if (taken || reason === 'KindMissing' || reason === 'WebhookUnreachable' || reason === 'NamespaceMissing')
    return true;
  if (isLastCheck(job.task) && (reason === 'Forbidden' || reason === 'Denied')) return true;
  return neededTasks(job).some((needed) =>
    isCrd(needed.resource)
      ? wasWritten(needed, 'configured')
      : !isNamespace(needed.resource) && wasWritten(needed, 'created'),
  );
}

function refusalOf(failure: Failure): DryRunRefusal {
  return { ...forRecord(failure), taken: /is already (allocated|in use)/.test(failure.message) || undefined };
}

function liveFactsOf(job: TaskJob, live: KubeObject): LiveFacts {
  const mark = markOf(live, trackerOf(job.setup));
  const { options } = directivesOf(live);
  return {
    ...factsOf(job.setup, live),
    sharedWith: mark.owner === 'other' ? mark.instance : undefined,
    Force: isOn('Force', options) || undefined,
    Replace: isOn('Replace', options) || undefined,
    held: live.metadata.finalizers?.includes(FINALIZERS.hook) || undefined,
    ofThisTask: isThisRun(job, live) || undefined,
  };
}

function callsForDelete(job: TaskJob, findings: Findings): boolean {
  const { data } = judgeFindings(taskContextOf(job), findings);
  return 'next' in data && data.next?.method === 'Delete';
}

async function checkWrite(job: TaskJob): Promise<Findings> {
  // A namespace that this attempt has just created is empty. If it is not, the create-only dry-run says so, and we read.
  const isInNewNamespace =
    job.task.rereads === 0 &&
    neededTasks(job).some((needed) => isNamespace(needed.resource) && wasWritten(needed, 'created'));
  const found: CachedComparison | undefined = isInNewNamespace ? { live: null } : cachedFor(job);
  const live = found ? found.live : await readObject(job);

  let findings: Findings = live ? { live: await observe(job, live), facts: liveFactsOf(job, live) } : { live };
  if (!judgeOccupant(taskContextOf(job), findings))
    findings = { ...findings, ...(await findingsOf(job, live, found?.assessment ?? (await assessTask(job, live)))) };
  if (job.task.type === 'Namespace' || (!isRefusedUpdate(findings) && !callsForDelete(job, findings))) return findings;

  const { desired, options } = await desiredFor(job, null);
  const skipDryRun = skipsDryRun(job.setup.document, desired);
  const failure = await assessCreation(clusterOf(job), desired, { ...options, skipDryRun });
  return failure ? { ...findings, creationRefusal: refusalOf(failure) } : findings;
}

/** A comparison speaks for no other user, and for no time after something that the task needs was written. */
function cachedFor({ comparisons, task, operation, impersonate }: TaskJob): CachedComparison | undefined {
  const { plan } = operation.attempt;
  const found = plan ? comparisons?.take(task, plan.basis) : undefined;
  const isFirstLook = followsTheStart(operation.attempt) && task.deferral === null && task.type !== 'Hook';
  return isFirstLook && !impersonate ? found : undefined;
}

async function findingsOf(job: TaskJob, read: KubeObject | null, assessment: Assessment): Promise<Findings> {
  if (assessment.outcome === 'failed') return { refusal: refusalOf(assessment.failure) };
  const { write, differences } = assessment;
  if (write) preparedWrites.set(job.task, write);
  const findings = {
    differences: read ? firstDifferences(differences) : [],
    next: write ? { method: write.method, purpose: write.purpose, note: write.note } : undefined,
  };
  if (!read || !write?.precondition || write.precondition.resourceVersion === read.metadata.resourceVersion)
    return findings;

  // The status has moved on between the read and the dry-run, so the write is fenced with the later version.
  const status = assessment.outcome === 'passed' ? assessment.predicted.status : read.status;
  return {
    ...findings,
    live: await observe(job, { ...read, status, metadata: { ...read.metadata, ...write.precondition } }),
  };
}

async function checkPrune(job: TaskJob): Promise<Findings> {
  const { task, setup, operation, impersonate } = job;
  if (isHidden(setup, task.resource)) return {};
  const live = await readObject(job);
  if (!live) return { live };

  const findings = {
    live: await observe(job, live),
    facts: { ...liveFactsOf(job, live), ...(await readPruneFacts(job, live)) },
  };
  if (!callsForDelete(job, findings)) return findings;

  const unchecked: Findings = { ...findings, next: { method: 'Delete', note: NO_DRY_RUN_NOTE } };
  if (skipsDryRun(setup.document, live)) return unchecked;
  const { uid = '', resourceVersion = '' } = live.metadata;
  const propagation = operation.attempt.plan?.propagation ?? 'Foreground';
  const result = await deleteObject(clusterOf(job), task.resource, {
    precondition: { uid, resourceVersion },
    propagation,
    impersonate,
    dryRun: true,
  });
  if (result.ok) return findings;
  return isDryRunUnsupported(result.failure) ? unchecked : { ...findings, refusal: refusalOf(result.failure) };
}
