import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type CacheFolder, folderBytes } from '../cache-folder.js';
import type { Remote } from '../credentials.js';
import { Budget, formatBytes, LIMITS } from '../limits.js';
import { SourceError } from '../source-error.js';
import { gitEnvironment, GitRefusal, type RemoteCall, runLocalGit } from './git-command.js';
import type { GitNetwork } from './git-network.js';
import { downloadLfsFile, type LfsFile, remoteForLfs } from './lfs.js';
import { DamagedClone, type GitObject, ObjectReader } from './object-reader.js';

export interface CloneContext {
  folder: CacheFolder;
  network: GitNetwork;
  limitBytes: number;
  signal: AbortSignal;
}

const LFS_FOLDER = 'lfs.git';
const SIZE_CHECK_MS = 250;
/** Each fetch adds a pack and a ref, and slows the next. A new shallow clone costs less than collecting garbage. */
const FETCHES_PER_CLONE = 100;
/** A server is told of the latest few. Applications may follow several branches of one repository. */
const KNOWN_COMMITS = 8;
/** Starting a process stops the event loop, so a request is given time to leave first. */
const HEAD_START_MS = 2;
const FETCH_CONFIG = {
  'fetch.unpackLimit': '1',
  'fetch.recurseSubmodules': 'false',
  'maintenance.auto': 'false',
  'gc.auto': '0',
  'core.fsync': 'none',
};

const commitBudget = (): Budget => new Budget(LIMITS.settingsFileBytes, 'the commit');

/** A bare repository in the cache, holding the commits of one remote that were asked for. */
export class Clone {
  bytes = 0;
  /** It takes no more fetches, and a new clone should take its place. */
  wornOut = false;
  private fetches = 0;
  private opened?: Promise<{ gitDir: string; objects: ObjectReader }>;
  /** Only a fetch that ended proves that all of a commit's files are here. */
  private readonly commits = new Map<string, Promise<GitObject>>();
  private known: string[] = [];
  private readonly inTurn = pLimit(1);

  constructor(private readonly context: CloneContext) {}

  has(revision: string): boolean {
    return this.commits.has(revision);
  }

  /** The commit with a full or abbreviated SHA. All who ask for it share one fetch. */
  commit(remote: Remote, revision: string): Promise<GitObject> {
    let commit = this.commits.get(revision);
    if (!commit) {
      commit = this.inTurn(() => this.fetchCommit(remote, revision));
      this.commits.set(revision, commit);
      commit.catch(() => this.commits.delete(revision));
    }
    return commit;
  }

  /** Fetches the commits before one that is here, so that `read` finds them. */
  deepen(remote: Remote, sha: string, depth: number): Promise<boolean> {
    return this.inTurn(() => this.fetchAlone(remote, sha, depth));
  }

  async find(id: string, budget: Budget): Promise<Buffer | undefined> {
    return (await (await this.open()).objects.read(id, budget))?.content;
  }

  async read(id: string, budget: Budget): Promise<Buffer> {
    const content = await this.find(id, budget);
    if (!content) throw new DamagedClone();
    return content;
  }

  async readLfs(remote: Remote, file: LfsFile): Promise<Buffer> {
    const folder = join((await this.open()).gitDir, LFS_FOLDER);
    return this.inTurn(() =>
      downloadLfsFile(remote, file, folder, (call) => this.download(remoteForLfs(remote, file), call)),
    );
  }

  async remove(): Promise<void> {
    const opened = await this.opened?.catch(() => undefined);
    opened?.objects.close();
    if (opened) await this.context.folder.remove(opened.gitDir);
  }

  private open(): Promise<{ gitDir: string; objects: ObjectReader }> {
    const { folder, signal } = this.context;
    return (this.opened ??= folder.create('git').then(async (gitDir) => {
      try {
        await runLocalGit(['init', '--quiet', '--bare', '--template=', gitDir], signal);
      } catch (error) {
        await folder.remove(gitDir);
        throw error;
      }
      return { gitDir, objects: new ObjectReader(gitDir, gitEnvironment()) };
    })).catch((error: unknown) => {
      this.wornOut = true;
      throw error;
    });
  }

  private async fetchCommit(remote: Remote, revision: string): Promise<GitObject> {
    const { gitDir, objects } = await this.open();
    if (!existsSync(join(gitDir, 'HEAD'))) throw new DamagedClone();
    const isHere =
      revision.length >= 40 &&
      ((await this.fetchDirectly(remote, revision)) || (await this.fetchAlone(remote, revision)));
    // Abbreviations, and servers that give out only whole refs, need the history.
    if (!isHere) {
      const deepen = existsSync(join(gitDir, 'shallow')) ? ['--unshallow'] : [];
      await this.fetch(remote, ['--prune', ...deepen], ['+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*']);
    }
    const commit = await objects.read(`${revision}^{commit}`, commitBudget());
    if (!commit) throw new SourceError(`unable to resolve '${revision}' to a commit SHA in ${remote.url}`);
    this.known = [commit.id, ...this.known].slice(0, KNOWN_COMMITS);
    return commit;
  }

  /** No ref leads to such a commit, so Git's own fetches neither count on it nor miss its parents. */
  private async fetchDirectly(remote: Remote, sha: string): Promise<boolean> {
    const { network, limitBytes, signal } = this.context;
    if (this.known.length === 0 || !network.givesPacks(remote)) return false;
    const { gitDir, objects } = await this.open();
    const pack = network.fetchPack(remote, sha, this.known).catch(() => undefined);
    await delay(HEAD_START_MS);
    try {
      const args = ['--git-dir', gitDir, '-c', 'core.fsync=none', 'index-pack', '--stdin', '--fix-thin'];
      const [, name] = (await runLocalGit(args, signal, pack)).toString().trim().split('\t');
      for (const extension of ['pack', 'idx']) {
        const file = await stat(join(gitDir, `objects/pack/pack-${name}.${extension}`)).catch(() => undefined);
        this.bytes += file?.size ?? 0;
      }
      if (++this.fetches >= FETCHES_PER_CLONE || this.bytes > limitBytes) this.wornOut = true;
      if (await objects.read(`${sha}^{commit}`, commitBudget())) return true;
    } catch (error) {
      if (!(error instanceof SourceError)) throw error;
    }
    network.leaveFetchesToGit(remote);
    return false;
  }

  private async fetchAlone(remote: Remote, sha: string, depth = 1): Promise<boolean> {
    try {
      // The ref tells the server next time what we have, so that it sends only what changed.
      await this.fetch(remote, [`--depth=${depth}`], [`+${sha}:refs/fetched/${sha}`]);
      return true;
    } catch (error) {
      if (error instanceof GitRefusal) return false;
      throw error;
    }
  }

  private async fetch(remote: Remote, flags: string[], refspecs: string[]): Promise<void> {
    this.fetches++;
    await this.download(remote, {
      title: `fetching ${remote.url}`,
      args: (url) => ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head', ...flags, '--', url, ...refspecs],
      config: FETCH_CONFIG,
      gitDir: (await this.open()).gitDir,
      timeoutMs: LIMITS.fetchTimeoutMs,
    });
  }

  /** Runs a command that adds to the clone, and stops it at the cache's limit. */
  private async download(remote: Remote, call: Omit<RemoteCall, 'signal'>): Promise<Buffer> {
    const { network, limitBytes, signal } = this.context;
    const { gitDir } = await this.open();
    const fetching = new AbortController();
    const earlierBytes = this.bytes;
    const measure = async (): Promise<void> => {
      this.bytes = (await folderBytes(join(gitDir, 'objects'))) + (await folderBytes(join(gitDir, LFS_FOLDER)));
      if (this.bytes - earlierBytes <= limitBytes) return;
      fetching.abort(new SourceError(`${remote.url}: larger than the cache limit of ${formatBytes(limitBytes)}`));
    };
    const onClose = (): void => fetching.abort(signal.reason);
    const timer = setInterval(() => void measure(), SIZE_CHECK_MS);
    signal.addEventListener('abort', onClose);
    try {
      signal.throwIfAborted();
      const output = await network.run(remote, { ...call, signal: fetching.signal });
      await measure();
      fetching.signal.throwIfAborted();
      return output;
    } catch (error) {
      // Git says nothing when we kill it, and may leave its lock files behind.
      if (!(error instanceof SourceError && error.output)) this.wornOut = true;
      throw error;
    } finally {
      clearInterval(timer);
      signal.removeEventListener('abort', onClose);
      if (this.fetches >= FETCHES_PER_CLONE || this.bytes > limitBytes) this.wornOut = true;
    }
  }
}
