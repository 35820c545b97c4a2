// Imports no schema, so that the web page can use it without loading zod.
import { ownerName } from '../access/subject.js';
import type { ResourceRef } from '../resource.js';
import { shortRevisions } from '../revisions.js';
import type { DataOf, Draft, EventType } from './index.js';

const name = ({ kind, namespace, name: own }: ResourceRef): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${own}`;
const short = (revisions: string[]): string => shortRevisions(revisions) || 'no revision';
const by = (manager: string | null): string => (manager ? ` by ${manager}` : '');
const list = (paths: string[]): string => (paths.length > 0 ? `: ${paths.join(', ')}` : '');
const few = (names: string[]): string => list(names.length > 5 ? [...names.slice(0, 5), '…'] : names);
const note = (text: string | false | undefined): string => (text ? ` (${text})` : '');

const PURPOSES = {
  Repair: 'a repair before the apply',
  ReleaseHook: "lifting the hook's finalizer",
  Fence: 'fencing off a write of unknown fate',
  Replace: 'to make it anew',
  HookCleanup: 'a hook that is no longer needed',
};

const failed = ({ resource, message }: DataOf<'DryRunFailed'>): string => `${name(resource)}: ${message}`;
const done = (verb: string, { resource, purpose, inferred }: DataOf<'PruneSucceeded'>): string =>
  `${name(resource)} ${verb}${note(purpose && PURPOSES[purpose])}${note(inferred && 'read off the object after a lost answer')}`;
const applying = ({ resource, method, purpose, hook, note: how }: DataOf<'ApplyStarted'>): string =>
  `${name(resource)}: ${purpose ? PURPOSES[purpose] : `${method}${note(hook && `${hook} hook`)}`}${note(how)}`;

const DESCRIBERS: { [Type in EventType]: (data: DataOf<Type>, actor: string) => string } = {
  LogCreated: ({ namespace }) => `the log of namespace ${namespace} began`,
  WatchStarted: ({ unwatchedSince }) =>
    `watching began${note(unwatchedSince !== null && `nothing watched since ${unwatchedSince}`)}`,
  SettingsObserved: ({ manager }) => `settings read${note(manager !== null && `last written by ${manager}`)}`,
  ArchiveStarted: ({ segment, location }) => `about to write ${segment} to ${location}`,
  SegmentArchived: ({ segment, events, blobs }) =>
    `${segment} read back${note(events && `positions ${events.first} to ${events.last}`)}${note(blobs && `blobs: ${blobs.count}`)}`,
  SegmentFreed: ({ segment, events, blobs }) => `${segment}: ${events + blobs} rows left the database`,
  ArchiveFailed: ({ segment, message }) => `${segment} given up: ${message}`,
  RequestRefused: ({ action, reason }) => `${action} refused: ${reason}`,
  PolicyObserved: ({ manager }) => `policy read${note(manager !== null && `last written by ${manager}`)}`,
  PolicyRejected: ({ message }) => `policy not taken: ${message}`,
  SignedIn: ({ method, subject }, actor) => `${actor} signed in by ${method}${note(subject !== actor && subject)}`,
  SignInRefused: ({ account, reason }) => `sign-in${account === null ? '' : ` as ${account}`} refused: ${reason}`,
  SignedOut: (_, actor) => `${actor} signed out`,
  TokenWriteStarted: ({ action, id, owner }) => `about to ${action} token ${id} of ${ownerName(owner)}`,
  TokenCreated: ({ id, owner }) => `token ${id} of ${ownerName(owner)} made`,
  TokenRevoked: ({ id, owner }) => `token ${id} of ${ownerName(owner)} revoked`,
  TokenWriteFailed: ({ id, owner, message }) => `token ${id} of ${ownerName(owner)}: ${message}`,
  CallerWriteStarted: ({ action, resource, note: what, fields = [], reason }) =>
    `${what ?? name(resource)}: ${action}${few(fields)}${note(reason)}`,
  CallerWriteSucceeded: ({ action, resource, inferred }) =>
    `${name(resource)}: ${action} done${note(inferred && 'read off the object after a lost answer')}`,
  CallerWriteFailed: ({ action, resource, message }) => `${name(resource)}: ${action} failed: ${message}`,
  KeyRotationStarted: ({ generation, reason }) => `about to store generation ${generation} of the keys${note(reason)}`,
  KeysRotated: ({ generation, keys }) => `generation ${generation} in use, with the signing key ${keys.signing}`,
  KeyRotationFinished: ({ generation, resealed: { values, sessions } }) =>
    `sealed again under generation ${generation}: values ${values}, sessions ${sessions}`,
  KeyRotationFailed: ({ generation, message }) => `generation ${generation} was not stored: ${message}`,
  BlobRedacted: ({ digest, reason }) => `${digest} erased: ${reason}`,

  ApplicationObserved: ({ changed, manager, control }) =>
    `${changed.length > 0 ? 'changed' : 'seen'}${by(manager)}${list(changed)}${note(control !== 'driven' && control)}`,
  ApplicationPruned: ({ parent, operation, revisions }) =>
    operation === null
      ? `deleted by ApplicationSet ${parent}`
      : `deleted by operation ${operation} of ${parent}, at ${short(revisions)}`,
  ApplicationRemoved: () => 'the Application is gone',
  ContextObserved: ({ cluster, project }) =>
    `destination ${cluster?.server ?? 'unknown'}${note(project === null && 'no such project')}`,
  StatusImported: () => 'the resources in its status joined the inventory',
  SyncObserved: ({ origin, phase, revisions }, actor) =>
    `${actor.startsWith('manager:synclog/') ? 'an unrecorded' : "another controller's"} sync to ${short(revisions)}: ${phase} (${origin})`,
  RefreshRequested: ({ hard, cause }) => `${hard ? 'hard refresh' : 'refresh'} (${cause})`,
  ResourceChanged: ({ resource, live, manager }) =>
    `${name(resource)} ${live ? `changed${by(manager)}${note(live.health?.status)}` : 'is gone'}`,
  CausesObserved: ({ resource, health, causes }) =>
    `${name(resource)}: ${causes.map(({ message }) => message).join('; ') || (health.message ?? health.status)}`,
  ResourceEdited: ({ resource, manager, fields }) => `${name(resource)} was edited${by(manager)}${few(fields)}`,
  OrphansObserved: ({ count }) => `${count} orphaned resources`,
  ProjectObserved: ({ changed, manager }) => `${changed.length > 0 ? 'changed' : 'seen'}${by(manager)}${list(changed)}`,
  ProjectRemoved: () => 'the project is gone',

  RevisionObserved: ({ revisions }) => `the target is ${short(revisions)}`,
  RevisionFailed: ({ message }) => message,
  ManifestsRendered: ({ revisions, commits }) => `manifests of ${short(revisions)}${note(commits[0]?.subject)}`,
  RenderFailed: ({ message }) => message,
  SealedValuesLost: ({ count }) => `the secret values of ${count} manifests are lost`,
  ResourcesCompared: ({ cluster }) => `compared with ${cluster}`,
  DriftDetected: ({ resource, deleted, fields, manager }) =>
    `${name(resource)} was ${deleted ? 'deleted' : 'edited'}${by(manager)}${list(fields)}`,
  ClusterUnreachable: ({ message }) => message,
  StatusChanged: ({ sync, health, revisions }) => `${sync}, ${health} at ${short(revisions)}`,
  ConditionSet: ({ type, message }) => `${type}: ${message}`,
  ConditionCleared: ({ type }) => `${type} cleared`,

  SyncRequested: ({ trigger, reason }) => `${trigger}${note(reason)}`,
  TerminateRequested: ({ reason }, actor) => `asked to stop by ${actor}${note(reason)}`,
  SyncSuperseded: ({ message }) => message,
  OperationReleased: ({ reason }) => reason,
  OperationStarted: ({ trigger, render, dryRun, overrides }) =>
    `${trigger}${render ? ` at ${short(render.revisions)}` : ''}${note(dryRun && 'dry run')}${note(overrides.length > 0 && `other ${overrides.join(' and ')} than the target`)}`,
  PlanCreated: ({ attempt, tasks, revisions, signedBy }) =>
    `attempt ${attempt}: ${tasks} tasks for ${short(revisions)}${signedBy ? `, signed by ${signedBy.join(', ')}` : ''}`,
  WaveStarted: ({ phase, wave }) => `${phase}, wave ${wave}`,
  OperationWaiting: ({ message }) => message,
  ResourceChecked: ({ resource, live, refusal }) =>
    `${name(resource)}: ${refusal?.message ?? (live ? 'present' : 'absent')}`,
  TargetChecked: ({ revisions, failure }) => failure?.message ?? `before pruning, the target is ${short(revisions)}`,
  DryRunPassed: ({ resource, live, differences, next }) => {
    if (next?.method === 'Delete') return `${name(resource)} can be deleted`;
    return `${name(resource)} ${!live ? 'can be created' : differences.length > 0 ? `would change${list(differences)}` : 'is unchanged'}`;
  },
  DryRunFailed: failed,
  DryRunDeferred: ({ resource, message }) => `${name(resource)}: ${message}`,
  NamespaceApplyStarted: applying,
  NamespaceCreated: (data) => done('created', data),
  NamespaceUpdated: (data) => done('updated', data),
  NamespaceApplyFailed: failed,
  ApplyStarted: applying,
  ApplySucceeded: (data) => done(data.created ? 'created' : 'written', data),
  ApplyFailed: failed,
  PruneStarted: ({ resource, purpose }) => `${name(resource)}: delete${note(purpose && PURPOSES[purpose])}`,
  PruneSucceeded: (data) => done('deleted', data),
  PruneFailed: failed,
  PruneSkipped: ({ resource, message }) => `${name(resource)} ${message}`,
  ResourceRead: ({ resource, live, failure }) =>
    `${name(resource)}: ${failure?.message ?? (live ? (live.health?.status ?? 'present') : 'gone')}`,
  HookSucceeded: ({ resource }) => `${name(resource)} completed`,
  WaitFailed: failed,
  EvidenceRecorded: ({ resource }) => `saved the exit states and Events of ${name(resource)}`,
  AttemptFailed: ({ attempt, message, failures: [first] }) =>
    `attempt ${attempt}: ${first ? `${name(first.resource)}: ${first.message}` : message}`,
  RetryScheduled: ({ attempt, at }) => `attempt ${attempt} at ${at}`,
  AttemptStarted: ({ attempt }) => `attempt ${attempt}`,
  OperationSucceeded: ({ message }) => message,
  OperationFailed: ({ message }) => message,

  DependenciesObserved: ({ dependencies }) =>
    dependencies.map(({ name: own, status }) => `${own} ${status}`).join(', ') || 'no dependencies',
  SyncWarned: ({ message }) => message,
  RollbackTriggered: ({ cause, from, to }) => `from ${short(from)} back to ${short(to)} (${cause})`,
  PrunesHeld: ({ message }) => message,
  DeletionApproved: ({ count, reason }, actor) => `${actor} approved ${count} deletions${note(reason)}`,
  LogGapFound: ({ since, until, applications }) =>
    `the log lacks what happened ${since ? `from ${since} ` : ''}until ${until}, by the status of ${applications} of the Applications`,
  EventsLost: ({ until }) => `events up to ${until} are lost, so deletions wait`,
  DeletionsResumed: ({ reason }, actor) => `deletions resumed by ${actor}${note(reason)}`,
  ApplicationPaused: ({ reason, until }, actor) => `paused by ${actor}${until ? ` until ${until}` : ''}: ${reason}`,
  ApplicationResumed: ({ basedOn, reason }, actor) =>
    basedOn === undefined ? `resumed by ${actor}${note(reason)}` : 'the pause ran out',

  ApplicationSetObserved: ({ changed, manager, control }) =>
    `${changed.length > 0 ? 'changed' : 'seen'}${by(manager)}${list(changed)}${note(control !== 'driven' && control)}`,
  ApplicationSetRemoved: () => 'the ApplicationSet is gone',
  ApplicationSetContextObserved: ({ settings }) =>
    `settings, projects and clusters read${note(`policy ${settings.policy}`)}`,
  GenerationRequested: ({ cause }) => `refresh (${cause})`,
  ApplicationsGenerated: ({ count, commits }) =>
    `${count} Applications${commits.length > 0 ? ` at ${short(commits.map(({ revision }) => revision))}` : ''}${note(commits[0]?.commit?.subject)}`,
  GenerationFailed: ({ message }) => message,
  GeneratedApplicationsObserved: ({ applications }) =>
    `changed${few(applications.map(({ name: own, live }) => `${own}${note(!live && 'gone')}`))}`,
  GeneratedApplicationsCompared: ({ applications }) =>
    `${applications.filter(({ differences }) => differences.length > 0).length} of ${applications.length} differ`,
  DeletionHeld: ({ applications, of }) =>
    `deleting ${applications.length} of ${of} waits for approval${few(applications.map((one) => one.name))}`,
  DeletionWithdrawn: ({ applications }) => `no longer to be deleted${few(applications)}`,
  SetDeletionApproved: ({ applications, reason }, actor) =>
    `${actor} approved ${applications.length} deletions${note(reason)}`,
  ApplicationWriteStarted: ({ action, resource, fields = [] }) => `${name(resource)}: ${action}${list(fields)}`,
  ApplicationWriteSucceeded: ({ action, resource, inferred }) =>
    `${name(resource)}: ${action} done${note(inferred && 'read off the object after a lost answer')}`,
  ApplicationWriteFailed: ({ action, resource, message }) => `${name(resource)}: ${action} failed: ${message}`,
  ApplicationDryRunPassed: ({ resource }) => `${name(resource)} can be written again`,

  NotifiedObserved: ({ keys }) => `Argo CD has noted ${keys.length} notices as sent`,
  NoticeQueued: ({ notice, trigger, cause, receiver, resendOf }) =>
    `notice ${notice}: ${trigger} of ${cause.stream} for ${receiver.service}${note(receiver.recipient)}${note(resendOf && `${resendOf} again`)}`,
  DeliveryStarted: ({ notice, attempt }) => `notice ${notice}: attempt ${attempt}`,
  DeliverySucceeded: ({ notice }) => `notice ${notice} delivered`,
  DeliveryFailed: ({ notice, message }) => `notice ${notice}: ${message}`,
  NoticeGivenUp: ({ notice, message }) => `notice ${notice} given up: ${message}`,
};

export const MISFIT = 'its data does not fit its type: verify the log';

/** One line for people, to stand beside the event's type. */
export function describeEvent({ type, data, actor = 'someone' }: Draft & { actor?: string }): string {
  // A log that a newer release has written to may hold types that this one does not know.
  const describe = Object.hasOwn(DESCRIBERS, type)
    ? (DESCRIBERS[type] as (data: unknown, actor: string) => string)
    : undefined;
  try {
    return String(describe?.(data, actor) ?? '');
  } catch {
    // A row that was edited in the database must not hide the others.
    return MISFIT;
  }
}
