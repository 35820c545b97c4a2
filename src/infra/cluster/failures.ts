import type { Failure, FailureReason } from '../../domain/events/values.js';
import { type Json, listAt, textAt } from '../../lib/json.js';
import { isSecret } from '../../domain/resource.js';
import type { KubeResponse } from './client.js';
import { type Cause, describeRefusal, describeSecretRefusal, type Refusal } from './refusals.js';

export class RequestFailedError extends Error {
  override readonly name = 'RequestFailedError';

  constructor(
    subject: string,
    readonly failure: Failure,
  ) {
    super(subject ? `${subject}: ${failure.message}` : failure.message);
  }
}

type Answer = Pick<KubeResponse, 'status' | 'body'>;
type Verdict = [reason: FailureReason, permanent: boolean];

const WEBHOOK_UNREACHABLE = /^Internal error occurred: failed calling webhook |^conversion webhook for .* failed/;
const DENIED =
  /^admission webhook "[^"]*" denied|^\S+ "[^"]*" is forbidden: (ValidatingAdmissionPolicy|violates PodSecurity)/;
/** Things that a controller or another application may yet provide. */
const NOT_YET =
  /is forbidden: (exceeded quota|status unknown for quota|error looking up service account|no PriorityClass|pod rejected: RuntimeClass|not yet ready)|custom resource definition is terminating/;
const IMMUTABLE =
  /\bimmutable\b|updates to \S+ spec for fields other than|may not change|cannot change roleRef|updates to \w+ are forbidden|may not be changed|cannot be changed/i;
/** The server's 500s that are the manifest's fault. */
const MALFORMED =
  /^failed to create (typed patch object|manager for existing fields)|^failed to (merge config|convert new object)|^unable to find api field|^(map: .* )?does not contain declared merge key|^map: .* does not contain declared merge key|^(json: )?cannot unmarshal|^illegal base64|^quantities must match|^unable to parse quantity|^error decoding|^The order in patch list/s;
const TOO_LARGE = /^(rpc error: code = ResourceExhausted|etcdserver: request is too large|Request entity too large)/;

/** Whether the server says that this very object is absent, rather than its kind or the path to it. */
export function isObjectMissing({ status, body }: Answer, name: string): boolean {
  return status === 404 && textAt(body, 'reason') === 'NotFound' && textAt(body, 'details', 'name') === name;
}

/** What an error response means. For a Secret, none of the server's own words are passed on. */
export function classify(response: Answer, subject?: { group: string; kind: string }): Failure {
  const refusal = refusalOf(response);
  const [reason, permanent] = judge(refusal);
  const { message, field } =
    subject && isSecret(subject) ? describeSecretRefusal(refusal, reason) : describeRefusal(refusal);
  return { reason, message, ...(field && { field }), code: refusal.code, permanent };
}

export function refusalOf({ status, body }: Answer): Refusal {
  const causeOf = (cause: Json): Cause => ({
    type: textAt(cause, 'reason') ?? '',
    field: textAt(cause, 'field') ?? '',
    message: textAt(cause, 'message') ?? '',
  });
  return {
    code: status,
    reason: textAt(body, 'reason') ?? '',
    message: typeof body === 'string' ? body : (textAt(body, 'message') ?? ''),
    about: { kind: textAt(body, 'details', 'kind') ?? '', name: textAt(body, 'details', 'name') ?? '' },
    causes: listAt(body, 'details', 'causes').map(causeOf),
  };
}

function judge(refusal: Refusal): Verdict {
  const { code, message, causes } = refusal;
  if (DENIED.test(message)) return ['Denied', true];
  if (WEBHOOK_UNREACHABLE.test(message)) return ['WebhookUnreachable', false];
  if (causes.some((cause) => cause.type === 'NamespaceTerminating')) return ['NamespaceTerminating', false];
  if (code === 413 || TOO_LARGE.test(message)) return ['TooLarge', true];
  if (code === 429) return ['Throttled', false];
  if (code === 409) return ['Conflict', false];
  if (code === 404) return judgeNotFound(refusal);
  if (code === 403 || code === 405) return ['Forbidden', !NOT_YET.test(message)];
  if (code === 400 || code === 415 || code === 422) return judgeInvalid(causes);
  return MALFORMED.test(message) ? ['Invalid', true] : ['ServerError', false];
}

function judgeNotFound({ about }: Refusal): Verdict {
  if (about.kind === 'namespaces') return ['NamespaceMissing', false];
  // With a name, it is something that the object refers to, such as the Role of a RoleBinding.
  return [about.name ? 'Invalid' : 'KindMissing', false];
}

function judgeInvalid(causes: Cause[]): Verdict {
  // A dump of the value comes before the server's verdict, and may hold any word.
  const isImmutable = ({ message }: Cause): boolean =>
    IMMUTABLE.test(message.startsWith('Forbidden') ? message.slice(0, 200) : message.slice(message.lastIndexOf(': ')));
  if (causes.some(({ field }) => field === 'metadata.uid')) return ['Conflict', false];
  if (
    causes.some(({ type, field }) => type === 'FieldValueTooLong' && /^(metadata\.annotations|data|\[\])?$/.test(field))
  ) {
    return ['TooLarge', true];
  }
  // Recreating an object helps only if nothing else is wrong with its manifest, which its creation's dry-run shows.
  return [causes.some(isImmutable) ? 'Immutable' : 'Invalid', true];
}
