import type { FileChanges } from '../dev/git-repository.js';
import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { seconds } from '../report.js';
import type { Rig } from '../rig.js';
import { application, folderOf, forEach, names, resources } from '../workload.js';

/** No controller gives an Ingress its address here, so it would never be Healthy. */
function files(all: string[], version: number): FileChanges {
  const healthy = (name: string) => resources(name, version).filter(({ kind }) => kind !== 'Ingress');
  return Object.assign({}, ...all.map((name) => folderOf(name, healthy(name))));
}

/** Both halves take one commit. One is told of it an application at a time, and the other is a chain that is told at once. */
async function measure(rig: Rig, count: number): Promise<Figures> {
  const all = names(2 * count);
  const [alone, chained] = [all.slice(0, count), all.slice(count)];
  const first = rig.repository.commit(files(all, 0));
  await rig.launch();
  await forEach(all, (name) => {
    const manifest = application(name, rig.repository.url);
    const annotations = { 'synclog.dev/depends-on': chained[chained.indexOf(name) - 1] ?? '' };
    return rig.cluster.api.create({ ...manifest, metadata: { ...manifest.metadata, annotations } });
  });
  await rig.synced(all, first);
  const revision = rig.repository.commit(files(all, 1));
  const isHealthy = (some: string[]): Promise<void> =>
    rig.applications.until(some, ({ status }) => {
      const { sync, health, operationState } = status;
      return (
        sync.revision === revision &&
        sync.status === 'Synced' &&
        health.status === 'Healthy' &&
        operationState.phase === 'Succeeded'
      );
    });

  await rig.settle();
  const inTurn = await seconds(async () => {
    for (const name of alone) await Promise.all([rig.refresh(name), isHealthy([name])]);
  });
  await rig.settle();
  const chain = await seconds(() => Promise.all([forEach(chained, (name) => rig.refresh(name)), isHealthy(chained)]));
  return {
    'One sync after another': ['s', inTurn],
    'The chain': ['s', chain],
    '… against those': ['×', chain / inTurn],
  };
}

export function chain(options: BenchOptions): Promise<void> {
  const { apps = 20 } = options;
  return compareModes(
    `A commit to a chain of ${apps} dependent applications`,
    { ...options, controllers: true },
    (rig) => measure(rig, apps),
  );
}
