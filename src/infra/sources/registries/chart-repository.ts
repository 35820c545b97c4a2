import { LRUCache } from 'lru-cache';
import type { Remote } from '../credentials.js';
import { bodyOf, type HttpClient } from '../http-client.js';
import { Listings } from '../listings.js';
import type { Parser } from '../parser.js';
import { SourceError } from '../source-error.js';
import { sha256 } from '../tree/nodes.js';
import type { ChartRelease } from './chart-index.js';
import { OCI_DIGEST, verified } from './oci-registry.js';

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

  async download(
    remote: Remote,
    chart: string,
    version: string,
    { notBefore, passCredentials }: { notBefore: number; passCredentials?: boolean },
  ): Promise<Buffer> {
    const subject = `chart ${chart} ${version} of ${remote.url}`;
    const releases = await this.releases(remote, chart, notBefore);
    const bare = (text: string): string => text.replace(/^v/, '');
    const release =
      releases.find((each) => each.version === version) ??
      releases.find((each) => bare(each.version) === bare(version));
    const url = release && URL.parse(release.url, folderUrl(remote));
    if (!url) throw new SourceError(`${subject}: not in the repository's index`);
    const authorization = passCredentials ? remote.credentials.authorization : undefined;
    const archive = bodyOf(await this.http.get(url.href, remote, { authorization }), subject);
    const digest = `sha256:${release.sha256?.replace(/^sha256:/, '')}`;
    return OCI_DIGEST.test(digest) ? verified(archive, digest, subject) : archive;
  }

  private async readIndex(remote: Remote): Promise<ChartRelease[]> {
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
