import type { ResourceStatus, TreeNode } from '../api/types.js';
import { keyOf } from '../lib/text.js';

export interface ResourceRow {
  key: string;
  /** 0 for the application's own resources, and more for what they own. */
  depth: number;
  resource: ResourceStatus & Pick<TreeNode, 'createdAt'>;
}

function urgency({ health, status }: ResourceStatus): number {
  return health?.status === 'Degraded' ? 0 : status === 'OutOfSync' ? 1 : 2;
}

/** Each resource, followed by what it owns. Those in trouble come first. */
export function resourceRows(resources: ResourceStatus[], nodes: TreeNode[]): ResourceRow[] {
  const byKey = new Map(nodes.map((node) => [keyOf(node), node]));
  const children = new Map<string, TreeNode[]>();
  for (const node of nodes.toSorted((a, b) => (b.createdAt ?? '').localeCompare(a.createdAt ?? ''))) {
    for (const { uid } of node.parentRefs) children.set(uid, [...(children.get(uid) ?? []), node]);
  }
  const rowsOf = (resource: ResourceRow['resource'], uid: string | undefined, owners: string[]): ResourceRow[] => {
    const path = [...owners, keyOf(resource)];
    const owned = (children.get(uid ?? '') ?? []).filter((child) => !path.includes(keyOf(child)));
    return [
      { key: path.join(' '), depth: owners.length, resource },
      ...owned.flatMap((child) => rowsOf(child, child.uid, path)),
    ];
  };
  return resources
    .toSorted((a, b) => urgency(a) - urgency(b) || a.kind.localeCompare(b.kind))
    .flatMap((resource) => rowsOf(resource, byKey.get(keyOf(resource))?.uid, []));
}
