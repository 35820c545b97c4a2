import type { DataOf } from '../../domain/events/index.js';
import type { SetSettings } from '../../domain/events/sets.js';
import { readProject } from '../../domain/policy/effective-project.js';
import { admitsNamespace, permitsRepository } from '../../domain/policy/project.js';
import { GPG_KEYS_CONFIG_MAP, type SignatureRules, signatureVerdict } from '../../domain/policy/signatures.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import type {
  ClusterSecret,
  DecisionQuery,
  GeneratorClients,
  GitQuery,
  PullRequestAnswer,
  RepositoryAnswer,
} from '../../domain/set/generators/clients.js';
import { GenerationError } from '../../domain/set/templating.js';
import type { ApplicationId } from '../../domain/streams.js';
import { canonicalJson, type Json, type JsonObject, textAt, valueAt } from '../../lib/json.js';
import { messageOf } from '../../lib/logger.js';
import { listSome } from '../../lib/text.js';
import type { Cluster } from '../cluster/cluster.js';
import { dataOf } from '../config/control-config.js';
import { SourceError } from '../sources/source-error.js';
import type { Sources } from '../sources/sources.js';
import type { Folder } from '../sources/tree/nodes.js';
import { listClusterSecrets, listDecisions, readEffectiveProject, readObject, valueIn } from './cluster-objects.js';
import { findDirectories, readParameterFiles } from './git-paths.js';
import { askPlugin } from './plugin.js';
import { ScmHttp } from './scm/http.js';
import { listPullRequests, listRepositories } from './scm/listings.js';
import type { ScmAccess } from './scm/provider.js';

const NO_CREDENTIALS =
  "no stored credentials were used, since the template's project does not permit both this namespace and this repository";

export interface GeneratorDeps {
  cluster: Cluster;
  controlNamespace: string;
  sources: Pick<Sources, 'openRepository' | 'signatures'>;
  scm: ScmHttp;
}

export interface Asker {
  set: ApplicationId;
  /** Whose repository credentials may be used, besides those of no project. */
  project: string;
  settings: SetSettings;
}

/** The clients for one run of a set's generators. A question is asked once, however many rows of a matrix repeat it. */
export class LiveGeneratorClients implements GeneratorClients {
  /** The commits that were read. */
  readonly commits: DataOf<'ApplicationsGenerated'>['commits'] = [];
  private readonly answers = new Map<string, Promise<unknown>>();
  private readonly notBefore = Date.now();

  constructor(
    private readonly deps: GeneratorDeps,
    private readonly asker: Asker,
  ) {}

  directories(query: GitQuery): Promise<string[]> {
    return this.once(['directories', query], async () => findDirectories(await this.open(query), query.patterns));
  }

  files(query: GitQuery): Promise<{ path: string; content: Json }[]> {
    const { newFileGlobbing } = this.asker.settings;
    return this.once(['files', query], async () =>
      readParameterFiles(await this.open(query), query.patterns, newFileGlobbing),
    );
  }

  clusters(): Promise<ClusterSecret[]> {
    return this.once(['clusters'], () => listClusterSecrets(this.deps.cluster, this.deps.controlNamespace));
  }

  decisions(query: DecisionQuery): Promise<{ matchKey: string; decisions: JsonObject[] }> {
    return listDecisions(this.deps.cluster, this.deps.controlNamespace, query).catch(asGenerationError);
  }

  plugin(name: string, parameters: JsonObject): Promise<JsonObject[]> {
    const { cluster, controlNamespace } = this.deps;
    return this.once(['plugin', name, parameters], async () =>
      askPlugin({
        name,
        parameters,
        setName: this.asker.set.name,
        settings: dataOf(await readObject(cluster, 'ConfigMap', controlNamespace, name)),
        readSecret: async (secret, key) => valueIn(await readObject(cluster, 'Secret', controlNamespace, secret), key),
      }),
    );
  }

  pullRequests({ values, template, ...generator }: JsonObject): Promise<PullRequestAnswer[]> {
    return this.once(['pulls', generator], async () => listPullRequests(generator, this.access(generator)));
  }

  repositories({ values, template, ...generator }: JsonObject): Promise<RepositoryAnswer[]> {
    return this.once(['repos', generator], async () => listRepositories(generator, this.access(generator)));
  }

  private once<T>(question: unknown[], ask: () => Promise<T>): Promise<T> {
    const key = canonicalJson(question);
    const answer = (this.answers.get(key) as Promise<T> | undefined) ?? ask().catch(asGenerationError);
    this.answers.set(key, answer);
    return answer;
  }

  private open({ repoURL, revision: target }: GitQuery): Promise<Folder> {
    return this.once(['commit', repoURL, target], async () => {
      const rules = await this.once(['signatures'], () => this.signatureRules());
      const isAnonymous = !(await this.maySignIn(repoURL));
      const context = { project: this.asker.project, notBefore: this.notBefore, isAnonymous };
      const { root, revision, commit } = await this.deps.sources
        .openRepository(repoURL, target, context)
        .catch((error: unknown) => {
          throw isAnonymous && error instanceof SourceError
            ? new GenerationError(`${error.message}; ${NO_CREDENTIALS}`)
            : error;
        });
      const source = { repoURL, targetRevision: target };
      const found = await this.deps.sources.signatures(source, revision, { rules, ...context });
      const signed = signatureVerdict(rules, [source], [found]);
      // A commit that could not be synced must not make or delete Applications either.
      if ('refusal' in signed) throw new GenerationError(signed.refusal);
      this.commits.push({ repoURL: withoutCredentials(repoURL), revision, commit });
      return root;
    });
  }

  /** A tenant's set may name any project, and shows the files that it reads. So it gets what its Applications would. */
  private async maySignIn(repoURL: string): Promise<boolean> {
    const { cluster, controlNamespace } = this.deps;
    const { namespace } = this.asker.set;
    if (namespace === controlNamespace) return true;
    const project = await this.once(['project'], () =>
      readEffectiveProject(cluster, controlNamespace, this.asker.project),
    );
    return (
      !!project && admitsNamespace(project, { namespace, controlNamespace }) && permitsRepository(project, repoURL)
    );
  }

  private async signatureRules(): Promise<SignatureRules | undefined> {
    const { cluster, controlNamespace: namespace } = this.deps;
    const { project: name } = this.asker;
    const object = name && (await cluster.get({ group: 'argoproj.io', kind: 'AppProject', namespace, name }));
    if (!object || !['signatureKeys', 'sourceIntegrity'].some((field) => valueAt(object, 'spec', field)))
      return undefined;
    const keys = await cluster.get({ group: '', kind: 'ConfigMap', namespace, name: GPG_KEYS_CONFIG_MAP });
    const { problems, signatures } = readProject(name, object, dataOf(keys ?? undefined));
    if (problems.length > 0) throw new GenerationError(listSome(problems));
    return signatures;
  }

  /** Whoever may write a set outside the control namespace must not be able to send us to any address they like. */
  private access(generator: JsonObject): ScmAccess {
    const { enabled, allowed } = this.asker.settings.scmProviders;
    if (!enabled) throw new GenerationError('applicationsetcontroller.enable.scm.providers turns this generator off');
    const isOurs = this.asker.set.namespace === this.deps.controlNamespace;
    const isOpen = allowed.length === 0 && isOurs;
    for (const api of Object.values(generator).map((provider) => textAt(provider, 'api'))) {
      if (api && !isOpen && !allowed.includes(api)) {
        throw new GenerationError(`${api} is not in applicationsetcontroller.allowed.scm.providers`);
      }
    }
    return { http: this.deps.scm, mayUseOwnIdentity: isOurs, ...this.secrets() };
  }

  /** A set reads only the Secrets and ConfigMaps of its own namespace. */
  private secrets(): Omit<ScmAccess, 'http'> {
    const { cluster } = this.deps;
    const { set, settings } = this.asker;
    return {
      configMap: async (name, key) => valueIn(await readObject(cluster, 'ConfigMap', set.namespace, name), key),
      githubApp: async (name) => {
        // As in Argo CD, it is a repository credential of the control namespace.
        if (set.namespace !== this.deps.controlNamespace)
          throw new GenerationError('appSecretName is only for sets in the control namespace');
        return dataOf(await readObject(cluster, 'Secret', set.namespace, name));
      },
      secret: async (name, key) => {
        const secret = await readObject(cluster, 'Secret', set.namespace, name);
        const type = secret.metadata.labels?.['argocd.argoproj.io/secret-type'];

        if (settings.scmProviders.strictTokens && type !== 'scm-creds') {
          throw new GenerationError(`Secret ${name} needs the label argocd.argoproj.io/secret-type=scm-creds`);
        }
        return valueIn(secret, key);
      },
    };
  }
}

/** An abort means that we are shutting down, and says nothing about the generator. */
function asGenerationError(error: unknown): never {
  const isPassedOn = error instanceof GenerationError || (error instanceof Error && error.name === 'AbortError');
  throw isPassedOn ? error : new GenerationError(messageOf(error));
}
