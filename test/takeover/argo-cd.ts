import type { Json, Manifest } from '../../dev/kube-api.js';
import { namespace, yaml } from '../support/manifests.js';
import type { ApplicationOptions, Stage, TestApplication } from '../support/stage.js';

export const STATUS_MANAGER = 'argocd-application-controller';
export const SKIP_RECONCILE = 'argocd.argoproj.io/skip-reconcile';
const APPLY_MANAGER = 'argocd-controller';

export type Tracking = 'annotation' | 'label' | 'annotation+label';

export interface ArgoOptions extends ApplicationOptions {
  manifests: Manifest[];
  tracking?: Tracking;
}

const groupOf = ({ apiVersion }: Manifest) => (apiVersion.includes('/') ? apiVersion.split('/')[0] : undefined);

/** An Application under Argo CD, which kubectl stands in for: the same writes, under the same field managers. */
export class ArgoApplication {
  readonly app: TestApplication;
  private readonly manifest: Manifest;
  private history: Json[] = [];
  private manifests: Manifest[];
  private operationState: Json;
  private lastSyncMs = 0;

  constructor(
    private readonly stage: Stage,
    private readonly options: ArgoOptions,
  ) {
    ({ application: this.app, manifest: this.manifest } = stage.draft(options));
    this.manifests = options.manifests;
  }

  /** Synced once, and created with its status, so that synclog never sees it without one. */
  static async synced(stage: Stage, options: ArgoOptions, status: Json = {}): Promise<ArgoApplication> {
    const argo = new ArgoApplication(stage, options);
    await argo.apply();
    await argo.create(status);
    return argo;
  }

  async create(status: Json = {}, fieldManager = STATUS_MANAGER): Promise<void> {
    const manifest = { ...this.manifest, status: { ...this.status(), ...status } };
    await this.stage.api.create(manifest, { fieldManager });
  }

  /** Goes on from the history that synclog has left. */
  async resume(): Promise<void> {
    this.history = (await this.app.get()).status.history;
    this.lastSyncMs = Math.max(this.lastSyncMs, Date.now());
  }

  commit(manifests: Manifest[]): void {
    this.manifests = manifests;
    this.app.revision = this.app.repository.commit({ 'manifests.yaml': yaml(...manifests) });
  }

  /** Applies the last commit, and prunes nothing. */
  async apply(): Promise<void> {
    const { managedNamespaceMetadata, syncOptions } = this.manifest.spec.syncPolicy;
    const annotations = {
      ...managedNamespaceMetadata?.annotations,
      'argocd.argoproj.io/sync-options': 'ServerSideApply=true',
    };
    const metadata = managedNamespaceMetadata && { ...managedNamespaceMetadata, annotations };
    await this.stage.api.apply(namespace(this.app.destination, metadata), { fieldManager: APPLY_MANAGER });
    const mode = syncOptions.includes('ServerSideApply=true') ? ['--server-side', '--force-conflicts'] : [];
    const marked = yaml(...this.manifests.map((manifest) => this.marked(manifest)));
    await this.stage.cluster.kubectl(
      ['apply', `--field-manager=${APPLY_MANAGER}`, '--validate=false', ...mode, '-f', '-'],
      marked,
    );
    const { startedAt, finishedAt, syncResult } = this.endOperation('Succeeded');
    const times = { deployStartedAt: startedAt, deployedAt: finishedAt };
    const { revision, source } = syncResult;
    this.history.push({ id: this.history.length, revision, source, ...times, initiatedBy: { automated: true } });
  }

  endOperation(phase: string, message = 'successfully synced (all tasks run)'): Json {
    // Its times count in seconds, and no two of its syncs end in the same one.
    this.lastSyncMs = Math.max(Date.now(), this.lastSyncMs + 1_000);
    const time = new Date(this.lastSyncMs).toISOString().replace(/\.\d+/, '');
    const { revision } = this.app;
    const syncResult = {
      revision,
      source: this.source(),
      managedNamespaceMetadata: this.manifest.spec.syncPolicy.managedNamespaceMetadata,
    };
    const operation = { sync: { revision }, initiatedBy: { automated: true } };
    return (this.operationState = { phase, message, startedAt: time, finishedAt: time, operation, syncResult });
  }

  async writeStatus(status: Json = {}): Promise<void> {
    await this.app.patch({ status: { ...this.status(), ...status } }, { fieldManager: STATUS_MANAGER });
  }

  async changeNamespaceMetadata(managedNamespaceMetadata: Json): Promise<void> {
    this.manifest.spec.syncPolicy.managedNamespaceMetadata = managedNamespaceMetadata;
    const step = { op: 'add', path: '/spec/syncPolicy/managedNamespaceMetadata', value: managedNamespaceMetadata };
    await this.app.patch([step], { type: 'json' });
  }

  /** Its entry in `status.resources`. */
  listed(manifest: Manifest, status = 'Synced'): Json {
    const { kind, metadata, apiVersion } = manifest;
    const version = apiVersion.split('/').at(-1);
    return {
      group: groupOf(manifest),
      version,
      kind,
      namespace: this.namespaceOf(manifest),
      name: metadata.name,
      status,
    };
  }

  marked(manifest: Manifest): Manifest {
    const { tracking = 'annotation' } = this.options;
    const { name, destination } = this.app;
    const metadata = { ...manifest.metadata, namespace: this.namespaceOf(manifest) } as Json;
    const id = `${name}:${groupOf(manifest) ?? ''}/${manifest.kind}:${destination}/${metadata.name}`;
    if (tracking !== 'label') metadata.annotations = { ...metadata.annotations, 'argocd.argoproj.io/tracking-id': id };
    if (tracking !== 'annotation') metadata.labels = { ...metadata.labels, 'app.kubernetes.io/instance': name };
    return { ...manifest, metadata };
  }

  private namespaceOf({ kind }: Manifest): string | undefined {
    return kind.startsWith('Cluster') ? undefined : this.app.destination;
  }

  /** Go leaves out what is false, and writes a struct even when it is empty. */
  private source(): Json {
    const { directory, ...source } = this.manifest.spec.source;
    return {
      ...source,
      directory: directory && { ...directory, recurse: directory.recurse || undefined, jsonnet: {} },
    };
  }

  private status(): Json {
    const comparedTo = { source: this.source(), destination: this.manifest.spec.destination };
    return {
      sync: { status: 'Synced', revision: this.app.revision, comparedTo },
      health: { status: 'Healthy' },
      resources: this.manifests.map((manifest) => this.listed(manifest)),
      history: this.history,
      operationState: this.operationState,
      reconciledAt: new Date().toISOString().replace(/\.\d+/, ''),
    };
  }
}

/** What synclog has really written in a namespace, or of a name: all but its dry-runs. */
export async function realWrites(stage: Stage, ...places: string[]): Promise<string[]> {
  return (await stage.writes())
    .filter(({ requestURI }) => !requestURI.includes('dryRun=All'))
    .filter(({ requestURI }) => places.length === 0 || places.some((place) => requestURI.includes(place)))
    .map(({ verb, requestURI }) => `${verb} ${requestURI}`);
}
