import { PolicyInForce } from '../../domain/access/policy-in-force.js';
import { POLICY_CONFIG_MAP } from '../../domain/access/policy.js';
import type { SignInSettings } from '../../domain/sign-in/settings.js';
import { clusterInfoOf, endpointOf } from '../../infra/cluster/connection/cluster-secret.js';
import { effectiveProject } from '../../domain/policy/effective-project.js';
import { parseSettings } from '../../domain/policy/settings.js';
import { settingWarnings } from '../../domain/policy/support.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import { type KubeObject, LOCAL_CLUSTER } from '../../domain/resource.js';
import { dataOf } from '../../infra/config/control-config.js';
import type { Finding } from '../../contract/index.js';
import { blocker, warning } from './application-findings.js';
import { identityFindings } from './identity-findings.js';
import { signatureFindings } from './signature-findings.js';

export interface Installation {
  argoConfigMap: KubeObject | undefined;
  projects: KubeObject[];
  gpgKeys: Record<string, string>;

  /** Those with Argo CD's label `secret-type`. */
  secrets: KubeObject[];
}

export const SECRET_TYPE = 'argocd.argoproj.io/secret-type';

export function generalFindings({ argoConfigMap, projects, gpgKeys, secrets }: Installation): Finding[] {
  const settings = parseSettings(dataOf(argoConfigMap));
  const inputs = { projects, settings, repositories: [], clusters: [], gpgKeys };
  const projectProblems = projects.flatMap(
    ({ metadata }) => effectiveProject(metadata.name ?? '', inputs)?.problems ?? [],
  );
  const typeOf = ({ metadata }: KubeObject): string => metadata.labels?.[SECRET_TYPE] ?? '';
  const templates = secrets.filter((secret) => typeOf(secret) === 'repo-creds').map(dataOf);
  return [
    ...settings.problems.map((problem) => blocker('error', `argocd-cm: ${problem}`)),
    ...settings.unsupportedKeys.map((key) => blocker('unsupported', `argocd-cm key ${key} is not supported`)),
    ...settingWarnings(dataOf(argoConfigMap)).map((message) => warning('unsupported', message)),
    ...[...new Set(projectProblems)].map((problem) => blocker('unsupported', problem)),
    ...signatureFindings(inputs),
    ...secrets.flatMap((secret) => {
      const [name, type, data] = [`Secret ${secret.metadata.name}`, typeOf(secret), dataOf(secret)];
      const found = identityFindings(name, type, data, templates);
      const problem = otherProblem(type, data);
      return problem ? blocker('unsupported', `${name}: ${withoutCredentials(problem)}`) : found;
    }),
  ];
}

export function accessFindings(signIn: SignInSettings, { problems, warnings }: PolicyInForce): Finding[] {
  return [
    ...signIn.problems.map((problem) => blocker('error', `signing in: ${problem}`)),
    ...problems.map((problem) => blocker('error', `${POLICY_CONFIG_MAP}: ${problem}`)),
    ...warnings.map((text) => warning('error', `the policy: ${text}`)),
  ];
}

export function sandboxFindings(problem: string | null): Finding[] {
  return problem ? [warning('unsupported', `rendering tools run without a sandbox on this server: ${problem}`)] : [];
}

function otherProblem(type: string, data: Record<string, string>): string | undefined {
  if (['repository', 'repo-creds', 'scm-creds'].includes(type)) return undefined;
  if (type !== 'cluster') return `the secret-type ${type} is not supported`;
  const endpoint = clusterInfoOf(data).server === LOCAL_CLUSTER.server ? undefined : endpointOf(data);
  return endpoint && 'problem' in endpoint ? endpoint.problem : undefined;
}
