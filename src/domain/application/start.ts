import type { Decided } from '../decision.js';
import type { Documents } from '../documents.js';
import type { Render } from '../events/comparing.js';
import type { DataOf, Draft } from '../events/index.js';
import { sameJson, textAt } from '../../lib/json.js';
import { holdsDeletions } from '../gap/state.js';
import { EVENTS_LOST, NOT_DRIVEN, REMOVED } from '../operation/evolve.js';
import { guardRailsOf } from '../guard-rails/settings.js';
import type { OperationState } from '../operation/state.js';
import type { InventoryEntry } from '../records.js';
import { requestOf } from '../operation/inputs.js';
import { RULES_VERSION } from '../operation/rules.js';
import { resourceKey } from '../resource.js';
import { readSetup, type Subject, specOf } from '../setup.js';
import { projectNameOf, sourcesOf, type SyncRequest } from '../spec/application.js';
import type { Source } from '../spec/source.js';
import type { Target } from '../target.js';
import { clip } from '../../lib/text.js';
import type { Settled } from './settled.js';
import { type ApplicationState, inventoryOf, isDriven, type QueuedRequest } from './state.js';
import { timeoutOverrideMs } from './warnings.js';

/** The worker's side of a decision: the time, a fresh identifier, and its flags. */
export interface Environment {
  now: string;
  newId: string;
  controlNamespace: string;
  syncTimeoutMs: number;
  /** The newest version of the rules that every running process knows. */
  rules: number;
}

export interface DecisionContext {
  state: ApplicationState;
  subject: Subject;
  documents: Documents;
  environment: Environment;
}

/** An event of the application's decider. Those about an operation say which, and on whose behalf. */
export type ApplicationDecided = Decided & { operation?: string; actor?: string };

export type ApplicationDraft = Draft & Pick<ApplicationDecided, 'operation' | 'actor'>;

/** What an operation that nobody asked for starts from, in place of finding it out afresh. */
interface Pinned {
  render: Render | null;
  target?: Target;
  settled?: Settled;
  /** All that it may prune, where that is less than the whole inventory. */
  inventory?: InventoryEntry[];
}

export function startRequested(
  { state, subject, documents, environment }: DecisionContext,
  { id, actor, uid, request }: Omit<QueuedRequest, 'asked'>,
  { settled, inventory = inventoryOf(state), ...pinned }: Pinned = { render: null },
): ApplicationDecided {
  const document = documents.read(subject.application);
  const reading = requestOf(documents.read(request.request));
  const sync = 'request' in reading ? reading.request.sync : {};
  const setup = readSetup(subject, documents);
  // A set's rollout asks for syncs too, and nobody has looked at what those would prune.
  const isHeld = holdsDeletions(state) && 'request' in reading && reading.request.initiatedBy?.automated === true;
  const prunable = isHeld && request.trigger === 'manual' ? [] : inventory;
  const data: Omit<DataOf<'OperationStarted'>, 'basedOn'> = {
    ...request,
    ...pinned,
    // No limit on deleting is dropped for the sake of an older process. That one stops at the operation instead.
    rules: request.agreed || ('project' in setup && guardRailsOf(setup).maxPrune) ? RULES_VERSION : environment.rules,
    uid: uid ?? '',
    controlNamespace: subject.controlNamespace,
    project: clip(projectNameOf({ project: textAt(document.spec, 'project') }), 253),
    application: subject.application,
    context: subject.context,
    inventory: documents.write(
      prunable.map((entry) => ({ settled: settled?.get(resourceKey(entry.resource)), ...entry })),
    ),
    timeoutMs: timeoutOverrideMs(document) ?? environment.syncTimeoutMs,
    dryRun: sync.dryRun ?? false,
    selective: Boolean(sync.resources?.length),
    overrides: overridesOf({ state, subject, documents }, sync, request),
    deletionApprovedAt: state.observed?.deletionApprovedAt,
    deleteHooksDone: environment.rules > 1 && request.trigger === 'deletion' ? state.deleteHooksDone : undefined,
    healCount: request.trigger === 'self-heal' ? sync.autoHealAttemptsCount : undefined,
    refusal: refusalOf(state, uid) ?? (wasAskedBeforeGap(state, id) ? EVENTS_LOST : undefined),
  };
  return { type: 'OperationStarted', data, operation: id, actor };
}

/** An operation that nobody has to ask for: an automated sync, or what an Application's deletion calls for. */
export function startOwn(
  context: DecisionContext,
  origin: Pick<QueuedRequest['request'], 'trigger' | 'reason'> & { actor: string; request: SyncRequest },
  pinned: Pinned,
): ApplicationDecided[] {
  const { state, documents, environment } = context;
  const { trigger, reason, actor } = origin;
  const request = { trigger, reason, request: documents.write({ operation: origin.request as never }) };
  const queued = { id: environment.newId, actor, uid: state.observed?.uid ?? null, request };
  return [
    { type: 'SyncRequested', data: request, operation: queued.id, actor },
    startRequested(context, queued, pinned),
  ];
}

export function currentRender({ render }: ApplicationState): Render | null {
  if (!render) return null;
  const { basis, ...rest } = render;
  return rest;
}

function refusalOf({ present, observed }: ApplicationState, uid: string | null): string | undefined {
  if (!present || observed?.uid !== uid) return REMOVED;
  return observed.control === 'driven' ? undefined : NOT_DRIVEN[observed.control];
}

function wasAskedBeforeGap({ queue, gap }: ApplicationState, operation: string): boolean {
  return gap !== undefined && queue.some(({ id, asked }) => id === operation && asked.version < gap.version);
}

/** An operation hears only of what follows its start. A fact that slipped in just before has to be told to it. */
export function missedRelease(state: ApplicationState): ApplicationDraft | null {
  const { operation, version: basedOn } = state;
  const reason =
    operation && !operation.stop && (refusalOf(state, operation.started.uid) ?? missedPause(state, operation));
  return reason ? { type: 'OperationReleased', data: { basedOn, reason }, operation: operation.id } : null;
}

function missedPause({ pause }: ApplicationState, { started, intents }: OperationState): string | undefined {
  return pause && started.target && intents === 0 ? `it was paused by ${pause.actor}` : undefined;
}

function overridesOf(
  { state, subject, documents }: Omit<DecisionContext, 'environment'>,
  sync: SyncRequest['sync'],
  request: QueuedRequest['request'],
): DataOf<'OperationStarted'>['overrides'] {
  const reading = specOf(documents.read(subject.application));
  const sources = 'spec' in reading ? sourcesOf(reading.spec) : [];
  const isOtherRevision = otherRevision(state, sources, sync) !== undefined;
  const isOtherSource = request.sources
    ? request.sources !== subject.application
    : sourcesOf(sync).length > 0 && !sameJson(sourcesOf(sync), sources);
  return [
    ...(isOtherRevision ? (['revision'] as const) : []),
    ...(isOtherSource ? (['source'] as const) : []),
    ...(sync.manifests?.length ? (['manifests'] as const) : []),
  ];
}

/** The first revision that a request names which is not the target, as far as that was last resolved. */
export function otherRevision(
  { resolution }: Pick<ApplicationState, 'resolution'>,
  sources: Source[],
  sync: SyncRequest['sync'],
): string | undefined {
  return requestedRevisions(sync).find((revision, index) => {
    const resolved = resolution?.revisions[index];
    const isAbbreviation = /^[0-9a-f]{7,}$/i.test(revision) && resolved?.startsWith(revision.toLowerCase());
    return !isAbbreviation && !['', sources[index]?.targetRevision || 'HEAD', resolved].includes(revision);
  });
}

/** A revision that looks like an override may be a head that no poll has seen yet. Only asking the source tells. */
export function mayNameNewHead(
  { state, subject, documents }: DecisionContext,
  { request, asked }: QueuedRequest,
): boolean {
  if (!isDriven(state) || (state.resolution?.asOf ?? 0) >= asked.version) return false;
  const reading = requestOf(documents.read(request.request));
  const setup = readSetup(subject, documents);
  return (
    'request' in reading &&
    'sources' in setup &&
    otherRevision(state, setup.sources, reading.request.sync) !== undefined
  );
}

/** One for each source, or fewer; '' stands for that source's own target. */
export function requestedRevisions({ revision, revisions }: SyncRequest['sync']): string[] {
  return revisions?.length ? revisions : [revision ?? ''];
}
