import { posix } from 'node:path';
import { canonicalJson, isObject, type Json, type JsonObject } from '../../../lib/json.js';
import type { Fetcher, Snapshot } from '../fetcher.js';
import { LIMITS } from '../limits.js';
import { parseYaml } from '../manifest-reader.js';
import { SourceError } from '../source-error.js';
import { FileSet } from '../tree/file-set.js';
import { memoryFile } from '../tree/nodes.js';
import { sha256 } from '../../../lib/sha256.js';
import { confine, locate, type Located } from '../tree/paths.js';
import { readSettings, readSmallText } from '../tree/settings-file.js';
import { findKustomization, setField, spellingsOf, textsAt, valuesAt } from './kustomization.js';
import { isRemote, parseRemoteBase } from './remote-base.js';

/** A folder of a repository, which lies at `mount` in the scratch folder. */
interface Place {
  snapshot: Snapshot;
  mount: string;
  folder: string;
  /** How many remote bases lead here. */
  depth: number;
}

export const REPOSITORY = 'repository';

const BASE_FIELDS = ['resources', 'bases', 'components'];
const PLUGIN_FIELDS = ['generators', 'transformers', 'validators'];
/** Where a kustomization, or the configuration of a built-in plugin, names a file or a chart's folder. */
const FILE_FIELDS = [
  ...['crds', 'configurations', 'patchesStrategicMerge', 'openapi.path', 'path', 'paths', 'targetFilePath'],
  ...['patches.path', 'patchesJson6902.path', 'replacements.path'],
  ...['configMapGenerator.', 'secretGenerator.', ''].flatMap((holder) => ['envs', 'env'].map((key) => holder + key)),
  ...['helmCharts.', 'helmGlobals.', 'helmChartInflationGenerator.', ''].flatMap((holder) =>
    ['valuesFile', 'additionalValuesFiles', 'values', 'chartHome', 'configHome', 'helmHome'].map((key) => holder + key),
  ),
];
const KEYED_FILE_FIELDS = ['configMapGenerator.files', 'secretGenerator.files', 'files'];

/**
 * Gathers all that `kustomize build` will read, by following the kustomizations from one folder. Remote bases, files
 * and charts are fetched and laid beside it. A path that leaves its repository is refused.
 */
export class KustomizeFiles {
  readonly files = new FileSet();
  usesHelm = false;
  /** Plugins are configured, and the build options may let them read more than we saw. */
  hasPlugins = false;
  /** Kustomize downloads something itself, such as a patch, so we do not learn when that changes. */
  downloadsItself = false;
  private readonly visited = new Set<string>();

  constructor(
    private readonly fetcher: Fetcher,
    private readonly helmEnabled: boolean,
  ) {}

  async gather(snapshot: Snapshot, folder: string, edit: (kustomization: JsonObject) => void): Promise<void> {
    await this.files.include(REPOSITORY, snapshot.root, folder);
    await this.visit({ snapshot, mount: REPOSITORY, folder, depth: 0 }, edit);
  }

  private async visit(place: Place, edit?: (kustomization: JsonObject) => void): Promise<void> {
    const { snapshot, mount, folder } = place;
    if (this.visited.has(posix.join(mount, folder))) return;
    this.visited.add(posix.join(mount, folder));
    const file = await findKustomization(snapshot.root, folder);
    if (!file) throw new SourceError(`${folder || '.'} in ${snapshot.remote.url} has no kustomization.yaml`);
    const kustomization = (await readSettings(snapshot.root, file)) ?? {};
    edit?.(kustomization);
    for (const field of [...BASE_FIELDS, ...PLUGIN_FIELDS]) {
      if (spellingsOf(kustomization, field).length === 0) continue;
      const entries: Json[] = [];
      for (const entry of valuesAt(kustomization, field)) {
        entries.push(typeof entry === 'string' ? await this.addEntry(place, file, field, entry) : entry);
      }
      setField(kustomization, field, entries);
    }
    await this.addNamedFiles(place, file, kustomization);
    await this.addCharts(place, file, kustomization);
    // Kustomize gets our reading of the file, so it cannot find a path in it that we did not check.
    this.files.put(posix.join(mount, file), memoryFile(canonicalJson(kustomization)));
  }

  /** Gives the entry as Kustomize should see it. */
  private async addEntry(place: Place, file: string, field: string, entry: string): Promise<string> {
    const isPlugin = PLUGIN_FIELDS.includes(field);
    this.hasPlugins ||= isPlugin;
    if (isPlugin && /\n|^\s*\{/.test(entry)) {
      await this.addPlugins(place, file, entry);
      return entry;
    }
    if (isRemote(entry)) return this.addRemote(place, file, entry, isPlugin);
    const local = await this.include(place, entry, `${file}: ${field}`);
    if (local?.node.kind === 'folder') await this.visit({ ...place, folder: local.path });
    else if (local && isPlugin) await this.addPlugins(place, local.path, await readSmallText(local.node, local.path));
    return entry;
  }

  private async addRemote(place: Place, file: string, entry: string, isPlugin: boolean): Promise<string> {
    if (place.depth >= LIMITS.dependencyDepth) {
      throw new SourceError(`${file}: remote bases go deeper than the limit of ${LIMITS.dependencyDepth} levels`);
    }
    const base = parseRemoteBase(entry);
    if (!base) return this.addDownload(place, entry, isPlugin);
    let snapshot: Snapshot;
    try {
      snapshot = await this.fetcher.remoteBase(base.url, base.revision, place.snapshot.remote);
    } catch (error) {
      if (!base.ambiguous || !(error instanceof SourceError)) throw error;
      return this.addDownload(place, entry, isPlugin).catch(() => Promise.reject(error));
    }
    // Named without its commit, so that a commit there which touches nothing of ours leaves the inputs equal.
    const mount = `remote/${sha256(`${snapshot.remote.url} ${base.revision}`).slice(0, 12)}`;
    const remote = { snapshot, mount, folder: '', depth: place.depth + 1 };
    const found = await this.include(remote, base.path, `${file}: a remote base`);
    if (found?.node.kind !== 'folder') throw new SourceError(`${file}: a remote base's folder does not exist`);
    await this.visit({ ...remote, folder: found.path });
    return posix.relative(`/${place.mount}/${place.folder}`, `/${mount}/${found.path}`);
  }

  private async addDownload(place: Place, url: string, isPlugin: boolean): Promise<string> {
    const download = memoryFile(await this.fetcher.download(url));
    const name = `.download-${download.id.slice(0, 12)}.yaml`;
    this.files.put(posix.join(place.mount, place.folder, name), download);
    if (isPlugin) await this.addPlugins(place, name, await readSmallText(download, name));
    return name;
  }

  private async addPlugins(place: Place, file: string, text: string): Promise<void> {
    for (const configuration of parseYaml(text, file).flatMap((each) => [each, ...valuesAt(each, 'items')])) {
      if (textsAt(configuration, 'apiVersion')[0] !== 'builtin') continue;
      await this.addNamedFiles(place, file, configuration);
      if (textsAt(configuration, 'kind')[0] !== 'HelmChartInflationGenerator') continue;
      this.usesHelm = this.downloadsItself = true;
      assertChartNames(file, configuration);
    }
  }

  private async addNamedFiles(place: Place, file: string, settings: Json): Promise<void> {
    for (const field of [...FILE_FIELDS, ...KEYED_FILE_FIELDS]) {
      for (const text of textsAt(settings, ...field.split('.'))) {
        const path = KEYED_FILE_FIELDS.includes(field) ? text.replace(/^[^=]*=/, '') : text;
        await this.include(place, path, `${file}: ${field}`);
        if (!/^https?:\/\//i.test(path)) continue;
        this.fetcher.assertDownloadable(path);
        this.downloadsItself = true;
      }
    }
  }

  /** Kustomize pulls no chart that is already in its `chartHome`. */
  private async addCharts(place: Place, file: string, kustomization: JsonObject): Promise<void> {
    const charts = valuesAt(kustomization, 'helmCharts').filter(isObject);
    const legacy = valuesAt(kustomization, 'helmChartInflationGenerator');
    for (const chart of [...charts, ...legacy]) assertChartNames(file, chart);
    this.usesHelm ||= charts.length + legacy.length > 0;
    this.downloadsItself ||= legacy.length > 0;
    const home = textsAt(kustomization, 'helmGlobals', 'chartHome')[0] || 'charts';
    for (const entry of this.helmEnabled ? charts : []) {
      const [chart = '', repository = '', version = ''] = ['name', 'repo', 'version'].map(
        (key) => textsAt(entry, key)[0],
      );
      const written = posix.join(home, version && repository ? `${chart}-${version}` : '', chart);
      if (!repository || (await this.include(place, written, `${file}: helmCharts`))) continue;
      const root = await this.fetcher.chartFolder({ repository, chart, version });
      const path = await realPath(place, confine(place.folder, written, `${file}: helmCharts`));
      await this.files.copy(posix.join(place.mount, path), root, { path: '', node: root });
    }
  }

  private include({ snapshot, mount, folder }: Place, written: string, subject: string): Promise<Located | undefined> {
    return this.files.include(mount, snapshot.root, confine(folder, written, subject));
  }
}

/** Kustomize makes paths and Helm's arguments of these. */
function assertChartNames(file: string, chart: Json): void {
  const fields = ['name', 'version', 'chartName', 'chartVersion', 'releaseName'];
  if (fields.flatMap((field) => textsAt(chart, field)).some((text) => /^[-/]|(?:^|\/)\.\.(?:\/|$)/.test(text))) {
    throw new SourceError(`${file}: a chart's name, version or release must not begin with "-" or "/", or hold ".."`);
  }
}

/** Where a path that does not exist yet would lie, once the links in its existing part are followed. */
async function realPath(place: Place, path: string): Promise<string> {
  const found = await locate(place.snapshot.root, path);
  return found?.path ?? posix.join(await realPath(place, posix.dirname(path)), posix.basename(path));
}
