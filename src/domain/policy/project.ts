import type { ClusterInfo } from '../events/values.js';
import { normalizeRepositoryUrl, withoutCredentials } from '../repository-url.js';
import { formatRef, LOCAL_CLUSTER, resourceKey, type ResourceRef } from '../resource.js';
import type { Source } from '../spec/source.js';
import type { Project } from './effective-project.js';
import { matchesGlob, matchesNamespacePattern } from './glob.js';
import type { Destination, NamedKindPattern } from './project-spec.js';
import type { Settings } from './settings.js';

export { effectiveProject, type Project, type ProjectInputs } from './effective-project.js';

export interface ProjectMember {
  /** Only for messages. */
  name?: string;
  namespace: string;
  controlNamespace: string;
  sources: Source[];
  cluster: ClusterInfo;
  destinationNamespace: string;
}

export interface OrphanPolicy {
  warn: boolean;
  isExempt(ref: ResourceRef): boolean;
}

/** With any of these, a URL can lead elsewhere than its text suggests: `team/../other`, `evil.example#.corp.example`. */
const MISLEADING_URL = /[?#\\]|%2e|%2f|%5c|\/\.\.?(?:\/|$)/;
const SERVICE_ACCOUNT = /^(?:[a-z0-9][a-z0-9-]*:)?[a-z0-9][a-z0-9.-]*$/;

export function applicationViolations(project: Project, application: ProjectMember): string[] {
  const { name, namespace, cluster, destinationNamespace } = application;
  if (project.problems.length > 0) return project.problems;
  // Whoever may not use a project learns nothing else about it.
  if (!admitsNamespace(project, application)) {
    const subject = name ? `application '${name}'` : 'application';
    return [`${subject} in namespace '${namespace}' is not permitted to use project '${project.name}'`];
  }
  const violations = [...new Set(application.sources.map((source) => source.repoURL))]
    .filter((url) => !permitsRepository(project, url))
    .map((url) => `application repo ${withoutCredentials(url)} is not permitted in project '${project.name}'`);
  if (project.inClusterDisabled && cluster.server === LOCAL_CLUSTER.server) {
    violations.push(`cluster '${cluster.server}' is disabled by cluster.inClusterEnabled in argocd-cm`);
  }
  if (!permitsDestination(project, cluster, destinationNamespace)) {
    violations.push(
      `application destination server '${cluster.server}' and namespace '${destinationNamespace}' ` +
        `do not match any of the allowed destinations in project '${project.name}'`,
    );
  }
  return violations;
}

export function permitsRepository(project: Project, url: string): boolean {
  const { sourceRepos, problems } = project;
  const repository = normalizeRepositoryUrl(url);
  if (problems.length > 0) return false;
  if (MISLEADING_URL.test(repository)) return sourceRepos.includes('*') && !sourceRepos.some(isNegated);
  const matches = (pattern: string): boolean =>
    pattern === '*' || matchesGlob(normalizeRepositoryUrl(pattern), repository, '/');
  const vetoes = sourceRepos.filter(isNegated);
  // A veto allows everything that it does not match.
  return vetoes.length > 0 ? !vetoes.some((veto) => matches(veto.slice(1))) : sourceRepos.some(matches);
}

/** A single file is permitted if its URL, or a folder above it, is a permitted repository, and none of those is vetoed. */
export function permitsDownload(project: Project, written: string): boolean {
  const url = URL.parse(written);
  if (!url) return false;
  const [origin, names] = [`${url.protocol}//${url.host}`, url.pathname.split('/').filter(Boolean)];
  const whole = origin + url.pathname;
  const permits = (place: string): boolean => permitsRepository(project, place);
  if (MISLEADING_URL.test(whole.toLowerCase())) return permits(whole);
  const places = [origin, ...names.map((_, index) => [origin, ...names.slice(0, index + 1)].join('/'))];
  return project.sourceRepos.some(isNegated) ? places.every(permits) : places.some(permits);
}

/** Why an object may be neither written nor deleted, or null. A cluster-scoped object has namespace ''. */
export function resourceViolation(project: Project, cluster: ClusterInfo, ref: ResourceRef): string | null {
  if (project.problems[0]) return project.problems[0];
  if (!permitsKind(project, ref))
    return `resource ${ref.group}:${ref.kind} is not permitted in project ${project.name}`;
  if (ref.namespace && !permitsDestination(project, cluster, ref.namespace)) {
    return `namespace ${ref.namespace} is not permitted in project '${project.name}'`;
  }
  if (cluster.namespaces.length === 0) return null;
  if (ref.namespace ? cluster.namespaces.includes(ref.namespace) : cluster.clusterResources) return null;
  return `${formatRef(ref)} is outside the namespaces to which cluster '${cluster.name || cluster.server}' is limited`;
}

/** The user to impersonate for an application's writes, or null for our own identity. */
export function serviceAccountFor(
  project: Project,
  settings: Settings,
  where: { server: string; destinationNamespace: string; applicationNamespace: string },
): { user: string | null } | { problem: string } {
  const { server, destinationNamespace } = where;
  if (!settings.impersonation.enabled) return { user: null };
  if (project.problems[0]) return { problem: project.problems[0] };
  const account = project.destinationServiceAccounts.find(
    (entry) => matchesGlob(entry.server, server) && matchesGlob(entry.namespace, destinationNamespace),
  )?.defaultServiceAccount;
  if (account === undefined) {
    const problem = `no matching service account found for destination server ${server} and namespace ${destinationNamespace}`;
    return settings.impersonation.enforced ? { problem } : { user: null };
  }
  if (!SERVICE_ACCOUNT.test(account)) {
    return { problem: `project '${project.name}': defaultServiceAccount must be a name or namespace:name` };
  }
  const qualified = account.includes(':')
    ? account
    : `${destinationNamespace || where.applicationNamespace}:${account}`;
  return { user: `system:serviceaccount:${qualified}` };
}

/** Null when the project does not look for orphaned resources. */
export function orphanPolicy(project: Project): OrphanPolicy | null {
  if (!project.orphanedResources) return null;
  const { warn = false, ignore = [] } = project.orphanedResources;
  return {
    warn,
    isExempt: (ref) =>
      isMadeByKubernetes(ref) ||
      !permitsKind(project, ref) ||
      ignore.some((pattern) => matchesKind({ ...pattern, kind: pattern.kind || '*' }, ref)),
  };
}

export function isMadeByKubernetes(ref: ResourceRef): boolean {
  return [
    `/ServiceAccount/${ref.namespace}/default`,
    `/ConfigMap/${ref.namespace}/kube-root-ca.crt`,
    '/Service/default/kubernetes',
  ].includes(resourceKey(ref));
}

export function admitsNamespace(
  project: Project,
  { namespace, controlNamespace }: Pick<ProjectMember, 'namespace' | 'controlNamespace'>,
): boolean {
  if (namespace === controlNamespace) return true;
  return project.sourceNamespaces.some((pattern) => matchesNamespacePattern(pattern, namespace));
}

function permitsKind(project: Project, ref: ResourceRef): boolean {
  const [allowed, denied] = ref.namespace
    ? [project.namespaceResourceWhitelist, project.namespaceResourceBlacklist]
    : [project.clusterResourceWhitelist, project.clusterResourceBlacklist];
  const matches = (pattern: NamedKindPattern): boolean => matchesKind(pattern, ref);
  return (allowed?.some(matches) ?? true) && !denied.some(matches);
}

function matchesKind({ group, kind, name }: NamedKindPattern, ref: ResourceRef): boolean {
  // Argo CD reads these as shell patterns, which negate a class with ^.
  const matches = (pattern: string, text: string): boolean => matchesGlob(pattern.replaceAll('[^', '[!'), text);
  return matches(kind, ref.kind) && matches(group, ref.group) && (!name || matches(name, ref.name));
}

function permitsDestination(project: Project, cluster: ClusterInfo, namespace: string): boolean {
  if (project.permitOnlyProjectScopedClusters && cluster.project !== project.name) return false;
  const verdicts = project.destinations.map((destination) => judge(destination, cluster, namespace));
  return verdicts.includes('allow') && !verdicts.includes('veto');
}

function judge(destination: Destination, cluster: ClusterInfo, namespace: string): 'allow' | 'veto' | 'pass' {
  const byName = cluster.name !== '' && matchesNegatable(destination.name, cluster.name);
  const onCluster = byName || matchesNegatable(destination.server, cluster.server);
  const inNamespace = matchesNegatable(destination.namespace, namespace);
  if (onCluster && inNamespace) return 'allow';
  const vetoed =
    (isNegated(destination.name) && !byName) ||
    (isNegated(destination.server) && inNamespace) ||
    (isNegated(destination.namespace) && onCluster);
  return vetoed ? 'veto' : 'pass';
}

function matchesNegatable(pattern: string | undefined = '', text: string): boolean {
  return isNegated(pattern) ? !matchesGlob(pattern.slice(1), text) : matchesGlob(pattern, text);
}

function isNegated(pattern: string | undefined): boolean {
  return pattern?.startsWith('!') ?? false;
}
