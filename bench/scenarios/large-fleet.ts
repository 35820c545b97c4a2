import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { seconds } from '../report.js';
import { Rig } from '../rig.js';
import { growth, requestsAnswered, total } from '../tallies.js';
import { cpuSeconds, pssMiB, startedHere } from '../usage.js';
import { applyBare, checkDeployed, files, imageOf, names } from '../workload.js';

/** Far longer than a restart takes, since `settle` gives up after a while. */
const SETTLING_ROUNDS = 10;

/** The API server slows as it fills, which is no cost of ours. */
async function floor(rig: Rig, apps: string[]): Promise<Figures> {
  await rig.settle();
  const elapsed = await seconds(() => applyBare(rig.cluster.api, apps));
  return { 'The floor, for each application': ['ms', (elapsed * 1000) / apps.length] };
}

async function firstSync(rig: Rig, apps: string[]): Promise<Figures> {
  const revision = rig.repository.commit(files(apps, 0));
  await rig.launch();
  await rig.settle();
  const cpu = (): number[] => [rig.enginePids, startedHere('postgres'), startedHere('kube-apiserver')].map(cpuSeconds);
  const before = cpu();
  const elapsed = await seconds(() => Promise.all([rig.create(apps), rig.synced(apps, revision)]));
  await rig.settle();
  const [ours = NaN, database = NaN, server = NaN] = cpu().map((used, index) => used - (before[index] ?? 0));
  const each = (time: number): [string, number] => ['ms', (time * 1000) / apps.length];
  const memory = pssMiB(rig.enginePids);
  await checkDeployed(rig.cluster.api, apps, 0);
  return {
    'First sync, for each application': each(elapsed),
    '… CPU of synclog': each(ours),
    '… CPU of PostgreSQL': each(database),
    '… CPU of the API server': each(server),
    'PSS afterwards': ['MiB', memory],
  };
}

async function restart(rig: Rig): Promise<Figures> {
  await rig.synclog.stop();
  const before = await requestsAnswered(rig);
  const ready = await seconds(() => rig.synclog.start());
  for (let round = 0; round < SETTLING_ROUNDS; round++) await rig.settle();
  const requests = Object.entries(growth(before, await requestsAnswered(rig)));
  const writes = requests.filter(([request]) => !/^(GET|LIST|WATCH) /.test(request));
  return {
    'A restart, until ready': ['s', ready],
    '… its CPU': ['s', cpuSeconds(rig.enginePids)],
    '… its writes and dry-runs': ['', total(Object.fromEntries(writes))],
    '… PSS afterwards': ['MiB', pssMiB(rig.enginePids)],
  };
}

/** The commit and its refresh are there before the process is, and are for the application that is listed last. */
async function commitDuringRestart(rig: Rig, name: string): Promise<Figures> {
  await rig.synclog.stop();
  const deployments = rig.watch(`/apis/apps/v1/namespaces/${name}/deployments`);
  rig.repository.commit(files([name], 1));
  await rig.refresh(name);
  const changed = deployments.until(['web'], ({ spec }) => spec.template.spec.containers[0].image === imageOf(1));
  const [served] = await Promise.all([seconds(() => changed), rig.synclog.start()]);
  return { 'From a start to a new commit in the cluster': ['s', served] };
}

export function largeFleet(options: BenchOptions): Promise<void> {
  const apps = names(options.apps ?? 10_000);
  return compareModes(`A fleet of ${apps.length} applications`, options, async (rig) => {
    const bare = await Rig.use({ mode: 'embedded' }, (own) => floor(own, apps));
    const first = await firstSync(rig, apps);
    return {
      ...bare,
      ...first,
      ...(await restart(rig)),
      ...(await commitDuringRestart(rig, apps.toSorted().at(-1) ?? '')),
    };
  });
}
