import { expect } from '@jest/globals';
import { createParser } from 'eventsource-parser';
import { installCrds } from '../../dev/crds.js';
import { type GitRepository, type GitServer, startGitServer } from '../../dev/git-server.js';
import type { Json } from '../../dev/kube-api.js';
import { type HttpResult, startSynclog, type Synclog, type SynclogOptions } from '../../dev/synclog.js';
import { ErrorBody, type Route, type RouteName, ROUTES, urlOf } from '../../src/contract/index.js';
import { type Cluster, sharedCluster } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';

export interface Sent {
  params?: object;
  query?: object;
  body?: Json;
}

export interface App {
  namespace: string;
  name: string;
  /** The destination namespace. */
  target: string;
  repository: GitRepository;
  revision: string;
  address: { apiVersion: string; kind: string; namespace: string; name: string };
  /** For the routes that have `{name}`. */
  sent(more?: Sent): Sent;
}

export const configMap = (data: Record<string, string>, name = 'settings') =>
  JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });

/** A server with a control namespace and one application namespace of its own, on the shared cluster. */
export class World {
  synclog!: Synclog;
  token: string | undefined;

  private constructor(
    readonly cluster: Cluster,
    readonly git: GitServer,
    readonly control: string,
    readonly team: string,
  ) {}

  static async start(options: Partial<SynclogOptions> = {}): Promise<World> {
    const [cluster, git] = await Promise.all([sharedCluster(), startGitServer()]);
    await installCrds(cluster.api);
    const control = await cluster.api.createNamespace(uniqueName('api'));
    const world = new World(cluster, git, control, await cluster.api.createNamespace(`${control}-team`));
    await world.createProject('default');
    const args = ['--namespace', control, '--application-namespaces', world.team, ...(options.args ?? [])];
    world.synclog = await startSynclog({ ...options, kubeconfig: cluster.synclogKubeconfig, args });
    world.token = world.synclog.token;
    return world;
  }

  async stop(): Promise<void> {
    await this.synclog.stop();
    await this.git.stop();
  }

  createProject(name: string, more: object = {}) {
    const destinations = [{ server: '*', namespace: '*' }];
    const spec = {
      sourceRepos: ['*'],
      sourceNamespaces: [this.team],
      destinations,
      clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      ...more,
    };
    const metadata = { namespace: this.control, name };
    return this.cluster.api.apply({ apiVersion: 'argoproj.io/v1alpha1', kind: 'AppProject', metadata, spec });
  }

  async createApp(
    name: string,
    {
      namespace = this.control,
      files = { 'settings.json': configMap({ v: '1' }) } as Record<string, string>,
      spec = {},
      metadata = {},
    } = {},
  ): Promise<App> {
    const repository = this.git.createRepository();
    const revision = repository.commit(files, 'First');
    const target = await this.cluster.api.createNamespace(uniqueName('api-target'));
    const type = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };
    await this.cluster.api.create({
      ...type,
      metadata: { namespace, name, ...metadata },
      spec: {
        project: 'default',
        source: { repoURL: repository.url, path: '.', targetRevision: 'main' },
        destination: { server: 'https://kubernetes.default.svc', namespace: target },
        ...spec,
      },
    });
    const sent = (more: Sent = {}) => ({
      ...more,
      params: { name, ...more.params },
      query: { appNamespace: namespace, ...more.query },
    });
    return { namespace, name, target, repository, revision, address: { ...type, namespace, name }, sent };
  }

  /** Waits until it has been compared and has nothing to do. */
  settled(app: App): Promise<Json> {
    return eventually(async () => {
      const application = await this.ok('getApplication', app.sent());
      expect(application.synclog).toMatchObject({ reconciling: false, operation: null });
      return application;
    });
  }

  /** Syncs, and gives the operation once it has ended. */
  async sync(app: App, body: object = {}, token = this.token): Promise<Json> {
    await this.settled(app);
    return this.ended((await this.ok('sync', app.sent({ body }), token)).synclog.requestedOperation);
  }

  ended(id: string): Promise<Json> {
    return eventually(async () => {
      const operation = await this.ok('getOperation', { params: { id } });
      return operation.finishedAt !== null && operation;
    });
  }

  /** Whatever the status, the body has to be what the contract says. */
  async call(name: RouteName, sent: Sent = {}, token: string | null | undefined = this.token): Promise<HttpResult> {
    const route: Route = ROUTES[name];
    const result = await this.synclog.http(route.method, urlOf(name, sent), sent.body, token);
    (result.status === 200 ? route.response : ErrorBody).parse(result.body);
    return result;
  }

  async ok(name: RouteName, sent: Sent = {}, token = this.token): Promise<Json> {
    const { status, body } = await this.call(name, sent, token);
    if (status !== 200) throw new Error(`${name} answered ${status}: ${body.message}`);
    return body;
  }

  /** The status and the message of a failure, in one line. */
  async outcome(name: RouteName, sent: Sent): Promise<string> {
    const { status, body } = await this.call(name, sent);
    return `${status} ${body.message}`;
  }

  async events(query: object = {}, token = this.token): Promise<Json[]> {
    const events = [];
    for (let cursor; cursor !== null;) {
      const page = await this.ok('listEvents', { query: { ...query, limit: 1000, cursor } }, token);
      events.push(...page.items);
      cursor = page.nextCursor;
    }
    return events;
  }

  async open(name: RouteName, { query = {}, token = this.token, headers = {} } = {}) {
    const closing = new AbortController();
    const response = await fetch(this.synclog.url + urlOf(name, { query }), {
      headers: { authorization: `Bearer ${token}`, accept: 'text/event-stream', ...headers },
      signal: closing.signal,
    });
    expect(response.status).toBe(200);
    const stream = {
      response,
      messages: [] as Json[],
      ids: [] as number[],
      ended: false,
      close: () => closing.abort(),
    };
    const parser = createParser({
      onEvent({ id, data }) {
        stream.messages.push(JSON.parse(data));
        stream.ids.push(Number(id));
      },
    });
    void response
      .body!.pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write: (text) => parser.feed(text) }))
      .catch(() => undefined)
      .then(() => (stream.ended = true));
    return stream;
  }

  /** A new ServiceAccount, with rules on Argo CD's kinds by namespace. */
  async user(grants: Record<string, { verbs: string[]; resources?: string[]; resourceNames?: string[] }>) {
    const { api } = this.cluster;
    const name = uniqueName('user');
    await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: this.control, name } });
    const token = await api.serviceAccountToken(this.control, name);
    const rbac = 'rbac.authorization.k8s.io';
    const apiVersion = `${rbac}/v1`;
    const username = `system:serviceaccount:${this.control}:${name}`;
    for (const [namespace, rule] of Object.entries(grants)) {
      const rules = [{ apiGroups: ['argoproj.io'], resources: ['applications'], ...rule }];
      const metadata = { namespace, name };
      await api.create({ apiVersion, kind: 'Role', metadata, rules });
      const subjects = [{ kind: 'ServiceAccount', namespace: this.control, name }];
      await api.create({
        apiVersion,
        kind: 'RoleBinding',
        metadata,
        subjects,
        roleRef: { apiGroup: rbac, kind: 'Role', name },
      });
      const resourceAttributes = {
        group: 'argoproj.io',
        resource: 'applications',
        namespace,
        verb: rule.verbs[0],
        name: rule.resourceNames?.[0],
      };
      const review = {
        apiVersion: 'authorization.k8s.io/v1',
        kind: 'SubjectAccessReview',
        metadata: {},
        spec: { user: username, resourceAttributes },
      };
      await eventually(async () => (await api.create(review)).status.allowed);
    }
    return { name, token, username };
  }
}
