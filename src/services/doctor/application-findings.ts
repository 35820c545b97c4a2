import type { ApplicationStatus, ResourceStatus } from '../../domain/application/status.js';
import { ANNOTATIONS, hasSkipReconcile } from '../../domain/annotations.js';
import type { ConditionType, Control } from '../../domain/events/values.js';
import { isObject, type Json, listAt, textAt, valueAt } from '../../lib/json.js';
import { readApplicationSpec } from '../../domain/policy/read-spec.js';
import { unsupportedAnnotations } from '../../domain/policy/support.js';
import { formatRef, type KubeObject, type ResourceRef, resourceKey } from '../../domain/resource.js';
import type { Finding } from '../../contract/index.js';

export interface Examined {
  /** From the cluster, with the status that its controller wrote. */
  live: KubeObject;
  control: Control;
  /** Null unless our comparison is up to date. */
  ours: ApplicationStatus | null;
}

const ARGO_CD_WORKLOAD = /(^|-)argocd-application-controller$/;
/** Those of the spec are found in the live object, and those of the settings are told once. */
const TOLD_ELSEWHERE: ConditionType[] = ['UnsupportedFieldWarning'];

export const blocker = (topic: Finding['topic'], message: string, resource?: ResourceRef): Finding => ({
  severity: 'blocker',
  topic,
  message,
  resource,
});
export const warning: typeof blocker = (...parts) => ({ ...blocker(...parts), severity: 'warning' });

export function applicationFindings({ live, control, ours }: Examined): Finding[] {
  const theirs = control === 'driven' ? undefined : live.status;
  const resources = [...listAt(live, 'status', 'resources'), ...((ours?.resources ?? []) as unknown as Json[])];
  return [
    ...unsupportedFindings(live),
    ...(resources.some(isArgoCdController)
      ? [warning('argo-cd', "it holds Argo CD's own installation, which self-heal would bring back once you stop it")]
      : []),
    ...(ours ? conditionFindings(ours) : [notCompared(live, control)]),
    ...(ours && theirs ? disagreements(ours, theirs) : []),
    ...(ours && control !== 'driven' ? resourceFindings(ours, theirs) : []),
  ];
}

function unsupportedFindings({ spec, metadata }: KubeObject): Finding[] {
  const reading = readApplicationSpec(spec ?? null);
  const fields =
    'problems' in reading ? reading.problems : reading.unknownFields.map((field) => `${field} is not supported`);
  const annotations = unsupportedAnnotations(Object.keys(metadata.annotations ?? {}));
  return [...fields, ...annotations.map((key) => `annotation ${key} is not supported`)].map((message) =>
    blocker('unsupported', message),
  );
}

function isArgoCdController(resource: Json): boolean {
  const isWorkload = ['StatefulSet', 'Deployment'].includes(textAt(resource, 'kind') ?? '');
  return isWorkload && ARGO_CD_WORKLOAD.test(textAt(resource, 'name') ?? '');
}

function notCompared({ metadata }: KubeObject, control: Control): Finding {
  if (control !== 'released') return blocker('not-compared', 'it has not been compared yet; ask again shortly');
  return hasSkipReconcile({ metadata })
    ? warning('not-compared', `it has ${ANNOTATIONS.skipReconcile}, so it is not compared`)
    : blocker('not-compared', 'synclog leaves it alone, and so has not compared it; run serve with --observe');
}

function conditionFindings({ conditions }: ApplicationStatus): Finding[] {
  return conditions
    .filter(({ type }) => !TOLD_ELSEWHERE.includes(type))
    .map(({ type, message }) => {
      if (type === 'UnknownOptionWarning') return blocker('unsupported', message);
      return (type.endsWith('Error') ? blocker : warning)('error', `${type}: ${message}`);
    });
}

function disagreements(ours: ApplicationStatus, theirs: Json): Finding[] {
  const revisionsOf = (status: unknown): string | undefined =>
    listAt(status, 'sync', 'revisions')
      .filter((revision) => typeof revision === 'string')
      .join(', ') || textAt(status, 'sync', 'revision');
  const views = [
    ['sync status', ours.sync.status, textAt(theirs, 'sync', 'status')],
    ['health', ours.health.status, textAt(theirs, 'health', 'status')],
    ['revision', revisionsOf(ours), revisionsOf(theirs)],
  ];
  return views.flatMap(([subject, our, their]) =>
    our && their && our !== their
      ? blocker('disagreement', `its ${subject} is ${our} here, and ${their} for Argo CD`)
      : [],
  );
}

/** What both would change is only a warning: Argo CD's next sync would do the same. */
function resourceFindings(ours: ApplicationStatus, theirs: Json | undefined): Finding[] {
  const listed = listAt(theirs, 'resources').filter((item) => isObject(item) && item.hook !== true);
  const unmatched = new Map(listed.map((item) => [resourceKey(refIn(item)), item]));
  const findings = ours.resources.flatMap((our) => {
    const resource = refIn(our);
    const their = unmatched.get(resourceKey(resource));
    unmatched.delete(resourceKey(resource));
    return our.hook ? [] : (findingOn(resource, our, their, listed.length > 0) ?? []);
  });
  if (ours.sync.status === 'Unknown') return findings;
  const theirsAlone = [...unmatched.values()].map(refIn);
  return [
    ...findings,
    ...theirsAlone.map((ref) => blocker('disagreement', `only Argo CD lists ${formatRef(ref)}`, ref)),
  ];
}

function findingOn(
  resource: ResourceRef,
  our: ResourceStatus,
  their: Json | undefined,
  hasList: boolean,
): Finding | undefined {
  const name = formatRef(resource);
  const theirStatus = textAt(their, 'status');
  if (our.status === 'OutOfSync') {
    const verb = our.requiresPruning ? 'prune' : our.health?.status === 'Missing' ? 'create' : 'change';
    const agrees = theirStatus === 'OutOfSync' && (valueAt(their, 'requiresPruning') === true) === (verb === 'prune');
    // Without a list, Argo CD has never compared this application, and has no view of it.
    const message = `the first sync would ${verb} ${name}${agrees || !hasList ? '' : ", and Argo CD's would not"}`;
    return (agrees ? warning : blocker)(verb === 'prune' ? 'prune' : 'change', message, resource);
  }
  if (our.status !== 'Synced' || !hasList || theirStatus === 'Synced') return undefined;
  return blocker('disagreement', `${name} is Synced here, and ${theirStatus ?? 'not listed'} for Argo CD`, resource);
}

function refIn(item: unknown): ResourceRef {
  const [group = '', kind = '', namespace = '', name = ''] = ['group', 'kind', 'namespace', 'name'].map((key) =>
    textAt(item, key),
  );
  return { group, kind, namespace, name };
}
