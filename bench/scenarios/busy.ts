import { randomBytes } from 'node:crypto';
import type { Manifest } from '../../dev/kube-api.js';
import { eventually } from '../../dev/wait.js';
import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { median } from '../report.js';
import type { Rig } from '../rig.js';
import { cpuSeconds, pssMiB } from '../usage.js';
import { folderOf, forEach, names, resources } from '../workload.js';

const STARTS = 3;
const FOREIGN_BYTES = 16 * 1024;
const FOREIGN_NAMESPACES = ['another-team', 'yet-another-team'];

function configMap(namespace: string, name: string, value: string): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name }, data: { value } };
}

/** A start is over once an edit from the time before it has been found and undone, and all is quiet. */
async function start(rig: Rig, app: string): Promise<{ cpu: number; memory: number }> {
  const own = configMap(app, 'web', 'wanted');
  await rig.synclog.stop();
  await rig.cluster.api.patch(own, { data: { value: 'edited' } });
  await rig.synclog.start();
  await eventually(async () => (await rig.cluster.api.get(own)).data.value === 'wanted', { timeoutMs: 300_000 });
  await rig.settle();
  return { cpu: cpuSeconds(rig.enginePids), memory: pssMiB(rig.enginePids) };
}

async function starts(rig: Rig, apps: string[]): Promise<{ cpu: number[]; memory: number[] }> {
  const measured = [];
  for (const app of apps) measured.push(await start(rig, app));
  return { cpu: measured.map(({ cpu }) => cpu), memory: measured.map(({ memory }) => memory) };
}

async function measure(rig: Rig, apps: string[], foreign: number): Promise<Figures> {
  const { api } = rig.cluster;
  const folders = apps.map((name) => folderOf(name, [...resources(name, 0), configMap(name, 'web', 'wanted')]));
  const revision = rig.repository.commit(Object.assign({}, ...folders));
  await rig.launch();
  await Promise.all([rig.create(apps, { automated: { selfHeal: true } }), rig.synced(apps, revision)]);
  // Another application each time, since a repeated self-heal waits.
  const edited = Array.from({ length: 2 * STARTS }, (_, index) => apps[index % apps.length] ?? '');
  const alone = await starts(rig, edited.slice(0, STARTS));

  await rig.synclog.stop();
  for (const namespace of FOREIGN_NAMESPACES) await api.createNamespace(namespace);
  const places = [...FOREIGN_NAMESPACES, ...apps.slice(0, 1)];
  let made = 0;
  await forEach(names(foreign), (name) =>
    api.create(configMap(places[made++ % places.length] ?? '', name, randomBytes(FOREIGN_BYTES / 2).toString('hex'))),
  );
  const beside = await starts(rig, edited.slice(STARTS));
  return {
    'CPU, alone': ['s', ...alone.cpu],
    'CPU, beside them': ['s', ...beside.cpu],
    'CPU, ratio': ['×', median(beside.cpu) / median(alone.cpu)],
    'PSS, alone': ['MiB', ...alone.memory],
    'PSS, beside them': ['MiB', ...beside.memory],
    'PSS, ratio': ['×', median(beside.memory) / median(alone.memory)],
  };
}

export function busy(options: BenchOptions): Promise<void> {
  const { apps = 300, foreign = 10_000 } = options;
  const title = `A start with ${apps} applications, beside ${foreign} foreign ConfigMaps of 16 KiB`;
  return compareModes(title, options, (rig) => measure(rig, names(apps), foreign));
}
