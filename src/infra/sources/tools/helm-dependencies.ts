import { type Json, listAt, textAt, valueAt } from '../../../lib/json.js';
import type { ChartReference } from '../fetcher.js';
import { LIMITS } from '../limits.js';
import { versionText } from '../registries/chart-index.js';
import { SourceError } from '../source-error.js';
import type { FileSet } from '../tree/file-set.js';
import { type Folder, memoryFile } from '../tree/nodes.js';
import { childPath, confine, locate, type Located } from '../tree/paths.js';
import { readSettings } from '../tree/settings-file.js';
import { highestMatch } from '../versions.js';
import type { SourceContext } from './plan.js';

/** The version is '' for an archive whose name does not tell it. */
type CarriedChart = Pick<ChartReference, 'chart' | 'version'>;

/** Copies a chart, and puts into its `charts/` what `helm dependency build` would. */
export async function addChart(
  context: SourceContext,
  files: FileSet,
  destination: string,
  chart: Located<Folder>,
  depth = 0,
): Promise<void> {
  const { root, fetcher, source } = context;
  const chartFile = childPath(chart.path, 'Chart.yaml');
  if (depth > LIMITS.dependencyDepth) {
    throw new SourceError(`${chartFile}: dependencies go deeper than the limit of ${LIMITS.dependencyDepth} levels`);
  }
  await files.copy(destination, root, chart);
  for (const [index, dependency] of (await missingDependencies(context, chart.path)).entries()) {
    const place = `${destination}/charts/dependency-${index}`;
    if (!dependency.repository.startsWith('file://')) {
      files.put(`${place}.tgz`, memoryFile(await fetcher.chartArchive(dependency, source.helm?.passCredentials)));
      continue;
    }
    const subject = `${chartFile}: a file:// dependency`;
    const found = await locate(root, confine(chart.path, dependency.repository.slice('file://'.length), subject));
    if (found?.node.kind !== 'folder') throw new SourceError(`${subject} does not exist`);
    await addChart(context, files, place, { path: found.path, node: found.node }, depth + 1);
  }
}

/** Those that the chart lists and does not carry, at the versions of its lock file if it has one. */
async function missingDependencies({ root, source }: SourceContext, chart: string): Promise<ChartReference[]> {
  const read = (name: string): Promise<Json | undefined> => readSettings(root, childPath(chart, name));
  const metadata = await read('Chart.yaml');
  if (!metadata) throw new SourceError(`${childPath(chart, 'Chart.yaml')} does not exist`);
  const wanted = dependenciesIn((await read('requirements.yaml')) ?? metadata).filter(({ repository }) => repository);
  if (wanted.length === 0) return [];
  const locked = dependenciesIn((await read('Chart.lock')) ?? (await read('requirements.lock')));
  const carried = await carriedCharts(root, childPath(chart, 'charts'));
  // A packaged chart is what its makers tested, and its users cannot mend it.
  if (!source.chart) assertCurrent(carried, wanted, chart);
  const missing = new Map<string, ChartReference>();
  for (const dependency of wanted) {
    if (carried.some(({ chart: name }) => name === dependency.chart)) continue;
    const pinned = locked.filter((entry) => entry.chart === dependency.chart).map((entry) => entry.version);
    const version = locked.length > 0 ? lockedVersion(pinned, dependency, chart) : dependency.version;
    missing.set(`${dependency.chart} ${version}`, { ...dependency, version });
  }
  return [...missing.values()];
}

/** Helm looks only at the names in `charts/`, and would render an old version without a word. */
function assertCurrent(carried: CarriedChart[], wanted: ChartReference[], folder: string): void {
  for (const { chart } of wanted) {
    const asked = wanted.filter((each) => each.chart === chart).map(({ version }) => version);
    const held = carried.filter((each) => each.chart === chart).map(({ version }) => version);
    if (held.length === 0 || held.includes('') || asked.includes('')) continue;
    const fits = (version: string, range: string): boolean => version === range || !!highestMatch([version], range);
    const isMet = asked.every((range) => held.some((version) => fits(version, range)));
    if (isMet && held.every((version) => asked.some((range) => fits(version, range)))) continue;
    throw new SourceError(
      `${childPath(folder, 'Chart.yaml')} asks for ${chart} ${asked.join(' and ')}, and charts/ holds ` +
        `${held.join(' and ')}; run helm dependency update, or take it out of charts/`,
    );
  }
}

function lockedVersion(versions: string[], { repository, version }: ChartReference, chart: string): string {
  if (repository.startsWith('file://') || versions.includes(version)) return version;
  const match = highestMatch(versions, version || '*');
  if (match) return match;
  throw new SourceError(`${chart || '.'}: the lock file does not fit the dependencies; run helm dependency update`);
}

function dependenciesIn(file: Json | undefined): ChartReference[] {
  return listAt(file, 'dependencies').map((entry) => ({
    chart: textAt(entry, 'name') ?? '',
    repository: textAt(entry, 'repository') ?? '',
    version: versionText(valueAt(entry, 'version')),
  }));
}

async function carriedCharts(root: Folder, path: string): Promise<CarriedChart[]> {
  const folder = (await locate(root, path))?.node;
  const charts = [];
  for (const name of folder?.kind === 'folder' ? await folder.names() : []) {
    const [, packaged, version = ''] = /^(.+?)(?:-(v?\d+\.\d+(?:\.\d+)?(?:[-+].*)?))?\.tgz$/.exec(name) ?? [];
    const metadata = packaged ? { name: packaged, version } : await readSettings(root, `${path}/${name}/Chart.yaml`);
    const chart = textAt(metadata, 'name');
    if (chart) charts.push({ chart, version: versionText(valueAt(metadata, 'version')) });
  }
  return charts;
}
