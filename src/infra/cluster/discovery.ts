import { type Json, listAt, textAt } from '../../lib/json.js';
import { joinApiVersion } from '../../domain/resource.js';
import { type KubeClient, succeeded } from './client.js';
import { classify, RequestFailedError } from './failures.js';

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(',');
/** How old the list of all kinds may be. A single kind is looked up again whenever it is missed. */
const MAX_AGE_MS = 10_000;

export const ARGO_API = '/apis/argoproj.io/v1alpha1';

export interface ApiResource {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  verbs: string[];
}

interface Group {
  /** The most preferred version first. */
  resources: ApiResource[];
  /** Versions whose server did not answer, so that nobody knows what they hold. */
  staleVersions: string[];
}

/** Whether the text is one segment of a URL path, as every Kubernetes name must be. */
export function isPathSegment(text: unknown): text is string {
  return typeof text === 'string' && !/^\.{0,2}$|[/%]/.test(text) && text.length <= 1024 && text.isWellFormed();
}

/** Without a name, the path of the collection. Throws rather than let a name lead anywhere but to that one object. */
export function pathOf(api: ApiResource, namespace: string, name?: string): string {
  const root = api.group ? `/apis/${api.group}/${api.version}` : `/api/${api.version}`;
  const scoped = api.namespaced && (namespace !== '' || name !== undefined);
  const collection = `${root}${scoped ? `/namespaces/${segment(namespace)}` : ''}/${api.plural}`;
  return name === undefined ? collection : `${collection}/${segment(name)}`;
}

function segment(text: string): string {
  if (!isPathSegment(text)) throw new Error(`${JSON.stringify(text)} cannot be the name of a Kubernetes object`);
  return encodeURIComponent(text);
}

/** Which kinds a cluster serves. */
export class Discovery {
  private readonly documents = new Map<string, { etag?: string; groups: [string, Group][] }>();
  private groups = new Map<string, Group>();
  private readAtMs = -Infinity;
  private running: Promise<unknown> = Promise.resolve();
  private queued?: Promise<void>;

  constructor(private readonly client: KubeClient) {}

  /** The kind in that version, or in the preferred one. Null only if it is certainly not served; doubt throws. */
  async find(group: string, kind: string, version?: string): Promise<ApiResource | null> {
    const known = this.known(group, kind, version);
    if (known) return known;
    await this.refresh();
    const found = this.known(group, kind, version);
    if (!found) await this.confirmAbsence(group, version);
    return found;
  }

  /** What the last refresh said, with no request. */
  known(group: string, kind: string, version?: string): ApiResource | null {
    const matches = (api: ApiResource): boolean => api.kind === kind && (!version || api.version === version);
    return this.groups.get(group)?.resources.find(matches) ?? null;
  }

  /** Every kind in every served version, a group's preferred version first. */
  async all(): Promise<ApiResource[]> {
    if (performance.now() - this.readAtMs > MAX_AGE_MS) await this.refresh();
    return [...this.groups.values()].flatMap((group) => group.resources);
  }

  /** Callers share only a refresh that has not begun: one under way may predate the CRD that the caller just made. */
  refresh(): Promise<void> {
    this.queued ??= this.running.then(() => {
      this.queued = undefined;
      const reading = this.readAll();
      this.running = Promise.allSettled([reading]);
      return reading;
    });
    return this.queued;
  }

  private async readAll(): Promise<void> {
    const documents = await Promise.all([this.read('/api'), this.read('/apis')]);
    this.groups = new Map(documents.flat());
    this.readAtMs = performance.now();
  }

  private async read(path: string): Promise<[string, Group][]> {
    const cached = this.documents.get(path);
    const response = await this.client.request({ method: 'GET', path, accept: AGGREGATED, ifNoneMatch: cached?.etag });
    if (cached && response.status === 304) return cached.groups;
    if (!succeeded(response)) throw new RequestFailedError(`discovery of ${path}`, classify(response));
    if (textAt(response.body, 'kind') !== 'APIGroupDiscoveryList') {
      throw doubt(path, 'the server has no aggregated discovery, which needs Kubernetes 1.27 or later');
    }
    const groups = listAt(response.body, 'items').map(groupOf);
    this.documents.set(path, { etag: response.etag, groups });
    return groups;
  }

  private async confirmAbsence(group: string, version?: string): Promise<void> {
    const known = this.groups.get(group);
    const stale = known?.staleVersions.find((candidate) => !version || candidate === version);
    if (stale) throw doubt(joinApiVersion(group, stale), 'the API is registered, but its server does not answer');
    if (known || !isPathSegment(group)) return;
    // A server that is starting lists only some of its groups, and answers 503 for the others.
    const { status } = await this.client.request({ method: 'GET', path: `/apis/${segment(group)}` });
    if (status >= 500) throw doubt(group, 'the server is still starting');
  }
}

function doubt(subject: string, message: string): RequestFailedError {
  const failure = {
    reason: 'ServerError',
    message: `discovery of ${subject} failed: ${message}`,
    permanent: false,
  } as const;
  return new RequestFailedError('', failure);
}

function groupOf(item: Json): [string, Group] {
  const group = textAt(item, 'metadata', 'name') ?? '';
  const versions = listAt(item, 'versions').map((entry) => ({ entry, version: textAt(entry, 'version') ?? '' }));
  const resources = versions.flatMap(({ entry, version }) =>
    listAt(entry, 'resources').map((resource) => ({
      group,
      version,
      kind: textAt(resource, 'responseKind', 'kind') ?? '',
      plural: textAt(resource, 'resource') ?? '',
      namespaced: textAt(resource, 'scope') === 'Namespaced',
      verbs: listAt(resource, 'verbs') as string[],
    })),
  );
  const stale = versions.filter(({ entry }) => textAt(entry, 'freshness') === 'Stale');
  return [
    group,
    { resources: resources.filter((api) => api.kind), staleVersions: stale.map(({ version }) => version) },
  ];
}
