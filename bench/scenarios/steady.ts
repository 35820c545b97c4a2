import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { median } from '../report.js';
import type { Rig } from '../rig.js';
import { pssMiB } from '../usage.js';
import { checkDeployed, files, names } from '../workload.js';

const PARTS = 5;

async function measure(rig: Rig, apps: string[], commits: number): Promise<Figures> {
  const first = rig.repository.commit(files(apps, 0));
  await rig.launch();
  await Promise.all([rig.create(apps), rig.synced(apps, first)]);
  const samples: number[] = [];
  for (let version = 1; version <= commits; version++) {
    const revision = rig.repository.commit(files(apps, version));
    await Promise.all([rig.sendWebhook(), rig.synced(apps, revision)]);
    samples.push(pssMiB(rig.enginePids));
  }
  await checkDeployed(rig.cluster.api, apps, commits);

  const figures: Figures = {};
  const size = Math.ceil(commits / PARTS);
  for (let from = 0; from < commits; from += size) {
    const part = samples.slice(from, from + size);
    figures[`PSS at commits ${from + 1} to ${from + part.length}`] = ['MiB', ...part];
  }
  const [earlier, last] = [samples.slice(-2 * size, -size), samples.slice(-size)];
  if (earlier.length > 0) figures['Growth between the last two rows'] = ['MiB', median(last) - median(earlier)];
  return figures;
}

export function steady(options: BenchOptions): Promise<void> {
  const { apps = 50, commits = 100 } = options;
  const title = `Memory over ${commits} commits, each to all of ${apps} applications`;
  return compareModes(title, options, (rig) => measure(rig, names(apps), commits));
}
