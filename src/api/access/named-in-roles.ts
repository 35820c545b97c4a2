import type { Cluster } from '../../cluster/cluster.js';
import { RequestFailedError } from '../../cluster/failures.js';
import { type Json, listAt } from '../../domain/json.js';

/** All that any role has in `resourceNames`, and so all that a right to one name can be about. Null if we may not look. */
export async function namedInRoles(cluster: Cluster): Promise<Set<Json> | null> {
  try {
    const lists = ['Role', 'ClusterRole'].map((kind) => cluster.list({ group: 'rbac.authorization.k8s.io', kind }));
    const rules = (await Promise.all(lists)).flat().flatMap((role) => listAt(role, 'rules'));
    return new Set(rules.flatMap((rule) => listAt(rule, 'resourceNames')));
  } catch (error) {
    if (error instanceof RequestFailedError) return null;
    throw error;
  }
}
