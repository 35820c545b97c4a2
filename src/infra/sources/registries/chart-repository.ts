import { LRUCache } from 'lru-cache';
import type { Remote } from '../credentials.js';
import { bodyOf, type HttpClient } from '../http-client.js';
import { Listings } from '../listings.js';
import type { Parser } from '../parser.js';
import { SourceError } from '../source-error.js';
import { sha256 } from '../../../lib/sha256.js';
import { highestMatch } from '../versions.js';
import type { ChartRelease } from './chart-index.js';

/** Where an index entry such as `oci://registry/charts/db:1.0.0` points. */
export interface RegistryChart {
  repository: string;
  chart: string;
  /** A version or a digest. */
  reference: string;
}

const OCI_ENTRY = /^(oci:\/\/.+)\/([^/:@]+)(?::([^/@]+))?(?:@([^/]+))?$/;

/** Classic Helm repositories: an `index.yaml` and archives, over HTTP. */
export class ChartRepository {
  private readonly listings = new Listings<ChartRelease[]>();
  /** An index can have tens of megabytes, and most polls find it unchanged. */
  private readonly parsed = new LRUCache<string, ChartRelease[]>({ max: 50 });

  constructor(
    private readonly http: HttpClient,
    private readonly parser: Parser,
  ) {}

  async releases(remote: Remote, chart: string, notBefore: number): Promise<ChartRelease[]> {
    const index = await this.listings.get(remote, 'index', notBefore, () => this.readIndex(remote));
    return index.filter((release) => release.chart === chart);
  }

  /** As in Helm, the digest in the index is not checked: it comes from the same server, and is often out of date. */
  async download(
    remote: Remote,
    chart: string,
    version: string,
    { notBefore, passCredentials }: { notBefore: number; passCredentials?: boolean },
  ): Promise<Buffer | RegistryChart> {
    const subject = `chart ${chart} ${version} of ${remote.url}`;
    const releases = await this.releases(remote, chart, notBefore);
    const versions = releases.map((each) => each.version);
    // `1.2.0` also names `v1.2.0` and `1.2.0+build`, but one build never stands in for another.
    const candidates = versions.filter((each) => !version.includes('+') || each.endsWith(version.replace(/^v/, '')));
    const listed = versions.includes(version) ? version : highestMatch(candidates, version);
    const release = releases.find((each) => each.version === listed);
    const url = release && URL.parse(release.url, folderUrl(remote));
    if (!url) throw new SourceError(`${subject}: not in the repository's index`);
    const [, repository, name = '', tag = release.version, digest] = OCI_ENTRY.exec(release.url) ?? [];
    if (repository) return { repository, chart: name, reference: digest ?? tag };
    const authorization = passCredentials ? remote.credentials.authorization : undefined;
    return bodyOf(await this.http.get(url.href, remote, { authorization }), subject);
  }

  async readIndex(remote: Remote): Promise<ChartRelease[]> {
    if (!remote.scheme.startsWith('http')) throw new SourceError(`${remote.url} is not a chart repository`);
    const name = `${folderUrl(remote)}index.yaml`;
    const bytes = bodyOf(await this.http.get(name, remote), name);
    const digest = sha256(bytes);
    const index = this.parsed.get(digest) ?? (await this.parser.parse('chartIndex', [{ name, bytes }]));
    this.parsed.set(digest, index);
    return index;
  }
}

function folderUrl({ url }: Remote): string {
  return url.replace(/\/?$/, '/');
}
