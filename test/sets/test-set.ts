import { expect } from '@jest/globals';
import type { Json } from '../../dev/kube-api.js';
import { allPages } from '../support/record.js';
import { IN_CLUSTER, type Stage } from '../support/stage.js';
import { eventually, uniqueName } from '../support/wait.js';

const ARGO = 'argoproj.io/v1alpha1';

export const listOf = (...ids: string[]) => ({ list: { elements: ids.map((id) => ({ id })) } });

/** An ApplicationSet whose Applications are named `<set>-<id>`, with a repository of its own. */
export class TestSet {
  readonly name = uniqueName('set');
  readonly repository;

  constructor(private readonly stage: Stage) {
    this.repository = stage.git.createRepository();
    this.repository.commit({ 'empty/README.md': 'Nothing to apply' });
  }

  get address() {
    return { apiVersion: ARGO, kind: 'ApplicationSet', namespace: this.stage.namespace, name: this.name };
  }

  addressOf(id: string) {
    return { ...this.address, kind: 'Application', name: `${this.name}-${id}` };
  }

  manifest({ id = '{{id}}', metadata = {}, spec = {}, ...rest }: Json) {
    const template = {
      metadata: { name: `${this.name}-${id}`, ...metadata },
      spec: {
        project: 'default',
        source: { repoURL: this.repository.url, path: 'empty' },
        destination: { server: IN_CLUSTER, namespace: this.name },
        ...spec,
      },
    };
    const { namespace, name, ...type } = this.address;
    return { ...type, metadata: { namespace, name }, spec: { template, ...rest } };
  }

  async create(fields: Json): Promise<this> {
    await this.stage.api.create(this.manifest(fields));
    return this;
  }

  edit(spec: Json) {
    return this.stage.api.patch(this.address, { spec });
  }

  /** Waits until the generators have been asked again. */
  async refresh(): Promise<void> {
    const key = 'argocd.argoproj.io/application-set-refresh';
    await this.stage.api.patch(this.address, { metadata: { annotations: { [key]: 'true' } } });
    await eventually(async () => !(await this.stage.api.get(this.address)).metadata.annotations?.[key]);
  }

  approve(time = new Date().toISOString()) {
    const annotations = { 'argocd.argoproj.io/deletion-approved': time };
    return this.stage.api.patch(this.address, { metadata: { annotations } }, { fieldManager: 'approver' });
  }

  async ids(): Promise<string[]> {
    const all = await this.stage.api.list({ ...this.address, kind: 'Application' });
    const names = all.map(({ metadata }) => metadata.name as string);
    return names.filter((name) => name.startsWith(this.name)).map((name) => name.slice(this.name.length + 1));
  }

  has(...ids: string[]) {
    return eventually(async () => expect(await this.ids()).toEqual(ids));
  }

  application(id: string): Promise<Json> {
    return eventually(() => this.stage.api.get(this.addressOf(id)));
  }

  /** Waits until the condition is true, and gives its message. */
  condition(type: string, containing = ''): Promise<string> {
    return eventually(async () => {
      const { status } = await this.stage.api.get(this.address);
      const wanted = { type, status: 'True', message: expect.stringContaining(containing) };
      expect(status?.conditions).toContainEqual(expect.objectContaining(wanted));
      return status.conditions.find((condition: Json) => condition.type === type).message;
    });
  }

  async events(...types: string[]): Promise<Json[]> {
    const stream = `applicationset/${this.stage.namespace}/${this.name}`;
    const all = await allPages(this.stage.synclog, '/api/v1/events');
    return all.filter((event) => event.stream === stream && (types.length === 0 || types.includes(event.type)));
  }

  /** Its intents, as lines such as `delete a`. */
  async writes(): Promise<string[]> {
    const intents = await this.events('ApplicationWriteStarted');
    return intents.map(({ data }) => `${data.action} ${data.resource.name.slice(this.name.length + 1)}`);
  }
}
