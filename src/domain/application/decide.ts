import { basedOnVersion, type Decision, decision } from '../decision.js';
import type { Documents } from '../documents.js';
import { ACTORS } from '../events/index.js';
import { ConditionType } from '../events/values.js';
import { sameJson } from '../../lib/json.js';
import { clip, listSome } from '../../lib/text.js';
import { earliest, later } from '../../lib/time.js';
import { describeGap } from '../gap/state.js';
import { dependencyWarning, guardRailConditions } from '../guard-rails/conditions.js';
import { decideRollback } from '../guard-rails/rollback.js';
import { type AutoSync, decideAutoSync } from './auto-sync.js';
import { decideDeletion } from './deletion.js';
import { type Lookup, type ReconcileStage, reconcileStageOf, subjectOf } from './reconcile-stage.js';
import { settledAmong } from './settled.js';
import {
  type ApplicationDraft,
  currentRender,
  type Environment,
  type DecisionContext,
  type ApplicationDecided,
  mayNameNewHead,
  startOwn,
  startRequested,
} from './start.js';
import { type ApplicationState, type Explained, isDriven, isFollowed } from './state.js';
import { hardRefreshInterval } from './hard-refresh.js';
import { reasonToSupersede, supersede } from './supersede.js';
import { comparisonConditions, type FoundConditions, specConditions } from './warnings.js';

type Conditions = Partial<Record<ConditionType, Explained>>;
type Move = Decision<Lookup, ApplicationDecided>;

/** A failure is looked at again after a tenth of the time that it has lasted, within these bounds. */
const RECHECK_MS = { least: 3_000, most: 60_000 };

/** Decides when to resolve, render and compare, when to start an operation, and which conditions hold. */
export function decideApplication(
  state: ApplicationState,
  documents: Documents,
  environment: Environment,
): Decision<Lookup, ApplicationDraft> {
  const subject = subjectOf(state, environment.controlNamespace);
  const move = subject ? nextMove({ state, subject, documents, environment }) : decision<Lookup, ApplicationDecided>();
  return { ...move, events: move.events.map((event) => ({ ...event, ...basedOnVersion(state.version, event) })) };
}

function nextMove(context: DecisionContext): Move {
  const { state, subject, documents } = context;
  const [requested] = state.queue;
  if (requested && !state.operation) {
    if (!mayNameNewHead(context, requested))
      return decision({ events: [...dependencyWarning(context, requested), startRequested(context, requested)] });
    const { time } = requested.asked;
    return decision({ effects: [{ type: 'Resolve', since: time > state.refresh.time ? time : undefined }] });
  }
  if (!isFollowed(state)) return decision();
  if (state.pause?.until && state.pause.until <= context.environment.now)
    return decision({ events: [{ type: 'ApplicationResumed', data: {} }] });

  if (documents.read(subject.application).metadata.deletionTimestamp) {
    if (!isDriven(state)) return decision();
    // A commit may repair the delete hook that keeps a deletion retrying.
    const reconciled = state.operation?.attempt.retry ? reconcileStageOf(state, subject, documents) : null;
    if (reconciled?.stage === 'pending' && reconciled.lookup.type !== 'Compare')
      return decision({ effects: [reconciled.lookup] });
    const { decided, error, wakeAt = null } = decideDeletion(context);
    return decision({
      events: [...conditionChanges(state, error ? { DeletionError: { message: error } } : {}), ...decided],
      wakeAt,
    });
  }

  const reconciled = reconcileStageOf(state, subject, documents);
  return reconciled.stage === 'pending' ? decision({ effects: [reconciled.lookup] }) : conclude(context, reconciled);
}

function conclude(context: DecisionContext, reconciled: Exclude<ReconcileStage, { stage: 'pending' }>): Move {
  const { state, subject, environment } = context;
  const compared = reconciled.stage === 'compared' ? reconciled : null;
  const { sync, health, revisions } = reconciled;
  const status = {
    application: subject.application,
    sync,
    health,
    revisions,
    target: compared?.target.desired ?? null,
  };
  const statusChanged: ApplicationDecided = { type: 'StatusChanged', data: status };
  // Whether the controller before us has reached this target is settled by the first status, and decides what follows.
  if (compared && state.imported) return decision({ events: [statusChanged] });

  // A sync waits for the second render of a chart only if the comparison may have failed for want of it.
  const isUnchecked =
    compared && !state.operation && state.render && context.documents.read(state.render.output).unchecked;
  if (isUnchecked && compared.rows.some(({ verdict }) => verdict?.status === 'Unknown'))
    return decision({ effects: [{ type: 'RenderAgain' }] });

  const mayStart = compared && isDriven(state) && !state.operation;
  const auto: AutoSync = mayStart ? decideAutoSync(state, compared, environment.now) : { do: 'nothing' };
  const events: ApplicationDecided[] = [
    ...(sameJson(status, state.status) ? [] : [statusChanged]),
    ...conditionChanges(state, conditionsOf(context, reconciled, auto)),
  ];
  if (compared && auto.do === 'start') {
    const settled = auto.trigger === 'automated' ? settledAmong(compared.rows, environment.now) : undefined;
    const pinned = { render: currentRender(state), target: compared.target, settled };
    events.push(...startOwn(context, { ...auto, actor: ACTORS.automated }, pinned));
  }
  // A new commit goes before a rollback, and a rollback is judged on the status that is on record.
  const mayRollBack = isDriven(state) && !state.operation && 'setup' in reconciled && sameJson(status, state.status);
  const rollback =
    mayRollBack && !(auto.do === 'start' && auto.trigger === 'automated')
      ? decideRollback(context, reconciled.setup)
      : null;
  if (rollback?.events.length) return decision({ events: rollback.events });
  const supersededBy = state.operation?.superseded ? null : reasonToSupersede(context, compared);
  if (state.operation && supersededBy) events.push(supersede(state.operation, supersededBy));

  if (isUnchecked && events.length === 0) return decision({ effects: [{ type: 'RenderAgain' }] });

  const rechecks = reconciled.stage === 'invalid' ? [] : reconciled.rechecks;
  const interval = compared && hardRefreshInterval(state, compared.setup.settings, environment.now);
  const wakeAt = earliest(
    interval?.end,
    auto.do === 'wait' ? auto.until : null,
    rollback?.wakeAt,
    state.pause?.until,
    rechecks.length > 0 ? recheckTime(state, environment.now) : null,
  );
  const periodic: Lookup[] = interval ? [{ type: 'CheckRender', since: interval.start }] : [];
  return decision({ events, rechecks: [...rechecks, ...periodic], wakeAt });
}

function recheckTime({ conditions, reconciledAt }: ApplicationState, now: string): string {
  const lastedMs = Date.parse(now) - Date.parse(conditions.ComparisonError?.since ?? reconciledAt ?? now);
  return later(now, Math.min(Math.max(Math.round(lastedMs / 10), RECHECK_MS.least), RECHECK_MS.most));
}

function conditionsOf(
  { state, documents }: DecisionContext,
  reconciled: Exclude<ReconcileStage, { stage: 'pending' }>,
  auto: AutoSync,
): Conditions {
  const { control, rival } = state.observed ?? {};
  const findings: FoundConditions = {
    ...(reconciled.stage === 'invalid' && { InvalidSpecError: reconciled.problems }),
    ...(reconciled.stage === 'failed' && specConditions(reconciled.setup)),
    ...(reconciled.stage === 'compared' && comparisonConditions(state, reconciled, documents)),
    ...guardRailConditions(state, reconciled, auto),
    SyncError: auto.do === 'refuse' ? [auto.message] : [],
    ControllerConflictError:
      control === 'contested'
        ? [
            `another controller (${rival?.manager}) writes this Application's status, so synclog has stopped syncing it; stop one of the two`,
          ]
        : [],
    EventsLostWarning: describeGap(state),
    SecretValuesLostError: state.secretsLost
      ? [
          'the Secret values of the last render were lost with the database, and a new render could roll passwords; automated sync waits until a manual sync succeeds',
        ]
      : [],
  };
  const conditions: Conditions = {};
  for (const type of ConditionType.options) {
    const messages = findings[type];
    if (messages?.length) conditions[type] = { message: listSome(messages) };
  }
  if (reconciled.stage === 'failed')
    conditions.ComparisonError = { ...reconciled.failure, message: clip(reconciled.failure.message) };
  return conditions;
}

function conditionChanges({ conditions }: ApplicationState, wanted: Conditions): ApplicationDecided[] {
  return ConditionType.options.flatMap((type): ApplicationDecided[] => {
    const [present, next] = [conditions[type], wanted[type]];
    if (!next) return present ? [{ type: 'ConditionCleared', data: { type } }] : [];
    const isSame = present?.message === next.message && present.output === next.output;
    return isSame ? [] : [{ type: 'ConditionSet', data: { type, message: next.message, output: next.output } }];
  });
}
