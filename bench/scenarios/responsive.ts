import { setTimeout as sleep } from 'node:timers/promises';
import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { percentile, seconds } from '../report.js';
import type { Rig } from '../rig.js';
import { ManualSyncs } from '../syncs.js';
import { checkDeployed, files, names } from '../workload.js';

const MANUAL = 'manual';
const PAUSE_MS = 500;
const IDLE_MS = 5000;

const REQUESTS = {
  'Get one application': `/api/v1/applications/${MANUAL}`,
  'List 100 applications': '/api/v1/summaries?limit=100',
  'List 100 operations': '/api/v1/operations?limit=100',
};

type Probes = Record<string, () => Promise<number>>;

/** Repeats every probe side by side until `work` ends, and gives the milliseconds that each took. */
async function probeDuring(work: Promise<unknown>, probes: Probes): Promise<Record<string, number[]>> {
  let ended = false;
  const repeat = async ([label, probe]: [string, Probes[string]]): Promise<[string, number[]]> => {
    const times: number[] = [];
    do {
      times.push(await probe());
      await sleep(PAUSE_MS);
    } while (!ended);
    return [label, times];
  };
  const [times] = await Promise.all([
    Promise.all(Object.entries(probes).map(repeat)),
    work.finally(() => (ended = true)),
  ]);
  return Object.fromEntries(times);
}

async function measure(rig: Rig, apps: string[]): Promise<Figures> {
  const revision = rig.repository.commit(files([MANUAL, ...apps], 0));
  await rig.launch();
  await rig.createManual(MANUAL);
  const syncs = await ManualSyncs.open(rig, MANUAL);
  await syncs.sync();
  const probes: Probes = { 'A manual sync that changes nothing': () => syncs.sync() };
  for (const [label, path] of Object.entries(REQUESTS))
    probes[label] = async () => 1000 * (await seconds(() => rig.ask('GET', path)));

  await rig.settle();
  const rollout = seconds(() => Promise.all([rig.create(apps), rig.synced(apps, revision)]));
  const busy = await probeDuring(rollout, probes);
  await checkDeployed(rig.cluster.api, apps, 0);
  await rig.settle();
  const idle = await probeDuring(sleep(IDLE_MS), probes);
  syncs.close();

  const figures: Figures = { 'The rollout': ['s', await rollout] };
  for (const [label, times] of Object.entries(busy)) {
    figures[`${label}, during it`] = ['ms', ...times];
    figures[`${label}, 95th percentile`] = ['ms', percentile(times, 0.95)];
    figures[`${label}, afterwards`] = ['ms', ...(idle[label] ?? [])];
  }
  return figures;
}

export function responsive(options: BenchOptions): Promise<void> {
  const { apps = 1000 } = options;
  return compareModes(`While ${apps} new applications roll out`, options, (rig) => measure(rig, names(apps)));
}
