import { LRUCache } from 'lru-cache';
import { contentKey, type Remote } from '../credentials.js';
import type { HttpClient } from '../http-client.js';
import { Listings } from '../listings.js';
import type { Parser } from '../parser.js';
import { SourceError } from '../source-error.js';
import { type Folder } from '../tree/nodes.js';
import { sha256 } from '../../../lib/sha256.js';
import { highestMatch, isConstraint, isExactVersion } from '../versions.js';
import { chartFolder, unpack, type Unpacked } from './archive.js';
import { ChartRepository, type RegistryChart } from './chart-repository.js';
import { CHART_LAYER, OCI_DIGEST, OciRegistry } from './oci-registry.js';

export interface DownloadOptions {
  notBefore: number;
  hard?: boolean;
  passCredentials?: boolean;
  /** How the render that asks may reach a registry that an index names. */
  remoteOf: (repository: string, chart: string) => Remote;
}

const CACHED_BYTES = 48 * 2 ** 20;
const ENTRY_BYTES = 1024;

/** The URL under which a chart is listed and has its credentials. One with no scheme is an OCI registry. */
export function chartUrl(repository: string, chart: string): string {
  if (!/^\w[\w.+-]*(?:\/\w[\w.+-]*)*$/.test(chart)) throw new SourceError(`'${chart}' is not the name of a chart`);
  const url = repository.trim().replace(/\/$/, '');
  return /^(?!oci:)\w+:\/\//.test(url) ? url : `oci://${url.replace(/^oci:\/\//, '')}/${chart}`;
}

function cacheOf<T extends object>(sizeOf: (value: T) => number): LRUCache<string, T, () => Promise<T>> {
  return new LRUCache<string, T, () => Promise<T>>({
    maxSize: CACHED_BYTES,
    sizeCalculation: (value) => sizeOf(value) + 1,
    fetchMethod: (_key, _stale, { context }) => context(),
    ignoreFetchAbort: true,
  });
}

/** Helm charts and OCI artifacts, from either kind of server. Recent ones are kept in memory. */
export class Packages {
  private readonly charts: ChartRepository;
  private readonly registry: OciRegistry;
  private readonly tags = new Listings<string[]>();
  private readonly digests = new Listings<string>();
  private readonly archives = cacheOf<Buffer | RegistryChart>((found) =>
    'reference' in found ? ENTRY_BYTES : found.length,
  );
  private readonly trees = cacheOf<Unpacked>(({ bytes }) => bytes);

  constructor(http: HttpClient, parser: Parser) {
    this.charts = new ChartRepository(http, parser);
    this.registry = new OciRegistry(http);
  }

  async resolveChart(remote: Remote, chart: string, written: string, notBefore: number): Promise<string> {
    // A registry shows `1.2.0+build` as `1.2.0_build`, and people copy that.
    const wanted = written.trim().replace('_', '+') || '*';
    if (isExactVersion(wanted)) return wanted;
    const versions =
      remote.scheme === 'oci'
        ? await this.listTags(remote, notBefore)
        : (await this.charts.releases(remote, chart, notBefore)).map(({ version }) => version);
    const version = versions.includes(wanted) ? wanted : highestMatch(versions, wanted);
    if (!version) throw new SourceError(`no version of chart ${chart} in ${remote.url} matches '${wanted}'`);
    return version;
  }

  async chartArchive(remote: Remote, chart: string, version: string, options: DownloadOptions): Promise<Buffer> {
    const found = await this.archives.forceFetch(`${contentKey(remote)} ${chart} ${version}`, {
      forceRefresh: options.hard,
      context: async () =>
        remote.scheme === 'oci'
          ? (await this.registry.content(remote, version)).archive
          : this.charts.download(remote, chart, version, options),
    });
    if (!('reference' in found)) return found;
    // Projects that share an index may not share the registry's credentials, so the archive is kept under those.
    return this.chartArchive(options.remoteOf(found.repository, found.chart), found.chart, found.reference, options);
  }

  async openChart(remote: Remote, chart: string, version: string, options: DownloadOptions): Promise<Folder> {
    const archive = await this.chartArchive(remote, chart, version, options);
    const origin = `chart ${chart} ${version}`;
    const { root } = await this.trees.forceFetch(sha256(archive), { context: () => unpack(archive, origin) });
    return chartFolder(root, origin);
  }

  async resolveArtifact(remote: Remote, written: string, notBefore: number): Promise<string> {
    const wanted = written.trim().replace(/^(?:HEAD)?$/, 'latest');
    if (OCI_DIGEST.test(wanted)) return wanted;
    const tags = isConstraint(wanted) ? await this.listTags(remote, notBefore) : undefined;
    const tag = tags ? (tags.find((each) => each === wanted) ?? highestMatch(tags, wanted)) : wanted;
    if (!tag) throw new SourceError(`no tag of ${remote.url} matches '${wanted}'`);
    return this.digests.get(remote, tag, notBefore, () => this.registry.digest(remote, tag));
  }

  async openArtifact(remote: Remote, digest: string): Promise<Folder> {
    const context = async (): Promise<Unpacked> => {
      const { archive, mediaType } = await this.registry.content(remote, digest);
      const { root, bytes } = await unpack(archive, remote.url);
      return { root: mediaType === CHART_LAYER ? await chartFolder(root, remote.url) : root, bytes };
    };
    return (await this.trees.forceFetch(`${contentKey(remote)} ${digest}`, { context })).root;
  }

  async check(remote: Remote): Promise<void> {
    await (remote.scheme === 'oci' ? this.registry.check(remote) : this.charts.readIndex(remote));
  }

  private listTags(remote: Remote, notBefore: number): Promise<string[]> {
    return this.tags.get(remote, 'tags', notBefore, () => this.registry.tags(remote));
  }
}
