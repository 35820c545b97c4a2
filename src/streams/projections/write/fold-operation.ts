import type { Digest } from '../../../domain/documents.js';
import type { Render } from '../../../domain/events/comparing.js';
import type { Event, EventType } from '../../../domain/events/index.js';
import type { Plan } from '../../../domain/operation/plan.js';
import { type ResourceRef, resourceKey } from '../../../domain/resource.js';
import type { OperationRow } from '../operation-row.js';
import type { Change } from '../../../contract/records.js';

/** The types that `OperationFold` takes notice of. */
export const OPERATION_TYPES = [
  'SyncRequested',
  'SyncObserved',
  'OperationStarted',
  'ManifestsRendered',
  'RenderFailed',
  'PlanCreated',
  'OperationWaiting',
  'DryRunPassed',
  'NamespaceCreated',
  'NamespaceUpdated',
  'ApplySucceeded',
  'PruneSucceeded',
  'AttemptFailed',
  'RetryScheduled',
  'AttemptStarted',
  'TerminateRequested',
  'OperationSucceeded',
  'OperationFailed',
] satisfies EventType[];

export function newRow(id: string, { position, stream, version, time, actor }: Event): OperationRow {
  return {
    id,
    position,
    stream,
    firstVersion: version,
    startedAt: time,
    finishedAt: null,
    phase: 'Running',
    attempts: 1,
    origin: 'synclog',
    trigger: 'manual',
    dryRun: false,
    selective: false,
    health: null,
    leadMs: null,
    recoveryMs: null,
    project: null,
    cluster: null,
    clusterName: null,
    actor,
    declaredBy: null,
    reason: null,
    rollbackOf: null,
    overrides: [],
    revisions: [],
    commit: null,
    message: 'waiting to start',
    sources: null,
    manifests: null,
    plan: null,
    images: [],
    changes: [],
    failedOn: [],
    differing: [],
  };
}

export function firstCommit({ commits }: Render): OperationRow['commit'] {
  return commits.find((commit) => commit !== null) ?? null;
}

/** One operation's row while a batch of events is folded into it. */
export class OperationFold {
  private readonly changes: Map<string, Change>;
  private readonly failedOn: Map<string, ResourceRef>;
  private readonly differing: Set<number>;

  constructor(readonly row: OperationRow) {
    this.changes = new Map(row.changes.map((change) => [resourceKey(change.resource), change]));
    this.failedOn = new Map(row.failedOn.map((resource) => [resourceKey(resource), resource]));
    this.differing = new Set(row.differing);
  }

  take(event: Event, planOf: (digest: Digest<Plan>) => Plan | undefined): void {
    if (this.row.finishedAt !== null) return;
    this.takeOrigin(event);
    this.takeProgress(event, planOf);
    this.takeWrite(event);
  }

  result(): OperationRow {
    const differing = this.row.finishedAt === null ? [...this.differing] : [];
    return { ...this.row, changes: [...this.changes.values()], failedOn: [...this.failedOn.values()], differing };
  }

  private set(fields: Partial<OperationRow>): void {
    Object.assign(this.row, fields);
  }

  private takeOrigin(event: Event): void {
    if (event.type === 'SyncRequested' || event.type === 'OperationStarted') {
      const { trigger, reason = null, declaredBy = null, rollbackOf = null } = event.data;
      this.set({ trigger, reason, declaredBy, rollbackOf });
    }
    if (event.type === 'OperationStarted') {
      const { project, context, dryRun, selective, overrides, render, request, application } = event.data;
      const sources = event.data.sources ?? (overrides.includes('source') ? request : application);
      this.set({ startedAt: event.time, message: '', project, dryRun, selective, overrides, sources });
      this.set({ cluster: context.cluster?.server ?? null, clusterName: context.cluster?.name ?? null });
      if (render) this.takeRender(render);
    }
    if (event.type === 'SyncObserved') {
      const { historyId, automated, declaredBy = null, ...observed } = event.data;
      this.set({ ...observed, declaredBy, trigger: automated ? 'automated' : 'manual' });
    }
  }

  private takeRender(render: Render): void {
    this.set({ revisions: render.revisions, commit: firstCommit(render), manifests: render.manifests });
  }

  private takeProgress(event: Event, planOf: (digest: Digest<Plan>) => Plan | undefined): void {
    switch (event.type) {
      case 'ManifestsRendered':
        return this.takeRender(event.data);
      case 'RenderFailed':
        return this.set({ revisions: event.data.revisions, commit: null, manifests: null });
      case 'PlanCreated': {
        const images = planOf(event.data.plan)?.tasks.flatMap((task) => task.images ?? []);
        return this.set({ plan: event.data.plan, images: [...new Set(images)].sort() });
      }
      case 'OperationWaiting':
      case 'RetryScheduled':
        return this.set({ message: event.data.message });
      case 'AttemptFailed':
        for (const { resource } of event.data.failures) this.failedOn.set(resourceKey(resource), resource);
        return this.set({ message: event.data.message });
      case 'AttemptStarted':
        this.differing.clear();
        return this.set({ attempts: event.data.attempt });
      case 'TerminateRequested':
        return this.set({ phase: 'Terminating' });
      case 'OperationSucceeded':
      case 'OperationFailed': {
        const { attempts, revisions, message } = event.data;
        const phase = event.type === 'OperationFailed' ? event.data.phase : 'Succeeded';
        return this.set({ phase, attempts, revisions, message, finishedAt: event.time });
      }
    }
  }

  private takeWrite(event: Event): void {
    switch (event.type) {
      case 'DryRunPassed':
        if (event.data.differences.length > 0) this.differing.add(event.data.task);
        else this.differing.delete(event.data.task);
        break;
      case 'NamespaceCreated':
      case 'NamespaceUpdated':
      case 'ApplySucceeded': {
        const { resource, task, purpose } = event.data;
        if (purpose) break;
        const created = event.type === 'ApplySucceeded' ? event.data.created : event.type === 'NamespaceCreated';
        if (created) this.change(resource, 'created');
        else if (this.differing.has(task)) this.change(resource, 'configured');
        break;
      }
      case 'PruneSucceeded':
        // The delete that makes way for a replacement counts, since the create that should follow may fail.
        if (!event.data.purpose || event.data.purpose === 'Replace') this.change(event.data.resource, 'pruned');
        break;
    }
  }

  /** Keeps the net effect on each resource. */
  private change(resource: ResourceRef, action: Change['action']): void {
    const key = resourceKey(resource);
    const before = this.changes.get(key)?.action;
    if (before === 'created' && action === 'configured') return;
    this.changes.set(key, { resource, action: before === 'pruned' && action === 'created' ? 'configured' : action });
  }
}
