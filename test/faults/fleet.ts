import { expect } from '@jest/globals';
import type { FileChanges, GitRepository } from '../../dev/git-server.js';
import type { Json, KubeApi, Manifest } from '../../dev/kube-api.js';
import { configMap, secret, yaml } from '../support/manifests.js';
import { AUTOMATED, IN_CLUSTER } from '../support/stage.js';
import { uniqueName } from '../support/wait.js';

/** Every Secret value begins with this. */
export const SECRET_MARK = 'never-on-record-7f3a9c';
/** Every ConfigMap value begins with this, which shows that a search for Secret values looks in the right places. */
export const PUBLIC_MARK = 'always-on-record-51be0';

export const APPLICATION = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' };

/** Fifty automated applications in one repository. Each commit changes them all. */
export class Fleet {
  readonly names = Array.from({ length: 50 }, (_, index) => `app-${index}`);
  readonly destination = uniqueName('fleet');
  readonly revisions: string[] = [];
  private generation = 0;

  constructor(
    private readonly api: KubeApi,
    private readonly namespace: string,
    private readonly repository: GitRepository,
  ) {}

  get revision(): string {
    return this.revisions.at(-1) ?? '';
  }

  /** Matches the names of the objects that the last commit took out. */
  get dropped(): RegExp {
    return new RegExp(`-only-in-${this.generation - 1}$`);
  }

  async create(): Promise<void> {
    await this.api.createNamespace(this.destination);
    // The control plane has no controller to make it, and a Pod needs it.
    await this.api.create({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: this.destination, name: 'default' },
    });
    this.commit();
    await Promise.all(this.names.map((name) => this.api.create(this.application(name, this.repository.url, name))));
  }

  application(name: string, repoURL: string, path: string, automated: Json = AUTOMATED): Manifest {
    // Nor has it a garbage collector, which a foreground delete waits for.
    const syncPolicy = { automated: automated ?? undefined, syncOptions: ['PrunePropagationPolicy=background'] };
    const destination = { server: IN_CLUSTER, namespace: this.destination };
    return {
      ...APPLICATION,
      metadata: { name, namespace: this.namespace },
      spec: { project: 'default', source: { repoURL, path }, destination, syncPolicy },
    };
  }

  /** Changes each application's Secret. Every fourth also gains one ConfigMap and loses another. */
  commit(): string {
    this.generation += 1;
    const files: FileChanges = {};
    for (const [index, name] of this.names.entries()) files[`${name}/all.yaml`] = yaml(...this.manifestsOf(index));
    this.revisions.push(this.repository.commit(files));
    return this.revision;
  }

  /** The names of the objects in the cluster that are the fleet's, with their values. */
  async live(): Promise<Record<string, string>> {
    const lists = await Promise.all(
      ['ConfigMap', 'Secret'].map((kind) => this.api.list({ apiVersion: 'v1', kind, namespace: this.destination })),
    );
    const objects = lists.flat().filter(({ metadata }) => metadata.name.startsWith('app-'));
    return Object.fromEntries(
      objects.map(({ kind, metadata, data }) => [metadata.name, kind === 'Secret' ? atob(data.value) : data.value]),
    );
  }

  async expectClusterToMatchGit(): Promise<void> {
    const manifests = this.names.flatMap((_, index) => this.manifestsOf(index));
    const wanted = manifests.map(({ metadata, data, stringData }) => [metadata.name, (data ?? stringData).value]);
    expect(await this.live()).toEqual(Object.fromEntries(wanted));
  }

  async applications(): Promise<Json[]> {
    const all = await this.api.list({ ...APPLICATION, namespace: this.namespace });
    return all.filter(({ metadata }) => this.names.includes(metadata.name));
  }

  async expectSynced(): Promise<void> {
    const isSynced = ({ sync, operationState, conditions }: Json = {}) =>
      sync?.status === 'Synced' &&
      sync.revision === this.revision &&
      operationState?.phase === 'Succeeded' &&
      !conditions?.length;
    const behind = (await this.applications()).filter(({ status }) => !isSynced(status));
    const example = behind[0] && { name: behind[0].metadata.name, ...behind[0].status, history: undefined };
    expect({ behind: behind.length, example }).toEqual({ behind: 0 });
  }

  private manifestsOf(index: number): Manifest[] {
    const [name, { generation }] = [this.names[index], this];
    const value = `${PUBLIC_MARK}-${generation}`;
    return [
      secret(`${name}-password`, { value: `${SECRET_MARK}-${name}-${generation}` }),
      ...(index % 4 === 0 ? [configMap(`${name}-only-in-${generation}`, { value })] : []),
    ];
  }
}
