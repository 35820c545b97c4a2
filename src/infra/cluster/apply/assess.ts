import type { Failure } from '../../../domain/events/values.js';
import { listAt, sameJson, valueAt } from '../../../lib/json.js';
import { type KubeObject, refOf, splitApiVersion } from '../../../domain/resource.js';
import type { Cluster } from '../cluster.js';
import { type ApiResource, isPathSegment } from '../discovery.js';
import { RequestFailedError } from '../failures.js';
import { comparableForm } from '../object-digest.js';
import type { Refusal } from '../refusals.js';
import { assessClientSide, assessReplacement } from './client-side.js';
import { explain, TOO_LARGE_NOTE } from './explain.js';
import {
  declaredPart,
  dropNulls,
  findFault,
  invalid,
  lastAppliedText,
  storedForm,
  withLastApplied,
  withoutNulls,
} from './manifest.js';
import { assessServerSide } from './server-side.js';
import { type ApplyOptions, type Assessment, Trial } from './trial.js';
import { conflict, type PreparedWrite } from './write.js';

export type { ApplyOptions, Assessment, PreparedWrite };

const MAX_READS = 5;

interface Subject {
  cluster: Cluster;
  api: ApiResource;
  declared: KubeObject;
  options: ApplyOptions;
}

/**
 * Finds the write that would make `live` what `desired` says, and has the server dry-run it. If only the object's
 * status has moved on since it was read, the write is fenced with the newer resourceVersion. For an absent object,
 * the one difference is the empty path. Throws ClusterUnreachableError.
 */
export async function assess(
  cluster: Cluster,
  desired: KubeObject,
  live: KubeObject | null,
  options: ApplyOptions,
): Promise<Assessment> {
  try {
    const subject = await subjectOf(cluster, desired, options);
    const assessment = live ? await assessCurrent(subject, live) : await assessAbsent(subject);
    if (assessment.outcome !== 'failed') return assessment;
    if (assessment.failure.reason === 'KindMissing') {
      // What we knew of the kind was out of date. A second look throws the better message.
      await cluster.discovery.refresh();
      await subjectOf(cluster, desired, options);
    }
    return { outcome: 'failed', failure: explain(assessment.failure, desired) };
  } catch (error) {
    return { outcome: 'failed', failure: failureOf(error) };
  }
}

/** Why the manifest could not be created once the present object is gone, or null if it could. */
export async function assessCreation(
  cluster: Cluster,
  desired: KubeObject,
  options: ApplyOptions,
): Promise<Failure | null> {
  try {
    const { api, declared } = await subjectOf(cluster, desired, options);
    const manifest = withoutNulls(storedForm(declared));
    const trial = new Trial(cluster, api, manifest, null, options);
    // Only a create validates the manifest by itself before it notices that the name is taken.
    const created = await trial.dryRun(trial.create('Create', manifest));
    if (!created.ok && !(await isOnlyInTheWay(trial, created.refusal))) return explain(created.failure, desired);
    if (options.replace || (!options.serverSide && lastAppliedText(declared, null))) return null;
    const applied = await trial.dryRunApply(manifest);
    const isUnfit = !applied.ok && applied.failure.code === 500 && applied.failure.permanent;
    return isUnfit ? explain(applied.failure, desired) : null;
  } catch (error) {
    return failureOf(error);
  }
}

/** Whether a create was refused only for what the present object holds: its name, its share of a quota, its node ports. */
async function isOnlyInTheWay({ cluster, manifest, options }: Trial<null>, refusal: Refusal): Promise<boolean> {
  if (refusal.reason === 'AlreadyExists') return true;
  const overQuota = refusal.code === 403 && refusal.message.includes('is forbidden: exceeded quota');
  const takenPorts = refusal.causes.map(({ message }) =>
    Number(/(\d+): provided port is already allocated/.exec(message)?.[1]),
  );
  if (!overQuota && !takenPorts.some(Boolean)) return false;
  const present = await cluster.get(refOf(manifest), { impersonate: options.impersonate });
  const held = listAt(present, 'spec', 'ports').map((port) => valueAt(port, 'nodePort'));
  return present !== null && (overQuota || takenPorts.every((port) => held.includes(port)));
}

function failureOf(error: unknown): Failure {
  if (error instanceof RequestFailedError) return error.failure;
  throw error;
}

async function subjectOf(cluster: Cluster, desired: KubeObject, options: ApplyOptions): Promise<Subject> {
  const fault = findFault(desired, options.validate);
  if (fault) throw new RequestFailedError('', fault);
  const { group, version } = splitApiVersion(desired.apiVersion);
  const api = version ? await cluster.discovery.find(group, desired.kind, version) : null;
  if (!api) {
    const served = cluster.discovery.known(group, desired.kind);
    const message = `the cluster does not serve ${desired.kind} in ${desired.apiVersion}${served ? `; it does in ${served.version}` : ''}`;
    throw new RequestFailedError('', { reason: 'KindMissing', message, permanent: false });
  }
  const declared = declaredPart(desired);
  if (!api.namespaced) delete declared.metadata.namespace;
  else if (!isPathSegment(declared.metadata.namespace)) {
    throw new RequestFailedError('', invalid('metadata.namespace', `a ${desired.kind} needs the name of a namespace`));
  }
  return { cluster, api, declared, options };
}

async function assessAbsent({ cluster, api, declared, options }: Subject): Promise<Assessment> {
  const manifest = withoutNulls(storedForm(declared));
  const trial = new Trial(cluster, api, manifest, null, options);
  const attempt = async (write: PreparedWrite): Promise<Assessment> => trial.conclude(await trial.dryRun(write));
  if (options.replace && !options.fieldManager) return attempt(trial.create('Create', manifest));
  if (options.serverSide || options.fieldManager) return trial.conclude(await trial.dryRunApply(manifest));
  const lastApplied = lastAppliedText(declared, null);
  if (lastApplied)
    return attempt(trial.create('ClientSideApply', withLastApplied(dropNulls(manifest) as KubeObject, lastApplied)));
  return asFallback(await trial.conclude(await trial.dryRunApply(manifest)));
}

/** A dry-run carries the fence of its write, so it fails when a controller has written the status in between. */
async function assessCurrent(subject: Subject, given: KubeObject): Promise<Assessment> {
  const { cluster, api, declared, options } = subject;
  const read = (): Promise<KubeObject | null> =>
    cluster.get(refOf(declared), { version: api.version, impersonate: options.impersonate });
  let live = given.apiVersion === declared.apiVersion ? given : await read();
  for (let reads = 0; live && live.metadata.uid === given.metadata.uid && reads < MAX_READS; reads++) {
    const assessment = await assessPresent(subject, live);
    if (assessment.outcome !== 'failed' || !mayBeStale(assessment.failure)) return assessment;
    const current = await read();
    if (current?.metadata.resourceVersion === live.metadata.resourceVersion) return assessment;
    live = current && sameJson(comparableForm(current), comparableForm(live)) ? current : null;
  }
  return { outcome: 'failed', failure: conflict() };
}

function mayBeStale({ reason, code }: Failure): boolean {
  return reason === 'Conflict' || code === 404;
}

async function assessPresent({ cluster, api, declared, options }: Subject, live: KubeObject): Promise<Assessment> {
  const trial = new Trial(cluster, api, storedForm(declared), live, options);
  if (options.fieldManager) return trial.conclude(await trial.dryRunApply(withoutNulls(trial.manifest)));
  if (options.replace) return assessReplacement(trial);
  if (options.serverSide) return assessServerSide(trial);
  const lastApplied = lastAppliedText(declared, live);
  return lastApplied ? assessClientSide(trial, lastApplied) : asFallback(await assessServerSide(trial));
}

function asFallback(assessment: Assessment): Assessment {
  if (assessment.outcome === 'passed' && assessment.write) {
    return { ...assessment, write: { ...assessment.write, note: TOO_LARGE_NOTE } };
  }
  if (assessment.outcome !== 'failed' || assessment.failure.code !== 500 || !assessment.failure.permanent)
    return assessment;
  // Opting out of server-side apply, the usual advice, is no way out here.
  const message = `${assessment.failure.message} (${TOO_LARGE_NOTE})`;
  return { outcome: 'failed', failure: { ...assessment.failure, message } };
}
