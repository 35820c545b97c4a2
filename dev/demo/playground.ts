import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ControlPlane, startControlPlane } from '../control-plane.js';
import { installCrds } from '../crds.js';
import { type GitRepository, startGitServer } from '../git-server.js';
import { startKafka } from '../kafka.js';
import { startKubelet } from '../kubelet.js';
import { repositoryRoot } from '../paths.js';
import { startPostgres } from '../postgres.js';
import { temporaryFolder } from '../processes.js';
import { startSynclog, type Synclog } from '../synclog.js';
import { eventually } from '../wait.js';

const PLACEHOLDER_URL = 'https://git.example.com/synclog.git';
const QUICK_POLL = '--poll-interval=1s';

export interface Workers {
  /** The next worker to write to the cluster dies before it can record the outcome. */
  killAtNextWrite(): void;
  /** Waits for that, and gives the number of the worker. */
  killed(): Promise<number>;
}

/** All that the demo runs on. Every process and folder goes when this process ends, however it ends. */
export interface Playground {
  cluster: ControlPlane;
  repository: GitRepository;
  /** The process that serves the API. */
  synclog: Synclog;
  workers?: Workers;
}

export function replaceIn(file: string, from: string, to: string): void {
  const text = readFileSync(file, 'utf8');
  if (!text.includes(from)) throw new Error(`${file} does not contain "${from}"`);
  writeFileSync(file, text.replace(from, to));
}

async function serveExamples(): Promise<GitRepository> {
  const repository = (await startGitServer()).createRepository('examples');
  cpSync(join(repositoryRoot, 'examples'), join(repository.dir, 'examples'), { recursive: true });
  const applications = join(repository.dir, 'examples/applications');
  for (const name of readdirSync(applications)) replaceIn(join(applications, name), PLACEHOLDER_URL, repository.url);
  // For the commits of a visitor who has no Git identity.
  repository.git('config', 'user.name', 'Demo Visitor');
  repository.git('config', 'user.email', 'visitor@example.com');
  repository.commit({}, 'Add the examples');
  return repository;
}

async function startCluster(): Promise<ControlPlane> {
  const cluster = await startControlPlane();
  await Promise.all([installCrds(cluster.api), cluster.api.createNamespace('argocd')]);
  startKubelet(cluster.api);
  return cluster;
}

export async function startEmbedded(): Promise<Playground> {
  const [cluster, repository] = await Promise.all([startCluster(), serveExamples()]);
  const synclog = await startSynclog({ kubeconfig: cluster.synclogKubeconfig, args: [QUICK_POLL] });
  return { cluster, repository, synclog };
}

export async function startDistributed(): Promise<Playground> {
  const servers = [startCluster(), serveExamples(), startPostgres(), startKafka()] as const;
  const [cluster, repository, postgres, kafka] = await Promise.all(servers);
  const stores = [`--database-url=${await postgres.createDatabase()}`, `--kafka-brokers=${kafka.brokers.join(',')}`];
  const faults = temporaryFolder('faults');
  const serve = (roles: string): Promise<Synclog> =>
    startSynclog({
      kubeconfig: cluster.synclogKubeconfig,
      args: [`--roles=${roles}`, QUICK_POLL, ...stores],
      env: { SYNCLOG_TEST_FAULTS_DIR: faults },
    });
  const [synclog, ...processes] = await Promise.all([serve('api,watcher,relay'), serve('worker'), serve('worker')]);

  const order = join(faults, 'after-effect.SIGKILL');
  const workers: Workers = {
    killAtNextWrite: () => writeFileSync(order, ''),
    killed: () => eventually(() => (!existsSync(order) && processes.findIndex(({ running }) => !running) + 1) || false),
  };
  return { cluster, repository, synclog, workers };
}
