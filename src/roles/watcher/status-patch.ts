import { ANNOTATIONS, FINALIZERS, isApplicationFinalizer, isHookFinalizer } from '../../domain/annotations.js';
import { isFinalized } from '../../domain/application/deletion.js';
import type { ApplicationState } from '../../domain/application/state.js';
import type { ApplicationStatus } from '../../domain/application/status.js';
import { canonicalJson, type JsonObject, listAt, sameJson, textAt } from '../../lib/json.js';
import type { ManifestIndex } from '../../domain/manifests.js';
import type { KubeObject } from '../../domain/resource.js';

export interface PatchStep {
  op: 'add' | 'replace' | 'remove';
  path: string;
  value?: unknown;
}

/** etcd takes 1.5 MiB, and the spec, last-applied and managedFields need their share. */
const STATUS_BUDGET_BYTES = 900_000;
const CUTS = [Infinity, 1_000, 100];

/** A status that fits into etcd. What is cut is what says least, and the API and the log still have all of it. */
export function fitted(status: ApplicationStatus): ApplicationStatus {
  const fits = (candidate: ApplicationStatus): boolean =>
    Buffer.byteLength(canonicalJson(candidate)) <= STATUS_BUDGET_BYTES;
  let result = status;
  for (const most of CUTS) {
    result = withFewerResults(status, most);
    if (fits(result)) return result;
  }
  // Each entry of the history repeats the source, which may hold large Helm values.
  while (!fits(result) && result.history.length > 1 && canonicalJson(result.history).length > STATUS_BUDGET_BYTES / 4) {
    result = { ...result, history: result.history.slice(1) };
  }
  while (!fits(result) && result.resources.length > 0) {
    const most = Math.floor(result.resources.length * 0.9);
    result = { ...result, resources: keepMost(result.resources, most, ({ status: sync }) => sync !== 'Synced') };
  }
  return result;
}

function withFewerResults(status: ApplicationStatus, most: number): ApplicationStatus {
  const { operationState } = status;
  if (!operationState || most === Infinity) return status;
  const { syncResult, operation } = operationState;
  const resources = keepMost(syncResult.resources, most, ({ hookPhase }) => hookPhase !== 'Succeeded');
  const sync = { ...(operation.sync as JsonObject), resources: undefined };
  return {
    ...status,
    operationState: { ...operationState, operation: { ...operation, sync }, syncResult: { ...syncResult, resources } },
  };
}

function keepMost<T>(items: T[], most: number, isNotable: (item: T) => boolean): T[] {
  const kept = new Set([...items.filter(isNotable), ...items.filter((item) => !isNotable(item))].slice(0, most));
  return items.filter((item) => kept.has(item));
}

/** Without empty lists, as Argo CD writes it. */
export function asWritten(status: ApplicationStatus): object {
  return Object.fromEntries(Object.entries(status).filter(([, value]) => !Array.isArray(value) || value.length > 0));
}

/** All that we say on an Application that another controller writes to. We never write against it. */
export function conflictNotice(application: KubeObject, status: ApplicationStatus): PatchStep[] {
  const present = listAt(application, 'status', 'conditions');
  const notice = status.conditions.find(({ type }) => type === 'ControllerConflictError');
  if (!notice || !application.status || present.some((condition) => textAt(condition, 'type') === notice.type))
    return [];
  return [{ op: 'add', path: '/status/conditions', value: [...present, notice] }];
}

export function refreshRemoval({ metadata }: KubeObject): PatchStep[] {
  return [ANNOTATIONS.refresh, ANNOTATIONS.refreshTimestamp]
    .filter((key) => metadata.annotations?.[key] !== undefined)
    .map((key) => ({ op: 'remove', path: `/metadata/annotations/${key.replace('/', '~1')}` }));
}

export function finalizerChange(
  { metadata }: KubeObject,
  state: ApplicationState,
  index: ManifestIndex | undefined,
): PatchStep[] {
  const { finalizers = [], deletionTimestamp } = metadata;
  let wanted = finalizers;
  if (deletionTimestamp) {
    if (isFinalized(state)) wanted = finalizers.filter((finalizer) => !isApplicationFinalizer(finalizer));
  } else if (index) {
    const has = (phase: 'PreDelete' | 'PostDelete'): boolean =>
      index.entries.some(({ hook }) => hook?.phases.includes(phase));
    const names = [
      ...(has('PreDelete') ? [FINALIZERS.preDelete] : []),
      ...(has('PostDelete') ? [FINALIZERS.postDelete] : []),
    ];
    const forHooks = names.flatMap((name) => [name, `${name}/cleanup`]);
    wanted = [
      ...new Set([
        ...finalizers.filter((finalizer) => !isHookFinalizer(finalizer) || forHooks.includes(finalizer)),
        ...forHooks,
      ]),
    ];
  }
  return sameJson(wanted, finalizers) ? [] : [{ op: 'add', path: '/metadata/finalizers', value: wanted }];
}
