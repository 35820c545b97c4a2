import { matchesNamespacePattern } from './glob.js';

export interface Scope {
  controlNamespace: string;
  applicationNamespaces: string[];
}

/** Whether Applications in a namespace exist for this instance. Every role asks here, and nowhere else. */
export function isInScope(scope: Scope, namespace: string): boolean {
  if (namespace === scope.controlNamespace) return true;
  return namespace !== '' && scope.applicationNamespaces.some((pattern) => matchesNamespacePattern(pattern, namespace));
}

/** A watch for each namespace needs no cluster-wide right. Only a pattern calls for watching all, and passing over the rest. */
export function namespacesToWatch({ controlNamespace, applicationNamespaces }: Scope): (string | undefined)[] {
  const arePlainNames = applicationNamespaces.every((name) => /^[a-z0-9-]+$/.test(name));
  return arePlainNames ? [...new Set([controlNamespace, ...applicationNamespaces])] : [undefined];
}
