import { LRUCache } from 'lru-cache';
import { parseAddress } from '../address.js';
import { contentKey, type Remote } from '../credentials.js';
import type { HttpClient } from '../http-client.js';
import { KeyedLimit } from '../keyed-limit.js';
import { LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import { GitRefusal, type RemoteCall, runRemoteGit } from './git-command.js';

const DISCOVERY = '/info/refs?service=git-upload-pack';

/** Runs the Git commands that talk to servers, and follows the redirects that Git must not follow with credentials. */
export class GitNetwork {
  private readonly perHost = new KeyedLimit(LIMITS.requestsPerHost);
  private readonly moved = new LRUCache<string, string>({ max: 1000, ttl: 600_000 });

  constructor(
    private readonly http: HttpClient,
    private readonly allowFileUrls: boolean,
  ) {}

  assertAllowed({ scheme, url }: Remote): void {
    if (scheme === 'oci') throw new SourceError(`${url} is not a Git repository`);
    if (scheme === 'file' && !this.allowFileUrls) throw new SourceError(`${url}: file URLs are not allowed`);
  }

  run(remote: Remote, call: RemoteCall): Promise<Buffer> {
    this.assertAllowed(remote);
    return this.perHost.run(remote.origin, async () => {
      try {
        return await runRemoteGit(this.current(remote), call);
      } catch (error) {
        if (!(error instanceof GitRefusal && /returned error: 30[12378]/.test(error.output ?? ''))) throw error;
        const { url } = await this.http.get(remote.url.replace(/\/$/, '') + DISCOVERY, remote);
        if (!url.endsWith(DISCOVERY)) throw error;
        this.moved.set(contentKey(remote), url.slice(0, -DISCOVERY.length));
        return runRemoteGit(this.current(remote), call);
      }
    });
  }

  private current(remote: Remote): Remote {
    const url = this.moved.get(contentKey(remote));
    if (url === undefined) return remote;
    const { address } = parseAddress(url);
    return { ...remote, ...address, ...(address.origin !== remote.origin && { credentials: {}, insecure: false }) };
  }
}
