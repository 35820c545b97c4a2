import { gitEnvironment } from '../../dev/git-repository.js';
import { runOrThrow, temporaryFolder } from '../../dev/processes.js';
import { toolPath } from '../../dev/tools.js';
import type { BenchOptions } from '../options.js';
import { figure, progress, seconds } from '../report.js';
import { type Mode, MODES, Rig } from '../rig.js';
import {
  allEvents,
  appendsMade,
  bytesStored,
  eventsIn,
  growth,
  type Period,
  requestsAnswered,
  type Tally,
} from '../tallies.js';
import { cpuSeconds, pssMiB, startedHere } from '../usage.js';
import { applyBare, checkDeployed, deployment, dryRunAndApply, files, imageOf, names } from '../workload.js';
import { type FleetRun, type FloorRun, printFleet, type Rollout } from './fleet-report.js';

const SINGLE_SYNCS = 9;

function cpuByProgram(rig: Rig): Tally {
  return {
    synclog: cpuSeconds(rig.enginePids),
    postgres: cpuSeconds(startedHere('postgres')),
    kafka: cpuSeconds(startedHere('java')),
    cluster: cpuSeconds(['kube-apiserver', 'etcd'].flatMap(startedHere)),
  };
}

type Timed = FloorRun & { period: Period };

/** The clock stops when the work is done. CPU counts on until every process is quiet again. */
async function timed(rig: Rig, work: () => Promise<unknown>): Promise<Timed> {
  const [cpuBefore, fromMs] = [cpuByProgram(rig), Date.now()];
  const elapsed = await seconds(work);
  await rig.settle();
  return { seconds: elapsed, cpu: growth(cpuBefore, cpuByProgram(rig)), period: { fromMs, untilMs: Date.now() } };
}

async function tallied(rig: Rig, work: () => Promise<unknown>): Promise<Omit<Rollout, 'events'> & Timed> {
  const [bytes, requests, appends] = [await bytesStored(rig), await requestsAnswered(rig), await appendsMade(rig)];
  return {
    ...(await timed(rig, work)),
    bytes: growth(bytes, await bytesStored(rig)),
    requests: growth(requests, await requestsAnswered(rig)),
    appends: (await appendsMade(rig)) - appends,
  };
}

async function measureFloor(rig: Rig, apps: string[]): Promise<FloorRun> {
  await rig.settle();
  const floor = await timed(rig, () => applyBare(rig.cluster.api, apps));
  await checkDeployed(rig.cluster.api, apps, 0);
  return floor;
}

/** One commit at a time, delivered both by synclog and by bare requests, each on a quiet machine. */
async function measureSingleSyncs(rig: Rig, name: string): Promise<Pick<FleetRun, 'singleMs' | 'bareSingleMs'>> {
  const { api } = rig.cluster;
  const clone = { cwd: temporaryFolder('clone'), env: gitEnvironment() };
  await runOrThrow(toolPath('git'), ['clone', '--bare', rig.repository.url, '.'], clone);
  await api.apply(deployment(await api.createNamespace('bare'), 1));
  const deployments = rig.watch(`/apis/apps/v1/namespaces/${name}/deployments`);

  const times = { singleMs: [] as number[], bareSingleMs: [] as number[] };
  for (let version = 2; version < 2 + SINGLE_SYNCS; version++) {
    const revision = rig.repository.commit(files([name], version));
    const bare = await seconds(async () => {
      await runOrThrow(toolPath('git'), ['fetch', 'origin', 'main:main'], clone);
      await dryRunAndApply(api, deployment('bare', version));
    });
    await rig.settle();
    const changed = deployments.until(
      ['web'],
      ({ spec }) => spec.template.spec.containers[0].image === imageOf(version),
    );
    const single = await seconds(() => Promise.all([rig.refresh(name), changed]));
    await rig.synced([name], revision);
    await rig.settle();
    times.singleMs.push(single * 1000);
    times.bareSingleMs.push(bare * 1000);
  }
  return times;
}

async function measureSynclog(rig: Rig, apps: string[]): Promise<FleetRun> {
  const firstRevision = rig.repository.commit(files(apps, 0));
  await rig.launch();
  await rig.settle();
  const first = await tallied(rig, () => Promise.all([rig.create(apps), rig.synced(apps, firstRevision)]));
  await checkDeployed(rig.cluster.api, apps, 0);

  const nextRevision = rig.repository.commit(files(apps, 1));
  const commit = await tallied(rig, () => Promise.all([rig.sendWebhook(), rig.synced(apps, nextRevision)]));
  await checkDeployed(rig.cluster.api, apps, 1);
  const pss = {
    synclog: pssMiB(rig.enginePids),
    postgres: pssMiB(startedHere('postgres')),
    kafka: pssMiB(startedHere('java')),
  };

  const singles = await measureSingleSyncs(rig, 'app-0');
  const events = await allEvents(rig);
  return {
    first: { ...first, events: eventsIn(events, first.period) },
    commit: { ...commit, events: eventsIn(events, commit.period) },
    pss,
    ...singles,
  };
}

export async function fleet(options: BenchOptions): Promise<void> {
  const { apps: count = 300, runs = 3, modes = Object.keys(MODES) as Mode[] } = options;
  const apps = names(count);
  const floors: FloorRun[] = [];
  const results = new Map<Mode, FleetRun[]>(modes.map((mode) => [mode, []]));
  // The kinds take turns, so that a machine that slows down slows them all.
  for (let run = 1; run <= runs; run++) {
    const floor = await Rig.use({ mode: 'embedded' }, (rig) => measureFloor(rig, apps));
    floors.push(floor);
    progress(`Run ${run} of ${runs}, floor: ${figure(floor.seconds)} s`);
    for (const [mode, measured] of results) {
      const result = await Rig.use({ ...options, mode }, (rig) => measureSynclog(rig, apps));
      measured.push(result);
      const times = `first sync ${figure(result.first.seconds)} s, commit ${figure(result.commit.seconds)} s`;
      progress(`Run ${run} of ${runs}, ${mode}: ${times}`);
    }
  }
  printFleet(count, floors, results);
}
