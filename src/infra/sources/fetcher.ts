import type { Answers } from '../../domain/notice/variables.js';
import type { ResolvedBase } from '../../domain/events/comparing.js';
import type { Commit, SourceSignatures } from '../../domain/events/values.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import type { Source } from '../../domain/spec/source.js';
import { hasAny, type Remote, remoteFor, type RepositoryAccess, repositoryNamed } from './credentials.js';
import type { GitRepositories } from './git/git-repositories.js';
import type { SignatureQuery } from './git/signatures.js';
import { bodyOf, displayUrl, type HttpClient } from './http-client.js';
import { LIMITS } from './limits.js';
import { chartUrl, type DownloadOptions, type Packages } from './registries/packages.js';
import { SourceError } from './source-error.js';
import type { Folder } from './tree/nodes.js';

export interface Clients {
  git: GitRepositories;
  packages: Packages;
  http: HttpClient;
}

export interface FetchScope {
  project: string;
  access: RepositoryAccess;
  /** Listings that began before this time, in epoch milliseconds, are too old. */
  notBefore: number;
  permitsRepository: (url: string) => boolean;
  /** Left out, no single file may be downloaded. */
  permitsDownload?: (url: string) => boolean;
  hard?: boolean;
}

/** A repository or an archive at one revision. */
export interface Snapshot {
  remote: Remote;
  revision: string;
  root: Folder;
  commit: Commit | null;
}

export interface ChartReference {
  /** A URL, or `@name` of a repository Secret. */
  repository: string;
  chart: string;
  /** A version or a constraint. Empty means the latest. */
  version: string;
}

/**
 * Gets an application's sources, and what their files name in turn, with the rights of its project. We download all of
 * it ourselves, so Helm and Kustomize never hold a credential, and we know every input of a render.
 */
export class Fetcher {
  private dependencies = 0;
  private readonly bases = new Map<string, ResolvedBase>();

  constructor(
    private readonly clients: Clients,
    private readonly scope: FetchScope,
  ) {}

  async resolve(source: Source): Promise<string> {
    const { chart, targetRevision = '', tagPrefix = '' } = source;
    const { git, packages } = this.clients;
    const { notBefore } = this.scope;
    const remote = this.sourceRemote(source);
    if (chart) return packages.resolveChart(remote, chart, targetRevision, notBefore);
    if (remote.scheme === 'oci') return packages.resolveArtifact(remote, targetRevision, notBefore);
    return git.resolve(remote, targetRevision, tagPrefix, notBefore);
  }

  async open(source: Source, revision: string): Promise<Snapshot> {
    const { packages } = this.clients;
    const remote = this.sourceRemote(source);
    if (!source.chart && remote.scheme !== 'oci') return this.openCommit(remote, revision);
    const root = source.chart
      ? await packages.openChart(remote, source.chart, revision, this.downloadOptions(source.helm?.passCredentials))
      : await packages.openArtifact(remote, revision);
    return { remote, revision, root, commit: null };
  }

  async describeCommit(source: Source, revision: string): Promise<Answers['commit']> {
    const sha = await this.resolve({ repoURL: source.repoURL, targetRevision: revision });
    return this.clients.git.describe(this.sourceRemote(source), sha);
  }

  async commitsSince(source: Source, revision: string, since: string): Promise<Answers['commits']> {
    const sha = await this.resolve({ repoURL: source.repoURL, targetRevision: revision });
    return this.clients.git.history(this.sourceRemote(source), sha, since);
  }

  contains(source: Source, sha: string, ancestor: string, without: string[]): Promise<boolean | undefined> {
    return this.clients.git.contains(this.sourceRemote(source), sha, ancestor, without);
  }

  async signatures(source: Source, sha: string, asked: string, query: SignatureQuery): Promise<SourceSignatures> {
    const { targetRevision = '', tagPrefix = '' } = source;
    const naming = { names: [asked, targetRevision], tagPrefix, notBefore: this.scope.notBefore };
    return this.clients.git.verify(this.sourceRemote(source), sha, naming, query);
  }

  async remoteBase(url: string, targetRevision: string, namedBy: Remote): Promise<Snapshot> {
    this.countDependency();
    const remote = this.gitRemote(url, namedBy);
    if (!this.permits(url)) throw this.notPermitted(`the remote base ${remote.url}`);
    const revision = await this.clients.git.resolve(remote, targetRevision, '', this.scope.notBefore);
    const base = { repoURL: remote.url, targetRevision, revision, namedBy: namedBy.url };
    this.bases.set(JSON.stringify(base), base);
    return this.openCommit(remote, revision);
  }

  /** Those opened so far, each after the one that names it. */
  remoteBases(): ResolvedBase[] | undefined {
    return this.bases.size > 0 ? [...this.bases.values()] : undefined;
  }

  /** Whether any base of a render is at another commit now. One that cannot be listed has not been seen to move. */
  async haveBasesMoved(sources: Source[], bases: ResolvedBase[]): Promise<boolean> {
    const remotes = sources.map((source) => this.sourceRemote(source));
    const moved = bases.map(async ({ repoURL, targetRevision, revision, namedBy }) => {
      const parent = remotes.find(({ url }) => url === namedBy);
      if (!parent || !this.permits(repoURL)) return false;
      try {
        const remote = this.gitRemote(repoURL, parent);
        remotes.push(remote);
        return (await this.clients.git.resolve(remote, targetRevision, '', this.scope.notBefore)) !== revision;
      } catch (error) {
        if (error instanceof SourceError) return false;
        throw error;
      }
    });
    return (await Promise.all(moved)).includes(true);
  }

  async chartArchive(reference: ChartReference, passCredentials?: boolean): Promise<Buffer> {
    const [remote, version] = await this.resolveChart(reference);
    return this.clients.packages.chartArchive(remote, reference.chart, version, this.downloadOptions(passCredentials));
  }

  async chartFolder(reference: ChartReference): Promise<Folder> {
    const [remote, version] = await this.resolveChart(reference);
    return this.clients.packages.openChart(remote, reference.chart, version, this.downloadOptions());
  }

  /** A single file, with no stored credentials: a repository's token must not become a key to its host's whole API. */
  async download(url: string): Promise<Buffer> {
    this.countDependency();
    const remote = remoteFor(url, null, this.scope.access);
    this.assertDownloadable(remote.url);
    const response = await this.clients.http.get(remote.url, remote, { maxBytes: LIMITS.manifestBytes });
    return bodyOf(response, displayUrl(url));
  }

  /** For a plugin, which may run a tenant's code and so could send the token anywhere. */
  async signInForPlugin(remote: Remote): Promise<Remote> {
    if (remote.credentials.identity?.isLent)
      throw new SourceError(`provideGitCreds: a project's Secret cannot give a plugin synclog's own cloud identity`);
    return this.clients.http.signIn(remote);
  }

  assertDownloadable(url: string): void {
    if (!this.scope.permitsDownload?.(url)) throw this.notPermitted(`the file ${displayUrl(url)}`);
  }

  private notPermitted(subject: string): SourceError {
    return new SourceError(`${subject} is not permitted by the sourceRepos of project '${this.scope.project}'`);
  }

  private sourceRemote({ repoURL, chart }: Source): Remote {
    // Argo CD takes `oci://` for the whole address, so people end it in the chart's name and also set `chart`.
    const isWhole = !chart || (repoURL.startsWith('oci://') && repoURL.endsWith(`/${chart}`));
    return remoteFor(isWhole ? repoURL : chartUrl(repoURL, chart), this.scope.project, this.scope.access);
  }

  private async openCommit(remote: Remote, revision: string): Promise<Snapshot> {
    const opened = await this.clients.git.open(remote, revision, (url, namedBy) => this.gitRemote(url, namedBy));
    return { remote, revision, ...opened };
  }

  /** As in Argo CD, a repository with no credentials of its own gets those of the one that names it, on one host. */
  private gitRemote(url: string, namedBy: Remote): Remote {
    const { project, access } = this.scope;
    if (!this.permits(url)) return remoteFor(url, null, access);
    const remote = remoteFor(url, project, access);
    // A user name in the URL, with no password, is not enough to sign in with.
    const hasOwn = remote.credentials.password ?? hasAny(remoteFor(remote.url, project, access).credentials);
    const borrows = !hasOwn && remote.origin === namedBy.origin && hasAny(namedBy.credentials);
    return borrows ? { ...namedBy, url: remote.url } : remote;
  }

  private async resolveChart({ repository, chart, version }: ChartReference): Promise<[Remote, string]> {
    this.countDependency();
    const { project, access, notBefore } = this.scope;
    const name = /^(?:@|alias:)(.*)$/.exec(repository)?.[1];
    const url = name === undefined ? repository : repositoryNamed(name, project, access);
    if (url === undefined) throw new SourceError(`chart ${chart}: no repository Secret has the name that it asks for`);
    const remote = this.chartRemote(url, chart);
    return [remote, await this.clients.packages.resolveChart(remote, chart, version, notBefore)];
  }

  private chartRemote(repository: string, chart: string): Remote {
    const { project, access } = this.scope;
    return remoteFor(chartUrl(repository, chart), this.permits(repository) ? project : null, access);
  }

  private permits(written: string): boolean {
    const url = withoutCredentials(written);
    return [url, url.replace(/^oci:\/\//, '')].some(this.scope.permitsRepository);
  }

  private downloadOptions(passCredentials?: boolean): DownloadOptions {
    const { notBefore, hard } = this.scope;
    return { notBefore, hard, passCredentials, remoteOf: (repository, chart) => this.chartRemote(repository, chart) };
  }

  private countDependency(): void {
    if (++this.dependencies > LIMITS.dependencies) {
      throw new SourceError(`more remote dependencies than the limit of ${LIMITS.dependencies}`);
    }
  }
}
