import type { Manifest } from '../../dev/kube-api.js';
import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { seconds } from '../report.js';
import type { Rig } from '../rig.js';
import { cpuSeconds, pssMiB } from '../usage.js';
import { folderOf } from '../workload.js';

const APP = 'large';
const ETCD_LIMIT_BYTES = 1.5 * 2 ** 20;

function configMaps(count: number, firstValue: string): Manifest[] {
  return Array.from({ length: count }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: `settings-${index}`, labels: { app: APP } },
    data: { value: index === 0 ? firstValue : String(index) },
  }));
}

async function checkLive(rig: Rig, count: number, firstValue: string): Promise<void> {
  const address = { apiVersion: 'v1', kind: 'ConfigMap', namespace: APP };
  const live = await rig.cluster.api.list(address, { labelSelector: `app=${APP}` });
  if (live.length === count && live.some(({ data }) => data.value === firstValue)) return;
  throw new Error(`The cluster has ${live.length} of ${count} ConfigMaps, or lacks the change`);
}

async function measure(rig: Rig, count: number): Promise<Figures> {
  await rig.launch();
  let largestBytes = 0;
  const rollOut = async (value: string, announce: () => Promise<void>): Promise<number> => {
    const revision = rig.repository.commit(folderOf(APP, configMaps(count, value)));
    await rig.settle();
    const elapsed = await seconds(() => Promise.all([announce(), rig.synced([APP], revision)]));
    largestBytes = Math.max(largestBytes, Buffer.byteLength(JSON.stringify(rig.applications.objects.get(APP))));
    await checkLive(rig, count, value);
    return elapsed;
  };
  const cpuBefore = cpuSeconds(rig.enginePids);
  const first = await rollOut('first', () => rig.create([APP]));
  const cpu = cpuSeconds(rig.enginePids) - cpuBefore;
  const commit = await rollOut('second', () => rig.refresh(APP));
  const { status } = rig.applications.objects.get(APP);
  return {
    'First sync': ['s', first],
    '… CPU of synclog': ['s', cpu],
    'A commit that changes one resource': ['s', commit],
    'The Application with its status': ['KiB', largestBytes / 1024],
    "… of etcd's limit of 1.5 MiB": ['%', (100 * largestBytes) / ETCD_LIMIT_BYTES],
    'Entries in status.resources': ['', status.resources?.length ?? 0],
    'PSS of synclog afterwards': ['MiB', pssMiB(rig.enginePids)],
  };
}

export function largeApp(options: BenchOptions): Promise<void> {
  const { resources = 5000 } = options;
  return compareModes(`One application of ${resources} ConfigMaps`, options, (rig) => measure(rig, resources));
}
