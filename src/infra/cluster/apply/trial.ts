import type { Failure, WriteMethod } from '../../../domain/events/values.js';
import { canonicalJson, differingPaths, type JsonObject, sameJson } from '../../../lib/json.js';
import { type KubeObject, refOf } from '../../../domain/resource.js';
import { type KubeRequest, succeeded } from '../client.js';
import type { Cluster } from '../cluster.js';
import { type ApiResource, pathOf } from '../discovery.js';
import { classify, refusalOf } from '../failures.js';
import { comparableForm } from '../object-digest.js';
import type { Refusal } from '../refusals.js';
import { withLastApplied, withoutNullsAt } from './manifest.js';
import { FIELD_MANAGER } from './ownership.js';
import { MERGE_PATCH, type Precondition, type PreparedWrite } from './write.js';

export interface ApplyOptions {
  serverSide: boolean;
  validate: boolean;
  replace: boolean;
  /** The client-side manager whose fields become ours under server-side apply. */
  migrateFrom: string | null;
  /** Asks for a plain, forced server-side apply under this manager, with no adoption and no repair. */
  fieldManager?: string;
  impersonate?: string;
  /**
   * The manifest that we last applied, if known. Server-side apply forgets that a key was ours once somebody edits it,
   * so this is what lets such a key go when Git drops it. A Secret's values may be concealed.
   */
  previous?: KubeObject;
  /** Applied before differences are computed. */
  withoutIgnored?: (live: KubeObject, predicted: KubeObject) => Promise<[KubeObject, KubeObject]>;
}

export type Assessment =
  | {
      outcome: 'passed';
      /** Paths at which the live object differs from what the write would leave. None means in sync. */
      differences: string[];
      predicted: KubeObject;
      /** Null if it would change nothing at all, ownership and last-applied included. */
      write: PreparedWrite | null;
    }
  | { outcome: 'needs-repair'; write: PreparedWrite; differences: string[]; predicted: KubeObject }
  | { outcome: 'failed'; failure: Failure };

export interface Passed {
  ok: true;
  write: PreparedWrite;
  predicted: KubeObject;
}
export type DryRun = Passed | { ok: false; failure: Failure; refusal: Refusal };

/** No stored object has this version, so an apply that carries it can only create. */
const CREATE_ONLY = { resourceVersion: '1' };

/** Builds the writes for one manifest and one state of its object, and tries them out on the server. */
export class Trial<Live extends KubeObject | null = KubeObject> {
  constructor(
    readonly cluster: Cluster,
    readonly api: ApiResource,
    /** In its stored form. */
    readonly manifest: KubeObject,
    readonly live: Live,
    readonly options: ApplyOptions,
  ) {}

  create(method: WriteMethod, object: KubeObject): PreparedWrite {
    const path = pathOf(this.api, object.metadata.namespace ?? '');
    return { ...this.write(method, { method: 'POST', path, body: object }), precondition: null };
  }

  private apply(object: KubeObject): PreparedWrite {
    return this.write('ServerSideApply', {
      method: 'PATCH',
      query: { force: 'true' },
      contentType: 'application/apply-patch+yaml',
      body: this.fenced(object),
    });
  }

  patch(method: WriteMethod, patch: JsonObject): PreparedWrite {
    return this.write(method, { method: 'PATCH', contentType: MERGE_PATCH, body: this.fenced(patch) });
  }

  replace(object: KubeObject): PreparedWrite {
    return this.write('Replace', { method: 'PUT', body: this.fenced(object) });
  }

  async dryRun(write: PreparedWrite): Promise<DryRun> {
    const response = await this.cluster.client.request({
      ...write.request,
      query: { ...write.request.query, dryRun: 'All' },
    });
    if (succeeded(response)) return { ok: true, write, predicted: response.body as KubeObject };
    return { ok: false, failure: classify(response, this.api), refusal: refusalOf(response) };
  }

  /** A create or a patch loses a null that a custom resource's schema does not allow. An apply fails on it, so we drop it. */
  async dryRunApply(object: KubeObject): Promise<DryRun> {
    const result = await this.dryRun(this.apply(object));
    const causes = result.ok
      ? []
      : result.refusal.causes.filter(({ message }) => /^Invalid value: "?null\b/.test(message));
    if (causes.length === 0) return result;
    const allowed = withoutNullsAt(object, new Set(causes.map(({ field }) => field))) as KubeObject;
    return sameJson(allowed, object) ? result : this.dryRun(this.apply(allowed));
  }

  async differencesFrom(predicted: KubeObject): Promise<string[]> {
    if (!this.live) return [''];
    const differences = contentDifferences(this.live, predicted);
    if (differences.length === 0 || !this.options.withoutIgnored) return differences;
    return contentDifferences(...(await this.options.withoutIgnored(this.live, predicted)));
  }

  async conclude(result: DryRun): Promise<Assessment> {
    if (!result.ok) return { outcome: 'failed', failure: result.failure };
    const { predicted, write } = result;
    const differences = await this.differencesFrom(predicted);
    const isNoOp = differences.length === 0 && this.live !== null && sameJson(asStored(this.live), asStored(predicted));
    return { outcome: 'passed', differences, predicted, write: isNoOp ? null : write };
  }

  private get precondition(): Precondition | null {
    return (
      this.live && { uid: this.live.metadata.uid ?? '', resourceVersion: this.live.metadata.resourceVersion ?? '' }
    );
  }

  private fenced(body: JsonObject): JsonObject {
    return { ...body, metadata: { ...(body.metadata as JsonObject), ...(this.precondition ?? CREATE_ONLY) } };
  }

  private write(method: WriteMethod, request: Partial<KubeRequest> & Pick<KubeRequest, 'method'>): PreparedWrite {
    const { namespace, name } = refOf(this.manifest);
    const { fieldManager = FIELD_MANAGER, validate, impersonate } = this.options;
    const query = { fieldManager, fieldValidation: validate ? 'Strict' : 'Ignore', ...request.query };
    return {
      method,
      precondition: this.precondition,
      request: { path: pathOf(this.api, namespace, name), ...request, query, impersonate },
    };
  }
}

export function contentDifferences(a: KubeObject, b: KubeObject): string[] {
  const contentOf = (object: KubeObject): JsonObject => {
    const form = comparableForm(withLastApplied(object, undefined));
    // So that the first label or annotation is named, like any other.
    return { ...form, metadata: { labels: {}, annotations: {}, ...(form.metadata as JsonObject) } };
  };
  return differingPaths(contentOf(a), contentOf(b));
}

/** Without the times in managedFields, which a dry-run may set although the real write would not. */
function asStored({ metadata, ...content }: KubeObject): JsonObject {
  const managedFields = metadata.managedFields?.map(({ time, ...entry }) => canonicalJson(entry)).sort();
  return { ...content, metadata: { ...metadata, managedFields } };
}
