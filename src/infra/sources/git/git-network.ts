import { LRUCache } from 'lru-cache';
import { parseAddress } from '../address.js';
import { contentKey, type Remote } from '../credentials.js';
import type { HttpClient, HttpOptions } from '../http-client.js';
import { atMost } from '../../../lib/at-most.js';
import { KeyedLimit } from '../../../lib/keyed-limit.js';
import { LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import { packRequest, readAdvertisement, readPack } from './smart-http.js';
import { GitRefusal, type RemoteCall, runRemoteGit } from './git-command.js';

const DISCOVERY = '/info/refs?service=git-upload-pack';

/** Some hosts speak Git's protocol only to a client that has its name. */
const DIRECT_LISTING = { userAgent: 'git/synclog', maxBytes: LIMITS.refListingBytes, timeoutMs: 5_000 };
/** The answer is held in memory, so a large one is left to Git. */
const DIRECT_FETCH = { ...DIRECT_LISTING, method: 'POST', maxBytes: LIMITS.directPackBytes } as const;
const PACK_HEADERS = {
  'content-type': 'application/x-git-upload-pack-request',
  accept: 'application/x-git-upload-pack-result',
  'git-protocol': 'version=2',
};
const LEAVE_TO_GIT_MS = 600_000;

function urlOf({ url }: Remote, path: string): string {
  return url.replace(/\/$/, '') + path;
}

/** Runs the Git commands that talk to servers, and follows the redirects that Git must not follow with credentials. */
export class GitNetwork {
  private readonly perHost = new KeyedLimit(LIMITS.requestsPerHost);
  private readonly moved = new LRUCache<string, string>({ max: 1000, ttl: 600_000 });
  private readonly answersDirectly = new LRUCache<string, boolean>(atMost(10_000));
  private readonly fetchesLeftToGit = new LRUCache<string, true>({ ...atMost(10_000), ttl: LEAVE_TO_GIT_MS });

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
        return await runRemoteGit(await this.http.signIn(this.current(remote)), call);
      } catch (error) {
        if (!(error instanceof GitRefusal && /returned error: 30[12378]/.test(error.output ?? ''))) throw error;
        const { url } = await this.http.get(urlOf(remote, DISCOVERY), remote);
        if (!url.endsWith(DISCOVERY)) throw error;
        this.moved.set(contentKey(remote), url.slice(0, -DISCOVERY.length));
        return runRemoteGit(await this.http.signIn(this.current(remote)), call);
      }
    });
  }

  /**
   * As `git ls-remote` prints them. Over HTTP that is one request, and two processes cost several times as much. So once
   * Git has listed a repository, we ask for ourselves. Git knows more proxies and authorities, and has the last word.
   */
  async listRefs(remote: Remote, signal: AbortSignal): Promise<string> {
    const key = contentKey(remote);
    if (this.answersDirectly.get(key)) {
      const answer = await this.ask(remote, DISCOVERY, DIRECT_LISTING);
      const refs = answer && readAdvertisement(answer);
      if (refs !== undefined) return refs;
      this.answersDirectly.set(key, false, { ttl: LEAVE_TO_GIT_MS });
    }
    const output = await this.run(remote, {
      title: `listing the refs of ${remote.url}`,
      args: (url) => ['ls-remote', '--', url],
      // Version 0 sends the refs in its first answer, where version 2 needs a second request.
      config: { 'protocol.version': '0' },
      timeoutMs: LIMITS.listingTimeoutMs,
      signal,
    });
    if (remote.scheme.startsWith('http') && !this.answersDirectly.has(key)) this.answersDirectly.set(key, true);
    return output.toString();
  }

  /** Whether to try `fetchPack`, which takes one request where `git fetch` takes several, and as many processes. */
  givesPacks(remote: Remote): boolean {
    const key = contentKey(remote);
    return Boolean(this.answersDirectly.get(key)) && !this.fetchesLeftToGit.has(key);
  }

  /** What a commit adds to the `known` ones, or nothing if the server does not give it. */
  async fetchPack(remote: Remote, sha: string, known: string[]): Promise<Buffer | undefined> {
    const grant = { headers: PACK_HEADERS, body: packRequest(sha, known) };
    const answer = await this.ask(remote, '/git-upload-pack', { grant, ...DIRECT_FETCH });
    return answer && readPack(answer);
  }

  leaveFetchesToGit(remote: Remote): void {
    this.fetchesLeftToGit.set(contentKey(remote), true);
  }

  private async ask(given: Remote, path: string, options: HttpOptions): Promise<Buffer | undefined> {
    const remote = await this.http.signIn(this.current(given));
    try {
      const { status, body } = await this.http.get(urlOf(remote, path), remote, options);
      return status === 200 ? body : undefined;
    } catch (error) {
      if (error instanceof SourceError) return undefined;
      throw error;
    }
  }

  private current(remote: Remote): Remote {
    const url = this.moved.get(contentKey(remote));
    if (url === undefined) return remote;
    const { address } = parseAddress(url);
    return { ...remote, ...address, ...(address.origin !== remote.origin && { credentials: {}, insecure: false }) };
  }
}
