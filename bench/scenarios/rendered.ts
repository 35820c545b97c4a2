import { availableParallelism } from 'node:os';
import { loadAll } from 'js-yaml';
import pLimit from 'p-limit';
import type { Manifest } from '../../dev/kube-api.js';
import { runOrThrow } from '../../dev/processes.js';
import { ensureTools, toolPath } from '../../dev/tools.js';
import { compareModes, type Figures } from '../by-mode.js';
import type { BenchOptions } from '../options.js';
import { RENDERED_WORKLOADS, type RenderedWorkload } from '../rendered-workload.js';
import { seconds } from '../report.js';
import { Rig } from '../rig.js';
import { toolRuns } from '../tallies.js';
import { cpuSeconds } from '../usage.js';
import { application, checkDeployed, dryRunAndApply, forEach, names } from '../workload.js';

function commitAll(rig: Rig, workload: RenderedWorkload, apps: string[]): string {
  return rig.repository.commit(Object.assign({}, workload.shared, ...apps.map((name) => workload.own(name, 0))));
}

/** The tool runs in the repository's work tree, with no sandbox, and as often at once as keeps the cores busy. */
async function measureFloor(rig: Rig, workload: RenderedWorkload, apps: string[]): Promise<number> {
  const { api } = rig.cluster;
  const [program, inTurn] = [toolPath(workload.tool), pLimit(2 * availableParallelism())];
  const render = (name: string) => runOrThrow(program, workload.args(name), { cwd: rig.repository.dir });
  commitAll(rig, workload, apps);
  // The first run reads the program from the disk.
  await render('app-0');
  await rig.settle();
  const floor = await seconds(() =>
    forEach(apps, async (name) => {
      const manifests = loadAll(await inTurn(render, name)) as Manifest[];
      await api.createNamespace(name);
      for (const manifest of manifests) await dryRunAndApply(api, manifest);
    }),
  );
  await checkDeployed(api, apps, 0);
  return floor;
}

async function measure(rig: Rig, workload: RenderedWorkload, apps: string[], floor: number): Promise<Figures> {
  const { api } = rig.cluster;
  const rollOut = async (revision: string, announce: () => Promise<void>) => {
    const [cpu, runs] = [cpuSeconds(rig.enginePids), await toolRuns(rig)];
    const elapsed = await seconds(() => Promise.all([announce(), rig.synced(apps, revision)]));
    await rig.settle();
    return { elapsed, cpu: cpuSeconds(rig.enginePids) - cpu, runs: (await toolRuns(rig)) - runs };
  };
  const create = (name: string) => {
    const { spec, ...manifest } = application(name, rig.repository.url);
    return api.create({ ...manifest, spec: { ...spec, source: { ...spec.source, ...workload.source(name) } } });
  };
  const revision = commitAll(rig, workload, apps);
  await rig.launch(['--render-sandbox=required']);
  await rig.settle();
  const first = await rollOut(revision, () => forEach(apps, create));
  await checkDeployed(api, apps, 0);
  const one = await rollOut(rig.repository.commit(workload.own('app-0', 1)), () => rig.sendWebhook());
  await checkDeployed(api, ['app-0'], 1);
  const none = await rollOut(rig.repository.commit({ 'README.md': 'Our fleet' }), () => rig.sendWebhook());
  return {
    'The floor': ['s', floor],
    'First sync': ['s', first.elapsed],
    '… against the floor': ['×', first.elapsed / floor],
    // Bubblewrap does not wait for the first process of a sandbox, so the time of what ran in there is not added to ours.
    '… CPU of synclog, without the tool': ['s', first.cpu],
    '… runs of the tool': ['', first.runs],
    "A commit to one application's inputs": ['s', one.elapsed],
    '… runs of the tool for that': ['', one.runs],
    "A commit to nobody's inputs": ['s', none.elapsed],
    '… runs of the tool for this': ['', none.runs],
  };
}

export async function rendered(options: BenchOptions): Promise<void> {
  const apps = names(options.apps ?? 300);
  ensureTools(['helm', 'kustomize', 'bwrap']);
  for (const [title, workload] of Object.entries(RENDERED_WORKLOADS)) {
    await compareModes(`${apps.length} applications rendered by ${title}`, options, async (rig) => {
      await rig.settle();
      const floor = await Rig.use({ mode: 'embedded' }, (own) => measureFloor(own, workload, apps));
      return measure(rig, workload, apps, floor);
    });
  }
}
