import { isTrue } from '../../lib/text.js';
import { ANNOTATIONS } from '../annotations.js';
import { matchesGlob } from './glob.js';

/** `not needed` is for what has no bearing on syncing here, and `removed` for what Argo CD no longer reads either. */
export type Support = 'supported' | 'not needed' | 'removed' | 'unsupported';

export interface SupportEntry {
  /** A field's path, or a key in which `*` stands for any text. */
  name: string;
  support: Support;
  note: string;
}

const entries =
  (support: Support) =>
  (names: string, note = ''): SupportEntry[] =>
    names
      .trim()
      .split(/\s+/)
      .map((name) => ({ name, support, note }));
const supported = entries('supported');
const notNeeded = entries('not needed');
const removed = entries('removed');
const unsupported = entries('unsupported');

export const FOR_ACCESS = 'For signing in, and for rights.';
export const FOR_LIVE = 'For live resources.';
export const TERMINAL_KEY = 'exec.enabled';
const SOURCE = 'See the fields of a source.';
const RETRY = 'See the fields of a retry.';

const application = [
  ...supported('spec.project'),
  ...supported('spec.source spec.sources', SOURCE),
  ...supported(`spec.destination.server spec.destination.name spec.destination.namespace
    spec.syncPolicy.automated.enabled spec.syncPolicy.automated.prune spec.syncPolicy.automated.selfHeal
    spec.syncPolicy.automated.allowEmpty spec.syncPolicy.syncOptions`),
  ...supported('spec.syncPolicy.retry', RETRY),
  ...supported(
    'spec.syncPolicy.managedNamespaceMetadata.labels spec.syncPolicy.managedNamespaceMetadata.annotations',
    'Values may use the build variables.',
  ),
  ...supported(`spec.ignoreDifferences.group spec.ignoreDifferences.kind spec.ignoreDifferences.name
    spec.ignoreDifferences.namespace spec.ignoreDifferences.jsonPointers spec.ignoreDifferences.jqPathExpressions
    spec.ignoreDifferences.managedFieldsManagers spec.revisionHistoryLimit`),
  ...notNeeded('spec.info', 'For display only.'),
  ...unsupported('spec.sourceHydrator', 'Stops the application. Point spec.source at the hydrated branch.'),
  ...supported('operation.sync.source operation.sync.sources', SOURCE),
  ...supported(`operation.sync.revision operation.sync.revisions operation.sync.prune operation.sync.dryRun
    operation.sync.resources operation.sync.syncStrategy.hook.force operation.sync.syncStrategy.apply.force
    operation.sync.manifests operation.sync.autoHealAttemptsCount operation.initiatedBy`),
  ...supported('operation.sync.syncOptions', 'Taken from the spec when absent.'),
  ...supported('operation.retry', `Taken from the spec when absent. ${RETRY}`),
  ...notNeeded('operation.info', 'For display only.'),
];

const source = [
  ...supported(`repoURL targetRevision tagPrefix name path chart ref
    directory.recurse directory.include directory.exclude directory.disableExtensionFilter`),
  ...supported('directory.jsonnet.tlas directory.jsonnet.extVars directory.jsonnet.libs'),
  ...supported(`helm.releaseName helm.namespace helm.valueFiles helm.ignoreMissingValueFiles helm.values
    helm.valuesObject helm.parameters helm.fileParameters helm.kubeVersion helm.apiVersions helm.skipCrds
    helm.skipTests helm.skipSchemaValidation helm.passCredentials helm.version
    kustomize.namePrefix kustomize.nameSuffix kustomize.namespace kustomize.images kustomize.replicas
    kustomize.commonLabels kustomize.forceCommonLabels kustomize.labelWithoutSelector kustomize.labelIncludeTemplates
    kustomize.commonAnnotations kustomize.forceCommonAnnotations kustomize.commonAnnotationsEnvsubst
    kustomize.patches kustomize.components kustomize.ignoreMissingComponents kustomize.version
    kustomize.kubeVersion kustomize.apiVersions plugin.name plugin.env plugin.parameters`),
];

const retry = supported('limit backoff.duration backoff.factor backoff.maxDuration refresh');

const project = [
  ...supported(`spec.sourceRepos spec.sourceNamespaces spec.destinations spec.permitOnlyProjectScopedClusters
    spec.clusterResourceWhitelist spec.clusterResourceBlacklist spec.namespaceResourceWhitelist
    spec.namespaceResourceBlacklist spec.destinationServiceAccounts spec.orphanedResources.warn
    spec.orphanedResources.ignore spec.syncWindows.kind spec.syncWindows.schedule spec.syncWindows.duration
    spec.syncWindows.timeZone spec.syncWindows.applications spec.syncWindows.namespaces spec.syncWindows.clusters
    spec.syncWindows.andOperator spec.syncWindows.manualSync spec.syncWindows.syncOverrun`),
  ...notNeeded('spec.description spec.syncWindows.description', 'For display only.'),
  ...supported('spec.roles', FOR_ACCESS),
  ...supported('spec.signatureKeys spec.sourceIntegrity', 'With the keys in argocd-gpg-keys-cm.'),
];

const prefixed = (list: SupportEntry[]): SupportEntry[] =>
  list.map((entry) => ({ ...entry, name: `argocd.argoproj.io/${entry.name}` }));

const annotations = [
  ...prefixed([
    ...supported(`sync-options compare-options sync-wave hook hook-delete-policy tracking-id installation-id
      ignore-healthcheck ignore-restart-policy refresh refresh-timestamp deletion-approved manifest-generate-paths
      client-side-apply-migration-manager`),
    ...supported('skip-reconcile', 'Overruled by --take-over, and where --selector picks.'),
    ...notNeeded('ignore-resource-updates', 'Changes to status never cause a comparison.'),
    ...notNeeded('ignore-default-links managed-by-url', "For Argo CD's web interface."),
    ...supported('application-set-refresh', 'On an ApplicationSet.'),
    ...unsupported('hydrate hydrate-timestamp', 'There is no source hydrator.'),
  ]),
  ...supported('helm.sh/hook helm.sh/hook-weight helm.sh/hook-delete-policy helm.sh/resource-policy'),
  ...notNeeded('link.argocd.argoproj.io/* pref.argocd.argoproj.io/*', "For Argo CD's web interface."),
  ...supported('notifications.argoproj.io/*', 'Subscriptions, on an Application, a project or a set.'),
  ...supported('notified.notifications.argoproj.io', 'Read, and never written.'),
  ...supported('synclog.dev/deletion-threshold', "synclog's own. The share of a set that may go without approval."),
  ...supported(
    'synclog.dev/depends-on synclog.dev/rollback-on synclog.dev/rollback-window synclog.dev/max-prune',
    "synclog's own. A guard rail, on an Application or as its project's default.",
  ),
  ...supported('synclog.dev/visible-to', "synclog's own. On a project: the projects that may depend on it."),
  ...supported('synclog.dev/dry-run', "synclog's own. With skip, a resource or an Application is written unchecked."),
  ...supported('synclog.dev/sync-timeout', "synclog's own. Overrides --sync-timeout; 0 turns it off."),
];

const settings = [
  ...supported(`application.resourceTrackingMethod application.instanceLabelKey installationID
    application.sync.impersonation.enabled application.sync.impersonation.enforced cluster.inClusterEnabled
    globalProjects kustomize.buildOptions kustomize.buildOptions.* kustomize.path.* kustomize.version.*
    resource.exclusions resource.inclusions resource.customizations.useOpenLibs.*
    resource.customizations.ignoreDifferences.* timeout.reconciliation`),
  ...supported('resource.customizations.health.*', 'Wins over the built-in rules, which cover common operators.'),
  ...supported('resource.customizations', 'Each entry as the key of the same name.'),
  ...supported('resource.compareoptions', 'Status is never compared: ignoreResourceStatusField can only be all.'),
  ...supported('resource.customizations.knownTypeFields.*', 'A field that the type lacks is still compared.'),
  ...notNeeded(
    'resource.sensitive.mask.annotations',
    "A Secret's annotations are masked, but for Argo CD's and Helm's.",
  ),
  ...supported('timeout.hard.reconciliation', 'Refreshes hard only if the manifests come out differently.'),
  ...supported('helm.enable kustomize.enable', 'With false, a source that needs the tool fails.'),
  ...supported('jsonnet.enable', 'With false, .jsonnet files are passed over.'),
  ...supported('helm.valuesFileSchemes', 'A scheme other than http and https is reported.'),
  ...removed(
    'repositories repository.credentials helm.repositories',
    'In Argo CD 3.0. Use repository and repo-creds Secrets.',
  ),
  ...removed('configManagementPlugins', 'In Argo CD 2.8. Use plugin.yaml files.'),
  ...unsupported(TERMINAL_KEY, 'There is no terminal. With true, doctor warns.'),
  ...unsupported('sourceHydrator.* commit.author.*', 'There is no source hydrator.'),
  ...notNeeded(
    'resource.customizations.ignoreResourceUpdates.* resource.ignoreResourceUpdatesEnabled',
    'Changes to status never cause a comparison.',
  ),
  ...notNeeded('resource.respectRBAC', 'Only the kinds that applications use are watched.'),
  ...notNeeded('timeout.reconciliation.jitter', 'Each repository is polled once for all its applications.'),
  ...supported(
    `url additionalUrls accounts.* admin.enabled users.anonymous.enabled users.session.duration dex.config
    dex.auth.connectorId oidc.config oidc.tls.insecure.skip.verify server.rbac.rollback.enforce.enable
    server.rbac.disableApplicationFineGrainedRBACInheritance application.sync.requireOverridePrivilegeForRevisionSync`,
    FOR_ACCESS,
  ),
  ...supported(
    `application.links resource.links statusbadge.enabled server.maxPodLogsToRender
    resource.customizations.actions.*`,
    FOR_LIVE,
  ),
  ...notNeeded('users.* dex.* oidc.* passwordPattern server.* webhook.*', "The others are for Argo CD's own server."),
  ...notNeeded(
    `ui.* ga.* help.* statusbadge.* exec.* extension.* project.links
    application.allowedNodeLabels resource.customLabels`,
    "For Argo CD's web interface.",
  ),
  ...notNeeded('resource.includeEventLabelKeys resource.excludeEventLabelKeys', "For Argo CD's Kubernetes Events."),
];

const credentials = [
  ...supported('githubAppID githubAppPrivateKey githubAppEnterpriseBaseUrl'),
  ...supported('githubAppInstallationID', 'Looked up by the owner when absent.'),
  ...supported('gcpServiceAccountKey', 'A key of the type service_account.'),
  ...supported('useAzureWorkloadIdentity', "In a project's Secret, only for hosts of Azure DevOps and ACR."),
  ...supported('azureServicePrincipal* azureActiveDirectoryEndpoint', 'For Azure DevOps.'),
  ...supported('config.awsAuthConfig'),
  ...supported('config.execProviderConfig', 'argocd-k8s-auth is built in.'),
];

/** A field's entry covers all that is below it. Paths leave out list indexes. */
export const SUPPORT = { application, source, retry, project, annotations, credentials, settings };

/** Undefined for a key of `argocd-cm` that we do not know. */
export function settingSupport(key: string): Support | undefined {
  return settings.find(({ name }) => matchesGlob(name, key))?.support;
}

/** Of the keys of `argocd-cm` that have no effect here, and that stand in the way of nothing. */
export function settingWarnings(data: Record<string, string>): string[] {
  return [
    ...settings
      .filter(({ name, support }) => support === 'removed' && !/^(?:\[\]|null)?$/.test(data[name]?.trim() ?? ''))
      .map(({ name, note }) => `argocd-cm key ${name} has no effect. It was removed ${note.replace(/^In/, 'in')}`),
    ...(isTrue(data[TERMINAL_KEY]) ? [`argocd-cm key ${TERMINAL_KEY} has no effect: there is no terminal`] : []),
  ];
}

/** Those of an object's annotations that speak to Argo CD, and that we do not support or do not know. */
export function unsupportedAnnotations(keys: string[]): string[] {
  return keys.filter((key) => {
    // We write these ourselves, on an Application or a project that another application manages.
    if (key === ANNOTATIONS.fenced || key === ANNOTATIONS.hookRun) return false;
    const entry = annotations.find(({ name }) => matchesGlob(name, key));
    return entry ? entry.support === 'unsupported' : /^(argocd\.argoproj\.io|synclog\.dev)\//.test(key);
  });
}
