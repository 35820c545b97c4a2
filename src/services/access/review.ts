import { type KubeClient, succeeded } from '../../infra/cluster/client.js';
import { type Json, valueAt } from '../../lib/json.js';
import { ApiError } from '../errors.js';

const REVIEWS = {
  TokenReview: { apiVersion: 'authentication.k8s.io/v1', plural: 'tokenreviews' },
  SubjectAccessReview: { apiVersion: 'authorization.k8s.io/v1', plural: 'subjectaccessreviews' },
};

/** How long an answer of Kubernetes about a token or a right is used. */
export const REVIEW_TTL_MS = 5000;

/** Gives the review's `status`. */
export async function review(client: KubeClient, kind: keyof typeof REVIEWS, spec: object): Promise<Json | undefined> {
  const { apiVersion, plural } = REVIEWS[kind];
  const path = `/apis/${apiVersion}/${plural}`;
  const response = await client.request({ method: 'POST', path, body: { apiVersion, kind, spec } }).catch(() => {
    // The cause names the cluster's address, and the caller may be anyone.
    throw new ApiError('unavailable', 'Kubernetes, which checks tokens and rights, does not answer');
  });
  if (succeeded(response)) return valueAt(response.body, 'status');
  throw new ApiError('unavailable', `Kubernetes answered ${response.status} when synclog asked to create ${plural}`);
}
