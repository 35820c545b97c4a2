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
