import { LRUCache } from 'lru-cache';
import { atMost } from '../../../lib/at-most.js';
import type { Answers } from '../../../domain/notice/variables.js';
import type { Commit, SourceSignatures } from '../../../domain/events/values.js';
import { contentKey, type Remote } from '../credentials.js';
import { Budget, LIMITS } from '../limits.js';
import { Listings } from '../listings.js';
import { SourceError } from '../source-error.js';
import type { Folder, TreeNode } from '../tree/nodes.js';
import { childPath } from '../tree/paths.js';
import type { CloneContext } from './clone.js';
import { Clones } from './clones.js';
import { type GitTree, parseCommit, parseTree, type TreeEntry } from './git-objects.js';
import { searchHistory } from './history-search.js';
import { parsePointer, readLfsServer } from './lfs.js';
import { FULL_SHA, Refs, SHORT_SHA } from './refs.js';
import { type SignatureQuery, Signatures } from './signatures.js';
import { readSubmodules, submoduleUrl } from './submodules.js';

/** How the render that asks may reach a repository that another one names. */
export type RemoteOf = (url: string, namedBy: Remote) => Remote;

interface OpenCommit {
  remote: Remote;
  sha: string;
  tree: string;
  remoteOf: RemoteOf;
  lfsServer?: Promise<string | undefined>;
}

const TYPE_BITS = 0o170000;
const [TREE, LINK, SUBMODULE] = [0o040000, 0o120000, 0o160000];
const CACHED_TREE_ENTRIES = 150_000;
/** Most trees are tiny, and each commit brings new ones. */
const TREE_OVERHEAD_ENTRIES = 30;
const CACHED_FILES = { max: 256, maxSize: 1024 * 1024, maxEntrySize: 64 * 1024 };
const LARGEST_TREE_BYTES = 128 * LIMITS.files;
const LONGEST_LINK_BYTES = 4096;
const MOST_COMMITS = 20;

/** With LFS, the same Git object may stand for other content. */
function contentId({ remote }: OpenCommit, id: string): string {
  return remote.lfs ? `lfs-${id}` : id;
}

/** Git repositories as revisions and trees. Nothing is checked out, and a submodule is fetched when it is entered. */
export class GitRepositories {
  private readonly listings = new Listings<Refs>();
  private readonly clones: Clones;
  private readonly signatures: Signatures;
  private readonly abbreviations = new LRUCache<string, string>(atMost(10_000));
  private readonly trees = new LRUCache<string, GitTree, () => Promise<GitTree>>({
    maxSize: CACHED_TREE_ENTRIES,
    sizeCalculation: (tree) => tree.names.length + TREE_OVERHEAD_ENTRIES,
    fetchMethod: (_key, _stale, { context }) => context(),
    ignoreFetchAbort: true,
  });
  /** All applications of one chart or base read its files. */
  private readonly files = new LRUCache<string, Buffer>({
    sizeCalculation: (file) => file.length + 1,
    ...CACHED_FILES,
  });
  private readonly submodules = new LRUCache<string, Map<string, string>, () => Promise<Map<string, string>>>({
    max: 100,
    fetchMethod: (_key, _stale, { context }) => context(),
    ignoreFetchAbort: true,
  });

  constructor(private readonly context: CloneContext) {
    this.clones = new Clones(context);
    this.signatures = new Signatures(this.clones, context);
  }

  async resolve(remote: Remote, written: string, tagPrefix: string, notBefore: number): Promise<string> {
    this.context.network.assertAllowed(remote);
    const revision = written.trim() || 'HEAD';
    if (FULL_SHA.test(revision)) return revision.toLowerCase();
    const refs = await this.listings.get(remote, 'refs', notBefore, () => this.list(remote));
    const sha = refs.find(revision, tagPrefix);
    if (sha) return sha;
    if (SHORT_SHA.test(revision)) return this.complete(remote, revision.toLowerCase());
    throw new SourceError(`unable to resolve '${revision}' to a commit SHA in ${remote.url}`);
  }

  async open(remote: Remote, sha: string, remoteOf: RemoteOf): Promise<{ root: Folder; commit: Commit }> {
    if (!FULL_SHA.test(sha)) throw new SourceError(`'${sha}' is not a commit SHA`);
    const { tree, details } = await this.clones.withCommit(remote, sha, (_clone, { content }) => parseCommit(content));
    return { root: this.folder({ remote, sha, tree, remoteOf }, tree, ''), commit: details };
  }

  async describe(remote: Remote, sha: string): Promise<Answers['commit']> {
    const { message, details } = await this.clones.withCommit(remote, sha, (_, { content }) => parseCommit(content));
    const refs = await this.listings.get(remote, 'refs', 0, () => this.list(remote));
    return { message, author: details.author, time: details.time, tags: refs.tagsAt(sha) };
  }

  /** The first parents from a commit back to another, newest first. None if that other is not among the last twenty. */
  history(remote: Remote, sha: string, since: string): Promise<Answers['commits']> {
    return this.clones.withCommit(remote, sha, async (clone, { content }) => {
      const commits: Answers['commits'] = [];
      for (let [revision, commit] = [sha, parseCommit(content)]; ;) {
        commits.push({ revision, ...commit.details });
        const [parent] = commit.parents;
        if (commit.parents.includes(since)) return commits;
        if (!parent || commits.length === MOST_COMMITS) return [];
        if (revision === sha) await clone.deepen(remote, sha, MOST_COMMITS);
        revision = parent;
        commit = parseCommit(await clone.read(parent, new Budget(LIMITS.settingsFileBytes, 'the commit')));
      }
    });
  }

  /** Undefined if the last commits do not tell. `without` are commits that are known not to contain `ancestor`. */
  contains(remote: Remote, sha: string, ancestor: string, without: string[]): Promise<boolean | undefined> {
    return this.clones.withCommit(remote, sha, (clone) =>
      searchHistory(clone, remote, sha, ancestor, new Set(without)),
    );
  }

  /** `names` are the revisions by which the commit was asked for. The first that is an annotated tag of it counts. */
  async verify(
    remote: Remote,
    sha: string,
    { names, tagPrefix, notBefore }: { names: string[]; tagPrefix: string; notBefore: number },
    query: SignatureQuery,
  ): Promise<SourceSignatures> {
    const candidates = names
      .map((name) => name.trim())
      .filter((name) => name && name !== 'HEAD' && !FULL_SHA.test(name));
    const refs =
      candidates.length > 0 ? await this.listings.get(remote, 'refs', notBefore, () => this.list(remote)) : null;
    const tag = candidates.map((name) => refs?.annotatedTag(name, tagPrefix, sha)).find(Boolean);
    return this.signatures.of(remote, sha, tag, query);
  }

  async check(remote: Remote): Promise<void> {
    this.context.network.assertAllowed(remote);
    await this.list(remote);
  }

  close(): Promise<void> {
    return this.clones.close();
  }

  private async list(remote: Remote): Promise<Refs> {
    return new Refs(await this.context.network.listRefs(remote, this.context.signal));
  }

  private async complete(remote: Remote, abbreviation: string): Promise<string> {
    const key = `${contentKey(remote)} ${abbreviation}`;
    const sha = this.abbreviations.get(key) ?? (await this.clones.withCommit(remote, abbreviation, (_, { id }) => id));
    this.abbreviations.set(key, sha);
    return sha;
  }

  private read({ remote, sha }: OpenCommit, id: string, budget: Budget): Promise<Buffer> {
    return this.clones.withCommit(remote, sha, (clone) => clone.read(id, budget));
  }

  private async readFile(commit: OpenCommit, id: string, path: string, budget: Budget): Promise<Buffer> {
    const { remote, sha } = commit;
    const key = `${contentKey(remote)} ${id}`;
    const cached = this.files.get(key);
    if (cached) budget.charge(cached.length);
    const content = cached ?? (await this.read(commit, id, budget));
    this.files.set(key, content);
    const pointer = remote.lfs ? parsePointer(content) : undefined;
    if (!pointer) return content;
    for (const each of [new Budget(LIMITS.lfsFileBytes, path), budget]) each.charge(pointer.size);
    const server = await (commit.lfsServer ??= this.lfsServer(commit));
    return this.clones.withCommit(remote, sha, (clone) => clone.readLfs(remote, { ...pointer, path, server }));
  }

  private async lfsServer(commit: OpenCommit): Promise<string | undefined> {
    const id = (await this.tree(commit, commit.tree, '')).entries.get('.lfsconfig')?.id;
    const budget = new Budget(LIMITS.settingsFileBytes, '.lfsconfig');
    return id && readLfsServer(await this.read(commit, id, budget), this.context.signal);
  }

  private tree(commit: OpenCommit, id: string, path: string): Promise<GitTree> {
    const budget = new Budget(LARGEST_TREE_BYTES, `the folder ${path || '.'}`);
    const context = async (): Promise<GitTree> => parseTree(await this.read(commit, id, budget));
    return this.trees.forceFetch(`${contentKey(commit.remote)} ${id}`, { context });
  }

  private folder(commit: OpenCommit, id: string, path: string): Folder {
    let loaded: Promise<GitTree> | undefined;
    const tree = (): Promise<GitTree> => (loaded ??= this.tree(commit, id, path));
    return {
      kind: 'folder',
      id: contentId(commit, id),
      names: async () => (await tree()).names,
      child: async (name) => {
        const entry = (await tree()).entries.get(name);
        return entry && this.node(commit, entry, childPath(path, name));
      },
    };
  }

  private node(commit: OpenCommit, { mode, id }: TreeEntry, path: string): TreeNode {
    switch (mode & TYPE_BITS) {
      case TREE:
        return this.folder(commit, id, path);
      case SUBMODULE:
        return this.submodule(commit, id, path);
      case LINK:
        return {
          kind: 'link',
          target: async () => (await this.read(commit, id, new Budget(LONGEST_LINK_BYTES, path))).toString(),
        };
      default:
        return {
          kind: 'file',
          id: contentId(commit, id),
          executable: (mode & 0o100) !== 0,
          read: (budget) => this.readFile(commit, id, path, budget),
        };
    }
  }

  private submodule(parent: OpenCommit, sha: string, path: string): Folder {
    let opened: Promise<Folder> | undefined;
    const root = (): Promise<Folder> => (opened ??= this.openSubmodule(parent, sha, path));
    return {
      kind: 'folder',
      id: sha,
      names: async () => (await root()).names(),
      child: async (name) => (await root()).child(name),
    };
  }

  private async openSubmodule(parent: OpenCommit, sha: string, path: string): Promise<Folder> {
    const written = (await this.submoduleUrls(parent))?.get(path);
    if (written === undefined) throw new SourceError(`the submodule ${path} has no URL in .gitmodules`);
    const remote = parent.remoteOf(submoduleUrl(written, parent.remote.url), parent.remote);
    return (await this.open(remote, sha, parent.remoteOf)).root;
  }

  private async submoduleUrls(commit: OpenCommit): Promise<Map<string, string> | undefined> {
    const id = (await this.tree(commit, commit.tree, '')).entries.get('.gitmodules')?.id;
    if (id === undefined) return undefined;
    const budget = new Budget(LIMITS.settingsFileBytes, '.gitmodules');
    return this.submodules.forceFetch(`${contentKey(commit.remote)} ${id}`, {
      context: async () => readSubmodules(await this.read(commit, id, budget), this.context.signal),
    });
  }
}
