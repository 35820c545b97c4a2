import { Injectable } from '@nestjs/common';
import type { Repository, RepositoryBody } from '../../contract/connections.js';
import type { QueryOf } from '../../contract/index.js';
import type { Action, Subject } from '../../domain/access/subject.js';
import { secretNameOf } from '../../domain/manage/secret-names.js';
import { withoutCredentials } from '../../domain/repository-url.js';
import { checkedUrl, type RepositoryAccess, secretProblem, templateFor } from '../../infra/sources/credentials.js';
import { isTrue } from '../../lib/text.js';
import { SourceError } from '../../infra/sources/source-error.js';
import { filterAsync } from '../../lib/filter-async.js';
import { Authorizer } from '../access/authorizer.js';
import type { Caller } from '../access/caller.js';
import { Workload } from '../access/workload.js';
import { ApiError, invalidInput } from '../errors.js';
import { ReadModels } from '../read-models.js';
import { type Asking, differsFromExisting } from './argo-objects.js';
import { type ConfigSecret, ConfigSecrets, type Texts } from './config-secrets.js';
import { ConnectionChecks } from './connection-checks.js';
import { hasSameSettings, isSameUrl, repositoryData, shownSettings } from './repository-data.js';

export function repositorySubject({ url = '', project }: Texts): Subject {
  return { resource: 'repositories', name: withoutCredentials(url), project: project || undefined };
}

/** A repository is a Secret, known by its URL and its project. */
@Injectable()
export class RepositoryService {
  constructor(
    private readonly secrets: ConfigSecrets,
    private readonly checks: ConnectionChecks,
    private readonly models: ReadModels,
    private readonly authorizer: Authorizer,
    private readonly workload: Workload,
  ) {}

  async list(caller: Caller, { repo, appProject, forceRefresh }: QueryOf<'listRepositories'>): Promise<Repository[]> {
    const asked = (await this.secrets.list('repository')).filter(
      ({ data }) => (!repo || isSameUrl(data.url, repo)) && (!appProject || data.project === appProject),
    );
    return this.presentAll(caller, await this.permitted(caller, 'get', asked), forceRefresh);
  }

  /** For a caller who may get the project, which in Argo CD shows its repositories. Kubernetes shows no Secret so. */
  async ofProject(caller: Caller, project: string): Promise<Repository[]> {
    const own = (await this.secrets.list('repository')).filter(({ data }) => data.project === project);
    return this.presentAll(caller, caller.kind === 'policy' ? own : await this.permitted(caller, 'get', own));
  }

  async get(caller: Caller, url: string, { appProject, forceRefresh }: QueryOf<'getRepository'>): Promise<Repository> {
    const { data } = await this.find(caller, url, appProject);
    return this.workload.run(caller, () => this.present(data, forceRefresh));
  }

  create(caller: Caller, body: RepositoryBody, { upsert, reason }: QueryOf<'createRepository'>): Promise<Repository> {
    const asking = { caller, action: 'create-repository', reason };
    return this.secrets.attempt(asking, async () => {
      const subject = repositorySubject(repositoryData(body));
      await this.authorizer.require(caller, 'create', subject);
      const live = await this.stored(body);
      const data = await this.admitted(caller, repositoryData(body, live?.data));
      // As in Argo CD, one of a project is stored untried.
      if (!data.project) await this.requireAccess(caller, data);
      if (!live) return this.write(asking, data);
      if (caller.kind === 'kubernetes' && !(await this.authorizer.allows(caller, 'get', subject)))
        throw new ApiError('exists', `repository ${withoutCredentials(body.repo)} already exists`);
      if (hasSameSettings(live.data, data)) return this.present(live.data);
      if (!upsert) throw differsFromExisting(`repository ${withoutCredentials(body.repo)}`);
      await this.authorizer.require(caller, 'update', repositorySubject(live.data));
      return this.write({ ...asking, action: 'upsert-repository' }, data, live);
    });
  }

  /** As in Argo CD, one that does not exist is made. */
  update(caller: Caller, body: RepositoryBody, reason?: string): Promise<Repository> {
    const asking = { caller, action: 'update-repository', reason };
    return this.secrets.attempt(asking, async () => {
      const subject = repositorySubject(repositoryData(body));
      await this.authorizer.require(caller, 'update', subject);
      const live = await this.stored(body);
      await this.authorizer.require(caller, live ? 'update' : 'create', live ? repositorySubject(live.data) : subject);
      return this.write(asking, await this.admitted(caller, repositoryData(body, live?.data)), live);
    });
  }

  delete(caller: Caller, url: string, { appProject, reason }: QueryOf<'deleteRepository'>): Promise<void> {
    const asking = { caller, action: 'delete-repository', reason };
    return this.secrets.attempt(asking, async () => {
      const live = await this.find(caller, url, appProject);
      await this.authorizer.require(caller, 'delete', repositorySubject(live.data));
      await this.secrets.delete(asking, 'repository', live);
    });
  }

  validate(caller: Caller, body: RepositoryBody): Promise<void> {
    return this.secrets.attempt({ caller, action: 'validate-repository' }, async () => {
      const data = repositoryData(body);
      await this.authorizer.require(caller, 'create', repositorySubject(data));
      await this.requireAccess(caller, await this.admitted(caller, data));
    });
  }

  private permitted(caller: Caller, action: Action, secrets: ConfigSecret[]): Promise<ConfigSecret[]> {
    return filterAsync(secrets, ({ data }) => this.authorizer.allows(caller, action, repositorySubject(data)));
  }

  private async stored({ repo, project = '' }: RepositoryBody): Promise<ConfigSecret | undefined> {
    const all = await this.secrets.list('repository');
    return all.find(({ data }) => isSameUrl(data.url, repo) && (data.project ?? '') === project);
  }

  /** One that the caller may not see is not found. The project may be left out where only one has the URL. */
  private async find(caller: Caller, url: string, project = ''): Promise<ConfigSecret> {
    const named = (await this.secrets.list('repository')).filter(({ data }) => isSameUrl(data.url, url));
    const visible = await this.permitted(caller, 'get', named);
    const found =
      visible.length === 1 && !project ? visible[0] : visible.find(({ data }) => (data.project ?? '') === project);
    if (found) return found;
    if (visible.length > 1 && !project) throw invalidInput(['query.appProject: several projects have this repository']);
    throw new ApiError('notFound', `repository ${withoutCredentials(url)} not found`);
  }

  /** A proxy of the caller's choice would be handed the credentials of a template, which they may not read. */
  private async admitted(caller: Caller, data: Texts): Promise<Texts> {
    try {
      checkedUrl(data);
    } catch (error) {
      throw error instanceof SourceError ? invalidInput([`repo: ${error.message}`]) : error;
    }
    const template = templateFor(data, await this.access());
    if (data.proxy && template && template.proxy !== data.proxy)
      await this.authorizer.require(
        caller,
        'update',
        repositorySubject(template),
        "a proxy for a template's credentials",
      );
    const problem = secretProblem(checkedUrl(data), data, template);
    if (problem) throw invalidInput([`body: ${problem}`]);
    return data;
  }

  private async requireAccess(caller: Caller, data: Texts): Promise<void> {
    const access = await this.access();
    const { state } = await this.workload.run(caller, () => this.checks.repository(data, access, { again: true }));
    if (state.status === 'Failed') throw new ApiError('invalid', `the repository cannot be read: ${state.message}`);
  }

  private async write(asking: Asking, data: Texts, live?: ConfigSecret): Promise<Repository> {
    if (live) await this.secrets.update(asking, 'repository', live, { data });
    else
      await this.secrets.create(asking, 'repository', secretNameOf('repository', data.url ?? '', data.project), {
        data,
      });
    return this.present(data);
  }

  private async access(): Promise<RepositoryAccess> {
    return (await this.models.config()).access();
  }

  private async presentAll(caller: Caller, secrets: ConfigSecret[], again?: boolean): Promise<Repository[]> {
    const items = await this.workload.run(caller, () =>
      Promise.all(secrets.map(({ data }) => this.present(data, again))),
    );
    const keyOf = ({ project = '', repo }: Repository): string => `${project}/${repo}`;
    return items.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  }

  private async present(data: Texts, again?: boolean): Promise<Repository> {
    const access = await this.access();
    const { url, ...settings } = shownSettings(data);
    return {
      repo: url,
      name: data.name || undefined,
      project: data.project || undefined,
      insecure: isTrue(data.insecure) || isTrue(data.insecureIgnoreHostKey) || undefined,
      inheritedCreds: templateFor(data, access) && true,
      connectionState: (await this.checks.repository(data, access, { again })).state,
      ...settings,
    };
  }
}
