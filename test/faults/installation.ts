import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Cluster } from '../../dev/cluster.js';
import { installCrds } from '../../dev/crds.js';
import type { Json, Manifest } from '../../dev/kube-api.js';
import { freePort, temporaryFolder } from '../../dev/processes.js';
import { Synclog, type SynclogOptions } from '../../dev/synclog.js';
import type { Role } from '../../src/infra/config/options.js';
import type { CrashPoint } from '../../src/streams/application/crash-points.js';
import { installationIn } from '../deploy/manifests.js';
import { eventually, uniqueName } from '../support/wait.js';

/** A process of one role, and the ways to look at it and to break it. */
export class Pod extends Synclog {
  constructor(
    options: SynclogOptions,
    port: number,
    private readonly faults = temporaryFolder('faults'),
  ) {
    super({ ...options, env: { ...options.env, SYNCLOG_TEST_FAULTS_DIR: faults } }, port);
  }

  /** Makes a worker signal itself when it next passes this point. */
  arm(point: CrashPoint, signal: 'SIGKILL' | 'SIGSTOP') {
    const file = join(this.faults, `${point}.${signal}`);
    writeFileSync(file, '');
    return { hasFired: () => !existsSync(file), disarm: () => rmSync(file, { force: true }) };
  }

  /** A trap's file goes just before the process stops itself, so the first SIGCONT may come too early. */
  wake(): Promise<unknown> {
    return eventually(() => {
      this.thaw();
      return fetch(`${this.url}/healthz`, { signal: AbortSignal.timeout(1_000) });
    });
  }

  async readiness(): Promise<string> {
    const { status, body } = await this.http('GET', '/readyz', undefined, null);
    return `${status} ${body.trim()}`;
  }

  /** The samples of a metric, each as `{ labels, value }`. */
  async samples(name: string) {
    const { body } = await this.http('GET', '/metrics', undefined, null);
    const lines = (body as string).matchAll(new RegExp(`^${name}(?:\\{(.*)\\})? (\\S+)$`, 'gm'));
    return [...lines].map(([, labels = '', value]) => ({
      labels: Object.fromEntries([...labels.matchAll(/(\w+)="(.*?)"/g)].map(([, key, text]) => [key, text])),
      value: Number(value),
    }));
  }

  async metric(name: string): Promise<number | undefined> {
    return (await this.samples(name))[0]?.value;
  }

  logLines(): Json[] {
    return this.output()
      .split('\n')
      .filter((line) => line.startsWith('{'))
      .map((line) => JSON.parse(line));
  }
}

/** What `k8s/` installs, with a process for each pod: it has its Deployment's arguments, and its ServiceAccount's token. */
export class Installation {
  readonly namespace = uniqueName('argocd');
  readonly pods: Pod[] = [];
  private manifests: Manifest[] = [];

  constructor(
    private readonly cluster: Cluster,
    /** Stands for the Secret `synclog-env`. Pods keep the settings that they were made with. */
    readonly env: Record<string, string>,
  ) {}

  async apply(): Promise<void> {
    const { api } = this.cluster;
    await installCrds(api);
    await api.createNamespace(this.namespace);
    this.manifests = await installationIn(this.namespace);
    for (const manifest of this.manifests) await api.create(manifest);
  }

  userOf(role: Role): string {
    return `system:serviceaccount:${this.namespace}:${this.podSpecOf(role).serviceAccountName}`;
  }

  /** It is not started. */
  async pod(role: Role): Promise<Pod> {
    const { serviceAccountName, containers } = this.podSpecOf(role);
    const token = await this.cluster.api.serviceAccountToken(this.namespace, serviceAccountName);
    const args = containers[0].args.filter((arg: string) => arg !== 'serve');
    const env = { SYNCLOG_NAMESPACE: this.namespace, ...this.env };
    const pod = new Pod({ kubeconfig: this.cluster.kubeconfigFor(token), args, env }, await freePort());
    this.pods.push(pod);
    return pod;
  }

  async killAll(): Promise<void> {
    await Promise.all(this.pods.map((pod) => pod.kill()));
  }

  private podSpecOf(role: Role): Json {
    const deployments = this.manifests.filter(({ kind }) => kind === 'Deployment');
    return deployments.find(({ metadata }) => metadata.name?.endsWith(`-${role}`))?.spec.template.spec;
  }
}
