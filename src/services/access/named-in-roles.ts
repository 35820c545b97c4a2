import type { Cluster } from '../../infra/cluster/cluster.js';
import { RequestFailedError } from '../../infra/cluster/failures.js';
import { type Json, listAt } from '../../lib/json.js';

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
