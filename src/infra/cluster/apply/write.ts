import type { Failure, WriteMethod } from '../../../domain/events/values.js';
import { type JsonObject, textAt, valueAt } from '../../../lib/json.js';
import type { KubeObject, ResourceRef } from '../../../domain/resource.js';
import { ClusterUnreachableError, isGatewayError, type KubeRequest, type KubeResponse, succeeded } from '../client.js';
import type { Cluster } from '../cluster.js';
import { type ApiResource, pathOf } from '../discovery.js';
import { classify, isObjectMissing, RequestFailedError } from '../failures.js';

export const JSON_PATCH = 'application/json-patch+json';
export const MERGE_PATCH = 'application/merge-patch+json';
/** Not the manager of our applies, or the next one would take these keys for dropped ones. */
const BOOKKEEPING_MANAGER = 'synclog';
/** A 500 that passes on the storage's own timeout, after which the write may still land. */
const STORAGE_GAVE_UP =
  /^(Internal error occurred: )?(etcdserver: (request timed out|leader changed)|rpc error: code = (Unavailable|DeadlineExceeded|Canceled|Unknown)|context (deadline exceeded|canceled)|Timeout: )/;

export interface Precondition {
  uid: string;
  resourceVersion: string;
}

export interface PreparedWrite {
  method: WriteMethod;
  /** An auxiliary patch. Once it is sent, the object is to be read and assessed again. */
  purpose?: 'Repair';
  note?: string;
  /** What the request is fenced with. Null if it can only create. */
  precondition: Precondition | null;
  request: KubeRequest;
}

export type WriteResult = { ok: true; object: KubeObject | null; created: boolean } | { ok: false; failure: Failure };

const GONE: WriteResult = { ok: true, object: null, created: false };

export function conflict(code?: number): Failure {
  return {
    reason: 'Conflict',
    message: 'the object changed after it was read',
    ...(code && { code }),
    permanent: false,
  };
}

/** Sends the write once. Throws ClusterUnreachableError if nobody can tell whether it happened. */
export async function sendWrite(
  cluster: Cluster,
  ref: ResourceRef,
  write: Pick<PreparedWrite, 'request' | 'precondition'>,
  auditId: string,
): Promise<WriteResult> {
  const response = await cluster.client.request({ ...write.request, auditId });
  if (succeeded(response)) return { ok: true, object: response.body as KubeObject, created: response.status === 201 };
  if (write.precondition && isObjectMissing(response, ref.name)) return { ok: false, failure: conflict(404) };
  return refused(cluster, ref, response);
}

export type DeleteOptions = {
  precondition: Precondition;
  propagation: 'Foreground' | 'Background' | 'Orphan';
  impersonate?: string;
} & ({ dryRun: true } | { auditId: string });

/** The result's object is what still lingers, or null when it is gone. */
export async function deleteObject(cluster: Cluster, ref: ResourceRef, options: DeleteOptions): Promise<WriteResult> {
  const { uid, resourceVersion } = checked(options.precondition);
  const dryRun = 'dryRun' in options && options.dryRun;
  return withPath(cluster, ref, GONE, async (path, api) => {
    if (dryRun && !(await cluster.dryRuns.covers(api))) return GONE;
    const response = await cluster.client.request({
      method: 'DELETE',
      path,
      // The server heeds only the body's dryRun. The query's is for its audit log.
      query: dryRun ? { dryRun: 'All' } : undefined,
      body: {
        apiVersion: 'v1',
        kind: 'DeleteOptions',
        preconditions: { uid, resourceVersion },
        propagationPolicy: options.propagation,
        dryRun: dryRun ? ['All'] : undefined,
      },
      auditId: 'auditId' in options ? options.auditId : undefined,
      impersonate: options.impersonate,
    });
    const answer = response.body as KubeObject;
    if (succeeded(response)) return lingers(answer) ? { ok: true, object: answer, created: false } : GONE;
    if (isObjectMissing(response, ref.name)) return GONE;
    const result = await refused(cluster, ref, response);
    // Objects go with their CRD.
    return response.status === 404 && !(await cluster.locate(ref)) ? GONE : result;
  });
}

/** Some kinds answer a delete with the object even when it is gone. */
function lingers(answer: KubeObject): boolean {
  if (!textAt(answer, 'metadata', 'deletionTimestamp')) return false;
  const isPodWithoutGrace = answer.kind === 'Pod' && valueAt(answer.metadata, 'deletionGracePeriodSeconds') === 0;
  return !isPodWithoutGrace || Boolean(answer.metadata.finalizers?.length);
}

export async function patchMetadata(
  cluster: Cluster,
  ref: ResourceRef,
  options: { precondition: Precondition; metadata: JsonObject; auditId: string; impersonate?: string },
): Promise<WriteResult> {
  const precondition = checked(options.precondition);
  return withPath(cluster, ref, { ok: false, failure: conflict() }, (path) => {
    const request: KubeRequest = {
      method: 'PATCH',
      path,
      query: { fieldManager: BOOKKEEPING_MANAGER },
      contentType: MERGE_PATCH,
      body: { metadata: { ...options.metadata, ...precondition } },
      impersonate: options.impersonate,
    };
    return sendWrite(cluster, ref, { request, precondition }, options.auditId);
  });
}

/** The server takes an empty resourceVersion for no condition at all. */
function checked({ uid, resourceVersion }: Precondition): Precondition {
  if (!uid || !resourceVersion) throw new Error('A write needs the uid and the resourceVersion that were read');
  return { uid, resourceVersion };
}

async function withPath(
  cluster: Cluster,
  ref: ResourceRef,
  ifAbsent: WriteResult,
  write: (path: string, api: ApiResource) => Promise<WriteResult>,
): Promise<WriteResult> {
  try {
    const api = await cluster.locate(ref);
    return api ? await write(pathOf(api, ref.namespace, ref.name), api) : ifAbsent;
  } catch (error) {
    if (error instanceof RequestFailedError) return { ok: false, failure: error.failure };
    throw error;
  }
}

async function refused(cluster: Cluster, ref: ResourceRef, response: KubeResponse): Promise<WriteResult> {
  const failure = classify(response, ref);
  if (failure.reason === 'ServerError' && leavesResultUnknown(response)) {
    throw new ClusterUnreachableError(cluster.client.server, `it did not finish a write (${response.status})`);
  }
  // The version may have just left its CRD. The next try should know.
  if (failure.reason === 'KindMissing') await Promise.allSettled([cluster.discovery.refresh()]);
  return { ok: false, failure };
}

function leavesResultUnknown({ status, body }: KubeResponse): boolean {
  if (isGatewayError(status) || (status >= 500 && textAt(body, 'kind') !== 'Status')) return true;
  return textAt(body, 'reason') === 'ServerTimeout' || STORAGE_GAVE_UP.test(textAt(body, 'message') ?? '');
}
