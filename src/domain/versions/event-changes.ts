import type { EventType } from '../events/index.js';
import { addedMembers, addedValues, type Change, together } from './change.js';

const NEW_CONDITIONS = addedValues('type', 'DependencyNotReady', 'RolledBack', 'Paused', 'EventsLostWarning');

/**
 * How the data of each type has changed since its schema 1, with one entry for each release that changed it.
 *
 * A process stops at a schema that it does not know, and passes over a type that it does not know if that has schema 1.
 * So a new type that older processes must not pass over begins with the entry `{}`.
 */
export const EVENT_CHANGES: { [Type in EventType]?: Change[] } = {
  // A worker that knows only schema 1 would run the operation under rules 1, whatever the event says.
  OperationStarted: [
    together(
      { isUsedBy: ({ rules }) => rules !== 1 },
      addedMembers('agreed', 'deleteHooksDone', 'context.needsSignatures', 'render.signatures'),
    ),
  ],
  OperationWaiting: [addedMembers('on')],
  SyncRequested: [addedMembers('agreed')],
  // A process that knows nothing of signatures would take the project for one that asks for none.
  ContextObserved: [addedMembers('needsSignatures')],
  ManifestsRendered: [addedMembers('remoteBases', 'signatures')],
  PlanCreated: [addedMembers('signedBy')],
  // A process that knows nothing of the copy could no longer fold the streams that name the plan.
  BlobRedacted: [addedMembers('redactedCopy')],
  TerminateRequested: [addedMembers('reason')],
  // A process that passed over it would not know where the events before it have gone.
  SegmentArchived: [{}],
  ResourceChecked: [{}],
  TargetChecked: [{}],
  DryRunPassed: [addedMembers('basedOn')],
  DryRunFailed: [addedMembers('basedOn')],
  ConditionSet: [NEW_CONDITIONS],
  ConditionCleared: [NEW_CONDITIONS],
  // A process that passed over one of these would sync what is meant to be held.
  DependenciesObserved: [{}],
  RollbackTriggered: [{}],
  ApplicationPaused: [{}],
  // A process that passed over it would go on with retired keys.
  KeysRotated: [{}],
  EventsLost: [{}],
};
