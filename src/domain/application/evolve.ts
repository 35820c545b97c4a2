import { ANNOTATIONS } from '../annotations.js';
import type { Digest, DocumentReader } from '../documents.js';
import type { Event } from '../events/index.js';
import { sameJson } from '../../lib/json.js';
import { evolveGap } from '../gap/state.js';
import { evolveGuardRails } from '../guard-rails/state.js';
import { seeCallerWrite, seeRefusedWrite } from './caller-writes.js';
import { seeCauses } from './causes.js';
import { addToHistory, evolveOperations, isOfThisIncarnation } from './evolve-operations.js';
import { importInventory, seeDrift, seeResourceChange, takeComparison } from './evolve-resources.js';
import { type ApplicationState, newIncarnation, resourcesOf } from './state.js';

/** The blob that `evolve` reads for this event. A redacted plan leaves a copy, and the others are never redacted. */
export function foldedDocument(event: Event): Digest | undefined {
  if (event.type === 'PlanCreated') return event.data.plan;
  if (event.type === 'ResourcesCompared') return event.data.results;
  return event.type === 'StatusImported' ? event.data.inventory : undefined;
}

/**
 * Folds in the next event of an application's stream. It depends on nothing but its arguments.
 * The state is updated in place, so that a sync of thousands of resources folds in linear time.
 */
export function evolve(state: ApplicationState, event: Event, documents: DocumentReader): ApplicationState {
  state.version = event.version;
  const isPredecessors = state.operation?.id === event.operation && !isOfThisIncarnation(state, state.operation);
  evolveOperations(state, event, documents);
  if (isPredecessors) return state;
  evolveObservations(state, event, documents);
  evolveRendering(state, event);
  evolveStatus(state, event);
  evolveGuardRails(state, event);
  evolveGap(state, event);
  return state;
}

/** Whether the state keeps the event's position, which only its commit gives it. */
export function foldsPosition({ type }: Pick<Event, 'type'>): boolean {
  return type === 'RevisionObserved' || type === 'RefreshRequested' || type === 'ApplicationObserved';
}

function evolveObservations(state: ApplicationState, event: Event, documents: DocumentReader): void {
  switch (event.type) {
    case 'ApplicationObserved':
      if (event.data.uid !== state.observed?.uid)
        Object.assign(state, newIncarnation(), { firstVersion: event.version });
      if (!state.present || state.firstVersion === event.version) state.presentSince = event.version;
      Object.assign(state, { observed: event.data, present: true });
      Object.assign(state.refresh, { version: event.version, position: event.position, time: event.time });
      if (event.data.changed.some((path) => path.includes(ANNOTATIONS.dryRun))) forgetRefusals(state, event.version);
      break;
    case 'ApplicationPruned':
      state.prunedBy = { ...event.data, actor: event.actor };
      break;
    case 'CallerWriteStarted': {
      const { auditId, verb, precondition, reason } = event.data;
      const deletesIt = verb === 'delete' && precondition?.uid === state.observed?.uid;
      if (deletesIt) state.deletedBy = { auditId, actor: event.actor, reason };
      seeCallerWrite(state, event);
      break;
    }
    case 'CallerWriteFailed':
      if (state.deletedBy?.auditId === event.data.auditId) state.deletedBy = null;
      seeRefusedWrite(state, event);
      break;
    case 'ApplicationRemoved':
      state.present = false;
      break;
    case 'ContextObserved':
      if (event.data.cluster?.server !== state.context?.cluster?.server) state.unreachable = null;
      state.context = event.data;
      break;
    case 'StatusImported':
      importInventory(state, event, documents);
      state.imported = { syncedRevisions: event.data.syncedRevisions };
      state.namespace = { metadata: event.data.namespaceMetadata, contested: [] };
      break;
    case 'SyncObserved': {
      const { historyId: id, revisions, sources, startedAt, finishedAt, automated, declaredBy } = event.data;
      const initiatedBy = automated ? { automated } : { username: declaredBy };
      state.foreignSyncsUntil = finishedAt;
      if (id === null || !event.operation) break;
      addToHistory(state, { id, operation: event.operation, revisions, sources, startedAt, finishedAt, initiatedBy });
      break;
    }
    case 'ResourceChanged':
      seeResourceChange(state, event);
      break;
    case 'CausesObserved':
      seeCauses(state, event);
      break;
    case 'DriftDetected':
      seeDrift(state, event.data);
      break;
    case 'ResourcesCompared':
      takeComparison(state, event, documents);
      state.unreachable = null;
      break;
    case 'ClusterUnreachable':
      if (event.data.cluster === state.context?.cluster?.server) state.unreachable = event.data.message;
      break;
    case 'NotifiedObserved':
      state.notified = event.data.keys;
      break;
    case 'OrphansObserved':
      state.orphans = event.data;
      break;
  }
}

function evolveRendering(state: ApplicationState, event: Event): void {
  switch (event.type) {
    case 'RefreshRequested':
      Object.assign(state.refresh, { version: event.version, position: event.position, time: event.time });
      if (event.data.hard) state.refresh.hard = event.version;
      if (event.data.cause === 'annotation' || event.data.cause === 'api') askAgain(state, event.version);
      break;
    case 'RevisionObserved':
      if (!sameJson(state.resolution?.revisions, event.data.revisions)) state.resolvedSince = event.position;
      state.resolution = event.data;
      state.reconciledAt = event.time;
      break;
    case 'RevisionFailed': {
      const { asOf, ...failure } = event.data;
      state.resolution = { asOf, revisions: [], failure };
      state.reconciledAt = event.time;
      break;
    }
    case 'ManifestsRendered': {
      const { asOf, basis, hard, remoteBases: bases, ...render } = event.data;
      if (basis === null) break;
      Object.assign(state, { render: { ...render, basis }, renderFailure: null });
      state.remoteBases = bases ? { asOf, bases } : null;
      if (!hard) break;
      state.hardRenderedAsOf = asOf;
      for (const tracked of Object.values(resourcesOf(state))) {
        delete tracked.verdict;
        delete tracked.keepsLiveValues;
      }
      break;
    }
    case 'RenderFailed': {
      const { asOf, basis, message, output } = event.data;
      if (basis !== null) state.renderFailure = { asOf, basis, message, output };
      break;
    }
    case 'SealedValuesLost':
      state.secretsLost = true;
      break;
  }
}

/** A person's refresh also repeats whatever has failed, since they may have removed its cause. */
function askAgain(state: ApplicationState, version: number): void {
  state.refresh.retry = version;
  for (const tracked of Object.values(resourcesOf(state))) {
    if (tracked.verdict?.failure || tracked.verdict?.leftover?.spared) delete tracked.verdict;
  }
}

/** Whether dry-runs are made is no part of a target, so that the targets which earlier releases tried keep their names. */
function forgetRefusals(state: ApplicationState, version: number): void {
  askAgain(state, version);
  if (state.tried?.failure) state.tried = null;
}

function evolveStatus(state: ApplicationState, event: Event): void {
  switch (event.type) {
    case 'StatusChanged': {
      const { basedOn, ...status } = event.data;
      if (status.health !== state.status?.health) state.healthSince = event.time;
      state.status = status;
      if (status.target === null) break;
      // What the controller before us has synced counts as reached, or taking over would undo drift that it left alone.
      const isReached = status.sync === 'Synced' || sameJson(state.imported?.syncedRevisions, status.revisions);
      if (isReached) state.tried = { desired: status.target };
      state.imported = null;
      break;
    }
    case 'ConditionSet': {
      const { type, message, output } = event.data;
      state.conditions[type] = { message, output, since: event.time };
      break;
    }
    case 'ConditionCleared':
      delete state.conditions[event.data.type];
      break;
  }
}
