import { createHmac, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type ControlPlane, startControlPlane } from '../dev/control-plane.js';
import { installCrds } from '../dev/crds.js';
import { type GitRepository, startGitServer } from '../dev/git-server.js';
import { startKafka } from '../dev/kafka.js';
import type { Json } from '../dev/kube-api.js';
import { repositoryRoot } from '../dev/paths.js';
import { startPostgres } from '../dev/postgres.js';
import { startSynclog, type Synclog, type SynclogOptions } from '../dev/synclog.js';
import { ensureTools } from '../dev/tools.js';
import { startedHere, untilQuiet } from './usage.js';
import { Watch } from './watch.js';
import { application, CONTROL_NAMESPACE, forEach } from './workload.js';

export const MODES = { embedded: 'Embedded', postgres: 'PostgreSQL', kafka: 'PostgreSQL with Kafka' };
export type Mode = keyof typeof MODES;

export interface RigOptions {
  mode: Mode;
  /** The folder for CPU profiles. */
  profile?: string;
  /** More flags for every `serve`. */
  flags?: string[];
  /** Their work would be on both sides of a ratio, so they run only where a workload must become Healthy. */
  controllers?: boolean;
}

const SERVERS = ['kube-apiserver', 'etcd', 'kube-controller-manager', 'postgres', 'java'];

function profiled(folder: string): Pick<SynclogOptions, 'bin' | 'env'> {
  const program = process.env.SYNCLOG_BIN ?? join(repositoryRoot, 'dist/src/main.js');
  return { bin: join(repositoryRoot, 'bench/profiled.js'), env: { BENCH_PROGRAM: program, BENCH_PROFILE_DIR: folder } };
}

/** Fresh servers for one measurement: etcd and the API server, a Git repository and, by mode, PostgreSQL and Kafka. */
export class Rig {
  cluster!: ControlPlane;
  repository!: GitRepository;
  applications!: Watch;
  databaseUrl?: string;
  brokers?: string[];
  private readonly engines: Synclog[] = [];
  private readonly endings: (() => unknown)[] = [];
  private readonly webhookSecret = randomUUID();

  private constructor(private readonly options: RigOptions) {}

  static async use<T>(options: RigOptions, measure: (rig: Rig) => Promise<T>): Promise<T> {
    const rig = new Rig(options);
    try {
      ensureTools(['etcd', 'kube-apiserver', 'kube-controller-manager', 'git']);
      await Promise.all([rig.startCluster(), rig.startStores()]);
      return await measure(rig);
    } catch (error) {
      for (const engine of rig.engines) console.error(engine.output().slice(-4000));
      throw error;
    } finally {
      for (const end of rig.endings.reverse()) await end();
    }
  }

  /** The first process that was launched. */
  get synclog(): Synclog {
    const [first] = this.engines;
    if (!first) throw new Error('No synclog has been launched');
    return first;
  }

  get enginePids(): number[] {
    return this.engines.flatMap(({ pid }) => pid ?? []);
  }

  /** Starts `synclog serve`. It never polls, so that a commit is found when the benchmark announces it. */
  async launch(flags: string[] = [], kubeconfig = this.cluster.synclogKubeconfig): Promise<Synclog> {
    const args = [
      '--poll-interval=0s',
      ...(this.databaseUrl ? [`--database-url=${this.databaseUrl}`] : []),
      ...(this.brokers ? [`--kafka-brokers=${this.brokers.join(',')}`] : []),
      ...(this.options.flags ?? []),
      ...flags,
    ];
    const engine = await startSynclog({
      kubeconfig,
      args,
      ...(this.options.profile && profiled(this.options.profile)),
    });
    this.engines.push(engine);
    this.endings.push(() => engine.stop());
    return engine;
  }

  watch(path: string): Watch {
    const watch = new Watch(this.cluster, path);
    this.endings.push(() => watch.close());
    return watch;
  }

  /** Waits until synclog and all the servers have nothing left to do. */
  settle(): Promise<void> {
    return untilQuiet([...this.enginePids, ...SERVERS.flatMap(startedHere)]);
  }

  create(names: string[], syncPolicy?: Json): Promise<void> {
    return forEach(names, (name) => this.cluster.api.create(application(name, this.repository.url, syncPolicy)));
  }

  /** Makes an application that syncs only on request, and waits until it has been compared. */
  async createManual(name: string): Promise<void> {
    await this.create([name], {});
    await this.applications.until([name], ({ status }) => status?.sync?.status === 'OutOfSync');
  }

  /** Waits until each is Synced at the revision, and its operation has succeeded. */
  synced(names: string[], revision: string): Promise<void> {
    return this.applications.until(names, ({ status }) => {
      const { sync, operationState } = status ?? {};
      return sync?.status === 'Synced' && sync.revision === revision && operationState?.phase === 'Succeeded';
    });
  }

  async refresh(name: string): Promise<void> {
    const annotations = { 'argocd.argoproj.io/refresh': 'normal' };
    await this.cluster.api.patch(application(name, this.repository.url), { metadata: { annotations } });
  }

  /** Tells of a push as GitHub would. */
  async sendWebhook(): Promise<void> {
    const body = JSON.stringify({ ref: 'refs/heads/main', repository: { clone_url: this.repository.url } });
    const headers = {
      'content-type': 'application/json',
      'x-github-event': 'push',
      'x-hub-signature-256': `sha256=${createHmac('sha256', this.webhookSecret).update(body).digest('hex')}`,
    };
    const response = await fetch(`${this.synclog.url}/api/webhook`, { method: 'POST', headers, body });
    const answer = await response.text();
    if (!response.ok) throw new Error(`The webhook was answered with ${response.status}: ${answer}`);
  }

  async ask(method: string, path: string, body?: Json): Promise<Json> {
    const answer = await this.synclog.http(method, path, body);
    if (answer.status !== 200) throw new Error(`${method} ${path}: ${answer.status} ${JSON.stringify(answer.body)}`);
    return answer.body;
  }

  private async startCluster(): Promise<void> {
    this.cluster = await startControlPlane({ controllers: this.options.controllers ?? false, audit: false });
    const git = await startGitServer();
    this.endings.push(this.cluster.stop, git.stop);
    this.repository = git.createRepository('bench');

    const { api } = this.cluster;
    await installCrds(api);
    await api.createNamespace(CONTROL_NAMESPACE);
    const metadata = { namespace: CONTROL_NAMESPACE, name: 'argocd-secret' };
    const stringData = { 'webhook.github.secret': this.webhookSecret };
    await api.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData });
    this.applications = this.watch(`/apis/argoproj.io/v1alpha1/namespaces/${CONTROL_NAMESPACE}/applications`);
  }

  private async startStores(): Promise<void> {
    if (this.options.mode === 'embedded') return;
    const postgres = await startPostgres();
    this.endings.push(postgres.stop);
    this.databaseUrl = await postgres.createDatabase();
    if (this.options.mode === 'postgres') return;
    const kafka = await startKafka();
    this.endings.push(kafka.stop);
    this.brokers = kafka.brokers;
  }
}
