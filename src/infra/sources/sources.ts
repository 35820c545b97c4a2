import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { fingerprint } from '../../lib/json.js';
import type { ResolvedBase } from '../../domain/events/comparing.js';
import type { SourceSignatures } from '../../domain/events/values.js';
import { modeFor, type SignatureRules } from '../../domain/policy/signatures.js';
import type { Source } from '../../domain/spec/source.js';
import type { Logger } from '../../lib/logger.js';
import type { Answers, Question } from '../../domain/notice/variables.js';
import { chartDetails } from './chart-details.js';
import { CacheFolder } from './cache-folder.js';
import { checkedUrl, remoteFor, type RepositoryAccess } from './credentials.js';
import { type Clients, Fetcher, type FetchScope, type Snapshot } from './fetcher.js';
import { GitNetwork } from './git/git-network.js';
import { GitRepositories } from './git/git-repositories.js';
import { HttpClient, type HttpOptions, type HttpResponse } from './http-client.js';
import { Parser } from './parser.js';
import { prepareRender, type RenderServices } from './prepare-render.js';
import { Packages } from './registries/packages.js';
import type { PreparedRender, Rendered, RenderRequest } from './render-request.js';
import { SecondRenders } from './second-renders.js';
import { PluginCatalog } from './tools/plugin-catalog.js';
import { PluginDiscovery } from './tools/plugin-discovery.js';
import { Sandbox, type SandboxOptions } from './tools/sandbox.js';
import { ToolRunner } from './tools/tool-runner.js';

export type { PreparedRender, Rendered, RenderRequest } from './render-request.js';

export interface SourcesOptions {
  /** Several processes may share it. */
  cacheDir: string;
  cacheLimitBytes: number;
  allowFileUrls: boolean;
  pluginsDir?: string;
  renderTimeoutMs: number;
  /** For each run of a tool. */
  renderMemoryBytes: number;
  sandbox: SandboxOptions;
  /** The names of those of our variables that renders may see. */
  passEnv: string[];
  access: () => RepositoryAccess;
  logger: Logger;
}

/** Whose credentials reach a repository, and how old a listing of it may be. */
interface Reader {
  project: string;
  notBefore: number;
  /** No stored credentials are used. */
  isAnonymous?: boolean;
}

/** Turns an application's sources into revisions and manifests. What is wrong with a source is a `SourceError`. */
export class Sources {
  readonly sandbox: Sandbox;
  readonly secondRenders = new SecondRenders();
  private readonly closing = new AbortController();
  private readonly folder: CacheFolder;
  private readonly clients: Clients;
  private readonly services: Omit<RenderServices, 'fetcher'>;

  constructor(private readonly options: SourcesOptions) {
    const { signal } = this.closing;
    setMaxListeners(0, signal);
    const folder = (this.folder = new CacheFolder(options.cacheDir, options.logger));
    const http = new HttpClient(signal);
    const parser = new Parser(signal);
    const network = new GitNetwork(http, options.allowFileUrls);
    const git = new GitRepositories({ folder, network, limitBytes: options.cacheLimitBytes, signal });
    this.clients = { http, git, packages: new Packages(http, parser) };
    const plugins = new PluginDiscovery(new PluginCatalog(options.pluginsDir));
    const hidden = [...options.sandbox.hidden, options.cacheDir];
    this.sandbox = new Sandbox({ ...options.sandbox, hidden }, options.logger, signal);
    this.services = { parser, plugins, runner: new ToolRunner(options, folder, this.sandbox, signal) };
  }

  /** How often a tool or a plugin's command has been run. */
  get toolRuns(): number {
    return this.services.runner.runs;
  }

  /**
   * A commit SHA, a chart version or an OCI digest. Callers share any listing of the repository, good or bad, that
   * began at or after `notBefore`, in epoch milliseconds.
   */
  async resolve(source: Source, context: { project: string; notBefore: number }): Promise<string> {
    return this.fetcher({ ...context, permitsRepository: () => false }).resolve(source);
  }

  /** Lists the remote bases of an earlier render of these sources, and fetches nothing. */
  haveBasesMoved(
    sources: Source[],
    bases: ResolvedBase[],
    context: Pick<FetchScope, 'project' | 'notBefore' | 'permitsRepository'>,
  ): Promise<boolean> {
    return this.fetcher(context).haveBasesMoved(sources, bases);
  }

  /** Fetches what the sources need and names the inputs, without rendering. */
  async prepare(request: RenderRequest): Promise<PreparedRender> {
    // With cached trees nothing below waits, and thousands of calls in a row would starve the event loop.
    await setImmediate();
    const { application, permitsRepository, permitsDownload, hard } = request;
    const { project } = application;
    const fetcher = this.fetcher({ project, notBefore: Date.now(), permitsRepository, permitsDownload, hard });
    return prepareRender(request, { ...this.services, fetcher });
  }

  /**
   * The signatures of a source's resolved revision, or null if the rules ask for none. `asked` is the name that a request
   * gave in place of the source's own.
   */
  async signatures(
    source: Source,
    revision: string,
    { rules, asked = '', ...context }: Reader & { rules?: SignatureRules; asked?: string },
  ): Promise<SourceSignatures | null> {
    const mode = modeFor(rules, source);
    if (!rules || !mode) return null;
    const fetcher = this.fetcher({ ...context, permitsRepository: () => false });
    return fetcher.signatures(source, revision, asked, { mode, publicKeys: rules.publicKeys });
  }

  /** The tree of a Git repository at a revision, for a set's generator. */
  async openRepository(repoURL: string, targetRevision: string, context: Reader): Promise<Snapshot> {
    const fetcher = this.fetcher({ ...context, permitsRepository: () => false });
    const source = { repoURL, targetRevision };
    return fetcher.open(source, await fetcher.resolve(source));
  }

  /** What a notification's trigger or template asks of a repository. */
  async answer(question: Question): Promise<Answers[Question['type']]> {
    const { source, project, revision } = question;
    const fetcher = this.fetcher({ project, notBefore: 0, permitsRepository: () => false });
    if (question.type === 'commits') return fetcher.commitsSince(source, revision, question.since);
    if (question.type === 'commit') return fetcher.describeCommit(source, revision);
    return chartDetails((await fetcher.open(source, revision)).root, source);
  }

  /** Whether a commit has another in its history. Undefined if that would take too much of the history to tell. */
  async contains(
    { repoURL, project }: { repoURL: string; project: string },
    sha: string,
    ancestor: string,
    knownWithout: string[],
  ): Promise<boolean | undefined> {
    const fetcher = this.fetcher({ project, notBefore: 0, permitsRepository: () => false });
    return fetcher.contains({ repoURL }, sha, ancestor, knownWithout);
  }

  /** Whether a repository's Secret, stored or not, lets us in. No earlier listing is used, and none is left behind. */
  async check(repository: Record<string, string>, access: RepositoryAccess): Promise<void> {
    const remote = remoteFor(checkedUrl(repository), repository.project ?? '', {
      ...access,
      repositories: [repository],
    });
    if (remote.scheme === 'oci' || repository.type === 'helm') return this.clients.packages.check(remote);
    await this.clients.git.check(remote);
  }

  /** One request to a Git host's API, with our proxies and authorities and none of our stored credentials. */
  request(
    url: string,
    { insecure = false, ca, ...options }: HttpOptions & { insecure?: boolean; ca?: string },
  ): Promise<HttpResponse> {
    const remote = remoteFor(`${new URL(url).origin}/api`, null, this.options.access());
    const certificates = ca ? { [remote.hostname]: ca } : remote.trust.certificates;
    return this.clients.http.get(url, { ...remote, insecure, trust: { ...remote.trust, certificates } }, options);
  }

  /** Manifests that came with a request, in place of a source. */
  prepareGiven(texts: string[]): PreparedRender {
    const files = texts.map((text, index) => ({
      name: `operation.sync.manifests[${index}]`,
      bytes: Buffer.from(text),
    }));
    const render = async (): Promise<Rendered> => ({
      objects: await this.services.parser.parse('manifests', files),
      sourceTypes: ['Directory'],
    });
    return { inputs: fingerprint(texts), commits: [], render };
  }

  /** Work in progress fails with an `AbortError`, which says nothing about its source. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.clients.git.close();
    await this.folder.close();
  }

  private fetcher({ isAnonymous, ...scope }: Reader & Omit<FetchScope, 'access'>): Fetcher {
    const stored = this.options.access();
    const access = isAnonymous ? { ...stored, repositories: [], credentialTemplates: [] } : stored;
    return new Fetcher(this.clients, { ...scope, access });
  }
}
