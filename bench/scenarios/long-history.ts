import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { median, progress } from '../report.js';
import type { Rig } from '../rig.js';
import { ManualSyncs } from '../syncs.js';
import { checkDeployed, files } from '../workload.js';

const APP = 'app-0';
const SAMPLES = 9;

/** In a new process, so that neither side has warmer code, and the first sync has to load the stream. */
async function sampleAfterRestart(rig: Rig, firstVersion: number): Promise<{ coldMs: number; warmMs: number[] }> {
  await rig.synclog.restart();
  const syncs = await ManualSyncs.open(rig, APP);
  const times: number[] = [];
  for (let version = firstVersion; version <= firstVersion + SAMPLES; version++) {
    rig.repository.commit(files([APP], version));
    await rig.settle();
    times.push(await syncs.sync());
    await checkDeployed(rig.cluster.api, [APP], version);
  }
  syncs.close();
  const [coldMs = NaN, ...warmMs] = times;
  return { coldMs, warmMs };
}

async function measure(rig: Rig, count: number): Promise<Figures> {
  rig.repository.commit(files([APP], 0));
  await rig.launch();
  await rig.createManual(APP);
  const early = await sampleAfterRestart(rig, 1);

  const syncs = await ManualSyncs.open(rig, APP);
  for (let done = 1; done <= count; done++) {
    await syncs.sync();
    if (done % 500 === 0) progress(`${done} of ${count} syncs`);
  }
  syncs.close();
  const late = await sampleAfterRestart(rig, 100);
  return {
    'A sync of a new commit, before': ['ms', ...early.warmMs],
    '… and after': ['ms', ...late.warmMs],
    'After / before': ['×', median(late.warmMs) / median(early.warmMs)],
    'The first sync of a new process, before': ['ms', early.coldMs],
    '… and after them': ['ms', late.coldMs],
  };
}

export function longHistory(options: BenchOptions): Promise<void> {
  const { syncs = 10_000 } = options;
  return compareModes(`Before and after ${syncs} syncs that change nothing`, options, (rig) => measure(rig, syncs));
}
