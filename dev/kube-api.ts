import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests read whatever field they are about
export type Json = any;

export interface KubeCredentials {
  server: string;
  token: string;
  /** PEM. */
  ca: string;
}

export interface KindAddress {
  apiVersion: string;
  kind: string;
  namespace?: string;
}

/** An object is named by its address, or by the object itself. */
export type ObjectAddress = (KindAddress & { name: string }) | Manifest;

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name?: string; namespace?: string; [field: string]: Json };
  [field: string]: Json;
}

export interface KubeResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: Json;
}

type Query = Record<string, string>;

const patchContentTypes = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

export interface PatchOptions {
  type?: keyof typeof patchContentTypes;
  subresource?: string;
  fieldManager?: string;
  query?: Query;
}

export class KubeApiError extends Error {
  constructor(
    request: string,
    readonly status: number,
    readonly body: Json,
  ) {
    super(`${request}: ${status} ${body?.message ?? body}`);
  }
}

const fieldManager = 'test';

function withQuery(path: string, query: Query): string {
  const search = new URLSearchParams(query).toString();
  return search ? `${path}?${search}` : path;
}

function addressOf(target: ObjectAddress): KindAddress & { name?: string } {
  const { name, namespace } = 'metadata' in target ? target.metadata : target;
  return { apiVersion: target.apiVersion, kind: target.kind, namespace, name };
}

/** A raw JSON client that shares no code with the product, so that it can judge it. */
export class KubeApi {
  private readonly agent: Agent;
  private readonly resources = new Map<string, { name: string; namespaced: boolean }>();

  constructor(private readonly credentials: KubeCredentials) {
    this.agent = new Agent({ keepAlive: true, ca: credentials.ca, timeout: 30_000 });
  }

  /** One request. It gives the response whatever its status. */
  async request(method: string, path: string, body?: Json, headers: Query = {}): Promise<KubeResponse> {
    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const allHeaders = {
      authorization: `Bearer ${this.credentials.token}`,
      ...(payload && { 'content-type': 'application/json', 'content-length': payload.length }),
      ...headers,
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(this.credentials.server + path, { method, agent: this.agent, headers: allHeaders }, resolve)
        .on('error', reject)
        .end(payload);
    });
    const content = await text(response);
    const isJson = response.headers['content-type']?.startsWith('application/json');
    return {
      status: response.statusCode ?? 0,
      headers: response.headers,
      body: isJson ? JSON.parse(content) : content,
    };
  }

  async get(target: ObjectAddress): Promise<Json> {
    return this.send('GET', await this.pathOf(addressOf(target)));
  }

  /** Undefined if the object, or its kind, does not exist. */
  async find(target: ObjectAddress): Promise<Json> {
    return this.get(target).catch(undefinedIfNotFound);
  }

  /** The items, each with its apiVersion and kind. With no namespace, those of all namespaces. */
  async list({ apiVersion, kind, namespace }: KindAddress, query: Query = {}): Promise<Json[]> {
    const list = await this.send('GET', withQuery(await this.pathOf({ apiVersion, kind, namespace }), query));
    return list.items.map((item: Json) => ({ apiVersion, kind, ...item }));
  }

  async create(manifest: Manifest, query: Query = {}): Promise<Json> {
    const path = await this.pathOf({ ...addressOf(manifest), name: undefined });
    return this.send('POST', withQuery(path, { fieldManager, ...query }), manifest);
  }

  /** A forced server-side apply. */
  async apply(manifest: Manifest, options: Omit<PatchOptions, 'type'> = {}): Promise<Json> {
    return this.patch(manifest, manifest, { ...options, type: 'apply', query: { force: 'true', ...options.query } });
  }

  /** A JSON merge patch, unless another type is named. */
  async patch(target: ObjectAddress, patch: Json, options: PatchOptions = {}): Promise<Json> {
    const path = (await this.pathOf(addressOf(target))) + (options.subresource ? `/${options.subresource}` : '');
    const query = { fieldManager: options.fieldManager ?? fieldManager, ...options.query };
    const headers = { 'content-type': patchContentTypes[options.type ?? 'merge'] };
    return this.send('PATCH', withQuery(path, query), patch, headers);
  }

  /** Deleting what is already gone succeeds. */
  async delete(target: ObjectAddress, deleteOptions: Json = { propagationPolicy: 'Background' }): Promise<void> {
    const address = addressOf(target);
    if (!address.name) throw new Error(`Refusing to delete every ${address.kind}: the address has no name`);
    await this.send('DELETE', await this.pathOf(address), deleteOptions).catch(undefinedIfNotFound);
  }

  async createNamespace(name: string): Promise<string> {
    await this.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    return name;
  }

  /** A token of an existing ServiceAccount, good for a day. */
  async serviceAccountToken(namespace: string, name: string): Promise<string> {
    const path = await this.pathOf({ apiVersion: 'v1', kind: 'ServiceAccount', namespace, name });
    const spec = { expirationSeconds: 86_400 };
    const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec };
    return (await this.send('POST', `${path}/token`, body)).status.token;
  }

  /** Drops the kept-alive connections. The next request opens a new one. */
  close(): void {
    this.agent.destroy();
  }

  private async send(method: string, path: string, body?: Json, headers?: Query): Promise<Json> {
    const response = await this.request(method, path, body, headers);
    if (response.status >= 300) throw new KubeApiError(`${method} ${path}`, response.status, response.body);
    return response.body;
  }

  private async pathOf({ apiVersion, kind, namespace, name }: KindAddress & { name?: string }): Promise<string> {
    const base = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    if (!this.resources.has(`${base}/${kind}`)) {
      for (const resource of (await this.send('GET', base)).resources) {
        if (!resource.name.includes('/')) this.resources.set(`${base}/${resource.kind}`, resource);
      }
    }
    const resource = this.resources.get(`${base}/${kind}`);
    if (!resource) throw new KubeApiError(`GET ${base}`, 404, `the server has no kind ${kind}`);
    const scope = resource.namespaced && namespace ? `/namespaces/${namespace}` : '';
    return `${base}${scope}/${resource.name}${name ? `/${encodeURIComponent(name)}` : ''}`;
  }
}

function undefinedIfNotFound(error: unknown): undefined {
  if (error instanceof KubeApiError && error.status === 404) return undefined;
  throw error;
}
