import { join } from 'node:path';
import type { Cluster } from './cluster.js';
import { installCrds } from './crds.js';
import type { Json } from './kube-api.js';
import { repositoryRoot } from './paths.js';
import { runOrThrow, temporaryFolder } from './processes.js';
import { toolPath } from './tools.js';
import { eventually } from './wait.js';

export const chartFolder = join(repositoryRoot, 'chart');

/** Runs Helm without the developer's own settings. A command that takes values gets them as its input. */
export function helm(args: string[], values?: Json): Promise<string> {
  const env = { HOME: temporaryFolder('helm') };
  const input = JSON.stringify(values);
  return runOrThrow(toolPath('helm'), values ? [...args, '--values=-'] : args, { env, input });
}

/** The chart, in a namespace that admits only restricted pods. The release has the namespace's name. */
export class HelmRelease {
  constructor(
    readonly cluster: Cluster,
    readonly namespace: string,
  ) {}

  async createNamespace(): Promise<void> {
    await installCrds(this.cluster.api);
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await this.cluster.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.namespace, labels } });
  }

  install(values: Json = {}): Promise<string> {
    return helm(['upgrade', '--install', this.namespace, chartFolder, ...this.flags()], values);
  }

  uninstall(): Promise<string> {
    return helm(['uninstall', this.namespace, ...this.flags()]);
  }

  /** A Pod of the role, as the controllers and admission made it. */
  pod(role: string): Promise<Json> {
    const pods = { apiVersion: 'v1', kind: 'Pod', namespace: this.namespace };
    const labelSelector = `app.kubernetes.io/component=${role}`;
    return eventually(async () => (await this.cluster.api.list(pods, { labelSelector }))[0] ?? false);
  }

  private flags(): string[] {
    return [`--kubeconfig=${this.cluster.kubeconfig}`, `--namespace=${this.namespace}`];
  }
}
