import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { KubeApi, type KubeCredentials } from './kube-api.js';
import { runOrThrow } from './processes.js';
import { toolPath } from './tools.js';

/** `admin` is the test itself, and `synclog` a cluster-admin. `alice` and `bob` have no rights until a test binds some. */
export type ClusterUser = 'admin' | 'synclog' | 'alice' | 'bob';

/** How to reach a control plane, as plain data that another process can use. `token` and `kubeconfig` are the admin's. */
export interface ClusterAddress extends KubeCredentials {
  kubeconfig: string;
  synclogKubeconfig: string;
  tokens: Record<ClusterUser, string>;
  auditLog: string;
  etcdUrl: string;
}

export interface AuditEntry {
  auditID: string;
  stage: string;
  verb: string;
  requestURI: string;
  user: { username: string };
  impersonatedUser?: { username: string };
  userAgent?: string;
  objectRef?: { apiGroup?: string; resource: string; subresource?: string; namespace?: string; name?: string };
  responseStatus?: { code: number };
  requestReceivedTimestamp: string;
}

export interface Cluster extends ClusterAddress {
  api: KubeApi;
  /** Runs kubectl as the admin and gives its output. It throws if kubectl fails. */
  kubectl(args: string[], input?: string): Promise<string>;
  /** Writes a kubeconfig for another token, such as a ServiceAccount's, and gives its path. */
  kubeconfigFor(token: string): string;
  /** The audit log's entries, oldest first. The log is shared and long: `containing` skips lines before they are parsed. */
  auditEntries(containing?: string): Promise<AuditEntry[]>;
}

export function writeKubeconfig(file: string, { server, token, ca }: KubeCredentials): string {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [
      { name: 'local', cluster: { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') } },
    ],
    users: [{ name: 'local', user: { token } }],
    contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
    'current-context': 'local',
  };
  writeFileSync(file, JSON.stringify(config, null, 2), { mode: 0o600 });
  return file;
}

/** Searches the bytes, since the log of a whole test run has hundreds of thousands of lines. */
async function readAuditLog(file: string, containing: string): Promise<AuditEntry[]> {
  const bytes = await readFile(file);
  const entries: AuditEntry[] = [];
  for (let at = bytes.indexOf(containing); at !== -1;) {
    const end = bytes.indexOf('\n', at);
    // The server is still writing the last line.
    if (end === -1) break;
    entries.push(JSON.parse(bytes.toString('utf8', bytes.lastIndexOf('\n', at) + 1, end)));
    at = bytes.indexOf(containing, end + 1);
  }
  return entries;
}

export function connectCluster(address: ClusterAddress): Cluster {
  const folder = dirname(address.kubeconfig);
  const kubectlFlags = [`--kubeconfig=${address.kubeconfig}`, `--cache-dir=${join(folder, 'kubectl-cache')}`];
  return {
    ...address,
    api: new KubeApi(address),
    kubectl: (args, input) => runOrThrow(toolPath('kubectl'), [...kubectlFlags, ...args], { input }),
    kubeconfigFor: (token) => writeKubeconfig(join(folder, `kubeconfig-${crypto.randomUUID()}`), { ...address, token }),
    auditEntries: (containing = '') => readAuditLog(address.auditLog, containing),
  };
}
