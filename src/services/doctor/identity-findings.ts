// What is wrong with the short-lived credentials that a Secret asks for. It asks no cloud.
import type { Finding } from '../../contract/index.js';
import { workloadIdentity } from '../../infra/cloud/azure.js';
import { TokenError } from '../../infra/cloud/token.js';
import { unreadVariablesOf } from '../../infra/cluster/connection/cluster-secret.js';
import { checkedUrl, secretProblem, templateFor } from '../../infra/sources/credentials.js';
import { SourceError } from '../../infra/sources/source-error.js';
import { isTrue } from '../../lib/text.js';
import { blocker, warning } from './application-findings.js';

type SecretData = Record<string, string>;

export function identityFindings(name: string, type: string, data: SecretData, templates: SecretData[]): Finding[] {
  if (type === 'cluster') {
    const unread = unreadVariablesOf(data).join(', ');
    return unread ? [warning('unsupported', `${name}: the built-in argocd-k8s-auth does not read ${unread}`)] : [];
  }
  if (type !== 'repository' && type !== 'repo-creds') return [];
  const access = { repositories: [], credentialTemplates: templates, knownHosts: '', certificates: {} };
  const template = type === 'repository' ? templateFor(data, access) : undefined;
  const problem = problemOf(data, template);
  if (problem) return [blocker('error', `${name}: ${problem}`)];
  try {
    if (isTrue(data.useAzureWorkloadIdentity)) workloadIdentity(process.env);
    return [];
  } catch (error) {
    if (error instanceof TokenError)
      return [warning('error', `${name}: useAzureWorkloadIdentity cannot work here, as ${error.message}`)];
    throw error;
  }
}

function problemOf(data: SecretData, template: SecretData | undefined): string | undefined {
  try {
    return secretProblem(checkedUrl(data), data, template);
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    // A template's URL may be too short a prefix to be an address. Its keys can be judged all the same.
    return secretProblem('https://repository.invalid/path', { ...data, project: '' });
  }
}
