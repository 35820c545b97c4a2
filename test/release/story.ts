// What a release is made to record. It runs outside jest too, so it waits with `eventually` and has no `expect`.
import type { GitRepository, GitServer } from '../../dev/git-server.js';
import type { Json, KubeApi, Manifest } from '../../dev/kube-api.js';
import { setPodOutcome, startKubelet } from '../../dev/kubelet.js';
import type { Synclog } from '../../dev/synclog.js';
import { eventually } from '../../dev/wait.js';
import { chart, PASSWORD_TEMPLATE } from '../rendering/charts.js';
import { argo, configMap, deployment, secret, widget, widgetDefinition, yaml } from '../support/manifests.js';

const ARGO = 'argoproj.io/v1alpha1';
const [WORKS, FAILS, WAITS] = ['example.com/works', 'example.com/fails', 'example.com/waits'];

/** The waiting sync must not time out, however long its record is kept. */
export const STORY_FLAGS = ['--sync-timeout', '0'];

/** With keys that the release reads, keys that it reports as unsupported, and keys that only later versions read. */
const SETTINGS = {
  url: 'https://cd.example.com',
  'accounts.ci': 'apiKey',
  'admin.enabled': 'true',
  'users.anonymous.enabled': 'false',
  'resource.respectRBAC': 'normal',
  'resource.exclusions': '- kinds: [Endpoints]',
  'resource.customizations.ignoreDifferences.apps_Deployment': 'jsonPointers: [/spec/paused]',
};

const PROJECT = {
  sourceRepos: ['*'],
  destinations: [{ server: '*', namespace: '*' }],
  clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  roles: [{ name: 'ci', policies: ['p, proj:team:ci, applications, sync, team/*, allow'], groups: ['deployers'] }],
};

function hook(name: string, phase: string, image = WORKS): Manifest {
  const spec = { restartPolicy: 'Never', containers: [{ name: 'task', image }] };
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name, ...argo({ hook: phase }) }, spec };
}

export class Story {
  readonly repositories = new Map<string, GitRepository>();

  constructor(
    private readonly api: KubeApi,
    readonly namespace: string,
  ) {}

  destination(name: string): string {
    return `${this.namespace}-${name}`;
  }

  /** Before synclog starts. */
  async configure(): Promise<void> {
    const { api, namespace } = this;
    await api.create(configMap('argocd-cm', SETTINGS, { namespace }));
    await api.create({ apiVersion: ARGO, kind: 'AppProject', metadata: { name: 'team', namespace }, spec: PROJECT });
  }

  async play(synclog: Synclog, git: GitServer): Promise<void> {
    const rule = ({ spec, metadata }: Json) => {
      if (!metadata.namespace.startsWith(`${this.namespace}-`)) return undefined;
      return { [WORKS]: 'succeeded' as const, [FAILS]: { exitCode: 3 } }[spec.containers[0].image as string];
    };
    const kubelet = startKubelet(this.api, { rule });
    const parts = { shop, manual, retried, invalid, chart: randomPassword, removed, waiting };
    const played = Object.entries(parts).map(([name, part]) => {
      const repository = git.createRepository(name);
      this.repositories.set(name, repository);
      return part(new Part(this.api, synclog, repository, this.address(name), this.destination(name)));
    });
    await Promise.all(played).finally(() => kubelet.stop());
  }

  address(name: string) {
    return { apiVersion: ARGO, kind: 'Application', namespace: this.namespace, name };
  }

  async password(): Promise<string> {
    const { data } = await this.api.get(secret('login', {}, { namespace: this.destination('chart') }));
    return data.password;
  }

  async finishWaitingHook(): Promise<void> {
    const address = { apiVersion: 'v1', kind: 'Pod', namespace: this.destination('waiting'), name: 'migrate' };
    await setPodOutcome(this.api, await this.api.get(address), 'succeeded');
  }
}

/** One Application's part in the story. */
class Part {
  constructor(
    readonly api: KubeApi,
    private readonly synclog: Synclog,
    private readonly repository: GitRepository,
    readonly address: ReturnType<Story['address']>,
    readonly destination: string,
  ) {}

  async create(content: Manifest[] | Json, syncPolicy: Json = {}, metadata: Json = {}): Promise<void> {
    const { apiVersion, kind, name, namespace } = this.address;
    this.repository.commit(Array.isArray(content) ? { 'all.yaml': yaml(...content) } : content);
    const automated = { prune: true, selfHeal: true };
    const spec = {
      project: 'team',
      source: { repoURL: this.repository.url, path: '.' },
      destination: { server: 'https://kubernetes.default.svc', namespace: this.destination },
      syncPolicy: { automated, retry: { limit: 0 }, syncOptions: ['CreateNamespace=true'], ...syncPolicy },
    };
    // A Pod is refused until its namespace has a ServiceAccount, which a controller makes in its own time.
    if (JSON.stringify(content).includes('"Pod"')) {
      await this.api.createNamespace(this.destination);
      const account = { apiVersion: 'v1', kind: 'ServiceAccount', namespace: this.destination, name: 'default' };
      await eventually(() => this.api.get(account));
    }
    await this.api.create({ apiVersion, kind, metadata: { name, namespace, ...metadata }, spec });
    await this.shows(() => true);
  }

  async push(...manifests: Manifest[]): Promise<void> {
    const revision = this.repository.commit({ 'all.yaml': yaml(...manifests) });
    await this.api.patch(this.address, { metadata: argo({ refresh: 'normal' }) });
    await this.shows(({ sync }) => sync.revision === revision);
  }

  async ask(method: string, action: string, body?: Json): Promise<void> {
    const answer = await this.synclog.http(method, `/api/v1/applications/${this.address.name}/${action}`, body);
    if (answer.status !== 200) throw new Error(`${action} answered ${answer.status}: ${JSON.stringify(answer.body)}`);
  }

  /** Waits until its `count`th operation has ended, in this phase. */
  async ends(count: number, phase = 'Succeeded'): Promise<void> {
    const operation = await eventually(async () => {
      const { body } = await this.synclog.http('GET', `/api/v1/operations?application=${this.address.name}`);
      return body.items.at(-count)?.finishedAt ? body.items.at(-count) : false;
    });
    if (operation.phase !== phase) throw new Error(`Not ${phase}: ${JSON.stringify(operation)}`);
  }

  shows(holds: (status: Json) => boolean): Promise<unknown> {
    return eventually(async () => {
      const { status } = await this.api.get(this.address);
      if (!status?.sync || !holds(status)) throw new Error(`${this.address.name} has ${JSON.stringify(status)}`);
    });
  }

  waitsForHook(): Promise<unknown> {
    return this.shows(({ operationState }) => /waiting for completion of hook/.test(operationState?.message));
  }
}

/** Waves, hooks, a Secret, a kind that the same sync defines, a prune, and a heal. */
async function shop(app: Part): Promise<void> {
  const group = `${app.destination}.example.com`;
  const lasting = [
    hook('migrate', 'PreSync'),
    hook('smoke', 'PostSync'),
    secret('token', { token: 'not-a-real-token' }),
    configMap('page'),
    widgetDefinition(group),
    widget(group, 'small'),
    deployment('web', {}, argo({ 'sync-wave': '1' })),
  ];
  await app.create([...lasting, configMap('dropped')]);
  await app.ends(1);
  await app.push(...lasting);
  await app.ends(2);
  await app.api.patch(configMap('page', {}, { namespace: app.destination }), { data: { key: 'edited' } });
  await app.ends(3);
  await app.shows(({ sync }) => sync.status === 'Synced');
}

/** Requested syncs: a dry-run, a spared prune, a replace of what is immutable, a rollback, and one that is terminated. */
async function manual(app: Part): Promise<void> {
  const frozen = (key: string) => ({
    ...configMap('frozen', { key }, argo({ 'sync-options': 'Force=true,Replace=true' })),
    immutable: true,
  });
  const kept = configMap('kept', undefined, argo({ 'sync-options': 'Prune=false' }));
  await app.create([frozen('one'), kept, configMap('dropped'), hook('smoke', 'PostSync')], { automated: undefined });
  await app.ask('POST', 'sync', { dryRun: true });
  await app.ends(1);
  await app.ask('POST', 'sync', {});
  await app.ends(2);
  await app.push(frozen('two'));
  await app.ask('POST', 'sync', { prune: true, reason: 'Release two' });
  await app.ends(3);
  await app.ask('POST', 'rollback', { id: 0 });
  await app.ends(4);
  await app.push(frozen('one'), hook('stuck', 'PreSync', WAITS));
  await app.ask('POST', 'sync', {});
  await app.waitsForHook();
  await app.ask('DELETE', 'operation');
  await app.ends(5, 'Failed');
}

async function retried(app: Part): Promise<void> {
  const manifests = [hook('migrate', 'PreSync', FAILS), hook('alert', 'SyncFail'), configMap('page')];
  await app.create(manifests, { retry: { limit: 1, backoff: { duration: '1s' } } });
  await app.ends(1, 'Failed');
}

async function invalid(app: Part): Promise<void> {
  await app.create([configMap('page'), deployment('web', { replicas: -1 })]);
  await app.ends(1, 'Failed');
}

async function randomPassword(app: Part): Promise<void> {
  await app.create(chart('.', {}, PASSWORD_TEMPLATE));
  await app.ends(1);
}

async function removed(app: Part): Promise<void> {
  const finalizers = ['resources-finalizer.argocd.argoproj.io'];
  await app.create([configMap('page'), hook('farewell', 'PostDelete')], {}, { finalizers });
  await app.ends(1);
  await app.shows(({ operationState }) => operationState?.phase === 'Succeeded');
  await app.api.delete(app.address);
  await eventually(async () => (await app.api.find(app.address)) === undefined);
}

async function waiting(app: Part): Promise<void> {
  await app.create([hook('migrate', 'PreSync', WAITS), configMap('page'), secret('token', { token: 'nor-is-this' })]);
  await app.waitsForHook();
}

/** Waits until the log has stopped growing. */
export async function atRest(synclog: Synclog): Promise<void> {
  const sizes: number[] = [];
  const hasSettled = async () => {
    sizes.push((await synclog.http('GET', '/api/v1/checkpoint')).body.position);
    return sizes.at(-4) === sizes.at(-1);
  };
  await eventually(hasSettled, { intervalMs: 700 });
}
