import { isTrue } from '../lib/text.js';

export const ANNOTATIONS = {
  refresh: 'argocd.argoproj.io/refresh',
  refreshTimestamp: 'argocd.argoproj.io/refresh-timestamp',
  skipReconcile: 'argocd.argoproj.io/skip-reconcile',
  deletionApproved: 'argocd.argoproj.io/deletion-approved',
  compareOptions: 'argocd.argoproj.io/compare-options',
  generatePaths: 'argocd.argoproj.io/manifest-generate-paths',
  migrationManager: 'argocd.argoproj.io/client-side-apply-migration-manager',
  lastApplied: 'kubectl.kubernetes.io/last-applied-configuration',
  notified: 'notified.notifications.argoproj.io',
  syncTimeout: 'synclog.dev/sync-timeout',
  dryRun: 'synclog.dev/dry-run',
  dependsOn: 'synclog.dev/depends-on',
  rollbackOn: 'synclog.dev/rollback-on',
  rollbackWindow: 'synclog.dev/rollback-window',
  maxPrune: 'synclog.dev/max-prune',
  /** On a project: the other projects whose applications may depend on its own. */
  visibleTo: 'synclog.dev/visible-to',
  /** Names the operation, attempt and task that made a hook, so that a successor knows it and does not run it again. */
  hookRun: 'synclog.dev/hook-run',
  /** Written only to move an object's resourceVersion past the one that a frozen worker may still hold. */
  fenced: 'synclog.dev/fenced',
} as const;

export const FINALIZERS = {
  resources: 'resources-finalizer.argocd.argoproj.io',
  preDelete: 'pre-delete-finalizer.argocd.argoproj.io',
  postDelete: 'post-delete-finalizer.argocd.argoproj.io',
  hook: 'argocd.argoproj.io/hook-finalizer',
} as const;

/** Whether a finalizer is the named one, with or without a suffix such as `/background`. */
export function isFinalizer(finalizer: string, name: string): boolean {
  return finalizer === name || finalizer.startsWith(`${name}/`);
}

export function isHookFinalizer(finalizer: string): boolean {
  return isFinalizer(finalizer, FINALIZERS.preDelete) || isFinalizer(finalizer, FINALIZERS.postDelete);
}

export function isApplicationFinalizer(finalizer: string): boolean {
  return isFinalizer(finalizer, FINALIZERS.resources) || isHookFinalizer(finalizer);
}

/** How the deletion of an Application with these finalizers reaches its resources; null if it does not. */
export function cascadeOf(finalizers: string[] = []): 'Foreground' | 'Background' | null {
  if (finalizers.includes(`${FINALIZERS.resources}/background`)) return 'Background';
  return finalizers.some((finalizer) => isFinalizer(finalizer, FINALIZERS.resources)) ? 'Foreground' : null;
}

/** Argo CD reads it as Go reads a boolean. */
export function hasSkipReconcile({ metadata }: { metadata: { annotations?: Record<string, string> } }): boolean {
  return isTrue(metadata.annotations?.[ANNOTATIONS.skipReconcile]);
}

/** Whether any of these, an Application or a resource, asks to be written without a dry-run. */
export function skipsDryRun(...objects: { metadata: { annotations?: Record<string, string> } }[]): boolean {
  return objects.some(({ metadata }) => metadata.annotations?.[ANNOTATIONS.dryRun] === 'skip');
}
