import type { ClusterInfo } from '../../domain/events/values.js';
import { type JsonObject, listAt, textAt, valueAt } from '../../lib/json.js';
import {
  type GroupKind,
  formatRef,
  joinApiVersion,
  type KubeObject,
  refOf,
  type ResourceRef,
} from '../../domain/resource.js';
import { type KubeClient, succeeded } from './client.js';
import { type ApiResource, Discovery, isPathSegment, pathOf } from './discovery.js';
import { DryRunSupport } from './dry-run-support.js';
import { classify, isObjectMissing, RequestFailedError } from './failures.js';

const PAGE_SIZE = 250;
/** Of a list that may be given up. It is a sample, and must be cheap where the objects are large. */
const FIRST_PAGE_SIZE = 100;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const VERSION_MAX_AGE_MS = 60_000;

export interface ListOptions {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  impersonate?: string;
  signal?: AbortSignal;
  /** Asked before each further page, with the number of objects left, or 0 if the server does not tell. */
  wantsRest?: (remaining: number) => boolean | Promise<boolean>;
}

export class Cluster {
  readonly discovery: Discovery;
  readonly dryRuns: DryRunSupport;
  private version?: { text: string; readAtMs: number };

  constructor(
    private current: ClusterInfo,
    readonly client: KubeClient,
  ) {
    this.discovery = new Discovery(client);
    this.dryRuns = new DryRunSupport(client);
  }

  get info(): ClusterInfo {
    return this.current;
  }

  describeAs(info: ClusterInfo): void {
    this.current = info;
  }

  /** How to address an object: in the given version if that is served, else in the preferred one. Null if it cannot exist. */
  async locate(ref: ResourceRef, version?: string): Promise<ApiResource | null> {
    const api =
      (version ? await this.discovery.find(ref.group, ref.kind, version) : null) ??
      (await this.discovery.find(ref.group, ref.kind));
    if (!api || !isPathSegment(ref.name)) return null;
    return (api.namespaced ? isPathSegment(ref.namespace) : ref.namespace === '') ? api : null;
  }

  /** Null only when the object certainly does not exist. Any doubt throws, since absence lets things be created and forgotten. */
  async get(ref: ResourceRef, options: { version?: string; impersonate?: string } = {}): Promise<KubeObject | null> {
    for (let refreshed = false; ; refreshed = true) {
      let api = await this.locate(ref, options.version);
      if (!api && !refreshed && this.discovery.known(ref.group, ref.kind)) {
        // The kind may have been defined anew with the other scope.
        await this.discovery.refresh();
        api = await this.locate(ref, options.version);
      }
      if (!api) return null;
      const path = pathOf(api, ref.namespace, ref.name);
      const response = await this.client.request({ method: 'GET', path, impersonate: options.impersonate });
      if (succeeded(response)) return response.body as KubeObject;
      if (isObjectMissing(response, ref.name)) return null;
      if (response.status !== 404 || refreshed) throw new RequestFailedError(formatRef(ref), classify(response, ref));
      await this.discovery.refresh();
    }
  }

  /** Discovery keeps no subresources, so this asks the server. */
  async hasSubresource(object: KubeObject, name: string): Promise<boolean> {
    const path = `${object.apiVersion.includes('/') ? '/apis' : '/api'}/${object.apiVersion}`;
    const [api, response] = await Promise.all([
      this.locate(refOf(object)),
      this.client.request({ method: 'GET', path }),
    ]);
    if (!succeeded(response)) throw new RequestFailedError(`the kinds of ${object.apiVersion}`, classify(response));
    return listAt(response.body, 'resources').some((one) => textAt(one, 'name') === `${api?.plural}/${name}`);
  }

  /** A kind that is not served has no objects. */
  async list(kind: GroupKind, options: ListOptions = {}): Promise<KubeObject[]> {
    for (let refreshed = false; ; refreshed = true) {
      const api = await this.discovery.find(kind.group, kind.kind);
      const objects: KubeObject[] = [];
      try {
        if (api) await this.forEach(api, options, (object) => objects.push(object));
        return objects;
      } catch (error) {
        if (refreshed || !(error instanceof RequestFailedError) || error.failure.code !== 404) throw error;
        await this.discovery.refresh();
      }
    }
  }

  /** Lists a page at a time, and gives the resourceVersion of the whole list. */
  async forEach(api: ApiResource, options: ListOptions, visit: (object: KubeObject) => void): Promise<string> {
    const type = { apiVersion: joinApiVersion(api.group, api.version), kind: api.kind };
    const query: Record<string, string> = {
      ...selectorsOf(options),
      limit: String(options.wantsRest ? FIRST_PAGE_SIZE : PAGE_SIZE),
    };
    const path = pathOf(api, options.namespace ?? '');
    const accept = options.metadataOnly ? METADATA_ONLY : undefined;
    for (;;) {
      const { impersonate, signal } = options;
      const response = await this.client.request({ method: 'GET', path, query, accept, impersonate, signal });
      if (!succeeded(response)) throw new RequestFailedError(`list of ${api.plural}`, classify(response, api));
      for (const item of listAt(response.body, 'items')) visit(Object.assign(item as JsonObject, type) as KubeObject);
      query.continue = textAt(response.body, 'metadata', 'continue') ?? '';
      query.limit = String(PAGE_SIZE);
      const remaining = Number(valueAt(response.body, 'metadata', 'remainingItemCount') ?? 0);
      if (!query.continue || (await options.wantsRest?.(remaining)) === false)
        return textAt(response.body, 'metadata', 'resourceVersion') ?? '';
    }
  }

  /** As Helm's `--kube-version` and `--api-versions` want them: `1.34.3`, and both `apps/v1` and `apps/v1/Deployment`. */
  async capabilities(): Promise<{ kubeVersion: string; apiVersions: string[] }> {
    const [kubeVersion, resources] = await Promise.all([this.kubeVersion(), this.discovery.all()]);
    const names = resources.flatMap(({ group, version, kind }) => {
      const apiVersion = joinApiVersion(group, version);
      return [apiVersion, `${apiVersion}/${kind}`];
    });
    return { kubeVersion, apiVersions: [...new Set(names)].sort() };
  }

  private async kubeVersion(): Promise<string> {
    if (this.version && performance.now() - this.version.readAtMs < VERSION_MAX_AGE_MS) return this.version.text;
    const response = await this.client.request({ method: 'GET', path: '/version' });
    if (!succeeded(response)) throw new RequestFailedError('the version of Kubernetes', classify(response));
    // A vendor's suffix, as in v1.34.3-eks-1, would make it a pre-release that charts' version ranges refuse.
    const [text = ''] = /\d+\.\d+\.\d+/.exec(textAt(response.body, 'gitVersion') ?? '') ?? [];
    this.version = { text, readAtMs: performance.now() };
    return text;
  }
}

export function selectorsOf({ labelSelector, fieldSelector }: ListOptions): Record<string, string> {
  return { ...(labelSelector && { labelSelector }), ...(fieldSelector && { fieldSelector }) };
}
