import { isInScope, type Scope } from '../../domain/policy/scope.js';
import { APPLICATION_STREAMS } from '../../domain/streams.js';
import type { Queryable } from '../../infra/log/database.js';

// Skips through the index from one namespace to the next, so that the number of applications does not count.
// '0' is the character after '/'.
const NAMESPACES = `
  WITH RECURSIVE firsts(stream) AS (
    SELECT min(stream) FROM streams WHERE stream >= $1
    UNION ALL
    SELECT (SELECT min(stream) FROM streams WHERE stream >= $1 || split_part(firsts.stream, '/', 2) || '0')
    FROM firsts WHERE starts_with(firsts.stream, $1)
  )
  SELECT split_part(stream, '/', 2) AS namespace FROM firsts WHERE starts_with(stream, $1)`;

/** The control namespace, and those in scope that have, or once had, an Application. */
export async function namespacesInLog(db: Queryable, scope: Scope): Promise<string[]> {
  const rows = await db.query<{ namespace: string }>(NAMESPACES, [APPLICATION_STREAMS]);
  const all = new Set([scope.controlNamespace, ...rows.map(({ namespace }) => namespace)]);
  return [...all].filter((namespace) => isInScope(scope, namespace));
}
