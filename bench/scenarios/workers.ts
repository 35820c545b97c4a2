import { join } from 'node:path';
import { Kafka, logLevel } from 'kafkajs';
import { writeKubeconfig } from '../../dev/cluster.js';
import { temporaryFolder } from '../../dev/processes.js';
import type { Synclog } from '../../dev/synclog.js';
import { eventually } from '../../dev/wait.js';
import { startLatencyProxy } from '../latency-proxy.js';
import type { BenchOptions } from '../options.js';
import { figure, median, printTable, progress, seconds, spread } from '../report.js';
import { Rig } from '../rig.js';
import { cpuSeconds } from '../usage.js';
import { checkDeployed, files, names } from '../workload.js';

const WORKER_COUNTS = [1, 2, 4];
/** So small that waiting for the API server limits a worker, and the machine's cores do not. */
const CONCURRENCY = 2;

interface Run {
  seconds: number;
  busyCores: number;
  /** The most syncs that one worker ran. */
  busiest: number;
}

async function untilGroupHas(members: number, brokers: string[]): Promise<void> {
  const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  await eventually(async () => {
    const [group] = (await admin.describeGroups(['synclog.workers'])).groups;
    return group?.state === 'Stable' && group.members.length === members;
  }).finally(() => admin.disconnect());
}

async function syncsOf(worker: Synclog): Promise<number> {
  const metrics: string = (await worker.http('GET', '/metrics')).body;
  return [...metrics.matchAll(/^argocd_app_sync_total\{.*\} (\d+)$/gm)].reduce((sum, [, n]) => sum + Number(n), 0);
}

async function measure(rig: Rig, apps: string[], count: number, latencyMs: number): Promise<Run> {
  const revision = rig.repository.commit(files(apps, 0));
  const proxy = await startLatencyProxy(rig.cluster.server, latencyMs);
  const distant = { server: proxy.url, ca: rig.cluster.ca, token: rig.cluster.tokens.synclog };
  const kubeconfig = writeKubeconfig(join(temporaryFolder('proxy'), 'kubeconfig'), distant);
  await rig.launch(['--roles=api,watcher,relay']);
  const flags = ['--roles=worker', `--concurrency=${CONCURRENCY}`];
  const workers = await Promise.all(Array.from({ length: count }, () => rig.launch(flags, kubeconfig)));
  await untilGroupHas(count, rig.brokers ?? []);
  await rig.settle();

  const cpuBefore = cpuSeconds([process.pid]);
  const elapsed = await seconds(() => Promise.all([rig.create(apps), rig.synced(apps, revision)]));
  const busyCores = (cpuSeconds([process.pid]) - cpuBefore) / elapsed;
  await checkDeployed(rig.cluster.api, apps, 0);
  proxy.stop();
  return { seconds: elapsed, busyCores, busiest: Math.max(...(await Promise.all(workers.map(syncsOf)))) };
}

export async function workers(options: BenchOptions): Promise<void> {
  const { apps = 120, runs = 1, latency = 150 } = options;
  const results = new Map<number, Run[]>(WORKER_COUNTS.map((count) => [count, []]));
  for (let run = 1; run <= runs; run++) {
    for (const [count, measured] of results) {
      progress(`Run ${run} of ${runs}, workers: ${count}`);
      measured.push(await Rig.use({ ...options, mode: 'kafka' }, (rig) => measure(rig, names(apps), count, latency)));
    }
  }
  const all = (count: number, key: keyof Run) => results.get(count)?.map((run) => run[key]) ?? [];
  printTable(
    `First sync of ${apps} applications, ${CONCURRENCY} at a time in each worker, ${latency} ms from the cluster`,
    [
      ['Workers', 'Time', 'Speed-up', 'Syncs of the busiest', 'Cores in use, all programs'],
      ...WORKER_COUNTS.map((count) => [
        String(count),
        spread(all(count, 'seconds'), 's'),
        `${figure(median(all(1, 'seconds')) / median(all(count, 'seconds')))}×`,
        spread(all(count, 'busiest'), ''),
        spread(all(count, 'busyCores'), ''),
      ]),
    ],
  );
}
