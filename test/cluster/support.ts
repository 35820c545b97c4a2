import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { type ApplyOptions, assess, type PreparedWrite } from '../../src/infra/cluster/apply/assess.js';
import { sendWrite } from '../../src/infra/cluster/apply/write.js';
import type { Cluster } from '../../src/infra/cluster/cluster.js';
import { Clusters } from '../../src/infra/cluster/clusters.js';
import type { Failure } from '../../src/domain/events/values.js';
import { refOf, splitApiVersion } from '../../src/domain/resource.js';
import { createLogger } from '../../src/lib/logger.js';
import { type Cluster as TestCluster, sharedCluster } from '../support/servers.js';
import { eventually, uniqueName } from '../support/wait.js';

export const logger = createLogger('silent');

export const CLIENT_SIDE: ApplyOptions = {
  serverSide: false,
  validate: true,
  replace: false,
  migrateFrom: 'kubectl-client-side-apply',
};
export const SERVER_SIDE: ApplyOptions = { ...CLIENT_SIDE, serverSide: true };
export const MODES: [string, ApplyOptions][] = [
  ['client-side', CLIENT_SIDE],
  ['server-side', SERVER_SIDE],
];

export interface Synced {
  object?: any;
  writes: PreparedWrite[];
  failure?: Failure;
}

/** The shared API server, a namespace in it, and the steps that a worker takes for one object. */
export class Bench {
  server!: TestCluster;
  clusters!: Clusters;
  cluster!: Cluster;
  namespace = uniqueName('cluster');

  constructor() {
    beforeAll(async () => {
      this.server = await sharedCluster();
      this.clusters = new Clusters({ kubeconfig: this.server.synclogKubeconfig, readOnly: false, logger });
      this.cluster = this.clusters.local;
      await this.server.api.createNamespace(this.namespace);
    });
    afterAll(() => this.clusters.close());
  }

  object(apiVersion: string, kind: string, content: any = {}): any {
    const metadata = { name: uniqueName(kind.toLowerCase()), namespace: this.namespace, ...content.metadata };
    return { apiVersion, kind, ...content, metadata };
  }

  configMap(data: any = { a: '1' }, metadata = {}): any {
    return this.object('v1', 'ConfigMap', { metadata, data });
  }

  service(spec: any = {}): any {
    return this.object('v1', 'Service', {
      spec: { selector: { app: 'web' }, ports: [{ name: 'http', port: 80 }], ...spec },
    });
  }

  /** Paused, so that it costs the shared controllers little. */
  deployment(container: any = {}, pod: any = {}, spec: any = {}): any {
    const template = podTemplate(container, pod);
    return this.object('apps/v1', 'Deployment', {
      spec: { paused: true, selector: { matchLabels: { app: 'web' } }, template, ...spec },
    });
  }

  job(container: any = {}): any {
    const template = podTemplate(container, { restartPolicy: 'Never' });
    return this.object('batch/v1', 'Job', { spec: { suspend: true, template } });
  }

  async defineKind(crd: any): Promise<void> {
    await this.server.api.apply(crd);
    const versions = crd.spec.versions.map((version: any) => version.name).sort();
    await eventually(async () => {
      const { body } = await this.server.api.request('GET', `/apis/${crd.spec.group}`);
      expect(body.versions.map((version: any) => version.version).sort()).toEqual(versions);
      for (const version of versions) {
        expect(await this.cluster.discovery.find(crd.spec.group, crd.spec.names.kind, version)).not.toBeNull();
      }
    });
  }

  read(manifest: any): Promise<any> {
    return this.cluster.get(refOf(manifest), { version: splitApiVersion(manifest.apiVersion).version });
  }

  /** Reads again after a conflict, which the server's own controllers can cause at any time. */
  async assess(manifest: any, options: ApplyOptions): Promise<any> {
    for (let tries = 0; ; tries++) {
      const assessment = await assess(this.cluster, manifest, await this.read(manifest), options);
      if (assessment.outcome !== 'failed' || assessment.failure.reason !== 'Conflict' || tries > 10) return assessment;
    }
  }

  async differences(manifest: any, options: ApplyOptions): Promise<string[]> {
    const assessment = await this.assess(manifest, options);
    expect(assessment.failure).toBeUndefined();
    return assessment.differences;
  }

  async trySync(manifest: any, options: ApplyOptions): Promise<Synced> {
    const writes: PreparedWrite[] = [];
    while (writes.length <= 3) {
      const { failure, write, predicted } = await this.assess(manifest, options);
      if (failure) return { writes, failure };
      if (!write) return { writes, object: predicted };
      const result = await sendWrite(this.cluster, refOf(manifest), write, randomUUID());
      if (!result.ok && result.failure.reason === 'Conflict') continue;
      if (!result.ok) return { writes, failure: result.failure };
      writes.push(write);
      if (!write.purpose) return { writes, object: result.object };
    }
    throw new Error(`The repairs do not end: ${writes.map((write) => write.note).join(', ')}`);
  }

  /** Gives the object, having checked that it is now in sync and that another sync would send nothing. */
  async sync(manifest: any, options: ApplyOptions): Promise<any> {
    const { failure, object } = await this.trySync(manifest, options);
    expect(failure).toBeUndefined();
    const { predicted, ...after } = await this.assess(manifest, options);
    expect(after).toEqual({ outcome: 'passed', differences: [], write: null });
    return object;
  }

  kubectlApply(manifest: any, ...flags: string[]): Promise<string> {
    return this.server.kubectl(['apply', '-f', '-', ...flags], JSON.stringify(manifest));
  }

  edit(manifest: any, patch: any): Promise<any> {
    const type = Array.isArray(patch) ? 'json' : 'merge';
    return this.server.api.patch(manifest, patch, { type, fieldManager: 'kubectl-edit' });
  }
}

export function podTemplate(container: any = {}, pod: any = {}): any {
  return {
    metadata: { labels: { app: 'web' } },
    spec: { containers: [{ name: 'web', image: 'example.invalid/web:1', ...container }], ...pod },
  };
}

export function widgetCrd(group: string, versions = ['v1']): any {
  const status = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const count = { type: 'integer' };
  const part = { type: 'object', properties: { name: { type: 'string' }, count: { ...count, default: 1 } } };
  const spec = { ...status, properties: { count, typed: part, parts: { type: 'array', items: part } } };
  const schema = { openAPIV3Schema: { type: 'object', properties: { spec, status } } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions: versions.map((name) => ({ name, served: true, storage: name === 'v1', schema })),
    },
  };
}

export function changed(manifest: any, change: (copy: any) => unknown): any {
  const copy = JSON.parse(JSON.stringify(manifest));
  change(copy);
  return copy;
}

export const containerOf = (workload: any): any => workload.spec.template.spec.containers[0];
