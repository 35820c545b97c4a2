import type { InventoryEntry } from '../records.js';
import { isCrd, resourceKey } from '../resource.js';
import type { Plan, Task } from './plan.js';

/** Marks the tasks that the inventory vouches for, unless something in this very plan may give them work after all. */
export function withSettledTasks(plan: Plan, inventory: InventoryEntry[], options: string[]): Plan {
  const vouched = new Map(
    inventory.flatMap(({ resource, settled }) => (settled ? [[resourceKey(resource), settled]] : [])),
  );
  if (vouched.size === 0) return plan;
  const awaitsHealth =
    !options.includes('ApplyOutOfSyncOnly=true') &&
    (plan.steps.length > 1 || plan.tasks.some(({ type }) => type === 'Hook'));
  // Two API groups may serve one object. Only its uid, which has to be read, then keeps it from being pruned.
  const pruned = new Set(plan.tasks.filter(({ type }) => type === 'Prune').map(placeOf));

  const isSettled = (task: Task): boolean => {
    const known = task.type === 'Apply' && vouched.get(resourceKey(task.resource));
    if (!known || (awaitsHealth && !known.healthy) || pruned.has(placeOf(task))) return false;
    // With Replace, every sync makes the object anew.
    if (options.includes('Force=true') || task.options?.includes('Force=true')) return false;
    // A changed CRD may default or prune its objects otherwise.
    const providers = (task.needs ?? []).flatMap((index) => plan.tasks[index] ?? []);
    return providers.every((provider) => !isCrd(provider.resource) || isSettled(provider));
  };
  const settled = new Set(plan.tasks.filter(isSettled));
  const inhabited = new Set([...settled].map(({ resource }) => resource.namespace));
  const isStandingNamespace = ({ type, resource }: Task): boolean =>
    type === 'Namespace' && !plan.namespaceMetadata && inhabited.has(resource.name);
  const tasks = plan.tasks.map((task): Task =>
    settled.has(task) || isStandingNamespace(task) ? { settled: true, ...task } : task,
  );
  return { ...plan, tasks };
}

function placeOf({ resource }: Task): string {
  return `${resource.namespace}/${resource.name}`;
}
